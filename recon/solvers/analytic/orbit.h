/* The circle that a scan's views lie on, and how much of it they cover. Everything is found from
 * the views' vectors, so they may come in any order and at uneven angles. */
#pragma once

#include "core/pool.h"
#include "core/triple.h"
#include "projectors/ct/geometry.h"

struct orbit_view {
    double angle_rad; /* from where the covered arc starts */
    double share_rad; /* the part of that arc which the view stands for */
};

struct orbit {
    struct triple centre_mm, axis; /* angles grow anticlockwise about the axis, a unit vector */
    double radius_mm;              /* 0 for a parallel beam */
    struct orbit_view *views;

    /* After this angle the views repeat: half a turn for a parallel beam, unless `one_sided`. */
    double period_rad;
    bool closed;     /* they cover the whole period */
    double arc_rad;  /* else they cover this much */
    double hole_rad; /* the widest gap within that, if it is too wide to bridge; else 0 */

    /* The detector's two ends in the terms of orbit_aside, for the view in which they are nearest:
     * `near` is positive if the axis is seen, and `far` is signed. */
    double near, far;
    /* A full turn with the detector shifted to one side, to widen the field of view. */
    bool one_sided;
};

/* Refuses, as an input error, views that do not lie on a circle with the detector's rows along it.
 * `orbit->views` belongs to the pool. */
int orbit_fit(const struct ct_geometry *geometry, struct pool *pool, struct orbit *orbit,
              struct error *err);

/* Refuses, as an input error, an orbit that leaves lines through the field of view unmeasured. */
int orbit_check_complete(const struct orbit *orbit, struct error *err);

/* How far a column's ray passes the axis, positive in the direction of travel: the fan angle in
 * radians, or for a parallel beam the distance in mm. */
double orbit_aside(const struct orbit *orbit, const struct ct_geometry *geometry, int view,
                   double column);

/* Of the cylinder that the views cover. */
double orbit_field_radius_mm(const struct orbit *orbit);

/* Projections are weighted before the ramp filter, so that the plain sum of the backprojectors is
 * the image in 1/mm. This is the part that depends only on the column: the view's share of the
 * orbit, divided among the rays that measure the same line, and by the pixel's width. */
void weights_of_columns(const struct orbit *orbit, const struct ct_geometry *geometry, int view,
                        float *weights);

/* Multiplies one row by those and, in a cone beam, by the cosine of each ray. */
void weights_apply(const struct orbit *orbit, const struct ct_geometry *geometry, int view, int row,
                   const float *column_weights, float *values);
