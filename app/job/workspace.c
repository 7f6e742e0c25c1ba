#include "app/job/workspace.h"

#include "app/job/analytic.h"
#include "app/job/holdout.h"
#include "app/plan/volume_input.h"
#include "app/report/log.h"
#include "recon/solvers/osem.h"
#include "recon/solvers/subsets.h"

#include <string.h>

static void drop_solution(struct workspace *workspace)
{
    ct_solution_release(&workspace->solution.ct);
    pool_release(&workspace->solution.pool);
    workspace->solution = (struct solution){.pool.backend = workspace->backend};
}

static void drop_frame(struct workspace *workspace)
{
    drop_solution(workspace);
    likelihood_destroy(workspace->frame.likelihood);
    measurement_destroy(workspace->frame.measurement);
    measurement_destroy(workspace->frame.held_out);
    pool_release(&workspace->frame.pool);
    workspace->frame = (struct frame_data){.pool.backend = workspace->backend};
}

static void drop_sensitivity(struct workspace *workspace)
{
    sensitivity_destroy(workspace->sensitivity);
    workspace->sensitivity = NULL;
}

void workspace_drop(struct workspace *workspace, enum stage first)
{
    if (first <= STAGE_SOLVER)
        drop_solution(workspace);
    if (first <= STAGE_SENSITIVITY) {
        drop_frame(workspace);
        drop_sensitivity(workspace);
    }
    if (first <= STAGE_IMAGE) {
        metrics_input_release(&workspace->metrics);
        system_destroy(workspace->system);
        workspace->system = NULL;
    }
    if (first <= STAGE_CORRECTIONS) {
        backgrounds_release(&workspace->backgrounds);
        model_inputs_release(&workspace->inputs);
    }
    /* The data may bring their own scanner and shape. */
    if (first <= STAGE_DATA) {
        ct_projections_release(&workspace->ct);
        layout_destroy(workspace->layout);
        workspace->layout = NULL;
    }
}

int workspace_prepare(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    struct system_options system = plan->system;
    enum stage changed = 0;

    while (changed < STAGE_NONE && workspace->fingerprints[changed] == plan->fingerprints[changed])
        changed++;
    workspace_drop(workspace, changed);
    memcpy(workspace->fingerprints, plan->fingerprints, sizeof plan->fingerprints);

    if (workspace->free_bytes == 0)
        workspace->free_bytes = backend_available_bytes(workspace->backend);
    /* So that a lack of memory is explained before anything is allocated. */
    if (!workspace->frame.likelihood &&
        plan_memory(plan, backend_info(workspace->backend), workspace->free_bytes,
                    plan_usual_subsets(plan), &workspace->memory, err))
        return -1;
    backend_limit_memory(workspace->backend,
                         (int64_t)(plan->settings->recon.memory_limit_mb * 1e6));
    if (plan_is_ct(plan))
        return 0;
    if (!workspace->layout &&
        scan_create_layout(&plan->scan, workspace->backend, &workspace->layout, err))
        return -1;
    if (!workspace->inputs.factor) {
        struct step step;

        step_begin(&step, &workspace->timings, "corrections");
        if (model_inputs_load(plan->settings, &plan->scan, workspace->layout, &system.grid,
                              &workspace->inputs, err) ||
            step_end(&step, workspace->backend, err))
            return -1;
    }
    system.ranks = workspace->ranks;
    return workspace->system ? 0
                             : system_create(workspace->layout, &system, &workspace->system, err);
}

/* A sensitivity is the length of all lines within a voxel, and so grows with its volume. It is in
 * the convention's own unit of length, which for STIR is the x size of the file's voxels. */
static double sensitivity_gain(const struct plan *plan, const struct placed_volume *file)
{
    const float *voxel_mm = plan->system.grid.voxel_mm, *own_mm = file->grid.voxel_mm;
    double gain = plan->scan.convention == LINES_STIR ? own_mm[0] : 1;

    for (int axis = 0; axis < 3; axis++)
        gain *= (double)voxel_mm[axis] / own_mm[axis];
    return gain;
}

