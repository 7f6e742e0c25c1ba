/* How good an image is: against a reference, and in labelled regions. All arrays are on the host,
 * in any one order. A figure that is not defined is NaN. */
#pragma once

#include "core/pool.h"

enum {
    METRICS_MAX_REGIONS = 4095,
    METRICS_MAX_LABEL = 1 << 24, /* up to which a float holds every whole number */
};

struct region_map {
    const uint16_t *index; /* for each voxel: 0 for none, else 1 + its place in `labels` */
    const int *labels;     /* rising */
    int count;
};

/* From an image of labels, in which 0 is no region. Other values than whole numbers from 0, too
 * many labels or none are input errors. The arrays belong to `pool`. */
int region_map_build(const float *labels, int64_t voxels, struct pool *pool, struct region_map *map,
                     struct error *err);
/* The label's place, or -1. */
int region_map_find(const struct region_map *map, int label);

struct metrics_request {
    const float *image;
    const float *reference; /* or NULL; NaN where it is not known */
    int64_t voxels;
    struct region_map regions; /* or zeros */
    int background_label;
    double zero; /* the value that ratios count from: -1000 for HU, else 0 */
    const uint8_t
        *inside; /* marks the background's voxels in which the noise is measured; NULL for all */
};

struct region_metrics {
    int label;
    int64_t voxels;
    double mean, deviation, maximum, reference_mean;
    double contrast;          /* mean / the background's mean - 1 */
    double contrast_recovery; /* over the same figure of the reference, as in NEMA NU 2 */
};

struct metrics {
    double rmse, bias;                   /* in the image's units */
    double relative_rmse, relative_bias; /* over the reference's RMS, and its mean */
    double reference_cover;              /* the share of the voxels that it has */
    double noise;                        /* deviation over mean, inside the background */
    struct region_metrics *regions;      /* one for each of the map's, from `pool` */
};

int metrics_compute(const struct metrics_request *request, struct pool *pool,
                    struct metrics *metrics, struct error *err);
