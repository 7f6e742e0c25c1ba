#include "projectors/sinogram_projector.h"

#include "projectors/rays/ray_projector.h"
#include "projectors/rays/sinogram_ray_kernels.h"
#include "projectors/sheets/method.h"

#include <limits.h>
#include <stdlib.h>

/* What only back projection needs is allocated by the first one. */
struct sinogram_projector {
    struct pool pool;
    const struct sheet_method *method; /* NULL if rays do all the work */
    struct sheets sheets;
    bool *view_needs_rays; /* on the host */
    struct sinogram_rays rays;
    struct accumulator accumulator;
};

static int limited(int value, int limit)
{
    return limit > 0 ? min_int(value, limit) : value;
}

/* Returns NULL if sheets are not to be used. Allocates nothing. */
static const struct sheet_method *plan_sheets(const struct backend_info *device,
                                              const struct sinogram_projector_options *options,
                                              struct sheets *sheets)
{
    const struct sheet_method *method = PETRECON_WITH_CUDA && device->kind == BACKEND_CUDA
                                            ? sheet_method_cuda()
                                            : sheet_method_cpu();

    *sheets = (struct sheets){
        .threads = device->processors,
        .lanes = limited(INT_MAX, options->max_lanes),
        .shared_bytes = limited((int)device->shared_bytes_per_block, options->max_shared_bytes),
        .batch_chords = limited(options->lines->views * options->lines->tangential_bins,
                                options->max_batch_chords),
    };
    return !options->plain_rays && sheet_geometry_describe(options, &sheets->geometry) &&
                   method->plan(device, sheets)
               ? method
               : NULL;
}

static int prepare_sheets(struct sinogram_projector *projector,
                          const struct sinogram_projector_options *options, struct error *err)
{
    struct sheets *sheets = &projector->sheets;
    struct pool *pool = &projector->pool;

    if (sheet_geometry_build(options, pool, &sheets->geometry, err))
        return -1;
    sheets->order = sheet_plane_order(options->lines, &sheets->geometry,
                                      projector->method->plane_keys, pool, err);
    sheets->work = pool_alloc(pool, sheets->work_bytes, 1, err);
    return sheets->order && sheets->work ? 0 : -1;
}

static int prepare_rays(struct sinogram_projector *projector,
                        const struct sinogram_projector_options *options, struct error *err)
{
    const struct sinogram_lines *lines = options->lines;
    struct sinogram_rays *rays = &projector->rays;
    struct pool *pool = &projector->pool;

    *rays = (struct sinogram_rays){.grid = options->grid,
                                   .lines = *lines,
                                   .tof = options->tof,
                                   .steep_only = projector->method != NULL};
    if (options->tof.bins > 0)
        rays->kernel = tof_kernel_of(&options->tof);
    rays->lines.chord_mm =
        pool_upload(pool, lines->chord_mm, (int64_t)lines->views * lines->tangential_bins,
                    sizeof *lines->chord_mm, err);
    rays->lines.plane_mm =
        pool_upload(pool, lines->plane_mm, lines->planes, sizeof *lines->plane_mm, err);
    projector->view_needs_rays = pool_host(pool, lines->views, sizeof(bool), err);
    if (pool->failed)
        return -1;
    for (int view = 0; view < lines->views; view++)
        projector->view_needs_rays[view] =
            !projector->method ||
            sheet_view_has_steep_lines(options, &projector->sheets.geometry, view);
    return 0;
}

int sinogram_projector_create(struct backend *backend,
                              const struct sinogram_projector_options *options,
                              struct sinogram_projector **out, struct error *err)
{
    if (rays_check(&options->grid, &(struct rays){.tof = options->tof}, err))
        return -1;

    struct sinogram_projector *projector = calloc(1, sizeof *projector);
    if (!projector)
        return error_failure(err, "out of memory");
    projector->pool.backend = backend;
    projector->method = plan_sheets(backend_info(backend), options, &projector->sheets);
    if ((projector->method && prepare_sheets(projector, options, err)) ||
        prepare_rays(projector, options, err)) {
        sinogram_projector_destroy(projector);
        return -1;
    }
    *out = projector;
    return 0;
}

void sinogram_projector_destroy(struct sinogram_projector *projector)
{
    if (!projector)
        return;
    pool_release(&projector->pool);
    free(projector);
}

int64_t sinogram_projector_forward_bytes(const struct backend_info *device,
                                         const struct sinogram_projector_options *options)
{
    const struct sinogram_lines *lines = options->lines;
    struct sheets sheets;
    const int64_t bytes =
        (int64_t)lines->views * lines->tangential_bins * (int64_t)sizeof *lines->chord_mm +
        lines->planes * (int64_t)sizeof *lines->plane_mm;

    if (!plan_sheets(device, options, &sheets))
        return bytes;
    return bytes + sheet_geometry_bytes(lines) + lines->planes * (int64_t)sizeof *sheets.order +
           max_int64(sheets.work_bytes, 1);
}

