/* Turns a PET sinogram into a stack of parallel projections, for filtered backprojection.
 *
 * Counts are corrected by the model and summed over TOF bins. Each line then goes to the slices at
 * its middle (single-slice rebinning), weighted by its efficiency. Last, each view is interpolated
 * onto evenly spaced rays, which corrects the arc and fills the gaps. */
#pragma once

#include "recon/model/model.h"
#include "recon/solvers/analytic/fbp.h"

struct rebin_options {
    double length_gain;      /* as in recon/model/system.h */
    int max_ring_difference; /* segments that begin beyond it are left out */
    struct watcher watcher;
};

/* Fills in the problem's geometry and projections, from the pool, with a row for each slice of its
 * grid. Their reconstruction has the units of the model's image. `counts` receives those that took
 * part. */
int rebin_sinogram(struct term *prompts, const struct model *model,
                   const struct rebin_options *options, struct pool *pool,
                   struct ct_problem *problem, double *counts, struct error *err);

/* About the device memory that it takes with room for that many views at once. */
int64_t rebin_bytes(const struct sinogram_shape *shape, const struct tof *tof, int views);
