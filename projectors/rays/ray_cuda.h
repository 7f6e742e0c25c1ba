/* The ray projector's CUDA kernels. */
#pragma once

#include "projectors/rays/ray_line.h"

BEGIN_C_DECLS

/* There is at least one line. */
int ray_forward_cuda(struct backend *backend, const struct ray_job *job, const float *image,
                     float *values, struct error *err);
/* Between accumulator_begin and accumulator_finish. */
int ray_back_cuda(const struct ray_job *job, const float *values, const struct accumulator *into,
                  struct error *err);

END_C_DECLS
