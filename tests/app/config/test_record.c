/* The record of a run, fingerprints, and what else the table of keys drives. */
#include "app/config/embedded.h"
#include "app/config/keys.h"
#include "app/files/text.h"
#include "priors/gibbs.h"
#include "tests/app/config/loading.h"

#include <unistd.h>

static const char full[] =
    "scanner = { like = \"demo\"; depth_mm = 6; tof = { fwhm_ps = 300; }; };\n"
    "data = { mu_map = (\"mu.nii\", { file = \"bed.nii\"; align = \"centre\"; });\n"
    "         holdout = { fraction = 0.1; }; span = 3; };\n"
    "beds = ({ prompts = \"events.npy\"; offset_mm = 0; },\n"
    "        { prompts = \"events.npy\"; offset_mm = -80.5; start_s = 9; acf = \"p.hs\"; });\n"
    "recon = { algorithm = \"svrg\"; }; projector = { psf_fwhm_mm = (1, 2, 3); };\n"
    "prior = { potential = \"rdp\"; beta = 1e-9; kappa = \"auto\";\n"
    "          weights = (((1, 2, 3)), ((4, 0, 6)), ((7, 8, 0.1))); };\n"
    "corrections = { calibration = 5000000000; dead_time = (1.02, 1.01); };\n"
    "study = { tracer = \"a \\\"b\\\" \\\\ \u00E9\"; };\n" OUTPUT;

static struct settings *reload(struct fixture *f, const struct settings *s, const char *folder)
{
    const char *record = settings_record(s, test_scratch_path(f, folder), &f->pool, &f->err);
    struct config config;

    assert_that(record);
    assert_ok(f, load_path(f, write_text(f, test_format(f, "%s/r.cfg", folder), record), NULL,
                           SETTINGS_FOR_RUN, &config));
    assert_that(config.points && config.note_count == 0);
    return &config.points[0].settings;
}

static void a_record_repeats_the_settings_exactly(void **state)
{
    struct fixture *f = *state;
    struct settings *s = load_settings(f, full, NULL);

    s->prior.epsilon = 0.1 + 0.2;
    settings_resolved(s, &s->prior.epsilon);
    assert_that(reload(f, s, "out")->prior.epsilon == 0);
    settings_pin(s);

    const struct settings *again = reload(f, s, "out");
    assert_that(settings_fingerprint(again, STAGE_NONE) == settings_fingerprint(s, STAGE_NONE));
    assert_that(again->prior.epsilon == 0.1 + 0.2 && again->prior.beta == 1e-9);
    assert_that(again->corrections.calibration == 5e9 && again->beds.items[1].offset_mm == -80.5);
    assert_that(again->scanner.geometry.depth_mm == 6 && again->scanner.geometry.rings == 16);
    assert_string_equal(again->study.tracer, "a \"b\" \\ \u00E9");
    assert_memory_equal(again->prior.weights.box, ((int[]){3, 1, 3}), 3 * sizeof(int));
    assert_memory_equal(again->prior.weights.values, ((float[]){1, 4, 7, 2, 0, 8, 3, 6, 0.1f}),
                        9 * sizeof(float));
}

static void a_record_moves_with_its_study(void **state)
{
    struct fixture *f = *state;
    const struct settings *s = load_settings(f, BASE OSL, SET("recon.algorithm=osem"));
    const char *record = settings_record(s, test_scratch_path(f, "out"), &f->pool, &f->err);

    assert_contains(record, "prompts = \"../p.hs\";");
    assert_contains(record, "image = \"brain.nii\";");
    assert_that(!strstr(record, "prior") && !strstr(record, "simulate"));
    assert_contains(settings_record(s, "/elsewhere", &f->pool, &f->err), s->data.prompts);

    /* Through a link, ".." is not where the text of the path suggests. */
    assert_that(mkdir(test_scratch_path(f, "disk"), 0777) == 0);
    assert_that(mkdir(test_scratch_path(f, "disk/results"), 0777) == 0);
    assert_that(symlink("disk/results", test_scratch_path(f, "link")) == 0);
    assert_string_equal(reload(f, s, "link")->data.prompts, s->data.prompts);
}

