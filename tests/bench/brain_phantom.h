/* A head for FDG, from the MNI152 template's tissue maps. */
#pragma once

#include "core/grid.h"
#include "core/pool.h"

enum brain_region {
    BRAIN_OUTSIDE,
    BRAIN_WHITE, /* activity 1; the background of the metrics */
    BRAIN_GREY,  /* 4 */
    BRAIN_FLUID, /* 0.25, like the 10 mm of scalp */
    BRAIN_HOT,   /* a sphere of 12 mm at 8 */
    BRAIN_COLD,  /* one of 16 mm at 0 */
    BRAIN_MIXED,
    BRAIN_REGIONS,
};

/* On the host. */
struct brain_phantom {
    float *activity, *mu_per_cm;
    uint8_t *regions;
};

/* The folder holds gm_2mm.nii.gz and wm_2mm.nii.gz. The arrays belong to `pool`. */
int brain_phantom_draw(const char *folder, const struct grid *grid, struct pool *pool,
                       struct brain_phantom *phantom, struct error *err);
