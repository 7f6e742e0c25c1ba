#include "app/plan/plan.h"

#include "app/plan/beds.h"
#include "app/plan/corrections.h"
#include "app/plan/ct/ct_plan.h"
#include "app/plan/detectors.h"
#include "app/plan/doubts.h"
#include "app/plan/given_shares.h"
#include "app/plan/image_grid.h"
#include "app/plan/maps_input.h"
#include "app/plan/metrics_input.h"
#include "app/plan/model_inputs.h"
#include "app/plan/prior_input.h"
#include "app/plan/requirements.h"
#include "app/plan/series_input.h"
#include "app/plan/support.h"

#include <stdlib.h>

static int add_context(const struct plan *plan, const struct scan *scan, struct error *err)
{
    if (!plan_has_beds(plan))
        return -1;
    error_add_context(err, "bed %d", scan->bed + 1);
    return settings_context(plan->settings, &plan->settings->beds, err);
}

/* What the first bed's data resolve holds for the whole scan, and goes into its record. */
static int open_scans(struct plan *plan, const struct planning *planning, struct error *err)
{
    const struct settings loaded = *planning->settings;

    for (struct scan *scan = plan->scans; scan < plan->scans + plan->scan_count; scan++) {
        struct settings unrecorded = loaded;
        struct planning own = *planning;

        unrecorded.data.mode = planning->settings->data.mode;
        if (scan > plan->scans)
            own.settings = &unrecorded;
        if (scan_open(&own, (int)(scan - plan->scans), scan, err) ||
            beds_check_alike(plan->scans, scan, err) || corrections_choose(own.settings, scan, err))
            return add_context(plan, scan, err);
    }
    return 0;
}

static int cut_frames(struct plan *plan, const struct planning *planning, struct error *err)
{
    if (detectors_resolve_calibration(planning, plan->scans, err) ||
        clock_plan(planning, plan->scans, plan->scan_count, err))
        return -1;
    for (struct scan *scan = plan->scans; scan < plan->scans + plan->scan_count; scan++) {
        if (frames_plan(planning, scan, err))
            return add_context(plan, scan, err);
        if (scan->frames.quantitation.timed != plan->scans->frames.quantitation.timed) {
            error_set(err, ERROR_INPUT,
                      "only some beds say how long they lasted; give each a duration_s");
            return add_context(plan, scan, err);
        }
    }
    detectors_resolve_dead_time(planning->settings, plan->scans, plan->scan_count);
    plan->frames = plan->scans->frames;
    return plan_has_beds(plan) ? beds_join_frames(plan, err) : 0;
}

static int choose_grid(struct plan *plan, const struct planning *planning, struct error *err)
{
    struct scan *first = plan->scans;

    if (plan_has_beds(plan))
        placement_move_origin(&first->placement, beds_middle_mm(&plan->settings->beds));
    plan->placement = first->placement;
    if (image_grid_choose(planning, first, &plan->system, err))
        return -1;
    if ((plan_has_beds(plan) && beds_lengthen_grid(plan, err)) || support_choose(plan, err))
        return -1;
    first->system = plan->support;
    return 0;
}

static int check_inputs(const struct plan *plan, struct scan *scan, struct error *err)
{
    const struct settings *settings = plan->settings;
    struct workload *workload = &scan->workload;

    *workload = (struct workload){.scanner = &scan->model.geometry,
                                  .shape = scan_has_sinograms(scan) ? &scan->shape : NULL,
                                  .tof = scan->tof,
                                  .convention = scan->convention,
                                  .system = scan->system,
                                  .listmode = scan->listmode,
                                  .holdout_fraction = settings->data.holdout.fraction};
    for (int n = 0; n < scan->frames.count; n++)
        workload->events = max_int64(workload->events, scan->frames.items[n].events);
    if (requirements_of_scan(plan, scan, err))
        return -1;
    if (model_inputs_check(settings, scan, workload, err) ||
        maps_input_check(plan, scan, workload, err))
        return -1;
    motion_add_memory(settings, &plan->motion, scan);
    return prior_input_check(settings, scan, &workload->solver_bytes, err);
}

static int fill_for_pet(struct plan *plan, const struct planning *planning, struct error *err)
{
    const int count = max_int(1, plan->settings->beds.count);

    plan->scans = pool_host(&plan->pool, count, sizeof *plan->scans, err);
    if (!plan->scans || (plan_has_beds(plan) && beds_check_settings(plan, err)))
        return -1;
    if (plan_has_beds(plan) && beds_resolve_offsets(planning, err))
        return -1;
    plan->scan_count = count;
    if (open_scans(plan, planning, err) || cut_frames(plan, planning, err))
        return -1;
    if (motion_input_plan(planning, plan->scans, &plan->motion, err) ||
        corrections_resolve(plan, planning->settings, err))
        return -1;
    if (series_check_inputs(planning, plan, err) || choose_grid(plan, planning, err) ||
        series_check_output(plan, err))
        return -1;
    for (struct scan *scan = plan->scans; scan < plan->scans + count; scan++) {
        if (plan_has_beds(plan) && beds_place(plan, scan, err))
            return add_context(plan, scan, err);
        if (check_inputs(plan, scan, err) || given_shares_plan(planning, scan, err))
            return add_context(plan, scan, err);
    }
    return requirements_of_study(plan, err);
}

