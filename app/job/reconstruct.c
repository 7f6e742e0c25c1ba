#include "app/job/reconstruct.h"

#include "app/checks/checks.h"
#include "app/job/provenance.h"
#include "app/job/saved_terms.h"
#include "app/job/series_output.h"
#include "app/plan/corrections.h"
#include "app/plan/doubts.h"
#include "app/report/bids.h"
#include "app/report/diagnostics.h"
#include "app/report/metrics.h"
#include "app/report/motion_report.h"
#include "app/report/pet_series.h"
#include "app/report/prior_report.h"
#include "recon/study/final_image.h"
#include "recon/study/support.h"

/* One call of reconstruct or reconstruct_part. */
struct run {
    struct reconstruction *r;
    const struct plan *plan;
    struct result *result;
    struct diagnostics found;  /* and not yet published */
    struct part_report report; /* of the last part that was solved */
};

/* Tells the user what is new in a list, and stores all of it in the result. */
static void publish(struct run *run, struct diagnostics *list)
{
    log_diagnostics(run->r->log, list);
    diagnostics_to_json(list, run->plan->settings, run->result->diagnostics);
}

static void publish_found(struct run *run)
{
    publish(run, &run->found);
    diagnostics_release(&run->found);
}

/* What the files showed may explain a failure too, so it is told in any case. */
static int check_part(struct run *run, const struct part *part, enum check_moment moment,
                      int status, struct error *err)
{
    const struct settings *settings = run->plan->settings;

    for (enum stage stage = 0; stage < STAGE_NONE && status == 0; stage++)
        status = doubts_refuse(settings, workspace_diagnostics(run->r->workspace, stage), err);
    for (enum stage stage = 0; stage < STAGE_NONE; stage++)
        if (moment == CHECK_SOLVED)
            publish(run, workspace_diagnostics(run->r->workspace, stage));
        else
            log_diagnostics(run->r->log, workspace_diagnostics(run->r->workspace, stage));
    if (status == 0) {
        (moment == CHECK_LOADED ? part_report_log_loaded
                                : part_report_log_solved)(run->plan, &run->report, run->r->log);
        checks_run(moment, (struct facts){.plan = run->plan, .part = part, .report = &run->report},
                   &run->found);
        status = doubts_refuse(settings, &run->found, err);
    }
    publish_found(run);
    return status;
}

static int solve_part(struct run *run, const struct part *part, struct error *err)
{
    struct reconstruction *r = run->r;
    const struct steps steps = stopwatch_steps(r->checkpoints.stopwatch);
    int status = workspace_load(r->workspace, run->plan, part, &run->report, err);

    if (check_part(run, part, CHECK_LOADED, status, err))
        return -1;
    status = workspace_solve(r->workspace, run->plan, part, &r->checkpoints, &run->report, err);
    if (check_part(run, part, CHECK_SOLVED, status, err))
        return -1;
    if (part_report_add(run->plan, part, &run->report, run->result, err))
        return -1;
    return saved_terms_write(run->plan, part, r->workspace, &steps, &run->result->outputs, err);
}

/* A finished frame is a volume of the output. A finished bed is its image on its own grid, without
 * the post-filter, followed by its sensitivity. */
static int64_t count_part_values(const struct plan *plan, const struct part *part)
{
    return plan_has_beds(plan) ? 2 * grid_voxels(&part->scan->system.grid)
                               : grid_voxels(&plan->system.grid);
}

/* A frame's last change: its file may be written while later frames are solved. */
static void convert_units(const struct plan *plan, float *values, int64_t count)
{
    if (plan->settings->ct.water_per_mm > 0)
        attenuation_to_hounsfield(plan->settings->ct.water_per_mm, values, count);
    if (plan->settings->output.suv)
        activity_to_suv(plan->frames.suv_per_bq_per_ml, values, count);
}

/* Cuts a host array on the support down to the image that is written. */
static void crop(const struct plan *plan, float *image)
{
    if (plan_has_margins(plan))
        inset_crop((struct inset){&plan->system, &plan->support.grid},
                   plan->support.fov_radius_mm != plan->system.fov_radius_mm, image, image);
}

