#include "core/placement.h"

#include "core/reorder.h"

#include <string.h>

/* How far, in voxels, any voxel may lie from its place on the grid. Float32 sforms stay within it.
 */
#define ALIGNED_VOXELS 0.01

/* The scanner's axis along which R, A or S runs; and likewise the other way round. */
static int swapped_axis(enum patient_position position, int axis)
{
    return patient_is_on_side(position) && axis < 2 ? 1 - axis : axis;
}

/* R, A and S are the coordinates on those axes times these signs. */
static void ras_signs(enum patient_position position, double sign[3])
{
    if (patient_is_on_side(position))
        sign[0] = patient_is_on_left_side(position) ? -1 : 1;
    else
        sign[0] = patient_is_feet_first(position) == patient_is_prone(position) ? -1 : 1;
    sign[2] = patient_is_feet_first(position) ? 1 : -1;
    /* The scanner's frame is left-handed. */
    sign[1] = sign[0] * sign[2] * (patient_is_on_side(position) ? 1 : -1);
}

static void affine_in_scanner(const struct placement *placement, const struct volume *volume,
                              double affine[3][4])
{
    double sign[3];

    memcpy(affine, volume->affine, sizeof volume->affine);
    if (!placement || placement->as_is || volume->in_scanner_frame)
        return;
    ras_signs(placement->position, sign);
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            affine[swapped_axis(placement->position, row)][column] =
                sign[row] * (volume->affine[row][column] -
                             (column == 3 ? placement->scanner_centre_mm[row] : 0));
}

struct pose placement_axes(const struct placement *placement)
{
    const struct volume unit = {.affine = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    struct pose axes;

    affine_in_scanner(placement, &unit, axes.m);
    axes.m[2][3] -= placement->bed_shift_mm;
    return axes;
}

/* The permutation with the largest product on the diagonal, which voxel sizes do not sway. */
static void match_axes(double affine[3][4], int source_axis[3])
{
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    double best = -1;

    for (int n = 0; n < COUNT_OF(orders); n++) {
        const int *order = orders[n];
        const double fit = fabs(affine[0][order[0]] * affine[1][order[1]] * affine[2][order[2]]);

        if (fit > best) {
            best = fit;
            memcpy(source_axis, order, sizeof orders[n]);
        }
    }
}

static void fit_grid(struct placed_volume *placed, enum volume_align align)
{
    double(*m)[4] = placed->to_scanner_mm;
    struct grid *grid = &placed->grid;

    for (int axis = 0; axis < 3; axis++) {
        const double voxel_mm = hypot(hypot(m[0][axis], m[1][axis]), m[2][axis]);
        double middle_mm = m[axis][3], stray_mm = 0;

        for (int column = 0; column < 3; column++) {
            const double half_mm = m[axis][column] * (grid->size[column] - 1) / 2;

            middle_mm += half_mm;
            stray_mm += column == axis ? 0 : fabs(m[axis][column]) * grid->size[column] / 2;
        }
        if (align == ALIGN_CENTRE_XYZ || (axis == 2 && align == ALIGN_CENTRE)) {
            m[axis][3] -= middle_mm;
            middle_mm = 0;
        }
        grid->voxel_mm[axis] = (float)voxel_mm;
        grid->origin_mm[axis] = (float)(middle_mm - voxel_mm * (grid->size[axis] - 1) / 2);
        placed->oblique = placed->oblique || stray_mm > ALIGNED_VOXELS * voxel_mm;
    }
}

struct placed_volume placement_locate(const struct placement *placement,
                                      const struct volume *volume, enum volume_align align)
{
    struct placed_volume placed = {0};
    double affine[3][4];

    affine_in_scanner(placement, volume, affine);
    match_axes(affine, placed.source_axis);
    for (int row = 0; row < 3; row++)
        placed.to_scanner_mm[row][3] = affine[row][3];
    for (int axis = 0; axis < 3; axis++) {
        const int source = placed.source_axis[axis], size = volume->size[source];

        placed.grid.size[axis] = size;
        placed.flipped[axis] = affine[axis][source] < 0;
        for (int row = 0; row < 3; row++) {
            const double step_mm = affine[row][source];

            placed.to_scanner_mm[row][axis] = placed.flipped[axis] ? -step_mm : step_mm;
            placed.to_scanner_mm[row][3] += placed.flipped[axis] ? (size - 1) * step_mm : 0;
        }
    }
    fit_grid(&placed, align);
    if (placement) {
        placed.to_scanner_mm[2][3] -= placement->bed_shift_mm;
        placed.grid.origin_mm[2] -= (float)placement->bed_shift_mm;
    }
    return placed;
}

void placement_to_image(const struct placed_volume *placed, const struct volume *volume, int frame,
                        float *image)
{
    const int64_t stored[3] = {1, volume->size[0], (int64_t)volume->size[0] * volume->size[1]};
    const float *first = volume->values + frame * volume_voxels(volume);
    int64_t stride[3];

    for (int axis = 0; axis < 3; axis++) {
        stride[axis] = stored[placed->source_axis[axis]];
        if (placed->flipped[axis]) {
            first += (placed->grid.size[axis] - 1) * stride[axis];
            stride[axis] = -stride[axis];
        }
    }
    reorder_floats(first, stride, placed->grid.size, image);
}

struct grid placement_stored_grid(const struct placement *placement, const struct grid *grid)
{
    struct grid stored = *grid;

    for (int axis = 0; axis < 2 && placement; axis++) {
        const int source = swapped_axis(placement->position, axis);

        stored.size[axis] = grid->size[source];
        stored.voxel_mm[axis] = grid->voxel_mm[source];
        stored.origin_mm[axis] = grid->origin_mm[source];
    }
    return stored;
}

struct volume placement_describe(const struct placement *placement, const struct grid *grid,
                                 int frames)
{
    const struct grid stored = placement_stored_grid(placement, grid);
    struct volume volume = {.frames = frames};
    double sign[3] = {1, 1, 1};

    if (placement && !placement->as_is) {
        volume.position = placement->position;
        ras_signs(placement->position, sign);
    }
    for (int axis = 0; axis < 3; axis++) {
        volume.size[axis] = stored.size[axis];
        volume.affine[axis][axis] = sign[axis] * stored.voxel_mm[axis];
        volume.affine[axis][3] = sign[axis] * stored.origin_mm[axis] +
                                 (placement ? placement->scanner_centre_mm[axis] : 0);
    }
    volume.affine[2][3] += placement ? sign[2] * placement->bed_shift_mm : 0;
    return volume;
}

void placement_from_image(const float *image, struct volume *volume, int frame)
{
    const int size[3] = {volume->size[2], volume->size[1], volume->size[0]};
    const bool on_side = patient_is_on_side(volume->position);
    const int64_t stride[3] = {1, (int64_t)size[0] * (on_side ? size[2] : 1),
                               (int64_t)size[0] * (on_side ? 1 : size[1])};

    reorder_floats(image, stride, size, volume->values + frame * volume_voxels(volume));
}
