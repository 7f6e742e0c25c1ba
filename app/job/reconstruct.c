#include "app/job/reconstruct.h"

#include "app/checks/map_checks.h"
#include "app/job/analytic.h"
#include "app/job/beds_blend.h"
#include "app/job/calibration.h"
#include "app/job/checkpoint.h"
#include "app/job/holdout.h"
#include "app/job/metrics.h"
#include "app/job/provenance.h"
#include "app/job/saved_terms.h"
#include "app/job/solve.h"
#include "app/job/svrg_solution.h"
#include "app/plan/image_grid.h"
#include "app/report/bids.h"
#include "app/report/log.h"
#include "core/clock.h"
#include "core/resample.h"

/* Applies the post-filter to a device image, which stays as it is, on its way into the volume. */
static int store_frame(struct backend *backend, const struct settings *settings,
                       const struct grid *grid, const float *image, struct volume *volume,
                       struct error *err)
{
    const double *fwhm_mm = settings->output.filter_fwhm_mm;
    const int64_t voxels = grid_voxels(grid);
    struct pool pool = {.backend = backend};
    struct filter *filter = NULL;
    float *host = pool_host(&pool, voxels, sizeof *host, err);
    int rc = host ? 0 : -1;

    if (rc == 0 && fwhm_mm[0] + fwhm_mm[1] + fwhm_mm[2] > 0) {
        float *smooth = pool_alloc(&pool, voxels, sizeof *smooth, err);

        if (!smooth || filter_create(backend, grid, fwhm_mm, &filter, err) ||
            filter_apply(filter, image, smooth, err))
            rc = -1;
        image = smooth;
    }
    if (rc == 0)
        rc = backend_download(backend, host, image, voxels, sizeof *host, err);
    if (rc == 0)
        placement_from_image(host, volume, 0);
    filter_destroy(filter);
    pool_release(&pool);
    return rc;
}

/* Where the attenuation maps are denser than lung, in the order of the result's volume. */
static int trace_outline(const struct model_inputs *inputs, const struct grid *grid,
                         struct result *result, struct error *err)
{
    if (inputs->map_count == 0)
        return 0;

    const float threshold_per_cm = 0.05f;
    const int64_t voxels = grid_voxels(grid);
    struct pool scratch = {0};
    struct volume ordered = result->volume;
    uint8_t *outline = pool_host(&result->pool, voxels, 1, err);
    float *mu = pool_host(&scratch, voxels, sizeof *mu, err);
    int rc = 0;

    ordered.values = pool_host(&scratch, voxels, sizeof *mu, err);
    if (!outline || scratch.failed)
        rc = -1;
    for (int n = 0; n < inputs->map_count && rc == 0; n++) {
        const struct mu_map *map = &inputs->maps[n];
        struct affine_image image = {.values = map->mu_per_cm};

        for (int axis = 0; axis < 3; axis++) {
            image.size[axis] = map->grid.size[axis];
            image.to_scanner_mm[axis][axis] = map->grid.voxel_mm[axis];
            image.to_scanner_mm[axis][3] = map->grid.origin_mm[axis];
        }
        rc = resample(&image, grid, RESAMPLE_NEAREST, mu, NULL, err);
        placement_from_image(mu, &ordered, 0);
        for (int64_t i = 0; i < voxels; i++)
            outline[i] |= ordered.values[i] > threshold_per_cm;
    }
    result->outline = outline;
    pool_release(&scratch);
    return rc;
}

static int describe_frame(const struct workspace *workspace, const struct objective *objective,
                          int part, json_t *frames, json_t *rows, struct error *err)
{
    const struct frame_data *frame = &workspace->frame;
    const struct solution *solution = &workspace->solution;
    const struct measurement_totals *totals = &frame->measurement->totals;
    int status = json_array_append_new(
        frames,
        json_pack("{s:i, s:i, s:f, s:f, s:f, s:f, s:o, s:o, s:o, s:I, s:o*}", "Subsets",
                  frame->likelihood->subsets, "Iterations", solution->iterations, "Counts",
                  totals->counts, "CountsLeftOut", totals->counts_left_out + frame->events_outside,
                  "CountsUnexplained", objective->fit.unexplained, "DeadBins", totals->dead_bins,
                  "LogLikelihood", result_number(objective->fit.value), "Penalty",
                  result_number(objective->penalty), "Objective",
                  result_number(objective->fit.value - objective->penalty), "HeldVoxels",
                  (json_int_t)solution->reports[solution->iterations - 1].held_voxels, "Epsilon",
                  solution->epsilon > 0 ? json_real(solution->epsilon) : NULL));

    for (int n = 0; n < solution->iterations; n++) {
        const struct iteration_report *report = &solution->reports[n];

        status |= json_array_append_new(
            rows, json_pack("[i, i, o, o, o, o, f]", part + 1, report->iteration,
                            result_number(report->log_likelihood), result_number(report->penalty),
                            result_number(report->log_likelihood - report->penalty),
                            solution->svrg ? result_number(report->change)
                                           : json_integer(report->held_voxels),
                            round(solution->report_times_s[n] * 1e4) / 1e4));
    }
    return status == 0 ? 0 : error_failure(err, "out of memory");
}

