#include "app/plan/detectors.h"

#include "app/plan/given_sensitivity.h"
#include "recon/corrections/component_efficiency.h"
#include "recon/corrections/dead_time.h"

static bool has_components(const struct scan *scan)
{
    const struct dataset *file = scan->datasets[ROLE_NORMALISATION];

    return file && file->content == CONTENT_NORMALISATION;
}

/* Leaves them zeroed if the normalisation is of another kind. */
static int read_components(const struct settings *settings, const struct scan *scan,
                           struct pool *pool, struct efficiency_components *components,
                           struct error *err)
{
    const struct dataset *file = scan->datasets[ROLE_NORMALISATION];

    *components = (struct efficiency_components){0};
    if (has_components(scan) && file->format->read_normalisation(file, pool, components, err))
        return settings_context(settings, &settings->data.normalisation, err);
    return 0;
}

int detectors_resolve_calibration(const struct planning *planning, struct scan *scan,
                                  struct error *err)
{
    struct settings *settings = planning->settings;
    double *calibration = &settings->corrections.calibration;
    struct efficiency_components components;
    struct pool pool = {0};

    scan->frames.calibration_source = *calibration > 0 ? "given" : NULL;
    if (*calibration != CALIBRATION_FROM_HEADER)
        return 0;

    const int rc = read_components(settings, scan, &pool, &components, err);
    pool_release(&pool);
    if (rc != 0)
        return -1;
    if (!(components.calibration >= 1e-12 && components.calibration <= 1e18))
        return settings_error(
            settings, calibration, err,
            "\"header\" needs the mMR's own file as data.normalisation, with its "
            "\"scanner quantification factor\"; else give the factor as a number");
    if (scan->convention.ignores_time)
        return settings_error(settings, calibration, err,
                              "\"header\" needs projector.convention = \"physical\"");
    *calibration = components.calibration;
    scan->frames.calibration_source =
        "the normalisation's scanner quantification factor; provisional, confirmed to 20 %";
    diagnostics_warn(planning->diagnostics, "calibration-provisional", "corrections.calibration",
                     "the header's calibration factor, %.4g, is confirmed to only 20 %%; derive "
                     "your own with corrections.cylinder",
                     *calibration);
    return 0;
}

static bool read_live_shares(const struct scan *scan, const struct dead_time_model *model,
                             int64_t start_ms, int64_t end_ms, struct live_shares *live)
{
    if (!scan->events)
        return dead_time_of_rates(model, scan->header.acquisition.singles_per_s, live);

    const struct listmode_summary *summary = listmode_summary(scan->events);
    if (!summary->has_times)
        end_ms = INT32_MAX;
    return summary->singles_count > 0 &&
           dead_time_of_reports(model, summary->singles, summary->singles_count, start_ms,
                                max_int64(end_ms, start_ms + 1), live);
}

static bool holds_singles(const struct scan *scan)
{
    const struct dead_time_model usual = dead_time_model_of(NULL, NULL);
    const struct frame *first = scan->frames.items;

    return dead_time_is_modelled(&scan->model.geometry) &&
           read_live_shares(scan, &usual, first->start_ms, first->start_ms,
                            &(struct live_shares){0});
}

/* Siemens' tools put dead time into the normalisation sinograms that they make. */
static const char *factors_of_unknown_content(const struct scan *scan)
{
    return scan->paths[ROLE_NORMALISATION] && !has_components(scan)
               ? scan->paths[ROLE_NORMALISATION]
               : scan->paths[ROLE_MULTIPLICATIVE];
}

static int choose_singles(const struct planning *planning, struct scan *scan, struct error *err)
{
    const struct settings *settings = planning->settings;
    const struct dead_time_setting *setting = &settings->corrections.dead_time;
    const char *prompts = scan->paths[ROLE_PROMPTS], *given = factors_of_unknown_content(scan);
    struct frames *frames = &scan->frames;

    frames->has_singles = holds_singles(scan);
    frames->uses_singles = setting->method == DEAD_TIME_SINGLES;
    if (frames->uses_singles && !frames->has_singles)
        return settings_error(settings, setting, err,
                              "%s holds no singles of an mMR; give factors, or remove this",
                              prompts);
    if (setting->method != DEAD_TIME_AUTO || scan->convention.ignores_time ||
        scan->header.applied[CORRECTION_DEAD_TIME] || !dead_time_is_modelled(&scan->model.geometry))
        return 0;
    frames->uses_singles = frames->has_singles && !given;
    if (!frames->has_singles)
        diagnostics_note(planning->diagnostics, "singles-missing", "corrections.dead_time",
                         "dead time is not corrected, as %s holds no singles", prompts);
    else if (given)
        diagnostics_note(planning->diagnostics, "dead-time-in-factors", "corrections.dead_time",
                         "dead time is taken to be in %s; if it is not, set corrections.dead_time "
                         "= \"singles\"",
                         given);
    return 0;
}