static void a_change_invalidates_its_stage_and_the_later_ones(void **state)
{
    struct fixture *f = *state;
    const struct {
        const char *change;
        enum stage stage;
    } cases[] = {
        {"scanner.depth_mm=7", STAGE_GEOMETRY},
        {"data.holdout.seed=2", STAGE_DATA},
        {"data.mu_map=", STAGE_CORRECTIONS},
        {"projector.psf_fwhm_mm=1,3,2", STAGE_IMAGE},
        {"recon.subsets=2", STAGE_SENSITIVITY},
        {"prior.gamma=3", STAGE_PRIOR},
        {"prior.beta=2", STAGE_SOLVER},
        {"recon.iterations=2", STAGE_ITERATIONS},
        {"output.filter_fwhm_mm=2", STAGE_OUTPUT},
        {"output.image=b.nii", STAGE_NONE},
        {"prior.gamma=2", STAGE_NONE + 1},
    };
    const struct settings *base = load_settings(f, full, NULL);

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const struct settings *changed = load_settings(f, full, SET(cases[n].change));

        for (enum stage stage = 0; stage <= STAGE_NONE; stage++)
            assert_int_equal(settings_fingerprint(base, stage) ==
                                 settings_fingerprint(changed, stage),
                             stage < cases[n].stage);
    }
}

static void a_copy_has_its_own_values_and_origins(void **state)
{
    const struct settings *loaded = load_settings(*state, BASE OSL, NULL);
    struct settings copy = *loaded;
    const uint64_t fingerprint = settings_fingerprint(loaded, STAGE_NONE);

    copy.prior.epsilon = 0.5;
    settings_resolved(&copy, &copy.prior.epsilon);
    settings_defaulted(&copy, copy.image.size);
    settings_resolved(&copy, &copy.prior.beta);
    assert_string_equal(settings_set_aside(&copy, &copy.data.prompts), "data.prompts");
    assert_int_equal(settings_origin(&copy, &copy.prior.epsilon), ORIGIN_DATA);
    assert_int_equal(settings_origin(&copy, copy.image.size), ORIGIN_DEFAULT);
    assert_int_equal(settings_origin(&copy, &copy.prior.beta), ORIGIN_USER);
    assert_int_equal(settings_origin(&copy, &copy.data.prompts), ORIGIN_NONE);
    assert_string_equal(settings_key(&copy, &copy.image.size[2]), "image.size");

    assert_int_equal(settings_origin(loaded, &loaded->prior.epsilon), ORIGIN_NONE);
    assert_int_equal(settings_origin(loaded, &loaded->data.prompts), ORIGIN_USER);
    assert_int_equal(settings_origin(loaded, &loaded->prior.gamma), ORIGIN_DEFAULT);
    assert_int_equal(settings_origin(loaded, &loaded->recon.iterations), ORIGIN_DEFAULT);
    assert_that(settings_fingerprint(loaded, STAGE_NONE) == fingerprint);
}

