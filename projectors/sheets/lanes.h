/* One chord on one CPU thread, with consecutive samples in the lanes of a vector. The build
 * compiles lanes.c once for each instruction set. */
#pragma once

#include "projectors/sheets/method.h"

enum {
    SHEET_MOST_LANES = 16,
    SHEET_ALIGNMENT = SHEET_MOST_LANES * sizeof(float),
};

/* A thread's own memory; all but the last array are aligned. A chunk is a vector's worth of
 * samples. */
struct sheet_scratch {
    float *sheet;       /* [chunk][row][lane] */
    float *tile;        /* one chunk as [lane][row] */
    float *tof_sums;    /* [bin][lane] */
    float *tof_weights; /* [chunk][bin that it reaches][lane] */
    int (*tof_bins)[2]; /* [chunk]: the first such bin, and one past the last */
};

/* With a row of zeros on each side; odd, so that chunks fall into different cache sets. */
static inline int sheet_padded_rows(const struct grid *grid)
{
    return (grid->size[2] + 2) | 1;
}

struct sheet_task {
    const struct sheet_geometry *geometry;
    const int32_t *order;
    struct sheet_chord chord;
    struct line_gains gains;
    int64_t first_line; /* the chord's, among the gains */
    struct sheet_scratch scratch;
};

struct sheet_lanes {
    /* Overwrites the chord's values. */
    void (*forward)(const struct sheet_task *task, const float *image, float *values);
    /* Overwrites the chord's sheet, which is [sample][z] with room for whole chunks. */
    void (*fill)(const struct sheet_task *task, const float *values, float *sheet);
};

extern const struct sheet_lanes sheet_lanes_portable, sheet_lanes_avx2, sheet_lanes_avx512;
