#include "app/plan/corrections.h"

#include "app/plan/term_input.h"
#include "app/plan/volume_input.h"
#include "recon/corrections/scatter/window.h"

#include <string.h>

#define ROLE(name) (1u << ROLE_##name)

static const struct {
    const char *name;
    unsigned roles; /* the files that hold it */
} corrections[CORRECTION_COUNT] = {
    [CORRECTION_NORMALISATION] = {"normalisation", ROLE(NORMALISATION) | ROLE(MULTIPLICATIVE)},
    [CORRECTION_ATTENUATION] = {"attenuation", ROLE(ACF)},
    [CORRECTION_RANDOMS] = {"randoms", ROLE(BACKGROUND) | ROLE(RANDOMS) | ROLE(ADDITIVE)},
    [CORRECTION_SCATTER] = {"scatter", ROLE(BACKGROUND) | ROLE(SCATTER) | ROLE(ADDITIVE)},
    [CORRECTION_DECAY] = {"decay"},
    [CORRECTION_DEAD_TIME] = {"dead time"},
};

/* The settings that ask for one correction. */
struct claims {
    const void *fields[ROLE_COUNT + 2];
    int count;
};

static struct claims claims_of_files(const struct settings *settings, const struct scan *scan,
                                     enum correction correction)
{
    struct claims claims = {0};

    for (enum term_role role = 0; role < ROLE_COUNT; role++)
        if (scan->paths[role] && corrections[correction].roles >> role & 1)
            claims.fields[claims.count++] = role_field(settings, role);
    return claims;
}

static int refuse_applied(const struct settings *settings, const struct scan *scan,
                          enum correction correction, const void *field, const char *cure,
                          struct error *err)
{
    return settings_error(settings, field, err,
                          "%s would count twice, since %s lists it under \"applied corrections\"; "
                          "%s, or take it out of the header if that is wrong",
                          corrections[correction].name, scan->paths[ROLE_PROMPTS], cure);
}

/* `claims` are the files, and then the setting of an estimate if one is asked for. */
static int choose_given(const struct settings *settings, struct scan *scan,
                        enum correction correction, const struct claims *claims, struct error *err)
{
    const bool is_background = correction == CORRECTION_RANDOMS || correction == CORRECTION_SCATTER;
    const bool holds_both = scan->paths[ROLE_BACKGROUND] || scan->paths[ROLE_ADDITIVE];

    if (scan->header.applied[correction] && claims->count > 0)
        return refuse_applied(settings, scan, correction, claims->fields[0], "remove this", err);
    /* Efficiencies may come in two files. */
    if (claims->count > 1 && correction != CORRECTION_NORMALISATION)
        return settings_error(
            settings, claims->fields[1], err, "with %s, %s would count twice; remove one%s",
            settings_key(settings, claims->fields[0]), corrections[correction].name,
            is_background && holds_both
                ? ", or name a file of scatter alone as data.scatter, and one of randoms alone as "
                  "data.randoms"
                : "");
    scan->sources[correction] = scan->header.applied[correction] ? SOURCE_HEADER
                                : claims->count > 0              ? SOURCE_FILE
                                                                 : SOURCE_MISSING;
    return 0;
}

static int choose_factors(const struct settings *settings, struct scan *scan, struct error *err)
{
    const struct data_settings *data = &settings->data;
    const struct claims efficiencies = claims_of_files(settings, scan, CORRECTION_NORMALISATION);
    struct claims claims = claims_of_files(settings, scan, CORRECTION_ATTENUATION);

    if (scan_included_attenuation(scan))
        claims.fields[claims.count++] =
            scan->datasets[ROLE_NORMALISATION]->files ? &data->normalisation : &data->prompts;
    if (settings_have_maps(settings))
        claims.fields[claims.count++] = data->ct.file ? (const void *)&data->ct : &data->mu_map;
    if (choose_given(settings, scan, CORRECTION_NORMALISATION, &efficiencies, err) ||
        choose_given(settings, scan, CORRECTION_ATTENUATION, &claims, err))
        return -1;
    if (scan->pairs.is_normalisation || scan->pairs.crystal)
        scan->sources[CORRECTION_NORMALISATION] = SOURCE_FILE;
    /* Normalised bins have been divided by their number of crystal pairs too. */
    scan->convention.unit_efficiency |= scan->header.applied[CORRECTION_NORMALISATION];
    if (settings->corrections.attenuation != ATTENUATION_NONE)
        return 0;
    if (claims.count > 0)
        return settings_error(settings, &settings->corrections.attenuation, err,
                              "\"none\" says that there is no map, but %s is set; set that to "
                              "\"\", or this to \"auto\"",
                              settings_key(settings, claims.fields[0]));
    if (scan->sources[CORRECTION_ATTENUATION] == SOURCE_MISSING)
        scan->sources[CORRECTION_ATTENUATION] = SOURCE_WAIVED;
    return 0;
}

