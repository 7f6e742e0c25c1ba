#include "app/report/bids.h"

#include "app/files/path.h"
#include "app/files/text.h"
#include "app/files/time_of_day.h"

#include <fnmatch.h>
#include <string.h>

struct sidecar {
    const struct plan *plan;
    const json_t *parts;
    json_t *fields;
    struct diagnostics *diagnostics;
    char missing[1024]; /* the required fields that are not known, with their settings */
    int status;
};

static void put(struct sidecar *sidecar, const char *name, json_t *value)
{
    sidecar->status |= json_object_set_new(sidecar->fields, name, value);
}

static void note_missing(struct sidecar *sidecar, const char *name, const char *key)
{
    text_append(sidecar->missing, sizeof sidecar->missing, "%s%s (%s)",
                sidecar->missing[0] ? ", " : "", name, key);
}

/* Says whether there was text to put. */
static bool put_text(struct sidecar *sidecar, const char *name, const char *key, const char *text)
{
    json_t *value = text && text[0] ? json_string(text) : NULL;

    if (value)
        put(sidecar, name, value);
    else if (text && text[0])
        diagnostics_warn(
            sidecar->diagnostics, "not-utf8", key,
            "%s is not valid UTF-8, so the sidecar leaves it out; save the config as UTF-8", key);
    return value != NULL;
}

static void require_text(struct sidecar *sidecar, const char *name, const char *key,
                         const char *text)
{
    if (!put_text(sidecar, name, key, text))
        note_missing(sidecar, name, key);
}

/* BIDS takes "n/a" for an amount that was not measured. */
static void put_amount(struct sidecar *sidecar, const char *name, double amount, const char *units)
{
    char units_name[64];

    snprintf(units_name, sizeof units_name, "%sUnits", name);
    put(sidecar, name, amount > 0 ? json_real(amount) : json_string("n/a"));
    put(sidecar, units_name, json_string(amount > 0 ? units : "n/a"));
}

static void describe_tracer(struct sidecar *sidecar)
{
    const struct study_settings *study = &sidecar->plan->settings->study;
    const struct tracer *tracer = &sidecar->plan->frames.tracer;

    require_text(sidecar, "TracerName", "study.tracer",
                 study->tracer ? study->tracer : sidecar->plan->scans->header.acquisition.tracer);
    require_text(sidecar, "TracerRadionuclide", "study.isotope", tracer->radionuclide);
    if (tracer->injected_mbq > 0)
        put_amount(sidecar, "InjectedRadioactivity", tracer->injected_mbq, "MBq");
    else
        note_missing(sidecar, "InjectedRadioactivity", "study.injected_mbq");
    put_amount(sidecar, "InjectedMass", study->injected_mass_ug, "ug");
    put_amount(sidecar, "SpecificRadioactivity", study->specific_activity_mbq_per_ug, "MBq/ug");
    require_text(sidecar, "ModeOfAdministration", "study.administration", study->administration);
}

/* BIDS requires these of a bolus that an infusion follows. */
static void describe_infusion(struct sidecar *sidecar)
{
    const struct settings *settings = sidecar->plan->settings;
    const struct study_settings *study = &settings->study;
    const struct {
        const char *name, *key;
        const double *value;
    } fields[] = {
        {"InjectedVolume", "study.injected_ml", &study->injected_ml},
        {"InfusionRadioactivity", "study.infusion.mbq", &study->infusion.mbq},
        {"InfusionStart", "study.infusion.start_s", &study->infusion.start_s},
        {"InfusionSpeed", "study.infusion.ml_per_s", &study->infusion.ml_per_s},
    };

    for (int n = 0; n < COUNT_OF(fields); n++)
        if (settings_given(settings, fields[n].value))
            put(sidecar, fields[n].name, json_real(*fields[n].value));
        else if (study->administration && strcasecmp(study->administration, "bolus-infusion") == 0)
            note_missing(sidecar, fields[n].name, fields[n].key);
    if (study->infusion.ml_per_s > 0)
        put(sidecar, "InfusionSpeedUnits", json_string("mL/s"));
}

static void describe_clock(struct sidecar *sidecar)
{
    const struct study_settings *study = &sidecar->plan->settings->study;
    const struct scan_clock *clock = &sidecar->plan->scans->clock;
    const struct tracer *tracer = &sidecar->plan->frames.tracer;

    require_text(sidecar, "TimeZero", "study.time_zero",
                 clock->has_time_zero ? time_of_day_text(clock->time_zero_s).text : "");
    put(sidecar, "ScanStart", json_real(study->scan_start_s));
    if (tracer->has_injection)
        put(sidecar, "InjectionStart", json_real(tracer->injection_s));
    else
        note_missing(sidecar, "InjectionStart", "study.injection_start_s");
}

