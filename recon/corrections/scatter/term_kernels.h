#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_TERM_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_TERM_KERNELS_H

#include "core/parallel.h"
#include "recon/corrections/chord_walk.h"
#include "recon/corrections/scatter/stand_in.h"

struct scatter_views_args {
    struct chord_walk walk;
    struct scatter_table table;
    struct line_places places;
    const float *efficiency; /* or NULL */
    int efficiency_slices, bins;
    float *values;
};

PORTABLE void scatter_views_item(const struct scatter_views_args *args, int64_t i)
{
    const struct chord_share share = chord_walk_share(&args->walk, i);
    const struct between *ends =
        args->places.chord_ends[share.view * args->walk.map.tangential_bins + share.tangential];
    const struct chord_corners corners = chord_corners_of(&args->table, ends[0], ends[1]);
    const int planes = args->walk.map.planes;

    for (int slice = 0; slice < args->bins; slice++) {
        float *values = args->values + (share.chord * args->bins + slice) * planes;
        const int64_t row =
            args->efficiency_slices > 1 ? share.chord * args->bins + slice : share.chord;

        for (int plane = share.first_plane; plane < planes; plane += args->walk.lanes)
            values[plane] = (args->efficiency ? args->efficiency[row * planes + plane] : 1) *
                            scatter_of_bin(&args->table, &corners, args->bins, (float)slice,
                                           args->places.plane_ends[plane][0],
                                           args->places.plane_ends[plane][1]);
    }
}
PARALLEL_FOR(scatter_views)

struct scatter_events_args {
    struct scatter_table table;
    int crystals_per_ring, bins;
    const struct between *positions, *rings;
    struct table_lines lines; /* for a table of crystals, in place of those */
    float bin_mm;
    const struct event *events;
    bool multiply; /* the values, rather than overwrite them */
    float *values;
};

PORTABLE void scatter_events_item(const struct scatter_events_args *args, int64_t i)
{
    const struct coarse_detectors *detectors = &args->table.detectors;
    const struct event event = args->events[i];
    const int n = args->crystals_per_ring, middle_bin = args->bins / 2;
    float bin = args->bins > 1 ? (float)(event.tof_bin + middle_bin) : 0;
    struct between around[2], along[2];

    if (args->lines.crystal_mm) {
        const struct cylinder_line line =
            cylinder_line_of(&args->lines, event.crystal[0], event.crystal[1]);

        /* The ends of a line that misses the cylinder coincide, and so have no scatter. */
        for (int end = 0; end < 2; end++) {
            around[end] = coarse_place_around(detectors, line.end_mm[end][0], line.end_mm[end][1]);
            along[end] = coarse_place_along(detectors, line.end_mm[end][2]);
        }
        bin += args->bins > 1 ? line.shift_mm / args->bin_mm : 0;
    } else {
        for (int end = 0; end < 2; end++) {
            around[end] = args->positions[event.crystal[end] % n];
            along[end] = args->rings[event.crystal[end] / n];
        }
    }

    const struct chord_corners corners = chord_corners_of(&args->table, around[0], around[1]);
    args->values[i] = (args->multiply ? args->values[i] : 1) *
                      scatter_of_bin(&args->table, &corners, args->bins, bin, along[0], along[1]);
}
PARALLEL_FOR(scatter_events)

#endif