static int can_estimate_randoms(const struct settings *settings, const struct scan *scan,
                                struct error *err)
{
    (void)settings;
    if (!scan_holds_delayeds(scan))
        return error_input(err,
                           "%s holds no delayeds; give the randoms as data.randoms, or set this "
                           "to \"none\"",
                           scan->paths[ROLE_PROMPTS]);
    return 0;
}

static int can_estimate_scatter(const struct settings *settings, const struct scan *scan,
                                struct error *err)
{
    const char *per_event = scan_per_event_file(scan, ROLE_NORMALISATION, ROLE_ACF);
    struct energy_window window;

    if (!settings_have_maps(settings))
        return error_input(err, "the simulation needs data.mu_map or data.ct");
    if (per_event)
        return error_input(err,
                           "%s has a value for each event, but the scatter's fit needs one for "
                           "every crystal pair; %s",
                           per_event,
                           scan_has_sinograms(scan)
                               ? "give a sinogram"
                               : "give factors for all pairs as data.normalisation");
    return energy_window_build(&scan->model.geometry, &window, err);
}

/* What the settings say of a correction that can be estimated. */
struct wish {
    enum correction correction;
    const void *field;
    bool is_auto, is_none;
    int (*can_estimate)(const struct settings *settings, const struct scan *scan,
                        struct error *err);
};

static int choose_background(const struct settings *settings, struct scan *scan, struct wish wish,
                             struct error *err)
{
    enum correction_source *source = &scan->sources[wish.correction];
    struct claims claims = claims_of_files(settings, scan, wish.correction);
    const bool is_demanded = !wish.is_auto && !wish.is_none;

    if (is_demanded)
        claims.fields[claims.count++] = wish.field;
    if (choose_given(settings, scan, wish.correction, &claims, err))
        return -1;
    if (is_demanded) {
        *source = SOURCE_ESTIMATE;
        return wish.can_estimate(settings, scan, err) ? settings_context(settings, wish.field, err)
                                                      : 0;
    }
    if (*source != SOURCE_MISSING)
        return 0;
    if (wish.is_none || settings->projector.convention == CONVENTION_STIR)
        *source = SOURCE_WAIVED;
    else if (wish.can_estimate(settings, scan, &(struct error){0}) == 0)
        *source = SOURCE_ESTIMATE;
    return 0;
}

int corrections_choose(const struct settings *settings, struct scan *scan, struct error *err)
{
    const struct corrections_settings *asked = &settings->corrections;
    const struct wish randoms = {CORRECTION_RANDOMS, &asked->randoms,
                                 asked->randoms == RANDOMS_AUTO, asked->randoms == RANDOMS_NONE,
                                 can_estimate_randoms};
    const struct wish scatter = {CORRECTION_SCATTER, &asked->scatter,
                                 asked->scatter == SCATTER_AUTO, asked->scatter == SCATTER_NONE,
                                 can_estimate_scatter};
    struct term_input *delayeds = NULL;

    if (settings->data.additive_units != ADDITIVE_UNSAID)
        scan->convention.additive_in_counts = settings->data.additive_units == ADDITIVE_IN_COUNTS;
    if (choose_factors(settings, scan, err) || choose_background(settings, scan, randoms, err) ||
        choose_background(settings, scan, scatter, err))
        return -1;
    if (scan_estimates(scan, CORRECTION_RANDOMS) && !scan->events &&
        term_input_open(settings, scan, ROLE_DELAYEDS, &delayeds, err))
        return -1;
    term_input_close(delayeds);

    const struct volume_input outside =
        volume_input_of(settings, &settings->data.outside_activity, &scan->placement, NULL);
    return outside.volume->file ? volume_input_locate(&outside, &(struct placed_volume){0}, err)
                                : 0;
}

/* The first bed for which a correction has that source, or NULL. */
static const struct scan *find_source(const struct plan *plan, enum correction correction,
                                      enum correction_source source)
{
    for (const struct scan *scan = plan->scans; scan < plan->scans + plan->scan_count; scan++)
        if (scan->sources[correction] == source)
            return scan;
    return NULL;
}

/* A bed whose list has no delayeds had no randoms, so an estimate for only some beds is sound. */
static int check_beds_match(const struct plan *plan, struct error *err)
{
    for (enum correction correction = 0; correction <= CORRECTION_SCATTER; correction++) {
        const struct scan *given = find_source(plan, correction, SOURCE_FILE);

        given = given ? given : find_source(plan, correction, SOURCE_HEADER);
        for (int n = 0; given && n < plan->scan_count; n++)
            if (!scan_is_corrected(&plan->scans[n], correction))
                return settings_error(plan->settings, &plan->settings->beds, err,
                                      "bed %d is corrected for %s, but bed %d is not, so they "
                                      "would not match; give each bed its own file",
                                      given->bed + 1, corrections[correction].name, n + 1);
    }
    return 0;
}

