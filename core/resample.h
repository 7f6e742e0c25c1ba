/* Puts a volume of any orientation and spacing on a grid. All arrays are on the host. */
#pragma once

#include "core/error.h"
#include "core/grid.h"

BEGIN_C_DECLS

/* Voxel (i, j, k) is values[(i * size[1] + j) * size[2] + k], as on a grid, and is centred at
 * to_scanner_mm * (i, j, k, 1). It fills its box; beyond the outermost boxes the volume is zero. */
struct affine_image {
    int size[3];
    double to_scanner_mm[3][4];
    const float *values;
};

/* An image that is already on a grid. */
struct affine_image affine_image_of_grid(const struct grid *grid, const float *values);

enum resample_method {
    RESAMPLE_LINEAR,  /* trilinear, averaged over each target voxel along axes where it is larger */
    RESAMPLE_NEAREST, /* for labels */
};

/* Overwrites `image`. `covered`, which may be NULL, gets the share of the grid's voxels whose
 * centres lie in the volume. An affine that has no inverse is an input error. */
int resample(const struct affine_image *volume, const struct grid *grid,
             enum resample_method method, float *image, double *covered, struct error *err);

/* The grid that holds the whole volume at its own spacing. If the volume's axes run along the
 * scanner's, in any order and direction, resampling onto it only reorders the values. */
int resample_own_grid(const struct affine_image *volume, struct grid *grid, struct error *err);

END_C_DECLS