/* Solves part `part` of the whole, which is one of its frames or beds, and reports on it. */
static int solve_part(struct workspace *workspace, const struct plan *whole, int part,
                      json_t *frames, struct result *result, struct error *err)
{
    const struct plan *plan = whole->beds ? &whole->beds[part].plan : whole;
    struct objective objective;

    if (workspace_prepare(workspace, plan, err) ||
        workspace_load_frame(workspace, plan, whole->beds ? 0 : part, err))
        return -1;
    if (plan_is_pet_fbp(plan)
            ? pet_fbp_solve(workspace, plan, err) ||
                  pet_fbp_describe(workspace, frames, result->rows, err)
            : solve_frame(workspace, plan, &objective, err) ||
                  describe_frame(workspace, &objective, part, frames, result->rows, err))
        return -1;

    json_t *entry = json_array_get(frames, json_array_size(frames) - 1);
    if (frame_record(&plan->frames.items[workspace->frame.index], entry, err) ||
        backgrounds_describe(&workspace->backgrounds, entry, err) ||
        svrg_solution_describe(&workspace->solution, plan->settings, entry, err) ||
        holdout_describe(workspace, plan, entry, err))
        return -1;
    return saved_terms_write(whole->settings, part, plan, workspace, &result->outputs, err);
}

static int store(struct workspace *workspace, const struct plan *plan, const float *image,
                 struct volume *volume, struct error *err)
{
    const double start_s = clock_now_s();

    if (store_frame(workspace->backend, plan->settings, &plan->system.grid, image, volume, err))
        return -1;
    timings_add(&workspace->timings, "output", clock_now_s() - start_s);
    return 0;
}

static int64_t count_part_values(const struct plan *whole, int index)
{
    return whole->beds ? blend_bed_values(&whole->beds[index]) : grid_voxels(&whole->system.grid);
}

/* Takes a part from its checkpoint, or else solves it. */
static int obtain_part(struct workspace *workspace, const struct plan *whole, int index,
                       const struct finished_part *part, struct error *err)
{
    struct volume frame = placement_describe(&whole->scan.placement, &whole->system.grid, 1);
    bool kept = false;

    workspace->checkpoint.part = index;
    if (checkpoint_restore_part(workspace, part, &kept, err))
        return -1;
    if (kept)
        return 0;
    if (solve_part(workspace, whole, index, part->frames, part->result, err))
        return -1;
    frame.values = part->values;
    return whole->beds ? blend_download(workspace, part->values, err)
                       : store(workspace, whole, workspace->solution.image, &frame, err);
}

int reconstruct_part(struct workspace *workspace, const struct plan *plan, int index,
                     struct error *err)
{
    /* Mending a faulty reference would void every part that had been solved by then. */
    if (index == 0 && metrics_prepare(workspace, plan, err))
        return -1;

    const int64_t count = count_part_values(plan, index);
    struct result result = {.rows = json_array()};
    const struct finished_part part = {pool_host(&result.pool, count, sizeof(float), err), count,
                                       json_array(), &result};
    const bool failed = !part.values || obtain_part(workspace, plan, index, &part, err) ||
                        checkpoint_save_part(workspace, &part, err);

    json_decref(part.frames);
    result_release(&result);
    return failed ? -1 : 0;
}

static int reconstruct_frames(struct workspace *workspace, const struct plan *plan, json_t *frames,
                              struct result *result, struct error *err)
{
    for (int n = 0; n < plan->frames.count; n++) {
        const int64_t count = count_part_values(plan, n);
        const struct finished_part part = {result->volume.values + n * count, count, frames,
                                           result};

        if (obtain_part(workspace, plan, n, &part, err))
            return -1;
    }
    if (workspace_prepare(workspace, plan, err))
        return -1;
    return trace_outline(&workspace->inputs, &plan->system.grid, result, err);
}

static int blend_beds(struct workspace *workspace, struct blend *blend, json_t *frames,
                      struct result *result, struct error *err)
{
    int rc = 0;

    for (int n = 0; n < blend->whole->bed_count && rc == 0; n++) {
        const int64_t count = count_part_values(blend->whole, n);
        struct pool pool = {0};
        const struct finished_part part = {pool_host(&pool, count, sizeof(float), err), count,
                                           frames, result};

        rc = part.values ? obtain_part(workspace, blend->whole, n, &part, err) : -1;
        if (rc == 0)
            blend_add(blend, n, part.values);
        pool_release(&pool);
    }
    return rc;
}

