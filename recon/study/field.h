/* The part of space that a PET scanner sees, and the grids that cover it. */
#pragma once

#include "core/grid.h"
#include "projectors/geometry/sinogram_shape.h"

/* How far from the axis every view has data; for a table of crystals, the outermost one. */
double field_radius_mm(const struct scanner *scanner, const struct sinogram_shape *shape);

/* For a scanner with rings: the spacing of the central bins and of the planes, and the sizes that
 * cover its length and a radius. */
void field_default_voxels(const struct scanner *scanner, const struct sinogram_shape *shape,
                          double voxel_mm[3]);
void field_default_size(const struct scanner *scanner, double radius_mm, const double voxel_mm[3],
                        int size[3]);

/* How far the scanner's lines reach beyond all that they can sample of a grid, at its lower (0) or
 * upper (1) end. It is negative if the grid is long enough. */
double field_shortfall_mm(const struct grid *grid, const struct scanner *scanner, int end);

/* The planes that the lines touch when the bed has carried the grid `shift_mm` into the gantry.
 * They may lie beyond the grid's ends. */
struct plane_range {
    double first, last;
};
struct plane_range field_planes(const struct grid *grid, const struct scanner *scanner,
                                double shift_mm);

/* The factor that takes a sensitivity image from its own grid to another. */
double field_sensitivity_gain(const struct grid *own, const struct grid *grid,
                              bool length_in_voxels);
