/* From the settings of `simulate` to the plain description of a scan. */
#pragma once

#include "app/formats/poses.h"
#include "app/plan/scan.h"
#include "recon/simulation/acquire.h"

struct simulation {
    const struct settings *settings; /* its own copy, with the defaults resolved */
    struct scan scan;
    struct diagnostics diagnostics;
    struct protocol protocol;
    struct subject subject;
    struct pose_table poses; /* those of the protocol; empty without motion */
};

/* Checks the settings against each other. Those that name data of another scan are set aside. */
int simulation_plan(const struct settings *loaded, struct pool *pool, struct simulation *simulation,
                    struct error *err);
/* Draws a built-in phantom, or reads the user's volumes. The arrays come from `pool`. */
int simulation_load_subject(struct simulation *simulation, struct pool *pool, struct error *err);
