/* The volumes that the `metrics` settings name, in the order of a result's voxels. */
#ifndef PETRECON_APP_PLAN_METRICS_INPUT_H
#define PETRECON_APP_PLAN_METRICS_INPUT_H

#include "app/plan/plan.h"
#include "recon/study/metrics.h"

/* Start it zeroed. */
struct metrics_input {
    struct volume
        reference; /* NaN where the file does not reach; without values if none is named */
    struct region_map regions;
    struct volume_setting reference_from, regions_from;
    struct pool pool;
};

/* From the headers alone. */
int metrics_input_check(const struct plan *plan, struct error *err);

/* Keeps what it holds if that is of the same files; so release it when the grid changes. */
int metrics_input_load(struct metrics_input *input, const struct plan *plan, struct error *err);
void metrics_input_release(struct metrics_input *input);

#endif
