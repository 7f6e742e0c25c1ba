/* Phantoms and attenuation maps from files. */
#include "tests/support/diagnostics.h"
#include "tests/support/rod.h"
#include "tests/support/study.h"

#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 41,
    PLANES = 21,
    VOXELS = SIDE * SIDE * PLANES
};

/* A block of 164 x 164 x 42 mm about the origin. */
static struct volume block_of(struct fixture *f, float value)
{
    return (struct volume){.size = {SIDE, SIDE, PLANES},
                           .frames = 1,
                           .affine = {{4, 0, 0, -80}, {0, 4, 0, -80}, {0, 0, 2, -20}},
                           .values = test_random(f, VOXELS, 1, value, value)};
}

static double true_mean(struct fixture *f, struct rod rod)
{
    const struct volume truth = test_volume(f, "scan/truth.nii.gz");

    return test_rod_mean(&truth, 0, rod);
}

static void the_files_largest_value_sets_the_scale_on_any_grid(void **state)
{
    struct fixture *f = *state;
    const struct volume block = block_of(f, 1);

    block.values[VOXELS / 2 + 15] = 4;
    test_write_volume(f, "block.nii", &block);
    test_simulate_tiny(f, "--set simulate.phantom=block.nii --set simulate.bq_per_ml=4000");
    assert_near(true_mean(f, (struct rod){.radius_mm = 30, .length_mm = 20}), 1000, 0.01);
}

static void a_centred_phantom_lies_between_the_outermost_beds(void **state)
{
    struct fixture *f = *state;
    const struct volume block = block_of(f, 1000);
    const char *positions[] = {"HFS", "FFS"};

    test_write_volume(f, "block.nii", &block);
    for (int n = 0; n < COUNT_OF(positions); n++) {
        const double middle_mm = n == 0 ? -30 : 30;

        test_simulate_tiny(
            f, test_format(f,
                           "--force --set 'simulate.phantom={file=block.nii; align=centre}' "
                           "--set simulate.bed_offsets_mm=0,30,60 --set study.position=%s",
                           positions[n]));
        assert_near(true_mean(f, (struct rod){{0, 0, middle_mm}, 30, 31}), 1000, 0.01);
        assert_near(true_mean(f, (struct rod){{0, 0, 0}, 30, 1}), 0, 0.01);
    }
}

/* At 120 kVp, Carney's line gives bone of 1000 HU 0.1491 /cm. */
static void a_simulated_ct_gives_bone_the_number_that_converts_back(void **state)
{
    struct fixture *f = *state;
    const struct volume bone = block_of(f, 0.1491f);

    test_write_volume(f, "bone.nii", &bone);
    test_simulate_tiny(
        f, "--set study.overrule=map-dense --set simulate.mu_map=bone.nii --set simulate.ct=true");
    test_succeed(f, "run scan/ct.cfg");

    const struct volume ct = test_volume(f, "scan/ct-image.nii");
    assert_near(test_rod_mean(&ct, 0, (struct rod){.radius_mm = 50, .length_mm = 6}), 1000, 20);
}

static void check_small_source(struct fixture *f, double stray_fraction, const char *mu_map)
{
    const struct volume water = block_of(f, 0.096f), source = block_of(f, 0);

    for (int i = 0; i < VOXELS; i++)
        if (i / (SIDE * SIDE) % (PLANES - 1) == 0)
            water.values[i] = 0;
        else if (abs(i % SIDE - 22) < 3 && abs(i / SIDE % SIDE - 20) < 3)
            source.values[i] = 1000;
    test_write_volume(f, "water.nii", &water);
    test_write_volume(f, "source.nii", &source);
    test_simulate_tiny(
        f, test_format(f,
                       "--set simulate.phantom=source.nii --set simulate.mu_map=water.nii "
                       "--set simulate.scatter=true --set simulate.counts=1e7 --set tof.bins=0 "
                       "--set simulate.randoms_fraction=%g --set scanner.energy_resolution=0.11 "
                       "--set scanner.energy_window_kev=450,650",
                       stray_fraction));
    assert_no_diagnostic(
        test_succeed(
            f, test_format(
                   f, "run a.cfg --set recon.iterations=8 --set data.randoms= --set data.mu_map=%s",
                   mu_map)),
        "tails-too-full", "tails-too-empty", "tails-too-narrow");

    const struct volume image = test_volume(f, "out/b.nii");
    const struct rod all = {.radius_mm = 120, .length_mm = INFINITY};
    assert_near(test_rod_mean(&image, 0, all) / true_mean(f, all), 1, 0.02);
}

static void scatter_is_found_around_a_small_source_in_a_cold_body(void **state)
{
    check_small_source(*state, 0, "scan/mu.nii.gz");
}

/* They are randoms that the model lacks. They hide where the body ends, so the map shows that. */
static void a_few_counts_in_empty_tails_do_not_set_the_scale(void **state)
{
    check_small_source(*state, 0.005, "water.nii");
}

SUITE(TEST(scatter_is_found_around_a_small_source_in_a_cold_body),
      TEST(a_few_counts_in_empty_tails_do_not_set_the_scale),
      TEST(the_files_largest_value_sets_the_scale_on_any_grid),
      TEST(a_centred_phantom_lies_between_the_outermost_beds),
      TEST(a_simulated_ct_gives_bone_the_number_that_converts_back))
