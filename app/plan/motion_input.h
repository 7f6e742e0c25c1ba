/* What a plan knows of the head's motion. */
#pragma once

#include "app/plan/poses_input.h"

struct motion_input {
    struct pose_table table; /* these two are empty unless motion.rigid is a file */
    struct track track;
    int64_t frame_events; /* for an estimate */
    double travel_mm;     /* how far activity may lie from where the scanner saw it */
};

/* Refuses what motion cannot be corrected in, as soon as a scan's files are known. */
int motion_check_data(const struct settings *settings, const struct scan *scan, struct error *err);

/* For a scan that has its frames and its corrections. */
int motion_input_plan(const struct planning *planning, const struct scan *scan,
                      struct motion_input *motion, struct error *err);

void motion_add_memory(const struct settings *settings, const struct motion_input *motion,
                       struct scan *scan);

/* As for head_locate. */
static inline int scan_crown_side(const struct scan *scan)
{
    return patient_is_feet_first(scan->placement.position) ? 1 : -1;
}
