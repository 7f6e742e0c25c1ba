/* Users come back to their results: they edit, tidy, move and extend them. */
#include "tests/support/job.h"

#include <string.h>

static void shell(struct fixture *f, const char *script)
{
    assert_int_equal(test_shell(f, script).status, 0);
}

static void an_edited_sidecar_outlives_the_preview(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    test_succeed(f, "run a.cfg");
    shell(f, "sed -i '1a \"InstitutionName\": \"Ours\",' out/b.json && rm out/b.png out/b.csv");
    assert_contains(test_succeed(f, "run a.cfg"), "skipped");
    assert_contains(job_read(f, "out/b.json"), "Ours");
}

static void a_moved_sweep_compares_its_old_and_new_points(void **state)
{
    struct fixture *f = *state;
    const char *const sweep = "run %s/a.cfg --set data.holdout.fraction=0.2 --set "
                              "'sweep=({key=output.filter_fwhm_mm; values=(%s)})'";

    job_write_study(f, "--set simulate.format=events --set simulate.randoms_fraction=0.2");
    shell(f, "mkdir old && mv scan a.cfg old");
    test_succeed(f, test_format(f, sweep, "old", "60, 90"));
    shell(f, "mv old new");
    assert_contains(test_succeed(f, test_format(f, sweep, "new", "20, 60, 90")), "1 written");

    const char *table = job_read(f, "new/out/b_sweep.csv");
    assert_int_equal(job_count(table, ",1,done"), 1);
    assert_that(strstr(table, ",1,done") < strstr(table, "mm-60.nii"));
}

static void an_empty_frame_leaves_a_sweep_its_figures(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.format=events");
    test_succeed(f, "run a.cfg --set frames.durations_s=60,60 --set "
                    "'sweep=({key=output.filter_fwhm_mm; values=(0, 20)})'");
    assert_contains(job_read(f, "out/b_sweep.csv"), ",noise,");
}

SUITE(TEST(an_edited_sidecar_outlives_the_preview),
      TEST(a_moved_sweep_compares_its_old_and_new_points),
      TEST(an_empty_frame_leaves_a_sweep_its_figures))
