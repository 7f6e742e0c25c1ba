#include "recon/corrections/scatter/neighbourhood.h"

#include <string.h>

static void combine_along(const struct grid *grid, int axis, enum neighbourhood how, float *values,
                          float *scratch)
{
    const int64_t stride = grid_index(grid, axis == 0, axis == 1, axis == 2);
    const int size = grid->size[axis];

    memcpy(scratch, values, (size_t)grid_voxels(grid) * sizeof *values);
    for (int64_t first = 0; first < grid_voxels(grid); first += stride * size)
        for (int n = 0; n < size; n++) {
            const float *here = scratch + first + n * stride;
            const float *before = n > 0 ? here - stride : here;
            const float *after = n < size - 1 ? here + stride : here;
            float *out = values + first + n * stride;

            for (int64_t i = 0; i < stride; i++) {
                const float low = before[i] < after[i] ? before[i] : after[i];
                const float high = before[i] < after[i] ? after[i] : before[i];

                out[i] = how == MEAN    ? (low + here[i] + high) / 3
                         : how == LEAST ? (low < here[i] ? low : here[i])
                                        : (high > here[i] ? high : here[i]);
            }
        }
}

void combine_around(const struct grid *grid, int axes, enum neighbourhood how, float *values,
                    float *scratch)
{
    for (int axis = 0; axis < axes; axis++)
        combine_along(grid, axis, how, values, scratch);
}
