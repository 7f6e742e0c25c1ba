/* From an event to its line through the grid. */
#pragma once

#include "core/rigid.h"
#include "projectors/geometry/event.h"
#include "projectors/rays/joseph.h"

struct event_geometry {
    struct grid grid;
    int crystals;
    const float (*crystal_mm)[3]; /* on the device */
    struct tof tof;
    struct tof_kernel kernel;     /* zeros without time of flight */
    const struct rigid *to_image; /* on the device, for events that carry poses; else NULL */
};

PORTABLE int event_tof_bin(const struct event_geometry *geometry, struct event event)
{
    return geometry->to_image ? event.tof_bin - event_pose(event) * EVENT_BIN_VALUES
                              : event.tof_bin;
}

/* It has no planes if the scanner lacks one of the event's crystals, or its TOF bin. */
PORTABLE struct joseph_ray event_ray(const struct event_geometry *geometry, struct event event)
{
    const int last_bin = geometry->tof.bins / 2, bin = event_tof_bin(geometry, event);
    const bool known = (unsigned)event.crystal[0] < (unsigned)geometry->crystals &&
                       (unsigned)event.crystal[1] < (unsigned)geometry->crystals &&
                       (geometry->tof.bins == 0 || (bin >= -last_bin && bin <= last_bin));
    float ends_mm[2][3];

    for (int end = 0; end < 2; end++) {
        const float *crystal_mm = geometry->crystal_mm[known ? event.crystal[end] : 0];

        for (int axis = 0; axis < 3; axis++)
            ends_mm[end][axis] = crystal_mm[axis];
        if (geometry->to_image && known)
            rigid_apply(&geometry->to_image[event_pose(event)], crystal_mm, ends_mm[end]);
    }
    return joseph_ray_of(&geometry->grid, ends_mm[0], ends_mm[1]);
}

PORTABLE float event_centre_mm(const struct event_geometry *geometry, struct event event)
{
    return (float)event_tof_bin(geometry, event) * geometry->kernel.bin_mm;
}
