/* Test objects made of simple solids, in the scanner's frame. */
#pragma once

#include "core/grid.h"

enum phantom_kind {
    PHANTOM_CYLINDER, /* uniform water, 200 mm across */
    /* After the NEMA NU 2 body phantom: spheres of 10 to 37 mm at four times the background, and a
     * cold lung insert of 50 mm. */
    PHANTOM_NEMA,
    /* A head of water with its crown towards -z. Its regions are 1 the
     * scalp, 2 white matter, 3 a folded cortex, 4 deep nuclei and 5 a lesion. */
    PHANTOM_BRAIN,
};

struct phantom {
    enum phantom_kind kind;
    double length_mm;
};

/* 0 is outside. For NEMA, 1 is the background, 2 the lung insert, 3 to 8 the spheres from small to
 * large. */
enum {
    PHANTOM_REGIONS = 9
};

/* The last region that such a phantom has. */
int phantom_regions(enum phantom_kind kind);
/* A region's usual activity, where the background's is 1. */
float phantom_contrast(enum phantom_kind kind, int region);

/* Where a region goes. Several may share an image. */
struct phantom_fill {
    float *image;
    float value;
};

/* All arrays are on the host, and start as zeros. A voxel holds the mean over its volume, and a
 * label only if it lies wholly in that region. */
void phantom_draw(const struct phantom *phantom, const struct grid *grid,
                  const struct phantom_fill fills[PHANTOM_REGIONS], float *mu_per_cm,
                  float *regions);
