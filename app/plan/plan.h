/* A reconstruction whose settings and headers have all been checked, as a flat list of parts.
 * Making a plan computes nothing and writes nothing, and a plan does not change once it is made. */
#pragma once

#include "app/plan/motion_input.h"
#include "recon/solvers/method.h"

/* What is reconstructed on its own: a frame, a bed, or a frame of a bed. The parts of one volume
 * are blended. Within a plan, parts with equal keys share what is on the device. */
struct part {
    const struct scan *scan; /* NULL for CT */
    const struct frame *frame;
    int index;           /* in the plan: bed by bed, and within a bed frame by frame */
    int volume;          /* of the output */
    uint64_t factor_key; /* for the layout, the factors and the sensitivity */
    uint64_t data_key;   /* for the counts and their backgrounds */
};

struct plan {
    const struct settings *settings; /* its own copy, with what the data have resolved */
    const struct method *method;
    struct scan *scans; /* one for each bed; none for CT */
    struct part *parts;
    int scan_count, part_count;

    /* The output. With beds, a frame joins that frame of all of them. */
    struct frames frames;
    struct system_options system;
    struct system_options support; /* the same, with the voxels around it that are solved for too */
    struct placement placement;
    bool ct_is_zoomed; /* data.ct shows only a part of the field that its scanner measured */
    struct motion_input motion;
    struct ct_problem ct; /* for CT, without its projections */

    uint64_t fingerprints[STAGE_NONE]; /* of the settings up to each stage */
    uint64_t corrections_fingerprint;  /* which, unlike those, is the same in any folder */
    struct diagnostics diagnostics;
    struct event_cache *events;
    struct pool pool;
};

/* The config of the settings, and the cache, must outlive the plan. */
int plan_create(const struct settings *settings, struct event_cache *events, struct plan **out,
                struct error *err);
void plan_destroy(struct plan *plan);

static inline bool plan_is_ct(const struct plan *plan)
{
    return plan->settings->ct.projections;
}

static inline bool plan_has_beds(const struct plan *plan)
{
    return plan->settings->beds.count > 0;
}

static inline bool plan_has_margins(const struct plan *plan)
{
    return grid_voxels(&plan->support.grid) > grid_voxels(&plan->system.grid) ||
           plan->support.fov_radius_mm != plan->system.fov_radius_mm;
}

/* The options that the settings give the method. */
struct solver_problem plan_solver_problem(const struct plan *plan);
/* The volume of the output, without its values. */
struct volume plan_describe_output(const struct plan *plan);
