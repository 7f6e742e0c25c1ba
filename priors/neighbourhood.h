/* Which voxels around a voxel are its neighbours, and their weights. */
#pragma once

#include "priors/gibbs.h"

BEGIN_C_DECLS

enum {
    MAX_NEIGHBOURS = GIBBS_MAX_BOX * GIBBS_MAX_BOX * GIBBS_MAX_BOX - 1
};

struct neighbour {
    int8_t step[3];
    float weight;   /* above 0, and at most 1 */
    int64_t offset; /* between the two voxels' indices */
};

struct neighbourhood {
    struct grid grid;
    int count;
    const struct neighbour *list; /* on the device */
    float largest_weight;         /* what the weights were divided by */
    bool fits_cube;               /* no step is longer than 1, and `cube` holds the weights too */
    float cube[3][3][3];
};

/* Fills `list`, on the host, and all of `neighbourhood` but its pointer to the list. */
int neighbourhood_build(const struct gibbs_options *options, struct neighbour list[MAX_NEIGHBOURS],
                        struct neighbourhood *neighbourhood, struct error *err);

PORTABLE bool neighbour_is_inside(const struct grid *grid, const int voxel[3],
                                  const struct neighbour *neighbour)
{
    return (unsigned)(voxel[0] + neighbour->step[0]) < (unsigned)grid->size[0] &&
           (unsigned)(voxel[1] + neighbour->step[1]) < (unsigned)grid->size[1] &&
           (unsigned)(voxel[2] + neighbour->step[2]) < (unsigned)grid->size[2];
}

END_C_DECLS