static int measure_frames(const struct settings *settings, struct scan *scan,
                          const struct dead_time_model *model, struct live_shares *patterns,
                          struct error *err)
{
    const double stated = scan->header.acquisition.loss_factor, dropped = stated > 0 ? stated : 1;

    if (dropped < 1 || dropped > 100)
        return settings_error(settings, &settings->corrections.dead_time, err,
                              "the loss fractions in %s give a factor of %g, where 1 to 100 is "
                              "expected; give factors, or \"none\"",
                              scan->paths[ROLE_PROMPTS], dropped);
    for (int n = 0; n < scan->frames.count; n++) {
        struct frame *frame = &scan->frames.items[n];

        read_live_shares(scan, model, frame->start_ms, frame->end_ms, &patterns[n]);
        frame->dead_time_factor = dropped * dead_time_split(&patterns[n]);
        if (!(frame->dead_time_factor <= 100))
            return settings_error(settings, &settings->corrections.dead_time, err,
                                  "in frame %d, the singles rates of %s lie beyond the model of "
                                  "dead time; give factors, or \"none\"",
                                  n + 1, scan->paths[ROLE_PROMPTS]);
    }
    return 0;
}

static int share_patterns(struct frames *frames, const struct live_shares *patterns,
                          struct pool *pool, struct error *err)
{
    for (int first = 0, end = 0; first < frames->count; first = end) {
        struct live_shares *shared = pool_host(pool, 1, sizeof *shared, err);
        bool is_even = false;

        if (!shared)
            return -1;
        end = first +
              dead_time_share_pattern(patterns + first, frames->count - first, shared, &is_even);
        for (int n = first; n < end && !is_even; n++) {
            frames->items[n].live_pattern = shared;
            frames->items[n].pattern_index = first + 1;
        }
        frames->has_live_patterns |= !is_even;
    }
    return 0;
}

static int correct_from_singles(const struct planning *planning, struct scan *scan,
                                struct pool *scratch, struct error *err)
{
    const struct settings *settings = planning->settings;
    struct live_shares *patterns = pool_host(scratch, scan->frames.count, sizeof *patterns, err);
    struct efficiency_components components;

    if (!patterns || read_components(settings, scan, scratch, &components, err))
        return -1;

    const struct dead_time_model model =
        dead_time_model_of(components.dead_time_linear, components.dead_time_quadratic);
    if (measure_frames(settings, scan, &model, patterns, err))
        return -1;
    /* A given sensitivity lacks the patterns, so the model must too; but a saved one has one. */
    return (scan->frames.count > 1 ? settings->data.sensitivity.file != NULL
                                   : sensitivity_is_foreign(settings))
               ? 0
               : share_patterns(&scan->frames, patterns, planning->pool, err);
}

int detectors_plan_dead_time(const struct planning *planning, struct scan *scan, struct error *err)
{
    const struct dead_time_setting *setting = &planning->settings->corrections.dead_time;
    const struct live_time *live = scan_live_time(planning->settings, scan);
    struct frames *frames = &scan->frames;
    struct pool scratch = {0};

    for (int n = 0; n < frames->count; n++) {
        const int factor = min_int(scan->bed * frames->count + n, setting->count - 1);
        struct frame *frame = &frames->items[n];
        const double measured =
            live ? live_time_frame_factor(live, frame->start_ms, frame->end_ms) : 1;

        frame->dead_time_factor = factor < 0 ? measured : setting->values[factor];
    }
    if (planning->settings->command == SETTINGS_FOR_SIMULATE)
        return 0;
    if (choose_singles(planning, scan, err))
        return -1;

    const int rc = frames->uses_singles ? correct_from_singles(planning, scan, &scratch, err) : 0;
    pool_release(&scratch);
    return rc;
}

/* Release 0.1 left singles unused and had no value here. "none" does the same, and so must have
 * the same fingerprint, for its checkpoints to go on. */
void detectors_resolve_dead_time(struct settings *settings, const struct scan *scans, int count)
{
    struct dead_time_setting *setting = &settings->corrections.dead_time;

    for (const struct scan *scan = scans; scan < scans + count; scan++) {
        if (scan->frames.uses_singles) {
            setting->method = DEAD_TIME_SINGLES;
            settings_resolved(settings, setting);
        } else if (scan->frames.has_singles && setting->method == DEAD_TIME_NONE) {
            settings_set_aside(settings, setting);
        }
    }
}
