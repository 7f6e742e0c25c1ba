/* A sample of a scan's prompts, summed into a few parallel projections. */
#pragma once

#include "core/pool.h"
#include "recon/study/extent.h"

enum {
    PROFILE_DIRECTIONS = 8,
    PROFILE_CELLS = EXTENT_CELLS,
};

struct tally {
    double counts, lines;
};

static inline void tally_add(struct tally *sum, struct tally more)
{
    sum->counts += more.counts;
    sum->lines += more.lines;
}

/* Direction n measures along (cos a, sin a), with a = n pi / PROFILE_DIRECTIONS. The scanner's axis
 * lies between the two middle cells. */
struct profiles {
    double radius_mm, cell_mm;
    struct tally across[PROFILE_DIRECTIONS][PROFILE_CELLS];

    /* The same for each slab along the axis, from the lines that are nearly level. */
    int slabs;
    double low_mm, slab_mm;
    struct tally (*along)[PROFILE_DIRECTIONS][PROFILE_CELLS];
};

/* The arrays belong to `pool`. */
int profiles_take(const struct extent_source *source, struct pool *pool, struct profiles *profiles,
                  struct error *err);
