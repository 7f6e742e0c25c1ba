/* Detection efficiencies from a Siemens component normalisation, as a factor term. */
#pragma once

#include "recon/model/term.h"

/* The first four arrays of a normalisation file, on the host and exactly as the file has them. */
struct efficiency_components {
    int rings, crystals_per_ring, tangential_bins, block_crystals; /* mMR: 64, 504, 344, 9 */
    int span, max_ring_difference, axial_planes;                   /* of `axial`: 11, 60, 837 */
    int block_rings;                                               /* of `ring_in_block` */
    const float *geometry;     /* [ring 1 + ring 2][tangential] */
    const float *interference; /* [tangential][view mod block_crystals] */
    const float *crystal;      /* [ring][position - 1]; not zero in the gaps */
    const float *axial;        /* a divisor for each plane; segments in the order 0, -1, +1, ... */
    /* Not in the file, and optional: a ring's efficiency by its place in a block. `axial` holds
     * it only as a mean over each plane's ring pairs. */
    const float *ring_in_block;
    /* Optional: P and N of recon/corrections/dead_time.h for each ring, and the calibration factor
     * that the file implies. */
    const float *dead_time_linear, *dead_time_quadratic;
    double calibration;
};

/* A bin gets the sum over its crystal pairs, and 0 if all of them lie in gaps. The layout may have
 * any span and mashing; one with pairs that the components lack is an input error. */
int component_efficiency_create(const struct layout *layout,
                                const struct efficiency_components *components, struct term **out,
                                struct error *err);

/* Fills a host array with each crystal's own factor, which is 0 in the gaps. */
void component_crystal_efficiencies(const struct efficiency_components *components,
                                    float *crystal_efficiency);
