/* Events cross to the device once, in long chunks. Each chunk is corrected there and dealt into the
 * blocks of the store, and at the end each block is sorted. */
#include "recon/data/measurement.h"

#include "core/vector.h"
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

struct loading {
    struct measurement *data;
    const struct measurement_options *options;
    struct event_list list;
    struct event_projector_options projector;
    struct unsorted_batch *batches; /* on the host */
    int64_t dealt;                  /* of the events that are taken */
    struct event *events;           /* these three hold one batch */
    float *offsets;
    uint32_t *order;
    struct pool pool;
};

/* The model's own terms belong to the crystals, and must have been evaluated before. */
static int move_chunk(const struct loading *l, struct event *events, int64_t start, int64_t count,
                      struct pool *pool, struct model_values *model, struct error *err)
{
    const struct event_motion *motion = l->options->motion;
    int32_t *poses = pool_alloc(pool, count, sizeof *poses, err);

    if (!poses ||
        backend_upload_made(pool->backend, poses, start, count, sizeof *poses, motion->read_poses,
                            motion->context, err) ||
        add_poses_run(pool->backend, count, &(struct add_poses_args){poses, events}, err))
        return -1;
    if (!motion->factor)
        return 0;

    float *factors = pool_alloc(pool, count, sizeof *factors, err);
    const struct event_span span = {events, l->list.first + start, count};
    if (!factors || term_events(motion->factor, span, factors, err) ||
        vector_multiply(pool->backend, count, factors, model->factor.values, err))
        return -1;
    model->factor.values = factors;
    return 0;
}

