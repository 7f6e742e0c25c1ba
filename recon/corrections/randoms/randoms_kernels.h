#ifndef PETRECON_RECON_CORRECTIONS_RANDOMS_RANDOMS_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_RANDOMS_RANDOMS_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/bin_map.h"

struct fan_count_args {
    struct bin_map map;
    const float *live;
    const struct event *events;
    int64_t *fan_counts;
};

PORTABLE void fan_count_item(const struct fan_count_args *args, int64_t i)
{
    const struct event event = args->events[i];

    if (bin_of_event(&args->map, event).plane < 0 ||
        args->live[event.crystal[0]] * args->live[event.crystal[1]] == 0)
        return;
    atomic_add_int64(&args->fan_counts[event.crystal[0]], 1);
    atomic_add_int64(&args->fan_counts[event.crystal[1]], 1);
}
PARALLEL_FOR(fan_count)

struct line_ratio_args {
    const float *counts; /* `slices` for each line */
    int slices, planes;
    float *model; /* becomes the line's counts over the model, or 0 */
};

PORTABLE void line_ratio_item(const struct line_ratio_args *args, int64_t i)
{
    const int64_t first =
        args->slices > 1 ? i + i / args->planes * args->planes * (args->slices - 1) : i;
    float sum = 0;

    for (int slice = 0; slice < args->slices; slice++)
        sum += args->counts[first + (int64_t)slice * args->planes];
    args->model[i] = args->model[i] > 0 ? sum / args->model[i] : 0;
}
PARALLEL_FOR(line_ratio)

/* The back projection of line ratios to crystals. */
struct fan_gather_args {
    struct bin_map map;
    struct view_range views; /* with stride 1 */
    const float *ratios, *singles;
    double *fan_sums;    /* added to */
    bool until_positive; /* a crystal whose sum is positive gets no more */
};

PORTABLE float fan_of_chord(const struct fan_gather_args *args, struct chord chord, int ring,
                            int other_position)
{
    const struct bin_map *map = &args->map;
    const int view = chord.view / map->view_mashing - args->views.first;

    if (chord.tangential < 0 || view < 0 || view >= args->views.count)
        return 0;
    const float *ratios =
        args->ratios + ((int64_t)view * map->tangential_bins + chord.tangential) * map->planes;
    const int32_t *planes = map->plane_of_rings + (chord.swapped ? ring : ring * map->rings);
    const int64_t stride = chord.swapped ? map->rings : 1;
    float sum = 0;

    for (int other = 0; other < map->rings; other++)
        if (planes[other * stride] >= 0)
            sum += ratios[planes[other * stride]] *
                   args->singles[other * map->crystals_per_ring + other_position];
    return sum;
}

/* Items are [position][ring], so that neighbours read the same chords. */
PORTABLE void fan_gather_item(const struct fan_gather_args *args, int64_t i)
{
    const int n = args->map.crystals_per_ring;
    const int position = (int)i / args->map.rings, ring = (int)i % args->map.rings;
    const float own = args->singles[ring * n + position];
    double sum = 0;

    if (args->until_positive && args->fan_sums[ring * n + position] > 0)
        return;
    for (int other = 0; other < n && own > 0; other++)
        sum += fan_of_chord(args, chord_of_positions(n, args->map.tangential_bins, position, other),
                            ring, other);
    args->fan_sums[ring * n + position] += own * sum;
}
PARALLEL_FOR(fan_gather)

#endif
