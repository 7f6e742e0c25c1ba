#include "recon/data/measurement.h"

#include "projectors/event_projector.h"

#include <stdlib.h>

static int sum_totals(const struct ranks *ranks, struct measurement_totals *t, struct error *err)
{
    double sums[] = {t->counts, t->counts_left_out, t->dead_bins, t->background, t->log_gain};

    if (ranks_sum_numbers(ranks, sums, COUNT_OF(sums), err))
        return -1;
    *t = (struct measurement_totals){sums[0], sums[1], sums[2], sums[3], sums[4]};
    return 0;
}

int measurement_load(struct measurement *data, const struct measurement_options *options,
                     const struct measurement_loader *loader, struct error *err)
{
    const int count = batching_count(&data->batching);
    struct pool host = {0};
    int64_t *bytes = pool_host(&host, count, sizeof *bytes, err);

    if (!bytes)
        return -1;
    data->has_background = options->model->background || options->model->additive;
    for (int n = 0; n < count; n++)
        bytes[n] = loader->block_bytes(loader->context, batching_batch(&data->batching, n));

    int rc =
        store_create(data->system->backend, bytes, count, options->budget_bytes, &data->store, err);
    pool_release(&host);
    if (rc == 0 && loader->begin)
        rc = loader->begin(loader->context, err);
    for (int n = 0; n < count && rc == 0; n++) {
        const struct batch batch = batching_batch(&data->batching, n);

        if ((batch.count > 0 &&
             loader->fill(loader->context, n, store_begin_write(data->store, n), err)) ||
            store_end_write(data->store, n, err) ||
            watcher_step(&options->watcher, n + 1, count, err))
            rc = -1;
    }
    if (rc != 0 || sum_totals(&data->system->options.ranks, &data->totals, err))
        return -1;

    /* A share of the counts has that share of the gain and of the background: the same offsets. */
    const double share = holdout_share(&options->holdout);
    data->scale = options->model->scale * data->system->length_gain * share;
    data->totals.background *= share;
    data->totals.log_gain += data->totals.counts * log(share);
    return 0;
}

void measurement_destroy(struct measurement *data)
{
    if (!data)
        return;
    store_destroy(data->store);
    sinogram_projector_destroy(data->sinogram_projector);
    event_projector_destroy(data->event_projector);
    free(data);
}

void measurement_spare(struct measurement *data, struct spare_projector *spare)
{
    if (!data || !data->event_projector)
        return;
    spare_projector_release(spare);
    *spare =
        (struct spare_projector){data->event_projector, data->max_events, data->batching.subsets};
    data->event_projector = NULL;
}

void spare_projector_release(struct spare_projector *spare)
{
    event_projector_destroy(spare->projector);
    *spare = (struct spare_projector){0};
}

static struct measured unpack(const struct measurement *data, struct batch batch, const void *block)
{
    const int64_t bins = batch.count * data->view_bins;
    const float *values = block, *factors = NULL;

    if (data->factor_repeats > 0)
        factors =
            values + (data->by_views ? bins * (1 + data->has_background)
                                     : event_factors_at(data, batch) / (int64_t)sizeof(float));
    if (data->by_views)
        return (struct measured){
            batch, bins, NULL, values, data->has_background ? values + bins : NULL, factors};
    return (struct measured){
        batch,
        batch.count,
        (const char *)block + event_lines_at(data, batch),
        data->has_weights ? values + event_offset_bytes(batch) / (int64_t)sizeof(float) : NULL,
        values,
        factors};
}

int measurement_read(const struct measurement *data, int index, struct measured *measured,
                     struct error *err)
{
    *measured = (struct measured){.batch = batching_batch(&data->batching, index)};
    if (measured->batch.count == 0)
        return 0;

    const void *block = store_read(data->store, index, err);
    if (!block)
        return -1;
    *measured = unpack(data, measured->batch, block);
    return 0;
}

int measurement_forward(struct measurement *data, const struct measured *measured,
                        const float *image, float *values, struct error *err)
{
    if (data->by_views)
        return sinogram_projector_forward(data->sinogram_projector, batch_views(measured->batch),
                                          image, values, err);
    return event_projector_forward(data->event_projector, measured->lines, measured->count, image,
                                   values, err);
}

int measurement_back(struct measurement *data, const struct measured *measured, const float *values,
                     float *image, struct error *err)
{
    if (data->by_views)
        return sinogram_projector_back(data->sinogram_projector, batch_views(measured->batch),
                                       values, image, err);
    return event_projector_back(data->event_projector, measured->lines, measured->count, values,
                                image, err);
}
