#include "app/report/metrics.h"

#include "app/files/text.h"
#include "app/report/nema_report.h"
#include "recon/study/region_shapes.h"

enum {
    MOST_REGIONS_LOGGED = 12
};

/* NULL, which "o*" leaves out, for a figure that is not defined. */
static json_t *figure(double value)
{
    return isfinite(value) ? json_real(value) : NULL;
}

/* `suv` is what turns the image's values into SUV, or NaN. */
static json_t *describe_region(const struct region_metrics *r, double peak, double suv)
{
    const struct {
        const char *name;
        double value;
    } figures[] = {
        {"Mean", r->mean},          {"Deviation", r->deviation},
        {"Maximum", r->maximum},    {"Peak", peak},
        {"SUVmean", suv * r->mean}, {"SUVmax", suv * r->maximum},
        {"SUVpeak", suv * peak},    {"ReferenceMean", r->reference_mean},
        {"Contrast", r->contrast},  {"ContrastRecovery", r->contrast_recovery},
    };
    json_t *region = json_pack("{s:i, s:I}", "Label", r->label, "Voxels", (json_int_t)r->voxels);

    for (int n = 0; n < COUNT_OF(figures); n++)
        if (isfinite(figures[n].value))
            json_object_set_new(region, figures[n].name, json_real(figures[n].value));
    return region;
}

static json_t *describe(const struct metrics *m, const double *peaks, int region_count, double suv)
{
    json_t *regions = region_count > 0 ? json_array() : NULL;

    for (int n = 0; n < region_count; n++) {
        if (json_array_append_new(regions, describe_region(&m->regions[n], peaks[n], suv))) {
            json_decref(regions);
            return NULL;
        }
    }
    return json_pack("{s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:o*}", "RMSE", figure(m->rmse), "Bias",
                     figure(m->bias), "RelativeRMSE", figure(m->relative_rmse), "RelativeBias",
                     figure(m->relative_bias), "ReferenceCover", figure(m->reference_cover),
                     "Noise", figure(m->noise), "Regions", regions);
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
        text_append(rest, sizeof rest, ", deviation %.4g, maximum %.5g", r->deviation, r->maximum);
    if (isfinite(r->contrast_recovery))
        text_append(rest, sizeof rest, ", contrast recovery %.3f", r->contrast_recovery);
    log_info(log, "region %d: mean %.5g%s", r->label, r->mean, rest);
}

static double suv_per_value(const struct plan *plan)
{
    if (plan->settings->output.suv)
        return 1;
    return plan->frames.suv_per_bq_per_ml > 0 ? plan->frames.suv_per_bq_per_ml : NAN;
}

static int measure_frames(const struct metrics_input *input, const struct plan *plan,
                          struct result *result, json_t *frames, const struct log *log,
                          struct error *err)
{
    const struct volume *image = &result->volume, *reference = &input->reference;
    struct metrics_request request = {.voxels = volume_voxels(image),
                                      .regions = input->regions,
                                      .background_label = plan->settings->metrics.background,
                                      .zero = plan->settings->ct.water_per_mm > 0 ? -1000 : 0,
                                      .inside = input->inside};
    const int count = request.regions.count;
    const bool brief = image->frames == 1 && count <= MOST_REGIONS_LOGGED;
    double *peaks = pool_host(&result->pool, count, sizeof *peaks, err);

    if (!peaks)
        return -1;
    for (int n = 0; n < count; n++)
        peaks[n] = NAN;
    for (int n = 0; n < image->frames; n++) {
        struct metrics metrics;

        request.image = image->values + n * request.voxels;
        if (reference->values)
            request.reference = reference->values + n % reference->frames * request.voxels;
        if (metrics_compute(&request, &result->pool, &metrics, err))
            return -1;
        if (count > 0 && !plan_is_ct(plan) &&
            region_peaks(image, request.image, &request.regions, peaks, err))
            return -1;
        if (json_array_append_new(frames, describe(&metrics, peaks, count, suv_per_value(plan))))
            return error_failure(err, "out of memory");
        log_summary(log, &metrics, n, image->frames);
        for (int k = 0; k < count && brief; k++)
            log_region(log, &metrics.regions[k]);
    }
    if (count > 0 && !brief)
        log_info(log, "the sidecar has the figures of %d region%s", count, count == 1 ? "" : "s");
    return 0;
}

/* As PET-BIDS derivatives have them, where "n/a" stands for what is not known. */
static int write_curves(const struct plan *plan, const struct region_map *map, const json_t *frames,
                        struct outputs *outputs, struct error *err)
{
    char path[PATH_MAX];
    FILE *stream = result_path(plan->settings->output.image, RESULT_CURVES, path, err)
                       ? NULL
                       : outputs_stream(outputs, path, err);

    if (!stream)
        return -1;
    fputs("frame_start\tframe_end", stream);
    for (int k = 0; k < map->count; k++)
        fprintf(stream, "\tregion_%d", map->labels[k]);
    for (int n = 0; n < plan->frames.count; n++) {
        const struct frame *frame = &plan->frames.items[n];
        const json_t *regions = json_object_get(json_array_get(frames, (size_t)n), "Regions");

        if (plan->frames.quantitation.timed)
            fprintf(stream, "\n%.12g\t%.12g", frame->start_s, frame->start_s + frame->duration_s);
        else
            fputs("\nn/a\tn/a", stream);
        for (size_t k = 0; k < json_array_size(regions); k++)
            if (frame_is_empty(frame, &plan->frames.quantitation))
                fputs("\tn/a", stream);
            else
                fprintf(stream, "\t%.8g", result_number_at(json_array_get(regions, k), "Mean"));
    }
    fputc('\n', stream);
    return 0;
}

int metrics_add(const struct metrics_input *input, const struct plan *plan, struct result *result,
                json_t *details, const struct log *log, struct diagnostics *diagnostics,
                struct error *err)
{
    const struct metrics_settings *wanted = &plan->settings->metrics;

    if (!wanted->reference.file && !wanted->regions.file && wanted->nema.ratio == 0)
        return 0;

    json_t *frames = json_array();
    if (json_object_set_new(details, "Metrics", frames))
        return error_failure(err, "out of memory");
    if (measure_frames(input, plan, result, frames, log, err))
        return -1;
    if (wanted->regions.file && region_map_find(&input->regions, wanted->background) < 0)
        diagnostics_note(
            diagnostics, "no-background-region", "metrics.background",
            "no region has the label %d; for contrast and noise, set metrics.background",
            wanted->background);
    if (wanted->nema.ratio > 0 && nema_report_add(&result->volume, wanted->nema.ratio, frames,
                                                  details, log, diagnostics, err))
        return -1;
    return result_has_file(plan->settings, RESULT_CURVES)
               ? write_curves(plan, &input->regions, frames, &result->outputs, err)
               : 0;
}
