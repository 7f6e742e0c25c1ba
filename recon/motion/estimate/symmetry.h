/* The moves that leave a head looking as it did, such as the turns of a ball. A fit follows the
 * noise in those, and no mean over frames brings it back. */
#pragma once

#include "core/pose.h"

static inline double pose_mm_per_unit(int parameter)
{
    return parameter < 3 ? 1 : POSE_RADIUS_MM;
}

/* Orthonormal directions among the parameters, with angles as arcs at POSE_RADIUS_MM. */
struct symmetry {
    double moves[POSE_PARAMETERS][POSE_PARAMETERS];
    int count;
};

/* From the usual covariance of a frame's pose, once it has been widened. */
struct symmetry symmetry_find(const double *covariance);

/* These take the moves out of a change of the parameters, and out of its covariance. */
void symmetry_hold(const struct symmetry *symmetry, double parameters[POSE_PARAMETERS]);
void symmetry_hold_covariance(const struct symmetry *symmetry,
                              double covariance[POSE_PARAMETERS][POSE_PARAMETERS]);
