/* The part of space that a CT scan sees, and the grid that covers it. */
#pragma once

#include "recon/solvers/analytic/fbp.h"
#include "recon/solvers/analytic/orbit.h"

/* The cylinder that the views cover. */
struct ct_field {
    struct triple centre_mm, axis;
    double radius_mm; /* 0 if the views lie on no circle */
    double source_mm; /* from the axis to a cone's sources; else 0 */
    bool about_z;     /* its axis is the z axis, so that a radius can mask the image */
};

/* `orbit` is NULL for views that lie on no circle, or do not see its axis. */
struct ct_field ct_field_of(const struct orbit *orbit);

/* One row outside the sources' plane sweeps a shallow cone, which would leave a flat slice. This
 * lays the fan flat where it crosses the axis. The new views belong to the pool. */
int ct_flatten_fan(const struct orbit *orbit, struct pool *pool, struct ct_geometry *geometry,
                   struct error *err);

/* The detector as it would be if it stood on the field's axis, in numbers of six digits. */
struct ct_cover {
    double centre_mm[3], extent_mm[3], voxel_mm[3];
    double radius_mm;
};
struct ct_cover ct_field_cover(const struct ct_geometry *geometry, const struct ct_field *field);

/* The lowest and the highest position, along an axis of the grid, at which every view of a cone has
 * rows for a whole slice of that radius. The second is below the first if there is none. False if
 * the field's axis is not that one, or the views are not such a cone. */
bool ct_field_whole_slices(const struct ct_geometry *geometry, const struct ct_field *field,
                           int axis, double radius_mm, double range_mm[2]);

/* Whether any of the grid may lie in the field of view. */
bool ct_problem_is_seen(const struct ct_problem *problem);
