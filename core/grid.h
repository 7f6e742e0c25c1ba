/* A box of voxels along the scanner's axes. Seen from the bed, x points right, y down and z out of
 * the gantry; the origin is the scanner's centre. Images are stored [x][y][z], z fastest. */
#pragma once

#include "core/portable.h"

struct grid {
    int size[3];
    float voxel_mm[3];
    float origin_mm[3]; /* the centre of voxel (0, 0, 0) */
};

PORTABLE int64_t grid_voxels(const struct grid *grid)
{
    return (int64_t)grid->size[0] * grid->size[1] * grid->size[2];
}

PORTABLE int64_t grid_index(const struct grid *grid, int x, int y, int z)
{
    return ((int64_t)x * grid->size[1] + y) * grid->size[2] + z;
}

/* The inverse of grid_index. */
PORTABLE void grid_voxel(const struct grid *grid, int64_t index, int voxel[3])
{
    const int64_t column = index / grid->size[2];

    voxel[0] = (int)(column / grid->size[1]);
    voxel[1] = (int)(column % grid->size[1]);
    voxel[2] = (int)(index % grid->size[2]);
}

PORTABLE float grid_position_mm(const struct grid *grid, int axis, int voxel)
{
    return grid->origin_mm[axis] + (float)voxel * grid->voxel_mm[axis];
}

/* Puts the middle of the grid at the origin. */
PORTABLE void grid_centre(struct grid *grid)
{
    for (int axis = 0; axis < 3; axis++)
        grid->origin_mm[axis] = -0.5f * (float)(grid->size[axis] - 1) * grid->voxel_mm[axis];
}