static int reconstruct_beds(struct workspace *workspace, const struct plan *whole, json_t *frames,
                            struct result *result, struct error *err)
{
    const int last = whole->bed_count - 1;
    const struct grid grid = beds_whole_grid(whole, last);
    /* The whole image, its filtered copy and the filter's own. */
    const int64_t needed_bytes = 3 * grid_voxels(&grid) * (int64_t)sizeof(float);
    struct pool pool = {.backend = workspace->backend};
    struct blend blend;
    const bool failed = blend_start(whole, &pool, &blend, err) ||
                        blend_beds(workspace, &blend, frames, result, err) ||
                        workspace_prepare(workspace, &whole->beds[last].plan, err) ||
                        trace_outline(&workspace->inputs, &grid, result, err);

    /* Ranks may differ in their free memory, but not in what they have loaded. */
    if (workspace->ranks.count > 1 || backend_available_bytes(workspace->backend) < needed_bytes)
        workspace_drop(workspace, STAGE_GEOMETRY);

    const float *image =
        failed ? NULL : pool_upload(&pool, blend.image, grid_voxels(&grid), sizeof *image, err);
    const int rc = image ? store(workspace, whole, image, &result->volume, err) : -1;
    pool_release(&pool);
    return rc;
}

/* The last frames may lie beyond the data. */
static void check_activity(const struct plan *plan, const struct result *result)
{
    const struct frames *frames = &plan->frames;
    const int64_t voxels = volume_voxels(&result->volume);
    int last = frames->count - 1;

    while (last > 0 && frames->items[last].events == 0)
        last--;

    const float *values = result->volume.values + last * voxels;
    if (result->outline)
        map_check_activity(values, result->outline, voxels);
    if (!plan_is_pet_fbp(plan))
        image_grid_check_width(plan->settings, &plan->system, values);
}

/* Frames and beds each have their own epsilon, which the sidecar lists. */
static void resolve_epsilon(const struct workspace *workspace, const struct plan *plan)
{
    struct settings *settings = plan->settings;

    if (plan->frames.count > 1 || plan->beds || !(workspace->solution.epsilon > 0) ||
        settings_given(settings, &settings->prior.epsilon) || settings->prior.relative_epsilon > 0)
        return;
    settings->prior.epsilon = workspace->solution.epsilon;
    settings_resolved(settings, &settings->prior.epsilon);
}

static int pet_reconstruct(struct workspace *workspace, const struct plan *plan,
                           const json_t *provenance, struct result *result, struct error *err)
{
    const struct grid *grid = &plan->system.grid;
    const bool fbp = plan_is_pet_fbp(plan);
    json_t *frames = json_array();
    json_t *details =
        json_pack("{s:o, s:o}", "FieldOfViewRadiusMM",
                  plan->system.fov_radius_mm > 0 ? json_real(plan->system.fov_radius_mm)
                                                 : json_string("STIR's disc"),
                  "Frames", frames);
    int rc = -1;

    result->volume = placement_describe(&plan->scan.placement, grid, plan->frames.count);
    result->columns = plan->settings->recon.algorithm == ALGORITHM_SVRG
                          ? "frame,iteration,log_likelihood,penalty,objective,change,time_s"
                          : "frame,iteration,log_likelihood,penalty,objective,held_voxels,time_s";
    result->rows = json_array();
    if (!details)
        return error_failure(err, "out of memory");
    if (volume_allocate(&result->volume, err) ||
        (plan->beds ? reconstruct_beds : reconstruct_frames)(workspace, plan, frames, result,
                                                             err) ||
        calibration_derive(plan, &result->volume, details, err) ||
        bids_complete_data_set(plan->settings->output.image, &result->outputs, err))
        goto done;
    check_activity(plan, result);
    resolve_epsilon(workspace, plan);
    result->sidecar = bids_describe(plan, frames, err);
    if (result->sidecar && !(fbp && analytic_name_method(plan->settings, result->sidecar, err)))
        rc = provenance_sign(plan->settings, provenance, workspace->backend, &workspace->timings,
                             details, result, err);
done:
    json_decref(details);
    return rc;
}

int reconstruct(struct workspace *workspace, const struct plan *plan, const json_t *provenance,
                struct result *result, struct error *err)
{
    if (metrics_prepare(workspace, plan, err) ||
        (plan_is_ct(plan) ? ct_reconstruct : pet_reconstruct)(workspace, plan, provenance, result,
                                                              err))
        return -1;
    return metrics_add(workspace, plan, result, err);
}
