/* A sweep's images against single runs, its table, and its shards. */
#include "app/files/file.h"
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#include <stdlib.h>
#include <string.h>

static void write_sweep(struct fixture *f, const char *base, const char *axes)
{
    test_write_text(f, "s.cfg",
                    test_format(f,
                                "extends = \"%s\";\noutput = { image = \"out/b.nii\"; };\n"
                                "sweep = (%s);\n",
                                base, axes));
}

/* Of a table without quotes; line 0 has the heads. */
static const char *cell(struct fixture *f, const char *table, int line, int column)
{
    for (; line > 0; line--)
        table = strchr(table, '\n') + 1;
    for (; column > 0; column--)
        table = strchr(table, ',') + 1;
    return test_format(f, "%.*s", (int)strcspn(table, ",\n"), table);
}

/* Runs each row of the table on its own, as a user would from what the table says. */
static void assert_rows_repeat(struct fixture *f, const char *base, int points, int keys)
{
    const char *table = job_read(f, "out/b_sweep.csv");

    assert_int_equal(job_count(table, "\n"), points + 1);
    assert_int_equal(job_count(table, ",done,"), points);
    assert_string_equal(cell(f, table, 0, 0), "image");
    for (int line = 1; line <= points; line++) {
        const char *command = test_format(f, "run %s --force --set output.image=one.nii", base);

        for (int k = 1; k <= keys; k++)
            command = test_format(f, "%s --set %s=%s", command, cell(f, table, 0, k),
                                  cell(f, table, line, k));
        test_succeed(f, command);
        job_assert_same_image(f, test_format(f, "out/%s", cell(f, table, line, 0)), "one.nii");
    }
}

static void scatter_follows_a_swept_energy_resolution(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.scatter=true --set scanner.energy_resolution=0.1 "
                       "--set scanner.energy_window_kev=425,650");
    test_write_text(f, "b.cfg",
                    "extends = \"a.cfg\";\ncorrections = { scatter = \"sss\"; };\n"
                    "scanner = { energy_window_kev = (425, 650); };\n");
    write_sweep(f, "b.cfg", "{ key = \"scanner.energy_resolution\"; values = (0.1, 0.3); }");
    test_succeed(f, "run s.cfg");
    assert_rows_repeat(f, "b.cfg", 2, 1);
    assert_int_equal(test_shell(f, "cmp -s out/*0.1.nii out/*0.3.nii").status, 1);
}

static void points_share_their_stages_and_equal_single_runs(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    /* The dearest key changes fastest, and the iterations fall: the worst order as it stands. */
    write_sweep(f, "a.cfg",
                "{ key = \"recon.iterations\"; values = (3, 1); },"
                "{ key = \"output.filter_fwhm_mm\"; values = (15, 0); },"
                "{ key = \"prior.beta\"; values = (1e-5, 1e-4); },"
                "{ key = \"projector.psf_fwhm_mm\"; values = (0, 14); }");

    const char *messages = test_succeed(f, "run s.cfg");
    assert_int_equal(job_count_steps(messages, "corrections"), 1);
    assert_int_equal(job_count_steps(messages, "sensitivity"), 2);
    assert_int_equal(job_count_steps(messages, "data"), 2);
    assert_rows_repeat(f, "a.cfg", 16, 4);

    /* A solve that goes on keeps the rows that it has, to the digits of their times. */
    const char *table = job_read(f, "out/b_sweep.csv");
    const char *name = "out/b_iterations-%d_filter_fwhm_mm-%d_beta-1e-05_psf_fwhm_mm-0.%s";
    assert_contains(job_read(f, test_format(f, name, 3, 15, "csv")),
                    job_read(f, test_format(f, name, 1, 0, "csv")));
    assert_string_equal(cell(f, table, 0, 5), "objective");
    assert_near(strtod(cell(f, table, 1, 5), NULL) /
                    test_sidecar_number(f, test_format(f, name, 3, 15, "json"), "Objective"),
                1, 1e-10);
    assert_that(strtod(cell(f, table, 1, 6), NULL) > 0);
    assert_int_equal(job_count(job_read(f, "out/b_sweep.html"), "<img "), 16);
    assert_contains(test_succeed(f, "run s.cfg"), "0 written, 16 up to date");
    job_assert_tidy(f);
}

static void algorithms_and_filtered_backprojection_can_be_swept(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    write_sweep(f, "a.cfg",
                "{ key = \"recon.algorithm\"; values = (\"fbp\", \"osem\", \"osl\"); },"
                "{ key = \"output.filter_fwhm_mm\"; values = (15, 0); }");
    assert_int_equal(job_count_steps(test_succeed(f, "run s.cfg"), "backprojection"), 1);
    assert_rows_repeat(f, "a.cfg", 6, 2);
}

