/* Where the source and the flat detector of a CT scan stand in each view.
 * Projections are stored [view][row][column], columns fastest. */
#pragma once

#include "core/error.h"
#include "core/grid.h"

BEGIN_C_DECLS

enum ct_beam {
    CT_BEAM_CONE,
    CT_BEAM_PARALLEL,
};

/* The twelve numbers of ASTRA's cone_vec. Pixel (i, j) has its centre at
 * centre + (i - (columns - 1) / 2) column_step + (j - (rows - 1) / 2) row_step. */
struct ct_view {
    double source_mm[3]; /* of a parallel beam: a unit vector towards the source */
    double centre_mm[3];
    double column_step_mm[3], row_step_mm[3];
};

struct ct_geometry {
    enum ct_beam beam;
    int columns, rows, view_count;
    const struct ct_view *views; /* on the host; borrowed */
};

/* A scan about z. At angle 0 the rays run along +y and the columns along +x; a growing angle turns
 * them from x towards y. */
struct ct_orbit {
    double pixel_mm[2];                        /* along a row, and between rows */
    double axis_column, central_row;           /* where the origin is seen; the first pixel is 0 */
    double source_axis_mm, source_detector_mm; /* unused for a parallel beam */
};

/* Needs only the beam and the detector's size from `geometry`. */
struct ct_view ct_orbit_view(const struct ct_geometry *geometry, const struct ct_orbit *orbit,
                             double angle_rad);

/* Refuses, as an input error, a view whose detector has no area or holds the source. */
int ct_geometry_check(const struct ct_geometry *geometry, struct error *err);

static inline int64_t ct_view_pixels(const struct ct_geometry *geometry)
{
    return (int64_t)geometry->columns * geometry->rows;
}

/* Takes a voxel's indices (x, y, z, 1) to (column * depth, row * depth, depth). Depth runs along
 * the detector's normal, from 0 at the source to 1 on the detector; in a parallel beam it is 1. */
struct ct_matrix {
    float column[4], row[4], depth[4];
};

/* `shift` moves the grid, in voxels; NULL for none. */
struct ct_matrix ct_view_matrix(const struct ct_geometry *geometry, int view,
                                const struct grid *grid, const double shift[3]);

PORTABLE float ct_affine(const float coefficients[4], float x, float y, float z)
{
    return coefficients[3] + coefficients[0] * x + coefficients[1] * y + coefficients[2] * z;
}

PORTABLE void ct_pixel_mm(const struct ct_view *view, int columns, int rows, double column,
                          double row, double pixel_mm[3])
{
    for (int k = 0; k < 3; k++)
        pixel_mm[k] = view->centre_mm[k] +
                      (column - 0.5 * (columns - 1)) * view->column_step_mm[k] +
                      (row - 0.5 * (rows - 1)) * view->row_step_mm[k];
}

END_C_DECLS
