/* The program under mpirun. A build without MPI only has to refuse it. */
#include "app/files/file.h"
#include "tests/support/job.h"

#include <signal.h>
#include <string.h>

static void assert_ranks_agree(struct fixture *f, const char *options)
{
    job_run_ranks(f, 1, 0,
                  test_format(f, "run a.cfg --force %s --set output.image=one.nii", options));

    const struct volume one = test_volume(f, "one.nii");
    for (int ranks = 2; ranks <= 3; ranks++) {
        assert_contains(
            job_run_ranks(f, ranks, 0, test_format(f, "run a.cfg --force --split data %s", options))
                .messages,
            "ranks split the data");

        const double difference = test_relative_l2(test_volume(f, "out/b.nii").values, one.values,
                                                   volume_voxels(&one) * one.frames);
        print_message("%d ranks, %s: %.2g\n", ranks, options, difference);
        assert_at_most(difference, 1e-5);
        assert_near(test_sidecar_number(f, "out/b.json", "Objective") /
                        test_sidecar_number(f, "one.json", "Objective"),
                    1, 1e-5);
    }
}

static void one_two_and_three_ranks_give_one_image(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.randoms_fraction=0.2");
    assert_ranks_agree(f, "--set projector.psf_fwhm_mm=14 --set prior.kappa=auto");
    /* With two views a subset, the third rank has none. */
    assert_ranks_agree(f, "--set recon.subsets=16");
    /* This image is summed in two pieces, whose border runs through the phantom. */
    assert_ranks_agree(f, "--set image.size=93,85,15 --set image.voxel_mm=2.7,3,1.7 "
                          "--set recon.iterations=1");
    assert_ranks_agree(f, "--set recon.algorithm=svrg --set recon.iterations=6 "
                          "--set data.holdout.fraction=0.1");
    job_write_study(f, "--set simulate.format=events");
    assert_ranks_agree(f, "--set frames.durations_s=20,30");
    job_assert_tidy(f);
}

static void one_reconstruction_is_split_only_on_cpus(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    assert_contains(job_run_ranks(f, 2, 0, "run a.cfg").messages,
                    strcmp(f->device, "cpu") == 0 ? "ranks split the data" : "ranks share out");
}

static void ranks_share_out_points_with_the_same_bits(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    test_write_text(f, "s.cfg",
                    "extends = \"a.cfg\";\n"
                    "sweep = ({ key = \"prior.beta\"; values = (1e-5, 2e-5, 3e-5); });\n");

    const char *messages = job_run_ranks(f, 2, 0, "run s.cfg").messages;
    assert_int_equal(job_count(messages, "\npoint "), 3);
    assert_contains(messages, "3 written");
    assert_int_equal(job_count(job_read(f, "out/b_sweep.csv"), ",done,"), 3);
    test_succeed(f, "run a.cfg --set prior.beta=3e-5");
    job_assert_same_image(f, "out/b.nii", "out/b_beta-3e-05.nii");
}

static void ranks_go_on_from_a_checkpoint(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    job_interrupt(f, "run a.cfg --set recon.checkpoint_s=0", "b.checkpoint", SIGKILL);
    assert_contains(job_run_ranks(f, 2, 0, "run a.cfg --split data").messages,
                    "checkpoint after iteration 1");
    test_succeed(f, "run a.cfg --set output.image=one.nii");

    const struct volume one = test_volume(f, "one.nii");
    assert_at_most(
        test_relative_l2(test_volume(f, "out/b.nii").values, one.values, volume_voxels(&one)),
        1e-5);
}

/* The last bin is in the last view, which is the second rank's. */
static void one_ranks_failure_ends_all_with_its_message(void **state)
{
    struct fixture *f = *state;
    size_t size = 0;

    job_write_study(f, "");
    char *counts = test_read_file(f, test_scratch_path(f, "scan/prompts.s"), &size);
    memset(counts + size - 4, 0xff, 4);
    test_write_file(f, "scan/prompts.s", counts, size);

    const char *messages =
        job_run_ranks(f, 2, 2, "run a.cfg --split data --set recon.subsets=1").messages;
    assert_int_equal(job_count(messages, "error: "), 1);
    assert_contains(messages, "error: rank 1: ");
    assert_that(!file_exists(test_scratch_path(f, "out/b.nii")));
}

static void what_cannot_be_split_is_refused(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    assert_contains(test_program(f, "run a.cfg --split data --set recon.algorithm=fbp").messages,
                    "use --split points");
    if (!job_has_mpi(f))
        assert_contains(
            job_finish(f, job_start(f, "env OMPI_COMM_WORLD_SIZE=2", "run a.cfg")).messages,
            "has no MPI");
}

BACKEND_SUITE(TEST(one_reconstruction_is_split_only_on_cpus),
              TEST(one_two_and_three_ranks_give_one_image),
              TEST(ranks_share_out_points_with_the_same_bits), TEST(ranks_go_on_from_a_checkpoint),
              TEST(one_ranks_failure_ends_all_with_its_message),
              TEST(what_cannot_be_split_is_refused))
