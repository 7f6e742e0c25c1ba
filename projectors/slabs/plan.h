/* Cuts sorted events into chunks and jobs, on the host. */
#pragma once

#include "projectors/slabs/layout.h"

/* Consecutive events of one beam that cross the same slabs. */
struct slab_runs {
    int32_t count;
    uint64_t *keys; /* with a place of 0 */
    int32_t *lengths;
};

struct slab_capacity {
    int64_t chunks, jobs;
};

/* No plan for so many events needs more. */
struct slab_capacity slab_plan_capacity(const struct backend_info *device, const struct grid *grid,
                                        const struct tof *tof, int64_t events);

/* Fills the counts, chunks and jobs of `plan`, whose `events` is set. */
void slab_plan(const struct backend_info *device, const struct slab_layout *layout,
               const struct slab_runs *runs, const struct slab_batch *plan);
