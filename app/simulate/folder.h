/* The files of a simulated scan. */
#ifndef PETRECON_APP_SIMULATE_FOLDER_H
#define PETRECON_APP_SIMULATE_FOLDER_H

#include "app/simulate/acquire.h"

enum simulated_file {
    SIMULATED_SINOGRAM,
    SIMULATED_SINOGRAM_DATA,
    SIMULATED_RANDOMS,
    SIMULATED_RANDOMS_DATA,
    SIMULATED_EVENTS,
    SIMULATED_EVENT_RANDOMS,
    SIMULATED_TRUTH,
    SIMULATED_MU_MAP,
    SIMULATED_REGIONS,
    SIMULATED_CT_PROJECTIONS,
    SIMULATED_CT_CONFIG,
    SIMULATED_CONFIG,
    SIMULATED_IMAGE, /* which the config will write */
    SIMULATED_FILES,
};

struct simulated_folder {
    char paths[SIMULATED_FILES][PATH_MAX];
    char stamp[64]; /* ends the config, and tells the same simulation from another */
};

/* Says whether the folder holds this very simulation. Another one, or an input in the way, is an
 * input error; `force` lets the first be replaced. */
int folder_check(const struct config *config, bool force, struct simulated_folder *folder,
                 bool *finished, struct error *err);

/* Turns the settings into those that reconstruct the scan, and writes everything or nothing. */
int folder_write(const struct simulated_folder *folder, struct settings *settings,
                 const struct scan *scan, const struct subject *subject,
                 const struct acquired *acquired, struct error *err);

#endif
