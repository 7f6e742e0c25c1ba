/* The attenuation map of a head that moves. */
#pragma once

#include "recon/corrections/attenuation.h"
#include "recon/motion/sampled_image.h"
#include "recon/motion/track.h"

/* Cut to its matter, in voxels of about 2 mm or more. */
struct head_map {
    struct backend *backend;
    struct sampled_image mu_per_cm; /* NULL values if there is no matter */
    double centre_mm[3];
    double
        reach_mm; /* along the axis: matter that is further out scatters nothing into the rings */
};

struct head_map_options {
    int crown_side;    /* as for head_locate */
    bool ends_are_air; /* else a map that is cut off where the rings end is carried on */
};

/* The device array belongs to `pool`. `map` may be NULL. */
int head_map_build(const struct layout *layout, const struct mu_map *map,
                   const struct head_map_options *options, struct pool *pool, struct head_map *head,
                   struct error *err);

/* The mean over some stays of the map as it lies in the scanner, in host memory from `pool`. */
int head_map_move(const struct head_map *head, struct stays stays, struct pool *pool,
                  struct mu_map *moved, struct error *err);

/* A term for events that carry their poses: see event_with_pose. It has no views, and borrows the
 * head and `to_image`, which is on the device. */
int head_attenuation_create(const struct layout *layout, const struct head_map *head,
                            const struct rigid *to_image, struct term **out, struct error *err);