static int download_part(struct run *run, const struct part *part, float *values, struct error *err)
{
    const struct plan *plan = run->plan;
    struct workspace *workspace = run->r->workspace;
    const int64_t count = count_part_values(plan, part);

    if (plan_has_beds(plan)) {
        if (workspace_image(workspace, plan, (const double[3]){0}, values, err))
            return -1;
        return workspace_sensitivity(workspace, values + count / 2, err);
    }

    struct volume frame = placement_describe(&plan->placement, &plan->system.grid, 1);

    frame.values = values;
    if (workspace_frame(workspace, plan, &frame, err))
        return -1;
    convert_units(plan, values, count);
    return 0;
}

/* Takes a part from its checkpoint, or else solves it. */
static int obtain_part(struct run *run, const struct part *part, float *values, struct error *err)
{
    struct checkpoints *checkpoints = &run->r->checkpoints;
    bool kept = false;

    checkpoints->part = part->index;
    if (checkpoint_restore_part(checkpoints, values, count_part_values(run->plan, part),
                                run->result, &kept, err))
        return -1;
    if (kept) {
        stopwatch_lap(checkpoints->stopwatch, "checkpoints");
        return 0;
    }
    if (solve_part(run, part, err))
        return -1;

    stopwatch_lap(checkpoints->stopwatch, "report");
    const int rc = download_part(run, part, values, err);
    stopwatch_lap(checkpoints->stopwatch, "output");
    return rc;
}

static int add_bed(struct run *run, const struct part *part, struct blend *blend, struct error *err)
{
    const struct frames *frames = &run->plan->frames;
    const int64_t count = count_part_values(run->plan, part);
    struct pool pool = {0};
    float *values = pool_host(&pool, count, sizeof *values, err);
    const int rc = values ? obtain_part(run, part, values, err) : -1;

    if (rc == 0 && !frame_is_empty(part->frame, &frames->quantitation))
        blend_add(blend,
                  &(struct blend_bed){.first_plane = part->scan->first_plane,
                                      .planes = part->scan->system.grid.size[2],
                                      .image = values,
                                      .sensitivity = values + count / 2,
                                      .exposure_share = part->frame->exposure_s /
                                                        frames->items[part->volume].exposure_s});
    pool_release(&pool);
    return rc;
}

static int blend_volume(struct run *run, int volume, struct error *err)
{
    const struct plan *plan = run->plan;
    const int64_t voxels = grid_voxels(&plan->support.grid);
    struct pool pool = {0};
    struct blend blend = {plan->support.grid, pool_host(&pool, voxels, sizeof(float), err),
                          pool_host(&pool, voxels, sizeof(float), err)};
    int rc = pool.failed ? -1 : 0;

    for (int n = volume; n < plan->part_count && rc == 0; n += plan->frames.count)
        rc = add_bed(run, &plan->parts[n], &blend, err);
    if (rc == 0)
        rc = workspace_filter(run->r->workspace, plan, blend.image, err);
    if (rc == 0) {
        crop(plan, blend.image);
        convert_units(plan, blend.image, grid_voxels(&plan->system.grid));
        placement_from_image(blend.image, &run->result->volume, volume);
    }
    stopwatch_lap(run->r->checkpoints.stopwatch, "output");
    pool_release(&pool);
    return rc;
}

static int assemble(struct run *run, struct error *err)
{
    const struct plan *plan = run->plan;
    struct volume *volume = &run->result->volume;

    if (!volume->values)
        *volume = plan_describe_output(plan);
    int rc = volume->values ? 0 : volume_allocate(volume, err);
    for (int n = 0; n < volume->frames && rc == 0; n++)
        rc = plan_has_beds(plan) ? blend_volume(run, n, err)
                                 : obtain_part(run, &plan->parts[n],
                                               volume->values + n * volume_voxels(volume), err);
    return rc;
}

