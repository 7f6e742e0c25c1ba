#include "app/plan/ct/ct_plan.h"

#include "app/plan/ct/geometry.h"
#include "app/plan/ct/projections.h"
#include "app/plan/volume_input.h"
#include "app/report/log.h"
#include "recon/solvers/analytic/orbit.h"

/* The cylinder that the views cover. */
struct field {
    struct triple centre_mm, axis;
    double radius_mm; /* 0 if the views lie on no circle */
    bool about_z;     /* its axis is the z axis, so that a radius can mask the image */
};

/* Lines that only the detector's far side sees are measured in full only by a whole turn. An axis
 * that is merely a little off the middle is common, and costs only a rim. */
static void warn_of_unused_side(const struct orbit *orbit)
{
    struct orbit whole = *orbit;

    whole.one_sided = true;
    if (orbit_field_radius_mm(&whole) > 1.5 * orbit_field_radius_mm(orbit))
        log_warning("the detector is shifted to one side, but the views are not a whole turn, so "
                    "the field of view is %.4g mm across and not %.4g; an object wider than that "
                    "comes out wrong. Check the angles and the position of the axis",
                    2 * orbit_field_radius_mm(orbit), 2 * orbit_field_radius_mm(&whole));
}

/* One row outside the sources' plane sweeps a shallow cone, which would leave a flat slice. So the
 * fan is taken to lie flat where it crosses the axis. */