/* The numbers come from release 0.1.1. If one changes, stored checkpoints no longer resume. */
static void fingerprints_are_those_of_the_first_releases(void **state)
{
    struct fixture *f = *state;
    const struct {
        const char *text;
        enum settings_command command;
        uint64_t fingerprint;
    } cases[] = {
        {BASE, SETTINGS_FOR_RUN, 0xee70b36a87c9ea93},
        {full, SETTINGS_FOR_RUN, 0x1326321ee3a3e530},
        {BASE "recon = { algorithm = \"fbp\"; };", SETTINGS_FOR_RUN, 0xa7b88c0b099f5eee},
        {OUTPUT "data = { prompts = \"events.npy\"; ct = \"mu.nii\"; };\n"
                "recon = { algorithm = \"osl\"; }; metrics = { regions = \"mu.nii\"; };\n"
                "prior = { potential = \"huber\"; beta = 1; bowsher = { image = \"mu.nii\"; }; };\n"
                "corrections = { cylinder = { bq_per_ml = 5; }; };",
         SETTINGS_FOR_RUN, 0xe1fd61d5e958819c},
        {BASE "recon = { algorithm = \"osl\"; }; prior = { potential = \"logcosh\"; beta = 1; };",
         SETTINGS_FOR_RUN, 0xdb9c28acb0dd75e0},
        {OUTPUT "ct = { projections = \"mu.nii\"; angles = \"p.hs\"; };", SETTINGS_FOR_RUN,
         0x6876e1665b6b53b4},
        {OUTPUT "ct = { projections = \"mu.nii\"; vectors = \"p.hs\"; };\n"
                "recon = { algorithm = \"sirt\"; };",
         SETTINGS_FOR_RUN, 0x0379fd64529ae564},
        {"scanner = \"demo\"; simulate = { folder = \"scan\"; };", SETTINGS_FOR_SIMULATE,
         0x0fb6122227f4b4bb},
    };

    load(f, BASE, NULL); /* makes the input files */
    for (int n = 0; n < COUNT_OF(cases); n++) {
        struct config config;

        assert_ok(f, load_path(f, write_text(f, "a.cfg", cases[n].text), NULL, cases[n].command,
                               &config));
        assert_that(config.points);
        /* As a plan resolves them for a sinogram without delayeds or an energy window. */
        struct corrections_settings *corrections = &config.points[0].settings.corrections;
        if (corrections->randoms == RANDOMS_AUTO)
            corrections->randoms = RANDOMS_NONE;
        if (corrections->scatter == SCATTER_AUTO)
            corrections->scatter = SCATTER_NONE;
        /* And as a job that was begun with the old default goes on. */
        if (settings_method(&config.points[0].settings) == &method_svrg)
            config.points[0].settings.recon.iterations = 50;
        if (config.points[0].settings.data.mode == MODE_AUTO)
            config.points[0].settings.data.mode = MODE_SINOGRAM;
        assert_int_equal(settings_result_fingerprint(&config.points[0].settings),
                         cases[n].fingerprint);
    }
}

static void a_new_key_counts_only_away_from_its_default(void **state)
{
    struct settings s = *load_settings(*state, BASE, NULL);
    struct key key = keys[key_find("tof.sigmas")];

    assert_that(key_is_in_fingerprint(&key, ORIGIN_DEFAULT, &s));
    key.name = "tof.sigma";
    for (enum value_origin origin = ORIGIN_USER; origin <= ORIGIN_DEFAULT; origin++) {
        s.tof.sigmas = 3;
        assert_that(!key_is_in_fingerprint(&key, origin, &s));
        s.tof.sigmas = 4;
        assert_that(key_is_in_fingerprint(&key, origin, &s));
    }
    key.fallback = NULL;
    assert_that(!key_is_in_fingerprint(&key, ORIGIN_DEFAULT, &s));
    assert_that(key_is_in_fingerprint(&key, ORIGIN_USER, &s));
    assert_that(key_is_in_fingerprint(&key, ORIGIN_DATA, &s));
}

static int list_input(void *context, const char *key, const char *path, struct error *err)
{
    (void)err;
    fprintf(context, "%s%s ", key, strrchr(path, '/'));
    return 0;
}

static void every_input_is_visited(void **state)
{
    struct fixture *f = *state;
    char list[256] = "";
    FILE *stream = fmemopen(list, sizeof list, "w");

    assert_ok(f, settings_visit_inputs(load_settings(f, full, NULL), list_input, stream, &f->err));
    fclose(stream);
    assert_string_equal(list, "data.mu_map/mu.nii data.mu_map/bed.nii beds/events.npy "
                              "beds/events.npy beds/p.hs ");
}