static int correct_chunk(const struct loading *l, struct event *events, int64_t start,
                         int64_t count, float *offsets, float *factors, struct error *err)
{
    const struct system *system = l->data->system;
    const struct layout *layout = system->layout;
    struct pool pool = {.backend = system->backend};
    const struct screen_events_args screen = {layout->map, layout->tof.bins, stand_in_event(layout),
                                              events, offsets};
    const struct term_query query = {.span = {events, l->list.first + start, count}};
    struct prepare_events_args prepare = {.holdout = l->options->holdout,
                                          .first = query.span.first,
                                          .offset = offsets,
                                          .factor = factors};
    double log_gain = 0;

    if (l->list.weights)
        prepare.weights = pool_upload(&pool, l->list.weights + start, count, sizeof(float), err);

    const bool failed =
        pool.failed || event_list_upload(pool.backend, &l->list, start, count, events, err) ||
        screen_events_run(pool.backend, count, &screen, err) ||
        model_evaluate(l->options->model, &query, system->length_gain, &pool, &prepare.model,
                       err) ||
        (l->options->motion && move_chunk(l, events, start, count, &pool, &prepare.model, err)) ||
        prepare_events_run(pool.backend, count, &prepare, &log_gain, err);

    /* Every rank sees every event. */
    l->data->totals.log_gain += log_gain / ranks_count(&system->options.ranks);
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* Corrections may go by an event's number, so a chunk is thinned only once it has its offsets. */
static int choose_taken(const struct loading *l, int64_t start, struct pool *pool,
                        struct deal_events_args *deal, struct error *err)
{
    const int64_t count = deal->count;
    uint32_t *taken = pool_host(pool, count, sizeof *taken, err);

    if (!taken)
        return -1;
    deal->count = 0;
    for (int64_t i = 0; i < count; i++)
        if (holdout_takes_event(&l->options->holdout, l->list.first + start + i))
            taken[deal->count++] = (uint32_t)i;
    deal->taken = pool_upload(pool, taken, deal->count, sizeof *taken, err);
    return deal->taken ? 0 : -1;
}

/* `deal` has the chunk's arrays and its count. */
static int deal_chunk(struct loading *l, int64_t start, struct deal_events_args deal,
                      struct error *err)
{
    const struct batching *batching = &l->data->batching;
    struct pool pool = {.backend = l->pool.backend};
    double live = 0;
    int rc = l->options->holdout.fraction > 0 ? choose_taken(l, start, &pool, &deal, err) : 0;

    deal.first = l->dealt;
    deal.round_events = (int64_t)batching->subsets * batching->ranks;
    deal.rank_start = (int64_t)batching->subsets * batching->rank;
    deal.first_round = deal.first / deal.round_events;
    deal.rounds = divide_up(deal.first + deal.count, deal.round_events) - deal.first_round;
    deal.most = batching->most;
    deal.per_subset = batching->per_subset;
    if (rc == 0)
        rc = deal_events_run(pool.backend, deal.rounds * batching->subsets, &deal, &live, err);
    l->dealt += deal.count;
    l->data->totals.counts += live;
    l->data->totals.counts_left_out -= live;
    pool_release(&pool);
    return rc;
}

static int deal_all(struct loading *l, struct error *err)
{
    const int64_t total = l->list.count;
    const int64_t step = batching_of_events(total, 1, &(struct ranks){0}).most;
    struct pool pool = {.backend = l->pool.backend};
    struct event *events = pool_alloc(&pool, step, sizeof *events, err);
    float *offsets = pool_alloc(&pool, step, sizeof *offsets, err);
    float *factors =
        l->data->factor_repeats > 0 ? pool_alloc(&pool, step, sizeof *factors, err) : NULL;
    struct deal_events_args deal = {.events = events, .offsets = offsets, .factors = factors};

    deal.batches =
        pool_upload(&pool, l->batches, batching_count(&l->data->batching), sizeof *l->batches, err);

    bool failed = pool.failed;
    for (int64_t start = 0; start < total && !failed; start += step) {
        deal.count = min_int64(step, total - start);
        failed = correct_chunk(l, events, start, deal.count, offsets, factors, err) ||
                 deal_chunk(l, start, deal, err) ||
                 watcher_step(&l->options->watcher, start, 2 * total, err);
    }
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* With as many subsets, it is no larger than the memory plan allows for the longest frame. */
static void take_spare_projector(struct measurement *data, struct spare_projector *spare)
{
    if (spare->projector && spare->max_events >= data->batching.most &&
        spare->subsets == data->batching.subsets) {
        data->event_projector = spare->projector;
        data->max_events = spare->max_events;
        spare->projector = NULL;
    }
    spare_projector_release(spare);
}

static int begin(void *context, struct error *err)
{
    struct loading *l = context;
    struct measurement *data = l->data;
    const int count = batching_count(&data->batching);
    const int64_t most = data->batching.most;

    l->batches = pool_host(&l->pool, count, sizeof *l->batches, err);
    if (!l->batches)
        return -1;
    for (int n = 0; n < count; n++) {
        const struct batch batch = batching_batch(&data->batching, n);
        char *home = store_home(data->store, n);

        l->batches[n] =
            (struct unsorted_batch){(void *)home, (void *)(home + event_lines_at(data, batch)),
                                    (void *)(home + event_factors_at(data, batch))};
        data->totals.counts_left_out += (double)batch.count;
    }
    if (deal_all(l, err))
        return -1;
    l->events = pool_alloc(&l->pool, most, sizeof *l->events, err);
    l->offsets = pool_alloc(&l->pool, most, sizeof *l->offsets, err);
    l->order = pool_alloc(&l->pool, most, sizeof *l->order, err);
    if (l->pool.failed)
        return -1;
    if (data->event_projector)
        return 0;
    data->max_events = most;
    return event_projector_create(l->pool.backend, &l->projector, &data->event_projector, err);
}

static int64_t block_bytes(void *context, struct batch batch)
{
    const struct loading *l = context;

    return event_lines_at(l->data, batch) +
           event_batch_bytes(backend_info(l->pool.backend), &l->projector, batch.count);
}

/* Takes over the buffer of the batch's offsets. So far, each event has counted once. */
static int sort_weights(const struct loading *l, struct batch batch, void *sorted,
                        struct error *err)
{
    struct measurement_totals *totals = &l->data->totals;
    struct pool pool = {.backend = l->pool.backend};
    float *host = pool_host(&pool, batch.count, sizeof *host, err);
    bool failed =
        !host || backend_download(pool.backend, host, l->offsets, batch.count, sizeof *host, err);

    for (int64_t i = 0; i < batch.count && !failed; i++) {
        const float weight = l->list.weights[batch.first + i * batch.stride];

        *(host[i] >= 0 ? &totals->counts : &totals->counts_left_out) += weight - 1.0;
        host[i] = weight;
    }
    failed = failed ||
             backend_upload(pool.backend, l->offsets, host, batch.count, sizeof *host, err) ||
             reorder_values_run(pool.backend, batch.count,
                                &(struct reorder_values_args){l->offsets, l->order, sorted}, err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* Takes over that buffer too. */
static int sort_factors(const struct loading *l, struct batch batch, const float *unsorted,
                        void *sorted, struct error *err)
{
    if (backend_copy(l->pool.backend, l->offsets, unsorted, batch.count, sizeof *unsorted, err))
        return -1;
    return reorder_values_run(l->pool.backend, batch.count,
                              &(struct reorder_values_args){l->offsets, l->order, sorted}, err);
}

static int sort_batch(void *context, int index, void *block, struct error *err)
{
    const struct loading *l = context;
    struct backend *backend = l->pool.backend;
    const struct batch batch = batching_batch(&l->data->batching, index);
    const struct unsorted_batch unsorted = l->batches[index];

    if (backend_copy(backend, l->events, unsorted.events, batch.count, sizeof *l->events, err) ||
        backend_copy(backend, l->offsets, unsorted.offsets, batch.count, sizeof(float), err) ||
        event_projector_sort(l->data->event_projector, l->events, batch.count,
                             (char *)block + event_lines_at(l->data, batch), l->order, err))
        return -1;
    if (reorder_values_run(backend, batch.count,
                           &(struct reorder_values_args){l->offsets, l->order, block}, err))
        return -1;
    if (l->list.weights && sort_weights(l, batch, (char *)block + event_offset_bytes(batch), err))
        return -1;
    if (l->data->factor_repeats == 0)
        return 0;
    return sort_factors(l, batch, unsorted.factors,
                        (char *)block + event_factors_at(l->data, batch), err);
}

/* Dealing is the first half of the work, and sorting the second. */
static int report_sorted(void *watcher, int64_t done, int64_t total, struct error *err)
{
    return watcher_step(watcher, total + done, 2 * total, err);
}

static int64_t count_taken(const struct holdout *holdout, const struct event_list *list)
{
    int64_t count = 0;

    if (holdout->fraction == 0)
        return list->count;
#pragma omp parallel for reduction(+ : count)
    for (int64_t i = 0; i < list->count; i++)
        count += holdout_takes_event(holdout, list->first + i);
    return count;
}

static int load(struct measurement *data, struct event_list list,
                const struct measurement_options *options, struct error *err)
{
    const struct system *system = data->system;
    struct watcher watcher = options->watcher;
    struct measurement_options sorting = *options;

    sorting.watcher = (struct watcher){report_sorted, &watcher};
    data->batching =
        batching_of_events_up_to(count_taken(&options->holdout, &list), options->needs.batch_events,
                                 options->subsets, &system->options.ranks);
    data->most_values = data->batching.most;
    data->has_weights = list.weights != NULL;
    data->factor_repeats = options->needs.keeps_factors;
    if (options->spare)
        take_spare_projector(data, options->spare);

    struct loading l = {.data = data,
                        .options = options,
                        .list = list,
                        .projector = {.grid = system->options.grid,
                                      .scanner = &system->layout->scanner,
                                      .tof = system->layout->tof,
                                      .max_events = data->batching.most},
                        .pool.backend = system->backend};
    if (options->motion)
        l.projector.poses = options->motion->poses;

    const int rc = measurement_load(
        data, &sorting, &(struct measurement_loader){block_bytes, begin, sort_batch, &l}, err);
    pool_release(&l.pool);
    return rc;
}

int event_measurement_create(const struct system *system, struct event_list list,
                             const struct measurement_options *options, struct measurement **out,
                             struct error *err)
{
    struct measurement *data = OBJECT_CREATE(err, struct measurement, .system = system);
    const int rc = data ? load(data, list, options, err) : -1;

    if (rc == 0)
        *out = data;
    else
        measurement_destroy(data);
    return rc;
}
