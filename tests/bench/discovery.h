/* The scanner and image of workloads W1 to W3: a GE Discovery MI with four rings of blocks. */
#pragma once

#include "core/grid.h"
#include "projectors/geometry/sinogram_shape.h"
#include "projectors/geometry/tof.h"
#include "tests/bench/bench.h"

enum {
    DISCOVERY_OBJECT_RADIUS_MM = 285
};

struct scanner discovery_scanner(void);
/* 272 views, 415 tangential bins and all 36 x 36 ring pairs. */
struct sinogram_binning discovery_binning(void);
/* 8 of those views. */
struct view_range discovery_subset(void);
/* 29 bins of 169 ps, at a resolution of 385 ps. */
struct tof discovery_tof(void);
/* 215 x 215 x 71 voxels of 2.78 mm. */
struct grid discovery_grid(void);

/* A device image, random between 0 and 1 within `radius_mm` of the axis and 0 beyond, from the
 * bench's pool; NULL on failure. */
float *random_cylinder(struct bench *bench, const struct grid *grid, float radius_mm);
