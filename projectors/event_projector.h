/* Joseph's projector for list-mode events, in mm. An event with a crystal or a TOF bin that the
 * scanner lacks projects to 0. Results repeat bit for bit: always on CUDA, and on the CPU for a
 * given thread count and instruction set. */
#pragma once

#include "core/backend.h"
#include "projectors/geometry/event.h"
#include "projectors/geometry/event_options.h"

BEGIN_C_DECLS

struct event_projector;

int event_projector_create(struct backend *backend, const struct event_projector_options *options,
                           struct event_projector **out, struct error *err);
void event_projector_destroy(struct event_projector *projector);
/* The most device memory that such a projector holds, not counting batches. */
int64_t event_projector_bytes(const struct backend_info *device,
                              const struct event_projector_options *options);

/* A batch is a set of events, sorted and made ready for projection. It is plain bytes in device
 * memory, aligned to 256, that may be moved, for example to the host and back. */
int64_t event_batch_bytes(const struct backend_info *device,
                          const struct event_projector_options *options, int64_t count);

/* Fills `batch`. The values of a projection are in the batch's order: value i belongs to
 * events[order[i]]. All arrays are on the device, and `count` may be 0. */
int event_projector_sort(struct event_projector *projector, const struct event *events,
                         int64_t count, void *batch, uint32_t *order, struct error *err);

/* Forward projection overwrites every value; back projection adds to the image. */
int event_projector_forward(struct event_projector *projector, const void *batch, int64_t count,
                            const float *image, float *values, struct error *err);
int event_projector_back(struct event_projector *projector, const void *batch, int64_t count,
                         const float *values, float *image, struct error *err);

END_C_DECLS
