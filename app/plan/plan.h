/* A reconstruction whose settings and headers have all been checked. Making a plan computes
 * nothing and writes nothing. */
#ifndef PETRECON_APP_PLAN_PLAN_H
#define PETRECON_APP_PLAN_PLAN_H

#include "app/plan/frames.h"
#include "recon/data/memory.h"
#include "recon/solvers/analytic/fbp.h"

struct plan {
    struct settings *settings;
    struct scan scan;
    struct frames frames;
    struct system_options system;
    struct ct_problem ct;     /* of CT data, whose plan has of the rest only a grid and one frame */
    struct workload workload; /* less the device, the lines and the subsets */
    /* Of the settings up to each stage, before a reconstruction resolves any more of them. */
    uint64_t fingerprints[STAGE_NONE];
    uint64_t corrections_fingerprint; /* which, unlike those, is the same in any folder */
    struct bed *beds;                 /* of a whole-body scan: see beds.h */
    int bed_count;
    struct pool pool;
};

/* The settings are borrowed, and so is the cache until it serves another plan. */
int plan_create(struct settings *settings, struct event_cache *cache, struct plan **out,
                struct error *err);
void plan_destroy(struct plan *plan);

/* The last step of making a PET plan, which has its scan, frames and system by then. */
int plan_check_inputs(struct plan *plan, struct error *err);

static inline bool plan_is_ct(const struct plan *plan)
{
    return plan->settings->ct.projections;
}

/* What recon.subsets = "auto" takes when counts are plentiful; else the setting itself. */
int plan_usual_subsets(const struct plan *plan);

/* For a device with `available_bytes` free, which recon.memory_limit_mb may lower. It is an input
 * error if even streaming cannot make do with that. */
int plan_memory(const struct plan *plan, const struct backend_info *device, int64_t available_bytes,
                int subsets, struct memory_plan *memory, struct error *err);

/* Tells the user the geometry and the units; for a dry run, on standard output. */
void plan_describe(const struct plan *plan, void (*print)(const char *format, ...));

#endif
