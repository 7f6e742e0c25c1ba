/* What a workspace keeps and drops, and how results leave it. */
#include "app/job/workspace_private.h"

#include "recon/study/final_image.h"
#include "recon/study/survey.h"

#include <stdlib.h>
#include <string.h>

int workspace_create(struct stopwatch *stopwatch, struct ranks ranks, int64_t free_bytes,
                     struct workspace **out, struct error *err)
{
    *out = malloc(sizeof **out);
    if (!*out)
        return error_failure(err, "out of memory");
    **out = (struct workspace){.backend = stopwatch->backend,
                               .stopwatch = stopwatch,
                               .steps = stopwatch_steps(stopwatch),
                               .ranks = ranks,
                               .free_bytes = free_bytes};
    return 0;
}

void workspace_destroy(struct workspace *workspace)
{
    if (workspace)
        workspace_clear(workspace);
    free(workspace);
}

static void drop_data(struct workspace *w)
{
    solver_release(&w->solver);
    part_data_release(&w->data);
    w->has_data = false;
    for (enum stage stage = STAGE_SENSITIVITY; stage < STAGE_NONE; stage++)
        diagnostics_release(&w->diagnostics[stage]);
}

/* Drops what is on the device for a stage and all later ones. */
static void drop_stages(struct workspace *w, enum stage first)
{
    if (first < STAGE_NONE)
        w->planned_subsets = 0;
    if (first <= STAGE_SOLVER) {
        solver_release(&w->solver);
        diagnostics_release(&w->diagnostics[STAGE_SOLVER]);
    }
    if (first <= STAGE_SENSITIVITY) {
        drop_data(w);
        spare_projector_release(&w->spare);
        next_frame_release(&w->next);
        sensitivity_destroy(w->sensitivity);
        w->sensitivity = NULL;
    }
    if (first <= STAGE_IMAGE) {
        /* The scatter's loop borrows the head's map. */
        if (w->motion.model) {
            backgrounds_forget_maps(&w->backgrounds);
            w->has_backgrounds = false;
        }
        moving_model_destroy(w->motion.model);
        w->motion.model = NULL;
        system_destroy(w->system);
        w->system = NULL;
        diagnostics_release(&w->diagnostics[STAGE_IMAGE]);
    }
    if (first <= STAGE_CORRECTIONS) {
        backgrounds_release(&w->backgrounds);
        w->has_backgrounds = false;
        w->scan_scatter = SCAN_SCATTER_UNKNOWN;
        model_inputs_release(&w->inputs);
    }
    /* The data may bring their own scanner and shape. */
    if (first <= STAGE_DATA) {
        layout_destroy(w->layout);
        w->layout = NULL;
    }
}

static void drop_files(struct workspace *w, enum stage first)
{
    if (first <= STAGE_IMAGE)
        scanner_field_release(&w->motion.field);
    if (first <= STAGE_CORRECTIONS) {
        motion_forget_poses(&w->motion);
        maps_input_release(&w->maps);
        outside_activity_release(&w->outside);
        diagnostics_release(&w->diagnostics[STAGE_CORRECTIONS]);
    }
    if (first <= STAGE_DATA) {
        ct_projections_release(&w->ct);
        read_volume_release(&w->initial);
        read_volume_release(&w->prior.kappa);
        read_volume_release(&w->prior.guide);
        diagnostics_release(&w->diagnostics[STAGE_DATA]);
    }
}

void workspace_clear(struct workspace *workspace)
{
    drop_stages(workspace, STAGE_GEOMETRY);
    drop_files(workspace, STAGE_GEOMETRY);
}

bool workspace_is_empty(const struct workspace *workspace)
{
    return !workspace->layout && !workspace->ct.integrals;
}

void workspace_adopt(struct workspace *w, const struct plan *plan, const struct part *part)
{
    enum stage changed = 0;

    while (changed < STAGE_NONE && w->fingerprints[changed] == plan->fingerprints[changed])
        changed++;
    memcpy(w->fingerprints, plan->fingerprints, sizeof plan->fingerprints);
    drop_stages(w, part && part->factor_key != w->factor_key ? STAGE_GEOMETRY : changed);
    drop_files(w, changed);
    if (w->memory_limit_mb != plan->settings->recon.memory_limit_mb)
        w->planned_subsets = 0;
    w->memory_limit_mb = plan->settings->recon.memory_limit_mb;
    backend_limit_memory(w->backend, (int64_t)(w->memory_limit_mb * 1e6));
    if (!part)
        return;
    if (part->data_key != w->data_key) {
        measurement_spare(w->data.measurement, &w->spare);
        drop_data(w);
        w->has_backgrounds = false;
        /* Each frame has its own poses. */
        if (w->motion.model) {
            sensitivity_destroy(w->sensitivity);
            w->sensitivity = NULL;
        }
    }
    w->factor_key = part->factor_key;
    w->data_key = part->data_key;
}

