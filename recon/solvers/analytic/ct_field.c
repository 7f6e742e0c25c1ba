#include "recon/solvers/analytic/ct_field.h"

struct ct_field ct_field_of(const struct orbit *orbit)
{
    struct ct_field field = {.axis = {0, 0, 1}};

    if (!orbit)
        return field;
    const bool upright = fabs(orbit->axis.z) > 0.999;
    field.radius_mm = orbit_field_radius_mm(orbit);
    field.source_mm = orbit->radius_mm;
    field.about_z =
        upright && hypot(orbit->centre_mm.x, orbit->centre_mm.y) < 0.02 * field.radius_mm;
    if (!field.about_z)
        field.centre_mm = orbit->centre_mm;
    if (!upright)
        field.axis = orbit->axis;
    return field;
}

int ct_flatten_fan(const struct orbit *orbit, struct pool *pool, struct ct_geometry *geometry,
                   struct error *err)
{
    struct ct_view *views = pool_host(pool, geometry->view_count, sizeof *views, err);
    const double axis[3] = {orbit->axis.x, orbit->axis.y, orbit->axis.z};

    if (!views)
        return -1;
    for (int n = 0; n < geometry->view_count; n++) {
        struct ct_view *view = &views[n];

        *view = geometry->views[n];
        const struct triple source = triple_of(view->source_mm);
        const struct triple ray = triple_add(triple_of(view->centre_mm), -1, source);
        const struct triple inward = triple_add(orbit->centre_mm, -1, source);
        const double rise_mm = triple_dot(ray, orbit->axis);
        const double share = triple_dot(inward, inward) / triple_dot(ray, inward);

        for (int k = 0; k < 3; k++) {
            view->source_mm[k] += share * rise_mm * axis[k];
            view->centre_mm[k] -= (1 - share) * rise_mm * axis[k];
        }
    }
    geometry->views = views;
    return 0;
}

/* So that a record shows 0.15 and not its nearest sum. */
static double six_digits(double value)
{
    const double scale = value != 0 ? pow(10, 5 - floor(log10(fabs(value)))) : 1;

    return round(value * scale) / scale;
}

struct shadow {
    double pixel_mm[2];
    double level_mm; /* of the detector's middle along the field's axis, from its centre */
};

static struct shadow shadow_of(const struct ct_geometry *geometry, const struct ct_field *field)
{
    const struct triple at = field->centre_mm;
    const struct grid point = {{1, 1, 1}, {1, 1, 1}, {(float)at.x, (float)at.y, (float)at.z}};
    struct shadow sum = {0};

    for (int n = 0; n < geometry->view_count; n++) {
        const struct ct_view *view = &geometry->views[n];
        const double depth = ct_view_matrix(geometry, n, &point, NULL).depth[3];
        const double source_mm = geometry->beam == CT_BEAM_CONE
                                     ? triple_dot(triple_of(view->source_mm), field->axis)
                                     : 0;
        const double detector_mm = triple_dot(triple_of(view->centre_mm), field->axis);

        sum.pixel_mm[0] += fabs(depth) * triple_length(triple_of(view->column_step_mm));
        sum.pixel_mm[1] += fabs(depth) * triple_length(triple_of(view->row_step_mm));
        sum.level_mm += source_mm + depth * (detector_mm - source_mm) - triple_dot(at, field->axis);
    }
    return (struct shadow){{six_digits(sum.pixel_mm[0] / geometry->view_count),
                            six_digits(sum.pixel_mm[1] / geometry->view_count)},
                           sum.level_mm / geometry->view_count};
}

struct ct_cover ct_field_cover(const struct ct_geometry *geometry, const struct ct_field *field)
{
    const struct shadow shadow = shadow_of(geometry, field);
    const double width_mm = fmax(geometry->columns * shadow.pixel_mm[0], 2 * field->radius_mm);
    /* A fan gives one slice: thinner ones beside its plane would fade. */
    const double height_mm = geometry->rows > 1 ? geometry->rows * shadow.pixel_mm[1] : 0;
    const double along[3] = {field->axis.x, field->axis.y, field->axis.z};
    const double through_mm[3] = {field->centre_mm.x, field->centre_mm.y, field->centre_mm.z};
    struct ct_cover cover = {.radius_mm = six_digits(field->radius_mm)};

