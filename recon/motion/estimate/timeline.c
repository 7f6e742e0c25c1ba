#include "recon/motion/estimate/timeline.h"

enum {
    MOST_TICKS = 1 << 19,
    CHUNK_EVENTS = 1 << 22,
    PIECES = 64,
};

/* Most events have the tick of the one before, so threads seldom meet. */
static void count_times(const int32_t *times_ms, int64_t count, int tick_ms, int64_t *counts)
{
#pragma omp parallel for
    for (int piece = 0; piece < PIECES; piece++) {
        const int64_t end = count * (piece + 1) / PIECES;

        for (int64_t first = count * piece / PIECES, next; first < end; first = next) {
            const int tick = times_ms[first] / tick_ms;
            const int64_t start_ms = (int64_t)tick * tick_ms;

            next = first + 1;
            while (next < end && times_ms[next] >= start_ms && times_ms[next] < start_ms + tick_ms)
                next++;
            atomic_add_int64(&counts[tick], next - first);
        }
    }
}

int timeline_build(const struct event_source *source, struct pool *pool, struct timeline *timeline,
                   struct error *err)
{
    const int64_t duration_ms = source->recorded.end_ms - source->recorded.start_ms;
    struct pool scratch = {0};
    struct timed_list events;

    timeline->recorded = source->recorded;
    timeline->tick_ms = (int)max_int64(1, divide_up(duration_ms, MOST_TICKS));
    timeline->ticks = (int)divide_up(duration_ms, timeline->tick_ms);
    timeline->before = pool_host(pool, timeline->ticks + 1, sizeof *timeline->before, err);
    if (!timeline->before || source->open(source->context, source->recorded, &events, err))
        return -1;

    const int64_t total = events.list.count;
    int32_t *times_ms = pool_host(&scratch, min_int64(total, CHUNK_EVENTS), sizeof *times_ms, err);
    if (!times_ms)
        return -1;
    for (int64_t first = 0; first < total; first += CHUNK_EVENTS) {
        const int64_t count = min_int64(CHUNK_EVENTS, total - first);

        events.read_times(events.context, first, count, times_ms);
        count_times(times_ms, count, timeline->tick_ms, timeline->before + 1);
    }
    for (int tick = 0; tick < timeline->ticks; tick++)
        timeline->before[tick + 1] += timeline->before[tick];
    pool_release(&scratch);
    return 0;
}

int timeline_tick_after(const struct timeline *timeline, int64_t events)
{
    int low = 0, high = timeline->ticks;

    while (low < high) {
        const int middle = (low + high) / 2;

        if (timeline->before[middle] >= events)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
