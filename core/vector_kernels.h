#ifndef PETRECON_CORE_VECTOR_KERNELS_H
#define PETRECON_CORE_VECTOR_KERNELS_H

#include "core/parallel.h"

struct fill_args {
    float *x;
    float value;
};

PORTABLE void fill_item(const struct fill_args *args, int64_t i)
{
    args->x[i] = args->value;
}
PARALLEL_FOR(fill)

struct multiply_args {
    float *x;
    const float *y; /* or NULL for ones */
    float factor;
};

PORTABLE void multiply_item(const struct multiply_args *args, int64_t i)
{
    args->x[i] *= args->y ? args->factor * args->y[i] : args->factor;
}
PARALLEL_FOR(multiply)

struct add_scaled_args {
    float *x;
    const float *y;
    float factor;
};

PORTABLE void add_scaled_item(const struct add_scaled_args *args, int64_t i)
{
    args->x[i] += args->factor * args->y[i];
}
PARALLEL_FOR(add_scaled)

struct dot_args {
    const float *x;
    const float *y; /* or NULL for ones */
};

PORTABLE double dot_item(const struct dot_args *args, int64_t i)
{
    return args->y ? (double)args->x[i] * args->y[i] : args->x[i];
}
PARALLEL_SUM(dot)

struct largest_args {
    const float *x;
    float sign;
};

PORTABLE double largest_item(const struct largest_args *args, int64_t i)
{
    return args->sign * args->x[i];
}

/* Unlike fmax, this keeps a NaN. */
PORTABLE double larger_or_nan(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}
PARALLEL_REDUCE(largest, larger_or_nan, -INFINITY)

#endif
