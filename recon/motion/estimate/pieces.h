/* Takes the noise out of a series of poses. It is cut into pieces in which the head rests or drifts
 * evenly, and a further piece or a slope must explain more than noise could. */
#pragma once

#include "core/error.h"
#include "core/pose.h"

struct pose_sample {
    double time_s; /* in order */
    double values[POSE_PARAMETERS];
    double covariance[POSE_PARAMETERS][POSE_PARAMETERS];
    double per_s[POSE_PARAMETERS]; /* set by the fit: the slope of its piece */
};

/* Replaces the values by those of the best pieces. */
int pieces_fit(struct pose_sample *samples, int count, struct error *err);
