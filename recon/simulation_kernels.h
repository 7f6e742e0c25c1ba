#ifndef PETRECON_RECON_SIMULATION_KERNELS_H
#define PETRECON_RECON_SIMULATION_KERNELS_H

#include "core/parallel.h"
#include "core/random.h"
#include "projectors/sinogram_shape.h"
#include "recon/model_values.h"

struct expect_counts_args {
    struct model_values model;
    float *values; /* line integrals, then counts */
};

PORTABLE void expect_counts_item(const struct expect_counts_args *args, int64_t i)
{
    const float gain = model_gain(&args->model, i);

    args->values[i] = model_is_live(&args->model, i, gain)
                          ? gain * (args->values[i] + model_offset(&args->model, i, gain))
                          : 0;
}
PARALLEL_FOR(expect_counts)

struct draw_counts_args {
    struct view_range views;
    int64_t view_bins;
    uint64_t seed;
    float *values; /* means, then counts */
};

PORTABLE void draw_counts_item(const struct draw_counts_args *args, int64_t i)
{
    const int64_t n = i / args->view_bins, view = args->views.first + n * args->views.stride;
    struct random random = random_stream(args->seed, (uint64_t)(i + (view - n) * args->view_bins));

    args->values[i] = (float)random_poisson(&random, args->values[i]);
}
PARALLEL_FOR(draw_counts)

#endif
