#ifndef PETRECON_RECON_MOTION_ESTIMATE_STEP_TIME_KERNELS_H
#define PETRECON_RECON_MOTION_ESTIMATE_STEP_TIME_KERNELS_H

#include "core/parallel.h"
#include "projectors/rays/event_line.h"

struct score_events_args {
    struct event_geometry geometry; /* with the two poses */
    const struct event *events;
    const float *image;
    float background; /* of a projection, for scatter and randoms */
    float *scores;
};

PORTABLE void score_events_item(const struct score_events_args *args, int64_t i)
{
    const struct event_geometry *geometry = &args->geometry;
    float expected[2];

    for (int pose = 0; pose < 2; pose++) {
        const struct event event = event_with_pose(args->events[i], pose);
        const struct joseph_ray ray = event_ray(geometry, event);

        expected[pose] =
            args->background +
            (geometry->tof.bins == 0
                 ? joseph_forward(&ray, args->image)
                 : joseph_forward_event(&ray, &geometry->kernel, event_centre_mm(geometry, event),
                                        args->image));
    }
    args->scores[i] = logf(expected[0] / expected[1]);
}
PARALLEL_FOR(score_events)

#endif
