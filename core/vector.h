/* Element-wise steps and reductions on device arrays of floats, of any length.
 * Sums are kept in double and repeat bit for bit. A NaN makes every reduction NaN. */
#pragma once

#include "core/backend.h"

BEGIN_C_DECLS

int vector_fill(struct backend *backend, int64_t count, float *x, float value, struct error *err);
/* x *= factor */
int vector_scale(struct backend *backend, int64_t count, float *x, float factor, struct error *err);
/* x += factor * y */
int vector_add(struct backend *backend, int64_t count, float *x, float factor, const float *y,
               struct error *err);
/* x *= y */
int vector_multiply(struct backend *backend, int64_t count, float *x, const float *y,
                    struct error *err);

int vector_sum(struct backend *backend, int64_t count, const float *x, double *sum,
               struct error *err);
int vector_dot(struct backend *backend, int64_t count, const float *x, const float *y, double *dot,
               struct error *err);
/* Of an empty array, the minimum is infinity and the maximum its negative. */
int vector_min(struct backend *backend, int64_t count, const float *x, double *min,
               struct error *err);
int vector_max(struct backend *backend, int64_t count, const float *x, double *max,
               struct error *err);

END_C_DECLS
