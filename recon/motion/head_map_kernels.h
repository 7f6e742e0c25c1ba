#ifndef PETRECON_RECON_MOTION_HEAD_MAP_KERNELS_H
#define PETRECON_RECON_MOTION_HEAD_MAP_KERNELS_H

#include "core/parallel.h"
#include "core/rigid.h"
#include "recon/motion/sampled_image.h"

struct add_moved_map_args {
    struct sampled_image map;
    struct rigid to_map;
    float share;
    struct grid grid;
    float *sum;
};

PORTABLE void add_moved_map_item(const struct add_moved_map_args *args, int64_t i)
{
    float point_mm[3], source_mm[3];

    voxel_centre_mm(&args->grid, i, point_mm);
    rigid_apply(&args->to_map, point_mm, source_mm);
    args->sum[i] += args->share * sampled_value(&args->map, source_mm);
}
PARALLEL_FOR(add_moved_map)

#endif
