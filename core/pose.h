/* Where a rigid body is: its point p lies at m * (p, 1), in mm. */
#pragma once

#include "core/rigid.h"

enum {
    POSE_PARAMETERS = 6
};

/* Poses are compared at this distance from the middle of a head, which is that of the cortex. */
#define POSE_RADIUS_MM 70.0

struct pose {
    double m[3][4];
};

struct pose pose_identity(void);
bool pose_is_identity(const struct pose *pose);

/* The parameters are a translation t in mm and then angles about x, y and z in radians. They take p
 * to Rz Ry Rx (p - centre) + centre + t. A NULL centre is the origin. */
struct pose pose_of_parameters(const double parameters[POSE_PARAMETERS], const double *centre_mm);
void pose_parameters(const struct pose *pose, const double *centre_mm,
                     double parameters[POSE_PARAMETERS]);

/* `inner` acts first. */
struct pose pose_compose(struct pose outer, struct pose inner);
/* These two also take a change of axes that mirrors. */
struct pose pose_invert(struct pose pose);
/* The same move in other coordinates, to which `axes` takes a point. */
struct pose pose_in_axes(struct pose pose, struct pose axes);

void pose_apply(const struct pose *pose, const double from_mm[3], double to_mm[3]);
struct rigid pose_rigid(struct pose pose);

/* The furthest apart that two poses put a point within POSE_RADIUS_MM of the body's `centre_mm`. */
double pose_distance_mm(const struct pose *a, const struct pose *b, const double centre_mm[3]);
/* The angle by which it turns the z axis. */
double pose_tilt_rad(const struct pose *pose);
