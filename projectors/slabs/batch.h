/* What a batch of events holds once it is sorted for the slab method.
 *
 * A slab is SLAB_PLANES consecutive planes across an event's dominant axis; u and v are the other
 * two axes, as in joseph.h. Events are sorted so that those which cross one tile of one slab lie
 * together. A job brings that tile close to the processor and streams those events past it. */
#pragma once

#include "core/portable.h"

enum {
    SLAB_PLANES = 8,
    SLAB_MAX_SIZE = 4096, /* of a grid, along any axis */
};

/* In voxels, u = u_at_zero + plane * u_slope, and v likewise. */
struct __attribute__((aligned(16))) slab_line {
    float u_at_zero, u_slope, v_at_zero, v_slope;
};

/* The planes in which an event has a sample; none if first > last. */
struct __attribute__((aligned(8))) slab_window {
    float centre; /* of the TOF bin, as a plane coordinate */
    uint32_t planes;
};

PORTABLE struct slab_window slab_window_of(float centre, int dominant, int first, int last)
{
    const struct slab_window window = {centre, (uint32_t)(last << 16 | dominant << 14 | first)};

    return window;
}

PORTABLE int slab_dominant(struct slab_window window)
{
    return (int)(window.planes >> 14 & 3);
}

PORTABLE int slab_first(struct slab_window window)
{
    return (int)(window.planes & 0x3fff);
}

PORTABLE int slab_last(struct slab_window window)
{
    return (int)(window.planes >> 16);
}

/* Consecutive events. Events without samples are in no chunk. */
struct slab_chunk {
    int32_t first, count;
    int32_t jobs; /* 0 if the events are too sparse for tiles, and are traced one by one */
};

/* Every event of a chunk that crosses a slab is in one job; a few others may be too. */
struct slab_job {
    int32_t first, count, chunk;
    int16_t axis, first_plane;
    int16_t origin[2]; /* the tile's first u and v, which may lie outside the grid */
};

struct slab_counts {
    int32_t chunks, jobs;
    int32_t events; /* in chunks; the others come last */
};

/* Points into the bytes of a batch. */
struct slab_batch {
    int64_t events;
    struct slab_counts *counts;
    struct slab_line *lines;
    struct slab_window *windows;
    struct slab_chunk *chunks;
    struct slab_job *jobs;
};
