/* A head that moves, against two scans of it that lie still. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"
#include "tests/support/moving_head.h"

static const struct moving_head stepping = {
    .rows = {{0}, {27, 8, -6, 9, 10, -7, 8}, {68, -9, 5, -7, -6, 9, -10}},
    .count = 3,
    .decays = 3000000,
    .seed = 3};

static const char *const estimate = "--set motion.rigid=estimate --set motion.frame_counts=2e4";

static struct volume reconstruct(struct fixture *f, const char *name, const char *options)
{
    test_succeed(f, test_format(f, "run a.cfg --set output.image=out/%s.nii %s", name, options));
    return test_volume(f, test_format(f, "out/%s.nii", name));
}

struct still_pair {
    struct volume images[2];
    int64_t values;
};

static struct still_pair scan_still(struct fixture *f, struct moving_head head, const char *options)
{
    struct still_pair pair;

    head.count = 1;
    for (int n = 0; n < 2; n++) {
        head.seed = (uint64_t)n + 1;
        moving_head_write(f, &head);
        pair.images[n] = reconstruct(f, n ? "second" : "first", options);
    }
    pair.values = volume_voxels(pair.images) * pair.images->frames;
    return pair;
}

/* The distance from the still scans, over that between them. */
static double noise_ratio(const struct still_pair *pair, const struct volume *image)
{
    const float *first = pair->images[0].values, *second = pair->images[1].values;

    return hypot(test_relative_l2(image->values, first, pair->values),
                 test_relative_l2(image->values, second, pair->values)) /
           (M_SQRT2 * test_relative_l2(second, first, pair->values));
}

static double total_ratio(const struct still_pair *pair, const struct volume *image)
{
    double sums[2] = {0};

    for (int64_t i = 0; i < pair->values; i++) {
        sums[0] += image->values[i];
        sums[1] += (pair->images[0].values[i] + pair->images[1].values[i]) / 2;
    }
    return sums[0] / sums[1];
}

static void steps_are_undone_feet_first_and_far_from_the_origin(void **state)
{
    struct fixture *f = *state;
    struct moving_head head = stepping;

    head.feet_first = true;
    head.centre_mm[1] = 30;
    head.centre_mm[2] = -400;

    const struct still_pair pair = scan_still(f, head, "");
    moving_head_write(f, &head);

    const struct volume blurred = reconstruct(f, "blurred", "");
    const struct volume given = reconstruct(f, "given", "--set motion.rigid=poses.tsv");
    const struct volume found = reconstruct(f, "found", estimate);
    assert_at_most(2, noise_ratio(&pair, &blurred));
    assert_at_most(noise_ratio(&pair, &given), 1.25);
    assert_at_most(noise_ratio(&pair, &found), 1.4);
    assert_near(total_ratio(&pair, &given), 1, 0.02);
    assert_near(total_ratio(&pair, &found), 1, 0.02);
    assert_at_most(moving_head_pose_error_mm(f, &head, "out/found_motion.tsv"), 1.5);
    /* The first step's framewise displacement: 23 mm, and 25 degrees at 50 mm. */
    assert_contains(job_read(f, "out/given_motion.tsv"), "\t44.816");

    reconstruct(f, "back", "--set motion.rigid=out/found_motion.tsv");
    job_assert_same_image(f, "out/found.nii", "out/back.nii");
}

/* With a prior and frames, so that each frame has its own sensitivity. */
static void a_drift_is_undone_without_time_of_flight(void **state)
{
    struct fixture *f = *state;
    const char *options = "--set frames.durations_s=2x50 --set recon.algorithm=osl "
                          "--set prior.potential=rdp --set prior.strength=0.3";
    struct moving_head head = {.count = 20, .without_tof = true, .decays = 1500000, .seed = 3};

    for (int n = 0; n < head.count; n++)
        for (int k = 0; k < 7; k++)
            head.rows[n][k] = n * (k == 0 ? 5 : k % 2 ? 0.5 : -0.4);

    const struct still_pair pair = scan_still(f, head, options);
    moving_head_write(f, &head);

    const struct volume given =
        reconstruct(f, "given", test_format(f, "%s --set motion.rigid=poses.tsv", options));
    assert_at_most(noise_ratio(&pair, &given), 1.25);
    assert_near(total_ratio(&pair, &given), 1, 0.02);
}

static void a_still_head_whose_contrast_reverses_gets_no_motion(void **state)
{
    struct fixture *f = *state;
    const struct moving_head head = {.count = 1, .reverses = true, .decays = 3000000, .seed = 4};

    moving_head_write(f, &head);

    const struct volume plain = reconstruct(f, "plain", "");
    const struct volume found = reconstruct(f, "found", estimate);
    assert_near(moving_head_pose_error_mm(f, &head, "out/found_motion.tsv"), 0, 0);
    /* The support was widened before the head was known to be still. */
    assert_at_most(test_relative_l2(found.values, plain.values, volume_voxels(&plain)), 2e-3);

    reconstruct(f, "zero", "--set motion.rigid=poses.tsv");
    job_assert_same_image(f, "out/plain.nii", "out/zero.nii");
}

static void a_ball_is_followed_but_not_turned(void **state)
{
    struct fixture *f = *state;
    const struct moving_head head = {.rows = {{0}, {55, 6, -4, 5}},
                                     .count = 2,
                                     .reverses = true,
                                     .is_ball = true,
                                     .decays = 7000000,
                                     .seed = 5};

    moving_head_write(f, &head);
    assert_diagnostic(
        test_succeed(f, "run a.cfg --set motion.rigid=estimate --set motion.frame_counts=3e4"),
        "motion-symmetry");
    assert_at_most(moving_head_pose_error_mm(f, &head, "out/a_motion.tsv"), 1.5);
}

BACKEND_SUITE(TEST(a_ball_is_followed_but_not_turned),
              TEST(steps_are_undone_feet_first_and_far_from_the_origin),
              TEST(a_drift_is_undone_without_time_of_flight),
              TEST(a_still_head_whose_contrast_reverses_gets_no_motion))
