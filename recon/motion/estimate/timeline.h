/* When a scan's events came. */
#pragma once

#include "core/pool.h"
#include "recon/data/event_list.h"
#include "recon/study/frame.h"

struct timed_list {
    struct event_list list;
    items_maker *read_times; /* as int32_t, in ms after the start of the list's window */
    const void *context;
};

/* The prompts of a scan. */
struct event_source {
    struct interval recorded;
    /* The list lasts until the next call. */
    int (*open)(void *context, struct interval window, struct timed_list *events,
                struct error *err);
    void *context;
};

/* Time is counted in ticks from the start of the recording. */
struct timeline {
    struct interval recorded;
    int tick_ms, ticks;
    int64_t *before; /* the events before each tick, and then all of them */
};

int timeline_build(const struct event_source *source, struct pool *pool, struct timeline *timeline,
                   struct error *err);

/* The first tick with at least that many events before it. */
int timeline_tick_after(const struct timeline *timeline, int64_t events);

struct ticks {
    int first, end;
};

/* The first tick by which a share of the events in a span have come. */
static inline int timeline_tick_within(const struct timeline *timeline, struct ticks span,
                                       double share)
{
    const int64_t first = timeline->before[span.first], count = timeline->before[span.end] - first;

    return max_int(span.first,
                   timeline_tick_after(timeline, first + llround(share * (double)count)));
}

static inline int64_t timeline_ms(const struct timeline *timeline, int tick)
{
    return min_int64(timeline->recorded.start_ms + (int64_t)tick * timeline->tick_ms,
                     timeline->recorded.end_ms);
}

static inline struct interval timeline_window(const struct timeline *timeline, int first, int end)
{
    return (struct interval){timeline_ms(timeline, first), timeline_ms(timeline, end)};
}
