/* The levels of activity in a rough image, from which defaults follow. Images are on the device. */
#pragma once

#include "recon/data/likelihood.h"

/* How wide an object is taken to be before it has been seen. */
double nominal_width_mm(const struct system *system);
/* And over how many planes it lies. A grid may be longer than the scanner, as for a moving head. */
int seen_planes(const struct system *system);

/* Takes out the noise that would inflate a level, and keeps the organs. `out` may be `image`. */
int levels_smooth(const struct system *system, const float *image, float *out, struct error *err);

/* The mean of `values` over the voxels in which `image` reaches the threshold; 0 if none does. */
int mean_where(const struct system *system, const float *values, const float *image,
               double threshold, double *mean, struct error *err);

/* The level of ordinary tissue in a smooth image, however hot an organ is: that which is
 * exceeded in 15 % of an object as wide and as long as the nominal one. `share` gets the activity
 * of an object of the nominal width at that level, over the image's. The level is raised so that
 * this is at least 1 / LEVELS_MAX_RATIO, as it must be for a source in air. Both are 0 for an empty
 * image. */
enum {
    LEVELS_MAX_RATIO = 30
};
int tissue_level(const struct system *system, const float *smooth, double *level, double *share,
                 struct error *err);
