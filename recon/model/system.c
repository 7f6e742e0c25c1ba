#include "recon/model/system.h"

#include "recon/model/system_kernels.h"

static bool has_psf(const struct system_options *options)
{
    return options->psf_fwhm_mm[0] + options->psf_fwhm_mm[1] + options->psf_fwhm_mm[2] > 0;
}

/* STIR counts voxels from the axis voxel, and takes the radius from x alone. */
static bool in_stir_disc(const struct grid *grid, int x, int y)
{
    const int64_t radius = (grid->size[0] - 1) / 2;
    const int64_t i = x - grid->size[0] / 2, j = y - grid->size[1] / 2;

    return i * i + j * j < radius * radius;
}

static double column_radius_mm(const struct grid *grid, int x, int y)
{
    return hypotf(grid_position_mm(grid, 0, x), grid_position_mm(grid, 1, y));
}

bool system_sees_column(const struct system_options *options, int x, int y)
{
    return options->fov_radius_mm > 0
               ? column_radius_mm(&options->grid, x, y) <= options->fov_radius_mm
               : in_stir_disc(&options->grid, x, y);
}

float system_support_radius_mm(const struct system_options *options)
{
    const struct grid *grid = &options->grid;
    double widest_mm = 0, reach_mm[2];

    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++)
            if (system_sees_column(options, x, y))
                widest_mm = fmax(widest_mm, column_radius_mm(grid, x, y));
    for (int axis = 0; axis < 2; axis++)
        reach_mm[axis] =
            2 * options->psf_fwhm_mm[axis] + (has_psf(options) ? 2 : 0.01) * grid->voxel_mm[axis];
    return (float)(widest_mm + hypot(reach_mm[0], reach_mm[1]));
}

static int build_field_of_view(struct system *system, struct error *err)
{
    const int *size = system->options.grid.size;
    const int64_t columns = (int64_t)size[0] * size[1];
    struct pool host = {0};
    uint8_t *in_fov = pool_host(&host, columns, 1, err);

    for (int64_t n = 0; in_fov && n < columns; n++)
        in_fov[n] = system_sees_column(&system->options, (int)(n / size[1]), (int)(n % size[1]));
    if (in_fov)
        system->in_fov = pool_upload(&system->pool, in_fov, columns, 1, err);
    pool_release(&host);
    return system->in_fov ? 0 : -1;
}

static int build_psf(struct system *system, struct error *err)
{
    if (!has_psf(&system->options))
        return 0;
    system->blurred = pool_alloc(&system->pool, system->voxels, sizeof *system->blurred, err);
    if (!system->blurred)
        return -1;
    return filter_create(system->backend, &system->options.grid, system->options.psf_fwhm_mm,
                         &system->psf, err);
}

int system_create(const struct layout *layout, const struct system_options *options,
                  struct system **out, struct error *err)
{
    struct system *system = OBJECT_CREATE(
        err, struct system, .layout = layout, .backend = layout->backend, .options = *options,
        .voxels = grid_voxels(&options->grid),
        .length_gain = layout->convention.length_in_voxels ? 1.0 / options->grid.voxel_mm[0] : 1,
        .support_radius_mm = system_support_radius_mm(options),
        .pool = {.backend = layout->backend});

    if (!system || build_field_of_view(system, err) || build_psf(system, err)) {
        system_destroy(system);
        return -1;
    }
    *out = system;
    return 0;
}

void system_destroy(struct system *system)
{
    if (!system)
        return;
    filter_destroy(system->psf);
    OBJECT_DESTROY(system);
}

int64_t system_bytes(const struct system_options *options)
{
    const struct grid *grid = &options->grid;
    const int64_t psf_bytes = filter_bytes(grid) + grid_voxels(grid) * (int64_t)sizeof(float);

    return (int64_t)grid->size[0] * grid->size[1] + (has_psf(options) ? psf_bytes : 0);
}

const float *system_blur(const struct system *system, const float *image, struct error *err)
{
    if (!system->psf)
        return image;
    return filter_apply(system->psf, image, system->blurred, err) ? NULL : system->blurred;
}

int system_mask(const struct system *system, float *image, struct error *err)
{
    const int planes = system->options.grid.size[2];

    return mask_columns_run(system->backend, system->voxels / planes * MASK_LANES,
                            &(struct mask_columns_args){system->in_fov, planes, image}, err);
}

int system_finish_back(const struct system *system, float *image, struct error *err)
{
    if (ranks_sum_image(&system->options.ranks, image, system->voxels, err) ||
        (system->psf && filter_apply(system->psf, image, image, err)))
        return -1;
    return system_mask(system, image, err);
}

int system_projector_create(const struct system *system, bool with_tof,
                            struct sinogram_projector **out, struct error *err)
{
    const struct sinogram_projector_options options = {
        .grid = system->options.grid,
        .lines = &system->layout->lines,
        .tof = with_tof ? system->layout->tof : (struct tof){0},
        .support_radius_mm = system->support_radius_mm,
    };

    return sinogram_projector_create(system->backend, &options, out, err);
}
