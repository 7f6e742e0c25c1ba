#include "projectors/ct/geometry.h"

#include "core/triple.h"

struct ct_view ct_orbit_view(const struct ct_geometry *geometry, const struct ct_orbit *orbit,
                             double angle_rad)
{
    const bool cone = geometry->beam == CT_BEAM_CONE;
    const double c = cos(angle_rad), s = sin(angle_rad);
    const double source = cone ? orbit->source_axis_mm : 1;
    const double behind_mm = cone ? orbit->source_detector_mm - orbit->source_axis_mm : 0;
    const double aside_mm =
        (0.5 * (geometry->columns - 1) - orbit->axis_column) * orbit->pixel_mm[0];
    const double above_mm = (0.5 * (geometry->rows - 1) - orbit->central_row) * orbit->pixel_mm[1];

    return (struct ct_view){
        .source_mm = {source * s, -source * c, 0},
        .centre_mm = {aside_mm * c - behind_mm * s, aside_mm * s + behind_mm * c, above_mm},
        .column_step_mm = {orbit->pixel_mm[0] * c, orbit->pixel_mm[0] * s, 0},
        .row_step_mm = {0, 0, orbit->pixel_mm[1]},
    };
}

/* From the source to the detector's centre. */
static struct triple central_ray(const struct ct_geometry *geometry, const struct ct_view *view)
{
    const struct triple back = triple_scale(triple_of(view->source_mm), -1);

    return geometry->beam == CT_BEAM_CONE ? triple_add(back, 1, triple_of(view->centre_mm)) : back;
}

int ct_geometry_check(const struct ct_geometry *geometry, struct error *err)
{
    for (int n = 0; n < geometry->view_count; n++) {
        const struct ct_view *view = &geometry->views[n];
        const struct triple normal = triple_cross(triple_unit(triple_of(view->column_step_mm)),
                                                  triple_unit(triple_of(view->row_step_mm)));

        if (!(triple_length(normal) > 1e-3))
            return error_input(err,
                               "in view %d the steps to the next column and to the next row are "
                               "zero or parallel",
                               n + 1);
        if (!(fabs(triple_dot(normal, triple_unit(central_ray(geometry, view)))) > 1e-3))
            return error_input(err, "in view %d the source lies in the detector's plane", n + 1);
    }
    return 0;
}

/* The affine function gradient . (position - from) + constant, of a voxel's indices. */
static void in_voxels(struct triple gradient, struct triple first_voxel_from, double constant,
                      const struct grid *grid, float coefficients[4])
{
    coefficients[0] = (float)(gradient.x * grid->voxel_mm[0]);
    coefficients[1] = (float)(gradient.y * grid->voxel_mm[1]);
    coefficients[2] = (float)(gradient.z * grid->voxel_mm[2]);
    coefficients[3] = (float)(triple_dot(gradient, first_voxel_from) + constant);
}

/* A position is expanded in the two steps and the central ray, through their dual basis. */
struct ct_matrix ct_view_matrix(const struct ct_geometry *geometry, int view,
                                const struct grid *grid, const double shift[3])
{
    const struct ct_view *at = &geometry->views[view];
    const struct triple u = triple_of(at->column_step_mm), v = triple_of(at->row_step_mm);
    const struct triple ray = central_ray(geometry, at);
    const double per_volume = 1 / triple_dot(triple_cross(u, v), ray);
    const struct triple columns = triple_scale(triple_cross(v, ray), per_volume);
    const struct triple rows = triple_scale(triple_cross(ray, u), per_volume);
    const double middle_column = 0.5 * (geometry->columns - 1);
    const double middle_row = 0.5 * (geometry->rows - 1);
    const bool cone = geometry->beam == CT_BEAM_CONE;
    const struct triple depth = triple_scale(triple_cross(u, v), cone ? per_volume : 0);
    const double fixed_depth = cone ? 0 : 1;
    struct ct_matrix matrix;
    double first_mm[3];

    for (int k = 0; k < 3; k++)
        first_mm[k] = grid->origin_mm[k] + (shift ? shift[k] * grid->voxel_mm[k] : 0) -
                      (cone ? at->source_mm[k] : at->centre_mm[k]);
    const struct triple first = triple_of(first_mm);
    in_voxels(triple_add(columns, middle_column, depth), first, middle_column * fixed_depth, grid,
              matrix.column);
    in_voxels(triple_add(rows, middle_row, depth), first, middle_row * fixed_depth, grid,
              matrix.row);
    in_voxels(depth, first, fixed_depth, grid, matrix.depth);
    return matrix;
}
