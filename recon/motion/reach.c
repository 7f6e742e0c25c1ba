#include "recon/motion/reach.h"

struct box_mm grid_reach(const struct grid *grid, double margin, struct stays stays)
{
    struct box_mm box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

    for (int corner = 0; corner < 8; corner++) {
        double corner_mm[3], moved_mm[3];

        for (int axis = 0; axis < 3; axis++)
            corner_mm[axis] = grid->origin_mm[axis] +
                              grid->voxel_mm[axis] *
                                  (corner >> axis & 1 ? grid->size[axis] - 1 + margin : -margin);
        for (int n = 0; n < stays.count; n++) {
            pose_apply(&stays.items[n].pose, corner_mm, moved_mm);
            for (int axis = 0; axis < 3; axis++) {
                box.low[axis] = fmin(box.low[axis], moved_mm[axis]);
                box.high[axis] = fmax(box.high[axis], moved_mm[axis]);
            }
        }
    }
    return box;
}

void box_clip(struct box_mm *box, double across_mm, double along_mm)
{
    for (int axis = 0; axis < 3; axis++) {
        const double limit_mm = axis < 2 ? across_mm : along_mm;

        box->low[axis] = fmin(fmax(box->low[axis], -limit_mm), limit_mm);
        box->high[axis] = fmin(fmax(box->high[axis], -limit_mm), limit_mm);
    }
}

struct grid grid_over(const struct grid *like, const struct box_mm *box)
{
    const double rounding = 1e-3;
    struct grid grid = *like;

    for (int axis = 0; axis < 3; axis++) {
        const double origin_mm = like->origin_mm[axis], voxel_mm = like->voxel_mm[axis];
        const double first = floor((box->low[axis] - origin_mm) / voxel_mm + rounding);
        const double last = ceil((box->high[axis] - origin_mm) / voxel_mm - rounding);

        grid.size[axis] = (int)(last - first) + 1;
        grid.origin_mm[axis] = (float)(origin_mm + first * voxel_mm);
    }
    return grid;
}
