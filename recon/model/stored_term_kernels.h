#ifndef PETRECON_RECON_MODEL_STORED_TERM_KERNELS_H
#define PETRECON_RECON_MODEL_STORED_TERM_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/bin_map.h"

struct invert_factors_args {
    float *values;
};

PORTABLE void invert_factors_item(const struct invert_factors_args *args, int64_t i)
{
    const float factor = args->values[i], inverse = 1 / factor;

    args->values[i] = factor > 0 && factor < 1e19f && isfinite(inverse) ? inverse : 0;
}
PARALLEL_FOR(invert_factors)

/* Some views of a stored sinogram, on the device. */
struct stored_views {
    struct bin_map map;
    struct view_range views;
    const float *values;
    int slices;
    bool is_mean;
};

/* Leaves `value` alone if the event lies in another view. */
PORTABLE void stored_look_up(const struct stored_views *stored, struct event event, float *value)
{
    const struct bin bin = bin_of_event(&stored->map, event);
    const int64_t index = bin_index(&stored->map, stored->views, stored->slices, bin);

    if (index >= 0) {
        const int pairs = stored->is_mean ? 1 : bin_real_pairs(&stored->map, bin);
        *value = pairs > 0 ? stored->values[index] / (float)pairs : 0;
    }
}

struct look_up_events_args {
    struct stored_views stored;
    const struct event *events;
    float *values;
};

PORTABLE void look_up_events_item(const struct look_up_events_args *args, int64_t i)
{
    stored_look_up(&args->stored, args->events[i], &args->values[i]);
}
PARALLEL_FOR(look_up_events)

struct locate_in_stored_args {
    struct stored_views stored; /* without values */
    const struct event *events;
    int64_t *bins;
};

PORTABLE void locate_in_stored_item(const struct locate_in_stored_args *args, int64_t i)
{
    const struct stored_views *stored = &args->stored;

    args->bins[i] = bin_index(&stored->map, stored->views, stored->slices,
                              bin_of_event(&stored->map, args->events[i]));
}
PARALLEL_FOR(locate_in_stored)

struct share_among_pairs_args {
    struct bin_map map;
    const struct event *events;
    float *values; /* from that of the event's bin to that of its crystal pair */
};

PORTABLE void share_among_pairs_item(const struct share_among_pairs_args *args, int64_t i)
{
    const struct bin bin = bin_of_event(&args->map, args->events[i]);
    const int pairs = bin.plane < 0 ? 0 : bin_real_pairs(&args->map, bin);

    args->values[i] = pairs > 0 ? args->values[i] / (float)pairs : 0;
}
PARALLEL_FOR(share_among_pairs)

struct look_up_view_args {
    struct stored_views stored;
    struct bin_map map; /* not compressed: a bin is one crystal pair */
    struct view_range view;
    float *values;
};

PORTABLE void look_up_view_item(const struct look_up_view_args *args, int64_t i)
{
    const struct bin_map *map = &args->map;
    const struct bin bin = bin_of_index(map, args->view, args->stored.slices, i);

    args->values[i] = 0;
    if (bin_real_pairs(map, bin) > 0)
        stored_look_up(&args->stored, event_of_bin(map, bin), &args->values[i]);
}
PARALLEL_FOR(look_up_view)

#endif
