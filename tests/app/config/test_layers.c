/* extends, --set, and keys that have no effect. */
#include "tests/app/config/loading.h"

#include <limits.h>
#include <unistd.h>

static void extends_merges_key_by_key_and_keeps_each_folder(void **state)
{
    struct fixture *f = *state;
    const char *mu = write_text(f, "le site/\u00B5 \u00E9t\u00E9.nii", "");

    write_text(f, "le site/site.cfg",
               "data = { prompts = \"absent.hs\"; mu_map = \"\u00B5 \u00E9t\u00E9.nii\"; };\n"
               "recon = { iterations = 7; subsets = 3; };");
    const struct config config =
        load(f, "extends = \"le site/site.cfg\";\n" BASE "recon = { subsets = 5; };", NULL);
    const struct settings *s = &config.points[0].settings;

    assert_that(s->recon.iterations == 7 && s->recon.subsets == 5 && config.file_count == 2);
    assert_string_equal(s->data.mu_map.items[0].file, mu);
    assert_string_equal(s->data.prompts, test_scratch_path(f, "p.hs"));
    assert_that(settings_given(s, &s->recon.iterations) && !settings_given(s, &s->tof.sigmas));
    assert_that(settings_has(s, &s->tof.sigmas) && !settings_has(s, s->image.size));
    assert_refused(f, settings_error(s, &s->recon.iterations, &f->err, "over %d", 6),
                   "site.cfg:2: recon.iterations: over 6");
}

static void chains_of_extends_end(void **state)
{
    struct fixture *f = *state;

    write_text(f, "b.cfg", "extends = \"./a.cfg\";");
    assert_config_refused(f, "extends = \"b.cfg\";" BASE, NULL, "a cycle");
    assert_config_refused(f, "extends = \"c.cfg\";" BASE, NULL, "a.cfg:1: extends: ");
    write_text(f, "0.cfg", BASE);
    for (int n = 1; n <= SETTINGS_MAX_EXTENDS; n++)
        write_text(f, test_format(f, "%d.cfg", n), test_format(f, "extends = \"%d.cfg\";", n - 1));
    load(f, test_format(f, "extends = \"%d.cfg\";", SETTINGS_MAX_EXTENDS - 1), NULL);
    assert_config_refused(f, test_format(f, "extends = \"%d.cfg\";", SETTINGS_MAX_EXTENDS), NULL,
                          "the limit is a chain of 16");
}

static void overrides_are_read_as_people_type_them(void **state)
{
    struct fixture *f = *state;
    const char *const sizes[] = {"image.size=(4, 5, 6)", "image.size=[4,5,6]",
                                 "image.size=4,5,6",     "image.size = 4 5 6;",
                                 "image.size=4x5x6",     "image={size=(4,5,6)}"};

    for (int n = 0; n < COUNT_OF(sizes); n++)
        assert_memory_equal(load_settings(f, BASE, SET(sizes[n]))->image.size, ((int[]){4, 5, 6}),
                            3 * sizeof(int));

    const char *mu = test_scratch_path(f, "mu.nii"), *bed = test_scratch_path(f, "bed.nii");
    const struct settings *s = load_settings(
        f, BASE OSL,
        SET("recon.algorithm=SVRG", "prior.potential=\"huber\"", "prior.only_2d=True",
            "study.tracer=18", "prior.beta=1e-3", "prior.beta=.5", "output.filter_fwhm_mm=4",
            "prior.kappa=auto", "output.image=(new) a,b.nii", "study.position=ffp",
            test_format(f, "data.mu_map=(%s, {file=%s; align=centre})", mu, bed),
            test_format(f, "image.initial=%s", mu), "image.initial.align=centre"));
    char here[PATH_MAX];

    assert_that(settings_method(s) == &method_svrg && s->prior.only_2d && s->prior.beta == 0.5);
    assert_string_equal(s->prior.potential, "huber");
    assert_string_equal(s->study.tracer, "18");
    assert_that(s->output.filter_fwhm_mm[2] == 4 && s->prior.kappa.keyword == VOLUME_AUTO);
    assert_that(s->study.position == POSITION_FFP && s->image.initial.align == ALIGN_CENTRE);
    assert_that(s->data.mu_map.count == 2 && s->data.mu_map.items[1].align == ALIGN_CENTRE);
    assert_string_equal(s->data.mu_map.items[1].file, bed);
    assert_string_equal(s->output.image,
                        test_format(f, "%s/(new) a,b.nii", getcwd(here, sizeof here)));
    assert_null(load_settings(f, BASE "image = { like = \"x.nii\"; };", SET("image.like="))
                    ->image.like.file);
}

