/* Which results count as finished. */
#include "tests/support/job.h"

#include <signal.h>
#include <string.h>

static void the_data_behind_a_header_of_any_name_are_an_input(void **state)
{
    struct fixture *f = *state;
    const char *renamed = "run a.cfg --set data.prompts=scan/prompts.h33";

    test_simulate_tiny(f, "");
    assert_int_equal(test_shell(f, "cp scan/prompts.hs scan/prompts.h33").status, 0);
    test_succeed(f, renamed);
    assert_contains(test_succeed(f, renamed), "skipped");
    assert_int_equal(
        test_shell(f, "dd if=/dev/zero of=scan/prompts.s bs=1k count=64 conv=notrunc").status, 0);
    test_refuse(f, renamed, "--force");
}

static void a_sidecar_speaks_only_for_the_image_written_with_it(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_succeed(f, "run a.cfg");
    test_succeed(f,
                 "run a.cfg --force --set output.filter_fwhm_mm=9 --set output.image=out/b.nii.gz");
    assert_contains(test_succeed(f, "run out/b.cfg"), "skipped");
    test_refuse(f, "run a.cfg --set output.filter_fwhm_mm=9", "--force");
}

static void a_half_done_sweep_goes_on_in_another_folder(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_write_text(f, "s.cfg",
                    "extends = \"a.cfg\";\n"
                    "sweep = ({ key = \"recon.subsets\"; values = (2, 3); });\n");
    test_succeed(f, "run s.cfg --shard 0/2");
    assert_int_equal(test_shell(f, "mkdir -p new/home && mv *.cfg scan out new/home").status, 0);
    test_succeed(f, "run new/home/s.cfg --shard 1/2");
    assert_string_equal(test_shell(f, "grep -c ,done, new/home/out/b_sweep.csv").out, "2\n");
    assert_contains(test_succeed(f, "run new/home/s.cfg"), "0 written, 2 up to date");
}

static void corrections_that_a_forced_run_has_replaced_are_saved_again(void **state)
{
    struct fixture *f = *state;
    const char *frames = "run a.cfg --set output.save.randoms=true --set frames.durations_s=";

    test_simulate_tiny(f, "--set simulate.format=petlink --set tof.bins=0");
    test_succeed(f, test_format(f, "%s10,50", frames));
    assert_int_equal(test_shell(f, "cp out/b_randoms_frame1.s first.s").status, 0);
    test_succeed(f, test_format(f, "%s30,30 --force --shard 0/2", frames));
    test_succeed(f, test_format(f, "%s10,50", frames));
    assert_int_equal(test_shell(f, "cmp out/b_randoms_frame1.s first.s").status, 0);
    assert_contains(test_succeed(f, test_format(f, "%s10,50", frames)), "is up to date");
}

static void faulty_regions_are_refused_before_any_frame_is_solved(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set simulate.format=petlink --set tof.bins=0");
    test_refuse(f, "run a.cfg --set frames.durations_s=30,30 --set metrics.background=7",
                "the label 7");
    assert_string_equal(test_shell(f, "find . -name '*.checkpoint'").out, "");
}

static void a_simulation_that_was_cut_off_is_neither_skipped_nor_used(void **state)
{
    struct fixture *f = *state;
    const char *first = "simulate simulate.cfg --set simulate.folder=out";
    const char *second = test_format(f, "%s --set simulate.counts=2e6", first);

    test_simulate_tiny(f, "--set simulate.folder=out");
    assert_contains(test_succeed(f, first), "skipped");
    assert_int_equal(test_shell(f, "rm out/mu.nii.gz").status, 0);
    job_interrupt(f, test_format(f, "%s --force", second), "mu.nii.gz", SIGKILL);

    test_refuse(f, "run out/reconstruct.cfg", "data.prompts");
    test_refuse(f, first, "--force");
    assert_null(strstr(test_succeed(f, second), "skipped"));
    assert_contains(test_succeed(f, second), "skipped");
    assert_int_equal(test_shell(f, "rm out/randoms.s").status, 0);
    assert_null(strstr(test_succeed(f, second), "skipped"));
}

static void no_by_product_takes_the_place_of_an_input(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_succeed(f, "run a.cfg --set output.save.acf=true --set output.image=out/b_one.nii");
    test_write_text(f, "t.csv",
                    "output.label,output.save.acf,data.multiplicative\n"
                    "one,true,\ntwo,,other.hs\n");
    test_write_text(f, "s.cfg", "extends = \"a.cfg\";\nsweep = ({ table = \"t.csv\"; });\n");
    test_shell(f, "sed s,b_one_acf.s,out/b_one_acf.s, out/b_one_acf.hs >other.hs");
    test_refuse(f, "run s.cfg --force", "would destroy the input data.multiplicative");

    test_shell(
        f, "mv scan/prompts.s c.checkpoint; sed s/prompts.s/c.checkpoint/ scan/prompts.hs >c.hs");
    test_refuse(f, "run a.cfg --set data.prompts=c.hs --set output.image=c.nii",
                "would destroy the input data.prompts");
}

SUITE(TEST(a_simulation_that_was_cut_off_is_neither_skipped_nor_used),
      TEST(no_by_product_takes_the_place_of_an_input),
      TEST(faulty_regions_are_refused_before_any_frame_is_solved),
      TEST(corrections_that_a_forced_run_has_replaced_are_saved_again),
      TEST(the_data_behind_a_header_of_any_name_are_an_input),
      TEST(a_sidecar_speaks_only_for_the_image_written_with_it),
      TEST(a_half_done_sweep_goes_on_in_another_folder))
