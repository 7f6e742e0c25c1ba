#include "recon/data/likelihood.h"

#include "core/vector.h"
#include "recon/data/likelihood_kernels.h"

/* Back projection adds integers, in a unit that the largest values set. A stray count on a line
 * whose voxels have all but died would make that unit so coarse that every other line rounds to
 * nothing, and the object with them. So no count is divided by less than this share of what one
 * voxel of the image's mean gives a line. The curvature divides twice, and takes its root. */
static const double least_share = 1e-6;

int likelihood_create(struct measurement *data, struct sensitivity *sensitivity,
                      struct likelihood **out, struct error *err)
{
    struct likelihood *likelihood = OBJECT_CREATE(
        err, struct likelihood, .system = data->system, .data = data, .sensitivity = sensitivity,
        .subsets = data->batching.subsets, .pool.backend = data->system->backend);

    if (!likelihood)
        return -1;
    likelihood->values = pool_alloc(&likelihood->pool, data->most_values, sizeof(float), err);
    if (!likelihood->values ||
        vector_sum(data->system->backend, data->system->voxels, sensitivity_total(sensitivity),
                   &likelihood->sensitivity_sum, err)) {
        likelihood_destroy(likelihood);
        return -1;
    }
    likelihood->sensitivity_sum *= (float)data->scale;
    *out = likelihood;
    return 0;
}

void likelihood_destroy(struct likelihood *likelihood)
{
    OBJECT_DESTROY(likelihood);
}

struct scaled_image likelihood_total_sensitivity(const struct likelihood *likelihood)
{
    return (struct scaled_image){sensitivity_total(likelihood->sensitivity),
                                 (float)likelihood->data->scale};
}

int likelihood_sensitivity(struct likelihood *likelihood, int subset, struct scaled_image *out,
                           struct error *err)
{
    const int own_subsets = sensitivity_subsets(likelihood->sensitivity);
    const struct measurement *data = likelihood->data;
    double share = (double)own_subsets / likelihood->subsets;

    /* One image for all subsets: they need not divide the views. */
    if (own_subsets != likelihood->subsets && data->by_views)
        share =
            (double)batching_subset_items(&data->batching, subset) / (double)data->batching.items;
    out->values = sensitivity_subset(likelihood->sensitivity, subset, err);
    out->factor = (float)(data->scale * share);
    return out->values ? 0 : -1;
}

/* What one kind of pass does with a batch once the image has been projected into bins.values. */
struct pass {
    int (*visit)(struct pass *pass, const struct measured *measured, struct projected bins,
                 struct error *err);
    struct likelihood *likelihood;
    float *back;    /* if set, gets the back projection of what `visit` leaves in bins.values */
    double sums[2]; /* of y log(expected), and of the unexplained counts */
    float least_divisor;
    const float *input;
    float *input_values;
};

static int run_pass(struct pass *pass, int first_subset, int subsets, const float *image,
                    struct error *err)
{
    struct measurement *data = pass->likelihood->data;
    const struct system *system = data->system;
    const int per_subset = data->batching.per_subset;
    float *values = pass->likelihood->values;
    const float *blurred = system_blur(system, image, err);

    if (!blurred || (pass->back &&
                     backend_zero(system->backend, pass->back, system->voxels, sizeof(float), err)))
        return -1;
    for (int n = first_subset * per_subset; n < (first_subset + subsets) * per_subset; n++) {
        struct measured measured;

        if (measurement_read(data, n, &measured, err))
            return -1;
        if (measured.count == 0)
            continue;
        if (measurement_forward(data, &measured, blurred, values, err) ||
            pass->visit(pass, &measured,
                        (struct projected){measured.counts, measured.offset, values}, err) ||
            (pass->back && measurement_back(data, &measured, values, pass->back, err)))
            return -1;
    }
    if (pass->back && system_finish_back(system, pass->back, err))
        return -1;
    return ranks_sum_numbers(&system->options.ranks, pass->sums, COUNT_OF(pass->sums), err);
}

static int divide(struct pass *pass, const struct measured *measured, struct projected bins,
                  struct error *err)
{
    double sum = 0;

    if (divide_counts_run(pass->likelihood->system->backend, measured->count,
                          &(struct divide_counts_args){bins, pass->least_divisor}, &sum, err))
        return -1;
    pass->sums[0] += sum;
    return 0;
}

/* The counts that the image itself is expected to give. */
static int count_trues(const struct likelihood *likelihood, struct scaled_image sensitivity,
                       const float *image, double *trues, struct error *err)
{
    const struct system *system = likelihood->system;

    if (vector_dot(system->backend, system->voxels, sensitivity.values, image, trues, err))
        return -1;
    *trues *= sensitivity.factor;
    return 0;
}

/* The projection of one voxel that has the mean of an image with these trues. */
static double mean_voxel_projection(const struct likelihood *likelihood, double trues)
{
    const double sum = likelihood->sensitivity_sum;

    return sum > 0 ? trues / sum * likelihood->system->options.grid.voxel_mm[0] : 0;
}

