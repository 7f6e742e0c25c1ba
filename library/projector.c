#include "library/call.h"
#include "projectors/rays/ray_projector.h"

#include <petrecon/projector.h>

/* Lines on the host cross to the device in batches, so that they need not fit there. */
enum {
    BATCH_LINES = 1 << 23,
    BATCH_VALUES = 1 << 26,
};

struct petrecon_projector {
    struct pool pool;
    struct grid grid;
    enum petrecon_memory image_memory;
    enum ray_rule rule;
    float *image; /* on the device, if the caller's images have to be copied there */
    struct accumulator accumulator;
};

static int create(struct call *call, struct backend *backend,
                  const struct petrecon_projector_options *given, struct petrecon_projector **out)
{
    struct petrecon_projector_options options;
    struct grid grid;

    if (call_read_struct(call, "petrecon_projector_options", given, &options, sizeof options) ||
        call_check_memory(call, options.image_memory) || call_read_grid(call, &options.grid, &grid))
        return -1;
    if (options.cut_rule != PETRECON_CUT_DEFAULT && options.cut_rule != PETRECON_CUT_PARALLELPROJ_1)
        return error_input(&call->err, "there is no cut_rule %d", (int)options.cut_rule);

    struct petrecon_projector *projector =
        OBJECT_CREATE(&call->err, struct petrecon_projector, .pool.backend = backend, .grid = grid,
                      .image_memory = options.image_memory,
                      .rule = options.cut_rule == PETRECON_CUT_DEFAULT ? RAY_RULE_PETRECON
                                                                       : RAY_RULE_PARALLELPROJ_1);
    if (!projector)
        return -1;
    *out = projector;
    return 0;
}

enum petrecon_status petrecon_projector_create(struct petrecon_device *device,
                                               const struct petrecon_projector_options *options,
                                               struct petrecon_projector **projector,
                                               struct petrecon_error *error)
{
    struct call call = {0};
    const int status = CALL_NEEDS(&call, device) || CALL_NEEDS(&call, projector) ||
                       create(&call, device_backend(device), options, projector);

    return call_end(&call, status, error);
}

void petrecon_projector_destroy(struct petrecon_projector *projector)
{
    OBJECT_DESTROY(projector);
}

/* The caller's lines, with the arrays still where the caller has them. */
struct request {
    struct rays rays;
    enum petrecon_memory memory;
    int64_t batch_lines;
};

static int read_tof(struct call *call, const struct petrecon_lines *lines, struct rays *rays)
{
    if (lines->kind == PETRECON_NON_TOF)
        return 0;
    if (lines->kind != PETRECON_TOF_SINOGRAM && lines->kind != PETRECON_TOF_EVENTS)
        return error_input(&call->err, "there is no kind %d of lines", (int)lines->kind);

    const bool events = lines->kind == PETRECON_TOF_EVENTS;
    if (!events && lines->tof_bins < 1)
        return error_input(&call->err, "tof_bins is %d; a TOF sinogram needs at least 1",
                           lines->tof_bins);
    rays->tof = (struct tof){events ? 1 : lines->tof_bins, lines->tof_bin_mm, lines->tof_sigma_mm,
                             lines->tof_sigmas};
    rays->offset_mm = lines->tof_offset_mm;
    rays->tof_bin = events ? lines->tof_bin : NULL;
    rays->line_sigma_mm = lines->tof_line_sigma_mm;
    rays->line_offset_mm = lines->tof_line_offset_mm;
    return events && lines->count > 0 ? CALL_NEEDS(call, lines->tof_bin) : 0;
}

static int read_request(struct call *call, const struct petrecon_projector *projector,
                        const struct petrecon_lines *given, const float *values,
                        struct request *request)
{
    struct petrecon_lines copy;
    const struct petrecon_lines *lines = &copy;
    struct rays *rays = &request->rays;

    if (call_begin(call, projector->pool.backend) ||
        call_read_struct(call, "petrecon_lines", given, &copy, sizeof copy))
        return -1;
    *rays = (struct rays){.count = lines->count,
                          .first_mm = lines->first_mm,
                          .second_mm = lines->second_mm,
                          .rule = projector->rule};
    if (call_check_memory(call, lines->memory) || read_tof(call, lines, rays) ||
        rays_check(&projector->grid, rays, &call->err))
        return -1;
    if (lines->count > 0 && (CALL_NEEDS(call, lines->first_mm) ||
                             CALL_NEEDS(call, lines->second_mm) || CALL_NEEDS(call, values)))
        return -1;
    request->memory = lines->memory;
    request->batch_lines = call_copies(call, lines->memory)
                               ? min_int(BATCH_LINES, BATCH_VALUES / rays_values_per_line(rays))
                               : lines->count;
    return 0;
}