static double number_under(struct fixture *f, const char *table, int line, const char *head)
{
    const char *found = strstr(table, test_format(f, ",%s,", head));

    assert_that(found);
    return strtod(cell(f, table, line,
                       1 + job_count(test_format(f, "%.*s", (int)(found - table), table), ",")),
                  NULL);
}

static void the_held_out_counts_mark_the_image_nearest_the_truth(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    test_write_text(f, "map.cfg",
                    "extends = \"a.cfg\"; recon = { algorithm = \"svrg\"; };\n"
                    "data = { holdout = { fraction = 0.3; }; };\n"
                    "metrics = { reference = \"scan/truth.nii.gz\"; "
                    "regions = \"scan/regions.nii.gz\"; };\n");
    /* The iterations end on either side of a snapshot. */
    write_sweep(f, "map.cfg",
                "{ key = \"recon.iterations\"; values = (4, 8); },"
                "{ key = \"prior.beta\"; values = (1e-8, 1e-4); }");
    test_succeed(f, "run s.cfg");
    assert_rows_repeat(f, "map.cfg", 4, 2);

    const char *table = job_read(f, "out/b_sweep.csv");
    const struct volume inside = test_volume(f, "scan/regions.nii.gz");
    int best = 1, marked = 0;
    for (int line = 1; line <= 4; line++) {
        const struct volume image =
            test_volume(f, test_format(f, "out/%s", cell(f, table, line, 0)));
        double sum = 0, voxels = 0;

        for (int64_t i = 0; i < volume_voxels(&image); i++) {
            sum += inside.values[i] == 1 ? image.values[i] : 0;
            voxels += inside.values[i] == 1;
        }
        assert_near(number_under(f, table, line, "region_1_mean") * voxels / sum, 1, 1e-5);
        if (number_under(f, table, line, "holdout_log_likelihood") >
            number_under(f, table, best, "holdout_log_likelihood"))
            best = line;
        marked += (int)number_under(f, table, line, "best");
    }
    assert_that(marked == 1 && number_under(f, table, best, "best") == 1);
    assert_string_equal(cell(f, table, best, 2), "0.0001");
    assert_that(number_under(f, table, best, "rmse") < number_under(f, table, best - 1, "rmse"));
}

static void three_shards_at_once_complete_the_table(void **state)
{
    struct fixture *f = *state;
    struct job jobs[3];

    job_write_study(f, "--set simulate.format=events");
    test_write_text(f, "frames.cfg", "extends = \"a.cfg\"; frames = { durations_s = (9, 20); };");
    /* The shards' borders cut through the points. */
    write_sweep(f, "frames.cfg",
                "{ key = \"prior.beta\"; from = 1e-6; to = 1e-4; count = 4; spacing = \"log\"; }");
    for (int n = 0; n < COUNT_OF(jobs); n++)
        jobs[n] = job_start(f, "", test_format(f, "run s.cfg --shard %d/3", n));

    int frames = 0;
    for (int n = 0; n < COUNT_OF(jobs); n++) {
        const struct program_result result = job_finish(f, jobs[n]);

        assert_int_equal(result.status, 0);
        frames += job_count(result.messages, "), frame ");
    }
    assert_int_equal(frames, 8);
    assert_rows_repeat(f, "frames.cfg", 4, 1);
    assert_int_equal(job_count(job_read(f, "out/b_sweep.html"), "<img "), 4);
    job_assert_tidy(f);
}

static void beds_are_loaded_once_and_shared_out(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    test_write_text(f, "beds.cfg",
                    "extends = \"a.cfg\"; data = { mu_map = \"\"; };\n"
                    "beds = ({ prompts = \"scan/prompts.hs\"; offset_mm = 0; },\n"
                    "        { prompts = \"scan/prompts.hs\"; offset_mm = 12; start_s = 90; });");
    write_sweep(f, "beds.cfg", "{ key = \"prior.beta\"; values = (1e-6, 1e-5, 1e-4); }");
    assert_int_equal(job_count_steps(test_succeed(f, "run s.cfg"), "data"), 2);
    assert_rows_repeat(f, "beds.cfg", 3, 1);

    write_sweep(f, "beds.cfg", "{ key = \"projector.psf_fwhm_mm\"; values = (0, 14); }");
    assert_int_equal(job_count_steps(test_succeed(f, "run s.cfg"), "corrections"), 2);

    test_succeed(f, "run beds.cfg --shard 1/2");
    assert_that(!file_exists(test_scratch_path(f, "out/b.nii")));
    assert_int_equal(job_count_steps(test_succeed(f, "run beds.cfg --shard 0/2"), "data"), 1);
    job_assert_same_image(f, "out/b.nii", "out/b_beta-1e-05.nii");
    job_assert_tidy(f);
}

