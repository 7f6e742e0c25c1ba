/* A simulated cylinder must come back with the Bq/mL that it was given. */
#include "tests/support/rod.h"
#include "tests/support/study.h"

#include <string.h>

static const double true_bq_per_ml = 12000;
/* The cylinder is 200 mm across; its edge converges slowly, and is left out. */
static const struct rod inside = {.radius_mm = 85, .length_mm = 1000};

static void simulate(struct fixture *f, const char *options)
{
    test_write_text(
        f, "simulate.cfg",
        "scanner = { rings = 4; crystals_per_ring = 160; radius_mm = 170;\n"
        "            ring_pitch_mm = 4; energy_window_kev = (425, 650);\n"
        "            energy_resolution = 0.12; };\n"
        "image = { size = (70, 70, 7); voxel_mm = (3.1, 3.1, 2); fov_radius_mm = 108; };\n"
        "study = { isotope = \"F-18\"; };\n"
        "recon = { iterations = 3; subsets = 10; };\n"
        "simulate = { phantom = \"cylinder\"; bq_per_ml = 12000; format = \"petlink\";\n"
        "             folder = \"scan\"; };\n");
    test_succeed(f, test_format(f, "simulate simulate.cfg --force %s", options));
}

static struct volume reconstruct(struct fixture *f, const char *options)
{
    test_succeed(f, test_format(f, "run scan/reconstruct.cfg --force %s", options));
    return test_volume(f, "scan/image.nii");
}

static double recovery(struct fixture *f, const char *options)
{
    const struct volume image = reconstruct(f, options);

    return test_rod_mean(&image, 0, inside) / true_bq_per_ml;
}

/* The last subset's counts set the noise of the mean, so the short frame, with 170,000 counts, gets
 * fewer subsets. */
#define LONG_FRAME "--set data.duration_s=600 --set recon.iterations=1 --set recon.subsets=16"
#define SHORT_LATE_FRAME                                                                           \
    "--set data.duration_s=60 --set study.scan_start_s=1800 --set recon.iterations=4 "             \
    "--set recon.subsets=4"

/* One calibration factor serves all frames, modes and voxels. */
static void check_activity(struct fixture *f, const char *frame, const char *mode)
{
    const char *const grids[] = {"--set image.size=108,108,7 --set image.voxel_mm=2",
                                 "--set image.size=54,54,4 --set image.voxel_mm=4"};

    simulate(f, test_format(f, "--set corrections.calibration=9e6 %s", frame));
    for (int n = 0; n < COUNT_OF(grids); n++)
        assert_near(recovery(f, test_format(f, "%s --set data.mode=%s", grids[n], mode)), 1, 0.02);
    assert_string_equal(test_sidecar_field(f, "scan/image.json", "Units"), "\"Bq/mL\"");
}

static void neither_voxels_nor_frame_change_a_sinograms_activity(void **state)
{
    check_activity(*state, LONG_FRAME, "sinogram");
    check_activity(*state, SHORT_LATE_FRAME, "sinogram");
}

static void a_long_list_has_that_activity_at_any_voxel_size(void **state)
{
    check_activity(*state, LONG_FRAME, "listmode");
}

static void a_short_late_list_has_that_activity_at_any_voxel_size(void **state)
{
    check_activity(*state, SHORT_LATE_FRAME, "listmode");
}

static void without_a_calibration_the_units_are_not_claimed_but_still_agree(void **state)
{
    struct fixture *f = *state;
    const char *scan = "--set simulate.format=sinogram --set corrections.calibration=1e4";
    const char *bare = "--set corrections.calibration=\\\"\\\"";

    simulate(f, test_format(f, "%s --set data.duration_s=60", scan));
    const double brief = recovery(f, bare);
    assert_string_equal(test_sidecar_field(f, "scan/image.json", "Units"), "\"arbitrary\"");

    simulate(f, test_format(f, "%s --set data.duration_s=600", scan));
    assert_near(recovery(f, bare) / brief, 1, 0.002);
    assert_near(1e4 * brief, 1, 0.02);
}

/* Three half-lives. The first frame has the fewest counts: 300,000. */
static void decaying_carbon_gives_a_flat_curve(void **state)
{
    struct fixture *f = *state;

    simulate(f, "--set study.isotope=C-11 --set simulate.counts=4e6 --set recon.subsets=5 "
                "--set recon.iterations=5 "
                "--set frames.durations_s=120,180,600,1200,1500");

    const struct volume corrected = reconstruct(f, "");
    const struct volume decaying = reconstruct(f, "--set corrections.decay=false");
    assert_int_equal(corrected.frames, 5);
    for (int frame = 0; frame < corrected.frames; frame++)
        assert_near(test_rod_mean(&corrected, frame, inside) / true_bq_per_ml, 1, 0.02);
    /* The mean of 2^(-t / 1221.8 s) from 2100 to 3600 s. */
    assert_near(test_rod_mean(&decaying, 4, inside) / true_bq_per_ml / 0.2046, 1, 0.02);
}

