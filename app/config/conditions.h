/* When keys have an effect. */
#ifndef PETRECON_APP_CONFIG_CONDITIONS_H
#define PETRECON_APP_CONFIG_CONDITIONS_H

#include "app/config/keys.h"

extern const struct condition with_pet, with_one_bed, with_events, with_ct_map;
extern const struct condition with_rings, with_polygon, with_crystal_table;
extern const struct condition with_own_grid, with_holdout;
extern const struct condition with_iterations, with_pet_solver, with_svrg;
extern const struct condition with_prior, with_rdp, with_logcosh, with_huber, with_bowsher;
extern const struct condition with_simulate;

#endif
