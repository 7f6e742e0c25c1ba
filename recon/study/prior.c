#include "recon/study/prior.h"

#include "core/vector.h"
#include "recon/solvers/kappa_kernels.h"
#include "recon/solvers/levels.h"
#include "recon/solvers/osem.h"

#include <string.h>

/* The differences that count as edges, as a share of the object's mean. */
static const double edge_share = 0.2;
/* Measured: it puts the least RMSE of the demo and of the brain near a strength of 1. */
static const double stiffness_at_one_count = 4;
/* After so many updates of OSEM, the object's mean has all but stopped rising. */
static const int updates_to_settle = 12;

static int bound_curvature(const struct likelihood *likelihood, const float *image,
                           float *curvature, struct error *err)
{
    const struct system *system = likelihood->system;
    const struct scaled_image sensitivity = likelihood_total_sensitivity(likelihood);
    struct pool pool = {.backend = system->backend};
    float *smooth = pool_alloc(&pool, system->voxels, sizeof *smooth, err);
    const struct bound_curvature_args args = {
        system->options.grid, curvature, image, smooth, sensitivity.values, sensitivity.factor};
    int rc = smooth ? levels_smooth(system, image, smooth, err) : -1;

    if (rc == 0)
        rc = bound_curvature_run(system->backend, system->voxels, &args, err);
    pool_release(&pool);
    return rc;
}

/* Weights that make a penalty's strength relative to the data's, and so the resolution more even
 * (Tsai et al., IEEE Trans. Med. Imaging 39, 11-22, 2020): the square root of the row sums of minus
 * the likelihood's Hessian at `image`. */
static int kappa_from_curvature(struct likelihood *likelihood, const float *image, bool bounded,
                                float *kappa, struct error *err)
{
    const struct system *system = likelihood->system;

    if (vector_fill(system->backend, system->voxels, kappa, 1, err) ||
        system_mask(system, kappa, err) ||
        likelihood_curvature(likelihood, image, kappa, kappa, err))
        return -1;
    if (bounded && bound_curvature(likelihood, image, kappa, err))
        return -1;
    return take_root_run(system->backend, system->voxels, &(struct take_root_args){kappa}, err);
}

static void default_edges(struct gibbs_options *options, double mean)
{
    struct potential_parameters *parameters = &options->parameters;
    const double edge = edge_share * (mean > 0 ? mean : 1);

    if (parameters->delta == 0 && strcmp(options->potential, "huber") == 0)
        parameters->delta = (float)edge;
    if (parameters->scalar == 0 && strcmp(options->potential, "logcosh") == 0)
        parameters->scalar = (float)(1 / edge);
}

int prior_check(const struct prior *prior, const struct convention *convention,
                bool method_needs_pilot, int64_t *bytes, struct error *err)
{
    const float present = 1;
    const bool has_pilot =
        prior->has_strength || prior->auto_kappa || prior->auto_epsilon || method_needs_pilot;
    /* A strength takes three images for a moment; the solver's gradient comes later. */
    const int images = (prior->has_strength ? 3 : 1) + has_pilot;
    struct gibbs_options options = prior->options;

    if (prior->has_strength)
        default_edges(&options, 1);
    options.kappa = prior->auto_kappa ? &present : options.kappa;
    options.support = convention->penalises_outside ? NULL : &present;
    if (gibbs_check(&options, err))
        return -1;
    *bytes = gibbs_bytes(&options) + images * grid_voxels(&options.grid) * (int64_t)sizeof(float);
    return 0;
}

/* The image from which the object's mean is taken. For a strength it is the pilot made much the
 * same whatever the subsets and the noise. */
static const float *outline_object(const struct prior *prior, struct part_data *data,
                                   struct pool *pool, struct error *err)
{
    const struct system *system = data->likelihood->system;
    const int subsets = data->likelihood->subsets;
    const struct osem_options more = {.done_iterations = data->iteration_factor,
                                      .iterations = (updates_to_settle + subsets - 1) / subsets};
    const float *pilot = part_data_pilot(data, err);

    if (!pilot || !prior->has_strength)
        return pilot;

