/* What an earlier version stored still opens. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#include <stdlib.h>

static void copy_stored_job(struct fixture *f)
{
    char folder[PATH_MAX];

    assert_that(realpath(test_source_path(f, "tests/data/stored-0.1.0"), folder));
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

    copy_stored_job(f);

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

    copy_stored_job(f);
    test_refuse(f, "run out/finished.cfg", "--force");
    test_succeed(f, "run out/finished.cfg --set output.image=again.nii");
    assert_same_study(test_volume(f, "again.nii"), test_volume(f, "out/finished.nii"));
}

SUITE(TEST(a_stopped_job_goes_on), TEST(a_result_is_kept_and_its_record_repeats_it))