static int trace_outline(struct run *run, struct error *err)
{
    struct volume ordered = run->result->volume;
    const int64_t voxels = volume_voxels(&ordered);
    struct pool scratch = {0};
    uint8_t *outline = pool_host(&run->result->pool, voxels, 1, err);
    float *inside = pool_host(&scratch, voxels, sizeof *inside, err);

    ordered.values = pool_host(&scratch, voxels, sizeof *inside, err);
    const int rc = outline && !scratch.failed
                       ? workspace_outline(run->r->workspace, run->plan, inside, err)
                       : -1;
    if (rc == 0) {
        placement_from_image(inside, &ordered, 0);
#pragma omp parallel for
        for (int64_t i = 0; i < voxels; i++)
            outline[i] = ordered.values[i] > 0;
    }
    run->result->outline = outline;
    pool_release(&scratch);
    return rc;
}

/* The corrections.calibration at which the cylinder would hold its known activity. */
static int derive_calibration(struct run *run, json_t *details, struct error *err)
{
    const struct plan *plan = run->plan;
    const double *known = &plan->settings->corrections.cylinder.bq_per_ml;
    const struct cylinder_scan scan = {
        placement_stored_grid(&plan->placement, &plan->system.grid), run->result->volume.values,
        plan->frames.items, plan->frames.count, plan->settings->corrections.cylinder.diameter_mm};
    double factor = 0;

    if (!(*known > 0))
        return 0;
    if (cylinder_calibrate(&scan, *known, plan->frames.quantitation.calibration, &factor, err))
        return settings_context(plan->settings, known, err);
    log_info(run->r->log, "the cylinder gives corrections.calibration = %.6g", factor);
    return json_object_set_new(details, "DerivedCalibration", json_real(factor))
               ? error_failure(err, "out of memory")
               : 0;
}

static json_t *list_corrections(const struct plan *plan)
{
    json_t *list = json_object();

    for (enum correction n = 0; n < CORRECTION_COUNT; n++)
        json_object_set_new(list, correction_name(n), json_string(correction_describe(plan, n)));
    return list;
}

/* The members of the sidecar's "petrecon" that describe this reconstruction. */
static json_t *list_details(const struct run *run)
{
    const struct plan *plan = run->plan;
    const int *solved = plan->support.grid.size;
    const struct transmission_faults *faults = &run->report.transmission;
    const double radius_mm = plan_is_ct(plan) ? plan->ct.fov_radius_mm : plan->system.fov_radius_mm;

    if (!plan_is_ct(plan))
        return json_pack("{s:o, s:[i, i, i], s:o, s:O}", "Corrections", list_corrections(plan),
                         "SupportSize", solved[0], solved[1], solved[2], "FieldOfViewRadiusMM",
                         radius_mm > 0 ? json_real(radius_mm) : json_string("STIR's disc"),
                         "Frames", run->result->frames);
    return json_pack("{s:o*, s:i, s:I, s:I}", "FieldOfViewRadiusMM",
                     radius_mm > 0 ? json_real(radius_mm) : NULL, "Views",
                     plan->ct.geometry.view_count, "DeadPixels", (json_int_t)faults->dead_pixels,
                     "CountsAtDarkLevel", (json_int_t)faults->dark_values);
}

/* With a beta, the record gets an automatic epsilon, unless each of several parts has its own. */
static struct settings recorded_settings(const struct run *run)
{
    struct settings settings = *run->plan->settings;

    if (run->plan->part_count == 1 && !plan_has_beds(run->plan) && run->report.prior.epsilon > 0 &&
        settings_given(&settings, &settings.prior.beta) &&
        !settings_given(&settings, &settings.prior.epsilon) &&
        settings.prior.relative_epsilon == 0) {
        settings.prior.epsilon = run->report.prior.epsilon;
        settings_resolved(&settings, &settings.prior.epsilon);
    }
    return settings;
}

static int describe_motion(struct run *run, json_t *details, struct error *err)
{
    if (!run->plan->settings->motion.rigid)
        return 0;

    const struct pose_table *poses = workspace_poses(run->r->workspace, run->plan, err);
    return poses ? motion_report_add(run->plan, poses, run->result, details, run->r->log, err) : -1;
}

