/* When keys have an effect. */
#include "app/config/keys.h"
#include "app/files/text.h"
#include "app/formats/format.h"

#include <assert.h>
#include <string.h>

static bool has_cone(const struct settings *s)
{
    if (s->ct.beam != BEAM_UNSAID)
        return s->ct.beam == BEAM_CONE;
    return s->recon.algorithm == ALGORITHM_FDK || s->ct.vectors || s->ct.source_axis_mm > 0 ||
           s->ct.source_detector_mm > 0;
}

enum algorithm intended_algorithm(const struct settings *s)
{
    if (!s->ct.projections || s->recon.algorithm != ALGORITHM_OSEM)
        return s->recon.algorithm;
    return has_cone(s) ? ALGORITHM_FDK : ALGORITHM_FBP;
}

static bool is_sirt(const struct settings *s)
{
    return s->recon.algorithm == ALGORITHM_SIRT;
}

static bool is_fdk_or_sirt(const struct settings *s)
{
    return intended_algorithm(s) == ALGORITHM_FDK || is_sirt(s);
}

static bool is_ct(const struct settings *s)
{
    return s->ct.projections || is_fdk_or_sirt(s);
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
    const char *prompts = s->beds.count > 0 ? s->beds.items[0].prompts : s->data.prompts;

    if (!is_pet(s))
        return false;
    return simulates(s) || !prompts || !path_holds(prompts, CONTENT_SINOGRAM);
}

static bool has_rings(const struct settings *s)
{
    return is_pet(s) && s->scanner.geometry.shape != SCANNER_TABLE;
}

static bool iterates(const struct settings *s)
{
    return intended_algorithm(s) != ALGORITHM_FBP && intended_algorithm(s) != ALGORITHM_FDK;
}

static bool has_ramp(const struct settings *s)
{
    return !iterates(s);
}

static bool is_fbp(const struct settings *s)
{
    return intended_algorithm(s) == ALGORITHM_FBP;
}

static bool is_pet_fbp(const struct settings *s)
{
    return is_pet(s) && is_fbp(s);
}

static bool has_cone_beam(const struct settings *s)
{
    return is_ct(s) && has_cone(s);
}

static bool has_pet_solver(const struct settings *s)
{
    return is_pet(s) && iterates(s);
}

static bool is_svrg(const struct settings *s)
{
    return s->recon.algorithm == ALGORITHM_SVRG;
}

static bool has_prior(const struct settings *s)
{
    return s->recon.algorithm == ALGORITHM_OSL || is_svrg(s);
}

#define CONDITION(name, function, words)                                                           \
    const struct condition name = {.holds = (function), .text = (words)}

CONDITION(with_pet, is_pet, "PET data");
CONDITION(with_one_bed, has_one_bed, "PET data without `beds`");
CONDITION(with_events, has_events, "prompts that are events (.l.hdr or .npy)");
CONDITION(with_rings, has_rings, "a PET scanner that is a cylinder or a polygon");
CONDITION(with_iterations, iterates, "an iterative `recon.algorithm`");
CONDITION(with_pet_solver, has_pet_solver, "`recon.algorithm` \"osem\", \"osl\" or \"svrg\"");
CONDITION(with_svrg, is_svrg, "`recon.algorithm` \"svrg\"");
CONDITION(with_prior, has_prior, "`recon.algorithm` \"osl\" or \"svrg\"");
CONDITION(with_ct, is_ct, "CT data (`ct.projections`, or the algorithm \"fdk\" or \"sirt\")");
CONDITION(with_cone_beam, has_cone_beam, "`ct.beam = \"cone\"`");
CONDITION(with_ramp, has_ramp, "`recon.algorithm` \"fbp\" or \"fdk\"");
CONDITION(with_fbp, is_fbp, "`recon.algorithm` \"fbp\"");
CONDITION(with_pet_fbp, is_pet_fbp, "`recon.algorithm` \"fbp\" on PET data");
CONDITION(with_fdk_or_sirt, is_fdk_or_sirt, "`recon.algorithm` \"fdk\" or \"sirt\"");
CONDITION(with_sirt, is_sirt, "`recon.algorithm` \"sirt\"");

const struct condition with_simulate = {simulates, "`petrecon simulate`", .harmless = true};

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
    return !key->when || key->when->holds(settings);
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
