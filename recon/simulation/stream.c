#include "recon/simulation/stream.h"

#include "core/random.h"
#include "recon/simulation/events.h"
#include "recon/simulation/simulation.h"

struct source {
    struct event_set *set;
    int32_t start_ms, end_ms;   /* between which its events come */
    int64_t *before;            /* how many come before each of those milliseconds, and the end */
    const struct event *window; /* those of the window that is being read */
    struct source *next;
};

struct event_stream {
    int32_t duration_ms;
    struct source *sources;
    struct event *unmerged;
    struct event_window window;
    int64_t capacity; /* of those arrays */
    struct pool pool, window_pool;
};

static int64_t source_before(const struct source *source, int32_t time_ms)
{
    return source
        ->before[min_int(max_int(time_ms, source->start_ms), source->end_ms) - source->start_ms];
}

int event_stream_create(int32_t duration_ms, struct event_stream **out, struct error *err)
{
    *out = OBJECT_CREATE(err, struct event_stream, .duration_ms = duration_ms);
    return *out ? 0 : -1;
}

void event_stream_destroy(struct event_stream *stream)
{
    if (!stream)
        return;
    for (struct source *source = stream->sources; source; source = source->next)
        event_set_destroy(source->set);
    pool_release(&stream->window_pool);
    OBJECT_DESTROY(stream);
}

/* The first tick whose running sum exceeds `value`. */
static int32_t tick_at(const double *sums, int32_t ticks, double value)
{
    int32_t low = 0, high = ticks - 1;

    while (low < high) {
        const int32_t middle = low + (high - low) / 2;

        if (sums[middle] > value)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Shares `total` events among the milliseconds. Independent Poisson counts are a multinomial sample
 * of their own sum. So it draws them with a sum a little below the total, and places only the few
 * remaining events one by one. */
static int sample_multinomial(int64_t total, const double *rates, int32_t ticks, uint64_t seed,
                              int64_t *counts, struct error *err)
{
    struct pool pool = {0};
    double *sums = pool_host(&pool, ticks, sizeof *sums, err), sum = 0;
    struct random random = random_stream(seed, UINT64_MAX - 1);
    int64_t dealt = 0;

    if (!sums)
        return -1;
    for (int32_t tick = 0; tick < ticks; tick++)
        sums[tick] = sum += rates[tick];

    const double gain = fmax(0, (double)total - 4 * sqrt((double)total)) / sum;
    do {
        const uint64_t attempt = random_bits(&random);

        dealt = 0;
#pragma omp parallel for reduction(+ : dealt)
        for (int32_t tick = 0; tick < ticks; tick++) {
            struct random own = random_stream(attempt, (uint64_t)tick);

            counts[tick] = (int64_t)random_poisson(&own, gain * rates[tick]);
            dealt += counts[tick];
        }
    } while (dealt > total);
    for (; dealt < total; dealt++)
        counts[tick_at(sums, ticks, sum * random_uniform(&random))]++;
    pool_release(&pool);
    return 0;
}

/* A subject that moves has a source for each pose, so each keeps only its own time. */
static int deal_times(struct event_stream *stream, struct source *source, const double *rates,
                      uint64_t seed, struct error *err)
{
    struct pool scratch = {0};
    int64_t *counts = pool_host(&scratch, stream->duration_ms, sizeof *counts, err);
    const bool failed = !counts || sample_multinomial(event_set_count(source->set), rates,
                                                      stream->duration_ms, seed, counts, err);

    source->end_ms = stream->duration_ms;
    while (!failed && source->end_ms > 0 && counts[source->end_ms - 1] == 0)
        source->end_ms--;
    while (!failed && source->start_ms < source->end_ms && counts[source->start_ms] == 0)
        source->start_ms++;

    const int32_t ticks = source->end_ms - source->start_ms;
    if (!failed)
        source->before = pool_host(&stream->pool, ticks + 1, sizeof *source->before, err);
    for (int32_t n = 0; !failed && source->before && n < ticks; n++)
        source->before[n + 1] = source->before[n] + counts[source->start_ms + n];
    pool_release(&scratch);
    return source->before ? 0 : -1;
}

int event_stream_add(struct event_stream *stream, struct term *mean, double expected,
                     const double *rates, uint64_t seed, struct error *err)
{
    struct source *source = pool_host(&stream->pool, 1, sizeof *source, err);
    struct term *counts = NULL;
    const bool failed = !source || poisson_term_create(mean, seed, &counts, err) ||
                        event_set_create(counts, expected, seed, &source->set, err);

    term_destroy(counts);
    if (failed)
        return -1;
    source->next = stream->sources;
    stream->sources = source;
    return deal_times(stream, source, rates, seed, err);
}

int64_t event_stream_before(const struct event_stream *stream, int32_t time_ms)
{
    int64_t count = 0;

    for (const struct source *source = stream->sources; source; source = source->next)
        count += source_before(source, time_ms);
    return count;
}

static int make_room(struct event_stream *stream, int64_t count, struct error *err)
{
    struct pool *pool = &stream->window_pool;

    stream->window.count = count;
    if (count <= stream->capacity)
        return 0;
    pool_release(pool);
    count += count / 4;
    stream->unmerged = pool_host(pool, count, sizeof *stream->unmerged, err);
    stream->window.events = pool_host(pool, count, sizeof *stream->window.events, err);
    stream->window.times_ms = pool_host(pool, count, sizeof *stream->window.times_ms, err);
    stream->capacity = pool->failed ? 0 : count;
    return pool->failed ? -1 : 0;
}

static void merge(struct event_stream *stream, int32_t start_ms, int32_t end_ms)
{
    const struct event_window window = stream->window;
    const int64_t first = event_stream_before(stream, start_ms);

#pragma omp parallel for
    for (int32_t tick = start_ms; tick < end_ms; tick++) {
        int64_t next = event_stream_before(stream, tick) - first;

        for (const struct source *source = stream->sources; source; source = source->next)
            for (int64_t i = source_before(source, tick); i < source_before(source, tick + 1);
                 i++, next++) {
                window.events[next] = source->window[i - source_before(source, start_ms)];
                window.times_ms[next] = tick;
            }
    }
}

int event_stream_read(struct event_stream *stream, int32_t start_ms, int32_t end_ms,
                      struct event_window *window, struct error *err)
{
    const int64_t total =
        event_stream_before(stream, end_ms) - event_stream_before(stream, start_ms);

    *window = (struct event_window){0};
    if (total == 0)
        return 0;
    if (make_room(stream, total, err))
        return -1;

    struct event *next = stream->unmerged;
    for (struct source *source = stream->sources; source; source = source->next) {
        const int64_t first = source_before(source, start_ms),
                      count = source_before(source, end_ms) - first;

        if (event_set_read(source->set, first, count, next, err))
            return -1;
        source->window = next;
        next += count;
    }
    merge(stream, start_ms, end_ms);
    *window = stream->window;
    return 0;
}
