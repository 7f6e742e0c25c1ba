#include "app/report/metrics.h"

#include "app/files/text.h"

enum {
    MOST_REGIONS_LOGGED = 12
};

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

static void log_summary(const struct log *log, const struct metrics *m, int frame, int frames)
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
        log_info(log, "metrics of frame %d:%s", frame + 1, line + 1);
    else if (line[0])
        log_info(log, "metrics:%s", line + 1);
}

static void log_region(const struct log *log, const struct region_metrics *r)
{
    char rest[128] = "";

    if (isfinite(r->deviation))
        text_append(rest, sizeof rest, ", deviation %.4g", r->deviation);
    if (isfinite(r->contrast_recovery))
        text_append(rest, sizeof rest, ", contrast recovery %.3f", r->contrast_recovery);
    log_info(log, "region %d: mean %.5g%s", r->label, r->mean, rest);
}

int metrics_add(const struct metrics_input *input, const struct plan *plan, struct result *result,
                json_t *details, const struct log *log, struct diagnostics *diagnostics,
                struct error *err)
{
    if (!input->reference.values && input->regions.count == 0)
        return 0;

    const struct volume *image = &result->volume, *reference = &input->reference;
    struct metrics_request request = {.voxels = volume_voxels(image),
                                      .regions = input->regions,
                                      .background_label = plan->settings->metrics.background,
                                      .zero = plan->settings->ct.water_per_mm > 0 ? -1000 : 0};
    const int count = request.regions.count;
    const bool brief = image->frames == 1 && count <= MOST_REGIONS_LOGGED;
    json_t *frames = json_array();

    if (json_object_set_new(details, "Metrics", frames))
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
        log_summary(log, &metrics, n, image->frames);
        for (int k = 0; k < count && brief; k++)
            log_region(log, &metrics.regions[k]);
    }
    if (count > 0 && !brief)
        log_info(log, "the sidecar has the figures of %d region%s", count, count == 1 ? "" : "s");
    if (count > 0 && region_map_find(&request.regions, request.background_label) < 0)
        diagnostics_note(
            diagnostics, "no-background-region", "metrics.background",
            "no region has the label %d; for contrast and noise, set metrics.background",
            request.background_label);
    return 0;
}
