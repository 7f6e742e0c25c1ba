/* The part of a workspace that follows a head. */
#pragma once

#include "app/plan/counts_input.h"
#include "recon/motion/moving_model.h"

struct workspace;

/* Start it zeroed. */
struct workspace_motion {
    /* For every part. The table is empty until the poses are known. */
    struct pose_table table;
    struct track track;
    bool is_moving;
    struct scanner_field field;
    struct pool pool;

    struct moving_model *model; /* by the factor key; NULL for a head that lies still */
};

/* All of these need the workspace's model. The first does nothing if the poses are known. */
int motion_find_poses(struct workspace *workspace, const struct plan *plan, struct error *err);
int motion_load_model(struct workspace *workspace, const struct plan *plan, struct error *err);

/* The times of a part, with the decay and the gaps that weight them. */
struct window motion_window(const struct part *part);

/* The events of a part in their poses. It must stay in its place. */
struct moved_input {
    struct event_motion motion;
    const struct counts_input *input;
    const struct track *track;
    int64_t start_ms;
};

void motion_open_events(const struct workspace_motion *motion, const struct counts_input *input,
                        const struct frame *frame, struct moved_input *moved);

void motion_forget_poses(struct workspace_motion *motion);
