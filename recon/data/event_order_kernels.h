#ifndef PETRECON_RECON_DATA_EVENT_ORDER_KERNELS_H
#define PETRECON_RECON_DATA_EVENT_ORDER_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/event.h"

/* Where a batch's events wait to be sorted. */
struct unsorted_batch {
    float *offsets;
    struct event *events;
    float *factors;
};

/* Deals a run of the events that are taken to their batches: see recon/model/batches.h. A round
 * gives one event to each subset of each rank. */
struct deal_events_args {
    const struct event *events;
    const float *offsets;
    const float *factors;  /* or NULL */
    const uint32_t *taken; /* where each of the run is in those arrays; NULL if all are taken */
    int64_t first, count;  /* of the run, among all that are taken */
    int64_t first_round, rounds;
    int64_t round_events, rank_start; /* the latter within a round */
    int64_t most;
    int per_subset;
    const struct unsorted_batch *batches;
};

/* Neighbouring items write neighbouring events of one batch. Counts those that are live. */
PORTABLE double deal_events_item(const struct deal_events_args *args, int64_t i)
{
    const int64_t subset = i / args->rounds, round = args->first_round + i % args->rounds;
    const int64_t n = round * args->round_events + args->rank_start + subset - args->first;

    if (n < 0 || n >= args->count)
        return 0;

    const int64_t from = args->taken ? args->taken[n] : n, to = round % args->most;
    const struct unsorted_batch batch =
        args->batches[subset * args->per_subset + round / args->most];
    batch.events[to] = args->events[from];
    batch.offsets[to] = args->offsets[from];
    if (args->factors)
        batch.factors[to] = args->factors[from];
    return args->offsets[from] >= 0;
}
PARALLEL_SUM(deal_events)

/* Brings a value for each event into the order of a sorted batch. */
struct reorder_values_args {
    const float *values;
    const uint32_t *order;
    float *sorted;
};

PORTABLE void reorder_values_item(const struct reorder_values_args *args, int64_t i)
{
    args->sorted[i] = args->values[args->order[i]];
}
PARALLEL_FOR(reorder_values)

#endif
