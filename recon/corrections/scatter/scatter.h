/* Scatter by single-scatter simulation, fitted to the tails.
 *
 * One estimator serves a study: what depends on the mu-maps alone is computed when it is created.
 * For each frame, call scatter_begin_frame (and scatter_add_prompts in list mode), and then in turn
 * reconstruct with scatter_counts in the background and call scatter_update. */
#pragma once

#include "recon/corrections/attenuation.h"

enum {
    SCATTER_DETECTORS_PER_RING = 64,
    SCATTER_POINTS = 2500,
};

/* Zeros stand for those defaults. The time grows with the points, whose number is approximate, and
 * as the fourth power of the detectors. */
struct scatter_sampling {
    int detectors_per_ring, points;
};

struct scatter;

/* The maps are copied. A scanner that is a table of crystals, or that lacks an energy window or
 * resolution, is an input error. */
int scatter_create(const struct layout *layout, const struct mu_map *maps, int map_count,
                   struct scatter_sampling sampling, struct scatter **out, struct error *err);
void scatter_destroy(struct scatter *scatter);

/* About the device memory that one with the default sampling takes. */
struct scatter_memory {
    int64_t held_bytes, fit_bytes; /* throughout, and while the tails are summed */
};

struct scatter_memory scatter_memory(const struct scanner *scanner,
                                     const struct sinogram_shape *shape, const struct tof *tof,
                                     bool tof_efficiency);

/* The terms are borrowed until the next frame begins, and any may be NULL. */
struct scatter_frame {
    struct term *efficiency; /* all factors but attenuation */
    struct term *prompts;    /* of a sinogram */
    struct term *background; /* the counts that are neither true nor scattered: the randoms */
    double scale; /* times the efficiency, turns a projection in mm into counts; 0 stands for 1 */
};

/* Sets the estimate to zero. */
int scatter_begin_frame(struct scatter *scatter, const struct scatter_frame *frame,
                        struct error *err);
/* Passes over events that lie outside the layout. */
int scatter_add_prompts(struct scatter *scatter, struct event_span span, struct error *err);
/* The frame's, so far, in lines with some efficiency. */
double scatter_prompts(const struct scatter *scatter);

/* The current estimate, in counts; it has TOF if the layout has. The term belongs to `scatter`. */
struct term *scatter_counts(struct scatter *scatter);

/* Replaces the estimate by the single scatter of a device image, as physics scales it. */
int scatter_simulate(struct scatter *scatter, const struct grid *grid, const float *image,
                     struct error *err);

struct scatter_fit {
    double scale;       /* the estimate over the simulation */
    double counts;      /* the estimate's sum */
    double fraction;    /* that, over the prompts less the background */
    double tail_weight; /* how far the tails set the scale: 0 without any, 1 with many counts */
    bool limited;       /* the tails asked for an implausibly large scale */
};

/* Simulates from an image that was reconstructed with the current estimate, and scales the result
 * to the tails, smoothly along the axis. Where they hold too few counts, or too little of the
 * scatter, the scale goes to that of physics. */
int scatter_update(struct scatter *scatter, const struct grid *grid, const float *image,
                   struct scatter_fit *fit, struct error *err);
