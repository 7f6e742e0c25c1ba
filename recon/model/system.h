/* The image side of the model: the grid, the field of view and the point spread function G. */
#pragma once

#include "core/filter.h"
#include "projectors/sinogram_projector.h"
#include "recon/model/batches.h"
#include "recon/model/layout.h"

struct system_options {
    struct grid grid;
    /* Voxels whose centre lies beyond this distance from the axis are held at zero. If 0, STIR's
     * disc applies instead. */
    double fov_radius_mm;
    double psf_fwhm_mm[3];
    struct ranks ranks;
};

/* Read-only once created. */
struct system {
    const struct layout *layout;
    struct backend *backend;
    struct system_options options;
    int64_t voxels;
    const uint8_t *in_fov; /* on the device, [x][y] */
    /* What a line integral in mm is multiplied by: STIR's unit of length is the x voxel size. */
    double length_gain;
    float support_radius_mm;
    struct filter *psf; /* NULL for none */
    float *blurred;
    struct pool pool;
};

int system_create(const struct layout *layout, const struct system_options *options,
                  struct system **out, struct error *err);
void system_destroy(struct system *system);
int64_t system_bytes(const struct system_options *options);
/* Whether the voxels at (x, y) of the grid lie in the field of view. */
bool system_sees_column(const struct system_options *options, int x, int y);
/* How far from the axis a blurred image can be above zero. */
float system_support_radius_mm(const struct system_options *options);

/* G x, which is `image` itself or lasts until the next call. */
const float *system_blur(const struct system *system, const float *image, struct error *err);
/* Turns this rank's back projection into the whole one of the model: summed over the ranks,
 * blurred by G, and zero outside the field of view. */
int system_finish_back(const struct system *system, float *image, struct error *err);
int system_mask(const struct system *system, float *image, struct error *err);

int system_projector_create(const struct system *system, bool with_tof,
                            struct sinogram_projector **out, struct error *err);

static inline struct view_range batch_views(struct batch batch)
{
    return (struct view_range){(int)batch.first, (int)batch.stride, (int)batch.count};
}
