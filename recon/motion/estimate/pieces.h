/* Takes the noise out of a series of poses. It is cut into pieces in which the head rests, drifts
 * evenly or follows a curve. A further piece or term must explain more than noise could. */
#pragma once

#include "core/error.h"
#include "core/pose.h"

enum {
    PIECE_TERMS = 4 /* of a polynomial in time */
};

struct pose_sample {
    double time_s; /* in order */
    double values[POSE_PARAMETERS];
    double covariance[POSE_PARAMETERS][POSE_PARAMETERS];
    struct {
        double origin_s, terms[POSE_PARAMETERS][PIECE_TERMS];
    } piece; /* set by the fit */
};

int pieces_fit(struct pose_sample *samples, int count, struct error *err);

/* The parameters that a sample's piece has at a time near the sample's. */
void pieces_values(const struct pose_sample *sample, double time_s, double values[POSE_PARAMETERS]);
