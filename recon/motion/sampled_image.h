/* An image on the device, read between its voxels. */
#pragma once

#include "core/grid.h"

struct sampled_image {
    struct grid grid;
    const float *values;
};

/* Where a point lies, in voxels. */
PORTABLE float sampled_coordinate(const struct grid *grid, int axis, const float point_mm[3])
{
    return (point_mm[axis] - grid->origin_mm[axis]) / grid->voxel_mm[axis];
}

/* Whether a point lies between the outermost voxels' centres. */
PORTABLE bool sampled_covers(const struct grid *grid, const float point_mm[3])
{
    for (int axis = 0; axis < 3; axis++) {
        const float position = sampled_coordinate(grid, axis, point_mm);

        if (!(position >= 0 && position <= (float)(grid->size[axis] - 1)))
            return false;
    }
    return true;
}

/* Trilinear, with zeros outside the grid. */
PORTABLE float sampled_value(const struct sampled_image *image, const float point_mm[3])
{
    const struct grid *grid = &image->grid;
    int voxel[3][2];
    float weight[3][2], sum = 0;

    for (int axis = 0; axis < 3; axis++) {
        const float position = sampled_coordinate(grid, axis, point_mm);

        if (!(position > -1 && position < (float)grid->size[axis]))
            return 0;

        const int low = (int)(position + 1) - 1;
        const float share = position - (float)low;
        voxel[axis][0] = min_int(max_int(low, 0), grid->size[axis] - 1);
        voxel[axis][1] = min_int(low + 1, grid->size[axis] - 1);
        weight[axis][0] = low >= 0 && low < grid->size[axis] ? 1 - share : 0;
        weight[axis][1] = low + 1 < grid->size[axis] ? share : 0;
    }
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) {
            const float *column = image->values + grid_index(grid, voxel[0][i], voxel[1][j], 0);

            sum += weight[0][i] * weight[1][j] *
                   (weight[2][0] * column[voxel[2][0]] + weight[2][1] * column[voxel[2][1]]);
        }
    return sum;
}

PORTABLE void voxel_centre_mm(const struct grid *grid, int64_t index, float point_mm[3])
{
    int voxel[3];

    grid_voxel(grid, index, voxel);
    for (int axis = 0; axis < 3; axis++)
        point_mm[axis] = grid_position_mm(grid, axis, voxel[axis]);
}
