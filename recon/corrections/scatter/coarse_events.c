#include "recon/corrections/scatter/coarse_events.h"

#include "core/vector.h"
#include "recon/corrections/scatter/coarse_events_kernels.h"

enum {
    CHUNK_EVENTS = 1 << 21,
    SAMPLED_PAIRS = 1 << 24,
    /* What an event of weight 1, or a pair with the mean value, adds to a sum. */
    UNITS = 1 << 16,
};

/* The arrays for a chunk of events, and the sums. */
struct summing {
    struct locate_events_args locate;
    float *values;
    int64_t *sums;
    struct pool pool;
};

/* Any event that the terms can be asked for. */
static struct event recorded_event(const struct layout *layout)
{
    if (!layout_has_sinograms(layout))
        return (struct event){{0, 1}, 0};

    const struct segment *segment = &layout->shape.segments[0];
    const int difference = max_int(segment->min_difference, min_int(0, segment->max_difference));
    const int n = layout->shape.crystals_per_ring;
    return (struct event){{max_int(0, -difference) * n, max_int(0, difference) * n + n / 2}, 0};
}

static void begin(const struct coarse_events *coarse, int64_t most, struct summing *summing,
                  struct error *err)
{
    const struct layout *layout = coarse->efficiency->layout;
    struct pool *pool = &summing->pool;

    *summing =
        (struct summing){.locate = {.map = coarse->map,
                                    .fine = coarse->rings->map,
                                    .table = table_lines_of(&layout->scanner, layout->crystal_mm),
                                    .ring_pitch_mm = (float)coarse->rings->scanner.ring_pitch_mm,
                                    .tof_bins = layout->tof.bins,
                                    .replacement = recorded_event(layout)},
                         .pool.backend = layout->backend};
    summing->locate.events = pool_alloc(pool, most, sizeof(struct event), err);
    summing->locate.bins = pool_alloc(pool, most, sizeof(int32_t), err);
    summing->values = pool_alloc(pool, most, sizeof(float), err);
    summing->sums = pool_alloc(pool, coarse->lines, sizeof(int64_t), err);
}

static int finish(const struct coarse_events *coarse, struct summing *summing, bool failed,
                  struct scale_sums_args scale, struct error *err)
{
    failed = failed || scale_sums_run(summing->pool.backend, coarse->lines, &scale, err);
    pool_release(&summing->pool);
    return failed ? -1 : 0;
}

/* The first chunk that has any value tells their size. */
static int choose_units(struct backend *backend, int64_t count, struct add_events_args *add,
                        struct error *err)
{
    double total = 0;

    if (add->units == 0 && vector_sum(backend, count, add->weights, &total, err))
        return -1;
    if (total > 0)
        add->units = UNITS * (double)count / total;
    return 0;
}

/* Sums the events' weights; with a term, times its values. Those of rings are divided by their
 * efficiency. */
static int sum_list(const struct coarse_events *coarse, const struct event_list *list,
                    struct term *term, float *sums, struct error *err)
{
    struct backend *backend = coarse->rings->backend;
    const int64_t most = min_int64(list->count, CHUNK_EVENTS);
    struct summing s;

    begin(coarse, most, &s, err);

    float *weights = list->weights ? pool_alloc(&s.pool, most, sizeof *weights, err) : NULL;
    const struct weigh_values_args ratio = {{s.locate.bins, s.values, weights, UNITS, s.sums},
                                            !s.locate.table.crystal_mm,
                                            term ? pool_alloc(&s.pool, most, sizeof(float), err)
                                                 : NULL};
    struct add_events_args add =
        term ? (struct add_events_args){s.locate.bins, s.values, ratio.values, 0, s.sums}
             : ratio.events;
    bool failed = s.pool.failed;
    for (int64_t done = 0; done < list->count && !failed; done += most) {
        const struct event_span span = {s.locate.events, list->first + done,
                                        min_int64(most, list->count - done)};

        failed = event_list_upload(backend, list, done, span.count, s.locate.events, err) ||
                 (weights && backend_upload(backend, weights, list->weights + done, span.count,
                                            sizeof *weights, err)) ||
                 locate_events_run(backend, span.count, &s.locate, err) ||
                 term_events(coarse->efficiency, span, s.values, err) ||
                 (term && (term_events(term, span, ratio.values, err) ||
                           weigh_values_run(backend, span.count, &ratio, err) ||
                           choose_units(backend, span.count, &add, err))) ||
                 add_events_run(backend, span.count, &add, err);
    }

