/* Finds the head in a volume that may hold more of the body. */
#pragma once

#include "core/error.h"
#include "core/grid.h"

/* From the crown to below the cerebellum. What lies further down does not move as one with it. */
#define HEAD_LENGTH_MM 190.0

struct head_box {
    double low_mm[3], high_mm[3];
    double centre_mm[3]; /* of mass */
};

/* `values` is activity or attenuation, on the host. `crown_side` is 1 if the top of the head points
 * to +z, and else -1. A volume without anything in it gives its own box. */
int head_locate(const struct grid *grid, const float *values, int crown_side, struct head_box *head,
                struct error *err);
