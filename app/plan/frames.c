#include "app/plan/frames.h"

#include "app/report/log.h"
#include "recon/corrections/decay.h"

static const double simulated_duration_s = 60;
/* Further from the reference, a frame's scale would leave the range of a float. */
static const double most_half_lives = 40;

/* On the clock of the events. */
struct interval {
    int64_t start_ms, end_ms;
};

static void cut_windows(const struct settings *settings, struct interval recorded,
                        struct frames *frames)
{
    const struct number_list *durations_s = &settings->frames.durations_s;
    double start_s = settings_given(settings, &settings->frames.start_s)
                         ? settings->frames.start_s
                         : (double)recorded.start_ms / 1e3;

    for (int n = 0; n < frames->count; n++) {
        struct frame *frame = &frames->items[n];
        const int64_t start_ms = llround(1e3 * start_s);

        start_s += durations_s->count > 0 ? durations_s->values[n] : 0;
        const int64_t end_ms = durations_s->count > 0 ? llround(1e3 * start_s) : recorded.end_ms;

        frame->start_ms = max_int64(start_ms, recorded.start_ms);
        frame->end_ms = min_int64(end_ms, recorded.end_ms);
        if (frame->end_ms <= frame->start_ms)
            frame->start_ms = frame->end_ms = start_ms;
        /* The first and the last event fall a little short of a scan's ends. */
        frame->overhangs =
            (double)(frame->end_ms - frame->start_ms) < 0.999 * (double)(end_ms - start_ms);
        frame->start_s = (double)frame->start_ms / 1e3;
        frame->duration_s = (double)(frame->end_ms - frame->start_ms) / 1e3;
    }
}

int64_t frames_first_ms(const struct settings *settings, const struct scan *scan)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    /* Without time tags, nothing marks the seconds before a bolus arrives. Rounding may put the
     * last event at the very end. */
    const bool from_zero = !scan->header.has_time_tags && summary->start_ms > 0 &&
                           summary->end_ms - 1 <= llround(1e3 * settings->data.duration_s);

    return from_zero ? 0 : summary->start_ms;
}

/* Nothing in events.npy says what unit its times have. */
static void check_time_unit(const struct settings *settings, const struct listmode_summary *summary)
{
    const double span_s = listmode_span_s(summary);
    const double stated_s = settings->data.duration_s;
    /* An hour in seconds reads as 3.6 s, and a minute in microseconds as 17 hours. */
    const bool unusual =
        span_s > 12 * 3600 || (span_s < 5 && settings->corrections.calibration > 0);
    const char *path = settings->data.prompts;

    if (stated_s > 0 && span_s > 1.01 * stated_s + 0.001)
        log_warning(
            "the events of %s span %g s, but only the %g s that are given as their duration "
            "are used; times must be in ms. If they are, correct or remove that setting",
            path, span_s, stated_s);
    else if (stated_s == 0 && unusual)
        log_warning("the events of %s span %g s; times must be in ms. If they are, confirm that as "
                    "data.duration_s, or as the bed's duration_s",
                    path, span_s);
    else if (span_s < stated_s / 100 && settings->frames.durations_s.count > 0)
        log_warning("the events of %s span only %g s of data.duration_s; times must be in ms", path,
                    span_s);
}

static int cut_events(const struct settings *settings, const struct scan *scan,
                      struct frames *frames, struct error *err)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const struct number_list *durations_s = &settings->frames.durations_s;
    const bool placed = settings_given(settings, &settings->frames.start_s);
    const int64_t stated_ms = llround(1e3 * settings->data.duration_s);
    const int64_t first_ms = frames_first_ms(settings, scan);

    if (!summary->has_times && (placed || durations_s->count > 0))
        return settings_error(
            settings, placed ? (const void *)&settings->frames.start_s : durations_s, err,
            "the events of %s have no times; add them as a fourth column", settings->data.prompts);
    if (summary->has_times && !scan->header.has_time_tags)
        check_time_unit(settings, summary);
    cut_windows(settings,
                (struct interval){first_ms, stated_ms > 0 ? first_ms + stated_ms : summary->end_ms},
                frames);
    frames->timed = summary->has_times || stated_ms > 0;
    for (int n = 0; n < frames->count; n++) {
        struct frame *frame = &frames->items[n];
        struct listmode_selection *selection = NULL;

        if (listmode_select(scan->events, EVENT_PROMPT, frame->start_ms, frame->end_ms, &selection,
                            err))
            return -1;
        frame->events = listmode_selection_count(selection);
        listmode_selection_destroy(selection);
    }
    return 0;
}

static int find_times(const struct settings *settings, const struct scan *scan,
                      struct frames *frames, struct error *err)
{
    const struct acquisition *header = &scan->header.acquisition;
    const double stated_s = settings->data.duration_s;

