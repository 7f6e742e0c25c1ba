/* What `simulate` writes, read back without a reconstruction where that can be done. */
#include "app/files/file.h"
#include "tests/support/diagnostics.h"
#include "tests/support/formats.h"
#include "tests/support/rod.h"
#include "tests/support/study.h"

#include <stdio.h>
#include <string.h>

enum {
    RINGS = 4,
    CRYSTALS = 96
};

#define RINGS_SCANNER                                                                              \
    "scanner = { rings = 4; crystals_per_ring = 96; radius_mm = 230; ring_pitch_mm = 10;\n"        \
    "            energy_window_kev = (425, 650); energy_resolution = 0.12; };\n"
#define TOF "tof = { fwhm_ps = 500; bin_ps = 400; bins = 7; };\n"
#define COMMON                                                                                     \
    "image = { size = (41, 39, 7); voxel_mm = (8, 8.5, 5); fov_radius_mm = 160; };\n"              \
    "recon = { iterations = 4; subsets = 6; };\n"

static const struct scanner scanner = {
    .rings = RINGS, .crystals_per_ring = CRYSTALS, .radius_mm = 230, .ring_pitch_mm = 10};
static const struct rod inside = {.radius_mm = 80, .length_mm = 100};

static void write_config(struct fixture *f, const char *groups, const char *members)
{
    test_write_text(
        f, "s.cfg",
        test_format(f, COMMON "%s\nsimulate = { %s folder = \"scan\"; };\n", groups, members));
}

static const char *simulate(struct fixture *f, const char *options)
{
    return test_succeed(f, test_format(f, "simulate s.cfg --force %s", options));
}

static struct volume reconstruct(struct fixture *f, const char *options)
{
    test_succeed(f, test_format(f, "run scan/reconstruct.cfg --force %s", options));
    return test_volume(f, "scan/image.nii");
}

struct selected {
    struct event *events;
    int64_t count;
};

static struct selected select_events(struct fixture *f, const char *name, enum event_kind kind,
                                     int64_t start_ms, int64_t end_ms)
{
    struct listmode_file *file = NULL;
    struct listmode_selection *selection = NULL;

    assert_ok(f, open_events_at(test_scratch_path(f, name), &scanner, 0, &file, &f->err));
    assert_ok(f, listmode_select(file, kind, start_ms, end_ms, &selection, &f->err));

    const int64_t count = listmode_selection_count(selection);
    struct event *events = test_host(f, count, sizeof *events);
    listmode_read(selection, 0, count, events, NULL);
    listmode_selection_destroy(selection);
    listmode_close(file);
    return (struct selected){events, count};
}

/* The integral of 2^(-t / half-life). */
static double decayed_s(double half_life_s, double start_s, double end_s)
{
    return half_life_s / M_LN2 * (exp2(-start_s / half_life_s) - exp2(-end_s / half_life_s));
}

static void trues_decay_and_randoms_decay_twice_as_fast(void **state)
{
    struct fixture *f = *state;
    const double half_life_s = 122.24;

    write_config(f, RINGS_SCANNER "study = { isotope = \"O-15\"; }; data = { duration_s = 240; };",
                 "counts = 1e6; randoms_fraction = 0.4; format = \"petlink\";");
    simulate(f, "");
    for (int64_t start_s = 0; start_s < 240; start_s += 60) {
        const double from_s = (double)start_s, to_s = from_s + 60;
        const double trues =
            6e5 * decayed_s(half_life_s, from_s, to_s) / decayed_s(half_life_s, 0, 240);
        const double randoms =
            4e5 * decayed_s(half_life_s / 2, from_s, to_s) / decayed_s(half_life_s / 2, 0, 240);

        for (enum event_kind kind = EVENT_PROMPT; kind <= EVENT_DELAYED; kind++) {
            const double expected = randoms + (kind == EVENT_PROMPT ? trues : 0);

            assert_near(
                select_events(f, "scan/scan.l.hdr", kind, 1000 * start_s, 1000 * start_s + 60000)
                    .count,
                expected, 4 * sqrt(expected));
        }
    }
}

