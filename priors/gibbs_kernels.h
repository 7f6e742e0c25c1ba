/* The loops that prepare a penalty. */
#ifndef PETRECON_PRIORS_GIBBS_KERNELS_H
#define PETRECON_PRIORS_GIBBS_KERNELS_H

#include "core/parallel.h"
#include "priors/bowsher.h"

/* Copies an image, or ones, and puts `outside` where the support is not positive. */
struct gibbs_mask_args {
    const float *image, *support; /* each may be NULL */
    float outside;
    float *masked;
};

PORTABLE void gibbs_mask_item(const struct gibbs_mask_args *args, int64_t i)
{
    if (args->support && !(args->support[i] > 0))
        args->masked[i] = args->outside;
    else
        args->masked[i] = args->image ? args->image[i] : 1;
}
PARALLEL_FOR(gibbs_mask)

struct bowsher_select_args {
    struct neighbourhood neighbourhood;
    struct bowsher bowsher; /* a voxel whose guide is NaN neither chooses nor is chosen */
    int places;
};

/* Takes the differences in rising order, one distinct value in each round, which needs no array. */
PORTABLE void bowsher_select_item(const struct bowsher_select_args *args, int64_t i)
{
    const struct neighbourhood *around = &args->neighbourhood;
    const float *guide = args->bowsher.guide + i;
    float limit = -1, share = 0;
    int voxel[3];

    grid_voxel(&around->grid, i, voxel);
    for (int places = args->places; places > 0;) {
        float next = INFINITY;
        int ties = 0;

        for (int n = 0; n < around->count; n++) {
            if (!neighbour_is_inside(&around->grid, voxel, &around->list[n]))
                continue;
            const float difference = fabsf(guide[0] - guide[around->list[n].offset]);
            if (difference > limit && difference <= next) {
                ties = difference == next ? ties + 1 : 1;
                next = difference;
            }
        }
        if (ties == 0)
            break;
        limit = next;
        share = (float)min_int(places, ties) / (float)ties;
        places -= ties;
    }
    args->bowsher.limit[i] = limit;
    args->bowsher.share[i] = share;
}
PARALLEL_FOR(bowsher_select)

#endif
