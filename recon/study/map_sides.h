/* Carries a mu-map on where its field of view has cut a little off a side of the body, as off an
 * arm. The outline that leads up to the cut shows what is missing, and the counts confirm it. */
#pragma once

#include "core/pool.h"
#include "recon/corrections/attenuation.h"
#include "recon/study/extent.h"

/* What one bed position saw. */
struct bed_activity {
    struct activity_extent extent;
    double z_mm; /* of its middle, in the map's frame */
};

struct side_evidence {
    double field_radius_mm; /* of the scanner: it sets the scale of all lengths */
    const struct bed_activity *beds;
    int bed_count;
    const struct mu_map *others; /* their tissue is not added again */
    int other_count;
};

/* `added_mm` gets the most by which the tissue was carried on. Unless that is 0, the map gets new
 * values from `pool`, and perhaps a wider grid. */
int map_carry_on_sides(struct mu_map *map, const struct side_evidence *evidence, struct pool *pool,
                       double *added_mm, struct error *err);