static double spread_of_delayeds(struct fixture *f)
{
    const struct selected delayeds =
        select_events(f, "scan/scan.l.hdr", EVENT_DELAYED, LISTMODE_ALL_TIMES);
    const double mean = 2.0 * (double)delayeds.count / (RINGS * CRYSTALS);
    double sums[RINGS * CRYSTALS] = {0}, squares = 0;

    for (int64_t i = 0; i < 2 * delayeds.count; i++)
        sums[delayeds.events[i / 2].crystal[i % 2]]++;
    for (int n = 0; n < COUNT_OF(sums); n++)
        squares += pow(sums[n] / mean - 1, 2);
    return sqrt(squares / COUNT_OF(sums));
}

static void singles_vary_as_asked(void **state)
{
    struct fixture *f = *state;

    write_config(f, RINGS_SCANNER "data = { tangential_bins = 63; };",
                 "counts = 1e6; randoms_fraction = 0.96; format = \"petlink\";");
    simulate(f, "");
    /* The noise of 5000 counts a crystal; then that of an even spread over ±30 %. */
    assert_near(spread_of_delayeds(f), 1 / sqrt(5000), 0.002);
    simulate(f, "--set simulate.singles_variation=0.3");
    assert_near(spread_of_delayeds(f), 0.3 / sqrt(3), 0.015);
}

static void regions_follow_their_curves(void **state)
{
    struct fixture *f = *state;
    const struct rod lung = {.radius_mm = 10, .length_mm = 100};
    const struct rod body = {{105, -45, 0}, 25, 100};

    write_config(f, RINGS_SCANNER TOF "frames = { durations_s = (20, 20, 40); };",
                 "curves = ({ regions = 1; times_s = (10, 30); bq_per_ml = (4000, 12000); },\n"
                 "          { regions = 2; times_s = (0, 80); bq_per_ml = (64000, 0); });\n"
                 "counts = 6e6; format = \"petlink\";");
    simulate(f, "");

    const struct volume truth = test_volume(f, "scan/truth.nii.gz");
    const struct volume image = reconstruct(f, "--set recon.subsets=3 --set recon.iterations=6");
    const double body_means[] = {5000, 11000, 12000}, lung_means[] = {56000, 40000, 16000};
    for (int frame = 0; frame < 3; frame++) {
        assert_near(test_rod_mean(&truth, frame, body), body_means[frame], 0.01);
        assert_near(test_rod_mean(&truth, frame, lung), lung_means[frame], 0.01);
        /* Both regions are small, and so noisy. */
        assert_near(test_rod_mean(&image, frame, body) / body_means[frame], 1, 0.06);
        assert_near(test_rod_mean(&image, frame, lung) / lung_means[frame], 1, 0.06);
    }
}

static void volumes_give_the_activity_and_the_regions(void **state)
{
    struct fixture *f = *state;
    struct volume volume = {.size = {3, 1, 1},
                            .frames = 1,
                            .affine = {{80, 0, 0, -80}, {0, 120, 0, 10}, {0, 0, 100, 0}}};

    volume.values = (float[]){0.5f, 0.5f, 0.5f};
    test_write_volume(f, "activity.nii", &volume);
    volume.values = (float[]){1001, 0, 17};
    test_write_volume(f, "labels.nii", &volume);
    write_config(f, RINGS_SCANNER,
                 "phantom = \"activity.nii\"; regions = \"labels.nii\"; bq_per_ml = 3000;\n"
                 "curves = ({ regions = 1001; times_s = 0; bq_per_ml = 9000; }); counts = 1e8;");
    simulate(f, "");

    const struct volume image = reconstruct(f, "--set recon.iterations=20");
    for (int r_mm = -80; r_mm <= 80; r_mm += 80)
        assert_near(test_rod_mean(&image, 0, (struct rod){{r_mm, 10, 0}, 25, 100}) /
                        (r_mm < 0 ? 9000 : 3000),
                    1, 0.02);
    test_refuse(f, "simulate s.cfg --force --set simulate.regions=activity.nii", "whole numbers");
    test_refuse(f, "simulate s.cfg --force --set simulate.regions=\\\"\\\"",
                "set simulate.regions");
    test_refuse(f, "simulate s.cfg --force --set simulate.scatter=true", "simulate.mu_map");
    test_refuse(f, "simulate s.cfg --force --set simulate.length_mm=50", "built-in phantom");
}

