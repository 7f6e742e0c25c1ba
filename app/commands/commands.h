/* The program's commands. Each returns 0, or -1 with a message for main to print. */
#pragma once

#include "app/config/settings.h"
#include "app/job/cluster/mpi/calls.h"
#include "app/report/log.h"

enum device_choice {
    DEVICE_AUTO,
    DEVICE_CPU,
    DEVICE_CUDA,
};

enum ranks_share {
    RANKS_SHARE_AUTO,
    RANKS_SHARE_POINTS,
    RANKS_SHARE_DATA,
};

/* The command line. Strings point into argv. */
struct arguments {
    int (*command)(const struct arguments *arguments, struct error *err); /* or --help, --version */
    const char *operand;    /* CONFIG, TEMPLATE or FILE; NULL only for `info` and `init` */
    const char **overrides; /* each "KEY=VALUE" of --set */
    int override_count;
    enum device_choice device;
    int cuda_device;              /* the N of cuda:N, or -1 */
    int shard_index, shard_count; /* 0 and 1 without --shard */
    enum ranks_share ranks_share;
    bool has_shard, dry_run, force, quiet, json;
};

/* Call it once. `overrides` has room for `argc` strings, and becomes that of the arguments. */
int arguments_parse(int argc, char **argv, const char **overrides, struct arguments *arguments,
                    struct error *err);
/* Takes what follows --device. */
int arguments_read_device(const char *text, struct arguments *arguments, struct error *err);

int command_run(const struct arguments *arguments, struct error *err);
int command_simulate(const struct arguments *arguments, struct error *err);
int command_init(const struct arguments *arguments, struct error *err);
int command_info(const struct arguments *arguments, struct error *err);

/* Loads the CONFIG that the arguments name, and prints its notes. */
int command_load_config(const struct arguments *arguments, enum settings_command command,
                        const struct log *log, struct config **out, struct error *err);

/* Picks the device, and says which: "auto" takes a GPU if there is one; "cuda" never falls back. A
 * machine's ranks take its GPUs in turn unless --device names one. `sharers` receives the number of
 * ranks on that device. */
int device_describe(const struct arguments *arguments, const struct log *log,
                    const struct rank_place *place, struct backend_info *info, int *sharers,
                    struct error *err);
