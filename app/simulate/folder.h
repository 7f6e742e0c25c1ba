/* A simulated scan's files: their names, whether they are there already, and their writing. */
#pragma once

#include "app/files/output.h"
#include "app/simulate/plan.h"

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
    SIMULATED_POSES,
    SIMULATED_CT_PROJECTIONS,
    SIMULATED_CT_CONFIG,
    SIMULATED_CONFIG,
    SIMULATED_IMAGE, /* which the config will write */
    SIMULATED_FILES,
};

struct simulated_folder {
    const struct simulation *simulation;
    const struct settings *settings;
    bool force;
    const char *(*paths)[SIMULATED_FILES]; /* by bed */
    char stamp[64]; /* ends the config, and tells the same simulation from another */
};

/* Says whether the folder holds this very simulation. Another one, or an input in the way, is an
 * input error; `force` lets the first be replaced. The paths come from `pool`. */
int folder_check(const struct config *config, const struct simulation *simulation, bool force,
                 struct pool *pool, struct simulated_folder *folder, bool *finished,
                 struct error *err);

/* Ends the config with the names of the set's files and the stamp. */
void folder_sign(const struct simulated_folder *folder, const struct outputs *outputs,
                 FILE *config);

/* The `approve` of the set, with the folder as its context. It refuses to replace what another job
 * has written meanwhile. Then it voids the old config, which the set's last file replaces, so that
 * a folder of mixed files can be neither skipped nor reconstructed. */
int folder_claim(const void *context, struct error *err);

/* Writes the counts, the truth and a config that reconstructs them: everything or nothing. */
int folder_write(const struct simulated_folder *folder, const struct acquired *acquired,
                 const struct steps *steps, struct error *err);
/* The counts of one bed, and the corrections of its format. `written` gets its part of a config. */
int folder_write_bed(const struct acquired *acquired, int bed,
                     const struct simulated_folder *folder, struct outputs *outputs,
                     struct bed_settings *written, struct error *err);