static int describe(struct run *run, json_t *details, struct error *err)
{
    const struct reconstruction *r = run->r;
    const struct plan *plan = run->plan;
    const struct settings recorded = recorded_settings(run);
    struct result *result = run->result;

    if (derive_calibration(run, details, err) || describe_motion(run, details, err))
        return -1;
    checks_run(CHECK_RESULT, (struct facts){.plan = plan, .result = result}, &run->found);
    if (doubts_refuse(plan->settings, &run->found, err))
        return -1;
    result->sidecar = bids_describe(plan, result->frames, &run->found, err);
    if (!result->sidecar ||
        metrics_add(r->metrics, plan, result, details, r->log, &run->found, err))
        return -1;
    if (pet_series_describe(plan, r->checkpoints.origin, result, err) ||
        series_output_sign(result, details, err))
        return -1;
    publish(run, &r->metrics->diagnostics);
    publish_found(run);
    if (json_object_set_new(details, "Diagnostics",
                            diagnostics_without_repeats(result->diagnostics)))
        return error_failure(err, "out of memory");
    stopwatch_lap(r->checkpoints.stopwatch, "report");
    if (provenance_sign(&recorded, r->checkpoints.origin, r->checkpoints.stopwatch, details, result,
                        err))
        return -1;
    return prior_report_extend_record(plan->settings, result, err);
}

static int load_metrics(struct reconstruction *r, struct error *err)
{
    return metrics_input_load(r->metrics, r->plan, err)
               ? -1
               : doubts_refuse(r->plan->settings, &r->metrics->diagnostics, err);
}

static int start_run(struct reconstruction *r, struct result *result, struct run *run,
                     struct error *err)
{
    *run = (struct run){.r = r, .plan = r->plan, .result = result};
    *result = (struct result){.sides_are_assumed = r->plan->placement.position == POSITION_UNKNOWN,
                              .columns = part_report_columns(r->plan),
                              .rows = json_array(),
                              .frames = json_array(),
                              .diagnostics = json_array()};
    r->checkpoints.diagnostics = &run->found;
    if (!result->rows || !result->frames || !result->diagnostics)
        return error_failure(err, "out of memory");
    return workspace_check_memory(r->workspace, r->plan, err);
}

int reconstruct(struct reconstruction *r, struct result *result, struct error *err)
{
    const struct settings *settings = r->plan->settings;
    json_t *details = NULL;
    struct run run;
    int rc = -1;

    const bool started = start_run(r, result, &run, err) == 0;
    kept_parts_lend(r->checkpoints.kept, result);
    if (!started || load_metrics(r, err))
        goto done;
    diagnostics_to_json(&r->plan->diagnostics, settings, result->diagnostics);
    if (assemble(&run, err) || (settings_have_maps(settings) && trace_outline(&run, err)))
        goto done;
    if (!plan_is_ct(r->plan) &&
        bids_complete_data_set(settings->output.image, &result->outputs, err))
        goto done;
    details = list_details(&run);
    if (describe(&run, details, err) == 0)
        rc = provenance_check_unchanged(r->checkpoints.input_files, err);
done:
    kept_parts_settle(r->checkpoints.kept, result, rc == 0);
    publish_found(&run);
    json_decref(details);
    return rc;
}

int reconstruct_part(struct reconstruction *r, int index, struct error *err)
{
    const struct part *part = &r->plan->parts[index];
    const int64_t count = count_part_values(r->plan, part);
    struct result result;
    struct run run;
    int rc = start_run(r, &result, &run, err);
    struct kept_parts *kept = r->checkpoints.kept;
    float *values = NULL;

    if (rc == 0 && r->keeps_parts && kept->count == 0) {
        rc = kept_parts_begin(kept, r->plan, r->checkpoints.ranks.index == 0, err);
        if (rc != 0)
            kept_parts_release(kept);
    }
    if (rc == 0)
        values = kept->count > 0 ? kept_parts_place(kept, index, count, err)
                                 : pool_host(&result.pool, count, sizeof *values, err);
    /* Check the reference first: changing it later invalidates the checkpoints. */
    if (rc == 0 && index == 0)
        rc = load_metrics(r, err);
    if (rc == 0)
        rc = values ? obtain_part(&run, part, values, err) : -1;
    if (rc == 0)
        rc = checkpoint_save_part(&r->checkpoints, values, count, &result, err);
    publish_found(&run);
    result_release(&result);
    return rc;
}
