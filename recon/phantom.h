/* Test objects made of simple solids, in the scanner's frame. */
#ifndef PETRECON_RECON_PHANTOM_H
#define PETRECON_RECON_PHANTOM_H

#include "core/grid.h"

enum phantom_kind {
    PHANTOM_CYLINDER, /* uniform water, 200 mm across and 180 mm long */
    /* After the NEMA NU 2 body phantom: spheres of 10 to 37 mm at four times the background, and a
     * cold lung insert of 50 mm. */
    PHANTOM_NEMA,
};

/* Regions: 0 outside, 1 the background, 2 the lung insert, 3 to 8 the spheres from small to large.
 * Arrays are on the host, and any may be NULL. The background's activity is 1. A voxel holds the
 * mean over its volume, and a label only if it lies wholly in that region. */
void phantom_draw(enum phantom_kind kind, const struct grid *grid, float *activity,
                  float *mu_per_cm, float *regions);

#endif
