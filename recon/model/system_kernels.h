#ifndef PETRECON_RECON_MODEL_SYSTEM_KERNELS_H
#define PETRECON_RECON_MODEL_SYSTEM_KERNELS_H

#include "core/parallel.h"

enum {
    MASK_LANES = 8
};

struct mask_columns_args {
    const uint8_t *in_fov;
    int planes;
    float *image;
};

/* An item is every MASK_LANES-th voxel of a column: most columns are inside and cost one read. */
PORTABLE void mask_columns_item(const struct mask_columns_args *args, int64_t i)
{
    const int64_t column = i / MASK_LANES;

    if (!args->in_fov[column])
        for (int z = (int)(i % MASK_LANES); z < args->planes; z += MASK_LANES)
            args->image[column * args->planes + z] = 0;
}
PARALLEL_FOR(mask_columns)

#endif
