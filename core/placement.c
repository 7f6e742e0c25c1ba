#include "core/placement.h"

#include "core/reorder.h"

#include <string.h>

/* How far, in voxels, any voxel may lie from its place on the grid. Float32 sforms stay within it.
 */
#define ALIGNED_VOXELS 0.01

/* R, A and S are the scanner's x, y and z times these signs. */
static void ras_signs(enum patient_position position, double sign[3])
{
    const bool feet_first = patient_is_feet_first(position), prone = patient_is_prone(position);

    sign[0] = feet_first == prone ? -1 : 1;
    sign[1] = prone ? 1 : -1;
    sign[2] = feet_first ? 1 : -1;
}

static void affine_in_scanner(const struct placement *placement, const struct volume *volume,
                              double affine[3][4])
{
    double sign[3];

    memcpy(affine, volume->affine, sizeof volume->affine);
    if (!placement || placement->as_is || volume->in_scanner_frame)
        return;
    ras_signs(placement->position, sign);
    for (int row = 0; row < 3; row++) {
        affine[row][3] -= placement->scanner_centre_mm[row];
        for (int column = 0; column < 4; column++)
            affine[row][column] *= sign[row];
    }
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

static void fit_grid(struct placed_volume *placed, bool align_centre)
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
        if (axis == 2 && align_centre) {
            m[axis][3] -= middle_mm;
            middle_mm = 0;
        }
        grid->voxel_mm[axis] = (float)voxel_mm;
        grid->origin_mm[axis] = (float)(middle_mm - voxel_mm * (grid->size[axis] - 1) / 2);
        placed->oblique = placed->oblique || stray_mm > ALIGNED_VOXELS * voxel_mm;
    }
}

struct placed_volume placement_locate(const struct placement *placement,
                                      const struct volume *volume, bool align_centre)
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
    fit_grid(&placed, align_centre);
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

struct volume placement_describe(const struct placement *placement, const struct grid *grid,
                                 int frames)
{
    struct volume volume = {.frames = frames};
    double sign[3] = {1, 1, 1};

    if (placement && !placement->as_is)
        ras_signs(placement->position, sign);
    for (int axis = 0; axis < 3; axis++) {
        volume.size[axis] = grid->size[axis];
        volume.affine[axis][axis] = sign[axis] * grid->voxel_mm[axis];
        volume.affine[axis][3] = sign[axis] * grid->origin_mm[axis] +
                                 (placement ? placement->scanner_centre_mm[axis] : 0);
    }
    volume.affine[2][3] += placement ? sign[2] * placement->bed_shift_mm : 0;
    return volume;
}

void placement_from_image(const float *image, struct volume *volume, int frame)
{
    const int size[3] = {volume->size[2], volume->size[1], volume->size[0]};
    const int64_t stride[3] = {1, size[0], (int64_t)size[0] * size[1]};

    reorder_floats(image, stride, size, volume->values + frame * volume_voxels(volume));
}
