#include "app/plan/frames.h"

#include "app/plan/scan.h"
#include "recon/corrections/decay.h"

static const double simulated_duration_s = 60;
/* Further from the reference, a frame's scale would leave the range of a float. */
static const double most_half_lives = 40;

static void cut_windows(const struct settings *settings, struct interval recorded,
                        struct frames *frames)
{
    const struct frames_settings *given = &settings->frames;
    const double start_s = settings_given(settings, &given->start_s)
                               ? given->start_s
                               : (double)recorded.start_ms / 1e3;

    frames_cut(given->durations_s.values, given->durations_s.count, start_s, recorded,
               frames->items);
}

int64_t frames_first_ms(const struct scan *scan)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    /* Without time tags, nothing marks the seconds before a bolus arrives. Rounding may put the
     * last event at the very end. */
    const bool from_zero = !scan->header.has_time_tags && summary->start_ms > 0 &&
                           summary->end_ms - 1 <= llround(1e3 * scan->stated_duration_s);

    return from_zero ? 0 : summary->start_ms;
}

static int cut_events(const struct settings *settings, struct scan *scan, struct error *err)
{
    struct frames *frames = &scan->frames;
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const struct number_list *durations_s = &settings->frames.durations_s;
    const bool placed = settings_given(settings, &settings->frames.start_s);
    const int64_t stated_ms = llround(1e3 * scan->stated_duration_s);
    const int64_t first_ms = frames_first_ms(scan);

    if (!summary->has_times && (placed || durations_s->count > 0))
        return settings_error(
            settings, placed ? (const void *)&settings->frames.start_s : durations_s, err,
            "the events of %s have no times; %s", scan->paths[ROLE_PROMPTS],
            scan->header.pairs ? "a histogram is one frame" : "add them as a fourth column");
    cut_windows(settings,
                (struct interval){first_ms, stated_ms > 0 ? first_ms + stated_ms : summary->end_ms},
                frames);
    frames->quantitation.timed = summary->has_times || stated_ms > 0;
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

static int find_times(const struct settings *settings, struct scan *scan, struct error *err)
{
    struct frames *frames = &scan->frames;
    const struct acquisition *header = &scan->header.acquisition;
    const double stated_s = scan->stated_duration_s;

    if (settings->command == SETTINGS_FOR_SIMULATE) {
        const double end_s =
            settings->frames.start_s + (stated_s > 0 ? stated_s : simulated_duration_s);
        const bool framed = settings->frames.durations_s.count > 0;

        cut_windows(settings, (struct interval){0, framed ? INT64_MAX : llround(1e3 * end_s)},
                    frames);
        frames->quantitation.timed = true;
    } else if (!scan->events) {
        frames->items[0].duration_s = stated_s > 0 ? stated_s : header->duration_s;
        frames->quantitation.timed = frames->items[0].duration_s > 0;
    } else if (cut_events(settings, scan, err)) {
        return -1;
    }
    for (int n = 0; n < frames->count; n++)
        frames->items[n].start_s += settings->study.scan_start_s + header->start_s;
    frames->quantitation.timed &= !scan->convention.ignores_time;
    return 0;
}

static int choose_decay(struct settings *settings, struct scan *scan, struct error *err)
{
    struct frames *frames = &scan->frames;
    struct corrections_settings *corrections = &settings->corrections;
    const double half_life_s = frames->tracer.half_life_s;

    if (!settings_given(settings, &corrections->decay)) {
        corrections->decay = half_life_s > 0 && !scan->convention.ignores_time;
        settings_resolved(settings, &corrections->decay);
    }
    if (!corrections->decay)
        return 0;
    if (!(half_life_s > 0))
        return settings_error(settings, &corrections->decay, err,
                              "the data do not name their isotope; set study.isotope");
    frames->quantitation.half_life_s = half_life_s;
    for (int n = 0; n < frames->count; n++) {
        const struct frame *frame = &frames->items[n];
        const double half_lives = fabs(frame->start_s - corrections->decay_time_s) / half_life_s;

        if (half_lives > most_half_lives && !frame_is_empty(frame, &frames->quantitation))
            return settings_error(settings, &corrections->decay_time_s, err,
                                  "frame %d starts at %g s, which is %.0f half-lives from this "
                                  "time; check it, study.isotope and study.scan_start_s",
                                  n + 1, frame->start_s, half_lives);
    }
    return 0;
}

/* NULL if nothing. */
static const char *lacking_for_suv(const struct settings *settings, const struct frames *frames)
{
    if (!(settings->corrections.calibration > 0) && settings->command == SETTINGS_FOR_RUN)
        return "corrections.calibration";
    if (!frames->quantitation.timed)
        return "data.duration_s, and projector.convention = \"physical\"";
    if (!frames_correct_decay(frames))
        return "study.isotope and corrections.decay";
    if (!(frames->tracer.injected_mbq > 0))
        return "study.injected_mbq";
    return settings->study.weight_kg > 0 ? NULL : "study.weight_kg";
}

static int choose_units(const struct settings *settings, struct frames *frames, struct error *err)
{
    const struct tracer *tracer = &frames->tracer;
    const char *lacking = lacking_for_suv(settings, frames);

    frames->units =
        settings->corrections.calibration > 0 && frames->quantitation.timed ? "Bq/mL" : "arbitrary";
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

int frames_plan(const struct planning *planning, struct scan *scan, struct error *err)
{
    struct settings *settings = planning->settings;
    const struct corrections_settings *corrections = &settings->corrections;
    const struct number_list *dead_time = &corrections->dead_time;
    struct frames *frames = &scan->frames;

    frames->count = max_int(1, settings->frames.durations_s.count);
    frames->items = pool_host(planning->pool, frames->count, sizeof *frames->items, err);
    if (!frames->items ||
        tracer_identify(settings, &scan->header.acquisition, &frames->tracer, err))
        return -1;

    const double branching_ratio =
        scan->convention.ignores_time ? 0 : frames->tracer.branching_ratio;
    frames->quantitation = (struct quantitation){
        .decay_time_s = corrections->decay_time_s,
        .branching_ratio = branching_ratio > 0 ? branching_ratio : 1,
        .calibration = corrections->calibration > 0 ? corrections->calibration : 1};
    if (find_times(settings, scan, err) || choose_decay(settings, scan, err))
        return -1;
    if (choose_units(settings, frames, err))
        return -1;
    for (int n = 0; n < frames->count; n++) {
        const int factor = min_int(scan->bed * frames->count + n, dead_time->count - 1);
        struct frame *frame = &frames->items[n];
        const struct live_time *live = scan_live_time(settings, scan);
        const double measured =
            live ? live_time_frame_factor(live, frame->start_ms, frame->end_ms) : 1;

        frame_scale(frame, &frames->quantitation,
                    factor < 0 ? measured : dead_time->values[factor]);
    }
    return 0;
}
