#include "recon/data/measurement.h"

#include "projectors/event_projector.h"
#include "recon/data/event_order_kernels.h"
#include "recon/data/measurement_kernels.h"

/* Any event that every term can look up: the middle chord of the middle plane. */
static struct event stand_in_event(const struct layout *layout)
{
    const int crystals = layout->scanner.crystals_per_ring;
    const struct segment *middle = &layout->shape.segments[layout->shape.segment_count / 2];
    const int difference = middle->min_difference;

    return (struct event){
        {max_int(0, -difference) * crystals, max_int(0, difference) * crystals + crystals / 2}, 0};
}

static int correct_chunk(const struct system *system, const struct measurement_options *options,
                         struct event_list chunk, float *host_offset, double *log_gain,
                         struct error *err)
{
    struct backend *backend = system->backend;
    const struct layout *layout = system->layout;
    struct pool pool = {.backend = backend};
    struct event *events = pool_upload(&pool, chunk.events, chunk.count, sizeof *events, err);
    float *offset = pool_alloc(&pool, chunk.count, sizeof *offset, err);
    const struct screen_events_args screen = {layout->map, layout->tof.bins, stand_in_event(layout),
                                              events, offset};
    const struct term_query query = {.span = {events, chunk.first, chunk.count}};
    struct prepare_events_args prepare = {
        .holdout = options->holdout, .first = chunk.first, .offset = offset};
    int rc = 0;

    if (chunk.weights)
        prepare.weights = pool_upload(&pool, chunk.weights, chunk.count, sizeof(float), err);
    if (pool.failed || screen_events_run(backend, chunk.count, &screen, err) ||
        model_evaluate(options->model, &query, system->length_gain, &pool, &prepare.model, err) ||
        prepare_events_run(backend, chunk.count, &prepare, log_gain, err) ||
        backend_download(backend, host_offset, offset, chunk.count, sizeof *offset, err))
        rc = -1;
    pool_release(&pool);
    return rc;
}

/* Terms that are stored sinograms are read once for each chunk, so this comes before the events
 * are dealt into many small batches. */
static int correct_events(struct measurement *data, const struct measurement_options *options,
                          struct event_list list, float *offset, struct error *err)
{
    const struct ranks *ranks = &data->system->options.ranks;
    const int64_t step = batching_of_events(list.count, 1, &(struct ranks){0}).most;

    for (int64_t done = 0; done < list.count; done += step) {
        const struct event_list chunk = {list.events + done, list.first + done,
                                         min_int64(step, list.count - done),
                                         list.weights ? list.weights + done : NULL};
        double log_gain = 0;

        if (correct_chunk(data->system, options, chunk, offset + done, &log_gain, err))
            return -1;
        data->totals.log_gain += log_gain / ranks_count(ranks); /* every rank sees every event */
    }
    return 0;
}

/* Corrections may go by an event's number, so the list is thinned only once it has its offsets. */
static int take_share(const struct holdout *holdout, struct event_list *list, float *offset,
                      struct pool *pool, struct error *err)
{
    int64_t count = 0;

    if (holdout->fraction == 0)
        return 0;
#pragma omp parallel for reduction(+ : count)
    for (int64_t i = 0; i < list->count; i++)
        count += holdout_takes_event(holdout, list->first + i);

    struct event *taken = pool_host(pool, count, sizeof *taken, err);
    if (!taken)
        return -1;
    for (int64_t i = 0, n = 0; n < count; i++)
        if (holdout_takes_event(holdout, list->first + i)) {
            taken[n] = list->events[i];
            offset[n++] = offset[i];
        }
    *list = (struct event_list){.events = taken, .count = count};
    return 0;
}

struct loading {
    struct measurement *data;
    struct event_projector_options options;
    const struct event *all_events;
    const float *all_offsets, *all_weights;
    struct event *pinned_events, *events;
    float *pinned_offsets, *offsets;
    uint32_t *order;
};

static int64_t block_bytes(void *context, struct batch batch)
{
    const struct loading *loading = context;
    const struct backend_info *device = backend_info(loading->data->system->backend);

    return event_lines_at(loading->data, batch) +
           event_batch_bytes(device, &loading->options, batch.count);
}

