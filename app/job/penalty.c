#include "app/job/penalty.h"

#include "app/plan/volume_input.h"
#include "recon/solvers/kappa.h"
#include "recon/solvers/osem.h"

#include <string.h>

static struct gibbs_options options_of(const struct prior_settings *prior, const struct grid *grid)
{
    struct gibbs_options options = {
        .grid = *grid,
        .potential = prior->potential,
        .parameters = {(float)prior->gamma, (float)prior->epsilon, (float)prior->scalar,
                       (float)prior->delta},
        .beta = (float)prior->beta,
        .weights = prior->weights.values,
        .only_2d = prior->only_2d,
        .bowsher_neighbours = prior->bowsher.image.file ? prior->bowsher.neighbours : 0,
    };

    memcpy(options.box, prior->weights.box, sizeof options.box);
    return options;
}

static bool needs_epsilon(const struct settings *settings)
{
    return strcmp(settings->prior.potential, "rdp") == 0 &&
           !settings_given(settings, &settings->prior.epsilon) &&
           settings->prior.relative_epsilon == 0;
}

int penalty_check(const struct settings *settings, const struct grid *grid, int64_t *bytes,
                  struct error *err)
{
    const struct prior_settings *prior = &settings->prior;
    const float present = 1;

    if (!prior->potential)
        return 0;

    const bool auto_kappa = prior->kappa.keyword == VOLUME_AUTO;
    struct gibbs_options options = options_of(prior, grid);
    options.kappa = prior->kappa.file || auto_kappa ? &present : NULL;
    options.guide = prior->bowsher.image.file ? &present : NULL;
    options.support = settings->projector.convention == CONVENTION_STIR ? NULL : &present;
    if (gibbs_check(&options, err))
        return settings_context(settings, &prior->potential, err);

    /* Its gradient, and the pilot image. */
    const int images =
        1 + (auto_kappa || needs_epsilon(settings) || settings->recon.algorithm == ALGORITHM_SVRG);
    *bytes += gibbs_bytes(&options) + images * grid_voxels(grid) * (int64_t)sizeof(float);
    return 0;
}

static const float *upload_volume(const struct plan *plan, const struct volume_setting *volume,
                                  bool may_be_negative, struct pool *pool, struct error *err)
{
    const struct grid *grid = &plan->system.grid;
    const struct volume_input input =
        volume_input_of(plan->settings, volume, &plan->scan.placement);
    const float *host = may_be_negative
                            ? volume_input_on_grid(&input, grid, RESAMPLE_LINEAR, pool, err)
                            : volume_input_not_negative(&input, grid, pool, err);

    return host ? pool_upload(pool, host, grid_voxels(grid), sizeof *host, err) : NULL;
}

static const float *estimate_kappa(struct workspace *workspace, struct pool *pool,
                                   struct error *err)
{
    const float *pilot = workspace_pilot(workspace, err);
    float *kappa = pilot ? pool_alloc(pool, workspace->system->voxels, sizeof *kappa, err) : NULL;

    return kappa && kappa_from_curvature(workspace->frame.likelihood, pilot, kappa, err) == 0
               ? kappa
               : NULL;
}

static int epsilon_from_start(const struct plan *plan, float *epsilon, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct volume_input input =
        volume_input_of(settings, &settings->image.initial, &plan->scan.placement);
    double largest = 0;

    if (volume_input_largest(&input, &largest, err))
        return -1;
    *epsilon = (float)(settings->prior.relative_epsilon * largest);
    return 0;
}

static int complete_options(struct workspace *workspace, const struct plan *plan, struct pool *pool,
                            struct gibbs_options *options, struct error *err)
{
    const struct prior_settings *prior = &plan->settings->prior;

    if (prior->relative_epsilon > 0 && epsilon_from_start(plan, &options->parameters.epsilon, err))
        return -1;
    if (needs_epsilon(plan->settings)) {
        const float *pilot = workspace_pilot(workspace, err);
        double mean = 0;

        if (!pilot || object_mean(workspace->frame.likelihood, pilot, &mean, err))
            return -1;
        options->parameters.epsilon = (float)(1e-3 * mean);
    }
    if (prior->kappa.file || prior->kappa.keyword == VOLUME_AUTO) {
        options->kappa = prior->kappa.file ? upload_volume(plan, &prior->kappa, false, pool, err)
                                           : estimate_kappa(workspace, pool, err);
        if (!options->kappa)
            return -1;
    }
    if (prior->bowsher.image.file) {
        options->guide = upload_volume(plan, &prior->bowsher.image, true, pool, err);
        if (!options->guide)
            return -1;
    }
    /* STIR's penalty pulls the rim of the field of view towards the zeros outside it. */
    if (plan->scan.convention != LINES_STIR)
        options->support = sensitivity_total(workspace->sensitivity);
    return 0;
}

int penalty_create(struct workspace *workspace, const struct plan *plan, struct gibbs **out,
                   struct error *err)
{
    struct pool pool = {.backend = workspace->backend};

    *out = NULL;
    if (!plan->settings->prior.potential)
        return 0;

    struct gibbs_options options = options_of(&plan->settings->prior, &plan->system.grid);
    int rc = complete_options(workspace, plan, &pool, &options, err);
    if (rc == 0)
        rc = gibbs_create(workspace->backend, &options, out, err);
    workspace->solution.epsilon = options.parameters.epsilon;
    pool_release(&pool);
    return rc;
}