    for (int axis = 0; axis < 3; axis++) {
        const double cosine = fmin(fabs(along[axis]), 1);
        const double middle_mm = through_mm[axis] + shadow.level_mm * along[axis];

        cover.extent_mm[axis] = width_mm * sqrt(1 - cosine * cosine) + height_mm * cosine;
        cover.centre_mm[axis] =
            fabs(middle_mm) > 1e-6 * shadow.pixel_mm[0] ? six_digits(middle_mm) : 0;
        cover.voxel_mm[axis] = shadow.pixel_mm[cosine > M_SQRT1_2];
    }
    return cover;
}

bool ct_field_whole_slices(const struct ct_geometry *geometry, const struct ct_field *field,
                           int axis, double radius_mm, double range_mm[2])
{
    const double along[3] = {field->axis.x, field->axis.y, field->axis.z};
    const struct triple at = field->centre_mm;
    const struct grid point = {{1, 1, 1}, {1, 1, 1}, {(float)at.x, (float)at.y, (float)at.z}};

    if (!(field->source_mm > 0) || geometry->rows == 1 || fabs(along[axis]) < 0.999)
        return false;
    range_mm[0] = -INFINITY;
    range_mm[1] = INFINITY;
    for (int n = 0; n < geometry->view_count; n++) {
        const struct ct_view *view = &geometry->views[n];
        const double depth = fabs((double)ct_view_matrix(geometry, n, &point, NULL).depth[3]);
        const double middle_mm = view->centre_mm[axis] - view->source_mm[axis];
        /* Between the outer rows' centres, less what a roll of the detector takes off. */
        const double half_mm = 0.5 * ((geometry->rows - 1) * fabs(view->row_step_mm[axis]) -
                                      (geometry->columns - 1) * fabs(view->column_step_mm[axis]));

        /* The slice's rim, nearest to the source and farthest from it. */
        for (int side = -1; side <= 1; side += 2) {
            const double scale = depth * (1 + side * radius_mm / field->source_mm);

            range_mm[0] = fmax(range_mm[0], view->source_mm[axis] + scale * (middle_mm - half_mm));
            range_mm[1] = fmin(range_mm[1], view->source_mm[axis] + scale * (middle_mm + half_mm));
        }
    }
    return true;
}

/* Whether the grid's shadow may fall on the detector in some view. */
static bool is_seen(const struct ct_geometry *geometry, const struct grid *grid)
{
    for (int view = 0; view < geometry->view_count; view++) {
        const struct ct_matrix matrix = ct_view_matrix(geometry, view, grid, NULL);
        float low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};

        for (int corner = 0; corner < 8; corner++) {
            float at[3];

            for (int axis = 0; axis < 3; axis++)
                at[axis] = (float)((corner >> axis & 1) * grid->size[axis]) - 0.5f;
            const float depth = ct_affine(matrix.depth, at[0], at[1], at[2]);
            if (!(depth > 0))
                return true;
            for (int k = 0; k < 2; k++) {
                const float pixel =
                    ct_affine(k ? matrix.row : matrix.column, at[0], at[1], at[2]) / depth;
                low[k] = fminf(low[k], pixel);
                high[k] = fmaxf(high[k], pixel);
            }
        }
        if (high[0] > -0.5f && low[0] < (float)geometry->columns - 0.5f && high[1] > -0.5f &&
            low[1] < (float)geometry->rows - 0.5f)
            return true;
    }
    return false;
}

bool ct_problem_is_seen(const struct ct_problem *problem)
{
    const struct grid *grid = &problem->grid;
    float nearest_mm[2];

    for (int axis = 0; axis < 2; axis++)
        nearest_mm[axis] = fmaxf(
            0, fmaxf(grid->origin_mm[axis], -grid_position_mm(grid, axis, grid->size[axis] - 1)));
    return is_seen(&problem->geometry, grid) &&
           (problem->fov_radius_mm == 0 ||
            hypotf(nearest_mm[0], nearest_mm[1]) <= problem->fov_radius_mm);
}