/* After the offsets, whose buffers it takes over. */
static int fill_weights(const struct loading *l, struct batch batch, void *weights,
                        struct error *err)
{
    struct backend *backend = l->data->system->backend;
    struct measurement_totals *totals = &l->data->totals;

    for (int64_t i = 0; i < batch.count; i++) {
        const int64_t event = batch.first + i * batch.stride;

        l->pinned_offsets[i] = l->all_weights[event];
        *(l->all_offsets[event] >= 0 ? &totals->counts : &totals->counts_left_out) +=
            l->all_weights[event] - 1.0;
    }
    if (backend_upload(backend, l->offsets, l->pinned_offsets, batch.count, sizeof(float), err))
        return -1;
    return reorder_values_run(backend, batch.count,
                              &(struct reorder_values_args){l->offsets, l->order, weights}, err);
}

static int fill(void *context, struct batch batch, void *block, struct error *err)
{
    const struct loading *l = context;
    struct measurement *data = l->data;
    struct backend *backend = data->system->backend;
    int64_t live = 0;

#pragma omp parallel for reduction(+ : live)
    for (int64_t i = 0; i < batch.count; i++) {
        l->pinned_events[i] = l->all_events[batch.first + i * batch.stride];
        l->pinned_offsets[i] = l->all_offsets[batch.first + i * batch.stride];
        live += l->pinned_offsets[i] >= 0;
    }
    data->totals.counts += (double)live;
    data->totals.counts_left_out += (double)(batch.count - live);

    if (backend_upload(backend, l->events, l->pinned_events, batch.count, sizeof *l->events, err) ||
        backend_upload(backend, l->offsets, l->pinned_offsets, batch.count, sizeof(float), err) ||
        event_projector_sort(data->event_projector, l->events, batch.count,
                             (char *)block + event_lines_at(data, batch), l->order, err))
        return -1;
    if (reorder_values_run(backend, batch.count,
                           &(struct reorder_values_args){l->offsets, l->order, block}, err))
        return -1;
    return l->all_weights ? fill_weights(l, batch, (char *)block + event_offset_bytes(batch), err)
                          : 0;
}

static int load(struct measurement *data, struct event_list list,
                const struct measurement_options *options, struct pool *pool, struct error *err)
{
    const struct system *system = data->system;
    float *offsets = pool_host(pool, list.count, sizeof *offsets, err);

    if (!offsets || correct_events(data, options, list, offsets, err) ||
        take_share(&options->holdout, &list, offsets, pool, err))
        return -1;
    data->has_weights = list.weights != NULL;
    data->batching = batching_of_events(list.count, options->subsets, &system->options.ranks);

    const int64_t most = data->most_values = data->batching.most;
    struct loading l = {
        .data = data,
        .options = {.grid = system->options.grid,
                    .scanner = &system->layout->scanner,
                    .tof = system->layout->tof,
                    .max_events = most},
        .all_events = list.events,
        .all_offsets = offsets,
        .all_weights = list.weights,
    };

    l.pinned_events = pool_pinned(pool, most, sizeof *l.events, err);
    l.pinned_offsets = pool_pinned(pool, most, sizeof *l.offsets, err);
    l.events = pool_alloc(pool, most, sizeof *l.events, err);
    l.offsets = pool_alloc(pool, most, sizeof *l.offsets, err);
    l.order = pool_alloc(pool, most, sizeof *l.order, err);
    if (pool->failed ||
        event_projector_create(system->backend, &l.options, &data->event_projector, err))
        return -1;
    return measurement_load(data, options, &(struct measurement_loader){block_bytes, fill, &l},
                            err);
}

int event_measurement_create(const struct system *system, struct event_list list,
                             const struct measurement_options *options, struct measurement **out,
                             struct error *err)
{
    struct measurement *data = OBJECT_CREATE(err, struct measurement, .system = system);
    struct pool pool = {.backend = system->backend};
    const int rc = data ? load(data, list, options, &pool, err) : -1;

    pool_release(&pool);
    if (rc == 0)
        *out = data;
    else
        measurement_destroy(data);
    return rc;
}
