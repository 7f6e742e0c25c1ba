/* A job's streams, signals, launcher and files, when they are not as usual. */
#include "app/files/file.h"
#include "tests/support/job.h"

#include <signal.h>
#include <string.h>

static const char *const sweep =
    "extends = \"a.cfg\";\nsweep = ({ key = \"recon.subsets\"; values = (2, 3, 4, 5); });\n";

static struct program_result run_in_shell(struct fixture *f, const char *script,
                                          const char *arguments)
{
    test_write_text(f, "wrap.sh", script);
    return job_finish(f, job_start(f, "sh wrap.sh", arguments));
}

static void closed_and_broken_streams_harm_no_result(void **state)
{
    struct fixture *f = *state;
    const char *const scripts[] = {"\"$@\" <&- >&- 2>&-", "\"$@\" 2>&1 | true",
                                   "\"$@\" 2>/dev/full"};

    job_write_study(f, "");
    test_succeed(f, "run a.cfg --set output.image=plain.nii --set output.save.acf=true");
    for (int n = 0; n < COUNT_OF(scripts); n++) {
        test_shell(f, "rm -rf out");
        assert_int_equal(run_in_shell(f, scripts[n], "run a.cfg --set output.save.acf=true").status,
                         0);
        assert_int_equal(
            test_shell(f, "cmp plain.nii out/b.nii && cmp plain_acf.s out/b_acf.s").status, 0);
    }
}

static void a_job_outlives_its_terminal(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    assert_int_equal(
        job_interrupt(f, "run a.cfg --set recon.checkpoint_s=0", "b.checkpoint", SIGHUP).status, 0);
    assert_contains(test_succeed(f, "run a.cfg"), "up to date");
}

static void the_tasks_of_srun_share_the_work(void **state)
{
    struct fixture *f = *state;
    const char *const task =
        "export SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=%d SLURM_TASK_PID=$$\n%s \"$@\"\nexit $?";

    job_write_study(f, "");
    test_write_text(f, "s.cfg", sweep);
    for (int n = 0; n < 2; n++)
        assert_contains(run_in_shell(f, test_format(f, task, n, "exec"), "run s.cfg").messages,
                        "2 written, 0 up to date");
    /* A script may give each task other work, and --shard has the last word. */
    assert_contains(run_in_shell(f, test_format(f, task, 1, ""), "run s.cfg").messages,
                    "0 written, 4 up to date");
    assert_contains(
        run_in_shell(f, test_format(f, task, 1, "exec"), "run s.cfg --shard 0/1").messages,
        "0 written, 4 up to date");
}

static void an_altered_result_is_neither_skipped_nor_replaced(void **state)
{
    struct fixture *f = *state;
    const char *const command = "run a.cfg --set output.save.acf=true";
    const char *const files[] = {"out/b.nii", "out/b_acf.s"};

    job_write_study(f, "");
    test_succeed(f, command);
    for (int n = 0; n < COUNT_OF(files); n++) {
        test_shell(f, test_format(
                          f, "cp %s sound; dd if=/dev/zero of=%s bs=1k seek=4 count=4 conv=notrunc",
                          files[n], files[n]));
        test_refuse(f, command, "checksum");
        test_shell(f, test_format(f, "rm %s", files[n]));
        test_succeed(f, command);
        assert_int_equal(test_shell(f, test_format(f, "cmp %s sound", files[n])).status, 0);
    }
}

static void another_hosts_leftovers_go_unless_they_are_in_use(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    test_shell(f, "mkdir out; touch -d yesterday out/.petrecon-0123-7-dead.part "
                  "out/.petrecon-0123-8-live.part");
    assert_int_equal(
        run_in_shell(f, "flock out/.petrecon-0123-8-live.part \"$@\"", "run a.cfg").status, 0);
    assert_string_equal(test_shell(f, "ls -A out | grep '^\\.'").out,
                        ".petrecon-0123-8-live.part\n");
}

