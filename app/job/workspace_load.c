/* Reads a part's files, and hands them to recon/study stage by stage. */
#include "app/job/workspace_private.h"

#include "app/plan/counts_input.h"
#include "app/plan/given_sensitivity.h"
#include "app/plan/memory.h"
#include "recon/solvers/subsets.h"
#include "recon/study/field.h"

struct loading {
    struct workspace *w;
    const struct plan *plan;
    const struct part *part;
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
        volume_input_of(settings, &settings->data.sensitivity, &l->plan->placement,
                        &l->w->diagnostics[STAGE_SENSITIVITY]);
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
    if (w->motion.model && moving_model_sensitivity(w->motion.model, motion_window(l->part),
                                                    &options.watcher, &w->sensitivity, err))
        return -1;
    if (!w->motion.model && (!given || options.subsets > 1) &&
        sensitivity_create(w->system, &options, &w->sensitivity, err))
        return -1;
    if (given && read_sensitivity(l, err))
        return -1;
    return steps_end(&w->steps, err);
}

static struct part_data_request data_request(const struct loading *l, const struct counts *counts)
{
    struct workspace *w = l->w;
    const struct data_settings *data = &l->plan->settings->data;
    const double scale = l->part->frame->scale;

    return (struct part_data_request){
        .system = w->system,
        .counts = counts,
        .model = {.factor = w->motion.model ? moving_model_factor(w->motion.model)
                                            : w->inputs.factors.product,
                  .additive = w->inputs.terms[ROLE_ADDITIVE],
                  .background = w->backgrounds.total,
                  .scale = scale,
                  .scale_in_additive = l->part->scan->convention.additive_in_counts
                                           ? scale / data->thin.fraction
                                           : 0},
        .steps = w->steps,
        .sensitivity = w->sensitivity,
        .holdout = {.fraction = data->holdout.fraction,
                    .seed = (uint64_t)l->part->volume << 32 | (uint64_t)data->holdout.seed},
        .needs = plan_operator_needs(l->plan, backend_info(w->backend)),
        .memory = &w->memory,
        .spare = &w->spare};
}

static int load_rebinned(const struct loading *l, const struct counts *counts, struct error *err)
{
    const struct settings *settings = l->plan->settings;
    const int *limit = &settings->recon.max_ring_difference;

    if (plan_for(l, 1, err) || workspace_load_backgrounds(l->w, l->plan, l->part, counts, err))
        return -1;

    const struct part_data_request request = data_request(l, counts);
    return part_data_rebin(&request, settings_given(settings, limit) ? *limit : SCANNER_MAX_RINGS,
                           &l->w->data, err);
}

/* Sorts the counts into subsets. What does not depend on their number is kept from a call before.
 */
static int measure(const struct loading *l, const struct prompts *prompts,
                   struct subset_choice choice, struct error *err)
{
    struct workspace *w = l->w;
    struct moved_input moved;

    part_data_release(&w->data);
    if (plan_for(l, choice.subsets, err) || load_sensitivity(l, choice.subsets, err) ||
        workspace_load_backgrounds(w, l->plan, l->part, &prompts->counts, err))
        return -1;

    struct part_data_request request = data_request(l, &prompts->counts);
    request.choice = choice;
    if (w->motion.model) {
        motion_open_events(&w->motion, &prompts->input, l->part->frame, &moved);
        request.motion = &moved.motion;
    }
    return part_data_measure(&request, &w->data, err);
}

static int load_measured(const struct loading *l, const struct prompts *prompts, struct error *err)
{
    struct workspace *w = l->w;
    const struct settings *settings = l->plan->settings;
    struct subset_choice choice = {settings->recon.subsets, 1};

    if (choice.subsets != SUBSETS_AUTO)
        return measure(l, prompts, choice, err);
    if (subsets_choose(w->system, &prompts->counts, 1 - settings->data.holdout.fraction, &choice,
                       err) ||
        measure(l, prompts, choice, err))
        return -1;
    /* This takes a trial pass, and so needs the counts in the subsets of the first choice. */
    if (method_is(l->plan->method, METHOD_MULTIPLICATIVE) &&
        subsets_reconsider(&w->data, &choice, err))
        return -1;
    return choice.subsets == w->data.likelihood->subsets ? 0 : measure(l, prompts, choice, err);
}

int workspace_load_prompts(struct workspace *w, const struct plan *plan, const struct part *part,
                           struct prompts *prompts, struct error *err)
{
    const bool has_events = part->scan->events != NULL;

    if (load_model(&(struct loading){w, plan, part}, err) || motion_load_model(w, plan, err))
        return -1;
    prompts->counts.histogram = next_frame_take(&w->next, part);
    if (has_events)
        steps_begin(&w->steps, "events");
    if (prompts_load(plan, part, w->layout, prompts, &w->diagnostics[STAGE_SENSITIVITY], err))
        return -1;
    return has_events ? steps_end(&w->steps, err) : 0;
}

static int load_pet(const struct loading *l, struct error *err)
{
    struct prompts prompts = {0};
    int rc = workspace_load_prompts(l->w, l->plan, l->part, &prompts, err);

    if (rc == 0)
        rc = method_is(l->plan->method, METHOD_STATISTICAL)
                 ? load_measured(l, &prompts, err)
                 : load_rebinned(l, &prompts.counts, err);
    prompts_release(&prompts);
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

const struct pose_table *workspace_poses(struct workspace *w, const struct plan *plan,
                                         struct error *err)
{
    const struct loading loading = {w, plan, plan->parts};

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
    const struct loading loading = {w, plan, part};

    if (plan->scan_count > 1 && scan_estimates(part->scan, CORRECTION_SCATTER) &&
        workspace_survey_neighbours(w, plan, part, err))
        return -1;
    workspace_adopt(w, plan, part);
    *report = (struct part_report){.has_new_data = !w->has_data,
                                   .has_new_backgrounds = !w->has_backgrounds};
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
