#ifndef PETRECON_RECON_MOTION_MOVING_MODEL_KERNELS_H
#define PETRECON_RECON_MOTION_MOVING_MODEL_KERNELS_H

#include "core/parallel.h"
#include "core/rigid.h"
#include "recon/motion/scanner_field_values.h"

struct weighted_rigid {
    struct rigid to_scanner;
    float share;
};

/* Adds a group of stays to a sensitivity. */
struct add_stays_args {
    struct grid grid;
    struct field_values field;
    const struct weighted_rigid *stays;
    int count;
    struct sampled_image survival; /* through the head, when that is at `anchor` */
    struct rigid anchor;
    float *sum;
};

PORTABLE void add_stays_item(const struct add_stays_args *args, int64_t i)
{
    const struct grid *wide = &args->survival.grid;
    float point_mm[3], moved_mm[3], sum = 0;

    voxel_centre_mm(&args->grid, i, point_mm);
    for (int n = 0; n < args->count; n++) {
        rigid_apply(&args->stays[n].to_scanner, point_mm, moved_mm);
        field_keep_within(&args->field, moved_mm);
        sum += args->stays[n].share * field_value(&args->field, moved_mm);
    }
    rigid_apply(&args->anchor, point_mm, moved_mm);
    field_keep_within(&args->field, moved_mm);
    for (int axis = 0; axis < 3; axis++)
        moved_mm[axis] = fminf(fmaxf(moved_mm[axis], wide->origin_mm[axis]),
                               grid_position_mm(wide, axis, wide->size[axis] - 1));
    args->sum[i] += sum * sampled_value(&args->survival, moved_mm);
}
PARALLEL_FOR(add_stays)

#endif
