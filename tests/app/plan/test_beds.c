/* Whole-body scans of a rod whose activity and attenuation change at S = -40 mm. */
#include "app/files/file.h"
#include "tests/support/diagnostics.h"
#include "tests/support/photon_scan.h"

#include <string.h>

enum {
    BEDS = 3
};

static const double upper_bq_per_ml = 8000, lower_bq_per_ml = 4000;
/* The steps are no multiples of the planes' 4 mm. */
static const double offsets_mm[BEDS] = {0, 38, 81}, starts_s[BEDS] = {0, 100, 200},
                    durations_s[BEDS] = {1.5, 4, 4};

/* The beds move towards the feet. Their headers' clocks pass midnight. */
static void scan_body(struct fixture *f, enum patient_position position, double share)
{
    const double sign = patient_is_feet_first(position) ? -1 : 1;
    const char *beds = "";

    for (int n = 0; n < BEDS; n++) {
        const struct photon_scan scan = {
            .upper_bq_per_ml = share * upper_bq_per_ml,
            .lower_bq_per_ml = share * lower_bq_per_ml,
            .half_life_s = 122.24,
            .positrons = 0.999,
            .start_s = starts_s[n],
            .duration_s = durations_s[n],
            .offset_mm = sign * offsets_mm[n],
            .randoms_per_s = share * 5e4,
            .header = {.position = position,
                       .isotope = "O-15",
                       .has_scan_clock = true,
                       .scan_clock_s = fmod(86350 + starts_s[n], 86400)},
        };

        photon_scan_write(f, test_format(f, "bed%d", n + 1), &scan);
        beds = test_format(f, "%s%s{ prompts = \"bed%d.l.hdr\"; offset_mm = %g; }", beds,
                           n > 0 ? ", " : "", n + 1, scan.offset_mm);
    }
    photon_scan_write_site(f);
    test_write_text(f, "a.cfg",
                    test_format(f,
                                "extends = \"site.cfg\";\nbeds = (%s);\n"
                                "corrections = { randoms = \"delayeds\"; calibration = %.9e; };\n",
                                beds, photon_scan_calibration()));
}

static void assert_profile(struct fixture *f, const char *name)
{
    const struct volume image = test_volume(f, name);
    /* The slabs are noisy by about 1 %. */
    const double slabs[][3] = {{4, 24, upper_bq_per_ml},
                               {-32, 0, upper_bq_per_ml},
                               {-72, -48, lower_bq_per_ml},
                               {-104, -76, lower_bq_per_ml}};

    for (int n = 0; n < COUNT_OF(slabs); n++)
        assert_near(photon_scan_mean(&image, 0, slabs[n][0], slabs[n][1]) / slabs[n][2], 1, 0.03);
}

static void beds_join_in_the_patient_with_their_own_decay(void **state)
{
    struct fixture *f = *state;

    scan_body(f, POSITION_HFS, 1);
    assert_no_diagnostic(test_succeed(f, "run a.cfg"), "activity-outside-map");
    assert_profile(f, "out/a.nii");
    assert_int_equal(test_volume(f, "out/a.nii").size[2], 15 + 21);
    assert_near(test_sidecar_value(f, "out/a.json", "FrameDuration"), 204, 1e-9);
    test_succeed(f, "run a.cfg --set image.like=mu.nii --set recon.iterations=3 "
                    "--set data.mode=listmode --set output.image=like.nii");
    assert_profile(f, "like.nii");

    scan_body(f, POSITION_FFS, 1);
    test_succeed(f, "run a.cfg --force");
    assert_profile(f, "out/a.nii");
}

static void beds_count_by_their_exposure(void **state)
{
    struct fixture *f = *state;

    scan_body(f, POSITION_HFS, 0.05);
    test_write_text(f, "b.cfg",
                    "extends = \"a.cfg\";\n"
                    "beds = ({ prompts = \"bed1.l.hdr\"; offset_mm = 0; });\n");
    test_succeed(f, "run b.cfg --set output.image=one.nii");
    test_write_text(f, "b.cfg",
                    "extends = \"a.cfg\";\n"
                    "beds = ({ prompts = \"bed1.l.hdr\"; offset_mm = 0; },\n"
                    "        { prompts = \"bed1.l.hdr\"; offset_mm = 0; start_s = 122.24; });\n");
    test_succeed(f, "run b.cfg --set corrections.dead_time=1,1.5");

    /* The same counts at a third of the exposure say three times the activity, with a third of
     * the weight. */
    const struct volume one = test_volume(f, "one.nii"), two = test_volume(f, "out/a.nii");
    for (int64_t i = 0; i < volume_voxels(&one); i++)
        one.values[i] *= 1.5f;
    assert_at_most(test_relative_l2(two.values, one.values, volume_voxels(&one)), 1e-4);
}

static void the_record_repeats_a_whole_body_scan(void **state)
{
    struct fixture *f = *state;

    scan_body(f, POSITION_HFS, 0.05);
    test_succeed(f, "run a.cfg --set output.save.randoms=true");
    assert_that(file_exists(test_scratch_path(f, "out/a_randoms_bed3.hs")));
    assert_contains(test_succeed(f, "run out/a.cfg"), "skipped");
    test_succeed(f, "run out/a.cfg --set output.image=again.nii");

    const struct volume first = test_volume(f, "out/a.nii"), again = test_volume(f, "again.nii");
    assert_int_equal(volume_voxels(&first), volume_voxels(&again));
    assert_memory_equal(first.values, again.values, (size_t)volume_voxels(&first) * sizeof(float));
}

static void a_misplaced_map_is_noticed_in_the_whole_image(void **state)
{
    struct fixture *f = *state;

    scan_body(f, POSITION_HFS, 0.01);
    struct volume map = test_volume(f, "mu.nii");
    map.affine[0][3] += 80;
    test_write_volume(f, "mu.nii", &map);
    test_doubt(f, "run a.cfg", "activity-outside-map");
}

static void assert_run_refused(struct fixture *f, const char *options, const char *cause)
{
    const struct program_result result = test_program(f, "run a.cfg --dry-run %s", options);

    assert_contains(result.messages, cause);
    assert_int_equal(result.status, 2);
}

static void what_cannot_be_joined_is_refused(void **state)
{
    struct fixture *f = *state;

    scan_body(f, POSITION_HFS, 0.001);
    assert_run_refused(f, "--set recon.algorithm=fbp", "use \"osem\"");
    assert_run_refused(f, "--set corrections.dead_time=1,1", "2 factors for 3");

    const char *header = test_read_file(f, test_scratch_path(f, "bed2.l.hdr"), NULL);
    test_write_text(f, "bed2.l.hdr",
                    test_format(f, "!INTERFILE :=\nhorizontal bed translation := continuous%s",
                                strchr(header, '\n')));
    assert_run_refused(f, "", "bed 2");
    assert_run_refused(f, "", "continuous bed motion");
    photon_scan_write(
        f, "bed2",
        &(struct photon_scan){.half_life_s = 1, .duration_s = 1, .header.position = POSITION_FFS});
    assert_run_refused(f, "", "set study.position");
}

BACKEND_SUITE(TEST(beds_join_in_the_patient_with_their_own_decay),
              TEST(beds_count_by_their_exposure), TEST(the_record_repeats_a_whole_body_scan),
              TEST(a_misplaced_map_is_noticed_in_the_whole_image),
              TEST(what_cannot_be_joined_is_refused))
