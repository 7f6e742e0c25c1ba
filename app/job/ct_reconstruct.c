#include "app/job/analytic.h"

#include "app/job/provenance.h"
#include "app/report/log.h"
#include "core/clock.h"
#include "core/filter.h"

/* On the host, since the volume may be larger than the device. */
static const float *post_filter(const struct plan *plan, const float *image, struct pool *pool,
                                struct error *err)
{
    const double *fwhm_mm = plan->settings->output.filter_fwhm_mm;
    struct backend *host = NULL;
    struct filter *filter = NULL;

    if (fwhm_mm[0] + fwhm_mm[1] + fwhm_mm[2] == 0)
        return image;
    float *smooth = pool_host(pool, grid_voxels(&plan->ct.grid), sizeof *smooth, err);
    const bool failed = !smooth || backend_create(BACKEND_CPU, 0, &host, err) ||
                        filter_create(host, &plan->ct.grid, fwhm_mm, &filter, err) ||
                        filter_apply(filter, image, smooth, err);
    filter_destroy(filter);
    backend_destroy(host);
    return failed ? NULL : smooth;
}

static void convert_to_hounsfield(double water_per_mm, struct volume *volume)
{
    float densest = -INFINITY;

#pragma omp parallel for reduction(max : densest)
    for (int64_t i = 0; i < volume_voxels(volume); i++) {
        volume->values[i] = (float)(1000 * (volume->values[i] / water_per_mm - 1));
        densest = volume->values[i] > densest ? volume->values[i] : densest;
    }
    if (densest < -500)
        log_warning("nothing in the image is above %.0f HU; is ct.water_per_mm in 1/cm, or "
                    "ct.pixel_mm too large?",
                    densest);
}

static int store(struct workspace *workspace, const struct plan *plan, const float *image,
                 struct volume *volume, struct error *err)
{
    const double start_s = clock_now_s();
    struct pool pool = {0};

    *volume = placement_describe(&plan->scan.placement, &plan->ct.grid, 1);
    image = post_filter(plan, image, &pool, err);
    if (image && volume_allocate(volume, err) == 0)
        placement_from_image(image, volume, 0);
    pool_release(&pool);
    if (!volume->values)
        return -1;
    if (plan->settings->ct.water_per_mm > 0)
        convert_to_hounsfield(plan->settings->ct.water_per_mm, volume);
    timings_add(&workspace->timings, "output", clock_now_s() - start_s);
    return 0;
}

static int load(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    struct step step;

    if (workspace_prepare(workspace, plan, err) ||
        plan_memory(plan, backend_info(workspace->backend), workspace->free_bytes, 1,
                    &workspace->memory, err))
        return -1;
    if (workspace->memory.planned_bytes < workspace->memory.resident_bytes) {
        log_note("the whole volume needs %.1f MB on the device, so it goes in slabs",
                 (double)workspace->memory.resident_bytes / 1e6);
        backend_limit_memory(workspace->backend, workspace->memory.planned_bytes);
    }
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
    const struct ct_solution *solution = &workspace->solution.ct;

    result->columns = "frame,iteration,residual,time_s";
    result->sidecar =
        json_pack("{s:s, s:s, s:s*, s:s, s:f}", "Modality", "CT", "Units", plan->frames.units,
                  "BodyPart", settings->study.body_part, "ReconFilterType",
                  filter_mm > 0 ? "Gaussian" : "none", "ReconFilterSize", filter_mm);
    if (analytic_name_method(settings, result->sidecar, err) || load(workspace, plan, err) ||
        ct_solve(workspace, plan, err) ||
        store(workspace, plan, solution->image, &result->volume, err))
        return -1;
    result->rows = json_deep_copy(solution->rows);
    if (!result->rows)
        return error_failure(err, "out of memory");

    json_t *details =
        json_pack("{s:o*, s:i, s:I, s:I}", "FieldOfViewRadiusMM",
                  plan->ct.fov_radius_mm > 0 ? json_real(plan->ct.fov_radius_mm) : NULL, "Views",
                  plan->ct.geometry.view_count, "DeadPixels", (json_int_t)faults->dead_pixels,
                  "CountsAtDarkLevel", (json_int_t)faults->dark_values);
    const int rc = provenance_sign(settings, provenance, workspace->backend, &workspace->timings,
                                   details, result, err);
    json_decref(details);
    return rc;
}
