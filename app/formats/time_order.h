/* Finds a window's records in a block of list mode without reading the others. A block that is not
 * in order of time is sorted when a window first cuts it. */
#pragma once

#include "app/formats/listmode_format.h"
#include "core/pool.h"

struct time_order {
    /* Gives the times of some of the file's records. */
    void (*read_times)(const void *file, int64_t first, int count, double *times_ms);
    const void *file;
    uint8_t *states;   /* one for each block */
    uint16_t *by_time; /* for each sorted block, its records; the pages of others stay untouched */
};

/* Set the first two members before. */
int time_order_build(struct time_order *order, int64_t records, struct pool *pool,
                     struct error *err);

/* The records of a block that lie in a window. */
struct window_records {
    int count;
    int first;             /* if they are a run */
    const uint16_t *items; /* if they are not; in order of time */
};

/* One thread at a time may make the first call for a block. */
struct window_records time_order_find(const struct time_order *order,
                                      const struct listmode_block *block, int64_t start_ms,
                                      int64_t end_ms);

/* For records that are not a run: lists them in the file's order. */
void window_records_list(struct window_records records, uint16_t *in_order);
