/* Shares of the counts, through the program. */
#include "tests/support/job.h"

static double total_activity(struct fixture *f, const char *name)
{
    const struct volume image = test_volume(f, name);
    double sum = 0;

    for (int64_t i = 0; i < volume_voxels(&image) * image.frames; i++)
        sum += image.values[i];
    return sum;
}

/* In list mode each event costs time. Histogramming takes its events in the same way. */
static const double binned_prompts = 1e6, listed_prompts = 5e5;

/* The counts are those of the first frame. */
static void check_quarters(struct fixture *f, const char *format, double prompts,
                           const char *options)
{
    double counts = 0, activity = 0;

    job_write_study(f, test_format(f,
                                   "--set simulate.randoms_fraction=0.4 --set simulate.counts=%g "
                                   "--set simulate.format=%s",
                                   prompts, format));
    const char *run = test_format(f, "run a.cfg --force --set recon.algorithm=osem %s", options);
    test_succeed(f, run);
    test_succeed(f, test_format(f,
                                "%s --set data.thin.fraction=0.25 --set "
                                "'sweep=({key=data.thin.replicate; from=1; to=4; step=1})'",
                                run));

    const double all = test_sidecar_number(f, "out/b.json", "Counts");
    for (int n = 1; n <= 4; n++) {
        const double own =
            test_sidecar_number(f, test_format(f, "out/b_replicate-%d.json", n), "Counts");

        assert_near(own, all / 4, 4 * sqrt(all * 3 / 16));
        counts += own;
        activity += total_activity(f, test_format(f, "out/b_replicate-%d.nii", n)) / 4;
    }
    assert_that(counts == all);
    assert_near(activity / total_activity(f, "out/b.nii"), 1, 0.01);
    assert_near(total_activity(f, "out/b_sweep_mean.nii") / activity, 1, 1e-6);
}

static void quarters_of_a_sinogram_with_given_randoms(void **state)
{
    check_quarters(*state, "sinogram", binned_prompts, "");
}

static void quarters_of_frames_with_randoms_for_each_event(void **state)
{
    check_quarters(*state, "events", listed_prompts,
                   "--set frames.durations_s=20,30 --set frames.start_s=10");
}

static void quarters_of_a_list_with_delayeds(void **state)
{
    check_quarters(*state, "petlink", binned_prompts, "--set data.mode=sinogram");
    check_quarters(*state, "petlink", listed_prompts, "--set data.mode=listmode");
}

static void quarters_with_an_additive_term_in_counts(void **state)
{
    check_quarters(
        *state, "sinogram", binned_prompts,
        "--set data.randoms= --set data.additive=scan/randoms.hs --set data.additive_units=counts");
}

static void a_thousandth_is_held_out_from_independently(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.counts=2e6");
    test_succeed(f, "run a.cfg --set data.thin.fraction=0.001 --set data.thin.replicate=1000 "
                    "--set data.holdout.fraction=0.5");
    assert_near(test_sidecar_number(f, "out/b.json", "Counts"), 1000, 4 * sqrt(1000));
    assert_near(test_sidecar_number(f, "out/b.json", "HoldoutCounts"), 1000, 4 * sqrt(1000));
}

static void corrected_prompts_are_refused(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.randoms_fraction=0.4");
    test_refuse(f,
                "run a.cfg --set data.prompts=scan/randoms.hs --set data.randoms= --set "
                "data.thin.fraction=0.5",
                "data.thin needs counts");
}

BACKEND_SUITE(TEST(quarters_of_a_sinogram_with_given_randoms),
              TEST(quarters_of_frames_with_randoms_for_each_event),
              TEST(quarters_of_a_list_with_delayeds),
              TEST(quarters_with_an_additive_term_in_counts),
              TEST(a_thousandth_is_held_out_from_independently),
              TEST(corrected_prompts_are_refused))
