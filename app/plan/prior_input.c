#include "app/plan/prior_input.h"

#include "app/plan/support.h"

#include <string.h>

static struct prior prior_of(const struct settings *settings, const struct grid *grid)
{
    const struct prior_settings *given = &settings->prior;
    struct prior prior = {
        .options = {.grid = *grid,
                    .potential = given->potential,
                    .parameters =
                        {.gamma = (float)given->gamma,
                         .epsilon = (float)given->epsilon,
                         .scalar =
                             strcmp(given->potential, "logcosh") == 0 ? (float)given->scalar : 0,
                         .delta = strcmp(given->potential, "huber") == 0 ? (float)given->delta : 0},
                    .beta = (float)given->beta,
                    .weights = given->weights.values,
                    .only_2d = given->only_2d,
                    .bowsher_neighbours =
                        given->bowsher.image.file ? given->bowsher.neighbours : 0},
        .has_strength = settings_given(settings, &given->strength),
        .strength = given->strength,
        .auto_epsilon = strcmp(given->potential, "rdp") == 0 &&
                        !settings_given(settings, &given->epsilon) && given->relative_epsilon == 0,
        .auto_kappa = given->kappa.keyword != VOLUME_NO_KEYWORD,
        .bounds_kappa = given->kappa.keyword == VOLUME_AUTO};

    memcpy(prior.options.box, given->weights.box, sizeof prior.options.box);
    return prior;
}

int prior_input_check(const struct settings *settings, const struct scan *scan, int64_t *bytes,
                      struct error *err)
{
    const float present = 1;

    if (!settings->prior.potential)
        return 0;

    struct prior prior = prior_of(settings, &scan->system.grid);
    prior.options.kappa = settings->prior.kappa.file ? &present : NULL;
    prior.options.guide = settings->prior.bowsher.image.file ? &present : NULL;
    if (prior_check(&prior, &scan->convention,
                    method_is(settings_method(settings), METHOD_CONVERGENT), bytes, err))
        return settings_context(settings, &settings->prior.potential, err);
    return 0;
}

int prior_input_load(const struct plan *plan, const struct scan *scan, struct prior_volumes *kept,
                     struct pool *pool, struct prior *prior, struct diagnostics *diagnostics,
                     struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct prior_settings *given = &settings->prior;
    const struct placement *placement = &scan->placement;
    const struct grid *grid = &scan->system.grid;
    struct volume_input input =
        volume_input_of(settings, &settings->image.initial, placement, NULL);
    double largest = 0;

    *prior = prior_of(settings, grid);
    if (given->relative_epsilon > 0) {
        if (volume_input_largest(&input, &largest, err))
            return -1;
        prior->options.parameters.epsilon = (float)(given->relative_epsilon * largest);
    }
    if (given->kappa.file) {
        input = volume_input_of(settings, &given->kappa, placement, diagnostics);
        input.kept = &kept->kappa;
        prior->options.kappa = support_read_volume(plan, scan, &input, pool, err);
        if (!prior->options.kappa)
            return -1;
    }
    if (given->bowsher.image.file) {
        input = volume_input_of(settings, &given->bowsher.image, placement, diagnostics);
        input.kept = &kept->guide;
        prior->options.guide = volume_input_on_grid(&input, grid, RESAMPLE_LINEAR, pool, err);
        if (!prior->options.guide)
            return -1;
    }
    return 0;
}