static void describe_frames(struct sidecar *sidecar)
{
    const struct settings *settings = sidecar->plan->settings;
    const struct frames *frames = &sidecar->plan->frames;
    json_t *starts = json_array(), *durations = json_array(), *factors = json_array();
    bool known = frames->quantitation.timed;

    for (int n = 0; n < frames->count; n++) {
        sidecar->status |= json_array_append_new(starts, json_real(frames->items[n].start_s));
        sidecar->status |= json_array_append_new(durations, json_real(frames->items[n].duration_s));
        sidecar->status |= json_array_append_new(factors, json_real(frames->items[n].decay_factor));
        known |= frames->items[n].duration_s > 0;
    }
    put(sidecar, "FrameTimesStart", starts);
    if (known)
        put(sidecar, "FrameDuration", json_incref(durations));
    else
        note_missing(sidecar, "FrameDuration", "data.duration_s");
    put(sidecar, "ImageDecayCorrected", json_boolean(frames_correct_decay(frames)));
    put(sidecar, "ImageDecayCorrectionTime", json_real(settings->corrections.decay_time_s));
    /* Beds each have their own. */
    if (frames_correct_decay(frames) && settings->beds.count == 0)
        put(sidecar, "DecayCorrectionFactor", json_incref(factors));
    json_decref(durations);
    json_decref(factors);
}

static void describe_scatter(struct sidecar *sidecar)
{
    if (sidecar->plan->settings->corrections.scatter == SCATTER_NONE ||
        plan_has_beds(sidecar->plan))
        return;

    json_t *percentages = json_array();
    for (size_t n = 0; n < json_array_size(sidecar->parts); n++) {
        const double fraction = json_number_value(
            json_object_get(json_array_get(sidecar->parts, n), "ScatterFraction"));

        sidecar->status |= json_array_append_new(percentages, json_real(fmin(100 * fraction, 100)));
    }
    put(sidecar, "ScatterFraction", percentages);
}

/* BIDS has room for one value, where "auto" may have given each frame its own. */
static json_t *value_of_fullest_part(const json_t *parts, const char *name)
{
    const json_t *fullest = json_array_get(parts, 0);

    for (size_t n = 1; n < json_array_size(parts); n++)
        if (json_number_value(json_object_get(json_array_get(parts, n), "Counts")) >
            json_number_value(json_object_get(fullest, "Counts")))
            fullest = json_array_get(parts, n);
    return json_object_get(fullest, name);
}

static int count_of_fullest_part(const json_t *parts, const char *name)
{
    return max_int(1, (int)json_integer_value(value_of_fullest_part(parts, name)));
}

static void put_parameter(struct sidecar *sidecar, const char *label, const char *units,
                          json_t *value)
{
    const json_t *fields = sidecar->fields;

    sidecar->status |= json_array_append_new(json_object_get(fields, "ReconMethodParameterLabels"),
                                             json_string(label));
    sidecar->status |= json_array_append_new(json_object_get(fields, "ReconMethodParameterUnits"),
                                             json_string(units));
    sidecar->status |=
        json_array_append_new(json_object_get(fields, "ReconMethodParameterValues"), value);
}

static json_t *name_method(const struct plan *plan)
{
    static const char *const filters[] = {
        [RAMP_PLAIN] = "ramp", [RAMP_SHEPP_LOGAN] = "Shepp-Logan", [RAMP_HANN] = "Hann"};
    const struct prior_settings *prior = &plan->settings->prior;

    if (method_is(plan->method, METHOD_PENALISED))
        return json_sprintf("%s, %s prior%s%s", plan->method->title, prior->potential,
                            prior->kappa.file || prior->kappa.keyword ? ", weighted by kappa" : "",
                            prior->bowsher.image.file ? ", anatomical guide (Bowsher)" : "");
    if (method_is(plan->method, METHOD_ITERATIVE))
        return json_string(plan->method->title);
    return json_sprintf("%s%s, %s filter", plan_is_ct(plan) ? "" : "SSRB-", plan->method->title,
                        filters[plan->settings->recon.filter]);
}

static void put_scale(struct sidecar *sidecar, const char *label, const char *units,
                      const char *member)
{
    json_t *value = value_of_fullest_part(sidecar->parts, member);

    if (json_is_number(value))
        put_parameter(sidecar, label, units, json_incref(value));
}

static void describe_prior(struct sidecar *sidecar)
{
    const struct settings *settings = sidecar->plan->settings;
    const struct prior_settings *prior = &settings->prior;
    const char *units = settings->output.suv ? "Bq/mL" : sidecar->plan->frames.units;

    if (settings_given(settings, &prior->beta)) {
        put_parameter(sidecar, "beta", "none", json_real(prior->beta));
    } else {
        put_scale(sidecar, "beta", "none", "Beta");
        put_parameter(sidecar, "strength", "none", json_real(prior->strength));
    }
    if (strcmp(prior->potential, "rdp") == 0)
        put_parameter(sidecar, "gamma", "none", json_real(prior->gamma));
    put_scale(sidecar, "epsilon", units, "Epsilon");
    put_scale(sidecar, "scalar", strcmp(units, "Bq/mL") == 0 ? "mL/Bq" : units, "Scalar");
    put_scale(sidecar, "delta", units, "Delta");
    if (prior->bowsher.image.file)
        put_parameter(sidecar, "Bowsher neighbours", "none",
                      json_integer(prior->bowsher.neighbours));
}

