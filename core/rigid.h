/* A rigid move as kernels take it. core/pose.h has the algebra. */
#pragma once

#include "core/portable.h"

/* A point p goes to m * (p, 1), in mm. */
struct __attribute__((aligned(16))) rigid {
    float m[3][4];
};

PORTABLE void rigid_apply(const struct rigid *rigid, const float from_mm[3], float to_mm[3])
{
    for (int row = 0; row < 3; row++)
        to_mm[row] = rigid->m[row][0] * from_mm[0] + rigid->m[row][1] * from_mm[1] +
                     rigid->m[row][2] * from_mm[2] + rigid->m[row][3];
}
