/* Bowsher's selection (Bowsher and others, 2004): a voxel keeps the neighbours that are most like
 * it in a guide image. Those that tie for the last places share them equally, so that a flat part
 * of the guide favours no direction. */
#pragma once

#include "priors/neighbourhood.h"

/* Three images say what each voxel chose, however many neighbours it has. */
struct bowsher {
    float *guide;
    float *limit; /* the largest difference in the guide that the voxel accepts */
    float *share; /* how much of a place a neighbour at the limit gets */
};

PORTABLE float bowsher_choice(float difference, float limit, float share)
{
    return difference < limit ? 1 : difference == limit ? share : 0;
}

/* The mean of the two voxels' choices of each other. */
PORTABLE float bowsher_weight(const struct bowsher *bowsher, int64_t j, int64_t k)
{
    const float difference = fabsf(bowsher->guide[j] - bowsher->guide[k]);

    return (bowsher_choice(difference, bowsher->limit[j], bowsher->share[j]) +
            bowsher_choice(difference, bowsher->limit[k], bowsher->share[k])) /
           2;
}
