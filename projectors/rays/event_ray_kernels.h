/* Each event traced on its own, in the order given: the reference for the slabs. */
#ifndef PETRECON_PROJECTORS_RAYS_EVENT_RAY_KERNELS_H
#define PETRECON_PROJECTORS_RAYS_EVENT_RAY_KERNELS_H

#include "core/parallel.h"
#include "projectors/rays/event_line.h"

struct event_copy_args {
    const struct event *events;
    struct event *batch;
    uint32_t *order;
};

PORTABLE void event_copy_item(const struct event_copy_args *args, int64_t i)
{
    args->batch[i] = args->events[i];
    args->order[i] = (uint32_t)i;
}
PARALLEL_FOR(event_copy)

struct event_ray_forward_args {
    struct event_geometry geometry;
    const struct event *events;
    const float *image;
    float *values;
};

PORTABLE void event_ray_forward_item(const struct event_ray_forward_args *args, int64_t i)
{
    const struct event_geometry *geometry = &args->geometry;
    const struct joseph_ray ray = event_ray(geometry, args->events[i]);

    if (geometry->tof.bins == 0)
        args->values[i] = joseph_forward(&ray, args->image);
    else
        args->values[i] = joseph_forward_event(
            &ray, &geometry->kernel, event_centre_mm(geometry, args->events[i]), args->image);
}
PARALLEL_FOR(event_ray_forward)

struct event_ray_back_args {
    struct event_geometry geometry;
    const struct event *events;
    const float *values;
    struct accumulator accumulator;
};

PORTABLE void event_ray_back_item(const struct event_ray_back_args *args, int64_t i)
{
    const struct event_geometry *geometry = &args->geometry;
    const struct joseph_ray ray = event_ray(geometry, args->events[i]);

    if (geometry->tof.bins == 0)
        joseph_back(&ray, args->values[i], &args->accumulator);
    else
        joseph_back_event(&ray, &geometry->kernel, event_centre_mm(geometry, args->events[i]),
                          args->values[i], &args->accumulator);
}
PARALLEL_FOR(event_ray_back)

#endif
