/* When keys have an effect. */
#ifndef PETRECON_APP_CONFIG_CONDITIONS_H
#define PETRECON_APP_CONFIG_CONDITIONS_H

#include "app/config/keys.h"

extern const struct condition with_pet, with_one_bed, with_events, with_ct_map;
extern const struct condition with_rings, with_polygon, with_crystal_table;
extern const struct condition with_own_grid, with_holdout, with_regions, with_cylinder;
extern const struct condition with_iterations, with_pet_solver, with_svrg;
extern const struct condition with_prior, with_rdp, with_rdp_start, with_logcosh, with_huber,
    with_bowsher;
extern const struct condition with_ct, with_ct_flats, with_ct_orbit, with_ct_angles, with_ct_arc;
extern const struct condition with_cone_beam, with_cone_orbit, with_ct_own_grid;
extern const struct condition with_ramp, with_fbp, with_pet_fbp, with_fdk_or_sirt, with_sirt;
extern const struct condition with_simulate;

/* recon.algorithm, but with the default that suits CT data. */
enum algorithm intended_algorithm(const struct settings *settings);

#endif
