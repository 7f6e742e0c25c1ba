#include "app/files/path.h"
#include "tests/app/config/loading.h"

#define TABLE BASE OSL "sweep = ({ table = \"lists/t.csv\"; });"

static const char *names_of(struct fixture *f, struct config config)
{
    const char *names = "";

    for (int n = 0; n < config.point_count; n++)
        names = test_format(f, "%s%s%s", names, n ? " " : "",
                            path_name(config.points[n].settings.output.image));
    return names;
}

static const char *names_for_axes(struct fixture *f, const char *axes)
{
    return names_of(f, load(f, test_format(f, BASE OSL "sweep = (%s);", axes), NULL));
}

static void each_point_equals_its_single_run(void **state)
{
    struct fixture *f = *state;
    const struct config config =
        load(f,
             BASE OSL "sweep = ({ key = \"prior.beta\"; from = 0.1; to = 1; count = 3; spacing = "
                      "\"log\"; }, { key = \"scanner\"; values = (\"demo\", \"ge-signa\"); },"
                      "{ key = \"image.size\"; values = ((4, 5, 6)); });",
             NULL);

    assert_that(config.point_count == 6 && config.swept_key_count == 3);
    assert_string_equal(config.output_image, test_scratch_path(f, "out/brain.nii"));
    assert_string_equal(path_name(config.points[3].settings.output.image),
                        "brain_beta-0.316228_scanner-ge-signa_size-4-5-6.nii");
    assert_int_equal(config.points[3].settings.scanner.geometry.rings, 45);
    for (int n = 0; n < config.point_count; n++) {
        const char *overrides[4] = {0};

        for (int c = 0; c < 3; c++)
            overrides[c] =
                test_format(f, "%s=%s", config.swept_keys[c], config.points[n].values[c]);
        assert_that(settings_fingerprint(&config.points[n].settings, STAGE_OUTPUT) ==
                    settings_fingerprint(load_settings(f, BASE OSL, overrides), STAGE_OUTPUT));
    }
}

static void names_hold_the_values_and_are_safe_and_unique(void **state)
{
    struct fixture *f = *state;
    const char *const cases[][2] = {
        {"{ key = \"prior.beta\"; from = 0; to = 0.3; step = 0.1; }",
         "brain_beta-0.nii brain_beta-0.1.nii brain_beta-0.2.nii brain_beta-0.3.nii"},
        {"{ key = \"recon.subsets\"; from = 1; to = 3; count = 9; }",
         "brain_subsets-1.nii brain_subsets-2.nii brain_subsets-3.nii"},
        {"{ key = \"data.mu_map\"; values = (\"\", \"mu.nii\", \"bed.nii\"); }",
         "brain_mu_map-none.nii brain_mu_map-mu.nii brain_mu_map-bed.nii"},
        {"{ key = \"study.tracer\"; values = (\"../a b\", \"A;$b\", \"\u00E9\"); }",
         "brain_tracer-a-b_point-1.nii brain_tracer-A-b_point-2.nii brain_tracer-\u00E9.nii"},
    };

    for (int n = 0; n < COUNT_OF(cases); n++)
        assert_string_equal(names_for_axes(f, cases[n][0]), cases[n][1]);

    const char *wide = test_format(f, "%0300d", 0);
    assert_that(strlen(names_for_axes(f, test_format(f,
                                                     "{ key = \"study.tracer\"; values = "
                                                     "(\"%s1\", \"%s2\"); }",
                                                     wide, wide))) < 200);
}

