#include "app/plan/included_terms.h"

static void assign(struct scan *scan, enum term_role role, const struct dataset *part)
{
    scan->datasets[role] = part;
    scan->paths[role] = part->path;
}

static int assign_rate(const struct settings *settings, struct scan *scan, enum term_role role,
                       const struct dataset *part, const char *name, struct error *err)
{
    const enum term_role rivals[] = {role, ROLE_BACKGROUND, ROLE_ADDITIVE};

    for (int n = 0; part && n < COUNT_OF(rivals); n++)
        if (scan->datasets[rivals[n]])
            return settings_error(settings, role_field(settings, rivals[n]), err,
                                  "%s holds its own %s, which would count twice; remove this",
                                  part->path, name);
    if (part)
        assign(scan, role, part);
    return 0;
}

/* A histogram has every pair, so its factors are all that is needed, as they are for CASToR. */
static int assign_pair_factors(const struct settings *settings, struct scan *scan,
                               struct error *err)
{
    const struct dataset *prompts = scan->datasets[ROLE_PROMPTS];
    const struct dataset *given = scan->datasets[ROLE_NORMALISATION];

    if (given && !(given->content == CONTENT_PAIRS && prompts->included.has_normalisation))
        return settings_error(settings, &settings->data.normalisation, err,
                              "%s is a histogram, whose records say which pairs count and how "
                              "much; remove this, or name it as data.multiplicative",
                              prompts->path);
    assign(scan, ROLE_NORMALISATION, prompts->included.factors);
    return 0;
}

/* The events' own factors cannot give the sensitivity, so something else must hold the same. */
static int assign_event_factors(const struct settings *settings, struct scan *scan, bool has_maps,
                                struct error *err)
{
    const struct dataset *prompts = scan->datasets[ROLE_PROMPTS];
    const struct dataset *given = scan->datasets[ROLE_NORMALISATION];
    const struct included_terms *own = &prompts->included;

    if (!given && settings->data.sensitivity.file)
        assign(scan, ROLE_NORMALISATION, own->factors);
    else if (own->has_normalisation && !(given && given->included.has_normalisation))
        return settings_error(settings, &settings->data.normalisation, err,
                              "%s has a normalisation factor for each event, but the sensitivity "
                              "needs those of all pairs; name a CASToR normalisation (.Cdh) that "
                              "has them, or else data.sensitivity",
                              prompts->path);
    else if (own->has_attenuation && !has_maps && !(given && given->included.has_attenuation))
        return settings_error(settings, &settings->data.mu_map, err,
                              "%s has an attenuation factor for each event, but the sensitivity "
                              "needs those of all pairs; name the map here, or a CASToR "
                              "normalisation that has them as data.normalisation",
                              prompts->path);
    return 0;
}

int included_terms_assign(const struct settings *settings, struct scan *scan, struct error *err)
{
    const struct dataset *prompts = scan->datasets[ROLE_PROMPTS];
    const struct included_terms *own = &prompts->included;
    const bool has_maps = settings_have_maps(settings) || scan->paths[ROLE_ACF];

    if (own->scatter && prompts->header.tof.bins > 0 && settings->tof.bins == 0 &&
        settings_given(settings, &settings->tof.bins))
        return settings_error(
            settings, &settings->tof.bins, err,
            "the scatter in %s is that of each event's TOF bin, so time of flight "
            "cannot be left out; remove this",
            prompts->path);
    if (assign_rate(settings, scan, ROLE_RANDOMS, own->randoms, "randoms", err) ||
        assign_rate(settings, scan, ROLE_SCATTER, own->scatter, "scatter", err))
        return -1;
    if (!own->factors)
        return 0;
    return own->factors->content == CONTENT_PAIRS
               ? assign_pair_factors(settings, scan, err)
               : assign_event_factors(settings, scan, has_maps, err);
}
