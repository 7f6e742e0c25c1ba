#include "app/plan/ct/ct_plan.h"

#include "app/plan/volume_input.h"
#include "recon/solvers/analytic/ct_field.h"

/* Lines that only the detector's far side sees are measured in full only by a whole turn. An axis
 * that is merely a little off the middle is common, and costs only a rim. */
static void warn_of_unused_side(const struct orbit *orbit, struct diagnostics *diagnostics)
{
    struct orbit whole = *orbit;

    whole.one_sided = true;
    if (orbit_field_radius_mm(&whole) > 1.5 * orbit_field_radius_mm(orbit))
        diagnostics_warn(
            diagnostics, "ct-shifted-detector", "ct.axis_column",
            "the detector is shifted to one side, but the views are not a whole turn, so "
            "the field of view is %.4g mm across and not %.4g; an object wider than that "
            "comes out wrong. Check the angles and the position of the axis",
            2 * orbit_field_radius_mm(orbit), 2 * orbit_field_radius_mm(&whole));
}

static int find_field(const struct planning *planning, struct ct_geometry *geometry,
                      struct ct_field *field, struct error *err)
{
    const struct settings *settings = planning->settings;
    const bool needs_orbit = !method_is(settings_method(settings), METHOD_ITERATIVE);
    struct error why;
    struct orbit orbit;
    const bool circular = orbit_fit(geometry, planning->pool, &orbit, &why) == 0;
    const bool sees_axis = circular && orbit.near > 0;

    *field = ct_field_of(sees_axis ? &orbit : NULL);
    if (circular && !sees_axis && settings_given(settings, &settings->ct.axis_column))
        return settings_error(settings, &settings->ct.axis_column, err,
                              "%g lies outside the detector's columns, 0 to %d",
                              settings->ct.axis_column, geometry->columns - 1);
    if (needs_orbit && (!circular || orbit_check_complete(&orbit, &why))) {
        error_set(err, why.kind, "%s; recon.algorithm = \"sirt\" takes any views", why.message);
        return settings_context(settings, ct_geometry_source(settings), err);
    }
    if (!sees_axis)
        return 0;
    warn_of_unused_side(&orbit, planning->diagnostics);
    return geometry->beam == CT_BEAM_CONE && geometry->rows == 1
               ? ct_flatten_fan(&orbit, planning->pool, geometry, err)
               : 0;
}

/* FDK leaves a slice too low where some views have no row for it, so the default size stops short
 * of those. The slices that remain stay where they were. */
static void drop_partial_slices(struct settings *settings, const struct ct_geometry *geometry,
                                const struct ct_field *field, int axis)
{
    struct image_settings *image = &settings->image;
    const double radius_mm =
        image->fov_radius_mm > 0 ? fmin(image->fov_radius_mm, field->radius_mm) : field->radius_mm;
    const double voxel_mm = image->voxel_mm[axis];
    double *centre_mm = &settings->ct.image_centre_mm[axis], range_mm[2];

    if (method_is(settings_method(settings), METHOD_ITERATIVE) ||
        !ct_field_whole_slices(geometry, field, axis, radius_mm, range_mm))
        return;

    /* A supersampled voxel reaches beyond its centre. */
    const double reach =
        0.5 * (image->size[axis] - 1.0 / max_int(1, settings->recon.supersampling));
    double below = fmax(0, ceil(reach - (*centre_mm - range_mm[0]) / voxel_mm - 1e-3));
    double above = fmax(0, ceil(reach - (range_mm[1] - *centre_mm) / voxel_mm - 1e-3));

    if (settings_given(settings, settings->ct.image_centre_mm))
        below = above = fmax(below, above);
    if (below + above < image->size[axis]) {
        image->size[axis] -= (int)(below + above);
        *centre_mm += 0.5 * (below - above) * voxel_mm;
        return;
    }
    image->size[axis] = 1;
    if (!settings_given(settings, settings->ct.image_centre_mm))
        *centre_mm = 0.5 * (range_mm[0] + range_mm[1]);
}

static int grid_of_settings(struct settings *settings, const struct ct_geometry *geometry,
                            const struct ct_field *field, const struct ct_cover *cover,
                            struct grid *grid, struct error *err)
{
    struct image_settings *image = &settings->image;
    double *centre_mm = settings->ct.image_centre_mm;

    for (int axis = 0; axis < 3; axis++) {
        if (!settings_given(settings, centre_mm))
            centre_mm[axis] = cover->centre_mm[axis];
        if (!settings_given(settings, image->voxel_mm))
            image->voxel_mm[axis] = cover->voxel_mm[axis];
        if (!(image->voxel_mm[axis] >= 1e-6))
            return settings_error(settings, image->voxel_mm, err,
                                  "the sources lie at the origin, so they suggest no voxel size");
        if (!settings_given(settings, image->size)) {
            image->size[axis] =
                (int)fmin(fmax(round(cover->extent_mm[axis] / image->voxel_mm[axis]), 1), 1e5);
            drop_partial_slices(settings, geometry, field, axis);
        }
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
    const struct volume_input input = volume_input_of(settings, &settings->image.like, NULL, NULL);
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

int ct_plan_fill(const struct planning *planning, struct ct_problem *problem, struct error *err)
{
    struct settings *settings = planning->settings;
    struct image_settings *image = &settings->image;
    struct ct_geometry *geometry = &problem->geometry;
    struct ct_field field;

    if (ct_geometry_read(planning, geometry, err) || ct_projections_check(settings, geometry, err))
        return -1;
    if (find_field(planning, geometry, &field, err))
        return -1;

    const struct ct_cover cover = ct_field_cover(geometry, &field);
    const int rc = image->like.file
                       ? grid_of_volume(settings, &problem->grid, err)
                       : grid_of_settings(settings, geometry, &field, &cover, &problem->grid, err);
    if (rc != 0 || check_grid(settings, &problem->grid, err))
        return -1;
    if (!settings_given(settings, &image->fov_radius_mm) && field.about_z) {
        image->fov_radius_mm = cover.radius_mm;
        settings_resolved(settings, &image->fov_radius_mm);
    }
    problem->fov_radius_mm = image->fov_radius_mm;
    problem->supersampling = settings->recon.supersampling;
    if (ct_problem_is_seen(problem))
        return 0;
    return settings_error(
        settings, image->like.file ? (const void *)&image->like : settings->ct.image_centre_mm, err,
        "the image lies wholly outside the field of view; its position is in mm "
        "from the axis, and from ct.central_row");
}
