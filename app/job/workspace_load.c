/* Reads a part's files, and hands them to recon/study stage by stage. */
#include "app/job/workspace_private.h"

#include "app/job/scatter_witness.h"
#include "app/plan/counts_input.h"
#include "app/plan/given_sensitivity.h"
#include "app/plan/memory.h"
#include "recon/solvers/subsets.h"
#include "recon/study/field.h"

struct loading {
    struct workspace *w;
    const struct plan *plan;
    const struct part *part;
    struct part_report *report;
    struct diagnostics *diagnostics;   /* of the part's data */
    bool only_surveys;                 /* for the scatter of the neighbouring beds */
    bool is_witness;                   /* likewise, for whether the scan holds any scatter */
    const struct event_motion *motion; /* once the events of a moving head are open */
};

static int plan_for(const struct loading *l, int subsets, struct error *err)
{
    struct workspace *w = l->w;
    const struct memory_question question = {backend_info(w->backend), w->free_bytes, w->ranks,
                                             l->part->scan, subsets};

    /* The plan allows for the scan's longest frame, and so serves them all. */
    if (w->planned_subsets != subsets && plan_memory(l->plan, question, &w->memory, err))
        return -1;
    w->planned_subsets = subsets;
    /* The last frame's projector is not in the plan, so it stays only where memory is ample. */
    if (!workspace_has_ample_memory(w))
        spare_projector_release(&w->spare);
    return 0;
}

int workspace_check_memory(struct workspace *w, const struct plan *plan, struct error *err)
{
    const struct memory_question question = {backend_info(w->backend), w->free_bytes, w->ranks,
                                             NULL, plan_usual_subsets(plan)};

    workspace_adopt(w, plan, NULL);
    if (w->system)
        return 0;
    w->planned_subsets = 0;
    return plan_memory(plan, question, &w->memory, err);
}

static int load_model(const struct loading *l, struct error *err)
{
    struct workspace *w = l->w;
    const struct settings *settings = l->plan->settings;
    const struct scan *scan = l->part->scan;
    struct diagnostics *diagnostics = &w->diagnostics[STAGE_CORRECTIONS];
    struct system_options system = scan->system;

    if (!w->layout && scan_create_layout(scan, w->backend, &w->layout, err))
        return -1;
    if (!w->inputs.factors.product)
        steps_begin(&w->steps, "corrections");
    if (maps_input_load(&w->maps, l->plan, diagnostics, err))
        return -1;
    maps_input_place(&w->maps, &scan->placement);
    if (!w->inputs.factors.product && (model_inputs_load(settings, scan, l->part->frame, w->layout,
                                                         &w->maps, &w->inputs, diagnostics, err) ||
                                       steps_end(&w->steps, err)))
        return -1;
    if (w->system)
        return 0;
    if (maps_input_check_cover(&w->maps, l->plan, scan, &w->diagnostics[STAGE_IMAGE], err))
        return -1;
    system.ranks = w->ranks;
    return system_create(w->layout, &system, &w->system, err);
}

static int read_sensitivity(const struct loading *l, struct error *err)
{
    const struct settings *settings = l->plan->settings;
    const struct system *system = l->w->system;
    const struct grid *grid = &system->options.grid;
    const struct volume_input input =
        volume_input_of(settings, &settings->data.sensitivity, &l->plan->placement, l->diagnostics);
    struct placed_volume placed;
    struct pool pool = {0};

    if (volume_input_locate(&input, &placed, err))
        return -1;

    const float gain = (float)field_sensitivity_gain(&placed.grid, grid,
                                                     system->layout->convention.length_in_voxels);
    float *image = volume_input_not_negative(&input, grid, &pool, err);
    for (int64_t i = 0; image && i < system->voxels; i++)
        image[i] *= gain;

    const int rc = !image ? -1
                   : l->w->sensitivity
                       ? sensitivity_follow_image(l->w->sensitivity, system, image, err)
                       : sensitivity_from_image(system, image, &l->w->sensitivity, err);
    pool_release(&pool);
    return rc;
}

static struct window window_of(const struct part *part)
{
    const struct listmode_summary *summary = listmode_summary(part->scan->events);

    return (struct window){{part->frame->start_ms, part->frame->end_ms},
                           part->scan->frames.quantitation.half_life_s,
                           summary->gaps,
                           summary->gap_count};
}

