#include "app/job/metrics.h"

#include "app/files/text.h"
#include "app/report/log.h"

enum {
    MOST_REGIONS_LOGGED = 12
};

static bool wanted(const struct plan *plan)
{
    return plan->settings->metrics.reference.file || plan->settings->metrics.regions.file;
}

int metrics_prepare(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    if (!wanted(plan))
        return 0;
    /* Preparing drops the volumes of another grid. Beds are prepared one by one. */
    if (plan->beds)
        metrics_input_release(&workspace->metrics);
    else if (workspace_prepare(workspace, plan, err))
        return -1;
    return metrics_input_load(&workspace->metrics, plan, err);
}

/* NULL, which "o*" leaves out, for a figure that is not defined. */
static json_t *figure(double value)
{
    return isfinite(value) ? json_real(value) : NULL;
}

static json_t *describe(const struct metrics *m, int region_count)
{
    json_t *regions = region_count > 0 ? json_array() : NULL;

    for (int n = 0; n < region_count; n++) {
        const struct region_metrics *r = &m->regions[n];

        if (json_array_append_new(
                regions, json_pack("{s:i, s:I, s:o*, s:o*, s:o*, s:o*, s:o*}", "Label", r->label,
                                   "Voxels", (json_int_t)r->voxels, "Mean", figure(r->mean),
                                   "Deviation", figure(r->deviation), "ReferenceMean",
                                   figure(r->reference_mean), "Contrast", figure(r->contrast),
                                   "ContrastRecovery", figure(r->contrast_recovery)))) {
            json_decref(regions);
            return NULL;
        }
    }
    return json_pack("{s:o*, s:o*, s:o*, s:o*, s:o*, s:o*}", "RMSE", figure(m->rmse), "Bias",
                     figure(m->bias), "RelativeRMSE", figure(m->relative_rmse), "RelativeBias",
                     figure(m->relative_bias), "Noise", figure(m->noise), "Regions", regions);
}

static void log_summary(const struct metrics *m, int frame, int frames)
{
    char line[256] = "";

    if (isfinite(m->rmse))
        text_append(line, sizeof line, ", RMSE %.4g, bias %+.4g", m->rmse, m->bias);
    if (isfinite(m->relative_rmse + m->relative_bias))
        text_append(line, sizeof line, " (%.2f %% and %+.2f %%)", 100 * m->relative_rmse,
                    100 * m->relative_bias);
    if (isfinite(m->noise))
        text_append(line, sizeof line, ", noise in the background %.2f %%", 100 * m->noise);
    if (line[0] && frames > 1)
        log_info("metrics of frame %d:%s", frame + 1, line + 1);
    else if (line[0])
        log_info("metrics:%s", line + 1);
}

static void log_region(const struct region_metrics *r)
{
    char rest[128] = "";

    if (isfinite(r->deviation))
        text_append(rest, sizeof rest, ", deviation %.4g", r->deviation);
    if (isfinite(r->contrast_recovery))
        text_append(rest, sizeof rest, ", contrast recovery %.3f", r->contrast_recovery);
    log_info("region %d: mean %.5g%s", r->label, r->mean, rest);
}

int metrics_add(struct workspace *workspace, const struct plan *plan, struct result *result,
                struct error *err)
{
    if (!wanted(plan))
        return 0;
    if (metrics_input_load(&workspace->metrics, plan, err))
        return -1;

    const struct volume *image = &result->volume, *reference = &workspace->metrics.reference;
    struct metrics_request request = {.voxels = volume_voxels(image),
                                      .regions = workspace->metrics.regions,
                                      .background_label = plan->settings->metrics.background,
                                      .zero = plan->settings->ct.water_per_mm > 0 ? -1000 : 0};
    const int count = request.regions.count;
    const bool brief = image->frames == 1 && count <= MOST_REGIONS_LOGGED;
    json_t *frames = json_array();

    if (json_object_set_new(json_object_get(result->sidecar, "petrecon"), "Metrics", frames))
        return error_failure(err, "out of memory");
    for (int n = 0; n < image->frames; n++) {
        struct metrics metrics;

        request.image = image->values + n * request.voxels;
        if (reference->values)
            request.reference = reference->values + n % reference->frames * request.voxels;
        if (metrics_compute(&request, &result->pool, &metrics, err))
            return -1;
        if (json_array_append_new(frames, describe(&metrics, count)))
            return error_failure(err, "out of memory");
        log_summary(&metrics, n, image->frames);
        for (int k = 0; k < count && brief; k++)
            log_region(&metrics.regions[k]);
    }
    if (count > 0 && !brief)
        log_info("the sidecar has the figures of %d region%s", count, count == 1 ? "" : "s");
    if (count > 0 && region_map_find(&request.regions, request.background_label) < 0)
        log_note("no region has the label %d; for contrast and noise, set metrics.background",
                 request.background_label);
    return 0;
}
