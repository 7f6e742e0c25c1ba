/* Writes the counts of one simulated bed, and the corrections that go with its format. */
#ifndef PETRECON_APP_SIMULATE_RECORDING_H
#define PETRECON_APP_SIMULATE_RECORDING_H

#include "app/files/output.h"
#include "app/simulate/acquire.h"
#include "app/simulate/folder.h"

/* `written` gets what a config must say of the bed. */
int recording_write(const struct acquired *acquired, int bed, const struct simulated_folder *folder,
                    struct outputs *outputs, struct bed_settings *written, struct error *err);

#endif
