#include "recon/data/operator.h"

#include "core/vector.h"
#include "projectors/sinogram_projector.h"
#include "recon/data/operator_kernels.h"

enum {
    WARP_LANES = 32,
    EVENTS_IN_ROW = 256,
};

struct data_operator {
    struct likelihood *likelihood;
    struct measurement *data;
    const struct system *system;
    struct watcher watcher;
    int lanes;
    float *image, *back;
    struct pool pool;
};

/* A batch, and its place in the caller's array. */
struct placed_batch {
    struct measured measured;
    int64_t first, gap;
};

/* What one kind of pass does with each batch. */
struct pass {
    int (*visit)(struct pass *pass, const struct placed_batch *batch, struct error *err);
    struct data_operator *op;
    const float *input;
    float *output;
};

static int64_t item_values(const struct measurement *data)
{
    return data->by_views ? data->view_bins : 1;
}

int64_t operator_items(const struct data_operator *op, int subset)
{
    const struct batching *batching = &op->data->batching;

    return subset == ALL_SUBSETS ? batching->items : batching_subset_items(batching, subset);
}

int64_t operator_values(const struct data_operator *op, int subset)
{
    return operator_items(op, subset) * item_values(op->data);
}

static int run_pass(struct pass *pass, int subset, struct error *err)
{
    const struct measurement *data = pass->op->data;
    const bool is_whole = subset == ALL_SUBSETS;
    const int count = is_whole ? batching_count(&data->batching) : data->batching.per_subset;
    const int first = is_whole ? 0 : subset * count;
    int64_t done = 0;

    for (int n = first; n < first + count; n++) {
        struct placed_batch placed = {.first = done};

        if (measurement_read(data, n, &placed.measured, err))
            return -1;
        if (placed.measured.count == 0)
            continue;
        if (is_whole && data->by_views) {
            placed.first = placed.measured.batch.first * data->view_bins;
            placed.gap = (placed.measured.batch.stride - 1) * data->view_bins;
        }
        if (watcher_step(&pass->op->watcher, n - first, count, err) ||
            pass->visit(pass, &placed, err))
            return -1;
        done += placed.measured.count;
    }
    return 0;
}

/* `args` has the arrays, their gaps and `only_masks`. */
static int weigh(const struct data_operator *op, const struct measured *measured,
                 struct weigh_rows_args args, struct error *err)
{
    const struct measurement *data = op->data;

    args.factors = measured->factors;
    args.count = measured->count;
    args.row_values = data->by_views ? op->system->layout->shape.planes : EVENTS_IN_ROW;
    args.view_rows = data->by_views ? data->view_bins / args.row_values : 1;
    args.lanes = op->lanes;
    args.factor_repeats = data->factor_repeats;
    args.scale = (float)data->scale;
    return weigh_rows_run(op->pool.backend, divide_up(args.count, args.row_values) * args.lanes,
                          &args, err);
}

static int scatter(const struct pass *pass, const struct placed_batch *batch, const float *values,
                   bool only_masks, struct error *err)
{
    const struct weigh_rows_args args = {.from = values,
                                         .to = pass->output + batch->first,
                                         .to_gap = batch->gap,
                                         .only_masks = only_masks};

    return weigh(pass->op, &batch->measured, args, err);
}

int operator_create(struct likelihood *likelihood, struct watcher watcher,
                    struct data_operator **out, struct error *err)
{
    const struct system *system = likelihood->system;
    struct data_operator *op =
        OBJECT_CREATE(err, struct data_operator, .likelihood = likelihood, .data = likelihood->data,
                      .system = system, .watcher = watcher,
                      .lanes = BACKEND_IS_CUDA(system->backend) ? WARP_LANES : 1,
                      .pool.backend = system->backend);

    if (!op)
        return -1;
    op->image = pool_alloc(&op->pool, system->voxels, sizeof(float), err);
    op->back = pool_alloc(&op->pool, system->voxels, sizeof(float), err);
    if (op->pool.failed) {
        operator_destroy(op);
        return -1;
    }
    *out = op;
    return 0;
}

void operator_destroy(struct data_operator *op)
{
    OBJECT_DESTROY(op);
}

int operator_mask(const struct data_operator *op, const float *image, float factor, float *masked,
                  struct error *err)
{
    const int planes = op->system->options.grid.size[2];
    const struct copy_seen_args args = {image,  masked,    op->system->in_fov,
                                        planes, op->lanes, factor};

    return copy_seen_run(op->pool.backend, op->system->voxels / planes * op->lanes, &args, err);
}

/* Whether the projector can apply the factors itself, and so work in the caller's array. */
static bool takes_gains(const struct measurement *data, const struct placed_batch *batch)
{
    return data->by_views && data->factor_repeats == tof_slices(&data->system->layout->tof) &&
           !sinogram_projector_uses_rays(data->sinogram_projector,
                                         batch_views(batch->measured.batch));
}

