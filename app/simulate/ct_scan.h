/* A cone-beam CT scan of a simulation's subject. */
#ifndef PETRECON_APP_SIMULATE_CT_SCAN_H
#define PETRECON_APP_SIMULATE_CT_SCAN_H

#include "app/files/output.h"
#include "app/formats/placement.h"
#include "core/backend.h"

/* Both files lie in one folder. */
struct ct_simulation {
    const struct placement *placement;
    const struct grid *grid;
    const float *mu_per_cm; /* at 511 keV, on the host */
    const char *projections_path, *config_path;
};

/* Writes line integrals without noise, and a config that reconstructs them in HU. Attenuation is
 * scaled from 511 keV as that of water is, which is right for soft tissue and lung but not bone. */
int ct_simulate(struct backend *backend, const struct ct_simulation *simulation,
                struct outputs *outputs, struct error *err);

#endif
