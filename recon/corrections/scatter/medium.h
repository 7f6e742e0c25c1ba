/* The attenuating matter as photons see it: coarse, and near the detectors. */
#pragma once

#include "recon/corrections/attenuation.h"
#include "recon/corrections/scatter/table.h"

/* How far beyond the last ring matter and activity count, over the detectors' radius. From further
 * out, a photon must turn by over 60 degrees to join its partner in the rings. */
#define SCATTER_OVERHANG 0.55

/* The sum of the maps on the smallest grid of cubic voxels that holds their matter. With
 * `carries_on`, a map that covers the rings is continued by its first and its last slice: the body
 * goes on where the CT or MR ends. The values belong to `pool`. */
int scatter_medium_build(const struct mu_map *maps, int map_count,
                         struct detector_cylinder cylinder, bool carries_on, struct pool *pool,
                         struct mu_map *medium, struct error *err);

/* The grid before it is cut to the matter. */
struct grid scatter_medium_bounds(struct detector_cylinder cylinder);
