/* data.mode = "auto" takes the cheaper mode where both can serve. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#include <signal.h>

/* 500 events for 18,144 bins. */
static void write_sparse_scan(struct fixture *f, const char *options)
{
    job_write_study(
        f, test_format(f, "--set simulate.format=events --set simulate.counts=500 %s", options));
    test_write_text(
        f, "m.cfg",
        "scanner = { rings = 3; crystals_per_ring = 64; radius_mm = 200; ring_pitch_mm = 10; };\n"
        "image = { size = (23, 21, 5); voxel_mm = (11, 12, 5); };\n"
        "data = { prompts = \"scan/events.npy\"; };\n"
        "recon = { iterations = 3; subsets = 1; };\n"
        "output = { image = \"out/b.nii\"; };\n");
}

static void assert_mode(struct fixture *f, const char *options, const char *mode)
{
    test_succeed(f, test_format(f, "run m.cfg --force %s", options));
    assert_contains(job_read(f, "out/b.cfg"), test_format(f, "mode = \"%s\"", mode));
    test_succeed(f, test_format(f, "run m.cfg --force %s --set data.mode=%s %s", options, mode,
                                "--set output.image=named.nii"));
    job_assert_same_image(f, "out/b.nii", "named.nii");
}

static void few_events_stay_a_list_and_many_are_binned(void **state)
{
    struct fixture *f = *state;

    write_sparse_scan(f, "");
    assert_mode(f, "", "listmode");
    assert_mode(f, "--set data.mode=auto", "listmode");
    write_sparse_scan(f, "--set simulate.counts=8000");
    assert_mode(f, "", "sinogram");
    assert_mode(f, "--set frames.durations_s=1,1,1", "listmode");
}

static void what_needs_sinograms_gets_them(void **state)
{
    static const char *const options[] = {"data.span=3",
                                          "data.view_mashing=2",
                                          "data.max_ring_difference=2",
                                          "data.tangential_bins=41",
                                          "projector.convention=stir",
                                          "data.holdout.fraction=0.1",
                                          "data.randoms=binned/randoms.hs"};
    struct fixture *f = *state;

    write_sparse_scan(f, "");
    test_succeed(f, "simulate simulate.cfg --set simulate.folder=binned --set simulate.counts=500 "
                    "--set simulate.randoms_fraction=0.1");
    for (int n = 0; n < COUNT_OF(options); n++)
        assert_mode(f, test_format(f, "--set %s", options[n]), "sinogram");
    assert_mode(f, "--set recon.algorithm=fbp", "sinogram");
}

static void values_for_each_event_get_list_mode(void **state)
{
    struct fixture *f = *state;

    write_sparse_scan(f, "--set simulate.counts=8000 --set simulate.randoms_fraction=0.2");
    assert_mode(f, "--set data.randoms=scan/randoms.npy", "listmode");
}

/* As a job of 0.1.1 does, whose default that was. It had no margins, so the image needs none. */
static void a_job_that_was_begun_in_sinograms_goes_on_in_them(void **state)
{
    struct fixture *f = *state;
    const char *command = "run m.cfg --set recon.checkpoint_s=0 --set image.size=35,33,5";

    write_sparse_scan(f, "");
    test_succeed(
        f, test_format(f, "%s --set data.mode=sinogram --set output.image=whole.nii", command));
    job_interrupt(f, test_format(f, "%s --set data.mode=sinogram", command), "b.checkpoint",
                  SIGKILL);
    assert_contains(test_succeed(f, command), "checkpoint after iteration 1");
    job_assert_same_image(f, "out/b.nii", "whole.nii");
}

SUITE(TEST(few_events_stay_a_list_and_many_are_binned), TEST(what_needs_sinograms_gets_them),
      TEST(values_for_each_event_get_list_mode),
      TEST(a_job_that_was_begun_in_sinograms_goes_on_in_them))