/* Each need names another key, of a type that a need can test, and a value that it can take. */
static void check_needs(const struct key *key)
{
    char needs[256], *rest = needs;

    snprintf(needs, sizeof needs, "%s", key->needs ? key->needs : "");
    for (char *value; (value = strtok_r(rest, " !", &rest));) {
        const int k = key_find(strsep(&value, "="));
        assert_that(k >= 0 && &keys[k] != key);

        const struct key_type *type = keys[k].type;
        const char *const *words =
            type == &type_potential ? gibbs_potential_names() : keys[k].words;
        if (type == &type_choice || type == &type_potential)
            assert_that(value && strcmp(value, words[text_nearest(value, words)]) == 0);
        else
            assert_that(type == &type_number || type == &type_text || type == &type_input ||
                        type == &type_series || type == &type_output || type == &type_volume);
    }
}

static void rows_fit_their_fields(void **state)
{
    const struct {
        const struct key_type *type;
        size_t size;
    } sizes[] = {
        {&type_boolean, sizeof(bool)},
        {&type_integer, sizeof(int)},
        {&type_choice, sizeof(int)},
        {&type_number, sizeof(double)},
        {&type_text, sizeof(char *)},
        {&type_input, sizeof(char *)},
        {&type_one_or_three, 3 * sizeof(double)},
        {&type_volume, sizeof(struct volume_setting)},
        {&type_number_list, sizeof(struct number_list)},
    };

    (void)state;
    for (int k = 0; k < key_count; k++) {
        assert_int_equal(key_find(keys[k].name), k);
        assert_that(keys[k].doc && (keys[k].when || !keys[k].required));
        check_needs(&keys[k]);
        assert_that(keys[k].type != &type_integer || keys[k].high <= INT32_MAX);
        for (int n = 0; n < COUNT_OF(sizes); n++)
            assert_that(keys[k].type != sizes[n].type || keys[k].size == sizes[n].size);

        /* A record may open each group only once. */
        const size_t group = strcspn(keys[k].name, ".") + 1;
        for (int earlier = 0; earlier + 1 < k; earlier++)
            assert_that(strncmp(keys[earlier].name, keys[k].name, group) != 0 ||
                        strncmp(keys[k - 1].name, keys[k].name, group) == 0);
    }
}

static void the_reference_page_is_current(void **state)
{
    struct fixture *f = *state;

    if (strcmp(test_program(f, "--help settings").out,
               test_read_file(f, test_source_path(f, "docs/settings.md"), NULL)) != 0)
        fail_msg("run: build/petrecon --help settings > docs/settings.md");
}

/* Makes an empty file for each name in quotes. */
static void make_inputs(struct fixture *f, const char *text)
{
    for (const char *quote = strchr(text, '"'); quote; quote = strchr(quote + 1, '"')) {
        const int length = (int)strcspn(quote + 1, "\"/\n");

        if (quote[length + 1] == '"' && memchr(quote + 1, '.', (size_t)length))
            write_text(f, test_format(f, "%.*s", length, quote + 1), "");
    }
}

static void every_template_loads(void **state)
{
    struct fixture *f = *state;

    assert_that(embedded_templates[0].name);
    for (const struct embedded_file *file = embedded_templates; file->name; file++) {
        const bool scanner = strcmp(file->name, "scanner") == 0;
        struct config config;

        make_inputs(f, file->text);
        const char *path =
            write_text(f, "t.cfg", test_format(f, "%s%s", file->text, scanner ? BASE : ""));
        write_text(f, "p.hs", "");
        assert_ok(f, load_path(f, path, NULL,
                               strstr(file->text, "\nsimulate") ? SETTINGS_FOR_SIMULATE
                                                                : SETTINGS_FOR_RUN,
                               &config));
        assert_int_equal(config.note_count, 0);
    }
}

SUITE(TEST(a_record_repeats_the_settings_exactly), TEST(a_record_moves_with_its_study),
      TEST(a_change_invalidates_its_stage_and_the_later_ones),
      TEST(a_copy_has_its_own_values_and_origins),
      TEST(fingerprints_are_those_of_the_first_releases),
      TEST(a_new_key_counts_only_away_from_its_default), TEST(every_input_is_visited),
      TEST(rows_fit_their_fields), TEST(the_reference_page_is_current), TEST(every_template_loads))
