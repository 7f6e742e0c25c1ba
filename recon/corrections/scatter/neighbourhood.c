#include "recon/corrections/scatter/neighbourhood.h"

#include "core/vectorise.h"

#include <string.h>

SPECIALISED float combine(enum neighbourhood how, float before, float here, float after)
{
    const float low = before < after ? before : after, high = before < after ? after : before;

    return how == MEAN    ? (low + here + high) / 3
           : how == LEAST ? (low < here ? low : here)
                          : (high > here ? high : here);
}

/* Of one block of `size` rows with `stride` values. Each end is its own neighbour. */
VECTOR_CLONES static void combine_rows(enum neighbourhood how, int size, int64_t stride,
                                       const float *restrict from, float *restrict to)
{
    const int64_t last = (size - 1) * stride, step = size > 1 ? stride : 0;

    for (int64_t i = 0; i < stride; i++) {
        to[i] = combine(how, from[i], from[i], from[i + step]);
        to[last + i] = combine(how, from[last + i - step], from[last + i], from[last + i]);
    }
    for (int64_t i = stride; i < last; i++)
        to[i] = combine(how, from[i - stride], from[i], from[i + stride]);
}

static void combine_along(const struct grid *grid, int axis, enum neighbourhood how, float *values,
                          float *scratch)
{
    const int64_t stride = grid_index(grid, axis == 0, axis == 1, axis == 2);
    const int size = grid->size[axis];

    memcpy(scratch, values, (size_t)grid_voxels(grid) * sizeof *values);
    for (int64_t first = 0; first < grid_voxels(grid); first += stride * size)
        combine_rows(how, size, stride, scratch + first, values + first);
}

void combine_around(const struct grid *grid, int axes, enum neighbourhood how, float *values,
                    float *scratch)
{
    for (int axis = 0; axis < axes; axis++)
        combine_along(grid, axis, how, values, scratch);
}