static int load_sensitivity(const struct loading *l, int subsets, struct error *err)
{
    struct workspace *w = l->w;
    const bool given = l->plan->settings->data.sensitivity.file != NULL;
    struct sensitivity_options options = {
        .factor = w->inputs.factors.product,
        .subsets =
            l->part->scan->listmode || sensitivity_is_shared(l->plan->settings) ? 1 : subsets,
        .may_compress = l->part->scan->listmode && !l->plan->settings->projector.exact_sensitivity,
        .budget_bytes = w->memory.sensitivity_budget_bytes,
    };

    if (w->sensitivity && sensitivity_subsets(w->sensitivity) == options.subsets)
        return 0;
    sensitivity_destroy(w->sensitivity);
    w->sensitivity = NULL;
    options.watcher = steps_begin(&w->steps, "sensitivity");
    if (w->motion.model && moving_model_sensitivity(w->motion.model, window_of(l->part),
                                                    &options.watcher, &w->sensitivity, err))
        return -1;
    if (!w->motion.model && (!given || options.subsets > 1) &&
        sensitivity_create(w->system, &options, &w->sensitivity, err))
        return -1;
    if (given && read_sensitivity(l, err))
        return -1;
    return steps_end(&w->steps, err);
}

static double given_share(const struct loading *l, enum term_role role)
{
    return l->part->scan->given_shares[l->part->volume][role];
}

/* Scatter is smooth, so it takes a moving head as the mean over the frame. */
static int follow_head(const struct loading *l, struct backgrounds_request *request,
                       struct error *err)
{
    struct workspace *w = l->w;
    bool changed = false;

    request->factors =
        moving_model_mean_factors(w->motion.model, window_of(l->part), &changed, err);
    if (changed)
        backgrounds_forget_maps(&w->backgrounds);
    return request->factors ? 0 : -1;
}

static int estimate_backgrounds(const struct loading *l, const struct counts *prompts,
                                struct error *err)
{
    struct workspace *w = l->w;
    const double thinned = l->plan->settings->data.thin.fraction;
    struct counts_input delayeds = {0};
    struct backgrounds_request request = {
        .factors = &w->inputs.factors,
        .prompts = prompts,
        .given = {w->inputs.terms[ROLE_BACKGROUND], w->inputs.terms[ROLE_RANDOMS],
                  w->inputs.terms[ROLE_SCATTER]},
        .given_share = {thinned * given_share(l, ROLE_BACKGROUND),
                        thinned * given_share(l, ROLE_RANDOMS),
                        thinned * given_share(l, ROLE_SCATTER)},
        .scatter = {.wanted = scan_estimates(l->part->scan, CORRECTION_SCATTER),
                    .orders = l->plan->settings->corrections.scatter == SCATTER_SSS
                                  ? SCATTER_FIRST_ORDER
                                  : SCATTER_ALL_ORDERS,
                    .maps_end = l->plan->settings->data.mu_map_ends == MAP_ENDS_AIR,
                    .background_is_per_event =
                        scan_per_event_file(l->part->scan, ROLE_RANDOMS, ROLE_RANDOMS),
                    .only_image = l->only_surveys || l->is_witness,
                    .scan_has_none = w->scan_has_no_scatter},
        .scale = l->part->frame->scale,
        .tof_dropped = l->part->scan->tof_dropped,
        .steps = w->steps};
    int rc = 0;

    if (request.scatter.wanted && w->motion.model && follow_head(l, &request, err))
        return -1;
    if (request.scatter.wanted && !l->is_witness &&
        outside_activity_list(&w->outside, l->plan, l->part, &request.scatter, err))
        return -1;
    if (scan_estimates(l->part->scan, CORRECTION_RANDOMS)) {
        rc = counts_input_open(l->plan, l->part, ROLE_DELAYEDS, w->layout, &delayeds,
                               l->diagnostics, err);
        request.delayed_sinogram = delayeds.sinogram;
        request.delayed_events = delayeds.sinogram ? NULL : &delayeds.events;
    }
    if (rc == 0)
        rc = backgrounds_estimate(&w->backgrounds, &request, err);
    counts_input_close(&delayeds);
    return rc;
}