static void describe_method(struct sidecar *sidecar)
{
    const struct settings *settings = sidecar->plan->settings;
    const struct method *method = sidecar->plan->method;
    const double *fwhm_mm = settings->output.filter_fwhm_mm;
    const bool filtered = fwhm_mm[0] + fwhm_mm[1] + fwhm_mm[2] > 0;

    put(sidecar, "ReconMethodName", name_method(sidecar->plan));
    put(sidecar, "ReconMethodParameterLabels", json_array());
    put(sidecar, "ReconMethodParameterUnits", json_array());
    put(sidecar, "ReconMethodParameterValues", json_array());
    if (method_is(method, METHOD_STATISTICAL)) {
        put_parameter(sidecar, "iterations", "none",
                      json_integer(count_of_fullest_part(sidecar->parts, "Iterations")));
        put_parameter(sidecar, "subsets", "none",
                      json_integer(count_of_fullest_part(sidecar->parts, "Subsets")));
    } else if (method_is(method, METHOD_ITERATIVE)) {
        put_parameter(sidecar, "iterations", "none", json_integer(settings->recon.iterations));
    } else {
        put_parameter(sidecar, "cutoff", "Nyquist frequency", json_real(settings->recon.cutoff));
    }
    if (method_is(method, METHOD_PENALISED))
        describe_prior(sidecar);
    put(sidecar, "ReconMethodImplementationVersion", json_string("petrecon " PETRECON_VERSION));
    put(sidecar, "ReconFilterType", json_string(filtered ? "Gaussian" : "none"));
    put(sidecar, "ReconFilterSize",
        fwhm_mm[0] == fwhm_mm[1] && fwhm_mm[0] == fwhm_mm[2]
            ? json_real(fwhm_mm[0])
            : json_pack("[fff]", fwhm_mm[0], fwhm_mm[1], fwhm_mm[2]));
}

static const char *attenuation_method(const struct settings *settings)
{
    const struct data_settings *data = &settings->data;

    if (data->ct.file)
        return "CT, scaled to 511 keV";
    if (data->mu_map.count > 0)
        return "attenuation map";
    if (data->acf || (settings->beds.count > 0 && settings->beds.items[0].acf))
        return "given attenuation correction factors";
    return data->multiplicative || data->normalisation ? "none, unless in the given factors"
                                                       : "none";
}

static void describe_scan(struct sidecar *sidecar)
{
    const struct settings *settings = sidecar->plan->settings;
    const struct scan *scan = sidecar->plan->scans;

    require_text(sidecar, "Manufacturer", "scanner.manufacturer", scan->model.manufacturer);
    require_text(sidecar, "ManufacturersModelName", "scanner.model", scan->model.model);
    put(sidecar, "AcquisitionMode", json_string(scan->events ? "list mode" : "sinogram"));
    put(sidecar, "AttenuationCorrection", json_string(attenuation_method(settings)));
    if (settings->corrections.calibration > 0)
        put(sidecar, "DoseCalibrationFactor", json_real(settings->corrections.calibration));
    put_text(sidecar, "DoseCalibrationSource", "corrections.calibration",
             sidecar->plan->frames.calibration_source);
    if (sidecar->plan->frames.suv_per_bq_per_ml > 0)
        put(sidecar, "SUVPerBqPerML", json_real(sidecar->plan->frames.suv_per_bq_per_ml));
}

json_t *bids_describe(const struct plan *plan, const json_t *parts, struct diagnostics *diagnostics,
                      struct error *err)
{
    struct sidecar sidecar = {
        .plan = plan, .parts = parts, .fields = json_object(), .diagnostics = diagnostics};

    put(&sidecar, "Units", json_string(plan->frames.units));
    put_text(&sidecar, "BodyPart", "study.body_part", plan->settings->study.body_part);
    if (plan_is_ct(plan)) {
        put(&sidecar, "Modality", json_string("CT"));
    } else {
        describe_scan(&sidecar);
        describe_tracer(&sidecar);
        describe_infusion(&sidecar);
        describe_clock(&sidecar);
        describe_frames(&sidecar);
        describe_scatter(&sidecar);
    }
    describe_method(&sidecar);
    if (sidecar.status != 0) {
        json_decref(sidecar.fields);
        error_failure(err, "cannot build the sidecar");
        return NULL;
    }
    /* Of a scan without a tracer or a BIDS name, such as a simulated one, this is only noted. */
    const bool wanted = plan->settings->study.tracer || plan->frames.tracer.radionuclide[0] ||
                        fnmatch("sub-*", path_name(plan->settings->output.image), 0) == 0;
    if (sidecar.missing[0])
        diagnostics_add(diagnostics, wanted ? DIAGNOSTIC_WARNING : DIAGNOSTIC_NOTE,
                        "bids-incomplete", "study", "for BIDS the sidecar still lacks %s",
                        sidecar.missing);
    return sidecar.fields;
}
