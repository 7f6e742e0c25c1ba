#ifndef PETRECON_RECON_SOLVERS_KAPPA_KERNELS_H
#define PETRECON_RECON_SOLVERS_KAPPA_KERNELS_H

#include "core/grid.h"
#include "core/parallel.h"

struct bound_curvature_args {
    struct grid grid;
    float *curvature;
    const float *image, *smooth, *sensitivity;
    float sensitivity_factor;
};

/* To move a voxel of activity x alone, the data resist by about sensitivity / x. The Hessian's row
 * sum is that in a body, but far more in and beside a hot spot, whose lines run through cold
 * voxels. So it is bounded by the hottest voxel around. A voxel's own value counts only as far as
 * its counts set it apart from noise. */
PORTABLE void bound_curvature_item(const struct bound_curvature_args *args, int64_t i)
{
    const int *size = args->grid.size;
    const float sensitivity = args->sensitivity_factor * args->sensitivity[i];
    float peak = 0;
    int at[3];

    grid_voxel(&args->grid, i, at);
    for (int x = max_int(at[0] - 1, 0); x < min_int(at[0] + 2, size[0]); x++)
        for (int y = max_int(at[1] - 1, 0); y < min_int(at[1] + 2, size[1]); y++)
            for (int z = max_int(at[2] - 1, 0); z < min_int(at[2] + 2, size[2]); z++) {
                const int64_t k = grid_index(&args->grid, x, y, z);
                const float counts = sensitivity * args->image[k];

                peak = fmaxf(peak,
                             fmaxf(args->smooth[k], args->image[k] * (counts / (counts + 1000))));
            }
    if (args->curvature[i] * peak > 1.5f * sensitivity)
        args->curvature[i] = 1.5f * sensitivity / peak;
}
PARALLEL_FOR(bound_curvature)

struct take_root_args {
    float *values;
};

PORTABLE void take_root_item(const struct take_root_args *args, int64_t i)
{
    args->values[i] = sqrtf(fmaxf(args->values[i], 0));
}
PARALLEL_FOR(take_root)

#endif
