/* Each warning of the checks reaches the user once, whichever point, bed, shard or rank draws it.
 */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#define MEANT " --set study.overrule=tof-fwhm-unit"

static void a_doubt_is_told_once_and_a_sweep_names_its_point(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set simulate.format=events");
    assert_int_equal(diagnostic_count(test_run_with(f, "tof.fwhm_ps=9" MEANT), "tof-fwhm-unit"), 1);
    assert_int_equal(diagnostic_count(test_run_with(f, "data.mode=listmode --set data.span=3"),
                                      "binning-unused"),
                     1);

    test_write_text(f, "sweep.cfg",
                    "extends = \"a.cfg\";\n"
                    "sweep = ({ key = \"tof.fwhm_ps\"; values = (500, 9); });\n");
    test_refuse(f, "run sweep.cfg --force", "point 2");

    const char *log = test_succeed(f, "run sweep.cfg --force" MEANT);
    assert_int_equal(diagnostic_count(log, "tof-fwhm-unit"), 1);
    assert_diagnostic_says(log, "tof-fwhm-unit", "warning: point 2: ", "tof.fwhm_ps", " 9");
}

static void assert_second_frame_cut(const char *log)
{
    assert_int_equal(diagnostic_count(log, "frame-cut"), 1);
    assert_diagnostic_says(log, "frame-cut", "warning: point 2: ", "frame 2 ");
}

static void every_point_of_a_sweep_has_its_study_checked(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.format=petlink");
    test_write_text(f, "sweep.cfg",
                    "extends = \"a.cfg\";\n"
                    "frames = { durations_s = (20, 30); };\n"
                    "sweep = ({ key = \"frames.start_s\"; values = (0, 20); });\n");
    assert_second_frame_cut(test_succeed(f, "run sweep.cfg --dry-run"));
    assert_no_diagnostic(test_succeed(f, "run sweep.cfg --shard 0/2"), "frame-cut");
    assert_second_frame_cut(test_succeed(f, "run sweep.cfg --shard 1/2"));
}

static void points_that_share_a_doubt_are_listed(void **state)
{
    struct fixture *f = *state;
    const char *const sweep =
        "extends = \"a.cfg\";\n"
        "sweep = ({ key = \"%s\"; values = (%s); }, { key = \"%s\"; values = (%s); });\n";
    const char *many = "1";

    test_simulate_tiny(f, "");
    test_write_text(f, "s.cfg",
                    test_format(f, sweep, "tof.fwhm_ps", "9, 500", "recon.iterations", "3, 2, 1"));
    const char *log = test_succeed(f, "run s.cfg --dry-run" MEANT);
    assert_int_equal(diagnostic_count(log, "tof-fwhm-unit"), 1);
    assert_diagnostic_says(log, "tof-fwhm-unit", "warning: points 1-3: ", "tof.fwhm_ps", " 9");

    for (int n = 2; n <= 100; n++)
        many = test_format(f, "%s, %d", many, n);
    test_write_text(f, "s.cfg",
                    test_format(f, sweep, "recon.iterations", many, "tof.fwhm_ps", "9, 500"));
    log = test_succeed(f, "run s.cfg --dry-run" MEANT);
    assert_diagnostic_says(log, "tof-fwhm-unit", "warning: points 1, 3, 5, ");
    assert_diagnostic_says(log, "tof-fwhm-unit", " more: ", "tof.fwhm_ps", " 9");
}

static void beds_do_not_repeat_a_doubt(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set simulate.bed_offsets_mm=0,20,40");
    assert_int_equal(diagnostic_count(test_run_with(f, "tof.fwhm_ps=9" MEANT), "tof-fwhm-unit"), 1);
}

static void a_plans_warning_comes_once_from_any_rank(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.format=events");
    test_write_text(f, "s.cfg",
                    "extends = \"a.cfg\";\n"
                    "sweep = ({ key = \"data.duration_s\"; values = (70, 60); });\n");
    const char *const runs[] = {"s.cfg --dry-run", "s.cfg", "a.cfg --split points",
                                "a.cfg --split data"};
    for (int n = 0; n < COUNT_OF(runs); n++) {
        const char *arguments =
            test_format(f, "run %s --force --set frames.durations_s=30,40", runs[n]);
        const char *log = job_run_ranks(f, 2, 0, arguments).messages;

        assert_int_equal(diagnostic_count(log, "frame-cut"), 1);
        assert_diagnostic_says(log, "frame-cut", "frame 2 ");
    }
}

SUITE(TEST(a_doubt_is_told_once_and_a_sweep_names_its_point),
      TEST(every_point_of_a_sweep_has_its_study_checked),
      TEST(points_that_share_a_doubt_are_listed), TEST(beds_do_not_repeat_a_doubt),
      TEST(a_plans_warning_comes_once_from_any_rank))
