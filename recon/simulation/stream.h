/* Simulated events in order of time.
 *
 * A stream merges sources, each with a fixed pattern over the bins and a rate that changes. Where
 * an event lies is then independent of when it comes, so a source is projected once, whatever the
 * frames, and its shuffled events are dealt out to the milliseconds. */
#pragma once

#include "recon/model/term.h"

struct event_stream;

/* It is empty at first. */
int event_stream_create(int32_t duration_ms, struct event_stream **out, struct error *err);
void event_stream_destroy(struct event_stream *stream);

/* `mean` gives the source's expected counts over the whole duration, which sum to `expected`.
 * `rates` has a weight for each millisecond, on the host. Neither is kept. */
int event_stream_add(struct event_stream *stream, struct term *mean, double expected,
                     const double *rates, uint64_t seed, struct error *err);

/* How many events come before a time, which may be the duration. */
int64_t event_stream_before(const struct event_stream *stream, int32_t time_ms);

/* Host arrays, which last until the stream is next read. */
struct event_window {
    struct event *events;
    int32_t *times_ms;
    int64_t count;
};

/* The events in [start_ms, end_ms). */
int event_stream_read(struct event_stream *stream, int32_t start_ms, int32_t end_ms,
                      struct event_window *window, struct error *err);
