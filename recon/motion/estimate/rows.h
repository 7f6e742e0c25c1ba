/* Turns the poses of short frames into the rows of a track. */
#pragma once

#include "recon/motion/estimate/pieces.h"
#include "recon/motion/estimate/timeline.h"
#include "recon/motion/track.h"

struct rows_request {
    const struct timeline *timeline;
    const struct pose_sample *samples; /* with their pieces */
    const struct ticks *frames;        /* of each sample */
    int count;
    const double *centre_mm; /* about which the samples turn */
    double change;           /* of the tracer's pattern over the scan, from 0 to 1 */
};

/* The track starts with no pose, and has none at all if the head lay still. */
int rows_make_track(const struct rows_request *request, struct pool *pool, struct track *track,
                    struct error *err);
