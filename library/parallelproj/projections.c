#include "library/parallelproj/devices.h"
#include "library/parallelproj/include/parallelproj_cuda.h"

#include <petrecon/projector.h>

/* The arguments of a call, in three groups. */
struct geometry {
    const float *starts, *ends;
    float **images;
    const float *origin, *voxel_size;
    long long lines;
    const int *size;
};

struct timing {
    enum petrecon_line_kind kind;
    float bin_width;
    const float *sigma, *offset;
    float sigmas;
    short bins;
    const short *bin;
    unsigned char sigma_per_line, offset_per_line;
};

/* One of the two is NULL. */
struct values {
    float *forward;
    const float *back;
};

static struct petrecon_lines lines_of(const struct geometry *geometry, const struct timing *tof,
                                      long long first, long long count)
{
    /* petrecon counts TOF bins towards the first end. */
    struct petrecon_lines lines = {
        .struct_size = sizeof lines,
        .kind = tof->kind,
        .memory = PETRECON_ON_HOST,
        .count = count,
        .first_mm = geometry->ends + 3 * first,
        .second_mm = geometry->starts + 3 * first,
    };

    if (tof->kind == PETRECON_NON_TOF)
        return lines;
    lines.tof_bins = tof->bins;
    lines.tof_bin_mm = tof->bin_width;
    lines.tof_sigma_mm = tof->sigma[0];
    lines.tof_offset_mm = tof->offset[0];
    lines.tof_sigmas = tof->sigmas;
    lines.tof_bin = tof->bin ? tof->bin + first : NULL;
    lines.tof_line_sigma_mm = tof->sigma_per_line == 1 ? tof->sigma + first : NULL;
    lines.tof_line_offset_mm = tof->offset_per_line == 1 ? tof->offset + first : NULL;
    return lines;
}

static enum petrecon_status project_share(const struct devices *devices, int share,
                                          const struct geometry *geometry, const struct timing *tof,
                                          struct values values, struct petrecon_error *error)
{
    const long long first = geometry->lines * share / devices->count;
    const long long count = geometry->lines * (share + 1) / devices->count - first;
    const long long skipped = first * (tof->kind == PETRECON_TOF_SINOGRAM ? tof->bins : 1);
    const struct petrecon_lines lines = lines_of(geometry, tof, first, count);
    struct petrecon_projector_options options = {.struct_size = sizeof options,
                                                 .image_memory = PETRECON_ON_DEVICE,
                                                 .cut_rule = PETRECON_CUT_PARALLELPROJ_1};
    struct petrecon_device *device = NULL;
    struct petrecon_projector *projector = NULL;
    float *image = geometry->images[share];

    for (int axis = 0; axis < 3; axis++) {
        options.grid.size[axis] = geometry->size[axis];
        options.grid.voxel_mm[axis] = geometry->voxel_size[axis];
        options.grid.origin_mm[axis] = geometry->origin[axis];
    }
    enum petrecon_status status = petrecon_device_create(devices->index[share], &device, error);
    if (!status)
        status = petrecon_projector_create(device, &options, &projector, error);
    if (!status && values.forward)
        status =
            petrecon_projector_forward(projector, &lines, image, values.forward + skipped, error);
    else if (!status)
        status = petrecon_projector_back(projector, &lines, values.back + skipped, image, error);
    petrecon_projector_destroy(projector);
    petrecon_device_destroy(device);
    return status;
}

static void project(struct geometry geometry, struct timing tof, struct values values)
{
    const struct devices devices = devices_required();
    enum petrecon_status status[MAX_DEVICES];
    struct petrecon_error errors[MAX_DEVICES];

    if (geometry.lines == 0)
        return;
#pragma omp parallel for num_threads(devices.count)
    for (int share = 0; share < devices.count; share++)
        status[share] = project_share(&devices, share, &geometry, &tof, values, &errors[share]);
    for (int share = 0; share < devices.count; share++)
        exit_on_failure(status[share], &errors[share]);
}

/* The six functions name their arguments alike. */
#define GEOMETRY ((struct geometry){starts, ends, images, origin, voxel_size, lines, size})
#define NO_TOF ((struct timing){.kind = PETRECON_NON_TOF})
#define TOF(kind, bins, bin)                                                                       \
    ((struct timing){kind, bin_width, sigma, offset, sigmas, bins, bin, sigma_per_line,            \
                     offset_per_line})

void joseph3d_fwd_cuda(const float *starts, const float *ends, float **images, const float *origin,
                       const float *voxel_size, float *values, long long lines, const int *size,
                       int block_threads)
{
    (void)block_threads;
    project(GEOMETRY, NO_TOF, (struct values){.forward = values});
}

void joseph3d_back_cuda(const float *starts, const float *ends, float **images, const float *origin,
                        const float *voxel_size, const float *values, long long lines,
                        const int *size, int block_threads)
{
    (void)block_threads;
    project(GEOMETRY, NO_TOF, (struct values){.back = values});
}

void joseph3d_fwd_tof_sino_cuda(const float *starts, const float *ends, float **images,
                                const float *origin, const float *voxel_size, float *values,
                                long long lines, const int *size, float bin_width,
                                const float *sigma, const float *offset, float sigmas, short bins,
                                unsigned char sigma_per_line, unsigned char offset_per_line,
                                int block_threads)
{
    (void)block_threads;
    project(GEOMETRY, TOF(PETRECON_TOF_SINOGRAM, bins, NULL), (struct values){.forward = values});
}

void joseph3d_back_tof_sino_cuda(const float *starts, const float *ends, float **images,
                                 const float *origin, const float *voxel_size, const float *values,
                                 long long lines, const int *size, float bin_width,
                                 const float *sigma, const float *offset, float sigmas, short bins,
                                 unsigned char sigma_per_line, unsigned char offset_per_line,
                                 int block_threads)
{
    (void)block_threads;
    project(GEOMETRY, TOF(PETRECON_TOF_SINOGRAM, bins, NULL), (struct values){.back = values});
}

void joseph3d_fwd_tof_lm_cuda(const float *starts, const float *ends, float **images,
                              const float *origin, const float *voxel_size, float *values,
                              long long lines, const int *size, float bin_width, const float *sigma,
                              const float *offset, float sigmas, const short *bin,
                              unsigned char sigma_per_line, unsigned char offset_per_line,
                              int block_threads)
{
    (void)block_threads;
    project(GEOMETRY, TOF(PETRECON_TOF_EVENTS, 0, bin), (struct values){.forward = values});
}

void joseph3d_back_tof_lm_cuda(const float *starts, const float *ends, float **images,
                               const float *origin, const float *voxel_size, const float *values,
                               long long lines, const int *size, float bin_width,
                               const float *sigma, const float *offset, float sigmas,
                               const short *bin, unsigned char sigma_per_line,
                               unsigned char offset_per_line, int block_threads)
{
    (void)block_threads;
    project(GEOMETRY, TOF(PETRECON_TOF_EVENTS, 0, bin), (struct values){.back = values});
}