bool workspace_has_ample_memory(const struct workspace *w)
{
    const int64_t limit_bytes = (int64_t)(w->memory_limit_mb * 1e6);

    return 2 * w->memory.resident_bytes <=
           (limit_bytes > 0 ? min_int64(w->free_bytes, limit_bytes) : w->free_bytes);
}

struct diagnostics *workspace_diagnostics(struct workspace *workspace, enum stage stage)
{
    return &workspace->diagnostics[stage];
}

struct computed_terms workspace_terms(const struct workspace *workspace)
{
    return (struct computed_terms){workspace->backgrounds.randoms, workspace->backgrounds.scatter,
                                   workspace->inputs.factors.map_attenuation};
}

/* A CT volume may be larger than the device. */
static int filter_on_host(const struct grid *grid, const double fwhm_mm[3], const float *solved,
                          float *image, struct error *err)
{
    struct backend *host = NULL;
    int rc = backend_create(BACKEND_CPU, 0, &host, err);

    if (rc == 0)
        rc = postfilter_download(host, grid, fwhm_mm, solved, image, err);
    backend_destroy(host);
    return rc;
}

int workspace_image(struct workspace *w, const struct plan *plan, const double fwhm_mm[3],
                    float *image, struct error *err)
{
    if (plan_is_ct(plan))
        return filter_on_host(&plan->ct.grid, fwhm_mm, w->solver.image, image, err);

    const struct grid *grid = &w->system->options.grid;
    if (method_is(plan->method, METHOD_STATISTICAL))
        return postfilter_download(w->backend, grid, fwhm_mm, w->solver.image, image, err);

    struct pool pool = {.backend = w->backend};
    float *masked = pool_upload(&pool, w->solver.image, w->system->voxels, sizeof *masked, err);
    int rc = masked ? system_mask(w->system, masked, err) : -1;
    if (rc == 0)
        rc = postfilter_download(w->backend, grid, fwhm_mm, masked, image, err);
    pool_release(&pool);
    return rc;
}

int workspace_frame(struct workspace *w, const struct plan *plan, struct volume *frame,
                    struct error *err)
{
    const double *fwhm_mm = plan->settings->output.filter_fwhm_mm;
    const struct inset inset = {&plan->system, &plan->support.grid};
    const bool masks = plan->support.fov_radius_mm != plan->system.fov_radius_mm;

    if (method_is(plan->method, METHOD_STATISTICAL) && workspace_has_ample_memory(w))
        return frame_download(w->backend, inset, masks, fwhm_mm, w->solver.image, frame, err);

    struct pool pool = {0};
    float *image = pool_host(&pool, grid_voxels(inset.grid), sizeof *image, err);
    const int rc = image ? workspace_image(w, plan, fwhm_mm, image, err) : -1;

    if (rc == 0 && plan_has_margins(plan))
        inset_crop(inset, masks, image, image);
    if (rc == 0)
        placement_from_image(image, frame, 0);
    pool_release(&pool);
    return rc;
}

int workspace_sensitivity(struct workspace *w, float *sensitivity, struct error *err)
{
    return backend_download(w->backend, sensitivity, sensitivity_total(w->sensitivity),
                            w->system->voxels, sizeof *sensitivity, err);
}

int workspace_filter(struct workspace *w, const struct plan *plan, float *image, struct error *err)
{
    const struct grid *grid = &plan->support.grid;
    /* The image, its filtered copy and the filter's own. */
    const int64_t needed_bytes = 3 * grid_voxels(grid) * (int64_t)sizeof(float);
    struct pool pool = {.backend = w->backend};

    /* Ranks may differ in their free memory, but not in what they have loaded. */
    if (w->ranks.count > 1 || backend_available_bytes(w->backend) < needed_bytes)
        drop_stages(w, STAGE_GEOMETRY);

    const float *whole = pool_upload(&pool, image, grid_voxels(grid), sizeof *image, err);
    const int rc =
        whole ? postfilter_download(w->backend, grid, plan->settings->output.filter_fwhm_mm, whole,
                                    image, err)
              : -1;
    pool_release(&pool);
    return rc;
}

int workspace_outline(struct workspace *w, const struct plan *plan, float *inside,
                      struct error *err)
{
    workspace_adopt(w, plan, NULL);
    if (maps_input_load(&w->maps, plan, &w->diagnostics[STAGE_CORRECTIONS], err))
        return -1;
    maps_input_place(&w->maps, &plan->placement);
    return survey_outline(w->maps.maps, w->maps.count, &plan->system.grid, inside, err);
}