static void a_config_may_have_the_name_of_its_image(void **state)
{
    struct fixture *f = *state;
    const char *const text = "extends = \"a.cfg\";\noutput = { image = \"brain.nii\"; };\n";

    job_write_study(f, "");
    test_write_text(f, "brain.cfg", text);
    test_succeed(f, "run brain.cfg");
    test_succeed(f, "run brain.cfg --force");
    assert_string_equal(job_read(f, "brain.cfg"), text);
    assert_contains(test_succeed(f, "run brain.record.cfg"), "up to date");
}

static void a_cohort_lends_nothing_and_shows_no_path(void **state)
{
    struct fixture *f = *state;
    const char *const table = "output.label,data.prompts,data.mu_map,study.weight_kg\n"
                              "sub-01,A SURNAME/prompts.hs,A SURNAME/mu.nii.gz,80\n"
                              "sub-02,scan/prompts.hs,%s,%s\n";

    job_write_study(f, "");
    test_shell(f, "cp -r scan 'A SURNAME'");
    test_write_text(
        f, "s.cfg",
        "extends = \"a.cfg\";\nstudy = { weight_kg = 70; };\nsweep = ({ table = \"t.csv\"; });\n");
    test_write_text(f, "t.csv", test_format(f, table, "", "60"));
    test_refuse(f, "run s.cfg", "t.csv:3: data.mu_map");
    test_write_text(f, "t.csv", test_format(f, table, "scan/mu.nii.gz", "NA"));
    test_refuse(f, "run s.cfg", "t.csv:3: study.weight_kg");

    /* The labels are no mu-map, which shows only when they are read. */
    test_write_text(f, "t.csv", test_format(f, table, "scan/mu.nii.gz", "60"));
    test_shell(f, "cp scan/truth.nii.gz 'A SURNAME/mu.nii.gz'");
    assert_int_equal(test_program(f, "run s.cfg").status, 2);
    assert_contains(job_read(f, "out/b_sweep.html"), "sub-01");
    assert_contains(job_read(f, "out/b_sweep.html"), "1/cm");
    assert_null(strstr(job_read(f, "out/b_sweep.html"), "SURNAME"));
    assert_null(strstr(job_read(f, "out/b_sweep.html"), f->folder));
}

static void a_bids_data_set_has_its_paths_under_sourcedata(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    test_succeed(f, "run a.cfg --set output.image=bids/sub-1/ses-a/pet/sub-1_ses-a_pet.nii");
    assert_string_equal(test_shell(f, "grep -rl prompts.hs bids").out,
                        "bids/sourcedata/petrecon/sub-1/ses-a/pet/sub-1_ses-a_pet.cfg\n");
    assert_contains(
        test_succeed(f, "run bids/sourcedata/petrecon/sub-1/ses-a/pet/sub-1_ses-a_pet.cfg"),
        "up to date");
}

static void a_4d_image_states_its_step_only_if_that_is_even(void **state)
{
    struct fixture *f = *state;
    const char *const pixdim_4 = "od -An -tf4 -j92 -N4 out/b.nii | tr -d ' '";

    job_write_study(f, "--set simulate.format=events");
    test_succeed(f, "run a.cfg --set frames.durations_s=20,20,20");
    assert_string_equal(test_shell(f, pixdim_4).out, "20\n");
    test_succeed(f, "run a.cfg --force --set frames.durations_s=10,10,40");
    assert_string_equal(test_shell(f, pixdim_4).out, "0\n");
    /* Millimetres and seconds. */
    assert_string_equal(test_shell(f, "od -An -tu1 -j123 -N1 out/b.nii | tr -d ' '").out, "10\n");
}

SUITE(TEST(closed_and_broken_streams_harm_no_result), TEST(a_job_outlives_its_terminal),
      TEST(the_tasks_of_srun_share_the_work),
      TEST(an_altered_result_is_neither_skipped_nor_replaced),
      TEST(another_hosts_leftovers_go_unless_they_are_in_use),
      TEST(a_config_may_have_the_name_of_its_image), TEST(a_cohort_lends_nothing_and_shows_no_path),
      TEST(a_bids_data_set_has_its_paths_under_sourcedata),
      TEST(a_4d_image_states_its_step_only_if_that_is_even))
