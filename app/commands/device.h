/* The device that --device asks for. */
#ifndef PETRECON_APP_COMMANDS_DEVICE_H
#define PETRECON_APP_COMMANDS_DEVICE_H

#include "app/commands/commands.h"
#include "app/job/cluster/mpi/calls.h"
#include "core/backend.h"

/* "auto" takes a GPU if there is one; "cuda" never falls back. Both say what they picked. */
int device_open(const struct arguments *arguments, struct backend **out, struct error *err);

/* The same choice for one of a machine's ranks, which take its GPUs in turn unless --device names
 * one. `sharers` receives the number of ranks on that device. */
int device_describe(const struct arguments *arguments, const struct rank_place *place,
                    struct backend_info *info, int *sharers, struct error *err);

#endif