static void the_table_waits_for_shards_and_ignores_older_results(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    write_sweep(f, "a.cfg", "{ key = \"prior.beta\"; values = (1e-5, 1e-4); }");
    test_succeed(f, "run s.cfg --set prior.gamma=1");
    assert_int_equal(test_program(f, "run s.cfg --shard 0/3").status, 2);
    test_succeed(f, "run s.cfg --shard 0/3 --force");
    assert_int_equal(job_count(job_read(f, "out/b_sweep.csv"), ",missing,"), 1);
    assert_contains(test_succeed(f, "run s.cfg --shard 2/3"), "has 0 of the 2");
    test_succeed(f, "run s.cfg --shard 1/3 --force");
    assert_rows_repeat(f, "a.cfg", 2, 1);
}

/* Only the last bin is spoilt, so only reading all the counts shows the fault. */
static void a_failed_point_spares_the_others(void **state)
{
    struct fixture *f = *state;
    size_t size = 0;

    job_write_study(f, "--set simulate.folder=other --set simulate.seed=2");
    job_write_study(f, "");
    const char *sound = test_read_file(f, test_scratch_path(f, "other/prompts.s"), &size);
    char *spoilt = memcpy(test_host(f, (int64_t)size, 1), sound, size);
    memset(spoilt + size - sizeof(float), 0xff, sizeof(float));
    test_write_file(f, "other/prompts.s", spoilt, size);
    test_write_text(f, "subjects.csv",
                    "output.image,data.prompts\nout/1.nii,other/prompts.hs\n"
                    "elsewhere/2.nii.gz,scan/prompts.hs\n");
    write_sweep(f, "a.cfg", "{ table = \"subjects.csv\"; }");

    const struct program_result result = job_finish(f, job_start(f, "", "run s.cfg"));
    assert_int_equal(result.status, 2);
    assert_contains(result.messages, "1 of the sweep's 2 points failed");
    const char *table = job_read(f, "out/b_sweep.csv");
    assert_contains(strstr(table, ",failed,"), "prompts.s");
    assert_string_equal(cell(f, table, 2, 0), "../elsewhere/2.nii.gz");
    assert_int_equal(job_count(job_read(f, "out/b_sweep.html"), "<img "), 1);

    test_write_file(f, "other/prompts.s", sound, size);
    assert_contains(test_succeed(f, "run s.cfg"), "1 written, 1 up to date");
    assert_int_equal(job_count(job_read(f, "out/b_sweep.csv"), ",done,"), 2);
    job_assert_tidy(f);
}

static void a_point_that_fits_alone_fits_in_a_sweep(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set tof.bins=21 --set tof.bin_ps=130 --set tof.fwhm_ps=500");
    const char *dry = test_program(f, "run a.cfg --dry-run --device %s", f->device).out;
    const char *least = strstr(dry, "at least ");
    assert_that(least);
    write_sweep(f, "a.cfg",
                test_format(f, "{ key = \"recon.memory_limit_mb\"; values = (10000, %.2f); }",
                            strtod(least + strlen("at least "), NULL) + 0.05));
    assert_diagnostic(test_succeed(f, "run s.cfg"), "streamed");
    assert_rows_repeat(f, "a.cfg", 2, 1);
}

static void assert_refused_before_any_point(struct fixture *f, const char *text)
{
    const struct program_result result = test_program(f, "run s.cfg --device %s", f->device);

    assert_int_equal(result.status, 2);
    assert_contains(result.messages, text);
    assert_that(!file_exists(test_scratch_path(f, "out/b_subsets-2.nii")));
}

static void all_is_checked_before_the_first_point(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    write_sweep(f, "a.cfg", "{ key = \"recon.subsets\"; values = (2, 33); }");
    assert_refused_before_any_point(f, "point 2 of 2 (recon.subsets = 33)");

    test_succeed(f, "run a.cfg");
    write_sweep(f, "a.cfg", "{ key = \"recon.subsets\"; values = (2, 3); }");
    test_write_text(f, "out/b_sweep.csv", "my,notes\n");
    assert_refused_before_any_point(f, "b_sweep.csv exists");
    assert_string_equal(job_read(f, "out/b_sweep.csv"), "my,notes\n");
}

BACKEND_SUITE(TEST(points_share_their_stages_and_equal_single_runs),
              TEST(scatter_follows_a_swept_energy_resolution),
              TEST(algorithms_and_filtered_backprojection_can_be_swept),
              TEST(the_held_out_counts_mark_the_image_nearest_the_truth),
              TEST(three_shards_at_once_complete_the_table),
              TEST(beds_are_loaded_once_and_shared_out),
              TEST(the_table_waits_for_shards_and_ignores_older_results),
              TEST(a_failed_point_spares_the_others), TEST(a_point_that_fits_alone_fits_in_a_sweep),
              TEST(all_is_checked_before_the_first_point))
