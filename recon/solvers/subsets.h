/* How many subsets the counts allow. OSEM sets a voxel to zero, for good, as soon as one subset
 * has no count on any line through it. */
#pragma once

#include "recon/model/system.h"

/* The most subsets, at least 1, with which few voxels of an object are lost in that way. */
int max_subsets_for_counts(const struct system *system, double counts);
