#include "recon/study/support.h"

#include "recon/study/field.h"

#include <string.h>

/* Resolution blurs the skin outwards, so an image that cuts it gets some room. One that nearly
 * covers it gets little, since that costs time. */
static double with_room_mm(double missing_mm, double field_radius_mm)
{
    return missing_mm + fmin(missing_mm, field_radius_mm / 16);
}

struct margins support_margins(const struct system_options *image, const struct scanner *scanner,
                               double field_radius_mm, double shift_mm,
                               const struct activity_extent *extent)
{
    const struct grid *grid = &image->grid;
    const struct plane_range planes = field_planes(grid, scanner, shift_mm);
    const double beyond_disc_mm = extent->radius_mm - image->fov_radius_mm;
    struct margins margins = {.fov_radius_mm = image->fov_radius_mm};

    /* The default radius is rounded. */
    if (beyond_disc_mm > 0 && image->fov_radius_mm < field_radius_mm - 0.1)
        margins.fov_radius_mm = fmin(
            field_radius_mm, image->fov_radius_mm + with_room_mm(beyond_disc_mm, field_radius_mm));
    for (int axis = 0; axis < 3; axis++)
        for (int end = 0; end < 2; end++) {
            /* All are measured outwards. */
            const double sign = end ? 1 : -1, voxel_mm = grid->voxel_mm[axis];
            const double last_mm =
                sign * (grid_position_mm(grid, axis, end * (grid->size[axis] - 1)) -
                        (axis == 2 ? shift_mm : 0));
            const double missing_mm =
                (end ? extent->high_mm[axis] : -extent->low_mm[axis]) - last_mm - voxel_mm / 2;
            const double seen =
                axis < 2
                    ? floor((fmin(margins.fov_radius_mm, field_radius_mm) - last_mm) / voxel_mm -
                            0.3)
                : end ? planes.last - (grid->size[2] - 1)
                      : -planes.first;

            margins.voxels[axis][end] =
                fmax(0, fmin(ceil(with_room_mm(missing_mm, field_radius_mm) / voxel_mm), seen));
        }
    return margins;
}

void margins_join(struct margins *margins, const struct margins *more)
{
    margins->fov_radius_mm = fmax(margins->fov_radius_mm, more->fov_radius_mm);
    for (int axis = 0; axis < 3; axis++)
        for (int end = 0; end < 2; end++)
            margins->voxels[axis][end] = fmax(margins->voxels[axis][end], more->voxels[axis][end]);
}

bool margins_are_empty(const struct margins *margins, const struct system_options *image)
{
    double voxels = 0;

    for (int axis = 0; axis < 3; axis++)
        voxels += margins->voxels[axis][0] + margins->voxels[axis][1];
    return voxels == 0 && margins->fov_radius_mm == image->fov_radius_mm;
}

static void first_voxel(struct inset inset, int first[3])
{
    for (int axis = 0; axis < 3; axis++)
        first[axis] =
            (int)lroundf((inset.image->grid.origin_mm[axis] - inset.grid->origin_mm[axis]) /
                         inset.grid->voxel_mm[axis]);
}

int64_t inset_first_index(struct inset inset)
{
    int first[3];

    first_voxel(inset, first);
    return grid_index(inset.grid, first[0], first[1], first[2]);
}

void inset_crop(struct inset inset, bool masks, const float *whole, float *image)
{
    const struct grid *own = &inset.image->grid;
    int first[3];
    const size_t bytes = (size_t)own->size[2] * sizeof *image;

    first_voxel(inset, first);
    for (int x = 0; x < own->size[0]; x++)
        for (int y = 0; y < own->size[1]; y++) {
            float *column = image + grid_index(own, x, y, 0);

            if (masks && !system_sees_column(inset.image, x, y))
                memset(column, 0, bytes);
            else
                memmove(column,
                        whole + grid_index(inset.grid, first[0] + x, first[1] + y, first[2]),
                        bytes);
        }
}

static bool reaches(const struct grid *box, int axis, float position_mm)
{
    const float index = (position_mm - box->origin_mm[axis]) / box->voxel_mm[axis];

    return index > -0.5f && index < (float)box->size[axis] - 0.5f;
}

void inset_fill(struct inset inset, const struct grid *known, float *whole)
{
    const int64_t voxels = grid_voxels(inset.grid);
    const double radius_mm = inset.image->fov_radius_mm;
    double sum = 0, count = 0;

    for (int64_t i = 0; i < voxels; i++) {
        sum += whole[i];
        count += whole[i] > 0;
    }
#pragma omp parallel for
    for (int64_t i = 0; i < voxels; i++) {
        bool is_known = true;
        float at_mm[3];
        int voxel[3];

        if (whole[i] > 0 || count == 0)
            continue;
        grid_voxel(inset.grid, i, voxel);
        for (int axis = 0; axis < 3; axis++) {
            at_mm[axis] = grid_position_mm(inset.grid, axis, voxel[axis]);
            is_known &=
                reaches(known, axis, at_mm[axis]) && reaches(&inset.image->grid, axis, at_mm[axis]);
        }
        if (!is_known || (radius_mm > 0 && hypotf(at_mm[0], at_mm[1]) > radius_mm))
            whole[i] = (float)(sum / count);
    }
}