static int flatten_fan(const struct orbit *orbit, struct pool *pool, struct ct_geometry *geometry,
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

static int check_orbit(const struct settings *settings, struct ct_geometry *geometry,
                       struct pool *pool, struct field *field, struct error *err)
{
    const bool needed = settings->recon.algorithm != ALGORITHM_SIRT;
    struct error why;
    struct orbit orbit;
    const bool circular = orbit_fit(geometry, pool, &orbit, &why) == 0;

    *field = (struct field){.axis = {0, 0, 1}};
    if (circular && !(orbit.near > 0) && settings_given(settings, &settings->ct.axis_column))
        return settings_error(settings, &settings->ct.axis_column, err,
                              "%g lies outside the detector's columns, 0 to %d",
                              settings->ct.axis_column, geometry->columns - 1);
    if (needed && (!circular || orbit_check_complete(&orbit, &why))) {
        error_set(err, why.kind, "%s; recon.algorithm = \"sirt\" takes any views", why.message);
        return settings_context(settings, ct_acquisition_source(settings), err);
    }
    if (!circular || !(orbit.near > 0))
        return 0;
    warn_of_unused_side(&orbit);
    const bool upright = fabs(orbit.axis.z) > 0.999;
    field->radius_mm = orbit_field_radius_mm(&orbit);
    field->about_z =
        upright && hypot(orbit.centre_mm.x, orbit.centre_mm.y) < 0.02 * field->radius_mm;
    if (!field->about_z)
        field->centre_mm = orbit.centre_mm;
    if (!upright)
        field->axis = orbit.axis;
    return geometry->beam == CT_BEAM_CONE && geometry->rows == 1
               ? flatten_fan(&orbit, pool, geometry, err)
               : 0;
}

/* So that a record shows 0.15 and not its nearest sum. */
static double six_digits(double value)
{
    const double scale = value != 0 ? pow(10, 5 - floor(log10(fabs(value)))) : 1;

    return round(value * scale) / scale;
}

/* The detector as it would be if it stood on the field's axis. */
struct shadow {
    double pixel_mm[2];
    double level_mm; /* of its middle along that axis, from the field's centre */
};

static struct shadow shadow_of(const struct ct_geometry *geometry, const struct field *field)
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

static int grid_of_settings(struct settings *settings, const struct ct_geometry *geometry,
                            const struct field *field, struct grid *grid, struct error *err)
{
    struct image_settings *image = &settings->image;
    double *centre_mm = settings->ct.image_centre_mm;
    const struct shadow shadow = shadow_of(geometry, field);
    const double width_mm = fmax(geometry->columns * shadow.pixel_mm[0], 2 * field->radius_mm);
    /* A fan gives one slice: thinner ones beside its plane would fade. */
    const double height_mm = geometry->rows > 1 ? geometry->rows * shadow.pixel_mm[1] : 0;
    const double along[3] = {field->axis.x, field->axis.y, field->axis.z};
    const double through_mm[3] = {field->centre_mm.x, field->centre_mm.y, field->centre_mm.z};

    for (int axis = 0; axis < 3; axis++) {
        const double cosine = fmin(fabs(along[axis]), 1);
        const double extent_mm = width_mm * sqrt(1 - cosine * cosine) + height_mm * cosine;
        const double middle_mm = through_mm[axis] + shadow.level_mm * along[axis];

        if (!settings_given(settings, centre_mm))
            centre_mm[axis] =
                fabs(middle_mm) > 1e-6 * shadow.pixel_mm[0] ? six_digits(middle_mm) : 0;
        if (!settings_given(settings, image->voxel_mm))
            image->voxel_mm[axis] = shadow.pixel_mm[cosine > M_SQRT1_2];
        if (!(image->voxel_mm[axis] >= 1e-6))
            return settings_error(settings, image->voxel_mm, err,
                                  "the sources lie at the origin, so they suggest no voxel size");
        if (!settings_given(settings, image->size))
            image->size[axis] = (int)fmin(fmax(round(extent_mm / image->voxel_mm[axis]), 1), 1e5);
        grid->size[axis] = image->size[axis];
        grid->voxel_mm[axis] = (float)image->voxel_mm[axis];
    }
    grid_centre(grid);
    for (int axis = 0; axis < 3; axis++)
        grid->origin_mm[axis] += (float)centre_mm[axis];
    settings_resolved(settings, image->voxel_mm);
    settings_resolved(settings, image->size);
    settings_resolved(settings, centre_mm);
    return 0;
}

static int grid_of_volume(const struct settings *settings, struct grid *grid, struct error *err)
{
    const struct volume_input input = volume_input_of(settings, &settings->image.like, NULL);
    struct placed_volume placed;

    if (volume_input_locate(&input, &placed, err))
        return -1;
    if (placed.oblique)
        return settings_error(settings, input.field, err,
                              "%s is oblique; set image.size and image.voxel_mm instead",
                              input.volume->file);
    *grid = placed.grid;
    return 0;
}

static int check_grid(const struct settings *settings, const struct grid *grid, struct error *err)
{
    const int *size = grid->size;

    if (max_int(size[0], max_int(size[1], size[2])) <= 16384 &&
        grid_voxels(grid) <= VOLUME_MAX_VALUES)
        return 0;
    return settings_error(settings, settings->image.size, err,
                          "the image would have %d x %d x %d voxels; the limits are 16384 along an "
                          "axis and %lld in all",
                          size[0], size[1], size[2], (long long)VOLUME_MAX_VALUES);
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

static int check_place(const struct settings *settings, const struct ct_problem *problem,
                       struct error *err)
{
    const struct grid *grid = &problem->grid;
    float nearest_mm[2];

    for (int axis = 0; axis < 2; axis++)
        nearest_mm[axis] = fmaxf(
            0, fmaxf(grid->origin_mm[axis], -grid_position_mm(grid, axis, grid->size[axis] - 1)));
    if (is_seen(&problem->geometry, grid) &&
        (problem->fov_radius_mm == 0 ||
         hypotf(nearest_mm[0], nearest_mm[1]) <= problem->fov_radius_mm))
        return 0;
    return settings_error(settings,
                          settings->image.like.file ? (const void *)&settings->image.like
                                                    : settings->ct.image_centre_mm,
                          err,
                          "the image lies wholly outside the field of view; its position is in mm "
                          "from the axis, and from ct.central_row");
}

int ct_plan_fill(struct settings *settings, struct pool *pool, struct ct_problem *problem,
                 struct error *err)
{
    struct image_settings *image = &settings->image;
    const struct ct_geometry *geometry = &problem->geometry;
    struct field field;

    if (ct_acquisition_read(settings, pool, &problem->geometry, err) ||
        ct_projections_check(settings, geometry, err) ||
        check_orbit(settings, &problem->geometry, pool, &field, err) ||
        (image->like.file ? grid_of_volume(settings, &problem->grid, err)
                          : grid_of_settings(settings, geometry, &field, &problem->grid, err)) ||
        check_grid(settings, &problem->grid, err))
        return -1;
    if (!settings_given(settings, &image->fov_radius_mm) && field.about_z) {
        image->fov_radius_mm = six_digits(field.radius_mm);
        settings_resolved(settings, &image->fov_radius_mm);
    }
    problem->fov_radius_mm = image->fov_radius_mm;
    problem->supersampling = settings->recon.supersampling;
    return check_place(settings, problem, err);
}

void ct_plan_describe(const struct settings *settings, const struct ct_problem *problem,
                      void (*print)(const char *format, ...))
{
    const struct ct_geometry *geometry = &problem->geometry;
    const struct grid *grid = &problem->grid;
    struct pool pool = {0};
    struct orbit orbit;

    print("CT: %s beam, %d views of %d x %d pixels, %s",
          geometry->beam == CT_BEAM_CONE ? "cone" : "parallel", geometry->view_count,
          geometry->columns, geometry->rows, settings->ct.flats ? "counts" : "line integrals");
    if (!settings->ct.vectors && !settings_given(settings, settings->ct.pixel_mm))
        print("pixels: taken as 1 mm, since ct.pixel_mm is not set");
    if (orbit_fit(geometry, &pool, &orbit, &(struct error){0}) == 0)
        print("orbit: %.4g degrees%s, a field of view %.4g mm across", orbit.arc_rad * 180 / M_PI,
              orbit.one_sided ? " with the detector to one side" : "",
              2 * orbit_field_radius_mm(&orbit));
    print("image: %d x %d x %d voxels of %g x %g x %g mm, units: %s", grid->size[0], grid->size[1],
          grid->size[2], grid->voxel_mm[0], grid->voxel_mm[1], grid->voxel_mm[2],
          ct_units(settings));
    pool_release(&pool);
}
