/* A batch's block holds its counts and then, if the model has any, its offsets. */
#include "recon/data/measurement.h"

#include "core/vector.h"
#include "recon/data/measurement_kernels.h"

#include <stdlib.h>

struct sinogram_measurement {
    struct measurement data;
    struct sinogram_projector *projector;
    int64_t view_bins;
    bool has_offset;
};

static struct measured unpack(const struct measurement *data, struct batch batch, const void *block)
{
    const struct sinogram_measurement *sinogram = (const struct sinogram_measurement *)data;
    const int64_t count = batch.count * sinogram->view_bins;
    const float *counts = block;

    return (struct measured){batch, count, NULL, counts,
                             sinogram->has_offset ? counts + count : NULL};
}

static int forward(struct measurement *data, const struct measured *measured, const float *image,
                   float *values, struct error *err)
{
    return sinogram_projector_forward(((struct sinogram_measurement *)data)->projector,
                                      batch_views(measured->batch), image, values, err);
}

static int back(struct measurement *data, const struct measured *measured, const float *values,
                float *image, struct error *err)
{
    return sinogram_projector_back(((struct sinogram_measurement *)data)->projector,
                                   batch_views(measured->batch), values, image, err);
}

static void destroy(struct measurement *data)
{
    sinogram_projector_destroy(((struct sinogram_measurement *)data)->projector);
    free(data);
}

struct loading {
    struct sinogram_measurement *sinogram;
    struct term *prompts;
    const struct model *model;
    const struct holdout *holdout;
};

static int64_t block_bytes(void *context, struct batch batch)
{
    const struct sinogram_measurement *sinogram = ((struct loading *)context)->sinogram;

    return batch.count * sinogram->view_bins * (int64_t)sizeof(float) * (1 + sinogram->has_offset);
}

static int apply_model(struct sinogram_measurement *sinogram, const struct model_values *model,
                       int64_t count, float *counts, struct error *err)
{
    struct backend *backend = sinogram->data.system->backend;
    struct measurement_totals *totals = &sinogram->data.totals;
    double before = 0, after = 0, dead = 0, background = 0, log_gain = 0;

    if (vector_sum(backend, count, counts, &before, err) ||
        count_dead_bins_run(backend, count, &(struct count_dead_bins_args){*model}, &dead, err) ||
        prepare_counts_run(backend, count, &(struct prepare_counts_args){*model, counts}, &log_gain,
                           err) ||
        vector_sum(backend, count, counts, &after, err) ||
        (sinogram->has_offset &&
         prepare_offsets_run(backend, count, &(struct prepare_offsets_args){*model, counts + count},
                             &background, err)))
        return -1;
    totals->counts += after;
    totals->counts_left_out += before - after;
    totals->dead_bins += dead;
    totals->background += background;
    totals->log_gain += log_gain;
    return 0;
}

static int fill(void *context, struct batch batch, void *block, struct error *err)
{
    const struct loading *loading = context;
    struct sinogram_measurement *sinogram = loading->sinogram;
    const struct system *system = sinogram->data.system;
    const struct term_query query = {.views = batch_views(batch)};
    struct pool pool = {.backend = system->backend};
    struct model_values model;
    int rc = 0;

    if (term_views(loading->prompts, query.views, block, err) ||
        holdout_thin_views(system->backend, loading->holdout, query.views, sinogram->view_bins,
                           block, err) ||
        model_evaluate(loading->model, &query, system->length_gain, &pool, &model, err) ||
        apply_model(sinogram, &model, batch.count * sinogram->view_bins, block, err))
        rc = -1;
    pool_release(&pool);
    return rc;
}

int sinogram_measurement_create(const struct system *system, struct term *prompts,
                                const struct measurement_options *options, struct measurement **out,
                                struct error *err)
{
    static const struct measurement_ops ops = {unpack, forward, back, destroy};
    const struct layout *layout = system->layout;
    struct sinogram_measurement *sinogram = calloc(1, sizeof *sinogram);

    if (!sinogram)
        return error_failure(err, "out of memory");
    sinogram->view_bins =
        layout_lines(layout, (struct view_range){0, 1, 1}) * tof_slices(&layout->tof);
    sinogram->has_offset = options->model->additive || options->model->background;

    struct measurement *data = &sinogram->data;
    *data = (struct measurement){.ops = &ops, .system = system, .by_views = true};
    data->batching =
        batching_of_views(backend_info(system->backend), layout->shape.views, sinogram->view_bins,
                          options->subsets, &system->options.ranks);
    data->most_values = data->batching.most * sinogram->view_bins;

    struct loading loading = {sinogram, prompts, options->model, &options->holdout};
    if (measurement_load(data, options, &(struct measurement_loader){block_bytes, fill, &loading},
                         err) ||
        system_projector_create(system, true, &sinogram->projector, err)) {
        measurement_destroy(data);
        return -1;
    }
    *out = data;
    return 0;
}
