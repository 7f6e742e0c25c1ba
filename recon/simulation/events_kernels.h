#ifndef PETRECON_RECON_SIMULATION_EVENTS_KERNELS_H
#define PETRECON_RECON_SIMULATION_EVENTS_KERNELS_H

#include "core/parallel.h"
#include "core/random.h"
#include "projectors/geometry/bin_map.h"

enum {
    RUN_BINS = 128, /* which one item lists */
    PACKED_CRYSTAL_BITS = 26,
    PACKED_TOF_OFFSET = 2048,
};

PORTABLE uint64_t event_pack(struct event event)
{
    return (uint64_t)event.crystal[0] | (uint64_t)event.crystal[1] << PACKED_CRYSTAL_BITS |
           (uint64_t)(event.tof_bin + PACKED_TOF_OFFSET) << 2 * PACKED_CRYSTAL_BITS;
}

PORTABLE struct event event_unpack(uint64_t packed)
{
    const uint64_t mask = ((uint64_t)1 << PACKED_CRYSTAL_BITS) - 1;
    const struct event event = {
        {(int32_t)(packed & mask), (int32_t)(packed >> PACKED_CRYSTAL_BITS & mask)},
        (int32_t)(packed >> 2 * PACKED_CRYSTAL_BITS) - PACKED_TOF_OFFSET};

    return event;
}

struct list_table_bins_args {
    int64_t first;
    int crystals, slices;
    struct event *events;
};

PORTABLE void list_table_bins_item(const struct list_table_bins_args *args, int64_t i)
{
    const int64_t bin = args->first + i;

    args->events[i] = event_of_crystal_pair(args->crystals, bin / args->slices,
                                            (int)(bin % args->slices) - args->slices / 2);
}
PARALLEL_FOR(list_table_bins)

struct count_runs_args {
    const float *counts;
    int64_t bins;
    int64_t *totals;
};

PORTABLE void count_runs_item(const struct count_runs_args *args, int64_t run)
{
    const int64_t end = min_int64((run + 1) * RUN_BINS, args->bins);
    int64_t total = 0;

    for (int64_t i = run * RUN_BINS; i < end; i++)
        total += (int64_t)args->counts[i];
    args->totals[run] = total;
}
PARALLEL_FOR(count_runs)

struct list_runs_args {
    const float *counts;
    int64_t bins;
    const int64_t *firsts;          /* of each run, in `packed` */
    const struct event *table_bins; /* NULL for these views: */
    struct bin_map map;
    struct view_range views;
    int slices;
    int spread_slices; /* over which a count without TOF is spread; else 1 */
    uint64_t seed;
    uint64_t *packed;
};

PORTABLE struct event event_of_listed_bin(const struct list_runs_args *args, int64_t i)
{
    if (args->table_bins)
        return args->table_bins[i];
    return event_of_bin(&args->map, bin_of_index(&args->map, args->views, args->slices, i));
}

PORTABLE void list_runs_item(const struct list_runs_args *args, int64_t run)
{
    const int64_t end = min_int64((run + 1) * RUN_BINS, args->bins);
    const int spread = args->spread_slices;
    int64_t next = args->firsts[run];

    for (int64_t i = run * RUN_BINS; i < end; i++) {
        if (args->counts[i] < 1)
            continue;
        struct event event = event_of_listed_bin(args, i);

        for (int64_t left = (int64_t)args->counts[i]; left > 0; left--, next++) {
            if (spread > 1) {
                struct random random = random_stream(args->seed, (uint64_t)next);
                event.tof_bin = (int)(random_uniform(&random) * spread) - spread / 2;
            }
            args->packed[next] = event_pack(event);
        }
    }
}
PARALLEL_FOR(list_runs)

/* A permutation of 0 to count - 1 that needs no table. Each step is one-to-one on numbers of `bits`
 * bits, and repeating them until the result is below `count` keeps that so. */
struct shuffle {
    int64_t count;
    int bits;
    uint64_t keys[4];
};

PORTABLE int64_t shuffled(const struct shuffle *shuffle, int64_t index)
{
    const uint64_t mask = ((uint64_t)1 << shuffle->bits) - 1;
    uint64_t x = (uint64_t)index;

    do {
        for (int n = 0; n < COUNT_OF(shuffle->keys); n++) {
            x = (x + shuffle->keys[n]) * 0xbf58476d1ce4e5b9U & mask;
            x ^= x >> (shuffle->bits + 1) / 2;
        }
    } while (x >= (uint64_t)shuffle->count);
    return (int64_t)x;
}

struct pick_events_args {
    struct shuffle shuffle;
    const uint64_t *packed;
    int64_t first;
    struct event *events;
};

PORTABLE void pick_events_item(const struct pick_events_args *args, int64_t i)
{
    args->events[i] = event_unpack(args->packed[shuffled(&args->shuffle, args->first + i)]);
}
PARALLEL_FOR(pick_events)

#endif