static void tables_are_read_as_spreadsheets_save_them(void **state)
{
    struct fixture *f = *state;
    const char *second = write_text(f, "s, 2/p.hs", "");
    const char *const tables[] = {
        "data.prompts,prior.beta\n../s1/p.hs,0.5\n\"../s, 2/p.hs\",\n",
        "\xEF\xBB\xBF\"data.prompts\",\"prior.beta\"\r\n\r\n\"../s1/p.hs\",\"0.5\"\r\n,\r\n"
        "\"../s, 2/p.hs\"",
        "sep=;\nOur cohort, 2024;;\n\nData.Prompts;prior.beta;\n../s1/p.hs;0,5;\n../s, "
        "2/p.hs;;\n;;",
        "\tdata.prompts\tprior.beta\r\t ../s1/p.hs \t 5E-01\r\t../s, 2/p.hs\t\r",
        "\"\",\"data.prompts\",\"prior.beta\"\n\"1\",\"../s1/p.hs\",0.5\n\"2\",\"../s, "
        "2/p.hs\",NA\n",
        "\"data.prompts\"\t\"prior.beta\"\n\"../s1/p.hs\"\t0.5\n\"../s, 2/p.hs\"\tNA\n",
    };

    write_text(f, "s1/p.hs", "");
    for (int n = 0; n < COUNT_OF(tables); n++) {
        write_text(f, "lists/t.csv", tables[n]);
        const struct config config = load(f, TABLE, NULL);

        assert_int_equal(config.point_count, 2);
        assert_that(config.points[0].settings.prior.beta == 0.5);
        assert_that(config.points[1].settings.prior.beta == 1);
        assert_string_equal(config.points[1].settings.data.prompts, second);
        assert_contains(names_of(f, config), " brain_prompts-s-2_beta-default.nii");
    }
}

static void brackets_and_commas_in_a_cell_may_be_text(void **state)
{
    struct fixture *f = *state;
    const char *map = write_text(f, "lists/Doe, J.nii", "");

    write_text(f, "lists/t.csv",
               "output.label,study.tracer,data.mu_map\nNA,[18F],\"Doe, J.nii\"\n");
    const struct config config = load(f, TABLE, NULL);
    assert_string_equal(names_of(f, config), "brain_NA.nii");
    assert_string_equal(config.points->settings.study.tracer, "[18F]");
    assert_string_equal(config.points->settings.data.mu_map.items->file, map);
}

static void a_stray_quote_stays_in_its_cell(void **state)
{
    struct fixture *f = *state;

    write_text(
        f, "lists/t.csv",
        "\"Our cohort\noutput.label,study.tracer,# remarks\n"
        "a,5\" disk \"B\",\"moved\" a lot\n\u00A0b\u00A0,\"x\" y,\"two\nlines\"\nc,\"F\"\"\",\n");
    const struct config config = load(f, TABLE, NULL);
    assert_string_equal(names_of(f, config), "brain_a.nii brain_b.nii brain_c.nii");
    assert_string_equal(config.points[0].settings.study.tracer, "5\" disk \"B\"");
    assert_string_equal(config.points[1].settings.study.tracer, "x y");
    assert_string_equal(config.points[2].settings.study.tracer, "F\"");
}

static void a_table_may_name_its_rows(void **state)
{
    struct fixture *f = *state;
    const char *axes = "{ table = \"t.csv\"; }, { key = \"prior.gamma\"; values = (3); }";

    write_text(f, "t.csv", "output.label,# remarks,prior.beta\nsub-01,moved,1\nsub-02,,2\n");
    assert_string_equal(names_for_axes(f, axes),
                        "brain_sub-01_gamma-3.nii brain_sub-02_gamma-3.nii");
    write_text(f, "t.csv", "output.image,prior.beta\na.nii,1\nb.nii.gz,2\n");
    assert_string_equal(names_for_axes(f, axes), "a_gamma-3.nii b_gamma-3.nii.gz");
}

static void set_fixes_a_swept_key_or_replaces_the_sweep(void **state)
{
    struct fixture *f = *state;
    const char *text = BASE OSL "sweep = ({ key = \"prior.beta\"; values = (1, 2); });";
    const struct config fixed = load(f, text, SET("prior.beta=5"));

    assert_that(fixed.points[0].settings.prior.beta == 5 && fixed.note_count == 1);
    assert_string_equal(names_of(f, fixed), "brain.nii");
    assert_string_equal(names_of(f, load(f, text, SET("sweep="))), "brain.nii");
    assert_string_equal(names_of(f, load(f, text, SET("sweep={key=prior.gamma; values=(3,4)}"))),
                        "brain_gamma-3.nii brain_gamma-4.nii");
}

