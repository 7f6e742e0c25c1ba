/* From the settings of `simulate` to the plain description of a scan. */
#ifndef PETRECON_APP_SIMULATE_PLAN_H
#define PETRECON_APP_SIMULATE_PLAN_H

#include "app/plan/frames.h"
#include "recon/simulation/acquire.h"

struct simulation {
    struct settings *settings;
    struct scan scan;
    struct frames frames;
    struct protocol protocol;
    struct subject subject;
};

/* Checks the settings against each other. Those that name data of another scan are set aside. */
int simulation_plan(struct settings *settings, struct pool *pool, struct simulation *simulation,
                    struct error *err);
/* Draws a built-in phantom, or reads the user's volumes. The arrays come from `pool`. */
int simulation_load_subject(struct simulation *simulation, struct pool *pool, struct error *err);

#endif
