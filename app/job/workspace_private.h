/* The inside of a workspace, for the files that load and solve a part. */
#pragma once

#include "app/job/next_frame.h"
#include "app/job/outside_activity.h"
#include "app/job/workspace.h"
#include "app/job/workspace_motion.h"
#include "app/plan/ct/ct_plan.h"
#include "app/plan/model_inputs.h"
#include "app/plan/prior_input.h"
#include "recon/study/backgrounds.h"

/* What the witness has said: see app/job/scatter_witness.h. */
enum scan_scatter {
    SCAN_SCATTER_UNKNOWN,
    SCAN_SCATTER_NONE,
    SCAN_SCATTER_SOME,
};

struct workspace {
    struct backend *backend;
    struct stopwatch *stopwatch;
    struct steps steps;
    struct ranks ranks;
    int64_t free_bytes;

    /* What the stages were built for. */
    uint64_t fingerprints[STAGE_NONE], factor_key, data_key;
    double memory_limit_mb;
    struct diagnostics diagnostics[STAGE_NONE];

    /* Files that serve every part. */
    struct ct_projections ct;
    struct maps_input maps;
    struct outside_activity outside;
    struct read_volume initial;
    struct prior_volumes prior;
    struct workspace_motion motion;

    /* By the factor key. */
    struct layout *layout;
    struct model_inputs inputs;
    struct system *system;
    struct sensitivity *sensitivity;
    struct spare_projector spare;
    struct next_frame next;
    enum scan_scatter scan_scatter;
    struct memory_plan memory;
    int planned_subsets; /* of that plan; 0 if it has to be made again */

    /* By the data key. */
    struct backgrounds backgrounds;
    bool has_backgrounds, has_data;
    struct part_data data;
    struct solver solver;
};

/* Drops what the plan's settings or the part's keys invalidate. `part` may be NULL. */
void workspace_adopt(struct workspace *workspace, const struct plan *plan, const struct part *part);
/* Whether there is room for what only saves time, and so is not in the memory plan. */
bool workspace_has_ample_memory(const struct workspace *workspace);

/* For a part that has been adopted: loads its model, and then does as prompts_load. */
int workspace_load_prompts(struct workspace *workspace, const struct plan *plan,
                           const struct part *part, struct prompts *prompts, struct error *err);
/* Does nothing if they are there: no setting of the image or the solver changes them. */
int workspace_load_backgrounds(struct workspace *workspace, const struct plan *plan,
                               const struct part *part, const struct counts *prompts,
                               struct error *err);
/* Makes the coarse images of the beds beside a part. It adopts their parts to do so. */
int workspace_survey_neighbours(struct workspace *workspace, const struct plan *plan,
                                const struct part *part, struct error *err);