    const double slices = term ? term_slices(term) : 1;
    return finish(coarse, &s, failed,
                  (struct scale_sums_args){s.sums, add.units > 0 ? slices / add.units : 0, sums},
                  err);
}

int coarse_events_count(const struct coarse_events *coarse, const struct event_list *list,
                        float *sums, struct error *err)
{
    return sum_list(coarse, list, NULL, sums, err);
}

/* With `only_counts`, each value above 0 counts as 1. */
static int sum_pairs(const struct coarse_events *coarse, struct term *term, bool only_counts,
                     float *sums, struct error *err)
{
    struct backend *backend = coarse->rings->backend;
    const int crystals = scanner_crystals(&term->layout->scanner);
    const int64_t pairs = crystal_pair_count(crystals);
    const int64_t stride = max_int64(pairs / SAMPLED_PAIRS, 1), samples = pairs / stride;
    const int64_t chunks = divide_up(samples, CHUNK_EVENTS);
    struct summing s;

    begin(coarse, min_int64(samples, CHUNK_EVENTS), &s, err);

    struct add_events_args add = {s.locate.bins, s.values, only_counts ? NULL : s.values,
                                  only_counts, s.sums};
    bool failed = s.pool.failed;
    /* Each chunk is spread over all pairs, so any tells their size. */
    for (int64_t chunk = 0; chunk < chunks && !failed; chunk++) {
        const struct sample_pairs_args sample = {chunk, chunks, stride, crystals, s.locate.events};
        const struct event_span span = {s.locate.events, 0, divide_up(samples - chunk, chunks)};

        failed = sample_pairs_run(backend, span.count, &sample, err) ||
                 term_events(term, span, s.values, err) ||
                 choose_units(backend, span.count, &add, err) ||
                 locate_events_run(backend, span.count, &s.locate, err) ||
                 add_events_run(backend, span.count, &add, err);
    }
    return finish(
        coarse, &s, failed,
        (struct scale_sums_args){s.sums, add.units > 0 ? (double)stride / add.units : 0, sums},
        err);
}

int coarse_events_sum_pairs(const struct coarse_events *coarse, struct term *term, float *sums,
                            struct error *err)
{
    return sum_pairs(coarse, term, false, sums, err);
}

/* The pairs that share a bin of a table may face each other very differently. That changes their
 * efficiency, but not their randoms. */
int coarse_events_spread(const struct coarse_events *coarse, const struct event_list *list,
                         struct term *term, const struct coarse_sums *sums, struct error *err)
{
    const struct coarse_map *map = &coarse->map;
    const bool is_table = !layout_has_sinograms(term->layout);
    struct pool pool = {.backend = coarse->rings->backend};
    float *pairs = is_table ? pool_alloc(&pool, coarse->lines, sizeof *pairs, err) : NULL;
    const struct spread_sums_args args = {
        .views = (int)(coarse->lines / map->tangential_bins / map->planes),
        .tangential_bins = map->tangential_bins,
        .planes = map->planes,
        .prompts = sums->prompts,
        .size = is_table ? pairs : sums->efficiency,
        .sums = sums->background};
    const bool failed = pool.failed ||
                        (is_table && sum_pairs(coarse, coarse->efficiency, true, pairs, err)) ||
                        sum_list(coarse, list, term, sums->background, err) ||
                        spread_sums_run(pool.backend, map->tangential_bins, &args, err);

    pool_release(&pool);
    return failed ? -1 : 0;
}

/* A composite term holds up to two of its parts beside its values. */
int64_t coarse_events_bytes(const struct scanner *scanner, int64_t lines, int64_t events)
{
    const int64_t pairs =
        scanner->shape == SCANNER_TABLE ? crystal_pair_count(scanner_crystals(scanner)) : 0;

    return lines * (int64_t)(sizeof(int64_t) + sizeof(float)) +
           min_int64(max_int64(events, pairs), CHUNK_EVENTS) *
               (int64_t)(sizeof(struct event) + 6 * sizeof(float));
}
