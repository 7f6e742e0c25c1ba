#include "projectors/sinogram_projector.h"

#include "projectors/ray_projector.h"
#include "projectors/sinogram_ray_kernels.h"

#include <stdlib.h>

struct sinogram_projector {
    struct pool pool;
    struct sinogram_rays rays;
    struct accumulator accumulator; /* built by the first back projection that needs it */
};

static int prepare_rays(struct sinogram_projector *projector,
                        const struct sinogram_projector_options *options, struct error *err)
{
    const struct sinogram_lines *lines = options->lines;
    struct sinogram_rays *rays = &projector->rays;

    *rays = (struct sinogram_rays){.grid = options->grid, .lines = *lines, .tof = options->tof};
    if (options->tof.bins > 0)
        rays->kernel = tof_kernel_of(&options->tof);
    rays->lines.chord_mm =
        pool_upload(&projector->pool, lines->chord_mm,
                    (int64_t)lines->views * lines->tangential_bins, sizeof *lines->chord_mm, err);
    rays->lines.plane_mm =
        pool_upload(&projector->pool, lines->plane_mm, lines->planes, sizeof *lines->plane_mm, err);
    return projector->pool.failed ? -1 : 0;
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
    if (prepare_rays(projector, options, err)) {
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

int64_t sinogram_projector_bytes(const struct backend_info *device,
                                 const struct sinogram_projector_options *options)
{
    const struct sinogram_lines *lines = options->lines;

    (void)device;
    return (int64_t)lines->views * lines->tangential_bins * (int64_t)sizeof *lines->chord_mm +
           lines->planes * (int64_t)sizeof *lines->plane_mm +
           accumulator_bytes(grid_voxels(&options->grid));
}

static int64_t count_lines(const struct sinogram_rays *rays, struct view_range views)
{
    return (int64_t)views.count * rays->lines.tangential_bins * rays->lines.planes;
}

int sinogram_projector_forward(struct sinogram_projector *projector, struct view_range views,
                               const float *image, float *values, struct error *err)
{
    const struct sinogram_ray_forward_args args = {projector->rays, views, image, values};

    return sinogram_ray_forward_run(projector->pool.backend, count_lines(&args.rays, views), &args,
                                    err);
}

int sinogram_projector_back(struct sinogram_projector *projector, struct view_range views,
                            const float *values, float *image, struct error *err)
{
    const struct sinogram_rays *rays = &projector->rays;
    const int64_t lines = count_lines(rays, views);
    const double largest_weight = joseph_longest_step_mm(&rays->grid) * fmaxf(1, rays->kernel.gain);
    struct accumulator *into = &projector->accumulator;

    if (!into->partial_bounds &&
        accumulator_build(&projector->pool, grid_voxels(&rays->grid), into, err))
        return -1;

    const struct sinogram_ray_back_args args = {*rays, views, values, *into};
    if (accumulator_begin(into, values, lines * tof_slices(&rays->tof), largest_weight, err) ||
        sinogram_ray_back_run(projector->pool.backend, lines, &args, err))
        return -1;
    return accumulator_finish(into, image, err);
}
