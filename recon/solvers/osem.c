#include "recon/solvers/osem.h"

#include "core/vector.h"
#include "recon/solvers/osem_kernels.h"

/* Of the mean that the counts give the image. */
static const double least_share = 1e-20;

struct osem {
    struct likelihood *likelihood;
    const struct osem_options *options;
    float *image, *back, *gradient;
    float *curvature;  /* only if the steps are damped */
    bool has_gradient; /* for the coming subset */
};

/* A step that is damped d times goes 1 / d of the way, so it is taken d times, which needs no
 * projection. Beyond the most steps the image lags, and the voxels count as held. */
static int update_damped(struct osem *osem, const struct em_update_args *em, double *held,
                         struct error *err)
{
    const double most_steps = 32;
    const struct system *system = osem->likelihood->system;
    struct damped_update_args args = {*em, osem->back, osem->curvature, true, 0};
    double trues = 0, damping = 1;

    if (vector_dot(system->backend, system->voxels, em->sensitivity, osem->image, &trues, err))
        return -1;
    for (int step = 0; step + 0.5 < fmin(damping, most_steps); step++) {
        double sum = 0;

        if (gibbs_gradient_and_diagonal(osem->options->penalty, osem->image, osem->gradient,
                                        osem->curvature, err) ||
            damped_update_run(system->backend, system->voxels, &args, &sum, err))
            return -1;
        if (args.held_damping > 0)
            *held = sum;
        if (args.is_first && trues > 0)
            damping += sum / (trues * em->sensitivity_factor);
        args.is_first = false;
        args.held_damping = damping > 2 * most_steps ? (float)most_steps : 0;
    }
    return 0;
}

/* x <- x * back_ratio(x) / (S_n + gradient(x) / K) */
static int update_subset(struct osem *osem, int subset, struct iteration_report *report,
                         struct error *err)
{
    struct likelihood *likelihood = osem->likelihood;
    const struct system *system = likelihood->system;
    struct gibbs *penalty = osem->options->penalty;
    const bool watched = osem->options->monitor.iteration != NULL;
    struct scaled_image sensitivity;
    double value = 0, held = 0;

    if (likelihood_back_ratio(likelihood, subset, osem->image, osem->back, watched ? &value : NULL,
                              err) ||
        (penalty && !osem->has_gradient && !osem->curvature &&
         gibbs_gradient(penalty, osem->image, osem->gradient, err)) ||
        likelihood_sensitivity(likelihood, subset, &sensitivity, err))
        return -1;

    const struct em_update_args args = {
        .image = osem->image,
        .back = osem->back,
        .sensitivity = sensitivity.values,
        .gradient = osem->gradient,
        .sensitivity_factor = sensitivity.factor,
        .gradient_factor = 1.0f / (float)likelihood->subsets,
        /* A subset that misses a voxel says nothing about it, but STIR zeroes it for good. */
        .unseen_factor = system->layout->convention.zero_unseen_voxels ? 0 : 1,
        .least = likelihood->sensitivity_sum > 0
                     ? (float)(least_share * likelihood->data->totals.counts /
                               likelihood->sensitivity_sum)
                     : 0,
    };
    if (osem->curvature ? update_damped(osem, &args, &held, err)
                        : em_update_run(system->backend, system->voxels, &args, &held, err))
        return -1;
    osem->has_gradient = false;
    report->log_likelihood += value;
    report->held_voxels = max_int64(report->held_voxels, (int64_t)held);
    return 0;
}

static int iterate(struct osem *osem, int iteration, struct error *err)
{
    const struct osem_options *options = osem->options;
    const struct solver_monitor *monitor = &options->monitor;
    const int64_t subsets = osem->likelihood->subsets;
    struct iteration_report report = {.iteration = iteration + 1};

    if (monitor->iteration && options->penalty &&
        gibbs_value(options->penalty, osem->image, &report.penalty, err))
        return -1;
    for (int subset = 0; subset < subsets; subset++)
        if (update_subset(osem, subset, &report, err) ||
            watcher_step(&monitor->watcher, iteration * subsets + subset + 1,
                         options->iterations * subsets, err))
            return -1;
    return monitor->iteration ? monitor->iteration(monitor->context, &report, osem->image, err) : 0;
}

static int drop_unseen(const struct likelihood *likelihood, float *image, struct error *err)
{
    const struct drop_unseen_args args = {image, likelihood_total_sensitivity(likelihood).values};

    return drop_unseen_run(likelihood->system->backend, likelihood->system->voxels, &args, err);
}

int osem_run(struct likelihood *likelihood, const struct osem_options *options, float *image,
             struct error *err)
{
    const int64_t voxels = likelihood->system->voxels;
    struct pool pool = {.backend = likelihood->system->backend};
    struct osem osem = {
        .likelihood = likelihood,
        .options = options,
        .image = image,
        .back = pool_alloc(&pool, voxels, sizeof(float), err),
        .gradient = options->penalty ? pool_alloc(&pool, voxels, sizeof(float), err) : NULL,
        .curvature = options->penalty && options->damped
                         ? pool_alloc(&pool, voxels, sizeof(float), err)
                         : NULL,
        /* STIR's first gradient still sees what the start image has outside the field of view. */
        .has_gradient =
            options->penalty && likelihood->system->layout->convention.penalises_outside,
    };
    int rc = 0;

    if (pool.failed ||
        (osem.has_gradient && gibbs_gradient(options->penalty, image, osem.gradient, err)) ||
        drop_unseen(likelihood, image, err))
        rc = -1;
    for (int n = options->done_iterations; n < options->iterations && rc == 0; n++)
        rc = iterate(&osem, n, err);
    pool_release(&pool);
    return rc;
}

int osem_uniform_start(const struct likelihood *likelihood, float *image, struct error *err)
{
    const struct system *system = likelihood->system;
    const struct scaled_image sensitivity = likelihood_total_sensitivity(likelihood);
    double sum = 0;

    if (vector_sum(system->backend, system->voxels, sensitivity.values, &sum, err))
        return -1;

    const double level = sum > 0 ? likelihood->data->totals.counts / (sum * sensitivity.factor) : 0;
    if (vector_fill(system->backend, system->voxels, image, (float)level, err))
        return -1;
    return drop_unseen(likelihood, image, err);
}

int object_mean(const struct likelihood *likelihood, const float *image, double *mean,
                struct error *err)
{
    const struct system *system = likelihood->system;
    struct weigh_above_args args = {image, likelihood_total_sensitivity(likelihood).values, 0,
                                    false};

    for (int pass = 0; pass < 2; pass++) {
        double sums[2] = {0};

        for (int n = 0; n < 2; n++) {
            args.times_image = n;
            if (weigh_above_run(system->backend, system->voxels, &args, &sums[n], err))
                return -1;
        }
        *mean = sums[0] > 0 ? sums[1] / sums[0] : 0;
        args.threshold = (float)*mean;
    }
    return 0;
}
