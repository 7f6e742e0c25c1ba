/* The space that a grid sweeps through as it moves. */
#pragma once

#include "core/grid.h"
#include "recon/motion/track.h"

struct box_mm {
    double low[3], high[3];
};

/* Around the voxels' centres in all the stays, with `margin` voxels more on each side. */
struct box_mm grid_reach(const struct grid *grid, double margin, struct stays stays);
/* Keeps what lies within those distances of the scanner's centre, along x and y and along z. */
void box_clip(struct box_mm *box, double across_mm, double along_mm);
/* The smallest grid whose centres span the box and are in line with those of `like`. */
struct grid grid_over(const struct grid *like, const struct box_mm *box);
