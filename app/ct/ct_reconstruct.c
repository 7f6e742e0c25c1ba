#include "app/ct/analytic.h"

#include "app/ct/ct_plan.h"
#include "app/report/log.h"
#include "app/study/provenance.h"
#include "app/study/reconstruct.h"
#include "core/clock.h"
#include "recon/analytic/sirt.h"

static int add_row(json_t *rows, int iteration, double residual, double start_s, struct error *err)
{
    json_t *row = json_pack("[i, i, o, f]", 1, iteration, result_number(residual),
                            round((clock_now_s() - start_s) * 1e4) / 1e4);

    return json_array_append_new(rows, row) == 0 ? 0 : error_failure(err, "out of memory");
}

/* The post-filter runs on the host, since the volume may be larger than the device. */
static int store(struct workspace *workspace, const struct plan *plan, const float *image,
                 struct volume *volume, struct error *err)
{
    const double start_s = clock_now_s(), water_per_mm = plan->settings->ct.water_per_mm;
    struct backend *host = NULL;

    *volume = placement_describe(&plan->scan.placement, &plan->ct.grid, 1);
    const bool failed =
        volume_allocate(volume, err) || backend_create(BACKEND_CPU, 0, &host, err) ||
        reconstruct_store_frame(host, plan->settings, &plan->ct.grid, image, volume, 0, err);
    backend_destroy(host);
    if (failed)
        return -1;
    if (water_per_mm > 0) {
#pragma omp parallel for
        for (int64_t i = 0; i < volume_voxels(volume); i++)
            volume->values[i] = (float)(1000 * (volume->values[i] / water_per_mm - 1));
    }
    timings_add(&workspace->timings, "output", clock_now_s() - start_s);
    return 0;
}

static int run_fbp(struct workspace *workspace, const struct plan *plan,
                   const struct ct_problem *problem, struct result *result, struct error *err)
{
    struct fbp_options options = fbp_options_of(plan->settings);
    struct pool pool = {0};
    struct step step;
    float *image = pool_host(&pool, grid_voxels(&problem->grid), sizeof *image, err);

    options.watcher = step_begin(&step, &workspace->timings, "backprojection");
    const bool failed = !image ||
                        fbp_reconstruct(workspace->backend, problem, &options, image, err) ||
                        step_end(&step, workspace->backend, err) ||
                        add_row(result->rows, 1, NAN, step.start_s, err) ||
                        store(workspace, plan, image, &result->volume, err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

static int run_sirt(struct workspace *workspace, const struct plan *plan,
                    const struct ct_problem *problem, struct result *result, struct error *err)
{
    const struct recon_settings *recon = &plan->settings->recon;
    struct step step;
    const struct watcher watcher = step_begin(&step, &workspace->timings, "iterations");
    struct sirt *sirt = NULL;
    bool failed = sirt_create(workspace->backend, problem, recon->nonnegative, &sirt, err);

    for (int n = 1; n <= recon->iterations && !failed; n++) {
        double residual = 0;
        failed = sirt_iterate(sirt, &residual, err) ||
                 add_row(result->rows, n, residual, step.start_s, err) ||
                 watcher_step(&watcher, n, recon->iterations, err);
    }
    const float *image = failed ? NULL : sirt_image(sirt, err);
    failed = !image || step_end(&step, workspace->backend, err) ||
             store(workspace, plan, image, &result->volume, err);
    sirt_destroy(sirt);
    return failed ? -1 : 0;
}

static int load(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    struct step step;

    if (workspace_prepare(workspace, plan, err) ||
        plan_memory(plan, backend_info(workspace->backend), workspace->free_bytes, 1,
                    &workspace->memory, err))
        return -1;
    if (workspace->memory.planned_bytes < workspace->memory.resident_bytes)
        log_note("the whole volume needs %.1f MB on the device, so it goes in slabs",
                 (double)workspace->memory.resident_bytes / 1e6);
    if (workspace->ct.integrals)
        return 0;
    step_begin(&step, &workspace->timings, "data");
    if (ct_projections_read(plan->settings, &plan->ct.geometry, &workspace->ct, err))
        return -1;
    return step_end(&step, NULL, err);
}

int ct_reconstruct(struct workspace *workspace, const struct plan *plan, const json_t *provenance,
                   struct result *result, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct transmission_faults *faults = &workspace->ct.faults;
    const double filter_mm = settings->output.filter_fwhm_mm[0];
    struct ct_problem problem = plan->ct;

    result->columns = "frame,iteration,residual,time_s";
    result->rows = json_array();
    result->sidecar =
        json_pack("{s:s, s:s, s:s*, s:s, s:f}", "Modality", "CT", "Units", plan->frames.units,
                  "BodyPart", settings->study.body_part, "ReconFilterType",
                  filter_mm > 0 ? "Gaussian" : "none", "ReconFilterSize", filter_mm);
    if (analytic_name_method(settings, result->sidecar, err) || load(workspace, plan, err))
        return -1;
    problem.projections = workspace->ct.integrals;
    if (settings->recon.algorithm == ALGORITHM_SIRT
            ? run_sirt(workspace, plan, &problem, result, err)
            : run_fbp(workspace, plan, &problem, result, err))
        return -1;

    json_t *details =
        json_pack("{s:o*, s:i, s:I, s:I}", "FieldOfViewRadiusMM",
                  problem.fov_radius_mm > 0 ? json_real(problem.fov_radius_mm) : NULL, "Views",
                  problem.geometry.view_count, "DeadPixels", (json_int_t)faults->dead_pixels,
                  "CountsAtDarkLevel", (json_int_t)faults->dark_values);
    const int rc = provenance_sign(settings, provenance, workspace->backend, &workspace->timings,
                                   details, result, err);
    json_decref(details);
    return rc;
}