static int ask_witness(const struct loading *l, const struct scatter_witness *witness,
                       struct error *err)
{
    struct workspace *w = l->w;
    const struct loading own = {
        .w = w, .plan = &witness->plan, .part = &witness->part, .is_witness = true};
    struct counts_input input = {0};
    struct counts counts = {0};
    const bool failed =
        counts_input_open(own.plan, own.part, ROLE_PROMPTS, w->layout, &input, NULL, err) ||
        counts_input_load(own.plan, own.part, w->layout, &input, &counts, err) ||
        estimate_backgrounds(&own, &counts, err);

    counts_release(&counts);
    counts_input_close(&input);
    w->has_asked_witness = !failed;
    w->scan_has_no_scatter = !failed && w->backgrounds.scatter_fit.is_absent;
    return failed ? -1 : 0;
}

static int load_backgrounds(const struct loading *l, const struct counts *prompts,
                            struct error *err)
{
    struct workspace *w = l->w;
    struct scatter_witness witness;

    /* They depend on no setting of the image. */
    if (w->has_backgrounds)
        return 0;

    int rc = estimate_backgrounds(l, prompts, err);
    /* The witness takes the place of the part's terms, so these are made again. */
    if (rc == 0 && w->backgrounds.scatter_fit.may_be_absent && !w->has_asked_witness &&
        scatter_witness_choose(l->plan, l->part, &witness))
        rc = ask_witness(l, &witness, err) ? -1 : estimate_backgrounds(l, prompts, err);
    if (rc == 0 && l->only_surveys)
        return outside_activity_keep(&w->outside, l->plan, l->part,
                                     scatter_loop_image(w->backgrounds.loop), err);
    w->has_backgrounds = l->report->has_new_backgrounds = rc == 0;
    return rc;
}

static int load_in_subsets(const struct loading *l, const struct counts *counts,
                           struct subset_choice choice, struct error *err)
{
    struct workspace *w = l->w;
    const struct settings *settings = l->plan->settings;
    const struct recon_settings *recon = &settings->recon;
    const bool is_statistical = method_is(l->plan->method, METHOD_STATISTICAL);
    const double held_out = settings->data.holdout.fraction;

    if (plan_for(l, choice.subsets, err))
        return -1;
    if (is_statistical && load_sensitivity(l, choice.subsets, err))
        return -1;
    if (load_backgrounds(l, counts, err))
        return -1;

    const struct part_data_request request = {
        .system = w->system,
        .counts = counts,
        .motion = l->motion,
        .model = {.factor =
                      l->motion ? moving_model_factor(w->motion.model) : w->inputs.factors.product,
                  .additive = w->inputs.terms[ROLE_ADDITIVE],
                  .background = w->backgrounds.total,
                  .scale = l->part->frame->scale,
                  .scale_in_additive = l->part->scan->convention.additive_in_counts
                                           ? l->part->frame->scale / settings->data.thin.fraction
                                           : 0},
        .steps = w->steps,
        .sensitivity = w->sensitivity,
        .choice = choice,
        .holdout = {.fraction = held_out,
                    .seed =
                        (uint64_t)l->part->volume << 32 | (uint64_t)settings->data.holdout.seed},
        .needs = plan_operator_needs(l->plan, backend_info(w->backend)),
        .memory = &w->memory,
        .spare = &w->spare};
    if (is_statistical)
        return part_data_measure(&request, &w->data, err);
    return part_data_rebin(&request,
                           settings_given(settings, &recon->max_ring_difference)
                               ? recon->max_ring_difference
                               : SCANNER_MAX_RINGS,
                           &w->data, err);
}

static int load_data(const struct loading *l, const struct counts *counts, struct error *err)
{
    struct workspace *w = l->w;
    const struct settings *settings = l->plan->settings;
    const struct method *method = l->plan->method;
    struct subset_choice choice = {
        method_is(method, METHOD_STATISTICAL) ? settings->recon.subsets : 1, 1};
    const bool is_auto = choice.subsets == SUBSETS_AUTO;

    if (is_auto &&
        subsets_choose(w->system, counts, 1 - settings->data.holdout.fraction, &choice, err))
        return -1;
    if (load_in_subsets(l, counts, choice, err))
        return -1;
    if (is_auto && method_is(method, METHOD_MULTIPLICATIVE) &&
        subsets_reconsider(&w->data, &choice, err))
        return -1;
    if (!is_auto || choice.subsets == w->data.likelihood->subsets)
        return 0;
    part_data_release(&w->data);
    return load_in_subsets(l, counts, choice, err);
}

