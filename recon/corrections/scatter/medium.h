/* The attenuating matter as the scatter estimate sees it: coarse, and near the detectors. */
#pragma once

#include "core/grid.h"
#include "core/pool.h"

struct mu_map;

/* The matter in 2 x 2 x 2 voxels, at its centre of mass. */
struct scatter_point {
    float position_mm[3];
    float cross_section_mm2; /* mu times volume */
};

/* The arrays are on the host. */
struct scatter_medium {
    struct grid grid; /* of cubic voxels */
    float *mu_per_cm; /* the sum of the maps */
    float *body;      /* 1 in thick matter and a margin around it; 0 elsewhere, as in a bed */
    bool has_body;
    struct scatter_point *points;
    int point_count;
};

/* Takes the matter in and near a cylinder of detectors. The voxels get a size that gives about
 * `points` points. The arrays belong to `pool`. */
int scatter_medium_build(const struct mu_map *maps, int map_count, double radius_mm,
                         double half_length_mm, int points, struct pool *pool,
                         struct scatter_medium *medium, struct error *err);
