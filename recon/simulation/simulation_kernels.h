#ifndef PETRECON_RECON_SIMULATION_SIMULATION_KERNELS_H
#define PETRECON_RECON_SIMULATION_SIMULATION_KERNELS_H

#include "core/parallel.h"
#include "core/random.h"
#include "projectors/geometry/event.h"
#include "projectors/geometry/sinogram_shape.h"
#include "recon/model/model_values.h"

struct event_ends_args {
    const float (*crystal_mm)[3];
    const struct event *events;
    float *first_mm, *second_mm; /* [event][3] */
    int16_t *tof_bin;
};

PORTABLE void event_ends_item(const struct event_ends_args *args, int64_t i)
{
    const struct event event = args->events[i];

    for (int axis = 0; axis < 3; axis++) {
        args->first_mm[3 * i + axis] = args->crystal_mm[event.crystal[0]][axis];
        args->second_mm[3 * i + axis] = args->crystal_mm[event.crystal[1]][axis];
    }
    args->tof_bin[i] = (int16_t)event.tof_bin;
}
PARALLEL_FOR(event_ends)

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

struct draw_event_counts_args {
    int64_t first;
    uint64_t seed;
    float *values; /* means, then counts */
};

PORTABLE void draw_event_counts_item(const struct draw_event_counts_args *args, int64_t i)
{
    struct random random = random_stream(args->seed, (uint64_t)(args->first + i));

    args->values[i] = (float)random_poisson(&random, args->values[i]);
}
PARALLEL_FOR(draw_event_counts)

#endif