/* The parts of L, or of a share of it, that need no projection. */
static double unprojected_value(const struct likelihood *likelihood, double share, double trues)
{
    const struct measurement_totals *totals = &likelihood->data->totals;

    return share * (totals->log_gain - totals->background) - trues;
}

int likelihood_back_ratio(struct likelihood *likelihood, int subset, const float *image,
                          float *back, double *value, struct error *err)
{
    struct pass pass = {.visit = divide, .likelihood = likelihood, .back = back};
    struct scaled_image sensitivity;
    double trues = 0;

    if (likelihood_sensitivity(likelihood, subset, &sensitivity, err) ||
        count_trues(likelihood, sensitivity, image, &trues, err))
        return -1;
    pass.least_divisor =
        (float)(least_share * mean_voxel_projection(likelihood, trues * likelihood->subsets));
    if (run_pass(&pass, subset, 1, image, err))
        return -1;
    if (value)
        *value = pass.sums[0] + unprojected_value(likelihood, 1.0 / likelihood->subsets, trues);
    return 0;
}

/* The totals' log_gain covers all counts. Factors that are kept tell the share of those that L
 * leaves out. */
static int leave_out_gains(struct pass *pass, const struct measured *measured,
                           struct projected bins, struct error *err)
{
    const struct measurement *data = pass->likelihood->data;
    const struct sum_unexplained_gains_args args = {
        bins, measured->factors, data->by_views ? data->system->layout->shape.planes : 1,
        data->factor_repeats, (float)data->scale};
    double sum = 0;

    if (sum_unexplained_gains_run(data->system->backend, measured->count, &args, &sum, err))
        return -1;
    pass->sums[0] -= sum;
    return 0;
}

static int assess(struct pass *pass, const struct measured *measured, struct projected bins,
                  struct error *err)
{
    double unexplained = 0;

    if (count_unexplained_run(pass->likelihood->system->backend, measured->count,
                              &(struct count_unexplained_args){bins}, &unexplained, err))
        return -1;
    pass->sums[1] += unexplained;
    if (unexplained > 0 && measured->factors && leave_out_gains(pass, measured, bins, err))
        return -1;
    return divide(pass, measured, bins, err);
}

int likelihood_evaluate(struct likelihood *likelihood, const float *image,
                        struct likelihood_fit *fit, struct error *err)
{
    struct pass pass = {.visit = assess, .likelihood = likelihood};
    double trues = 0;

    if (run_pass(&pass, 0, likelihood->subsets, image, err) ||
        count_trues(likelihood, likelihood_total_sensitivity(likelihood), image, &trues, err))
        return -1;
    *fit = (struct likelihood_fit){pass.sums[0] + unprojected_value(likelihood, 1, trues),
                                   pass.sums[1], trues};
    return 0;
}

static int weigh(struct pass *pass, const struct measured *measured, struct projected bins,
                 struct error *err)
{
    struct measurement *data = pass->likelihood->data;

    if (measurement_forward(data, measured, pass->input, pass->input_values, err))
        return -1;
    return weigh_by_curvature_run(
        data->system->backend, measured->count,
        &(struct weigh_by_curvature_args){bins, pass->input_values, pass->least_divisor}, err);
}

static int apply_curvature(struct likelihood *likelihood, int first_subset, int subsets,
                           const float *image, const float *input, float *out, struct error *err)
{
    const struct system *system = likelihood->system;
    double trues = 0;

    if (count_trues(likelihood, likelihood_total_sensitivity(likelihood), image, &trues, err))
        return -1;

    struct pool pool = {.backend = system->backend};
    float *kept = pool_alloc(&pool, system->voxels, sizeof *kept, err);
    struct pass pass = {
        .visit = weigh,
        .likelihood = likelihood,
        .back = out,
        .least_divisor = (float)(sqrt(least_share) * mean_voxel_projection(likelihood, trues)),
        .input = kept,
        .input_values = pool_alloc(&pool, likelihood->data->most_values, sizeof(float), err),
    };
    const float *blurred = pool.failed ? NULL : system_blur(system, input, err);
    int rc = 0;

    if (!blurred ||
        backend_copy(system->backend, kept, blurred, system->voxels, sizeof *kept, err) ||
        run_pass(&pass, first_subset, subsets, image, err))
        rc = -1;
    pool_release(&pool);
    return rc;
}

int likelihood_curvature(struct likelihood *likelihood, const float *image, const float *input,
                         float *out, struct error *err)
{
    return apply_curvature(likelihood, 0, likelihood->subsets, image, input, out, err);
}

int likelihood_subset_curvature(struct likelihood *likelihood, int subset, const float *image,
                                const float *input, float *out, struct error *err)
{
    return apply_curvature(likelihood, subset, 1, image, input, out, err);
}
