/* The names of a simulated scan's files, and whether they are there already. */
#ifndef PETRECON_APP_SIMULATE_FOLDER_H
#define PETRECON_APP_SIMULATE_FOLDER_H

#include "app/simulate/protocol.h"

enum simulated_file {
    SIMULATED_SINOGRAM,
    SIMULATED_SINOGRAM_DATA,
    SIMULATED_RANDOMS,
    SIMULATED_RANDOMS_DATA,
    SIMULATED_SCATTER,
    SIMULATED_SCATTER_DATA,
    SIMULATED_EVENTS,
    SIMULATED_EVENT_RANDOMS,
    SIMULATED_EVENT_BACKGROUND,
    SIMULATED_PETLINK,
    SIMULATED_PETLINK_DATA,

    SIMULATED_TRUTH, /* from here on, one for all beds */
    SIMULATED_MU_MAP,
    SIMULATED_REGIONS,
    SIMULATED_CT_PROJECTIONS,
    SIMULATED_CT_CONFIG,
    SIMULATED_CONFIG,
    SIMULATED_IMAGE, /* which the config will write */
    SIMULATED_FILES,
};

struct simulated_folder {
    const char *(*paths)[SIMULATED_FILES]; /* by bed */
    char stamp[64]; /* ends the config, and tells the same simulation from another */
};

/* Says whether the folder holds this very simulation. Another one, or an input in the way, is an
 * input error; `force` lets the first be replaced. The paths come from `pool`. */
int folder_check(const struct config *config, const struct protocol *protocol, bool force,
                 struct pool *pool, struct simulated_folder *folder, bool *finished,
                 struct error *err);

#endif
