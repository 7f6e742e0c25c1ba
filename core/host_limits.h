/* How much memory this process may use. */
#pragma once

#include "core/portable.h"

/* The least of the physical memory, `ulimit -v`, the limits of the process's cgroups and that of
 * its Slurm job. `root` is "", or a folder that stands in for the root of /proc and /sys. */
int64_t host_memory_limit_bytes(const char *root);
