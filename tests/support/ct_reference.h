/* Backprojection by the book, in double precision and without the projectors' matrices. */
#pragma once

#include "core/triple.h"
#include "projectors/ct/geometry.h"

static inline double ct_reference_sample(const struct ct_geometry *geometry,
                                         const float *projection, double column, double row)
{
    double sum = 0;

    if (!(fabs(column) < 1e9 && fabs(row) < 1e9))
        return 0;
    for (int j = (int)floor(row); j <= (int)floor(row) + 1; j++)
        for (int i = (int)floor(column); i <= (int)floor(column) + 1; i++)
            if (i >= 0 && i < geometry->columns && j >= 0 && j < geometry->rows)
                sum += (1 - fabs(column - i)) * (1 - fabs(row - j)) *
                       projection[(int64_t)j * geometry->columns + i];
    return sum;
}

/* At a voxel's indices, which need not be whole. The detector's two steps are at right angles. */
static inline double ct_reference_voxel(const struct ct_geometry *geometry,
                                        const float *projections, const struct grid *grid, double x,
                                        double y, double z)
{
    const struct triple point = {grid->origin_mm[0] + x * grid->voxel_mm[0],
                                 grid->origin_mm[1] + y * grid->voxel_mm[1],
                                 grid->origin_mm[2] + z * grid->voxel_mm[2]};
    const bool cone = geometry->beam == CT_BEAM_CONE;
    double sum = 0;

    for (int n = 0; n < geometry->view_count; n++) {
        const struct ct_view *view = &geometry->views[n];
        const struct triple u = triple_of(view->column_step_mm), v = triple_of(view->row_step_mm);
        const struct triple normal = triple_cross(u, v), source = triple_of(view->source_mm);
        const struct triple ray = cone ? triple_add(point, -1, source) : source;
        const struct triple from_centre = triple_add(point, -1, triple_of(view->centre_mm));
        const double onward = -triple_dot(from_centre, normal) / triple_dot(ray, normal);
        const struct triple hit = triple_add(from_centre, onward, ray);
        const double zoom = cone ? 1 + onward : 1;

        if (zoom > 0)
            sum += zoom * zoom *
                   ct_reference_sample(
                       geometry, projections + n * ct_view_pixels(geometry),
                       triple_dot(hit, u) / triple_dot(u, u) + 0.5 * (geometry->columns - 1),
                       triple_dot(hit, v) / triple_dot(v, v) + 0.5 * (geometry->rows - 1));
    }
    return sum;
}

/* Turns a detector about its normal. */
static inline void ct_reference_roll(struct ct_view *view, double angle_rad)
{
    const double aspect = triple_length(triple_of(view->column_step_mm)) /
                          triple_length(triple_of(view->row_step_mm));

    for (int k = 0; k < 3; k++) {
        const double u = view->column_step_mm[k], v = view->row_step_mm[k];
        view->column_step_mm[k] = cos(angle_rad) * u + sin(angle_rad) * v * aspect;
        view->row_step_mm[k] = cos(angle_rad) * v - sin(angle_rad) * u / aspect;
    }
}
