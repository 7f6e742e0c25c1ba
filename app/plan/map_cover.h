/* Whether the patient's map covers the patient, and what is done where it does not. */
#pragma once

#include "app/plan/plan.h"
#include "app/plan/volume_input.h"
#include "recon/corrections/attenuation.h"

/* From the header alone: refuses a map that lies beside the scanner. */
int map_cover_check_place(const struct plan *plan, const struct volume_input *input,
                          struct error *err);

/* The same for a map of the bed, a coil or a next station, as a doubt. */
int map_cover_check_further(const struct volume_input *input, const struct volume_setting *patient,
                            struct error *err);

/* Carries the map on beyond each end at which it stops short of the body, into arrays from `pool`.
 * An end at which one of the `others` takes over is left. `measured` gets those ends, and
 * infinities for the others. */
int map_cover_carry_on(const struct plan *plan, const struct volume_input *input,
                       struct affine_image *map, const struct mu_map *others, int count,
                       struct axial_extent *measured, struct pool *pool, struct error *err);

/* Refuses a map, in the whole image's frame, that is narrower than the activity or lies beside it.
 * The `others` may hold what it lacks. */
int map_cover_check_sides(const struct plan *plan, const struct volume_input *input,
                          const struct mu_map *map, const struct mu_map *others, int count,
                          struct error *err);

/* Carries such a map on where it lacks a little of a side, into arrays from `pool`. */
int map_cover_carry_on_sides(const struct plan *plan, const struct volume_input *input,
                             struct mu_map *map, const struct mu_map *others, int count,
                             struct pool *pool, struct error *err);

/* Refuses an image that lies far into what was carried on. */
int map_cover_check_image(const struct plan *plan, const struct volume_input *input,
                          struct axial_extent measured, struct error *err);
