#include "recon/study/prior.h"

#include "core/vector.h"
#include "recon/solvers/kappa_kernels.h"
#include "recon/solvers/osem.h"

/* Weights that make a penalty's strength relative to the data's, and so the resolution more even
 * (Tsai et al., IEEE Trans. Med. Imaging 39, 11-22, 2020): the square root of the row sums of minus
 * the likelihood's Hessian at `image`. */
static int kappa_from_curvature(struct likelihood *likelihood, const float *image, float *kappa,
                                struct error *err)
{
    const struct system *system = likelihood->system;

    if (vector_fill(system->backend, system->voxels, kappa, 1, err) ||
        system_mask(system, kappa, err) ||
        likelihood_curvature(likelihood, image, kappa, kappa, err))
        return -1;
    return take_root_run(system->backend, system->voxels, &(struct take_root_args){kappa}, err);
}

int prior_check(const struct prior *prior, const struct convention *convention,
                bool method_needs_pilot, int64_t *bytes, struct error *err)
{
    const float present = 1;
    const int images = 1 + (prior->auto_kappa || prior->auto_epsilon || method_needs_pilot);
    struct gibbs_options options = prior->options;

    options.kappa = prior->auto_kappa ? &present : options.kappa;
    options.support = convention->penalises_outside ? NULL : &present;
    if (gibbs_check(&options, err))
        return -1;
    *bytes = gibbs_bytes(&options) + images * grid_voxels(&options.grid) * (int64_t)sizeof(float);
    return 0;
}

static int choose_epsilon(struct prior *prior, struct part_data *data, struct error *err)
{
    const float *pilot = part_data_pilot(data, err);
    double mean = 0;

    if (!pilot || object_mean(data->likelihood, pilot, &mean, err))
        return -1;
    prior->options.parameters.epsilon = (float)(1e-3 * mean);
    return 0;
}

static const float *estimate_kappa(struct part_data *data, struct pool *pool, struct error *err)
{
    const float *pilot = part_data_pilot(data, err);
    float *kappa =
        pilot ? pool_alloc(pool, data->likelihood->system->voxels, sizeof *kappa, err) : NULL;

    return kappa && kappa_from_curvature(data->likelihood, pilot, kappa, err) == 0 ? kappa : NULL;
}

int prior_create(struct prior *prior, struct part_data *data, struct gibbs **out, struct error *err)
{
    const struct system *system = data->likelihood->system;

    if (prior->auto_epsilon && choose_epsilon(prior, data, err))
        return -1;

    struct pool pool = {.backend = system->backend};
    struct gibbs_options options = prior->options;
    if (prior->auto_kappa)
        options.kappa = estimate_kappa(data, &pool, err);
    else if (options.kappa)
        options.kappa = pool_upload(&pool, options.kappa, system->voxels, sizeof(float), err);
    if (options.guide)
        options.guide = pool_upload(&pool, options.guide, system->voxels, sizeof(float), err);
    if (!system->layout->convention.penalises_outside)
        options.support = sensitivity_total(data->likelihood->sensitivity);

    const bool failed = pool.failed || (prior->auto_kappa && !options.kappa);
    const int rc = failed ? -1 : gibbs_create(system->backend, &options, out, err);
    pool_release(&pool);
    return rc;
}

/* At the optimum, image . gradient is the same for the penalty as for the likelihood, where it is
 * the counts that the image should give less those that it does. */
int objective_evaluate(const struct part_data *data, struct gibbs *penalty, const float *image,
                       struct objective *objective, struct error *err)
{
    *objective = (struct objective){0};
    if (likelihood_evaluate(data->likelihood, image, &objective->fit, err))
        return -1;
    if (!penalty)
        return 0;
    if (gibbs_value(penalty, image, &objective->penalty, err))
        return -1;
    return gibbs_gradient_dot(penalty, image, image, &objective->lost_counts, err);
}
