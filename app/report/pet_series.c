#include "app/report/pet_series.h"

#include "app/files/text.h"
#include "app/files/time_of_day.h"
#include "app/formats/dicom/pet_writer.h"

#include <string.h>
#include <xxhash.h>

enum {
    NOON_S = 12 * 3600
};

static const char *text_at(const json_t *fields, const char *name)
{
    const char *text = json_string_value(json_object_get(fields, name));

    return text ? text : "";
}

/* In DICOM a backslash would begin another value. */
static void copy_text(char copy[65], const char *text)
{
    text_copy_printable(copy, 65, text);
    for (char *at = copy; (at = strchr(at, '\\'));)
        *at = '/';
}

/* Such as "OSL iterations 3 subsets 8 beta 0.5", which tells the points of a sweep apart. */
static void name_method(const json_t *fields, struct pet_series *series)
{
    const json_t *labels = json_object_get(fields, "ReconMethodParameterLabels");
    const json_t *values = json_object_get(fields, "ReconMethodParameterValues");
    char text[256] = "";

    text_append(text, sizeof text, "%s", text_at(fields, "ReconMethodName"));
    for (size_t n = 0; n < json_array_size(labels); n++)
        if (json_is_number(json_array_get(values, n)))
            text_append(text, sizeof text, " %s %.3g", json_string_value(json_array_get(labels, n)),
                        json_number_value(json_array_get(values, n)));
    copy_text(series->method, text);
}

/* Given factors hold the attenuation if the image is in Bq/mL, which it cannot be without. */
static void list_corrections(const struct plan *plan, struct pet_series *series)
{
    const struct scan *scan = plan->scans;
    const struct {
        const char *term;
        bool applied;
    } terms[] = {
        {"NORM", scan_is_corrected(scan, CORRECTION_NORMALISATION)},
        {"DTIM", scan_is_corrected(scan, CORRECTION_DEAD_TIME)},
        {"ATTN", scan_is_corrected(scan, CORRECTION_ATTENUATION) ||
                     (scan->paths[ROLE_MULTIPLICATIVE] && series->is_in_bq_per_ml)},
        {"SCAT", scan_is_corrected(scan, CORRECTION_SCATTER)},
        {"RAN", scan_is_corrected(scan, CORRECTION_RANDOMS)},
        {"DCAL", series->is_in_bq_per_ml},
    };

    for (int n = 0; n < COUNT_OF(terms); n++)
        if (terms[n].applied)
            text_append(series->corrections, sizeof series->corrections, "%s%s",
                        series->corrections[0] ? "\\" : "", terms[n].term);
}

/* Viewers take the series' time for the instant to which decay is corrected, unless a frame begins
 * before it. So an image that is corrected to a later instant is scaled back to its first frame. */
static void set_times(const struct plan *plan, struct pet_series *series, struct pet_frame *frames)
{
    const struct frames *planned = &plan->frames;
    const double decay_time_s = planned->quantitation.decay_time_s;
    const double origin_s =
        fmin(series->corrects_decay ? decay_time_s : 0, planned->items->start_s);
    const struct scan_clock *clock = &plan->scans->clock;

    series->clock_s =
        origin_s +
        (clock->has_time_zero ? fmod(fmod(clock->time_zero_s, DAY_S) + DAY_S, DAY_S) : NOON_S);
    series->injection_s = planned->tracer.injection_s - origin_s;
    if (series->corrects_decay)
        series->scale *= exp2((decay_time_s - origin_s) / planned->quantitation.half_life_s);
    for (int n = 0; n < planned->count; n++)
        frames[n] =
            (struct pet_frame){planned->items[n].start_s - origin_s, planned->items[n].duration_s};
    series->frames = frames;
}

static uint64_t key_of_scan(const struct plan *plan, const json_t *provenance)
{
    const json_t *sums = json_object_get(json_object_get(provenance, "InputChecksums"),
                                         plan_has_beds(plan) ? "beds" : "data.prompts");
    uint64_t key = 0;

    for (size_t n = 0; n < json_array_size(sums); n++)
        key = XXH3_64bits_withSeed(json_string_value(json_array_get(sums, n)),
                                   json_string_length(json_array_get(sums, n)), key);
    return key;
}

int pet_series_describe(const struct plan *plan, const json_t *provenance, struct result *result,
                        struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct frames *planned = &plan->frames;
    const struct tracer *tracer = &planned->tracer;
    const json_t *fields = result->sidecar;

    if (!settings->output.dicom)
        return 0;

    struct pet_series *series = pool_host(&result->pool, 1, sizeof *series, err);
    struct pet_frame *frames = pool_host(&result->pool, planned->count, sizeof *frames, err);
    if (!series || !frames)
        return -1;
    if (settings->output.dicom_like &&
        dicom_loan_read(settings->output.dicom_like, &series->loan, err))
        return settings_context(settings, &settings->output.dicom_like, err);

    series->is_whole_body = plan->scan_count > 1;
    series->is_in_bq_per_ml = settings->output.suv || strcmp(planned->units, "Bq/mL") == 0;
    series->scale = settings->output.suv ? 1 / planned->suv_per_bq_per_ml : 1;
    series->corrects_decay = frames_correct_decay(planned);
    /* A dose without its time would give a wrong SUV. */
    if (tracer->has_injection)
        series->injected_bq = tracer->injected_mbq * 1e6;
    series->half_life_s = isfinite(tracer->half_life_s) ? tracer->half_life_s : 0;
    series->branching_ratio = tracer->branching_ratio;
    series->weight_kg = settings->study.weight_kg;
    copy_text(series->tracer, text_at(fields, "TracerName"));
    copy_text(series->manufacturer, text_at(fields, "Manufacturer"));
    copy_text(series->model, text_at(fields, "ManufacturersModelName"));
    series->position = plan->placement.position;
    memcpy(series->scanner_centre_mm, plan->placement.scanner_centre_mm,
           sizeof series->scanner_centre_mm);
    series->scan_key = key_of_scan(plan, provenance);
    name_method(fields, series);
    list_corrections(plan, series);
    set_times(plan, series, frames);
    pet_series_complete(series, &result->volume);
    result->series = series;
    return 0;
}
