#include "recon/study/blend.h"

/* A running mean: it leaves a voxel that only one bed sees exactly as that bed has it. */
void blend_add(struct blend *blend, const struct blend_bed *bed)
{
    const int *size = blend->grid.size;
    const int first = max_int(0, -bed->first_plane);
    const int end = min_int(bed->planes, size[2] - bed->first_plane);
    const float share = (float)bed->exposure_share;

#pragma omp parallel for
    for (int64_t column = 0; column < (int64_t)size[0] * size[1]; column++)
        for (int z = first; z < end; z++) {
            const int64_t from = column * bed->planes + z;
            const int64_t to = column * size[2] + bed->first_plane + z;
            const float weight = share * bed->sensitivity[from];

            if (!(weight > 0))
                continue;
            blend->weights[to] += weight;
            blend->image[to] += weight / blend->weights[to] * (bed->image[from] - blend->image[to]);
        }
}