/* The second frame has a quarter of the first one's rate, and a sixteenth of its randoms. */
static void each_event_gets_the_background_of_its_frame(void **state)
{
    struct fixture *f = *state;

    write_config(f,
                 RINGS_SCANNER "tof = { fwhm_ps = 800; bin_ps = 900; bins = 3; };\n"
                               "study = { isotope = \"O-15\"; };\n"
                               "frames = { durations_s = (120, 360); };",
                 "phantom = \"cylinder\"; counts = 8e5; randoms_fraction = 0.4; scatter = true;\n"
                 "singles_variation = 0.3; format = \"events\";");
    simulate(f, "");

    const struct volume image = reconstruct(f, "");
    for (int frame = 0; frame < 2; frame++)
        assert_near(test_rod_mean(&image, frame, inside) / 5300, 1, 0.02);
}

static void a_table_of_crystals_is_scanned_like_its_rings(void **state)
{
    struct fixture *f = *state;
    const char *members =
        "phantom = \"cylinder\"; counts = 3e5; randoms_fraction = 0.2; format = \"events\";";
    FILE *table = fopen(test_scratch_path(f, "crystals.txt"), "w");
    float mm[3];

    assert_that(table);
    for (int crystal = 0; crystal < RINGS * CRYSTALS; crystal++) {
        scanner_crystal_mm(&scanner, crystal, mm);
        fprintf(table, "%.5f %.5f %.5f\n", mm[0], mm[1], mm[2]);
    }
    assert_that(fclose(table) == 0);

    double calibrations[2];
    for (int n = 0; n < 2; n++) {
        write_config(f,
                     n ? "scanner = { crystals = \"crystals.txt\"; };\n" TOF
                       : RINGS_SCANNER TOF "corrections = { solid_angle = true; };\n",
                     members);
        simulate(f, "");

        const struct volume image = reconstruct(f, "");
        assert_near(test_rod_mean(&image, 0, inside) / 5300, 1, 0.02);
        calibrations[n] = test_sidecar_value(f, "scan/image.json", "DoseCalibrationFactor");
    }
    assert_near(calibrations[1] / calibrations[0], 1, 2e-3);
    test_refuse(f, "simulate s.cfg --force --set simulate.format=petlink", "table of crystals");
    test_refuse(f, "run scan/reconstruct.cfg --force --set output.save.acf=true",
                "table of crystals");
}

static void settings_for_other_data_stay_out_of_the_config(void **state)
{
    struct fixture *f = *state;

    write_config(f,
                 RINGS_SCANNER
                 "data = { prompts = \"other.hs\"; normalisation = \"other.n.hdr\";\n"
                 "         multiplicative = \"other.hs\"; background = \"other.hs\";\n"
                 "         additive = \"other.hs\"; ct = \"other.nii\"; ct_kvp = 100;\n"
                 "         sensitivity = \"other.nii\"; span = 3; };\n"
                 "corrections = { randoms = \"delayeds\"; scatter = \"sss\"; };",
                 "phantom = \"cylinder\";");
    assert_diagnostic_says(simulate(f, ""), "set-aside", "data.normalisation, data.multiplicative");

    const char *config = test_read_file(f, test_scratch_path(f, "scan/reconstruct.cfg"), NULL);
    assert_that(!strstr(config, "other") && !strstr(config, "kvp"));

    const struct volume image = reconstruct(f, "");
    assert_near(test_rod_mean(&image, 0, inside) / 5300, 1, 0.02);
}

