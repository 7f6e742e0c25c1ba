/* A job that is stopped or killed goes on, and ends with the bits of one that was not. */
#include "app/files/file.h"
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#include <signal.h>
#include <string.h>

static const char *const saving = "run a.cfg --set recon.checkpoint_s=0";

static void a_killed_solver_goes_on(void **state)
{
    struct fixture *f = *state;
    const char *const cases[] = {"", "--set simulate.format=events",
                                 "--set projector.convention=stir"};

    for (int n = 0; n < COUNT_OF(cases); n++) {
        job_write_study(f, cases[n]);
        test_succeed(f, "run a.cfg --force --set output.image=whole.nii");
        assert_int_equal(
            job_interrupt(f, test_format(f, "%s --force", saving), "b.checkpoint", SIGKILL).status,
            128 + SIGKILL);
        assert_contains(test_succeed(f, "run a.cfg --force"), "checkpoint after iteration 1");
        job_assert_same_image(f, "out/b.nii", "whole.nii");
        assert_int_equal(job_count(job_read(f, "out/b.csv"), "\n"), 1 + 3);
        job_assert_tidy(f);
    }
}

static void svrg_goes_on_with_its_momentum(void **state)
{
    struct fixture *f = *state;
    const char *command = "run a.cfg --force --set recon.algorithm=svrg --set recon.iterations=11 "
                          "--set recon.tolerance=0 --set prior.beta=1e-6";

    for (int n = 0; n < 2; n++) {
        job_write_study(f, n == 0 ? "--set simulate.randoms_fraction=0.2"
                                  : "--set simulate.format=events");
        test_succeed(f, test_format(f, "%s --set output.image=whole.nii", command));
        job_interrupt(f, test_format(f, "%s --set recon.checkpoint_s=0", command), "b.checkpoint",
                      SIGKILL);
        /* Without randoms, a pass for the curvature follows each snapshot. */
        assert_contains(test_succeed(f, command),
                        test_format(f, "checkpoint after iteration %d", 3 + n));
        job_assert_same_image(f, "out/b.nii", "whole.nii");
    }
}

static void a_checkpoint_is_trusted_only_if_sound_and_its_own(void **state)
{
    struct fixture *f = *state;
    size_t size = 0;

    job_write_study(f, "");
    job_interrupt(f, saving, "b.checkpoint", SIGKILL);
    test_succeed(f, "run a.cfg --set output.image=whole.nii");

    const char *sound = test_read_file(f, test_scratch_path(f, "out/b.checkpoint"), &size);
    const struct {
        size_t altered, kept;
        const char *note;
    } faults[] = {{size - 1000, size, "is damaged"},
                  {0, size, "is not a checkpoint"},
                  {strlen("petrecon checkpoint "), size, "has format 3"},
                  {size - 1, size - 4, "is damaged"},
                  {size - 1, 60, "is damaged"}};
    for (int n = 0; n < COUNT_OF(faults); n++) {
        char *bytes = memcpy(test_host(f, (int64_t)size, 1), sound, size);

        bytes[faults[n].altered] ^= 2;
        test_write_file(f, "out/b.checkpoint", bytes, faults[n].kept);
        assert_diagnostic_says(test_succeed(f, "run a.cfg --force"), "checkpoint-unused",
                               faults[n].note);
        job_assert_same_image(f, "out/b.nii", "whole.nii");
    }
    test_write_file(f, "out/b.checkpoint", sound, size);
    assert_diagnostic_says(test_succeed(f, "run a.cfg --force --set prior.beta=1e-4"),
                           "checkpoint-unused", "other settings");
    test_write_file(f, "out/b.checkpoint", sound, size);
    job_write_study(f, "--set simulate.seed=2");
    assert_diagnostic_says(test_succeed(f, "run a.cfg --force"), "checkpoint-unused",
                           "other settings or inputs");
}

static void a_signal_stops_between_frames(void **state)
{
    struct fixture *f = *state;
    const char *command = "run a.cfg --force --set frames.durations_s=10,20,15";

    job_write_study(f, "--set simulate.format=events");
    test_succeed(f, test_format(f, "%s --set output.image=whole.nii", command));
    for (int n = 0; n < 2; n++) {
        /* The third frame's file first holds its solver. */
        const struct program_result stopped =
            job_interrupt(f, test_format(f, "%s --set recon.checkpoint_s=0", command),
                          "b.part-3.checkpoint", n == 0 ? SIGINT : SIGTERM);

        assert_int_equal(stopped.status, 1);
        assert_contains(stopped.messages, "stopped by a signal");

        const char *messages = test_succeed(f, command);
        assert_int_equal(job_count(messages, "is finished; skipped"), 2);
        assert_int_equal(job_count_steps(messages, "iterations"), 1);
        job_assert_same_image(f, "out/b.nii", "whole.nii");
        assert_int_equal(job_count(job_read(f, "out/b.csv"), "\n"), 1 + 3 * 3);
        job_assert_tidy(f);
    }
}

/* The first point's files appear while the second, which has no end in sight, is solved. */
static void a_signal_saves_the_solver_and_writes_the_table(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    test_write_text(f, "s.cfg",
                    "extends = \"a.cfg\";\n"
                    "sweep = ({ key = \"recon.iterations\"; values = (1, 100000); });\n");

    const struct program_result stopped =
        job_interrupt(f, "run s.cfg", "b_iterations-1.json", SIGTERM);
    assert_int_equal(stopped.status, 1);
    assert_contains(job_read(f, "out/b_sweep.csv"), ",done,\n,100000,");
    assert_contains(job_read(f, "out/b_sweep.csv"), ",missing,");
    /* On a crowded machine the signal may come before the second point has begun. */
    assert_int_equal(file_exists(test_scratch_path(f, "out/b_iterations-100000.checkpoint")),
                     job_count(stopped.messages, "point 2 of"));
}

static void a_sweep_survives_a_kill_while_it_writes(void **state)
{
    struct fixture *f = *state;
    const char *const moments[] = {"b_beta-1e-05.nii", "b_beta-2e-05.csv", "b_beta-3e-05.json"};

    job_write_study(f, "");
    test_write_text(f, "s.cfg",
                    "extends = \"a.cfg\";\n"
                    "sweep = ({ key = \"prior.beta\"; from = 1e-5; to = 4e-5; count = 4; });\n");
    for (int n = 0; n < COUNT_OF(moments); n++)
        assert_int_equal(job_interrupt(f, "run s.cfg", moments[n], SIGKILL).status, 128 + SIGKILL);
    assert_int_equal(job_count(test_succeed(f, "run s.cfg"), "point 1 of"), 0);
    for (int n = 1; n <= 4; n++) {
        test_succeed(
            f, test_format(f, "run a.cfg --force --set output.image=one.nii --set prior.beta=%de-5",
                           n));
        job_assert_same_image(f, test_format(f, "out/b_beta-%de-05.nii", n), "one.nii");
    }
    job_assert_tidy(f);
}

BACKEND_SUITE(TEST(a_killed_solver_goes_on), TEST(svrg_goes_on_with_its_momentum),
              TEST(a_checkpoint_is_trusted_only_if_sound_and_its_own),
              TEST(a_signal_stops_between_frames),
              TEST(a_signal_saves_the_solver_and_writes_the_table),
              TEST(a_sweep_survives_a_kill_while_it_writes))
