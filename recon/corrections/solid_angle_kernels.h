#ifndef PETRECON_RECON_CORRECTIONS_SOLID_ANGLE_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SOLID_ANGLE_KERNELS_H

#include "core/parallel.h"
#include "recon/corrections/chord_walk.h"

struct solid_angle_tables {
    const float (*crystal_mm)[3], (*face_mm2)[3];
    float scale;
};

/* The formula needs faces that are small against their distance, which fails only for crystals that
 * meet in a corner. The cap keeps those from setting the scale of a back projection. */
PORTABLE float solid_angle_of_pair(const struct solid_angle_tables *tables, int a, int b)
{
    const float *p = tables->crystal_mm[a], *q = tables->crystal_mm[b];
    const float *m = tables->face_mm2[a], *n = tables->face_mm2[b];
    const float x = p[0] - q[0], y = p[1] - q[1], z = p[2] - q[2];
    const float square = x * x + y * y + z * z;
    const float seen = -(m[0] * x + m[1] * y + m[2] * z) * (n[0] * x + n[1] * y + n[2] * z);
    const float value = tables->scale * seen / (square * square + 1e-12f);

    return value < 1e-6f ? 0 : value < 16 ? value : 16;
}

struct solid_angle_events_args {
    struct solid_angle_tables tables;
    const struct event *events;
    float *values;
};

PORTABLE void solid_angle_events_item(const struct solid_angle_events_args *args, int64_t i)
{
    args->values[i] =
        solid_angle_of_pair(&args->tables, args->events[i].crystal[0], args->events[i].crystal[1]);
}
PARALLEL_FOR(solid_angle_events)

struct solid_angle_views_args {
    struct chord_walk walk;
    struct solid_angle_tables tables;
    float *values;
};

PORTABLE void solid_angle_views_item(const struct solid_angle_views_args *args, int64_t i)
{
    const struct bin_map *map = &args->walk.map;
    const struct chord_share share = chord_walk_share(&args->walk, i);
    const int around = map->crystals_per_ring;
    float *values = args->values + share.chord * map->planes;

    for (int k = 0; k < map->view_mashing; k++) {
        int position[2];

        chord_positions(around, map->tangential_bins, share.view * map->view_mashing + k,
                        share.tangential, position);
        for (int plane = share.first_plane; plane < map->planes; plane += args->walk.lanes) {
            float sum = k > 0 ? values[plane] : 0;

            for (int n = map->first_pair[plane]; n < map->first_pair[plane + 1]; n++)
                sum +=
                    solid_angle_of_pair(&args->tables, map->pairs[n].ring[0] * around + position[0],
                                        map->pairs[n].ring[1] * around + position[1]);
            values[plane] = sum;
        }
    }
}
PARALLEL_FOR(solid_angle_views)

#endif