static int check_scales(const struct settings *settings, struct scan *scan, struct error *err)
{
    const struct corrections_settings *asked = &settings->corrections;
    const bool scaled[CORRECTION_COUNT] = {[CORRECTION_DECAY] = frames_correct_decay(&scan->frames),
                                           [CORRECTION_DEAD_TIME] = asked->dead_time.count > 0 ||
                                                                    scan->frames.uses_singles ||
                                                                    scan_live_time(settings, scan)};

    for (enum correction correction = CORRECTION_DECAY; correction < CORRECTION_COUNT;
         correction++) {
        const bool applied = scan->header.applied[correction];
        const bool is_decay = correction == CORRECTION_DECAY;

        if (applied && scaled[correction])
            return refuse_applied(settings, scan, correction,
                                  is_decay ? (const void *)&asked->decay : &asked->dead_time,
                                  is_decay ? "set this to false" : "remove this", err);
        scan->sources[correction] = applied              ? SOURCE_HEADER
                                    : scaled[correction] ? SOURCE_ESTIMATE
                                                         : SOURCE_MISSING;
    }
    return 0;
}

/* Says, as an input error, what an image in Bq/mL still lacks. */
static int check_quantitative(const struct plan *plan, const char **key, struct error *err)
{
    const struct scan *scan = find_source(plan, CORRECTION_SCATTER, SOURCE_MISSING);
    struct error why = {0};

    *key = "corrections.attenuation";
    if (find_source(plan, CORRECTION_ATTENUATION, SOURCE_MISSING))
        return error_input(err,
                           "attenuation is not corrected; set data.mu_map or data.ct. If nothing "
                           "attenuates, or the given factors hold it, set corrections.attenuation "
                           "= \"none\"");
    *key = "corrections.scatter";
    /* Where nothing attenuates, nothing scatters; but given factors may hide a patient. */
    if (!scan || (scan->sources[CORRECTION_ATTENUATION] == SOURCE_WAIVED &&
                  !scan->paths[ROLE_MULTIPLICATIVE]))
        return 0;
    can_estimate_scatter(plan->settings, scan, &why);
    return error_input(err,
                       "scatter is not corrected: %s. Give it as data.scatter, or if there is "
                       "none, set corrections.scatter = \"none\"",
                       why.message);
}

static int check_units(struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;
    const bool is_calibrated = strcmp(plan->frames.units, "arbitrary") != 0;
    /* A tracer or an isotope marks the scan of a real object. */
    const bool is_real = settings->study.tracer || plan->frames.tracer.radionuclide[0];
    struct error lack = {0};
    const char *key = NULL;

    if (check_quantitative(plan, &key, &lack) == 0)
        return 0;
    if (settings->output.suv)
        return settings_error(settings, &settings->output.suv, err, "%s", lack.message);
    if (is_calibrated)
        diagnostics_warn(&plan->diagnostics, "units-arbitrary", key,
                         "the units are arbitrary, not Bq/mL, because %s", lack.message);
    else if (settings->projector.convention != CONVENTION_STIR)
        diagnostics_add(&plan->diagnostics,
                        is_real || settings->corrections.cylinder.bq_per_ml > 0 ? DIAGNOSTIC_WARNING
                                                                                : DIAGNOSTIC_NOTE,
                        "uncorrected", key, "%s", lack.message);
    plan->frames.units = "arbitrary";
    plan->frames.suv_per_bq_per_ml = 0;
    return 0;
}

int corrections_resolve(struct plan *plan, struct settings *settings, struct error *err)
{
    struct corrections_settings *asked = &settings->corrections;

    if (asked->randoms == RANDOMS_AUTO)
        asked->randoms = find_source(plan, CORRECTION_RANDOMS, SOURCE_ESTIMATE) ? RANDOMS_DELAYEDS
                                                                                : RANDOMS_NONE;
    asked->scatter_is_auto = asked->scatter == SCATTER_AUTO;
    if (asked->scatter_is_auto)
        asked->scatter =
            find_source(plan, CORRECTION_SCATTER, SOURCE_ESTIMATE) ? SCATTER_MC : SCATTER_NONE;
    for (int n = 0; n < plan->scan_count; n++)
        if (check_scales(settings, &plan->scans[n], err))
            return -1;
    return check_beds_match(plan, err) ? -1 : check_units(plan, err);
}

const char *correction_name(enum correction correction)
{
    return corrections[correction].name;
}

const char *correction_describe(const struct plan *plan, enum correction correction)
{
    const struct settings *settings = plan->settings;

    if (find_source(plan, correction, SOURCE_ESTIMATE))
        return correction == CORRECTION_RANDOMS   ? "estimated from the delayeds"
               : correction == CORRECTION_SCATTER ? "simulated"
                                                  : "corrected";
    if (find_source(plan, correction, SOURCE_HEADER))
        return "already in the data";
    if (!find_source(plan, correction, SOURCE_FILE))
        return "not corrected";
    if (correction != CORRECTION_ATTENUATION || !settings_have_maps(settings))
        return "given";
    return settings->data.ct.file ? "from the CT" : "from the map";
}
