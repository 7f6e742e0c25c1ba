#ifndef PETRECON_RECON_CORRECTIONS_PAIR_PRODUCT_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_PAIR_PRODUCT_KERNELS_H

#include "core/parallel.h"
#include "recon/corrections/chord_walk.h"

/* As struct pair_factors, but on the device and never NULL. */
struct pair_tables {
    const float *crystal; /* [position][ring]; 0 for a virtual crystal */
    const float *ring_pair, *radial, *chord;
};

struct pair_product_views_args {
    struct chord_walk walk;
    struct pair_tables tables;
    float *values;
};

/* The ring pairs of a plane all have the same sum, and so the same radial factor. */
PORTABLE float pair_product_of_plane(const struct bin_map *map, const float *ring_pair,
                                     const float *radial, const float *end1, const float *end2,
                                     int plane)
{
    float sum = 0;
    int ring_sum = 0;

    for (int n = map->first_pair[plane]; n < map->first_pair[plane + 1]; n++) {
        const int r1 = map->pairs[n].ring[0], r2 = map->pairs[n].ring[1];
        sum += end1[r1] * end2[r2] * ring_pair[r1 * map->rings + r2];
        ring_sum = r1 + r2;
    }
    return sum * radial[ring_sum];
}

PORTABLE void pair_product_views_item(const struct pair_product_views_args *args, int64_t i)
{
    const struct bin_map *map = &args->walk.map;
    const struct pair_tables *tables = &args->tables;
    const struct chord_share share = chord_walk_share(&args->walk, i);
    const float *radial = tables->radial + (int64_t)share.tangential * (2 * map->rings - 1);
    float *values = args->values + share.chord * map->planes;

    for (int k = 0; k < map->view_mashing; k++) {
        const int view = share.view * map->view_mashing + k;
        const float factor = tables->chord[view * map->tangential_bins + share.tangential];
        int position[2];

        chord_positions(map->crystals_per_ring, map->tangential_bins, view, share.tangential,
                        position);
        const float *end1 = tables->crystal + (int64_t)position[0] * map->rings;
        const float *end2 = tables->crystal + (int64_t)position[1] * map->rings;
        for (int plane = share.first_plane; plane < map->planes; plane += args->walk.lanes)
            values[plane] =
                (k > 0 ? values[plane] : 0) +
                factor * pair_product_of_plane(map, tables->ring_pair, radial, end1, end2, plane);
    }
}
PARALLEL_FOR(pair_product_views)

struct pair_product_events_args {
    struct bin_map map;
    struct pair_tables tables;
    const struct event *events;
    float *values;
};

PORTABLE void pair_product_events_item(const struct pair_product_events_args *args, int64_t i)
{
    const struct pair_tables *tables = &args->tables;
    const int n = args->map.crystals_per_ring, rings = args->map.rings;
    const int a = args->events[i].crystal[0], b = args->events[i].crystal[1];
    const struct chord chord = chord_of_positions(n, args->map.tangential_bins, a % n, b % n);
    const int r1 = (chord.swapped ? b : a) / n, r2 = (chord.swapped ? a : b) / n;

    args->values[i] =
        chord.tangential < 0
            ? 0
            : tables->crystal[a % n * rings + a / n] * tables->crystal[b % n * rings + b / n] *
                  tables->ring_pair[r1 * rings + r2] *
                  tables->radial[chord.tangential * (2 * rings - 1) + r1 + r2] *
                  tables->chord[chord.view * args->map.tangential_bins + chord.tangential];
}
PARALLEL_FOR(pair_product_events)

#endif