    float *image = pool_alloc(pool, system->voxels, sizeof *image, err);
    if (!image || backend_copy(system->backend, image, pilot, system->voxels, sizeof *image, err))
        return NULL;
    if (osem_run(data->likelihood, &more, image, err) || levels_smooth(system, image, image, err))
        return NULL;
    return image;
}

/* The beta that a strength of 1 stands for, given the penalty with a beta of 1. It makes the
 * penalty's stiffness in the object, mean^2 times its Hessian's diagonal, a constant times the cube
 * root of the counts from a voxel. That power keeps the smoothing in mm whatever the voxels. */
static int unit_beta(const struct likelihood *likelihood, struct gibbs *penalty,
                     const float *outline, double mean, struct pool *pool, double *beta,
                     struct error *err)
{
    const struct system *system = likelihood->system;
    const struct scaled_image sensitivity = likelihood_total_sensitivity(likelihood);
    float *flat = pool_alloc(pool, system->voxels, sizeof *flat, err);
    float *diagonal = pool_alloc(pool, system->voxels, sizeof *diagonal, err);
    double curvature = 0, seen = 0;

    if (pool->failed || vector_fill(system->backend, system->voxels, flat, (float)mean, err) ||
        gibbs_hessian_diagonal(penalty, flat, diagonal, err))
        return -1;
    if (mean_where(system, diagonal, outline, mean / 2, &curvature, err) ||
        mean_where(system, sensitivity.values, outline, mean / 2, &seen, err))
        return -1;

    const double stiffness = mean * mean * curvature, counts = mean * seen * sensitivity.factor;
    *beta = stiffness > 0 ? stiffness_at_one_count * cbrt(counts) / stiffness : 0;
    return 0;
}

static const float *estimate_kappa(struct part_data *data, bool bounded, struct pool *pool,
                                   struct error *err)
{
    const float *pilot = part_data_pilot(data, err);
    float *kappa =
        pilot ? pool_alloc(pool, data->likelihood->system->voxels, sizeof *kappa, err) : NULL;

    return kappa && kappa_from_curvature(data->likelihood, pilot, bounded, kappa, err) == 0 ? kappa
                                                                                            : NULL;
}

static int create_penalty(const struct prior *prior, struct gibbs_options options,
                          struct part_data *data, struct gibbs **out, struct error *err)
{
    const struct system *system = data->likelihood->system;
    struct pool pool = {.backend = system->backend};

    if (prior->auto_kappa)
        options.kappa = estimate_kappa(data, prior->bounds_kappa, &pool, err);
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

int prior_create(const struct prior *prior, struct part_data *data, struct gibbs **out,
                 struct prior_scales *scales, struct error *err)
{
    struct pool pool = {.backend = data->likelihood->system->backend};
    struct gibbs_options options = prior->options;
    struct gibbs *penalty = NULL;
    const float *outline = NULL;
    double mean = 0, beta = 0;
    int rc = -1;

    if (prior->has_strength || prior->auto_epsilon) {
        outline = outline_object(prior, data, &pool, err);
        if (!outline || object_mean(data->likelihood, outline, &mean, err))
            goto done;
    }
    if (prior->auto_epsilon)
        options.parameters.epsilon = (float)(1e-3 * mean);
    if (prior->has_strength) {
        default_edges(&options, mean);
        options.beta = 1;
    }
    if (create_penalty(prior, options, data, &penalty, err))
        goto done;
    if (prior->has_strength) {
        if (mean > 0 && unit_beta(data->likelihood, penalty, outline, mean, &pool, &beta, err))
            goto done;
        options.beta = (float)(prior->strength * beta);
        if (gibbs_set_beta(penalty, options.beta, err))
            goto done;
    }
    *scales = (struct prior_scales){options.beta, options.parameters.epsilon,
                                    options.parameters.scalar, options.parameters.delta};
    *out = penalty;
    penalty = NULL;
    rc = 0;
done:
    gibbs_destroy(penalty);
    pool_release(&pool);
    return rc;
}

bool prior_is_total_variation(const struct prior_scales *scales,
                              const struct likelihood *likelihood)
{
    const double edge = scales->scalar > 0 ? 1 / scales->scalar : scales->delta;

    return edge > 0 && edge * likelihood->sensitivity_sum < 0.01 * likelihood->data->totals.counts;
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
