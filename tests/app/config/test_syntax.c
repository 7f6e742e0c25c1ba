/* Config files as people save them, and the traps of libconfig. */
#include "tests/app/config/loading.h"

#include <stdlib.h>

static void any_way_of_saving_gives_the_same_settings(void **state)
{
    struct fixture *f = *state;
    const uint64_t clean = settings_fingerprint(
        load_settings(f, BASE OSL "image = { voxel_mm = (2.0, 2.0, 2.78); };\n", NULL), STAGE_NONE);
    const char *const texts[] = {
        "\xEF\xBB\xBF" BASE OSL "image = { voxel_mm = (2, 2, 2.78); };",
        BASE OSL "image = {\r\n voxel_mm = [2, 2, 2.78];\r\n};\r\n# no final newline",
        BASE OSL "# old Mac\rimage = { voxel_mm = (2, 2, 2.78,); }; // the end",
        BASE OSL "image:\u00A0{ voxel_mm = (02, 2L, 278e-2) /* \"a\" @ */ } # caf\xE9 \"",
        BASE "recon = { algorithm = \"OSL\"; }; prior = { potential = \"Rdp\"; beta = 1.0; };"
             "image = { voxel_mm = (2,2,2.78); };",
    };

    for (int n = 0; n < COUNT_OF(texts); n++)
        assert_that(settings_fingerprint(load_settings(f, texts[n], NULL), STAGE_NONE) == clean);
}

static void whole_numbers_neither_wrap_nor_turn_octal(void **state)
{
    struct fixture *f = *state;
    const struct settings *s = load_settings(
        f,
        BASE "corrections = { calibration = 5000000000; }; recon = { iterations = 010; "
             "subsets = 08; }; image = { size = (1e2, 100.0, 7); };",
        NULL);

    assert_that(s->corrections.calibration == 5e9);
    assert_int_equal(s->recon.iterations, 10);
    assert_int_equal(s->recon.subsets, 8);
    assert_that(s->image.size[0] == 100 && s->image.size[1] == 100 && s->image.size[2] == 7);
}

static void faults_are_named_with_their_line(void **state)
{
    const struct refusal cases[] = {
        {"recon = {\n iteratoins = 3; };",
         "a.cfg:4: unknown key \"recon.iteratoins\"; did you mean \"recon.iterations\"?"},
        {"Recon = { };", "did you mean \"recon\"?"},
        {"subsets = 3;", "did you mean \"recon.subsets\"?"},
        {"projector = { psf = 3; };", "did you mean \"projector.psf_fwhm_mm\"?"},
        {"recon = { algorithm = \"osme\"; };",
         "a.cfg:3: recon.algorithm: unknown value \"osme\"; did you mean \"osem\"?"},
        {"recon = { iterations = \"3\"; };", "a number without quotes"},
        {"recon = { iterations = 2.78; };", "expected a whole number"},
        {"recon = { iterations = true; };", "expected a number, but found true"},
        {"recon = { iterations = 4294967297; };", "out of range; it must be 1 to 100000"},
        {"recon = { iterations = 0xFFFFFFFF; };", "in decimal"},
        {"recon = { subsets = 0; };", "out of range"},
        {"recon = { subsets = \"atuo\"; };", "or \"auto\""},
        {"recon = 4;", "expected a group"},
        {"recon = { algorithm = osem; };", "text needs double quotes"},
        {"recon = { algorithm = \u201Cosem\u201D; };", "plain double quotes"},
        {"recon.iterations = 4;", "a key in a group is written"},
        {"recon = { iterations = 4;", "never closed"},
        {"image = { fov_radius_mm = 1e999; };", "a finite number"},
        {"image = { fov_radius_mm = 250,5; };", "decimal comma"},
        {"image = { fov_radius_mm = \"250,5\"; };", "decimal comma"},
        {"image = { voxel_mm = (2, 2, 2,78); };", "decimal comma"},
        {"sweep = ({ key = \"output.filter_fwhm_mm\"; values = (1,5, 2,5); });", "decimal commas"},
        {"corrections = { dead_time = (1,05); };", "decimal commas"},
        {"study = { scan_start_s = \u201360; };", "a word processor's dash"},
        {"image = { size = (10, 10); };", "a list of 3 numbers"},
        {"image = { size = [1, \"a\", 3]; };", "write the list in ( )"},
        {"image = { like = [\"mu\" \".nii\"]; };", "a comma is missing"},
        {"image = { like = \"C:\\new\\table.nii\"; };", "write paths with /"},
        {"image = { like = \"none.nii\"; };", "none.nii: No such file"},
        {"scanner = { crystals = \".\"; };", "is a folder"},
        {"image = { like = { file = \"mu.nii\"; align = \"center\"; }; };", "mean \"centre\""},
        {"study = { tracer = \"caf\xE9\"; };", "not UTF-8"},
        {"study \"x\";", "needs a key"},
        {"/* open\nrecon = { iterations = 9; };", "a.cfg:3: this comment is never closed"},
        {"\"\nrecon = { iterations = 9; };", "a.cfg:3: a double quote is not closed"},
        {"@include \"/\"\n", "write extends"},
        {DATA, "each group once"},
        {"x = ((((((((((((((((((1))))))))))))))))));", "nested more than"},
    };

    check_refusals(*state, BASE, cases, COUNT_OF(cases));
}

static void files_that_are_no_configs_are_named(void **state)
{
    struct fixture *f = *state;
    const size_t size = SETTINGS_MAX_FILE_BYTES + 1;
    const char *blanks = memset(test_host(f, (int64_t)size, 1), ' ', size);
    const struct refusal cases[] = {
        {test_write_file(f, "wide.cfg",
                         "\xFF\xFE"
                         "a\0=\0",
                         6),
         "UTF-16"},
        {test_write_file(f, "large.cfg", blanks, size), "1 MiB"},
        {write_text(f, "a.hs", "!INTERFILE :=\nname of data file := a.s\n"),
         "a.hs: this is an Interfile header"},
        {test_scratch_path(f, "none.cfg"), "none.cfg"},
        {f->folder, f->folder},
        {write_text(f, "empty.cfg", ""), "data.prompts is missing"},
    };

    for (int n = 0; n < COUNT_OF(cases); n++)
        assert_refused(f, load_path(f, cases[n].text, NULL, SETTINGS_FOR_RUN, &(struct config){0}),
                       cases[n].message);
}

static void damaged_text_is_read_or_refused_as_input(void **state)
{
    struct fixture *f = *state;
    const char *good = BASE OSL "image = { voxel_mm = (2, 2.5, 3); }; /* c */ # d\n"
                                "sweep = ({ key = \"prior.gamma\"; values = [1, 2]; });";
    const char *symbols = "\"\\(){}[],;=.#/*0-e \n";
    unsigned seed = 1;
    int refused = 0;

    for (int n = 0; n < 300; n++) {
        char *text = test_format(f, "%s", good);
        struct config config;

        for (int change = 0; change <= n % 3; change++)
            text[rand_r(&seed) % strlen(good)] = symbols[rand_r(&seed) % strlen(symbols)];
        if (try_load(f, text, NULL, &config)) {
            assert_that(f->err.kind == ERROR_INPUT && strstr(f->err.message, "a.cfg"));
            refused++;
        }
    }
    assert_that(refused > 200 && refused < 300);
}

SUITE(TEST(any_way_of_saving_gives_the_same_settings),
      TEST(whole_numbers_neither_wrap_nor_turn_octal), TEST(faults_are_named_with_their_line),
      TEST(files_that_are_no_configs_are_named), TEST(damaged_text_is_read_or_refused_as_input))
