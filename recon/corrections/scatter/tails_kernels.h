#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_TAILS_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_TAILS_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/bin_map.h"

/* The body is projected as an absorber with this optical depth for each voxel, and a line that
 * crosses less than half a voxel is a tail. */
#define BODY_DEPTH_PER_VOXEL 0.01f
#define TAIL_SURVIVAL (1 - BODY_DEPTH_PER_VOXEL / 2)

/* An array for some views; with NULL values, ones. */
struct sliced_views {
    const float *values;
    int slices;
};

/* An item sums one plane over every `groups`th chord, so that the order of the sums is fixed. */
struct tail_sum_args {
    int planes, groups;
    int64_t chords;
    struct sliced_views summed, efficiency;
    bool times_efficiency;
    const float *survival; /* NULL if there are no tails */
    double (*sums)[2];     /* [group][plane]: all lines, and tails; added to */
};

PORTABLE float sum_of_slices(struct sliced_views views, int planes, int64_t chord, int plane)
{
    float sum = 0;

    if (!views.values)
        return (float)views.slices;
    for (int slice = 0; slice < views.slices; slice++)
        sum += views.values[(chord * views.slices + slice) * planes + plane];
    return sum;
}

PORTABLE void tail_sum_item(const struct tail_sum_args *args, int64_t i)
{
    const int planes = args->planes, plane = (int)(i % planes);
    const float per_slice = 1 / (float)args->efficiency.slices;
    double all = 0, tails = 0;

    for (int64_t chord = i / planes; chord < args->chords; chord += args->groups) {
        const float efficiency = sum_of_slices(args->efficiency, planes, chord, plane) * per_slice;
        const float weight = args->times_efficiency ? efficiency : (float)(efficiency > 0);
        const float value = weight * sum_of_slices(args->summed, planes, chord, plane);

        all += value;
        if (args->survival && args->survival[chord * planes + plane] > TAIL_SURVIVAL)
            tails += value;
    }
    args->sums[i][0] += all;
    args->sums[i][1] += tails;
}
PARALLEL_FOR(tail_sum)

struct tail_count_args {
    struct bin_map map;
    int tof_bins;
    const struct event *events;
    const float *efficiency, *survival; /* NULL as above */
    int64_t (*counts)[2];               /* [plane]: other lines, and tails */
};

PORTABLE void tail_count_item(const struct tail_count_args *args, int64_t i)
{
    const struct event event = args->events[i];
    const int plane = bin_of_event(&args->map, event).plane, last_bin = args->tof_bins / 2;
    const bool in_time =
        args->tof_bins == 0 || (event.tof_bin >= -last_bin && event.tof_bin <= last_bin);

    if (plane >= 0 && in_time && (!args->efficiency || args->efficiency[i] > 0))
        atomic_add_int64(&args->counts[plane][args->survival && args->survival[i] > TAIL_SURVIVAL],
                         1);
}
PARALLEL_FOR(tail_count)

#endif