static void bad_overrides_are_named(void **state)
{
    struct fixture *f = *state;
    const struct refusal cases[] = {
        {"recon.iterations", "expected KEY=VALUE"},
        {"recon.iteration=3", "--set: unknown key \"recon.iteration\""},
        {"recon.iterations=three", "--set: recon.iterations: expected a number"},
        {"prior.beta=0,3", "decimal comma"},
        {"prior.beta=nan", "finite"},
        {"projector.psf_fwhm_mm=4,5", "decimal comma"},
        {"corrections.dead_time=1,05", "decimal commas"},
        {"output.image=out\\pet.nii", "write paths with /"},
        {"output.image=D:/results/pet.nii", "no drive"},
        {"image.size=(1,2", "\")\" is missing"},
        {"image.size=1,,2", "a value is missing"},
        {"image.like.align=centre", "must name one file first"},
        {"output.image=brain.img", "NAME.nii"},
        {"prior.beta=", "prior.beta is missing"},
        {"prior.weights=(((1,1)))", "odd number"},
        {"extends=b.cfg", "cannot be set here"},
    };

    for (int n = 0; n < COUNT_OF(cases); n++)
        assert_config_refused(f, BASE OSL, SET(cases[n].text), cases[n].message);
}

static void keys_without_effect_stop_the_run_unless_excused(void **state)
{
    struct fixture *f = *state;

    assert_config_refused(f, BASE "prior = { beta = 1; };", NULL,
                          "a.cfg:3: prior.beta: this has no effect");
    assert_config_refused(f, BASE "prior = { beta = 1; };", SET("recon.iterations=2"), "no effect");
    assert_config_refused(f, BASE OSL, SET("prior.delta=1"), "\"huber\"");
    assert_config_refused(f, BASE OSL, SET("recon.algorithm=osem", "prior.beta=2"), "no effect");
    assert_config_refused(f, BASE, SET("data.span=3"), "events");

    write_text(f, "site.cfg", OSL);
    const struct config excused[] = {
        load(f, BASE OSL, SET("recon.algorithm=osem")),
        load(f, BASE "extends = \"site.cfg\"; recon = { algorithm = \"osem\"; };", NULL),
        load(f, BASE OSL "sweep = ({ key = \"recon.algorithm\"; values = (\"osem\", \"osl\"); });",
             NULL),
    };
    for (int n = 0; n < COUNT_OF(excused); n++) {
        const struct settings *s = &excused[n].points[0].settings;

        assert_int_equal(excused[n].note_count, 1);
        assert_contains(excused[n].notes[0], "prior.potential, prior.beta: no effect");
        assert_that(!s->prior.potential && s->prior.beta == 0 &&
                    !settings_given(s, &s->prior.beta));
    }
    assert_int_equal(load(f, BASE OSL, NULL).note_count, 0);
}

static void contradictions_are_refused(void **state)
{
    const struct refusal cases[] = {
        {DATA, "output.image is missing"},
        {BASE "recon = { algorithm = \"osl\"; };", "prior.potential is missing"},
        {OUTPUT "data = { prompts = \"p.hs\"; mode = \"listmode\"; };", "list mode needs"},
        {BASE "corrections = { dead_time = (1,2); };", "2 factors for 1"},
        {BASE "beds = ({ prompts = \"p.hs\"; offset_mm = 0; });", "without `beds`"},
        {OUTPUT "beds = ({ prompts = \"p.hs\"; ofset_mm = 0; });", "bed 1: unknown key"},
        {DATA "image = { initial = \"mu.nii\"; }; output = { image = \"./mu.nii\"; };",
         "is an input, as image.initial"},
    };

    check_refusals(*state, "", cases, COUNT_OF(cases));
}

SUITE(TEST(extends_merges_key_by_key_and_keeps_each_folder), TEST(chains_of_extends_end),
      TEST(overrides_are_read_as_people_type_them), TEST(bad_overrides_are_named),
      TEST(keys_without_effect_stop_the_run_unless_excused), TEST(contradictions_are_refused))
