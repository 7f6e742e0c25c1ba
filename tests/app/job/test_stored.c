/* What an earlier version stored still opens. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#include <signal.h>
#include <stdlib.h>

/* The changelog's step. These scans have too few counts to show where the activity ends. */
#define OLD_SUPPORT "--set image.support=grid"

static void copy_stored_job(struct fixture *f, const char *version)
{
    char folder[PATH_MAX];

    assert_that(
        realpath(test_source_path(f, test_format(f, "tests/data/stored-%s", version)), folder));
    assert_int_equal(test_shell(f, test_format(f, "cp -r '%s' out", folder)).status, 0);
}

/* The limit allows for another processor's rounding. */
static void assert_same_study(struct volume found, struct volume stored)
{
    const int64_t count = volume_voxels(&stored) * stored.frames;

    assert_int_equal(volume_voxels(&found) * found.frames, count);
    assert_at_most(test_relative_l2(found.values, stored.values, count), 1e-3);
}

static void a_stopped_job_goes_on(void **state)
{
    struct fixture *f = *state;

    copy_stored_job(f, "0.1.0");

    const char *messages = test_succeed(f, "run out/stopped.cfg");
    assert_int_equal(diagnostic_count(messages, "checkpoint-version"), 2);
    assert_diagnostic_says(messages, "checkpoint-version", " 0.1.0");
    assert_int_equal(job_count(messages, "is finished; skipped"), 1);
    assert_contains(messages, "checkpoint after iteration 4");
    assert_same_study(test_volume(f, "out/b.nii"), test_volume(f, "out/finished.nii"));
    assert_int_equal(job_count(job_read(f, "out/b.csv"), "\n"),
                     job_count(job_read(f, "out/finished.csv"), "\n"));
    job_assert_tidy(f);
}

static void a_result_is_kept_and_its_record_repeats_it(void **state)
{
    struct fixture *f = *state;

    copy_stored_job(f, "0.1.0");
    test_refuse(f, "run out/finished.cfg", "--force");
    test_succeed(f, "run out/finished.cfg --set output.image=again.nii " OLD_SUPPORT);
    assert_same_study(test_volume(f, "again.nii"), test_volume(f, "out/finished.nii"));
}

/* Returns the messages of out/METHOD-stopped.cfg. */
static const char *go_on_from_0_1_1(struct fixture *f, const char *method)
{
    const char *messages = test_succeed(f, test_format(f, "run out/%s-stopped.cfg", method));

    assert_no_diagnostic(messages, "checkpoint-unused");
    assert_same_study(test_volume(f, test_format(f, "out/%s.nii", method)),
                      test_volume(f, test_format(f, "out/%s-finished.nii", method)));
    assert_int_equal(job_count(job_read(f, test_format(f, "out/%s.csv", method)), "\n"),
                     job_count(job_read(f, test_format(f, "out/%s-finished.csv", method)), "\n"));
    return messages;
}

static void stopped_beds_and_a_stopped_ct_go_on(void **state)
{
    struct fixture *f = *state;

    copy_stored_job(f, "0.1.1");

    const char *messages = go_on_from_0_1_1(f, "svrg");
    assert_int_equal(job_count(messages, "is finished; skipped"), 1);
    assert_contains(messages, "checkpoint after iteration 8");
    assert_contains(go_on_from_0_1_1(f, "sirt"), "checkpoint after iteration 3");
    job_assert_tidy(f);
}

static void the_records_of_beds_and_of_a_ct_repeat_them(void **state)
{
    struct fixture *f = *state;
    const char *const stems[] = {"out/svrg-finished", "out/sirt-finished"};
    const char *const upgrades[] = {OLD_SUPPORT, ""};

    copy_stored_job(f, "0.1.1");
    for (int n = 0; n < COUNT_OF(stems); n++) {
        test_succeed(f, test_format(f, "run %s.cfg --force --set output.image=again.nii %s",
                                    stems[n], upgrades[n]));
        assert_same_study(test_volume(f, "again.nii"),
                          test_volume(f, test_format(f, "%s.nii", stems[n])));
    }
}

static void svrg_that_was_begun_for_50_passes_goes_on(void **state)
{
    struct fixture *f = *state;
    const char *command =
        "run a.cfg --set recon.checkpoint_s=0 --set recon.algorithm=svrg --set recon.iterations=";

    job_write_study(f, "");
    job_interrupt(f, test_format(f, "%s50", command), "b.checkpoint", SIGKILL);
    assert_contains(test_succeed(f, command), "checkpoint after iteration");
}

SUITE(TEST(svrg_that_was_begun_for_50_passes_goes_on), TEST(stopped_beds_and_a_stopped_ct_go_on),
      TEST(the_records_of_beds_and_of_a_ct_repeat_them), TEST(a_stopped_job_goes_on),
      TEST(a_result_is_kept_and_its_record_repeats_it))
