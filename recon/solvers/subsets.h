/* How many subsets the counts allow. OSEM sets a voxel to zero, for good, as soon as one subset
 * has no count on any line through it. */
#pragma once

#include "recon/data/likelihood.h"

/* The most subsets, at least 1, with which few voxels of an object are lost in that way. */
int max_subsets_for_counts(const struct system *system, double counts);

/* That takes the counts to be spread evenly. This finds the tissue's share of them by a trial pass,
 * unless no share could matter, and gives at most the likelihood's own subsets. */
int max_subsets_for_tissue(struct likelihood *likelihood, const struct steps *steps, int *subsets,
                           struct error *err);
