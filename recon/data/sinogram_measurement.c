#include "recon/data/measurement.h"

#include "core/vector.h"
#include "recon/data/measurement_kernels.h"

struct loading {
    struct measurement *data;
    struct term *prompts;
    const struct model *model;
    const struct holdout *holdout;
};

static int64_t block_bytes(void *context, struct batch batch)
{
    const struct measurement *data = ((struct loading *)context)->data;

    return (int64_t)sizeof(float) * (batch.count * data->view_bins * (1 + data->has_background) +
                                     measurement_factor_count(data, batch));
}

static int apply_model(struct measurement *data, const struct model_values *model, int64_t count,
                       float *counts, struct error *err)
{
    struct backend *backend = data->system->backend;
    struct measurement_totals *totals = &data->totals;
    double before = 0, after = 0, dead = 0, background = 0, log_gain = 0;

    if (vector_sum(backend, count, counts, &before, err) ||
        count_dead_bins_run(backend, count, &(struct count_dead_bins_args){*model}, &dead, err) ||
        prepare_counts_run(backend, count, &(struct prepare_counts_args){*model, counts}, &log_gain,
                           err) ||
        vector_sum(backend, count, counts, &after, err) ||
        (data->has_background &&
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

static int fill(void *context, int index, void *block, struct error *err)
{
    const struct loading *loading = context;
    struct measurement *data = loading->data;
    const struct system *system = data->system;
    const struct batch batch = batching_batch(&data->batching, index);
    const int64_t bins = batch.count * data->view_bins;
    const struct term_query query = {.views = batch_views(batch)};
    struct pool pool = {.backend = system->backend};
    struct model_values model;
    int rc = 0;

    if (term_views(loading->prompts, query.views, block, err) ||
        holdout_thin_views(system->backend, loading->holdout, query.views, data->view_bins, block,
                           err) ||
        model_evaluate(loading->model, &query, system->length_gain, &pool, &model, err) ||
        apply_model(data, &model, bins, block, err) ||
        backend_copy(system->backend, (float *)block + bins * (1 + data->has_background),
                     model.factor.values, measurement_factor_count(data, batch), sizeof(float),
                     err))
        rc = -1;
    pool_release(&pool);
    return rc;
}

int sinogram_measurement_create(const struct system *system, struct term *prompts,
                                const struct measurement_options *options, struct measurement **out,
                                struct error *err)
{
    const struct layout *layout = system->layout;
    struct measurement *data =
        OBJECT_CREATE(err, struct measurement, .system = system, .by_views = true);

    if (!data)
        return -1;
    data->view_bins = layout_lines(layout, (struct view_range){0, 1, 1}) * tof_slices(&layout->tof);
    data->batching = batching_of_views(backend_info(system->backend), layout->shape.views,
                                       data->view_bins, options->subsets, &system->options.ranks);
    data->most_values = data->batching.most * data->view_bins;
    if (options->needs.keeps_factors)
        data->factor_repeats = tof_slices(&layout->tof) / term_slices(options->model->factor);

    struct loading loading = {data, prompts, options->model, &options->holdout};
    if (measurement_load(data, options,
                         &(struct measurement_loader){block_bytes, NULL, fill, &loading}, err) ||
        system_projector_create(system, true, &data->sinogram_projector, err)) {
        measurement_destroy(data);
        return -1;
    }
    *out = data;
    return 0;
}
