/* The model's factor: detection efficiency times attenuation. It serves the frames of a bed
 * that have one pattern of dead time. */
#pragma once

#include "recon/corrections/attenuation.h"
#include "recon/corrections/dead_time.h"
#include "recon/corrections/pair_efficiency.h"

/* Any may be NULL. All is borrowed for the life of the factors. */
struct factor_sources {
    struct term *normalisation, *multiplicative; /* efficiencies, which count a bin's pairs */
    struct term *survival;                       /* given, as the inverse of ACFs */
    bool per_event;                              /* one of those has values only for the events */
    const struct pair_model *pairs; /* of a table of crystals; it is copied, not borrowed */
    bool solid_angle;
    const struct mu_map *maps;
    int map_count;
    const struct live_shares *live_pattern;
};

struct factors {
    struct factor_sources sources;
    struct term *efficiency;
    struct term *map_attenuation; /* NULL without maps */
    struct term *attenuation;     /* NULL without maps or given factors */
    struct term *product;
    struct term *pair_count; /* or the solid angle in its place */
    struct term *pairs;      /* of a table of crystals */
    struct term *live;
};

/* Release `factors` in any case. */
int factors_compose(const struct layout *layout, const struct factor_sources *sources,
                    struct factors *factors, struct error *err);
/* Accepts a zeroed struct, and leaves one. */
void factors_release(struct factors *factors);
