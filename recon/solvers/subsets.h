/* How many subsets the counts can bear. OSEM sets a voxel to zero, for good, as soon as one subset
 * has no count on any line through it. */
#ifndef PETRECON_RECON_SOLVERS_SUBSETS_H
#define PETRECON_RECON_SOLVERS_SUBSETS_H

#include "recon/model/system.h"

/* The most subsets, at least 1, with which few voxels of an object are lost in that way. */
int subsets_bearable(const struct system *system, double counts);

#endif
