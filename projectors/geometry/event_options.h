/* What a list-mode projector is made for: the image, the scanner and the TOF kernel. */
#pragma once

#include "core/grid.h"
#include "core/rigid.h"
#include "projectors/geometry/scanner.h"
#include "projectors/geometry/tof.h"

/* For events that carry poses: see event_with_pose. All zeros means that they do not. */
struct event_poses {
    const struct rigid *to_image; /* on the device: moves a line from the scanner into the image */
    float tilt_rad; /* the most by which one turns the axis; it only tunes the slabs */
};

struct event_projector_options {
    struct grid grid;
    const struct scanner *scanner; /* its crystal positions are copied */
    struct tof tof;                /* an odd number of bins, or none */
    int64_t max_events;            /* in one batch; below 2^31 */
    bool plain_rays;               /* trace each event on its own: the reference for the slabs */
    struct event_poses poses;      /* borrowed */
};
