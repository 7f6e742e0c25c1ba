/* The device that --device asks for. */
#pragma once

#include "app/commands/commands.h"
#include "app/job/cluster/mpi/calls.h"
#include "core/backend.h"

/* "auto" takes a GPU if there is one; "cuda" never falls back. Both say what they picked. */
int device_open(const struct arguments *arguments, const struct log *log, struct backend **out,
                struct error *err);

/* The same choice for one of a machine's ranks, which take its GPUs in turn unless --device names
 * one. `sharers` receives the number of ranks on that device. */
int device_describe(const struct arguments *arguments, const struct log *log,
                    const struct rank_place *place, struct backend_info *info, int *sharers,
                    struct error *err);
