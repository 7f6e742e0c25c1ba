/* Placeholders in paths, repeats in lists, and groups of replicates. */
#include "app/files/path.h"
#include "tests/app/config/loading.h"

#define COHORT "sweep = ({ table = \"lists/t.csv\"; }); "

static void columns_fill_in_paths(void **state)
{
    struct fixture *f = *state;

    write_text(f, "lists/t.csv", "Label;Visit;study.weight_kg\n01;1;70,5\n02;b;60\n");
    write_text(f, "01/1.hs", "");
    write_text(f, "02/b.hs", "");

    const char *text =
        COHORT "data = { prompts = \"{label}/{visit}.hs\"; };\n"
               "output = { image = \"bids/sub-{label}/pet/sub-{label}_pet.nii.gz\"; };";
    const struct config config = load(f, text, NULL);
    assert_string_equal(config.points[1].settings.data.prompts, test_scratch_path(f, "02/b.hs"));
    assert_string_equal(config.points[0].settings.output.image,
                        test_scratch_path(f, "bids/sub-01/pet/sub-01_pet.nii.gz"));
    assert_string_equal(config.output_image, test_scratch_path(f, "bids/sub-all_pet.nii.gz"));
    assert_that(settings_value_is_path(&config.points[0].settings, "visit"));
    assert_string_equal(path_name(load(f, text, SET("output.image={visit}-{weight_kg}.nii"))
                                      .points[0]
                                      .settings.output.image),
                        "1-70.5.nii");

    assert_config_refused(f, text, SET("output.image={lable}.nii"), "nothing gives {lable}");
    write_text(f, "lists/t.csv", "label,visit\n01,1\n01,\n");
    assert_config_refused(f, text, NULL, "t.csv:3: visit: the cell is empty");
    write_text(f, "lists/t.csv", "label,visit\n01,1\n01,1\n");
    assert_config_refused(f, text, NULL, "two points");
}

static void a_value_cannot_send_a_result_elsewhere(void **state)
{
    struct fixture *f = *state;
    const char *text = BASE COHORT;

    write_text(f, "lists/t.csv", "label,Gr\u00f6\u00dfe\n..,a/b\n");
    assert_config_refused(f, text, SET("output.image={Gr\u00f6\u00dfe}/{label}/p.nii"),
                          "{label} is \"..\"");
    assert_config_refused(f, text, SET("output.image=ses-{Gr\u00f6\u00dfe}/p.nii"),
                          "another folder");
    assert_contains(load(f, text, SET("output.image=out/{Gr\u00f6\u00dfe}/p.nii"))
                        .points[0]
                        .settings.output.image,
                    "/out/a/b/p.nii");
}

static void a_group_is_named_by_what_names_its_images(void **state)
{
    struct fixture *f = *state;

    write_text(f, "lists/t.csv", "patient,id\nDoe,01\n");
    write_text(f, "Doe.hs", "");
    assert_string_equal(load(f,
                             "data = { prompts = \"{patient}.hs\"; thin = { fraction = 0.5; }; };"
                             "output = { image = \"sub-{id}.nii\"; };"
                             "sweep = ({ table = \"lists/t.csv\"; },"
                             "         { key = \"data.thin.replicate\"; values = (1, 2); });",
                             NULL)
                            .points[0]
                            .group_name,
                        "_id-01");
}

static void braces_without_a_sweep(void **state)
{
    struct fixture *f = *state;

    write_text(f, "{old}/p.hs", "");

    const struct settings *settings =
        load_settings(f,
                      "data = { prompts = \"{old}/p.hs\"; }; output = { image = \"{label}.nii\"; "
                      "label = \"s7\"; };",
                      NULL);
    assert_string_equal(settings->data.prompts, test_scratch_path(f, "{old}/p.hs"));
    assert_string_equal(path_name(settings->output.image), "s7.nii");
}

static void frames_repeat(void **state)
{
    struct fixture *f = *state;
    const char *const base = "data = { prompts = \"events.npy\"; };" OUTPUT;
    const char *const forms[] = {"(\"3x10\", 30, \"2 x 0.5\")", "\"3*10, 1x30, 2\u00d70.5\"",
                                 "\"3 x 10 30 2X.5\""};
    const double wanted[] = {10, 10, 10, 30, 0.5, 0.5};

    for (int n = 0; n <= COUNT_OF(forms); n++) {
        const struct number_list list =
            (n < COUNT_OF(forms)
                 ? load_settings(
                       f, test_format(f, "%s frames = { durations_s = %s; };", base, forms[n]),
                       NULL)
                 : load_settings(f, base, SET("frames.durations_s=3x10,30,2x0.5")))
                ->frames.durations_s;

        assert_int_equal(list.count, COUNT_OF(wanted));
        assert_memory_equal(list.values, wanted, sizeof wanted);
    }
    assert_config_refused(f, base, SET("frames.durations_s=0x10"), "repeated 1 to");
    assert_config_refused(f, base, SET("frames.durations_s=4000x1,4000x1"), "the limit is 4096");
    assert_config_refused(f, base, SET("frames.durations_s=6x"), "frames.durations_s");
}

static void replicates_form_groups_and_end_at_their_fraction(void **state)
{
    struct fixture *f = *state;
    const struct config config =
        load(f,
             BASE "sweep = ({ key = \"data.thin.replicate\"; values = (1, 2, 3); },"
                  "{ key = \"data.thin.fraction\"; values = (1, 0.5, 0.25); });",
             NULL);
    const int groups[] = {0, 1, 2, 1, 2, 2};

    assert_that(config.point_count == 6 && config.group_count == 3 && config.note_count == 1);
    for (int n = 0; n < COUNT_OF(groups); n++)
        assert_int_equal(config.points[n].group, groups[n]);
    assert_string_equal(config.points[3].group_name, "_fraction-0.5");
    assert_config_refused(f, BASE, SET("data.thin.fraction=0.3", "data.thin.replicate=4"),
                          "has no replicate 4");
}

SUITE(TEST(columns_fill_in_paths), TEST(a_value_cannot_send_a_result_elsewhere),
      TEST(a_group_is_named_by_what_names_its_images), TEST(braces_without_a_sweep),
      TEST(frames_repeat), TEST(replicates_form_groups_and_end_at_their_fraction))
