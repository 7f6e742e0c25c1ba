/* How the kernels of the corrections share out a sinogram. A CPU thread takes all planes of a
 * chord and CUDA warps share them, so that a chord is set up once and writes are contiguous. */
#pragma once

#include "projectors/geometry/bin_map.h"

struct chord_walk {
    struct bin_map map;
    struct view_range views;
    int lanes; /* items for each chord */
};

/* An item's planes are first_plane, first_plane + lanes, ... */
struct chord_share {
    int64_t chord; /* within the views */
    int view, tangential, first_plane;
};

static inline struct chord_walk chord_walk_of(const struct backend *backend,
                                              const struct bin_map *map, struct view_range views)
{
    /* A long scanner comes a view at a time, whose chords alone would leave the card idle. */
    const int lanes = BACKEND_IS_CUDA(backend) ? 32 * max_int(1, map->planes / 1024) : 1;
    const struct chord_walk walk = {*map, views, lanes};

    return walk;
}

static inline int64_t chord_walk_items(const struct chord_walk *walk)
{
    return (int64_t)walk->views.count * walk->map.tangential_bins * walk->lanes;
}

PORTABLE struct chord_share chord_walk_share(const struct chord_walk *walk, int64_t item)
{
    const int chord = (int)(item / walk->lanes);
    const struct chord_share share = {
        chord,
        walk->views.first + chord / walk->map.tangential_bins * walk->views.stride,
        chord % walk->map.tangential_bins,
        (int)(item % walk->lanes),
    };

    return share;
}
