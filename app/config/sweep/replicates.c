/* Points that differ only in their noise. */
#include "app/config/sweep/sweep.h"

#include <string.h>

bool config_key_draws_noise(const char *key)
{
    return strcmp(key, "data.thin.replicate") == 0 || strcmp(key, "data.thin.seed") == 0 ||
           strcmp(key, "simulate.seed") == 0;
}

static bool are_replicates(const struct config *config, int a, int b)
{
    for (int k = 0; k < config->swept_key_count; k++)
        if (strcmp(config->points[a].values[k], config->points[b].values[k]) != 0 &&
            !config_key_draws_noise(config->swept_keys[k]))
            return false;
    return true;
}

/* A grid of fractions and replicates has corners that do not exist: there is no third half. */
static int drop_missing(struct config *config, struct loader *loader)
{
    int kept = 0;

    for (int n = 0; n < config->point_count; n++) {
        if (!settings_thinning_exists(&config->points[n].settings))
            continue;
        config->points[kept] = config->points[n];
        config->points[kept].settings.loaded = &config->points[kept].settings;
        kept++;
    }
    if (kept == config->point_count || kept == 0)
        return 0;

    const char *note = text_format(loader->pool, loader->err,
                                   "%d points of the sweep are left out, because a fraction has "
                                   "only 1 / fraction replicates",
                                   config->point_count - kept);
    config->point_count = kept;
    return text_list_add(&loader->notes, note, loader->pool, loader->err);
}

static void number_names(struct config *config, struct error *err)
{
    for (int n = 0; n < config->point_count; n++)
        config->points[n].group_name =
            text_format(&config->pool, err, "_group-%d", config->points[n].group + 1);
}

int sweep_group_replicates(struct config *config, struct loader *loader)
{
    struct config_point *points = config->points;
    int *firsts = pool_host(loader->pool, config->point_count, sizeof *firsts, loader->err);
    bool draws_noise = false, names_collide = false;
    int count = 0;

    for (int k = 0; k < config->swept_key_count; k++)
        draws_noise |= config_key_draws_noise(config->swept_keys[k]);
    if (!firsts || (draws_noise && drop_missing(config, loader)))
        return -1;
    for (int n = 0; n < config->point_count && draws_noise; n++) {
        int group = 0;

        while (group < count && !are_replicates(config, firsts[group], n))
            group++;
        for (int other = 0; group == count && other < count; other++)
            names_collide |=
                strcasecmp(points[firsts[other]].group_name, points[n].group_name) == 0;
        if (group == count)
            firsts[count++] = n;
        points[n].group = group;
    }
    config->group_count = count < config->point_count ? count : 0;
    if (names_collide)
        number_names(config, loader->err);
    return config->pool.failed ? -1 : 0;
}
