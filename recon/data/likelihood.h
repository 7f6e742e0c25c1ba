/* The Poisson log-likelihood of a measurement, which is all that a solver sees of the data:
 *
 *     L(x) = sum of y log(expected) - expected,      gradient = back_ratio(x) - sensitivity
 *
 * and likewise for each subset. In list mode the total background is unknown and left out of L.
 * Images are on the device, and zero outside the field of view. */
#pragma once

#include "recon/data/measurement.h"
#include "recon/data/sensitivity.h"

/* Read-only once created; the first three are borrowed. */
struct likelihood {
    const struct system *system;
    struct measurement *data;
    struct sensitivity *sensitivity; /* with the data's subsets, or one that they share evenly */
    int subsets;
    double sensitivity_sum; /* over the voxels of likelihood_total_sensitivity */
    float *values;
    struct pool pool;
};

int likelihood_create(struct measurement *data, struct sensitivity *sensitivity,
                      struct likelihood **out, struct error *err);
void likelihood_destroy(struct likelihood *likelihood);

/* An image that is `factor` times `values`. */
struct scaled_image {
    const float *values;
    float factor;
};

struct scaled_image likelihood_total_sensitivity(const struct likelihood *likelihood);
/* Lasts until the next call. */
int likelihood_sensitivity(struct likelihood *likelihood, int subset, struct scaled_image *out,
                           struct error *err);

/* Overwrites `back` with the back projection of gain * y / expected over one subset. `value`, if
 * not NULL, gets the subset's share of L. The ratio is bounded where almost nothing is expected. */
int likelihood_back_ratio(struct likelihood *likelihood, int subset, const float *image,
                          float *back, double *value, struct error *err);

struct likelihood_fit {
    double value;       /* unless the factors are kept, an unexplained count adds log(gain) */
    double unexplained; /* counts where none are expected; L and its gradient leave them out */
    double trues;       /* that the image is expected to give */
};

/* Costs a forward projection of all the data. */
int likelihood_evaluate(struct likelihood *likelihood, const float *image,
                        struct likelihood_fit *fit, struct error *err);

/* Overwrites `out`, which may be `input`, with minus the Hessian of L at `image`, times `input`. */
int likelihood_curvature(struct likelihood *likelihood, const float *image, const float *input,
                         float *out, struct error *err);
/* The same for one subset's share of L. */
int likelihood_subset_curvature(struct likelihood *likelihood, int subset, const float *image,
                                const float *input, float *out, struct error *err);
