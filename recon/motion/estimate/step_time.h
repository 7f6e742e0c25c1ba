/* When exactly a head moved. Each event is scored by how much likelier it is in the pose before
 * than in the pose after, and the step lies where the running sum of the scores turns. */
#pragma once

#include "recon/motion/estimate/short_frames.h"
#include "recon/motion/track.h"

struct step_question {
    int first_tick, end_tick; /* between which it lies */
    struct pose before, after;
    /* Host images of other times, and their poses: what the head looks like. */
    const float *const *images;
    const struct pose *poses;
    int count;
};

/* The answer leaves some of the events on either side. */
int step_time_find(const struct short_frames *frames, const struct timeline *timeline,
                   const struct step_question *question, int *tick, struct error *err);