static int read_sensitivity(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    const struct system *system = workspace->system;
    const struct volume_input input =
        volume_input_of(plan->settings, &plan->settings->data.sensitivity, &plan->scan.placement);
    struct placed_volume placed;
    struct pool pool = {0};

    if (volume_input_locate(&input, &placed, err))
        return -1;

    const float gain = (float)sensitivity_gain(plan, &placed);
    float *image = volume_input_not_negative(&input, &system->options.grid, &pool, err);
    for (int64_t i = 0; image && i < system->voxels; i++)
        image[i] *= gain;

    const int rc = image ? sensitivity_from_image(system, image, &workspace->sensitivity, err) : -1;
    pool_release(&pool);
    return rc;
}

static int load_sensitivity(struct workspace *workspace, const struct plan *plan, int subsets,
                            struct error *err)
{
    const bool given = plan->settings->data.sensitivity.file != NULL;
    struct sensitivity_options options = {
        .factor = workspace->inputs.factor,
        .subsets = plan->scan.listmode || given ? 1 : subsets,
        .budget_bytes = workspace->memory.sensitivity_budget_bytes,
    };
    struct step step;

    if (workspace->sensitivity && sensitivity_subsets(workspace->sensitivity) == options.subsets)
        return 0;
    drop_sensitivity(workspace);
    options.watcher = step_begin(&step, &workspace->timings, "sensitivity");
    if (given ? read_sensitivity(workspace, plan, err)
              : sensitivity_create(workspace->system, &options, &workspace->sensitivity, err))
        return -1;
    return step_end(&step, workspace->backend, err);
}

/* Fewer subsets get more iterations, so that every frame sees as many updates. */
static int choose_subsets(struct workspace *workspace, const struct plan *plan,
                          const struct counts *counts, int *subsets, struct error *err)
{
    const int usual = plan_usual_subsets(plan);
    double total = 0;

    *subsets = usual;
    workspace->frame.iteration_factor = 1;
    if (plan->settings->recon.subsets != SUBSETS_AUTO)
        return 0;
    if (counts_total(counts, &total, err))
        return -1;
    total *= 1 - plan->settings->data.holdout.fraction;
    if (total > 0)
        *subsets = min_int(usual, subsets_bearable(workspace->system, total));
    workspace->frame.iteration_factor = (int)lround((double)usual / *subsets);
    return 0;
}

static int measure(struct workspace *workspace, const struct plan *plan,
                   const struct counts *counts, int subsets, struct error *err)
{
    const struct model_inputs *inputs = &workspace->inputs;
    struct frame_data *frame = &workspace->frame;
    struct model model = {inputs->factor, inputs->additive, NULL,
                          plan->frames.items[frame->index].scale,
                          plan->scan.convention == LINES_STIR};
    struct measurement_options options = {&model,
                                          subsets,
                                          workspace->memory.data_budget_bytes,
                                          {0},
                                          holdout_of(plan->settings, frame->index)};
    const struct backgrounds_request request = {plan,
                                                &plan->frames.items[frame->index],
                                                counts,
                                                inputs,
                                                workspace->ranks,
                                                options.budget_bytes,
                                                &workspace->timings};
    struct step step;

    if (backgrounds_estimate(&workspace->backgrounds, &request, err))
        return -1;
    model.background = workspace->backgrounds.total;
    if (plan_is_pet_fbp(plan))
        return pet_fbp_rebin(workspace, plan, counts->term, &model, err);
    options.watcher = step_begin(&step, &workspace->timings, "data");

    const int rc = counts_measure(counts, workspace->system, &options, &frame->measurement, err);
    if (rc != 0 || step_end(&step, workspace->backend, err) ||
        holdout_measure(workspace, counts, options, err))
        return -1;
    return likelihood_create(frame->measurement, workspace->sensitivity, &frame->likelihood, err);
}

static int load_counts(struct workspace *workspace, const struct plan *plan, struct counts *counts,
                       struct error *err)
{
    const struct frame *frame = &plan->frames.items[workspace->frame.index];
    struct step step;

    if (!plan->scan.events)
        return counts_load(plan, frame, workspace->layout, counts, err);
    step_begin(&step, &workspace->timings, "events");
    if (counts_load(plan, frame, workspace->layout, counts, err))
        return -1;
    workspace->frame.events_outside = (double)counts->outside;
    return step_end(&step, NULL, err);
}

