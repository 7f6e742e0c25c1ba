/* Fills a simulation's folder: the counts, the truth, and a config that reconstructs them. */
#ifndef PETRECON_APP_SIMULATE_WRITE_OUTPUTS_H
#define PETRECON_APP_SIMULATE_WRITE_OUTPUTS_H

#include "app/simulate/acquire.h"
#include "app/simulate/folder.h"

/* Writes everything or nothing. */
int delivery_write(const struct simulated_folder *folder, const struct acquired *acquired,
                   struct error *err);

#endif
