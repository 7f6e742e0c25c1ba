/* Joins the images of bed positions. Where they overlap, each counts by its sensitivity times its
 * exposure, which is how many counts a unit of activity gave it. */
#ifndef PETRECON_APP_JOB_BEDS_BLEND_H
#define PETRECON_APP_JOB_BEDS_BLEND_H

#include "app/job/workspace.h"
#include "app/plan/beds.h"

/* Host arrays on the whole grid. */
struct blend {
    const struct plan *whole;
    float *image, *weights;
};

/* The arrays belong to `pool`. */
int blend_start(const struct plan *whole, struct pool *pool, struct blend *blend,
                struct error *err);

/* A solved bed on the host is its image, followed by its sensitivity. */
static inline int64_t blend_bed_values(const struct bed *bed)
{
    return 2 * grid_voxels(&bed->plan.system.grid);
}
int blend_download(const struct workspace *workspace, float *values, struct error *err);
void blend_add(struct blend *blend, int index, const float *values);

#endif
