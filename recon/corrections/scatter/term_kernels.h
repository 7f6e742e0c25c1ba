#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_TERM_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_TERM_KERNELS_H

#include "core/parallel.h"
#include "recon/corrections/chord_walk.h"
#include "recon/corrections/scatter/table.h"

struct scatter_views_args {
    struct chord_walk walk;
    struct scatter_table table;
    struct line_places places;
    const float *efficiency; /* or NULL */
    int efficiency_slices;
    float *values;
};

PORTABLE void scatter_views_item(const struct scatter_views_args *args, int64_t i)
{
    const struct chord_share share = chord_walk_share(&args->walk, i);
    const struct between *ends =
        args->places.chord_ends[share.view * args->walk.map.tangential_bins + share.tangential];
    const struct chord_corners corners = chord_corners_of(&args->table, ends[0], ends[1]);
    const int planes = args->walk.map.planes;

    for (int slice = 0; slice < args->table.slices; slice++) {
        float *values = args->values + (share.chord * args->table.slices + slice) * planes;
        const int64_t row =
            args->efficiency_slices > 1 ? share.chord * args->table.slices + slice : share.chord;

        for (int plane = share.first_plane; plane < planes; plane += args->walk.lanes)
            values[plane] = (args->efficiency ? args->efficiency[row * planes + plane] : 1) *
                            scatter_of_line(&corners, args->table.detectors.rings, slice,
                                            args->places.plane_ends[plane][0],
                                            args->places.plane_ends[plane][1]);
    }
}
PARALLEL_FOR(scatter_views)

struct scatter_events_args {
    struct scatter_table table;
    int crystals_per_ring;
    const struct between *positions, *rings;
    const struct event *events;
    bool multiply; /* the values, rather than overwrite them */
    float *values;
};

PORTABLE void scatter_events_item(const struct scatter_events_args *args, int64_t i)
{
    const struct event event = args->events[i];
    const int n = args->crystals_per_ring, slices = args->table.slices;
    const struct chord_corners corners = chord_corners_of(
        &args->table, args->positions[event.crystal[0] % n], args->positions[event.crystal[1] % n]);

    args->values[i] =
        (args->multiply ? args->values[i] : 1) *
        scatter_of_line(&corners, args->table.detectors.rings,
                        slices > 1 ? event.tof_bin + slices / 2 : 0,
                        args->rings[event.crystal[0] / n], args->rings[event.crystal[1] / n]);
}
PARALLEL_FOR(scatter_events)

#endif
