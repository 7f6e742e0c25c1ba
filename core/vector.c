#include "core/vector.h"

#include "core/vector_kernels.h"

int vector_fill(struct backend *backend, int64_t count, float *x, float value, struct error *err)
{
    return fill_run(backend, count, &(struct fill_args){x, value}, err);
}

int vector_scale(struct backend *backend, int64_t count, float *x, float factor, struct error *err)
{
    return multiply_run(backend, count, &(struct multiply_args){x, NULL, factor}, err);
}

int vector_add(struct backend *backend, int64_t count, float *x, float factor, const float *y,
               struct error *err)
{
    return add_scaled_run(backend, count, &(struct add_scaled_args){x, y, factor}, err);
}

int vector_multiply(struct backend *backend, int64_t count, float *x, const float *y,
                    struct error *err)
{
    return multiply_run(backend, count, &(struct multiply_args){x, y, 1}, err);
}

int vector_sum(struct backend *backend, int64_t count, const float *x, double *sum,
               struct error *err)
{
    return dot_run(backend, count, &(struct dot_args){x, NULL}, sum, err);
}

int vector_dot(struct backend *backend, int64_t count, const float *x, const float *y, double *dot,
               struct error *err)
{
    return dot_run(backend, count, &(struct dot_args){x, y}, dot, err);
}

int vector_min(struct backend *backend, int64_t count, const float *x, double *min,
               struct error *err)
{
    if (largest_run(backend, count, &(struct largest_args){x, -1}, min, err))
        return -1;
    *min = -*min;
    return 0;
}

int vector_max(struct backend *backend, int64_t count, const float *x, double *max,
               struct error *err)
{
    return largest_run(backend, count, &(struct largest_args){x, 1}, max, err);
}
