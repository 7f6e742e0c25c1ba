#include "app/plan/image_grid.h"

#include "app/plan/volume_input.h"
#include "app/report/log.h"

/* Four gigabytes an image. */
static const int64_t max_voxels = (int64_t)1 << 30;

/* How far from the axis every view has data; for a table, the outermost crystal. */
static double covered_radius_mm(const struct scan *scan)
{
    const struct scanner *scanner = &scan->model.geometry;
    double radius_mm = 0;

    if (!scan_has_sinograms(scan)) {
        for (int n = 0; n < scanner_crystals(scanner); n++)
            radius_mm = fmax(radius_mm, hypotf(scanner->table_mm[n][0], scanner->table_mm[n][1]));
        return radius_mm;
    }
    const int outermost = max_int(1, (scan->shape.tangential_bins - 1) / 2);
    radius_mm = (scanner->radius_mm + scanner->depth_mm) *
                sin(M_PI * outermost / scanner->crystals_per_ring);
    return fmin(radius_mm, scanner->radius_mm);
}

static int grid_of_volume(const struct settings *settings, const struct volume_setting *volume,
                          const struct scan *scan, struct grid *grid, struct error *err)
{
    const struct volume_input input = volume_input_of(settings, volume, &scan->placement);
    struct volume header;

    if (volume_probe(volume->file, &header, err))
        return settings_context(settings, volume, err);

    /* A dynamic image has a grid as well. */
    const struct placed_volume placed =
        placement_locate(input.placement, &header, volume->align == ALIGN_CENTRE);
    if (placed.oblique)
        return settings_error(settings, volume, err,
                              "%s is oblique to the scanner's axes, so it "
                              "cannot give the grid; set image.size and image.voxel_mm",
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

static void default_size(struct settings *settings, const struct scan *scan, double radius_mm)
{
    struct image_settings *image = &settings->image;
    const struct scanner *scanner = &scan->model.geometry;

    if (!settings_given(settings, &image->voxel_mm)) {
        /* The spacing of the central bins, and of the planes. */
        const double spacing_mm =
            M_PI * (scanner->radius_mm + scanner->depth_mm) / scanner->crystals_per_ring;

        image->voxel_mm[0] = image->voxel_mm[1] = round(spacing_mm * 1e3) / 1e3;
        image->voxel_mm[2] = scanner->ring_pitch_mm / 2;
        settings_resolved(settings, &image->voxel_mm);
    }
    if (!settings_given(settings, &image->size)) {
        const double half_mm[3] = {radius_mm, radius_mm,
                                   scanner_ring_z_mm(scanner, scanner->rings - 1)};

        for (int axis = 0; axis < 3; axis++)
            image->size[axis] =
                1 + (int)fmin(1e5, round(2 * half_mm[axis] / image->voxel_mm[axis]));
        settings_resolved(settings, &image->size);
    }
}

static int grid_of_settings(struct settings *settings, const struct scan *scan, struct grid *grid,
                            struct error *err)
{
    const struct image_settings *image = &settings->image;
    const bool limited = settings_given(settings, &image->fov_radius_mm);

    if (!scan_has_sinograms(scan) &&
        !(settings_given(settings, &image->size) && settings_given(settings, &image->voxel_mm)))
        return settings_error(settings, &image->size, err,
                              "a table of crystals suggests no grid; "
                              "set image.size and image.voxel_mm, or image.like");
    default_size(settings, scan,
                 fmin(covered_radius_mm(scan), limited ? image->fov_radius_mm : INFINITY));
    for (int axis = 0; axis < 3; axis++) {
        grid->size[axis] = image->size[axis];
        grid->voxel_mm[axis] = (float)image->voxel_mm[axis];
    }
    grid_centre(grid);
    /* STIR puts the axis through a voxel even when the size is even. */
    for (int axis = 0; axis < 2 && scan->convention == LINES_STIR; axis++) {
        const int axis_voxel = grid->size[axis] / 2;
        grid->origin_mm[axis] = (float)-axis_voxel * grid->voxel_mm[axis];
    }
    return 0;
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

int image_grid_choose(struct settings *settings, const struct scan *scan,
                      struct system_options *options, struct error *err)
{
    struct image_settings *image = &settings->image;
    const struct volume_setting *model = image_grid_model(settings);

    *options = (struct system_options){0};
    if (model ? grid_of_volume(settings, model, scan, &options->grid, err)
              : grid_of_settings(settings, scan, &options->grid, err))
        return -1;
    if (grid_voxels(&options->grid) > max_voxels)
        return settings_error(settings, model ? (const void *)model : &image->size, err,
                              "the image would have %d x %d x %d voxels; the limit is %lld in all",
                              options->grid.size[0], options->grid.size[1], options->grid.size[2],
                              (long long)max_voxels);
    if (scan->convention != LINES_STIR && !settings_given(settings, &image->fov_radius_mm)) {
        image->fov_radius_mm = round(covered_radius_mm(scan) * 10) / 10;
        settings_resolved(settings, &image->fov_radius_mm);
    }
    options->fov_radius_mm = image->fov_radius_mm;
    for (int axis = 0; axis < 3; axis++)
        options->psf_fwhm_mm[axis] = settings->projector.psf_fwhm_mm[axis];
    return 0;
}

bool image_grid_plane_reaches(const struct grid *grid, const float *image, int plane, float level)
{
    for (int64_t i = plane; i < grid_voxels(grid); i += grid->size[2])
        if (image[i] >= level)
            return true;
    return false;
}

double image_grid_shortfall_mm(const struct grid *grid, const struct scanner *scanner, int end)
{
    const struct axial_extent lines = scanner_axial_extent(scanner);

    /* Interpolation carries a plane as far as the next one's centre. */
    return end == 0 ? grid_position_mm(grid, 2, -1) - lines.low_mm
                    : lines.high_mm - grid_position_mm(grid, 2, grid->size[2]);
}

void image_grid_check_length(const struct grid *grid, const struct scanner *scanner)
{
    const double short_mm =
        fmax(image_grid_shortfall_mm(grid, scanner, 0), image_grid_shortfall_mm(grid, scanner, 1));

    if (short_mm > 0)
        log_warning("the scanner sees %.3g mm beyond an end of the image, and any activity there "
                    "piles up in the last planes; give the image more planes, or name the prompts "
                    "as the only one of `beds`, which solves on all planes and keeps these",
                    short_mm);
}

static bool is_on_rim(const struct system_options *options, int x, int y)
{
    const int *size = options->grid.size;

    return x == 0 || y == 0 || x == size[0] - 1 || y == size[1] - 1 ||
           !system_sees_column(options, x - 1, y) || !system_sees_column(options, x + 1, y) ||
           !system_sees_column(options, x, y - 1) || !system_sees_column(options, x, y + 1);
}

/* A background in the model explains the lines that miss the image, however badly, so their counts
 * do not show that it is too narrow. Its rim does: around a patient who fits, that is cold. */
void image_grid_check_width(const struct settings *settings, const struct system_options *options,
                            const float *values)
{
    const int *size = options->grid.size;
    const int64_t plane = (int64_t)size[0] * size[1];
    double total = 0, rim = 0;
    int64_t columns = 0, rim_columns = 0;

#pragma omp parallel for reduction(+ : total)
    for (int64_t i = 0; i < plane * size[2]; i++)
        total += values[i];
#pragma omp parallel for reduction(+ : rim, columns, rim_columns)
    for (int64_t n = 0; n < plane; n++) {
        const int x = (int)(n % size[0]), y = (int)(n / size[0]);

        if (!system_sees_column(options, x, y))
            continue;
        columns++;
        if (!is_on_rim(options, x, y))
            continue;
        rim_columns++;
        for (int z = 0; z < size[2]; z++)
            rim += values[z * plane + n];
    }
    if (rim_columns < columns && rim * (double)columns > total * (double)rim_columns)
        log_warning("%.0f %% of the activity lies in the image's outermost voxels; if the patient "
                    "is wider than the image, %s or image.fov_radius_mm; otherwise correct the "
                    "randoms, scatter and attenuation",
                    100 * rim / total,
                    image_grid_model(settings) ? "widen the volume that gives its grid,"
                                               : "raise image.size, image.voxel_mm");
}
