/* When keys have an effect. */
#include "app/config/keys.h"
#include "app/files/text.h"

#include <assert.h>
#include <string.h>

static bool has_cone(const struct settings *s)
{
    const unsigned beams = METHOD_FOR_CONE_BEAM | METHOD_FOR_PARALLEL_BEAM;

    if (s->ct.beam != BEAM_UNSAID)
        return s->ct.beam == BEAM_CONE;
    return (settings_method(s)->traits & beams) == METHOD_FOR_CONE_BEAM || s->ct.vectors ||
           s->ct.source_axis_mm > 0 || s->ct.source_detector_mm > 0;
}

/* The table's first method is the default, and for CT the first that takes its beam. */
int intended_algorithm(const struct settings *s)
{
    const unsigned beam = has_cone(s) ? METHOD_FOR_CONE_BEAM : METHOD_FOR_PARALLEL_BEAM;
    int algorithm = s->recon.algorithm;

    while (s->ct.projections && s->recon.algorithm == 0 && !method_is(methods[algorithm], beam))
        algorithm++;
    return algorithm;
}

static bool has_traits(const struct settings *s, unsigned traits)
{
    return method_is(methods[intended_algorithm(s)], traits);
}

static bool is_ct(const struct settings *s)
{
    return s->ct.projections || !has_traits(s, METHOD_FOR_PET);
}

static bool is_pet(const struct settings *s)
{
    return !is_ct(s);
}

static bool has_one_bed(const struct settings *s)
{
    return is_pet(s) && s->beds.count == 0;
}

static bool simulates(const struct settings *s)
{
    return s->command == SETTINGS_FOR_SIMULATE;
}

static bool has_events(const struct settings *s)
{
    return is_pet(s) && !s->prompts_are_sinogram;
}

static bool has_rings(const struct settings *s)
{
    return is_pet(s) && s->scanner.geometry.shape != SCANNER_TABLE;
}

static bool has_cone_beam(const struct settings *s)
{
    return is_ct(s) && has_cone(s);
}

static bool estimates_motion(const struct settings *s)
{
    return is_pet(s) && settings_estimate_motion(s);
}

static bool has_pose_file(const struct settings *s)
{
    return is_pet(s) && s->motion.rigid && !settings_estimate_motion(s);
}

#define CONDITION(name, ...) const struct condition name = {__VA_ARGS__}

CONDITION(with_pet, "PET data", .holds = is_pet);
CONDITION(with_one_bed, "PET data without `beds`", .holds = has_one_bed);
CONDITION(with_events, "prompts that are events", .holds = has_events);
CONDITION(with_rings, "a PET scanner that is a cylinder or a polygon", .holds = has_rings);
CONDITION(with_iterations, "an iterative `recon.algorithm`", .has = METHOD_ITERATIVE);
CONDITION(with_pet_solver, "`recon.algorithm` \"osem\", \"osl\" or \"svrg\"", is_pet,
          .has = METHOD_ITERATIVE);
CONDITION(with_tolerance, "`recon.algorithm` \"svrg\"", .has = METHOD_CONVERGENT);
CONDITION(with_prior, "`recon.algorithm` \"osl\" or \"svrg\"", .has = METHOD_PENALISED);
CONDITION(with_osl, "`recon.algorithm` \"osl\"", .has = METHOD_PENALISED,
          .lacks = METHOD_CONVERGENT);
CONDITION(with_ct, "CT data (`ct.projections`, or the algorithm \"fdk\" or \"sirt\")",
          .holds = is_ct);
CONDITION(with_pose_file, "a file as `motion.rigid`", .holds = has_pose_file, .harmless = true);
CONDITION(with_motion_estimate, "`motion.rigid = \"estimate\"`", .holds = estimates_motion,
          .harmless = true);
CONDITION(with_cone_beam, "`ct.beam = \"cone\"`", .holds = has_cone_beam);
CONDITION(with_ramp, "`recon.algorithm` \"fbp\" or \"fdk\"", .lacks = METHOD_ITERATIVE);
CONDITION(with_fbp, "`recon.algorithm` \"fbp\"", .has = METHOD_FOR_PARALLEL_BEAM,
          .lacks = METHOD_ITERATIVE);
CONDITION(with_pet_fbp, "`recon.algorithm` \"fbp\" on PET data", is_pet,
          .has = METHOD_FOR_PARALLEL_BEAM, .lacks = METHOD_ITERATIVE);
CONDITION(with_fdk_or_sirt, "`recon.algorithm` \"fdk\" or \"sirt\"", .has = METHOD_FOR_CONE_BEAM);
CONDITION(with_sirt, "`recon.algorithm` \"sirt\"", .has = METHOD_ITERATIVE,
          .lacks = METHOD_STATISTICAL);
CONDITION(with_simulate, "`petrecon simulate`", simulates, .harmless = true);

bool condition_holds(const struct condition *condition, const struct settings *s)
{
    if (condition->has && !has_traits(s, condition->has))
        return false;
    if (condition->lacks && has_traits(s, condition->lacks))
        return false;
    return !condition->holds || condition->holds(s);
}

/* One word of a key's `needs`. */
struct need {
    bool negated;
    char name[64], value[32];
};

static bool next_need(const char **needs, struct need *need)
{
    if (!*needs || !**needs)
        return false;
    *need = (struct need){.negated = **needs == '!'};
    sscanf(*needs + need->negated, "%63[^= ]=%31s", need->name, need->value);
    *needs += strcspn(*needs, " ");
    *needs += **needs == ' ';
    return true;
}

static bool is_met(const struct need *need, const struct settings *settings)
{
    const int k = key_find(need->name);
    assert(k >= 0);

    const struct key *key = &keys[k];
    const void *field = (const char *)settings + key->offset;
    if (!key_has_effect(key, settings))
        return false;
    if (key->type == &type_number)
        return *(const double *)field != 0;

    /* A volume starts with its path. */
    const char *text =
        key->type == &type_choice ? key->words[*(const int *)field] : *(const char *const *)field;
    return text && (!*need->value || strcmp(text, need->value) == 0);
}

bool key_has_effect(const struct key *key, const struct settings *settings)
{
    struct need need;

    for (const char *needs = key->needs; next_need(&needs, &need);)
        if (is_met(&need, settings) == need.negated)
            return false;
    return !key->when || condition_holds(key->when, settings);
}

struct condition_text key_condition(const struct key *key)
{
    struct condition_text out = {""};
    bool negated = false; /* the need before; negated ones come last */
    struct need need;

    text_append(out.text, sizeof out.text, "%s", key->when ? key->when->text : "");
    for (const char *needs = key->needs; next_need(&needs, &need); negated = need.negated) {
        const char *link = *out.text ? ", and " : "";

        if (need.negated)
            link = negated ? " or " : *out.text ? " without " : "a config without ";
        text_append(out.text, sizeof out.text, *need.value ? "%s`%s = \"%s\"`" : "%s`%s%s`", link,
                    need.name, need.value);
    }
    return out;
}
