/* Which planes of data make up each slice of a grid. */
#pragma once

#include "core/grid.h"
#include "core/pool.h"

BEGIN_C_DECLS

struct axial_member {
    int plane;
    float weight;
};

/* Slice z has the members from first[z] up to first[z + 1]. Their weights add up to 1. */
struct axial_map {
    const int *first;
    const struct axial_member *members;
};

/* Thin slices interpolate linearly between the planes on either side, and thick ones average over
 * a triangle as wide as two of them. A slice that lies beyond the planes by more than half its
 * thickness and `margin_mm` has no members. The planes may be in any order, and may coincide. The
 * map is on the host, and belongs to the pool. */
int axial_map_build(const struct grid *grid, const double *plane_mm, int planes, double margin_mm,
                    struct pool *pool, struct axial_map *map, struct error *err);

END_C_DECLS