/* The lines from `first` on, on the device. */
static struct rays stage_batch(struct call *call, const struct request *request, int64_t first)
{
    const struct rays *all = &request->rays;
    const enum petrecon_memory memory = request->memory;
    const int64_t count = min_int64(request->batch_lines, all->count - first);
    struct rays rays = *all;

    rays.count = count;
    rays.first_mm = call_input(call, memory, all->first_mm + 3 * first, count, sizeof(float[3]));
    rays.second_mm = call_input(call, memory, all->second_mm + 3 * first, count, sizeof(float[3]));
    if (all->tof_bin)
        rays.tof_bin = call_input(call, memory, all->tof_bin + first, count, sizeof(int16_t));
    if (all->line_sigma_mm)
        rays.line_sigma_mm =
            call_input(call, memory, all->line_sigma_mm + first, count, sizeof(float));
    if (all->line_offset_mm)
        rays.line_offset_mm =
            call_input(call, memory, all->line_offset_mm + first, count, sizeof(float));
    return rays;
}

static int forward(struct call *call, const struct petrecon_projector *projector,
                   const struct request *request, const float *image, float *values)
{
    const int per_line = rays_values_per_line(&request->rays);

    for (int64_t first = 0; first < request->rays.count; first += request->batch_lines) {
        const struct rays rays = stage_batch(call, request, first);
        float *part = values + first * per_line;
        float *staged = call_output(call, request->memory, part, rays.count * per_line);

        if (call->copies.failed ||
            rays_forward(projector->pool.backend, &projector->grid, &rays, image, staged,
                         &call->err) ||
            call_return(call, part, staged, rays.count * per_line))
            return -1;
        pool_release(&call->copies);
    }
    return 0;
}

static int back(struct call *call, const struct petrecon_projector *projector,
                const struct request *request, const float *values, float *image)
{
    const int per_line = rays_values_per_line(&request->rays);

    for (int64_t first = 0; first < request->rays.count; first += request->batch_lines) {
        const struct rays rays = stage_batch(call, request, first);
        const float *staged = call_input(call, request->memory, values + first * per_line,
                                         rays.count * per_line, sizeof *values);

        if (call->copies.failed ||
            rays_back(&projector->accumulator, &projector->grid, &rays, staged, image, &call->err))
            return -1;
        pool_release(&call->copies);
    }
    return 0;
}

/* Makes the arrays that outlast a call when they are first needed. */
static int prepare(struct call *call, struct petrecon_projector *projector, bool for_back)
{
    const int64_t voxels = grid_voxels(&projector->grid);

    if (call_copies(call, projector->image_memory) && !projector->image)
        projector->image = pool_alloc(&projector->pool, voxels, sizeof(float), &call->err);
    if (for_back && !projector->accumulator.sums)
        accumulator_build(&projector->pool, voxels, &projector->accumulator, &call->err);
    if (!projector->pool.failed)
        return 0;
    pool_release(&projector->pool);
    projector->image = NULL;
    projector->accumulator.sums = NULL;
    return -1;
}

static int upload_image(struct call *call, const struct petrecon_projector *projector,
                        const float *image)
{
    if (!projector->image)
        return 0;
    return backend_upload(projector->pool.backend, projector->image, image,
                          grid_voxels(&projector->grid), sizeof *image, &call->err);
}

/* Checks the arguments of a projection in either direction, and brings the image to the device. */
static int begin_projection(struct call *call, struct petrecon_projector *projector,
                            const struct petrecon_lines *lines, const float *image,
                            const float *values, bool for_back, struct request *request)
{
    if (CALL_NEEDS(call, projector) || CALL_NEEDS(call, image))
        return -1;
    if (read_request(call, projector, lines, values, request))
        return -1;
    if (prepare(call, projector, for_back))
        return -1;
    return upload_image(call, projector, image);
}

enum petrecon_status petrecon_projector_forward(struct petrecon_projector *projector,
                                                const struct petrecon_lines *lines,
                                                const float *image, float *values,
                                                struct petrecon_error *error)
{
    struct call call = {0};
    struct request request;

    if (begin_projection(&call, projector, lines, image, values, false, &request))
        return call_end(&call, -1, error);

    const float *on_device = projector->image ? projector->image : image;
    return call_end(&call, forward(&call, projector, &request, on_device, values), error);
}

enum petrecon_status petrecon_projector_back(struct petrecon_projector *projector,
                                             const struct petrecon_lines *lines,
                                             const float *values, float *image,
                                             struct petrecon_error *error)
{
    struct call call = {0};
    struct request request;

    if (begin_projection(&call, projector, lines, image, values, true, &request))
        return call_end(&call, -1, error);

    float *on_device = projector->image ? projector->image : image;
    const int status = back(&call, projector, &request, values, on_device) ||
                       call_return(&call, image, on_device, grid_voxels(&projector->grid));
    return call_end(&call, status, error);
}
