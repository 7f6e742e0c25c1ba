/* A result must never claim the checksum of an input that it was not made from. */
#include "app/files/file.h"
#include "tests/support/job.h"

#include <signal.h>

static void write_study(struct fixture *f)
{
    job_write_study(f, "--set simulate.format=events");

    struct volume map = test_volume(f, "scan/mu.nii.gz");
    test_write_volume(f, "old.nii", &map);
    test_write_volume(f, "mu.nii", &map);
    for (int64_t i = 0; i < volume_voxels(&map); i++)
        map.values[i] *= 0.8f;
    test_write_volume(f, "new.nii", &map);
    test_write_text(f, "b.cfg", "extends = \"a.cfg\";\ndata = { mu_map = \"mu.nii\"; };\n");
}

/* Replaces the map once `name` is written, and puts the old one back after the run. */
static void run_and_replace(struct fixture *f, const char *arguments, const char *name)
{
    const struct job job = job_halt_at(f, arguments, name);
    const int moved = test_shell(f, "mv new.nii mu.nii").status;

    assert_that(kill(job.pid, SIGCONT) == 0);

    const struct program_result result = job_finish(f, job);
    assert_int_equal(moved, 0);
    assert_int_not_equal(result.status, 0);
    assert_contains(result.messages, "mu.nii has changed");
    assert_int_equal(test_shell(f, "cp old.nii mu.nii").status, 0);
}

static void a_run_fails_and_leaves_no_result(void **state)
{
    struct fixture *f = *state;
    const char *command = "run b.cfg --set frames.durations_s=20,40 --set recon.checkpoint_s=0";

    write_study(f);
    test_succeed(f, test_format(f, "%s --set output.image=whole.nii", command));
    run_and_replace(f, command, "b.part-1.checkpoint");
    assert_false(file_exists(test_scratch_path(f, "out/b.nii")));
    assert_false(file_exists(test_scratch_path(f, "out/b.json")));
    test_succeed(f, command);
    job_assert_same_image(f, "out/b.nii", "whole.nii");
}

/* Each depth reads the map anew. */
static void later_points_of_a_sweep_are_not_kept(void **state)
{
    struct fixture *f = *state;

    write_study(f);
    test_write_text(f, "s.cfg",
                    "extends = \"b.cfg\";\n"
                    "sweep = ({ key = \"scanner.depth_mm\"; values = (0, 1, 2, 3); });\n");
    run_and_replace(f, "run s.cfg", "b_depth_mm-0.nii");
    assert_false(file_exists(test_scratch_path(f, "out/b_depth_mm-3.json")));
    test_succeed(f, "run s.cfg");
    for (int depth_mm = 0; depth_mm <= 3; depth_mm++) {
        test_succeed(f, test_format(f,
                                    "run b.cfg --force --set scanner.depth_mm=%d "
                                    "--set output.image=one.nii",
                                    depth_mm));
        job_assert_same_image(f, test_format(f, "out/b_depth_mm-%d.nii", depth_mm), "one.nii");
    }
}

SUITE(TEST(a_run_fails_and_leaves_no_result), TEST(later_points_of_a_sweep_are_not_kept))
