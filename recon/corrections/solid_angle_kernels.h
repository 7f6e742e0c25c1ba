#ifndef PETRECON_RECON_CORRECTIONS_SOLID_ANGLE_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SOLID_ANGLE_KERNELS_H

#include "core/parallel.h"
#include "recon/corrections/chord_walk.h"

struct solid_angle_tables {
    const float (*crystal_mm)[3], (*face_mm2)[3];
    float scale;
    /* With rings, a line's chord sets all but its rise. */
    const float *ring_z_mm;
    int real_ring;
};

/* The formula needs faces that are small against their distance, which fails only for crystals that
 * meet in a corner. The cap keeps those from setting the scale of a back projection. */
PORTABLE float solid_angle_of(float scaled_faces, float square_mm)
{
    const float value = scaled_faces / (square_mm * square_mm + 1e-12f);

    return value < 1e-6f ? 0 : value < 16 ? value : 16;
}

PORTABLE float solid_angle_of_pair(const struct solid_angle_tables *tables, int a, int b)
{
    const float *p = tables->crystal_mm[a], *q = tables->crystal_mm[b];
    const float *m = tables->face_mm2[a], *n = tables->face_mm2[b];
    const float x = p[0] - q[0], y = p[1] - q[1], z = p[2] - q[2];
    const float square = x * x + y * y + z * z;
    const float seen = -(m[0] * x + m[1] * y + m[2] * z) * (n[0] * x + n[1] * y + n[2] * z);

    return solid_angle_of(tables->scale * seen, square);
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
    const struct solid_angle_tables *tables = &args->tables;
    const struct chord_share share = chord_walk_share(&args->walk, i);
    const int around = map->crystals_per_ring;
    float *values = args->values + share.chord * map->planes;

    for (int k = 0; k < map->view_mashing; k++) {
        int position[2];

        chord_positions(around, map->tangential_bins, share.view * map->view_mashing + k,
                        share.tangential, position);

        const int a = tables->real_ring * around + position[0],
                  b = tables->real_ring * around + position[1];
        const float x = tables->crystal_mm[a][0] - tables->crystal_mm[b][0];
        const float y = tables->crystal_mm[a][1] - tables->crystal_mm[b][1];
        const float *m = tables->face_mm2[a], *n = tables->face_mm2[b];
        const float faces = tables->scale * -(m[0] * x + m[1] * y) * (n[0] * x + n[1] * y);
        for (int plane = share.first_plane; plane < map->planes; plane += args->walk.lanes) {
            float sum = k > 0 ? values[plane] : 0;

            for (int pair = map->first_pair[plane]; pair < map->first_pair[plane + 1]; pair++) {
                const struct ring_pair rings = map->pairs[pair];
                const float z = tables->ring_z_mm[rings.ring[0]] - tables->ring_z_mm[rings.ring[1]];

                sum += solid_angle_of(faces, x * x + y * y + z * z);
            }
            values[plane] = sum;
        }
    }
}
PARALLEL_FOR(solid_angle_views)

#endif