static void report_frame(const struct workspace *workspace, const struct plan *plan)
{
    const struct frame_data *frame = &workspace->frame;
    const struct measurement_totals *totals = &frame->measurement->totals;
    const double left_out = totals->counts_left_out + frame->events_outside;
    const int subsets = frame->likelihood->subsets,
              bearable = subsets_bearable(workspace->system, totals->counts);
    const bool svrg = plan->settings->recon.algorithm == ALGORITHM_SVRG;

    log_info("counts: %.0f used, %.0f left out; %.0f dead bins", totals->counts, left_out,
             totals->dead_bins);
    /* Beyond both noise and a poor estimate. */
    if (totals->counts > 0 &&
        totals->background > 1.5 * totals->counts + 5 * sqrt(totals->background))
        log_warning("the background is %.3g times the counts, which leaves little for the image; "
                    "check its units, its duration and its header's byte order",
                    totals->background / totals->counts);
    /* Closer than noise lets an estimate come. */
    else if (totals->counts > 1e3 && fabs(totals->background / totals->counts - 1) < 1e-5)
        log_warning("the background equals the counts, which leaves nothing for the image; does "
                    "data.randoms or data.background name the prompts?");
    if (totals->counts == 0)
        log_warning("frame %d has no counts; its image is zero", frame->index + 1);
    else if (plan->settings->recon.subsets == SUBSETS_AUTO)
        log_note("recon.subsets = \"auto\" takes %d subsets and %s%d iterations", subsets,
                 svrg ? "at most " : "",
                 frame->iteration_factor * plan->settings->recon.iterations);
    else if (subsets > 2.0 * bearable && !svrg)
        log_warning("%.0f counts are few for %d subsets: voxels may fall to zero for good, and the "
                    "mean with them; use about %d, or recon.subsets = \"auto\"",
                    totals->counts, subsets, bearable);
    else if (!plan->scan.listmode && subsets > max_int(1, plan->scan.shape.views / 2) && !svrg)
        log_warning("with single views as subsets the image swings from one iteration to the "
                    "next, whatever the counts; use at most %d subsets",
                    max_int(1, plan->scan.shape.views / 3));
}

int workspace_load_frame(struct workspace *workspace, const struct plan *plan, int index,
                         struct error *err)
{
    struct counts counts = {0};
    const bool iterative = !plan_is_pet_fbp(plan);
    int subsets = 1, rc = 0;

    if ((workspace->frame.likelihood || workspace->frame.rebinned.projections) &&
        workspace->frame.index == index)
        return 0;
    drop_frame(workspace);
    workspace->frame.index = index;
    if (load_counts(workspace, plan, &counts, err) ||
        (iterative && choose_subsets(workspace, plan, &counts, &subsets, err)) ||
        plan_memory(plan, backend_info(workspace->backend), workspace->free_bytes, subsets,
                    &workspace->memory, err) ||
        (iterative && load_sensitivity(workspace, plan, subsets, err)) ||
        measure(workspace, plan, &counts, subsets, err))
        rc = -1;
    counts_release(&counts);
    if (rc == 0 && workspace->memory.planned_bytes < workspace->memory.resident_bytes)
        log_note("the data need %.1f MB on the device, so some are streamed from the host",
                 (double)workspace->memory.resident_bytes / 1e6);
    if (rc == 0 && iterative)
        report_frame(workspace, plan);
    return rc;
}

const float *workspace_pilot(struct workspace *workspace, struct error *err)
{
    struct frame_data *frame = &workspace->frame;
    struct osem_options options = {.iterations = frame->iteration_factor};
    struct step step;

    if (frame->pilot)
        return frame->pilot;
    options.monitor.watcher = step_begin(&step, &workspace->timings, "pilot image");

    float *image = pool_alloc(&frame->pool, workspace->system->voxels, sizeof *image, err);
    if (image && osem_uniform_start(frame->likelihood, image, err) == 0 &&
        osem_run(frame->likelihood, &options, image, err) == 0 &&
        step_end(&step, workspace->backend, err) == 0)
        frame->pilot = image;
    return frame->pilot;
}
