/* Joseph's projector for sinograms, in mm. Results repeat bit for bit: always on CUDA, and on the
 * CPU for a given thread count and instruction set. */
#ifndef PETRECON_PROJECTORS_SINOGRAM_PROJECTOR_H
#define PETRECON_PROJECTORS_SINOGRAM_PROJECTOR_H

#include "core/grid.h"
#include "projectors/geometry/sinogram_lines.h"
#include "projectors/geometry/tof.h"

BEGIN_C_DECLS

struct sinogram_projector_options {
    struct grid grid;
    const struct sinogram_lines *lines; /* copied */
    struct tof tof;
    /* If positive, the caller cares only for voxels whose centre lies within this distance of the
     * axis: the image is zero beyond it, and what a back projection puts there is unspecified. */
    float support_radius_mm;
    bool plain_rays; /* trace each line on its own: slow, and the reference for the sheets */
    /* If positive, these imitate a lesser machine. They limit a CUDA block's shared memory, the
     * floats in a CPU's vector, and the sheets that a back projection holds at a time. */
    int max_shared_bytes, max_lanes, max_batch_chords;
};

struct sinogram_projector;

int sinogram_projector_create(struct backend *backend,
                              const struct sinogram_projector_options *options,
                              struct sinogram_projector **out, struct error *err);
void sinogram_projector_destroy(struct sinogram_projector *projector);
/* The most device memory that such a projector holds, once it has back-projected. */
int64_t sinogram_projector_bytes(const struct backend_info *device,
                                 const struct sinogram_projector_options *options);
/* The same for one that only projects forward. */
int64_t sinogram_projector_forward_bytes(const struct backend_info *device,
                                         const struct sinogram_projector_options *options);

/* False if every line is traced on its own, which is many times slower: on request, or because the
 * TOF bins are finer than about a fifth of sigma or wider than about 1.9 sigma. */
bool sinogram_projector_uses_sheets(const struct sinogram_projector *projector);

/* All arrays are on the device; `values` is laid out as sinogram_shape.h says.
 * Forward projection overwrites every value; back projection adds to the image. Neither turns
 * non-negative input into negative output. */
int sinogram_projector_forward(struct sinogram_projector *projector, struct view_range views,
                               const float *image, float *values, struct error *err);
int sinogram_projector_back(struct sinogram_projector *projector, struct view_range views,
                            const float *values, float *image, struct error *err);

END_C_DECLS

#endif
