#include "recon/simulation/events.h"

#include "core/vector.h"
#include "recon/model/batches.h"
#include "recon/simulation/events_kernels.h"

/* Gets the values of some bins, on the device. */
typedef int bins_visitor(void *context, const struct term_query *query, const float *values,
                         struct error *err);

static int walk_bins(struct term *term, bins_visitor *visit, void *context, struct error *err)
{
    const struct layout *layout = term->layout;
    const bool table = !layout_has_sinograms(layout);
    const int crystals = scanner_crystals(&layout->scanner), slices = term_slices(term);
    /* An item is a bin of a table, or else a view. */
    const int64_t items = table ? crystal_pair_count(crystals) * slices : layout->shape.views;
    const int64_t item_bins =
        table ? 1 : layout_lines(layout, (struct view_range){0, 1, 1}) * slices;
    const int64_t step = table ? batching_of_events(items, 1, &(struct ranks){0}).most
                               : batching_of_views(backend_info(layout->backend), (int)items,
                                                   item_bins, 1, &(struct ranks){0})
                                     .most;
    struct pool pool = {.backend = layout->backend};
    float *values = pool_alloc(&pool, step * item_bins, sizeof *values, err);
    struct event *events = table ? pool_alloc(&pool, step, sizeof *events, err) : NULL;
    int rc = pool.failed ? -1 : 0;

    for (int64_t first = 0; first < items && rc == 0; first += step) {
        const int64_t count = min_int64(step, items - first);
        const struct list_table_bins_args bins = {first, crystals, slices, events};
        const struct term_query query =
            table ? (struct term_query){.span = {events, first, count}}
                  : (struct term_query){.views = {(int)first, 1, (int)count}};

        if ((table && list_table_bins_run(layout->backend, count, &bins, err)) ||
            term_evaluate(term, &query, values, err) || visit(context, &query, values, err))
            rc = -1;
    }
    pool_release(&pool);
    return rc;
}

struct summing {
    const struct term *term;
    double total;
};

static int add_bins(void *context, const struct term_query *query, const float *values,
                    struct error *err)
{
    struct summing *summing = context;
    double sum = 0;

    if (vector_sum(summing->term->layout->backend, term_query_count(summing->term, query), values,
                   &sum, err))
        return -1;
    summing->total += sum;
    return 0;
}

int simulation_total(struct term *term, double *total, struct error *err)
{
    struct summing summing = {term, 0};
    const int rc = walk_bins(term, add_bins, &summing, err);

    *total = summing.total;
    return rc;
}

struct event_set {
    uint64_t *packed; /* on the device, in the order of the bins */
    struct shuffle shuffle;
    struct pool pool;
};

struct listing {
    const struct term *counts;
    uint64_t seed;
    int64_t capacity;
    struct event_set *set;
};

/* Replaces the totals of some runs, on the device, by the places of their first events. */
static int place_runs(struct listing *listing, int64_t runs, int64_t *totals, struct pool *pool,
                      struct error *err)
{
    int64_t *host = pool_host(pool, runs, sizeof *host, err), *count = &listing->set->shuffle.count;

    if (!host || backend_download(pool->backend, host, totals, runs, sizeof *host, err))
        return -1;
    for (int64_t run = 0; run < runs; run++) {
        *count += host[run];
        host[run] = *count - host[run];
    }
    if (*count > listing->capacity)
        return error_failure(err, "far more events were drawn than expected");
    return backend_upload(pool->backend, totals, host, runs, sizeof *host, err);
}

static int list_bins(void *context, const struct term_query *query, const float *counts,
                     struct error *err)
{
    struct listing *listing = context;
    const struct layout *layout = listing->counts->layout;
    const int64_t bins = term_query_count(listing->counts, query), runs = divide_up(bins, RUN_BINS);
    struct pool pool = {.backend = layout->backend};
    int64_t *firsts = pool_alloc(&pool, runs, sizeof *firsts, err);
    const struct list_runs_args args = {
        .counts = counts,
        .bins = bins,
        .firsts = firsts,
        .table_bins = query->span.events,
        .map = layout->map,
        .views = query->views,
        .slices = term_slices(listing->counts),
        .spread_slices = tof_slices(&layout->tof) / term_slices(listing->counts),
        .seed = listing->seed,
        .packed = listing->set->packed,
    };
    int rc = firsts ? 0 : -1;

    if (rc == 0)
        rc = count_runs_run(pool.backend, runs, &(struct count_runs_args){counts, bins, firsts},
                            err);
    if (rc == 0)
        rc = place_runs(listing, runs, firsts, &pool, err);
    if (rc == 0)
        rc = list_runs_run(pool.backend, runs, &args, err);
    pool_release(&pool);
    return rc;
}

int event_set_create(struct term *counts, double expected, uint64_t seed, struct event_set **out,
                     struct error *err)
{
    if (scanner_crystals(&counts->layout->scanner) > 1 << PACKED_CRYSTAL_BITS)
        return error_input(err, "events can be simulated for at most %d crystals",
                           1 << PACKED_CRYSTAL_BITS);
    struct event_set *set =
        OBJECT_CREATE(err, struct event_set, .pool.backend = counts->layout->backend);
    if (!set)
        return -1;

    struct random random = random_stream(seed, UINT64_MAX);
    /* The capacity allows for ten standard deviations above the expected count, and for the
     * rounding of the means. */
    struct listing listing = {counts, random_bits(&random),
                              (int64_t)(1.001 * expected + 10 * sqrt(expected)) + 100, set};
    set->packed = pool_alloc(&set->pool, listing.capacity, sizeof *set->packed, err);
    if (!set->packed || walk_bins(counts, list_bins, &listing, err)) {
        event_set_destroy(set);
        return -1;
    }
    while ((int64_t)1 << set->shuffle.bits < set->shuffle.count)
        set->shuffle.bits++;
    for (int n = 0; n < COUNT_OF(set->shuffle.keys); n++)
        set->shuffle.keys[n] = random_bits(&random);
    *out = set;
    return 0;
}

void event_set_destroy(struct event_set *set)
{
    OBJECT_DESTROY(set);
}

int64_t event_set_count(const struct event_set *set)
{
    return set->shuffle.count;
}

int event_set_read(const struct event_set *set, int64_t first, int64_t count, struct event *events,
                   struct error *err)
{
    if (count == 0)
        return 0;

    struct pool pool = {.backend = set->pool.backend};
    const struct pick_events_args args = {set->shuffle, set->packed, first,
                                          pool_alloc(&pool, count, sizeof *events, err)};
    const bool failed =
        !args.events || pick_events_run(pool.backend, count, &args, err) ||
        backend_download(pool.backend, events, args.events, count, sizeof *events, err);

    pool_release(&pool);
    return failed ? -1 : 0;
}
