/* Sweeps over seeds and thinned counts, and their summary. */
#include "tests/support/job.h"

#include <stdlib.h>
#include <string.h>

/* The number under a head, in a row of a table without quotes. */
static double cell(const char *table, const char *head, int row)
{
    const char *line = table;
    int column = 0;

    for (const char *at = table; strncmp(at, head, strlen(head)) != 0 || at[strlen(head)] != ',';
         column++) {
        assert_that(strchr(at, ',') && strchr(at, ',') < strchr(table, '\n'));
        at = strchr(at, ',') + 1;
    }
    for (int n = 0; n <= row; n++)
        line = strchr(line, '\n') + 1;
    for (; column > 0; column--)
        line = strchr(line, ',') + 1;
    return strtod(line, NULL);
}

static void one_config_simulates_and_summarises_seeds(void **state)
{
    struct fixture *f = *state;
    const float *images[3];
    double means[3], variance = 0;

    test_write_text(
        f, "a.cfg",
        "scanner = { rings = 3; crystals_per_ring = 64; radius_mm = 200; ring_pitch_mm = 10; };\n"
        "image = { size = (23, 21, 5); voxel_mm = (11, 12, 5); };\n"
        "simulate = { phantom = \"cylinder\"; counts = 3e4; folder = \"scans\"; };\n"
        "sweep = ({ key = \"recon.iterations\"; values = (1, 4); },\n"
        "         { key = \"simulate.seed\"; values = (1, 2, 3); });\n"
        "output = { image = \"out/b.nii\"; };\n");
    test_refuse(f, "run a.cfg", "run petrecon simulate");
    assert_int_equal(job_count_steps(test_succeed(f, "simulate a.cfg"), "expected counts"), 3);
    test_refuse(f, "run a.cfg --set data.prompts=scans/seed-1/prompts.hs", "a scan of its own");
    test_succeed(f, "run a.cfg");

    const struct volume mean = test_volume(f, "out/b_sweep_iterations-4_mean.nii");
    const float *deviation = test_volume(f, "out/b_sweep_iterations-4_deviation.nii").values;
    const float *inside = test_volume(f, "scans/seed-1/regions.nii.gz").values;
    const int64_t voxels = volume_voxels(&mean);
    for (int n = 0; n < 3; n++) {
        images[n] = test_volume(f, test_format(f, "out/b_iterations-4_seed-%d.nii", n + 1)).values;
        means[n] = test_dot(images[n], inside, voxels) / test_dot(inside, inside, voxels);
    }
    for (int64_t i = 0; i < voxels; i++) {
        const double a = images[0][i], b = images[1][i], c = images[2][i];

        assert_near(mean.values[i], (a + b + c) / 3, 0.01);
        assert_near(deviation[i], hypot(hypot(a - b, b - c), a - c) / sqrt(6), 0.01);
        variance += (double)deviation[i] * deviation[i] / (double)voxels;
    }

    const char *table = job_read(f, "out/b_sweep_replicates.csv");
    const double spread =
        hypot(hypot(means[0] - means[1], means[1] - means[2]), means[0] - means[2]) / sqrt(6);
    assert_that(job_count(table, "\n") == 3 && cell(table, "replicates", 1) == 3 && spread > 0);
    assert_near(cell(table, "voxel_deviation", 1) / sqrt(variance), 1, 1e-5);
    assert_near(cell(table, "region_1_mean", 1), (means[0] + means[1] + means[2]) / 3, 0.01);
    assert_near(cell(table, "region_1_replicate_deviation", 1) / spread, 1, 1e-4);
    assert_near(cell(table, "region_1_mean_error", 1) / spread, 1 / sqrt(3), 1e-3);
    assert_at_most(cell(table, "voxel_deviation", 0), cell(table, "voxel_deviation", 1));

    const char *page = job_read(f, "out/b_sweep.html");
    assert_int_equal(job_count(page, "<img"), 4);
    assert_contains(page, "Bias against deviation");
    assert_contains(page, "<path stroke=");

    test_write_text(f, "out/b_sweep_iterations-1_mean.nii", "the user's own");
    test_refuse(f, "run a.cfg", "is not as a sweep writes it");
}

#define TWO_SEEDS                                                                                  \
    "scanner = { rings = 2; crystals_per_ring = 64; radius_mm = 200; ring_pitch_mm = 10; };\n"     \
    "image = { size = (23, 21, 3); voxel_mm = (11, 12, 5); };\n"                                   \
    "output = { image = \"out/b.nii\"; };\n"                                                       \
    "sweep = ({ key = \"simulate.seed\"; values = (1, 2); }"

static void the_bias_of_unequal_frames_is_that_of_all_their_voxels(void **state)
{
    struct fixture *f = *state;
    double square = 0;

    test_write_text(
        f, "a.cfg",
        TWO_SEEDS
        ");\n"
        "simulate = { phantom = \"cylinder\"; counts = 5e4; folder = \"s\"; format = \"events\"; "
        "};\n"
        "frames = { durations_s = (2, 60); }; recon = { iterations = 2; subsets = 2; };\n");
    test_succeed(f, "simulate a.cfg");
    test_succeed(f, "run a.cfg --set metrics.reference=s/seed-1/truth.nii.gz");

    const struct volume truth = test_volume(f, "s/seed-1/truth.nii.gz");
    const float *a = test_volume(f, "out/b_seed-1.nii").values;
    const float *b = test_volume(f, "out/b_seed-2.nii").values;
    const int64_t count = 2 * volume_voxels(&truth);
    /* The noise of two independent errors drops out of their product. */
    for (int64_t i = 0; i < count; i++)
        square += (double)(a[i] - truth.values[i]) * (b[i] - truth.values[i]) / (double)count;
    assert_near(cell(job_read(f, "out/b_sweep_replicates.csv"), "voxel_bias", 0) / sqrt(square), 1,
                1e-4);
}

static void each_calibration_gets_scans_of_its_own(void **state)
{
    struct fixture *f = *state;

    test_write_text(
        f, "a.cfg",
        TWO_SEEDS
        ", { key = \"corrections.calibration\"; values = (1e6, 4e6); });\n"
        "simulate = { phantom = \"cylinder\"; folder = \"s\"; }; data = { span = 3; };\n");
    test_succeed(f, "simulate a.cfg");
    test_succeed(f, "run a.cfg");

    const char *table = job_read(f, "out/b_sweep_replicates.csv");
    /* Each mean is of over 30,000 counts. */
    assert_near(cell(table, "region_1_mean", 1) / cell(table, "region_1_mean", 0), 1, 0.03);
}

BACKEND_SUITE(TEST(one_config_simulates_and_summarises_seeds),
              TEST(the_bias_of_unequal_frames_is_that_of_all_their_voxels),
              TEST(each_calibration_gets_scans_of_its_own))
