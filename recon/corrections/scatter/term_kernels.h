#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_TERM_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_TERM_KERNELS_H

#include "core/parallel.h"
#include "recon/corrections/chord_walk.h"
#include "recon/corrections/scatter/table.h"

/* A place between coarse position, or ring, `low` and the next. */
struct between {
    int low;
    float fraction;
};

/* The four coarse chords around one of the data's. */
struct chord_corners {
    const float *values[4]; /* of slice 0 */
    float weight[4];
};

PORTABLE struct chord_corners chord_corners_of(const struct scatter_table *table,
                                               struct between first, struct between second)
{
    const int positions = table->detectors.positions;
    struct chord_corners corners;

    for (int n = 0; n < 4; n++) {
        corners.values[n] =
            table->values + scatter_table_index(table, (first.low + n / 2) % positions,
                                                (second.low + n % 2) % positions, 0);
        corners.weight[n] = (n / 2 ? first.fraction : 1 - first.fraction) *
                            (n % 2 ? second.fraction : 1 - second.fraction);
    }
    return corners;
}

PORTABLE float scatter_of_line(const struct chord_corners *corners, int rings, int slice,
                               struct between first, struct between second)
{
    const int offset = (slice * rings + first.low) * rings + second.low;
    float sum[4] = {0, 0, 0, 0};

    for (int n = 0; n < 4; n++)
        for (int k = 0; k < 4; k++)
            sum[k] += corners->weight[n] * corners->values[n][offset + k / 2 * rings + k % 2];
    const float low = sum[0] + second.fraction * (sum[1] - sum[0]);
    const float high = sum[2] + second.fraction * (sum[3] - sum[2]);
    return (1 - first.fraction) * low + first.fraction * high;
}

struct scatter_views_args {
    struct chord_walk walk;
    struct scatter_table table;
    const struct between (*chord_ends)[2], (*plane_ends)[2];
    const float *efficiency; /* or NULL */
    int efficiency_slices;
    float *values;
};

PORTABLE void scatter_views_item(const struct scatter_views_args *args, int64_t i)
{
    const struct chord_share share = chord_walk_share(&args->walk, i);
    const struct between *ends =
        args->chord_ends[share.view * args->walk.map.tangential_bins + share.tangential];
    const struct chord_corners corners = chord_corners_of(&args->table, ends[0], ends[1]);
    const int planes = args->walk.map.planes;

    for (int slice = 0; slice < args->table.slices; slice++) {
        float *values = args->values + (share.chord * args->table.slices + slice) * planes;
        const int64_t row =
            args->efficiency_slices > 1 ? share.chord * args->table.slices + slice : share.chord;

        for (int plane = share.first_plane; plane < planes; plane += args->walk.lanes)
            values[plane] = (args->efficiency ? args->efficiency[row * planes + plane] : 1) *
                            scatter_of_line(&corners, args->table.detectors.rings, slice,
                                            args->plane_ends[plane][0], args->plane_ends[plane][1]);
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