    if (settings->command == SETTINGS_FOR_SIMULATE) {
        const double end_s =
            settings->frames.start_s + (stated_s > 0 ? stated_s : simulated_duration_s);
        const bool framed = settings->frames.durations_s.count > 0;

        cut_windows(settings, (struct interval){0, framed ? INT64_MAX : llround(1e3 * end_s)},
                    frames);
        frames->timed = true;
    } else if (!scan->events) {
        frames->items[0].duration_s = stated_s > 0 ? stated_s : header->duration_s;
        frames->timed = frames->items[0].duration_s > 0;
    } else if (cut_events(settings, scan, frames, err)) {
        return -1;
    }
    for (int n = 0; n < frames->count; n++)
        frames->items[n].start_s += settings->study.scan_start_s + header->start_s;
    frames->timed &= scan->convention != LINES_STIR;
    return 0;
}

static int correct_decay(struct settings *settings, const struct scan *scan, struct frames *frames,
                         struct error *err)
{
    struct corrections_settings *corrections = &settings->corrections;
    const double half_life_s = frames->tracer.half_life_s;

    if (!settings_given(settings, &corrections->decay)) {
        corrections->decay = half_life_s > 0 && scan->convention != LINES_STIR;
        settings_resolved(settings, &corrections->decay);
    }
    if (corrections->decay && !(half_life_s > 0))
        return settings_error(settings, &corrections->decay, err,
                              "the data do not name their isotope; set study.isotope");
    frames->decay_corrected = corrections->decay;
    for (int n = 0; n < frames->count; n++) {
        struct frame *frame = &frames->items[n];
        const double since_s = frame->start_s - corrections->decay_time_s;

        frame->decay_factor = 1;
        if (!corrections->decay || (frames->timed && frame->duration_s == 0))
            continue;
        if (fabs(since_s) > most_half_lives * half_life_s)
            return settings_error(settings, &corrections->decay_time_s, err,
                                  "frame %d starts at %g s, which is %.0f half-lives from this "
                                  "time; check it, study.isotope and study.scan_start_s",
                                  n + 1, frame->start_s, fabs(since_s) / half_life_s);
        frame->decay_factor = 1 / decay_frame_mean(half_life_s, since_s, frame->duration_s);
    }
    return 0;
}

/* NULL if nothing. */
static const char *lacking_for_suv(const struct settings *settings, const struct frames *frames)
{
    if (!(settings->corrections.calibration > 0) && settings->command == SETTINGS_FOR_RUN)
        return "corrections.calibration";
    if (!frames->timed)
        return "data.duration_s, and projector.convention = \"physical\"";
    if (!frames->decay_corrected)
        return "study.isotope and corrections.decay";
    if (!(frames->tracer.injected_mbq > 0))
        return "study.injected_mbq";
    return settings->study.weight_kg > 0 ? NULL : "study.weight_kg";
}

static int choose_units(const struct settings *settings, struct frames *frames, struct error *err)
{
    const struct tracer *tracer = &frames->tracer;
    const char *lacking = lacking_for_suv(settings, frames);

    frames->units = settings->corrections.calibration > 0 && frames->timed ? "Bq/mL" : "arbitrary";
    if (!lacking)
        frames->suv_per_bq_per_ml = decay_suv_factor(
            tracer->half_life_s, tracer->injected_mbq,
            tracer->injection_s - settings->corrections.decay_time_s, settings->study.weight_kg);
    if (!lacking && !isnormal((float)frames->suv_per_bq_per_ml))
        return settings_error(settings, &settings->study.injection_start_s, err,
                              "an injection at %g s is too many half-lives from the scan",
                              tracer->injection_s);
    if (!settings->output.suv)
        return 0;
    if (lacking)
        return settings_error(settings, &settings->output.suv, err, "SUV needs %s", lacking);
    frames->units = "g/mL";
    return 0;
}

static void set_scales(const struct settings *settings, const struct scan *scan,
                       struct frames *frames)
{
    const struct number_list *dead_time = &settings->corrections.dead_time;
    const double calibration = settings->corrections.calibration;
    const double branching_ratio = frames->tracer.branching_ratio;
    const double positrons =
        branching_ratio > 0 && scan->convention != LINES_STIR ? branching_ratio : 1;
    const double to_units = (calibration > 0 ? calibration : 1) *
                            (settings->output.suv ? frames->suv_per_bq_per_ml : 1);

    for (int n = 0; n < frames->count; n++) {
        struct frame *frame = &frames->items[n];
        const double losses =
            dead_time->count > 0 ? dead_time->values[min_int(n, dead_time->count - 1)] : 1;

        frame->exposure_s = (frames->timed && frame->duration_s > 0 ? frame->duration_s : 1) *
                            positrons / (frame->decay_factor * losses);
        frame->scale = frame->exposure_s / to_units;
    }
}

