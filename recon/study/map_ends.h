/* Where a mu-map stops although the body goes on, and how it is carried on there. */
#pragma once

#include "core/pool.h"
#include "core/resample.h"
#include "recon/corrections/attenuation.h"

/* The last slice that shows the body whole, at the lower (0) or the upper (1) end along z. */
struct map_end {
    enum {
        MAP_END_CLEAR,  /* the tissue tapers off, or there is none */
        MAP_END_CUT,    /* the volume stops in tissue */
        MAP_END_PADDED, /* the tissue stops all at once, and air follows */
    } kind;
    int slice;
    double z_mm;    /* of its outer face, at the middle */
    double air_mm;  /* where the air begins: beyond a slice that is only partly tissue */
    double tilt_mm; /* how far that face's corners lie from there along z */
};

/* The map's third axis is the one nearest to z, and runs the same way. */
int map_find_ends(const struct affine_image *map, struct map_end ends[2], struct error *err);

/* Whether the body goes on beyond such an end, given activity_share_beyond. */
bool map_end_is_false(const struct map_end *end, double activity_share);

/* Repeats that slice as far as `z_mm`. The new values belong to `pool`. */
int map_carry_on(struct affine_image *map, int side, const struct map_end *end, double z_mm,
                 struct pool *pool, struct error *err);

/* Whether `other` has tissue just beyond most of that slice's, as the next station of a scan does.
 */
bool map_end_is_continued(const struct affine_image *map, int side, const struct map_end *end,
                          const struct mu_map *other);

/* Where the tissue ends along x or y, towards the lower (0) and the upper (1) side. */
struct map_side {
    double at_mm;
    bool touches_face; /* of the volume */
    bool is_flat;      /* over about half of the body's thickness or more */
};

/* Both are at 0 if there is no tissue. */
int map_find_sides(const struct mu_map *map, int axis, struct map_side sides[2], struct error *err);
