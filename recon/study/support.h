/* The part of space that a solver covers: the image, and the activity around it. */
#pragma once

#include "recon/model/system.h"
#include "recon/study/extent.h"

/* Voxels that are added before and after an image along each axis, and the radius that results. */
struct margins {
    double voxels[3][2];
    double fov_radius_mm;
};

/* What an image needs to cover an extent, as far as it lies within `field_radius_mm` and the
 * scanner's rings. The bed has carried the image `shift_mm` into the gantry. */
struct margins support_margins(const struct system_options *image, const struct scanner *scanner,
                               double field_radius_mm, double shift_mm,
                               const struct activity_extent *extent);

/* Makes `margins` hold `more` too. */
void margins_join(struct margins *margins, const struct margins *more);
bool margins_are_empty(const struct margins *margins, const struct system_options *image);

/* An image within a larger grid of the same voxels. */
struct inset {
    const struct system_options *image;
    const struct grid *grid;
};

/* Of the image's first voxel, in the grid. */
int64_t inset_first_index(struct inset inset);
/* From a host array on the grid to one on the image, which may be the same array. `masks` makes it
 * zero beyond its field of view. */
void inset_crop(struct inset inset, bool masks, const float *whole, float *image);

/* Gives the zeros of a host array on the grid the mean of its positive values, except where both
 * the image and `known` reach: a start or a weight that was made for the image must not hold the
 * rest at zero. */
void inset_fill(struct inset inset, const struct grid *known, float *whole);
