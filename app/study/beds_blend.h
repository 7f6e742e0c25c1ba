/* Joins the images of bed positions. Where they overlap, each counts by its sensitivity times its
 * exposure, which is how many counts a unit of activity gave it. */
#ifndef PETRECON_APP_STUDY_BEDS_BLEND_H
#define PETRECON_APP_STUDY_BEDS_BLEND_H

#include "app/study/beds.h"
#include "app/study/workspace.h"

/* Host arrays on the whole grid. */
struct blend {
    const struct plan *whole;
    float *image, *weights;
};

/* The arrays belong to `pool`. */
int blend_start(const struct plan *whole, struct pool *pool, struct blend *blend,
                struct error *err);
/* Adds the workspace's solution, which is that of this bed. */
int blend_add(struct blend *blend, int bed, const struct workspace *workspace, struct error *err);

#endif
