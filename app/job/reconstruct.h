/* From a plan to its result, part by part. */
#pragma once

#include "app/job/workspace.h"
#include "app/plan/metrics_input.h"

struct reconstruction {
    const struct plan *plan;
    struct workspace *workspace;
    struct metrics_input *metrics;
    struct log *log;
    struct checkpoints checkpoints; /* with the provenance and the stopwatch; no part or list yet */
    bool keeps_parts;               /* all parts are this process's, one after the other */
};

/* Fills a zeroed result, which the caller releases in any case. */
int reconstruct(struct reconstruction *reconstruction, struct result *result, struct error *err);

/* Leaves one of several parts in memory or in a checkpoint, where `reconstruct` will find it. */
int reconstruct_part(struct reconstruction *reconstruction, int index, struct error *err);
