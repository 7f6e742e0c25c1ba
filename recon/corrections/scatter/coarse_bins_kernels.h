#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_COARSE_BINS_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_COARSE_BINS_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/sinogram_shape.h"
#include "recon/corrections/scatter/coarse_map.h"

/* The values of some fine views. */
struct fine_values {
    const float *values;
    int slices;
};

/* An item is a coarse bin, from the coarse view of the first fine one. Each sum has one item, so
 * its order is fixed. */
struct sum_views_args {
    struct coarse_map map;
    int fine_tangential_bins, fine_planes;
    struct view_range views;
    struct fine_values summed, efficiency;
    float gain;
    float *sums; /* added to */
};

PORTABLE float sum_of_chord(const struct sum_views_args *args, int64_t chord, int coarse_plane)
{
    const int64_t planes = args->fine_planes;
    const int slices = args->summed.slices, efficiency_slices = args->efficiency.slices;
    const int first = args->map.first_fine[coarse_plane];
    const int end = args->map.first_fine[coarse_plane + 1];
    float sum = 0;

    for (int slice = 0; slice < max_int(slices, efficiency_slices); slice++) {
        const float *values =
            args->summed.values + (chord * slices + (slices > 1 ? slice : 0)) * planes;
        const float *efficiencies =
            args->efficiency.values +
            (chord * efficiency_slices + (efficiency_slices > 1 ? slice : 0)) * planes;

        for (int n = first; n < end; n++) {
            const int plane = args->map.fine_planes[n];

            sum += efficiencies[plane] > 0 ? values[plane] : 0;
        }
    }
    return slices < efficiency_slices ? sum / (float)efficiency_slices : sum;
}

PORTABLE void sum_views_item(const struct sum_views_args *args, int64_t i)
{
    const struct coarse_map *map = &args->map;
    const struct view_range views = args->views;
    const int plane = (int)i % map->planes, chord = (int)i / map->planes;
    const int view = views.first / map->view_group + chord / map->tangential_bins;
    const int first_bin = chord % map->tangential_bins * map->tangential_group;
    const int end_bin = min_int(first_bin + map->tangential_group, args->fine_tangential_bins);
    float sum = 0;

    for (int n =
             (max_int(view * map->view_group - views.first, 0) + views.stride - 1) / views.stride;
         n < views.count && views.first + n * views.stride < (view + 1) * map->view_group; n++)
        for (int bin = first_bin; bin < end_bin; bin++)
            sum += sum_of_chord(args, (int64_t)n * args->fine_tangential_bins + bin, plane);
    args->sums[(int64_t)(views.first / map->view_group) * map->tangential_bins * map->planes + i] +=
        args->gain * sum;
}
PARALLEL_FOR(sum_views)

/* From the sums of the factor and the efficiency over some views, to that of the factor over all.
 */
struct extend_factor_args {
    const float *efficiency, *sampled_efficiency;
    float *factor;
};

PORTABLE void extend_factor_item(const struct extend_factor_args *args, int64_t i)
{
    if (args->sampled_efficiency[i] > 0)
        args->factor[i] *= args->efficiency[i] / args->sampled_efficiency[i];
}
PARALLEL_FOR(extend_factor)

#endif
