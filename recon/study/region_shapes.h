/* The shapes that figures are measured in: the inside of a region, and a sphere of 1 mL. Of a
 * volume only the sizes and the affine are read; arrays are in its order. */
#pragma once

#include "core/pool.h"
#include "core/volume.h"
#include "recon/study/metrics.h"

enum {
    REGION_MARGIN_MM = 15
};

/* Marks the voxels of a region that lie deeper in it than REGION_MARGIN_MM, out of reach of the
 * blur at its edge. A region too thin for that keeps its deepest quarter. The mask belongs to the
 * pool; NULL on failure. */
uint8_t *region_inside(const struct volume *volume, const struct region_map *map, int label,
                       struct pool *pool, struct error *err);

/* For each region, the highest mean of a sphere of 1 mL that is centred on one of its voxels, as
 * in SUVpeak. It is NaN if every such sphere leaves the image. */
int region_peaks(const struct volume *volume, const float *image, const struct region_map *map,
                 double *peaks, struct error *err);
