/* The volumes that the `metrics` settings name, in the order of a result's voxels. */
#pragma once

#include "app/plan/plan.h"
#include "recon/study/metrics.h"

/* Start it zeroed. */
struct metrics_input {
    struct volume
        reference; /* NaN where the file does not reach; without values if none is named */
    struct region_map regions;
    const uint8_t *inside; /* of the background region */
    struct diagnostics diagnostics;
    struct metrics_settings from;
    uint64_t grid_key;
    struct pool pool;
};

/* From the headers alone. */
int metrics_input_check(const struct plan *plan, struct error *err);

/* Keeps what it holds if that is of the same files on the same grid. */
int metrics_input_load(struct metrics_input *input, const struct plan *plan, struct error *err);
void metrics_input_release(struct metrics_input *input);