static void the_seed_alone_decides_the_events(void **state)
{
    struct fixture *f = *state;
    const char *bytes[3];
    size_t sizes[3];

    write_config(f, RINGS_SCANNER TOF,
                 "counts = 1e5; randoms_fraction = 0.3; format = \"petlink\";");
    for (int n = 0; n < 3; n++) {
        simulate(f, test_format(f, "--set simulate.seed=%d", 1 + n / 2));
        bytes[n] = test_read_file(f, test_scratch_path(f, "scan/scan.l"), &sizes[n]);
    }
    assert_that(sizes[0] == sizes[1] && memcmp(bytes[0], bytes[1], sizes[0]) == 0);
    assert_that(memcmp(bytes[0], bytes[2], sizes[0] / 2) != 0);
    assert_contains(test_succeed(f, "simulate s.cfg --set simulate.seed=2"), "skipped");
    test_refuse(f, "simulate s.cfg", "--force");
}

static void what_cannot_be_simulated_is_refused(void **state)
{
    struct fixture *f = *state;
    static const char *const cases[][3] = {
        {"corrections = { calibration = 1e6; };", "counts = 1e5;", "remove one"},
        {"corrections = { calibration = 1e-9; };", "", "raise it"},
        {"frames = { durations_s = (1, 2); };", "", "one frame"},
        {"frames = { start_s = 5; };", "", "study.scan_start_s"},
        {"frames = { durations_s = 5; }; data = { duration_s = 9; };", "", "last frame"},
        {"frames = { durations_s = 5; };", "bed_offsets_mm = (0, 9);", "data.duration_s"},
        {"data = { duration_s = 1e5; };", "", "at most 86400 s"},
        {"data = { mode = \"listmode\"; };", "", "simulate.format"},
        {"data = { mode = \"sinogram\"; };", "format = \"events\"; scatter = true;", "petlink"},
        {"study = { isotope = \"F-19\"; };", "", "F-18"},
        {"", "singles_variation = 0.1;", "simulate.randoms_fraction"},
        {"", "bed_offsets_mm = 500;", "no activity"},
        {"", "curves = ({ regions = 9; times_s = 0; bq_per_ml = 1; });", "region 9"},
        {"", "curves = ({ regions = 1.5; times_s = 0; bq_per_ml = 1; });", "whole number"},
        {"", "curves = ({ regions = 1; times_s = (0, 1); bq_per_ml = 1; });", "2 times_s for 1"},
        {"", "curves = ({ regions = 1; times_s = (1, 1); bq_per_ml = (1, 2); });", "must rise"},
        {"", "curves = ({ regions = 1; times_s = 0; bq_per_ml = -1; });", "bq_per_ml"},
        {"", "curves = ({ regions = 1; time_s = 0; bq_per_ml = 1; });", "times_s"},
        {"",
         "curves = ({ regions = (1, 2); times_s = 0; bq_per_ml = 1; },\n"
         "          { regions = 2; times_s = 0; bq_per_ml = 1; });",
         "both name region 2"},
    };

    for (int n = 0; n < COUNT_OF(cases); n++) {
        write_config(f, test_format(f, RINGS_SCANNER "%s", cases[n][0]), cases[n][1]);
        test_refuse(f, "simulate s.cfg", cases[n][2]);
    }
    write_config(f, "scanner = \"siemens-vision-600\";", "format = \"petlink\";");
    test_refuse(f, "simulate s.cfg", "PETLINK can address");
    assert_that(!file_exists(test_scratch_path(f, "scan")));
}

BACKEND_SUITE(TEST(trues_decay_and_randoms_decay_twice_as_fast), TEST(singles_vary_as_asked),
              TEST(regions_follow_their_curves), TEST(volumes_give_the_activity_and_the_regions),
              TEST(each_event_gets_the_background_of_its_frame),
              TEST(a_table_of_crystals_is_scanned_like_its_rings),
              TEST(settings_for_other_data_stay_out_of_the_config),
              TEST(the_seed_alone_decides_the_events), TEST(what_cannot_be_simulated_is_refused))