int64_t sinogram_projector_bytes(const struct backend_info *device,
                                 const struct sinogram_projector_options *options)
{
    struct sheets sheets;
    bool needs_rays = !plan_sheets(device, options, &sheets);
    const int64_t bytes =
        sinogram_projector_forward_bytes(device, options) + (needs_rays ? 0 : sheets.batch_bytes);

    for (int view = 0; view < options->lines->views && !needs_rays; view++)
        needs_rays = sheet_view_has_steep_lines(options, &sheets.geometry, view);
    return bytes + (needs_rays ? accumulator_bytes(grid_voxels(&options->grid)) : 0);
}

bool sinogram_projector_uses_rays(const struct sinogram_projector *projector,
                                  struct view_range views)
{
    for (int n = 0; n < views.count; n++)
        if (projector->view_needs_rays[views.first + n * views.stride])
            return true;
    return false;
}

static int64_t count_lines(const struct sinogram_rays *rays, struct view_range views)
{
    return (int64_t)views.count * rays->lines.tangential_bins * rays->lines.planes;
}

int sinogram_projector_forward_with(struct sinogram_projector *projector, struct view_range views,
                                    struct line_gains gains, const float *image, float *values,
                                    struct error *err)
{
    return views.count > 0
               ? projector->method->forward(&projector->sheets, views, gains, image, values, err)
               : 0;
}

int sinogram_projector_forward(struct sinogram_projector *projector, struct view_range views,
                               const float *image, float *values, struct error *err)
{
    const struct sinogram_ray_forward_args args = {projector->rays, views, image, values};

    if (projector->method && sinogram_projector_forward_with(
                                 projector, views, (struct line_gains){0}, image, values, err))
        return -1;
    if (!sinogram_projector_uses_rays(projector, views))
        return 0;
    return sinogram_ray_forward_run(projector->pool.backend, count_lines(&args.rays, views), &args,
                                    err);
}

int sinogram_projector_back_with(struct sinogram_projector *projector, struct view_range views,
                                 struct line_gains gains, const float *values, float *image,
                                 struct error *err)
{
    struct sheets *sheets = &projector->sheets;
    const int chords = views.count * sheets->geometry.tangential_bins;

    if (!sheets->batch)
        sheets->batch = pool_alloc(&projector->pool, sheets->batch_bytes, 1, err);
    if (!sheets->batch)
        return -1;
    for (int begin = 0; begin < chords; begin += sheets->batch_chords) {
        const struct sheet_batch batch = {views, begin,
                                          min_int(chords, begin + sheets->batch_chords)};
        if (projector->method->back(sheets, batch, gains, values, image, err))
            return -1;
    }
    return 0;
}

static int spread_rays(const struct sinogram_projector *projector, struct view_range views,
                       const float *values, struct error *err)
{
    const struct sinogram_ray_back_args args = {projector->rays, views, values,
                                                projector->accumulator};

    if (BACKEND_IS_CUDA(projector->pool.backend) && args.rays.steep_only &&
        args.rays.tof.bins == 0 &&
        sinogram_steep_cuda_fits(&args.rays.grid, projector->sheets.shared_bytes))
        return sinogram_steep_cuda_back(&args.rays, views, projector->sheets.shared_bytes, values,
                                        &args.into, err);
    return sinogram_ray_back_run(projector->pool.backend, count_lines(&args.rays, views), &args,
                                 err);
}

static int back_along_rays(struct sinogram_projector *projector, struct view_range views,
                           const float *values, float *image, struct error *err)
{
    const struct sinogram_rays *rays = &projector->rays;
    const int64_t lines = count_lines(rays, views);
    const double largest_weight = joseph_longest_step_mm(&rays->grid) * fmaxf(1, rays->kernel.gain);
    struct accumulator *into = &projector->accumulator;

    if (!into->partial_bounds &&
        accumulator_build(&projector->pool, grid_voxels(&rays->grid), into, err))
        return -1;
    if (accumulator_begin(into, values, lines * tof_slices(&rays->tof), largest_weight, err) ||
        spread_rays(projector, views, values, err))
        return -1;
    return accumulator_finish(into, image, err);
}

int sinogram_projector_back(struct sinogram_projector *projector, struct view_range views,
                            const float *values, float *image, struct error *err)
{
    if (projector->method &&
        sinogram_projector_back_with(projector, views, (struct line_gains){0}, values, image, err))
        return -1;
    return sinogram_projector_uses_rays(projector, views)
               ? back_along_rays(projector, views, values, image, err)
               : 0;
}