static int fill_for_ct(struct plan *plan, const struct planning *planning, struct error *err)
{
    plan->placement.as_is = true;
    plan->frames = (struct frames){.items = pool_host(&plan->pool, 1, sizeof(struct frame), err),
                                   .count = 1,
                                   .units = plan->settings->ct.water_per_mm > 0 ? "HU" : "1/mm"};
    if (!plan->frames.items || ct_plan_fill(planning, &plan->ct, err))
        return -1;
    plan->system.grid = plan->support.grid = plan->ct.grid;
    return 0;
}

static int list_parts(struct plan *plan, struct error *err)
{
    const int frames = plan->frames.count;

    plan->part_count = max_int(1, plan->scan_count) * frames;
    plan->parts = pool_host(&plan->pool, plan->part_count, sizeof *plan->parts, err);
    for (int n = 0; plan->parts && n < plan->part_count; n++) {
        const struct scan *scan = plan->scans ? &plan->scans[n / frames] : NULL;
        const struct frame *frame = (scan ? scan->frames : plan->frames).items + n % frames;

        plan->parts[n] = (struct part){.scan = scan,
                                       .frame = frame,
                                       .index = n,
                                       .volume = n % frames,
                                       .factor_key = (uint64_t)frame->pattern_index << 32 |
                                                     (uint64_t)(n / frames),
                                       .data_key = (uint64_t)n};
    }
    return plan->parts ? 0 : -1;
}

static int fill(struct plan *plan, const struct settings *loaded, struct error *err)
{
    struct settings *settings = pool_host(&plan->pool, 1, sizeof *settings, err);
    const struct planning planning = {settings, plan->events, &plan->diagnostics, &plan->pool};

    if (!settings)
        return -1;
    *settings = *loaded;
    plan->settings = settings;
    plan->method = settings_method(settings);
    if (plan_is_ct(plan) ? fill_for_ct(plan, &planning, err) : fill_for_pet(plan, &planning, err))
        return -1;
    settings->image.has_margins = plan_has_margins(plan);
    /* The support depends on the method, which is otherwise of a later stage than the image. */
    for (enum stage stage = 0; stage < STAGE_NONE; stage++)
        plan->fingerprints[stage] = settings_fingerprint(settings, stage) +
                                    (stage >= STAGE_IMAGE && settings->image.has_margins);
    plan->corrections_fingerprint = settings_data_fingerprint(settings, STAGE_CORRECTIONS);
    return metrics_input_check(plan, err) ? -1 : list_parts(plan, err);
}

int plan_create(const struct settings *settings, struct event_cache *events, struct plan **out,
                struct error *err)
{
    struct plan *plan = calloc(1, sizeof *plan);

    if (!plan)
        return error_failure(err, "out of memory");
    plan->events = events;
    if (fill(plan, settings, err) || doubts_refuse(plan->settings, &plan->diagnostics, err)) {
        plan_destroy(plan);
        return -1;
    }
    *out = plan;
    return 0;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    for (int n = 0; n < plan->scan_count; n++)
        event_cache_return(plan->events, plan->scans[n].events);
    diagnostics_release(&plan->diagnostics);
    pool_release(&plan->pool);
    free(plan);
}

struct solver_problem plan_solver_problem(const struct plan *plan)
{
    const struct recon_settings *recon = &plan->settings->recon;

    return (struct solver_problem){
        .iterations = method_is(plan->method, METHOD_ITERATIVE) ? recon->iterations : 1,
        .tolerance = recon->tolerance,
        .max_distance = 10 * recon->tolerance,
        .damped = settings_given(plan->settings, &recon->damping)
                      ? recon->damping
                      : method_is(plan->method, METHOD_PENALISED | METHOD_MULTIPLICATIVE) &&
                            !plan->scans->convention.undamped_osl,
        .seed = (uint64_t)recon->seed,
        .integrals = plan->ct,
        .fbp = {.ramp = {recon->filter, recon->cutoff}, .precision = recon->precision},
        .nonnegative = recon->nonnegative};
}

struct volume plan_describe_output(const struct plan *plan)
{
    struct volume volume =
        placement_describe(&plan->placement, &plan->system.grid, plan->frames.count);

    volume.frame_step_s = frames_even_step_s(plan->frames.items, plan->frames.count);
    return volume;
}