static struct line_gains gains_of(const struct measurement *data, const struct placed_batch *batch)
{
    return (struct line_gains){batch->measured.factors, (float)data->scale, batch->gap};
}

static int project(struct pass *pass, const struct placed_batch *batch, struct error *err)
{
    struct measurement *data = pass->op->data;
    float *values = pass->op->likelihood->values;

    if (takes_gains(data, batch))
        return sinogram_projector_forward_with(
            data->sinogram_projector, batch_views(batch->measured.batch), gains_of(data, batch),
            pass->input, pass->output + batch->first, err);
    if (measurement_forward(data, &batch->measured, pass->input, values, err))
        return -1;
    return scatter(pass, batch, values, false, err);
}

int operator_forward(struct data_operator *op, int subset, const float *image, float *values,
                     struct error *err)
{
    struct pass pass = {.visit = project, .op = op, .output = values};

    if (operator_mask(op, image, 1, op->image, err))
        return -1;
    pass.input = system_blur(op->system, op->image, err);
    return pass.input ? run_pass(&pass, subset, err) : -1;
}

static int project_back(struct pass *pass, const struct placed_batch *batch, struct error *err)
{
    const struct data_operator *op = pass->op;
    const struct weigh_rows_args gather = {
        .from = pass->input + batch->first, .to = op->likelihood->values, .from_gap = batch->gap};

    if (takes_gains(op->data, batch))
        return sinogram_projector_back_with(
            op->data->sinogram_projector, batch_views(batch->measured.batch),
            gains_of(op->data, batch), gather.from, pass->output, err);
    if (weigh(op, &batch->measured, gather, err))
        return -1;
    return measurement_back(op->data, &batch->measured, gather.to, pass->output, err);
}

int operator_back(struct data_operator *op, int subset, const float *values, float *image,
                  struct error *err)
{
    struct pass pass = {.visit = project_back, .op = op, .input = values, .output = image};

    if (backend_zero(op->pool.backend, image, op->system->voxels, sizeof(float), err) ||
        run_pass(&pass, subset, err))
        return -1;
    return system_finish_back(op->system, image, err);
}

static int copy_counts(struct pass *pass, const struct placed_batch *batch, struct error *err)
{
    return scatter(pass, batch, batch->measured.counts, true, err);
}

int operator_prompts(struct data_operator *op, int subset, float *values, struct error *err)
{
    return run_pass(&(struct pass){.visit = copy_counts, .op = op, .output = values}, subset, err);
}

static int weigh_offsets(struct pass *pass, const struct placed_batch *batch, struct error *err)
{
    return scatter(pass, batch, batch->measured.offset, false, err);
}

int operator_background(struct data_operator *op, int subset, float *values, struct error *err)
{
    if (!op->data->has_background)
        return backend_zero(op->pool.backend, values, operator_values(op, subset), sizeof *values,
                            err);
    return run_pass(&(struct pass){.visit = weigh_offsets, .op = op, .output = values}, subset,
                    err);
}

int operator_sensitivity(struct data_operator *op, int subset, float *image, struct error *err)
{
    struct scaled_image sensitivity = likelihood_total_sensitivity(op->likelihood);

    if (subset != ALL_SUBSETS && likelihood_sensitivity(op->likelihood, subset, &sensitivity, err))
        return -1;
    return operator_mask(op, sensitivity.values, sensitivity.factor, image, err);
}

int operator_log_likelihood(struct data_operator *op, const float *image, double *value,
                            struct error *err)
{
    struct likelihood_fit fit;

    if (operator_mask(op, image, 1, op->image, err) ||
        likelihood_evaluate(op->likelihood, op->image, &fit, err))
        return -1;
    *value = fit.value;
    return 0;
}

int operator_gradient(struct data_operator *op, int subset, const float *image, float *gradient,
                      struct error *err)
{
    struct backend *backend = op->pool.backend;
    const int64_t voxels = op->system->voxels;
    const int count = subset == ALL_SUBSETS ? op->likelihood->subsets : 1;
    double sum = 0;

    if (operator_mask(op, image, 1, op->image, err) ||
        vector_sum(backend, voxels, op->image, &sum, err))
        return -1;
    /* The likelihood would pass over the lines that such a value spoils, and so hide it. */
    if (!isfinite(sum))
        return vector_fill(backend, voxels, gradient, NAN, err);
    if (operator_sensitivity(op, subset, gradient, err) ||
        vector_scale(backend, voxels, gradient, -1, err))
        return -1;
    for (int n = 0; n < count; n++)
        if (watcher_step(&op->watcher, n, count, err) ||
            likelihood_back_ratio(op->likelihood, max_int(subset, 0) + n, op->image, op->back, NULL,
                                  err) ||
            vector_add(backend, voxels, gradient, 1, op->back, err))
            return -1;
    return 0;
}
