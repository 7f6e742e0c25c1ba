/* Tables with which a kernel goes from crystal pairs to sinogram bins and back. */
#pragma once

#include "core/pool.h"
#include "projectors/geometry/event.h"
#include "projectors/geometry/sinogram_shape.h"

BEGIN_C_DECLS

struct ring_pair {
    int16_t ring[2];
};

/* Small enough to pass to a kernel by value; the arrays are on the device. */
struct bin_map {
    int rings, crystals_per_ring;
    int view_mashing, views, tangential_bins, planes;
    const int32_t *plane_of_rings; /* [ring 1][ring 2]; -1 outside the sinogram */
    /* Plane p holds pairs[first_pair[p]] to pairs[first_pair[p + 1] - 1]: those of real rings. */
    const int32_t *first_pair;
    const struct ring_pair *pairs;
    const uint8_t *position_is_real, *ring_is_real;
};

/* The arrays belong to `pool`. */
int bin_map_build(const struct scanner *scanner, const struct sinogram_shape *shape,
                  struct pool *pool, struct bin_map *map, struct error *err);

struct bin {
    int view, tangential; /* the view is a mashed one */
    int plane;            /* -1 if the event lies outside the sinogram */
    int tof_bin;          /* signed, positive towards the line's first end */
};

PORTABLE struct bin bin_of_event(const struct bin_map *map, struct event event)
{
    const int n = map->crystals_per_ring;
    const struct chord chord =
        chord_of_positions(n, map->tangential_bins, event.crystal[0] % n, event.crystal[1] % n);
    const int ring1 = (chord.swapped ? event.crystal[1] : event.crystal[0]) / n;
    const int ring2 = (chord.swapped ? event.crystal[0] : event.crystal[1]) / n;
    const struct bin bin = {
        chord.view / map->view_mashing,
        chord.tangential,
        chord.tangential < 0 ? -1 : map->plane_of_rings[ring1 * map->rings + ring2],
        chord.swapped ? -event.tof_bin : event.tof_bin,
    };

    return bin;
}

/* The inverse of bin_of_event, for a bin that holds one pair of real crystals. */
PORTABLE struct event event_of_bin(const struct bin_map *map, struct bin bin)
{
    const int n = map->crystals_per_ring;
    const struct ring_pair rings = map->pairs[map->first_pair[bin.plane]];
    int position[2];

    chord_positions(n, map->tangential_bins, bin.view, bin.tangential, position);
    const struct event event = {{rings.ring[0] * n + position[0], rings.ring[1] * n + position[1]},
                                bin.tof_bin};
    return event;
}

/* The bin of element `index` in an array for `views` with `slices` values for each line. */
PORTABLE struct bin bin_of_index(const struct bin_map *map, struct view_range views, int slices,
                                 int64_t index)
{
    const int64_t row = index / map->planes;
    const int chord = (int)(row / slices);
    const struct bin bin = {
        views.first + chord / map->tangential_bins * views.stride,
        chord % map->tangential_bins,
        (int)(index - row * map->planes),
        (int)(row - (int64_t)chord * slices) - slices / 2,
    };

    return bin;
}

/* The inverse of bin_of_index; -1 if the array does not hold the bin. One slice holds all times. */
PORTABLE int64_t bin_index(const struct bin_map *map, struct view_range views, int slices,
                           struct bin bin)
{
    const int offset = bin.view - views.first, slice = slices > 1 ? bin.tof_bin + slices / 2 : 0;

    if (bin.plane < 0 || offset < 0 || offset % views.stride != 0 ||
        offset / views.stride >= views.count || slice < 0 || slice >= slices)
        return -1;
    const int64_t chord = (int64_t)(offset / views.stride) * map->tangential_bins + bin.tangential;
    return (chord * slices + slice) * map->planes + bin.plane;
}

/* Whether a bin holds the event and both its crystals are real. */
PORTABLE bool event_is_recorded(const struct bin_map *map, struct event event)
{
    const int n = map->crystals_per_ring;

    return bin_of_event(map, event).plane >= 0 && map->position_is_real[event.crystal[0] % n] &&
           map->position_is_real[event.crystal[1] % n] && map->ring_is_real[event.crystal[0] / n] &&
           map->ring_is_real[event.crystal[1] / n];
}

/* How many pairs of real crystals a bin holds. */
PORTABLE int bin_real_pairs(const struct bin_map *map, struct bin bin)
{
    int chords = 0;

    for (int k = 0; k < map->view_mashing; k++) {
        int position[2];
        chord_positions(map->crystals_per_ring, map->tangential_bins,
                        bin.view * map->view_mashing + k, bin.tangential, position);
        chords += map->position_is_real[position[0]] && map->position_is_real[position[1]];
    }
    return chords * (map->first_pair[bin.plane + 1] - map->first_pair[bin.plane]);
}

END_C_DECLS