int frames_cut(struct settings *settings, const struct scan *scan, struct pool *pool,
               struct frames *frames, struct error *err)
{
    *frames = (struct frames){.count = max_int(1, settings->frames.durations_s.count)};
    frames->items = pool_host(pool, frames->count, sizeof *frames->items, err);
    if (!frames->items ||
        tracer_identify(settings, &scan->header.acquisition, &frames->tracer, err) ||
        find_times(settings, scan, frames, err) || correct_decay(settings, scan, frames, err) ||
        choose_units(settings, frames, err))
        return -1;
    set_scales(settings, scan, frames);
    return 0;
}

/* A clock that counts from midnight looks like a scan that began many half-lives late. */
static void check_clock(const struct settings *settings, const struct frames *frames)
{
    const struct frame *first = frames->items;

    if (frames->decay_corrected && first->events > 0 &&
        first->start_s > frames->tracer.half_life_s &&
        !settings_given(settings, &settings->frames.start_s) &&
        !settings_given(settings, &settings->study.scan_start_s) &&
        !settings_given(settings, &settings->corrections.decay_time_s))
        log_warning("the events begin at %g s on their clock, so correcting decay to 0 s "
                    "multiplies them by %.3g; "
                    "to correct to the start of the scan, set corrections.decay_time_s = %g",
                    first->start_s, first->decay_factor, first->start_s);
}

static void check_tracer(const struct frames *frames)
{
    const struct tracer *tracer = &frames->tracer;
    const struct frame *last = &frames->items[frames->count - 1];

    if (tracer->header_half_life_s > 0 &&
        fabs(tracer->half_life_s / tracer->header_half_life_s - 1) > 0.02)
        log_warning("study.isotope is %s, but the scan's header gives a half-life of %g s; remove "
                    "the setting unless the header is wrong",
                    tracer->radionuclide, tracer->header_half_life_s);
    if (frames->suv_per_bq_per_ml > 0 && !tracer->has_injection)
        log_warning("SUV takes the injection to be at time zero; set study.injection_start_s");
    else if (frames->suv_per_bq_per_ml > 0 &&
             tracer->injection_s > last->start_s + last->duration_s)
        log_warning("SUV takes the injection to be at %g s, after the scan has ended; for one "
                    "before time zero, study.injection_start_s is negative",
                    tracer->injection_s);
}

/* "1,2" reads as two factors, but measured ones are not whole numbers. */
static void check_dead_time(const struct number_list *factors)
{
    for (int n = 1; n < factors->count; n++)
        if (factors->values[n] >= 2 && factors->values[n] == floor(factors->values[n])) {
            log_warning("corrections.dead_time has a factor of %g; if that comes from a decimal "
                        "comma, write a point",
                        factors->values[n]);
            return;
        }
}

void frames_warn(const struct settings *settings, const struct frames *frames)
{
    if (!settings_given(settings, &settings->corrections.decay) &&
        !(frames->tracer.half_life_s > 0) && (frames->count > 1 || settings->beds.count > 1))
        log_warning("decay is not corrected, as the data do not name their isotope; set "
                    "study.isotope, or corrections.decay = false");
    check_clock(settings, frames);
    check_tracer(frames);
    check_dead_time(&settings->corrections.dead_time);
    if (settings->corrections.calibration > 0 && !frames->timed &&
        settings->projector.convention != CONVENTION_STIR)
        log_warning("the data do not say how long the scan lasted, so the units are not Bq/mL; "
                    "set data.duration_s");
    for (int n = 0; n < frames->count; n++)
        if (frames->items[n].overhangs && frames->items[n].duration_s > 0)
            log_warning("frame %d reaches beyond the data; it is cut to the %g s that they cover",
                        n + 1, frames->items[n].duration_s);
        else if (frames->items[n].overhangs)
            log_warning("frame %d lies outside the data", n + 1);
}

void frames_describe(const struct settings *settings, const struct frames *frames,
                     void (*print)(const char *format, ...))
{
    if (frames->decay_corrected)
        print("decay: half-life %g s, corrected to %g s after time zero",
              frames->tracer.half_life_s, settings->corrections.decay_time_s);
    if (frames->suv_per_bq_per_ml > 0)
        print("SUV: %.6g g/mL for each Bq/mL", frames->suv_per_bq_per_ml);
}

int frame_record(const struct frame *frame, json_t *entry, struct error *err)
{
    if (json_object_update_new(entry,
                               json_pack("{s:f, s:f, s:f, s:f}", "Start", frame->start_s,
                                         "Duration", frame->duration_s, "DecayFactor",
                                         frame->decay_factor, "Exposure", frame->exposure_s)))
        return error_failure(err, "out of memory");
    return 0;
}
