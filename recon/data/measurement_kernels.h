#ifndef PETRECON_RECON_DATA_MEASUREMENT_KERNELS_H
#define PETRECON_RECON_DATA_MEASUREMENT_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/bin_map.h"
#include "recon/data/holdout.h"
#include "recon/model/model_values.h"

struct count_dead_bins_args {
    struct model_values model;
};

PORTABLE double count_dead_bins_item(const struct count_dead_bins_args *args, int64_t i)
{
    return !model_is_live(&args->model, i, model_gain(&args->model, i));
}
PARALLEL_SUM(count_dead_bins)

struct prepare_counts_args {
    struct model_values model;
    float *counts;
};

/* Empties the dead bins, and sums counts * log(gain). */
PORTABLE double prepare_counts_item(const struct prepare_counts_args *args, int64_t i)
{
    if (args->counts[i] == 0)
        return 0;

    const float gain = model_gain(&args->model, i);
    if (model_is_live(&args->model, i, gain))
        return args->counts[i] * logf(gain);
    args->counts[i] = 0;
    return 0;
}
PARALLEL_SUM(prepare_counts)

struct prepare_offsets_args {
    struct model_values model;
    float *offset;
};

/* Sums the background in counts. */
PORTABLE double prepare_offsets_item(const struct prepare_offsets_args *args, int64_t i)
{
    const float gain = model_gain(&args->model, i);

    args->offset[i] =
        model_is_live(&args->model, i, gain) ? model_offset(&args->model, i, gain) : 0;
    return gain * args->offset[i];
}
PARALLEL_SUM(prepare_offsets)

struct screen_events_args {
    struct bin_map map; /* all zeros for a table of crystals */
    int tof_bins;
    struct event stand_in;
    struct event *events;
    float *offset;
};

/* Marks the events that the layout does not record, and hides them from the terms. */
PORTABLE void screen_events_item(const struct screen_events_args *args, int64_t i)
{
    const struct event event = args->events[i];
    const bool recorded = (args->map.rings > 0 ? event_is_recorded(&args->map, event)
                                               : event.crystal[0] != event.crystal[1]) &&
                          max_int(event.tof_bin, -event.tof_bin) <= args->tof_bins / 2;

    args->offset[i] = recorded ? 0.0f : -1.0f;
    if (!recorded)
        args->events[i] = args->stand_in;
}
PARALLEL_FOR(screen_events)

struct add_poses_args {
    const int32_t *poses;
    struct event *events;
};

PORTABLE void add_poses_item(const struct add_poses_args *args, int64_t i)
{
    args->events[i] = event_with_pose(args->events[i], args->poses[i]);
}
PARALLEL_FOR(add_poses)

struct prepare_events_args {
    struct model_values model;
    struct holdout holdout;
    int64_t first;        /* the number of the first event in the scan */
    const float *weights; /* or NULL */
    float *offset;
    float *factor; /* or NULL */
};

/* Sums log(gain) over the events that are taken. */
PORTABLE double prepare_events_item(const struct prepare_events_args *args, int64_t i)
{
    const float gain = model_gain(&args->model, i);
    const bool live = args->offset[i] == 0 && model_is_live(&args->model, i, gain);

    args->offset[i] = live ? model_offset(&args->model, i, gain) : -1;
    if (args->factor)
        args->factor[i] = live ? sliced_value(&args->model.factor, i, 1) : 0;
    return live && holdout_takes_event(&args->holdout, args->first + i)
               ? (args->weights ? args->weights[i] : 1) * logf(gain)
               : 0;
}
PARALLEL_SUM(prepare_events)

#endif
