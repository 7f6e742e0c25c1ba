/* Joseph's projector for sinograms, in mm. Results repeat bit for bit: always on CUDA, and on the
 * CPU for a given thread count and instruction set. */
#pragma once

#include "projectors/geometry/line_gains.h"
#include "projectors/geometry/sinogram_options.h"

BEGIN_C_DECLS

/* It uses sheets, unless plain_rays is set or the TOF bins are finer than about a fifth of sigma or
 * wider than about 1.9 sigma. Then it traces each line on its own, which is many times slower. */
struct sinogram_projector;

int sinogram_projector_create(struct backend *backend,
                              const struct sinogram_projector_options *options,
                              struct sinogram_projector **out, struct error *err);
void sinogram_projector_destroy(struct sinogram_projector *projector);
/* Whether it traces any line of these views on its own. */
bool sinogram_projector_uses_rays(const struct sinogram_projector *projector,
                                  struct view_range views);
/* The most device memory that such a projector holds, once it has back-projected. */
int64_t sinogram_projector_bytes(const struct backend_info *device,
                                 const struct sinogram_projector_options *options);
/* The same for one that only projects forward. */
int64_t sinogram_projector_forward_bytes(const struct backend_info *device,
                                         const struct sinogram_projector_options *options);

/* All arrays are on the device; `values` is laid out as sinogram_shape.h says.
 * Forward projection overwrites every value; back projection adds to the image. Neither turns
 * non-negative input into negative output. */
int sinogram_projector_forward(struct sinogram_projector *projector, struct view_range views,
                               const float *image, float *values, struct error *err);
int sinogram_projector_back(struct sinogram_projector *projector, struct view_range views,
                            const float *values, float *image, struct error *err);

/* The same with gains, only for views that use no rays. */
int sinogram_projector_forward_with(struct sinogram_projector *projector, struct view_range views,
                                    struct line_gains gains, const float *image, float *values,
                                    struct error *err);
int sinogram_projector_back_with(struct sinogram_projector *projector, struct view_range views,
                                 struct line_gains gains, const float *values, float *image,
                                 struct error *err);

END_C_DECLS
