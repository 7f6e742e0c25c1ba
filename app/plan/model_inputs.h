/* The terms of the model that come from files, and so serve every frame. */
#ifndef PETRECON_APP_PLAN_MODEL_INPUTS_H
#define PETRECON_APP_PLAN_MODEL_INPUTS_H

#include "app/plan/term_input.h"
#include "recon/corrections/attenuation.h"
#include "recon/data/memory.h"

/* A term is NULL if the settings have no such thing. */
struct model_inputs {
    struct term *efficiency;  /* of detection */
    struct term *attenuation; /* the share of pairs that get through */
    struct term *factor;      /* their product */
    struct term *background, *randoms, *additive;
    struct mu_map *maps;
    int map_count;

    struct term_input *inputs[ROLE_COUNT];
    struct term *pair_count, *map_attenuation;
    struct pool pool;
};

/* Checks every header without a device, and adds what the terms will need to `workload`. */
int model_inputs_check(const struct settings *settings, const struct scan *scan,
                       struct workload *workload, struct error *err);

/* `grid` is the image's, which an attenuation map should cover. Release `inputs` in any case. */
int model_inputs_load(const struct settings *settings, const struct scan *scan,
                      const struct layout *layout, const struct grid *grid,
                      struct model_inputs *inputs, struct error *err);
/* Accepts a zeroed struct, and leaves one. */
void model_inputs_release(struct model_inputs *inputs);

/* Whether the model counts a bin's crystal pairs, which measured efficiencies already do. */
bool model_inputs_count_pairs(const struct settings *settings, const struct scan *scan);

#endif
