/* From an event to its line through the grid. */
#pragma once

#include "projectors/geometry/event.h"
#include "projectors/rays/joseph.h"

struct event_geometry {
    struct grid grid;
    int crystals;
    const float (*crystal_mm)[3]; /* on the device */
    struct tof tof;
    struct tof_kernel kernel; /* zeros without time of flight */
};

/* It has no planes if the scanner lacks one of the event's crystals, or its TOF bin. */
PORTABLE struct joseph_ray event_ray(const struct event_geometry *geometry, struct event event)
{
    const int last_bin = geometry->tof.bins / 2;
    const bool known =
        (unsigned)event.crystal[0] < (unsigned)geometry->crystals &&
        (unsigned)event.crystal[1] < (unsigned)geometry->crystals &&
        (geometry->tof.bins == 0 || (event.tof_bin >= -last_bin && event.tof_bin <= last_bin));

    return joseph_ray_of(&geometry->grid, geometry->crystal_mm[known ? event.crystal[0] : 0],
                         geometry->crystal_mm[known ? event.crystal[1] : 0]);
}

PORTABLE float event_centre_mm(const struct event_geometry *geometry, struct event event)
{
    return (float)event.tof_bin * geometry->kernel.bin_mm;
}
