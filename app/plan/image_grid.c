#include "app/plan/image_grid.h"

#include "app/plan/volume_input.h"
#include "recon/study/field.h"
#include "recon/study/table_field.h"

static double covered_radius_mm(const struct scan *scan)
{
    return field_radius_mm(&scan->model.geometry, &scan->shape);
}

/* A table that the user has written has its image about its origin. A file's scanner may lie
 * anywhere, and the image then lies about its middle. */
static struct table_field field_of_table(const struct scan *scan)
{
    const struct crystal_details *details = scan->model.details;
    struct table_field field =
        table_field_of(&scan->model.geometry, &scan->pairs, details ? details->radius_mm : 0);

    field.radius_mm += hypot(field.middle_mm[0], field.middle_mm[1]);
    for (int axis = 0; axis < 3 && !details; axis++) {
        field.half_mm[axis] += fabs(field.middle_mm[axis]);
        field.middle_mm[axis] = 0;
    }
    return field;
}

/* With a table and a grid of the user's own, the field reaches to the outermost crystal. */
static double default_radius_mm(const struct settings *settings, const struct scan *scan)
{
    const bool own_grid =
        image_grid_model(settings) || settings_given(settings, &settings->image.size);

    return scan_has_sinograms(scan) || (own_grid && !scan->model.details)
               ? covered_radius_mm(scan)
               : field_of_table(scan).radius_mm;
}

/* Fills in what the settings leave out, and gives the grid's middle. */
static void complete_for_table(struct settings *settings, const struct scan *scan, double limit_mm,
                               double middle_mm[3])
{
    const struct table_field field = field_of_table(scan);
    const struct crystal_details *details = scan->model.details;
    struct image_settings *image = &settings->image;

    for (int axis = 0; axis < 3; axis++) {
        const double suggested_mm = details ? round(details->voxel_mm[axis] * 1e4) / 1e4 : 0;
        const double half_mm = fmin(field.half_mm[axis], axis < 2 ? limit_mm : INFINITY);

        if (!settings_given(settings, &image->voxel_mm))
            image->voxel_mm[axis] = suggested_mm > 0 ? suggested_mm : field.voxel_mm;

        /* Lines crowd at the axis, so a voxel is centred there. */
        const int size = 1 + (int)fmin(1e5, ceil(2 * half_mm / image->voxel_mm[axis] - 1e-3));
        if (!settings_given(settings, &image->size))
            image->size[axis] = axis < 2 ? size | 1 : size;
        middle_mm[axis] = field.middle_mm[axis];
    }
}

static int grid_of_volume(const struct planning *planning, const struct volume_setting *volume,
                          const struct scan *scan, struct grid *grid, struct error *err)
{
    const struct settings *settings = planning->settings;
    const struct volume_input input =
        volume_input_of(settings, volume, &scan->placement, planning->diagnostics);
    struct volume header;

    if (volume_probe(volume->file, &header, err))
        return settings_context(settings, volume, err);

    /* A dynamic image has a grid as well. */
    const struct placed_volume placed = placement_locate(input.placement, &header, volume->align);
    if (placed.oblique)
        return settings_error(settings, volume, err,
                              "%s is oblique to the scanner's axes, so it cannot give the grid; "
                              "set image.size and image.voxel_mm",
                              volume->file);
    *grid = placed.grid;
    if (!scan_has_sinograms(scan))
        return 0;

    const struct scanner *scanner = &scan->model.geometry;
    const float width_mm = (float)(2 * covered_radius_mm(scan));
    struct grid field = {
        {1, 1, 1}, {width_mm, width_mm, (float)(scanner->rings * scanner->ring_pitch_mm)}, {0}};
    return volume_input_check_cover(&input, grid, &field, err);
}

static void grid_of_settings(struct settings *settings, const struct scan *scan, struct grid *grid)
{
    struct image_settings *image = &settings->image;
    const double limit_mm =
        settings_given(settings, &image->fov_radius_mm) ? image->fov_radius_mm : INFINITY;
    double middle_mm[3] = {0};

    if (!scan_has_sinograms(scan)) {
        complete_for_table(settings, scan, limit_mm, middle_mm);
    } else {
        if (!settings_given(settings, &image->voxel_mm))
            field_default_voxels(&scan->model.geometry, &scan->shape, image->voxel_mm);
        if (!settings_given(settings, &image->size))
            field_default_size(&scan->model.geometry, fmin(covered_radius_mm(scan), limit_mm),
                               image->voxel_mm, image->size);
    }
    settings_resolved(settings, &image->voxel_mm);
    settings_resolved(settings, &image->size);
    for (int axis = 0; axis < 3; axis++) {
        grid->size[axis] = image->size[axis];
        grid->voxel_mm[axis] = (float)image->voxel_mm[axis];
    }
    grid_centre(grid);
    for (int axis = 0; axis < 3; axis++)
        grid->origin_mm[axis] += (float)middle_mm[axis];
    for (int axis = 0; axis < 2 && scan->convention.axis_through_voxel; axis++) {
        const int axis_voxel = grid->size[axis] / 2;
        grid->origin_mm[axis] = (float)-axis_voxel * grid->voxel_mm[axis];
    }
}

const struct volume_setting *image_grid_model(const struct settings *settings)
{
    const struct image_settings *image = &settings->image;
    const bool described =
        settings_given(settings, &image->size) || settings_given(settings, &image->voxel_mm);

    if (image->like.file)
        return &image->like;
    return image->initial.file && !described ? &image->initial : NULL;
}

int image_grid_choose(const struct planning *planning, const struct scan *scan,
                      struct system_options *options, struct error *err)
{
    struct settings *settings = planning->settings;
    struct image_settings *image = &settings->image;
    const struct volume_setting *model = image_grid_model(settings);

    *options = (struct system_options){0};
    if (!model)
        grid_of_settings(settings, scan, &options->grid);
    else if (grid_of_volume(planning, model, scan, &options->grid, err))
        return -1;
    if (grid_voxels(&options->grid) > IMAGE_MAX_VOXELS)
        return settings_error(settings, model ? (const void *)model : &image->size, err,
                              "the image would have %d x %d x %d voxels; the limit is %lld in all",
                              options->grid.size[0], options->grid.size[1], options->grid.size[2],
                              (long long)IMAGE_MAX_VOXELS);
    if (!scan->convention.disc_from_grid && !settings_given(settings, &image->fov_radius_mm)) {
        image->fov_radius_mm = round(default_radius_mm(settings, scan) * 10) / 10;
        settings_resolved(settings, &image->fov_radius_mm);
    }
    options->fov_radius_mm = image->fov_radius_mm;
    for (int axis = 0; axis < 3; axis++)
        options->psf_fwhm_mm[axis] = settings->projector.psf_fwhm_mm[axis];
    return 0;
}
