/* Joseph's projector over lines with any end points, in mm. Results do not depend on the threads or
 * on the order of the lines: on one kind of device they repeat bit for bit. */
#pragma once

#include "core/grid.h"
#include "projectors/geometry/tof.h"
#include "projectors/rays/accumulator.h"

BEGIN_C_DECLS

/* Where a line ends and where a TOF weight is cut off. */
enum ray_rule {
    RAY_RULE_PETRECON,       /* as in joseph.h and tof.h, like every other projector */
    RAY_RULE_PARALLELPROJ_1, /* as in parallelproj 1.10: see ray_line.h */
};

/* The arrays are on the device. A line has one value, or in a TOF sinogram one for each bin, bins
 * fastest. TOF bins and offsets are positive towards the first end. A line projects to 0 if it has
 * no length, or if an end point, sigma or offset of its own is unusable. */
struct rays {
    int64_t count;
    const float *first_mm, *second_mm; /* [line][3] */
    enum ray_rule rule;

    struct tof tof;              /* in list mode, any positive number of bins will do */
    float offset_mm;             /* of the central bin from the middle of a line */
    const int16_t *tof_bin;      /* signed, for list mode; NULL for a sinogram */
    const float *line_sigma_mm;  /* NULL, or one for each line in place of tof.sigma_mm */
    const float *line_offset_mm; /* likewise for offset_mm */
};

PORTABLE int rays_values_per_line(const struct rays *rays)
{
    return rays->tof_bin ? 1 : tof_slices(&rays->tof);
}

/* Refuses, as an input error, what the projections would refuse. Reads no array. */
int rays_check(const struct grid *grid, const struct rays *rays, struct error *err);

/* Overwrites every value. */
int rays_forward(struct backend *backend, const struct grid *grid, const struct rays *rays,
                 const float *image, float *values, struct error *err);
/* Adds to the image, through an accumulator of the grid's size. */
int rays_back(const struct accumulator *accumulator, const struct grid *grid,
              const struct rays *rays, const float *values, float *image, struct error *err);

END_C_DECLS
