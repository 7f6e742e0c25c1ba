#include "recon/study/field.h"

double field_radius_mm(const struct scanner *scanner, const struct sinogram_shape *shape)
{
    double radius_mm = 0;

    if (scanner->shape == SCANNER_TABLE) {
        for (int n = 0; n < scanner_crystals(scanner); n++)
            radius_mm = fmax(radius_mm, hypotf(scanner->table_mm[n][0], scanner->table_mm[n][1]));
        return radius_mm;
    }
    const int outermost = max_int(1, (shape->tangential_bins - 1) / 2);
    return fmin(sinogram_offset_mm(scanner, shape, outermost), scanner->radius_mm);
}

void field_default_voxels(const struct scanner *scanner, const struct sinogram_shape *shape,
                          double voxel_mm[3])
{
    const double spacing_mm =
        shape->arc_bin_mm > 0
            ? shape->arc_bin_mm
            : M_PI * (scanner->radius_mm + scanner->depth_mm) / scanner->crystals_per_ring;

    voxel_mm[0] = voxel_mm[1] = round(spacing_mm * 1e3) / 1e3;
    voxel_mm[2] = scanner_mean_pitch_mm(scanner) / 2;
}

void field_default_size(const struct scanner *scanner, double radius_mm, const double voxel_mm[3],
                        int size[3])
{
    const double half_mm[3] = {radius_mm, radius_mm,
                               scanner_ring_z_mm(scanner, scanner->rings - 1)};

    for (int axis = 0; axis < 3; axis++)
        size[axis] = 1 + (int)fmin(1e5, round(2 * half_mm[axis] / voxel_mm[axis]));
}

double field_shortfall_mm(const struct grid *grid, const struct scanner *scanner, int end)
{
    const struct axial_extent lines = scanner_axial_extent(scanner);

    /* Interpolation carries a plane as far as the next one's centre. */
    return end == 0 ? grid_position_mm(grid, 2, -1) - lines.low_mm
                    : lines.high_mm - grid_position_mm(grid, 2, grid->size[2]);
}

struct plane_range field_planes(const struct grid *grid, const struct scanner *scanner,
                                double shift_mm)
{
    /* In planes: headers and settings round their numbers. */
    const double slack = 1e-3;
    const struct axial_extent crystals = scanner_axial_extent(scanner);
    const double origin_mm = grid->origin_mm[2] - shift_mm, step_mm = grid->voxel_mm[2];

    return (struct plane_range){floor((crystals.low_mm - origin_mm) / step_mm + slack),
                                ceil((crystals.high_mm - origin_mm) / step_mm - slack)};
}

/* A sensitivity is the length of all lines within a voxel, and so grows with its volume. */
double field_sensitivity_gain(const struct grid *own, const struct grid *grid,
                              bool length_in_voxels)
{
    double gain = length_in_voxels ? own->voxel_mm[0] : 1;

    for (int axis = 0; axis < 3; axis++)
        gain *= (double)grid->voxel_mm[axis] / own->voxel_mm[axis];
    return gain;
}