static int load_pet(const struct loading *l, struct error *err)
{
    struct workspace *w = l->w;
    const bool has_events = l->part->scan->events != NULL;
    struct counts_input input = {0};
    struct counts counts = {0};
    struct moved_input moved;
    struct loading own = *l;
    int rc = -1;

    if (load_model(l, err) || motion_load_model(w, l->plan, err))
        return -1;
    counts.histogram = next_frame_take(&w->next, l->part);
    if (has_events)
        steps_begin(&w->steps, "events");
    if (counts_input_open(l->plan, l->part, ROLE_PROMPTS, w->layout, &input, l->diagnostics, err) ||
        counts_input_load(l->plan, l->part, w->layout, &input, &counts, err))
        goto done;
    if (has_events && steps_end(&w->steps, err))
        goto done;
    if (w->motion.model) {
        motion_open_events(&w->motion, &input, l->part->frame, &moved);
        own.motion = &moved.motion;
    }
    rc = l->only_surveys ? load_backgrounds(l, &counts, err) : load_data(&own, &counts, err);
done:
    counts_release(&counts);
    counts_input_close(&input);
    return rc;
}

static int load_ct(const struct loading *l, struct error *err)
{
    struct workspace *w = l->w;

    if (plan_for(l, 1, err))
        return -1;
    if (w->memory.planned_bytes < w->memory.resident_bytes)
        backend_limit_memory(w->backend, w->memory.planned_bytes);
    if (w->ct.integrals)
        return 0;
    steps_begin(&w->steps, "data");
    if (ct_projections_read(l->plan->settings, &l->plan->ct.geometry, &w->ct,
                            &w->diagnostics[STAGE_DATA], err))
        return -1;
    return steps_end(&w->steps, err);
}

/* Bed by bed, so that the factors of each are loaded once for all its frames. */
static int survey_neighbours(struct workspace *w, const struct plan *plan, const struct part *part,
                             struct error *err)
{
    workspace_adopt(w, plan, NULL);
    for (const struct part *other = plan->parts; other < plan->parts + plan->part_count; other++) {
        struct part_report report = {0};
        const struct loading loading = {
            w, plan, other, &report, &w->diagnostics[STAGE_SENSITIVITY], .only_surveys = true};

        if (!outside_activity_lacks(&w->outside, part, other, plan))
            continue;
        workspace_adopt(w, plan, other);
        w->has_backgrounds = false;
        if (load_pet(&loading, err))
            return -1;
    }
    return 0;
}

const struct pose_table *workspace_poses(struct workspace *w, const struct plan *plan,
                                         struct error *err)
{
    const struct loading loading = {.w = w, .plan = plan, .part = plan->parts};

    workspace_adopt(w, plan, NULL);
    if (plan->motion.table.count > 0)
        return &plan->motion.table;
    if (w->motion.table.count == 0) {
        workspace_adopt(w, plan, plan->parts);
        if (load_model(&loading, err) || motion_find_poses(w, plan, err))
            return NULL;
    }
    return &w->motion.table;
}

int workspace_load(struct workspace *w, const struct plan *plan, const struct part *part,
                   struct part_report *report, struct error *err)
{
    const struct loading loading = {w, plan, part, report,
                                    .diagnostics = &w->diagnostics[STAGE_SENSITIVITY]};

    if (plan->scan_count > 1 && scan_estimates(part->scan, CORRECTION_SCATTER) &&
        survey_neighbours(w, plan, part, err))
        return -1;
    workspace_adopt(w, plan, part);
    *report = (struct part_report){.has_new_data = !w->has_data};
    if (plan_is_ct(plan) ? load_ct(&loading, err) : !w->has_data && load_pet(&loading, err))
        return -1;
    w->has_data = true;

    report->memory = w->memory;
    report->totals = w->data.totals;
    report->planned_iterations =
        plan_solver_problem(plan).iterations * max_int(1, w->data.iteration_factor);
    report->has_randoms = w->backgrounds.randoms != NULL;
    report->randoms_counts = w->backgrounds.randoms_counts;
    report->has_scatter = w->backgrounds.scatter != NULL;
    report->scatter = w->backgrounds.scatter_fit;
    report->transmission = w->ct.faults;
    if (w->data.likelihood) {
        report->subsets = w->data.likelihood->subsets;
        report->max_subsets = max_subsets_for_counts(w->system, w->data.totals.counts);
    }
    return 0;
}