static void every_point_is_checked_before_any_runs(void **state)
{
    struct fixture *f = *state;
    const struct refusal axes[] = {
        {"{ key = \"prior.bta\"; values = (1); });", "did you mean \"prior.beta\""},
        {"{ key = \"prior.beta\"; value = (1); });", "did you mean \"values\""},
        {"{ key = \"prior.beta\"; values = (1,\n -1); });", "prior.beta: -1 is out of range"},
        {"{ key = \"prior.beta\"; values = (); });", "no values"},
        {"{ key = \"prior.delta\"; values = (1, 2); });", "no effect"},
        {"{ key = \"prior.beta\"; from = 0; to = 1; count = 3; spacing = \"log\"; });", "above 0"},
        {"{ key = \"prior.beta\"; from = 0; to = 1; step = 0; });", "1 to 10000"},
        {"{ key = \"prior.beta\"; from = 0; to = 1; count = 1e12; });", "1 to 10000"},
        {"{ key = \"prior.beta\"; values = (1); }, { key = \"prior.beta\"; values = (2); });",
         "swept twice"},
        {"{ key = \"prior.beta\"; from = 0; to = 1; count = 101; },"
         "{ key = \"prior.gamma\"; from = 0; to = 1; count = 100; });",
         "10100 points; the limit is 10000"},
    };
    const struct refusal tables[] = {
        {"data.prompts\n../p.hs\nabsent.hs\n", "t.csv:3: data.prompts: cannot read"},
        {"subject,prior.beta\na,1\n", "output.label"},
        {"prior.bta\n1\n", "did you mean \"prior.beta\""},
        {"prior.beta\n0,5\n", "decimal comma"},
        {"prior.beta\n\"0,5\"\n", "decimal comma"},
        {"prior.beta\n\"1\n2\n", "t.csv:2: a quote is not closed"},
        {"prior.beta\n\"7\"\t2\n", "expected a number"},
        {"prior.beta\n\n", "no rows"},
        {"prior.beta,study.tracer\n1,#N/A\n", "t.csv:2: column 2 has the spreadsheet's error"},
        {"prior.beta;frames.durations_s\n1;30,30\n", "may be one frame or two"},
        {"prior.beta;frames.durations_s\n1;30,5 60,5\n", "decimal commas"},
        {"prior.beta\tcorrections.dead_time\n1\t1,05\n", "decimal commas"},
        {"prior.beta;study.scan_start_s\n1;3.600\n0,5;60\n", "\"3.600\" may set off thousands"},
        {"output.label,prior.beta\na,1\nTotal,1\n", "t.csv:3: remove this row of totals"},
        {"output.label,data.prompts\na,../p.hs\nb,\n", "t.csv:3: this row has no data.prompts"},
        {"output.label,prior.beta\nsub-01,2\nExported on Monday\n",
         "t.csv:3: this line has one cell"},
        {"output.image\na.nii\na.nii.gz\n", "two points"},
    };

    check_refusals(f, BASE OSL "sweep = (", axes, COUNT_OF(axes));
    for (int n = 0; n < COUNT_OF(tables); n++) {
        write_text(f, "lists/t.csv", tables[n].text);
        assert_config_refused(f, TABLE, NULL, tables[n].message);
    }
}

SUITE(TEST(each_point_equals_its_single_run), TEST(names_hold_the_values_and_are_safe_and_unique),
      TEST(tables_are_read_as_spreadsheets_save_them), TEST(a_table_may_name_its_rows),
      TEST(brackets_and_commas_in_a_cell_may_be_text), TEST(a_stray_quote_stays_in_its_cell),
      TEST(set_fixes_a_swept_key_or_replaces_the_sweep),
      TEST(every_point_is_checked_before_any_runs))