/* The beds overlap by a third, and C-11 loses a third of its activity from the first to the last.
 * The cylinder ends within the last one, which shows whether the bed moved the right way. */
static void three_beds_join_into_a_flat_cylinder(void **state)
{
    struct fixture *f = *state;

    simulate(f, "--set simulate.bed_offsets_mm=0,10,20 --set simulate.length_mm=46 "
                "--set study.isotope=C-11 --set data.duration_s=360 --set simulate.counts=1e8 "
                "--set simulate.randoms_fraction=0.2 --set simulate.format=sinogram");

    const struct volume image = reconstruct(f, "--set recon.iterations=8");
    const struct volume truth = test_volume(f, "scan/truth.nii.gz");
    assert_int_equal(image.size[2], 17);
    /* Head first, the bed takes the scanner towards the feet. */
    for (int s_mm = 6; s_mm >= -26; s_mm -= 2) {
        const struct rod plane = {{0, 0, s_mm}, inside.radius_mm, 1};
        const double expected = s_mm > -23;

        assert_near(test_rod_mean(&truth, 0, plane) / true_bq_per_ml, expected, 1e-6);
        if (s_mm > -20 || s_mm < -24)
            assert_near(test_rod_mean(&image, 0, plane) / true_bq_per_ml, expected, 0.02);
    }
}

static void three_beds_of_list_mode_have_the_same_activity(void **state)
{
    struct fixture *f = *state;

    simulate(f, "--set simulate.bed_offsets_mm=-10,0,10 --set study.isotope=C-11 "
                "--set data.duration_s=360 --set simulate.counts=2e6 "
                "--set simulate.randoms_fraction=0.2 --set corrections.dead_time=1.3,1.2,1.1");

    const struct volume image = reconstruct(f, "");
    for (int s_mm = -10; s_mm <= 10; s_mm += 10)
        assert_near(test_rod_mean(&image, 0, (struct rod){{0, 0, s_mm}, inside.radius_mm, 10}) /
                        true_bq_per_ml,
                    1, 0.02);
}

/* About 650 counts a plane. */
static void twenty_thousand_counts_keep_their_mean(void **state)
{
    struct fixture *f = *state;
    const char *const modes[] = {"", "--set data.mode=listmode"};

    simulate(f, "--set scanner.rings=16 --set image.size=54,54,31 --set image.voxel_mm=4,4,2 "
                "--set data.max_ring_difference=5 --set simulate.counts=20000");
    for (int n = 0; n < COUNT_OF(modes); n++)
        assert_near(recovery(f, test_format(f, "--set recon.subsets=auto %s", modes[n])), 1, 0.05);
    assert_at_most(recovery(f, "--set recon.subsets=40"), 0.8);
}

static void delayeds_and_simulated_scatter_restore_the_activity(void **state)
{
    struct fixture *f = *state;

    simulate(f, "--set scanner.ring_pitch_mm=20 --set image.size=54,54,9 "
                "--set image.voxel_mm=4,4,10 --set simulate.length_mm=300 "
                "--set simulate.scatter=true --set simulate.randoms_fraction=0.3 "
                "--set simulate.singles_variation=0.3 --set simulate.counts=2e6");

    const char *config = test_read_file(f, test_scratch_path(f, "scan/reconstruct.cfg"), NULL);
    assert_that(strstr(config, "randoms = \"delayeds\"") && strstr(config, "scatter = \"mc\""));

    const struct rod middle = {.radius_mm = inside.radius_mm, .length_mm = 50};
    const struct volume corrected = reconstruct(f, "");
    assert_near(test_rod_mean(&corrected, 0, middle) / true_bq_per_ml, 1, 0.02);
    assert_near(test_sidecar_number(f, "scan/image.json", "Randoms") / 6e5, 1, 0.005);

    const struct volume scattered = reconstruct(f, "--set corrections.scatter=none");
    assert_at_most(1.1, test_rod_mean(&scattered, 0, middle) / true_bq_per_ml);
}

BACKEND_SUITE(TEST(neither_voxels_nor_frame_change_a_sinograms_activity),
              TEST(a_long_list_has_that_activity_at_any_voxel_size),
              TEST(a_short_late_list_has_that_activity_at_any_voxel_size),
              TEST(without_a_calibration_the_units_are_not_claimed_but_still_agree),
              TEST(decaying_carbon_gives_a_flat_curve), TEST(three_beds_join_into_a_flat_cylinder),
              TEST(three_beds_of_list_mode_have_the_same_activity),
              TEST(twenty_thousand_counts_keep_their_mean),
              TEST(delayeds_and_simulated_scatter_restore_the_activity))
