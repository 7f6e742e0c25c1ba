/* Joins the images of bed positions. Where they overlap, each counts by its sensitivity times its
 * exposure, which is how many counts a unit of activity gave it. All arrays are on the host. */
#pragma once

#include "core/grid.h"

/* Both arrays are on the whole grid, and start as zeros. */
struct blend {
    struct grid grid;
    float *image, *weights;
};

/* A run of the whole grid's planes, which may reach beyond its ends. */
struct blend_bed {
    int first_plane, planes;
    const float *image, *sensitivity;
    double exposure_share; /* of all beds' */
};

void blend_add(struct blend *blend, const struct blend_bed *bed);
