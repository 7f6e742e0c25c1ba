#include "app/plan/frames.h"

#include "app/plan/detectors.h"
#include "recon/corrections/decay.h"

static const double simulated_duration_s = 60;
/* Further from the reference, a frame's scale would leave the range of a float. */
static const double most_half_lives = 40;

static void cut_windows(const struct settings *settings, struct interval recorded,
                        struct scan *scan)
{
    const struct frames_settings *given = &settings->frames;
    const double start_s = settings_given(settings, &given->start_s)
                               ? given->start_s + (double)scan->clock.frames_zero_ms / 1e3
                               : (double)recorded.start_ms / 1e3;

    frames_cut(given->durations_s.values, given->durations_s.count, start_s, recorded,
               scan->frames.items);
}

static int cut_events(const struct settings *settings, struct scan *scan, struct error *err)
{
    struct frames *frames = &scan->frames;
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const struct number_list *durations_s = &settings->frames.durations_s;
    const bool placed = settings_given(settings, &settings->frames.start_s);
    const struct interval recorded = scan->clock.recorded;
    bool has_data = !placed;

    if (!summary->has_times && (placed || durations_s->count > 0))
        return settings_error(
            settings, placed ? (const void *)&settings->frames.start_s : durations_s, err,
            "the events of %s have no times; %s", scan->paths[ROLE_PROMPTS],
            scan->header.pairs ? "a histogram is one frame" : "add them as a fourth column");
    cut_windows(settings, recorded, scan);
    for (int n = 0; n < frames->count; n++) {
        struct frame *frame = &frames->items[n];
        struct listmode_selection *selection = NULL;

        if (listmode_select(scan->events, EVENT_PROMPT, frame->start_ms, frame->end_ms, &selection,
                            err))
            return -1;
        frame->events = listmode_selection_count(selection);
        listmode_selection_destroy(selection);
        has_data |= frame->duration_s > 0;
    }
    if (!has_data && settings->beds.count == 0)
        return settings_error(settings, &settings->frames.start_s, err,
                              "no frame lies within the data, which last from %.10g to %.10g s",
                              (double)(recorded.start_ms - scan->clock.frames_zero_ms) / 1e3,
                              (double)(recorded.end_ms - scan->clock.frames_zero_ms) / 1e3);
    return 0;
}

static int find_times(const struct settings *settings, struct scan *scan, struct error *err)
{
    struct frames *frames = &scan->frames;
    const struct scan_clock *clock = &scan->clock;
    const bool simulates = settings->command == SETTINGS_FOR_SIMULATE;

    if (simulates) {
        const double end_s = settings->frames.start_s +
                             (clock->duration_s > 0 ? clock->duration_s : simulated_duration_s);
        const bool framed = settings->frames.durations_s.count > 0;

        cut_windows(settings, (struct interval){0, framed ? INT64_MAX : llround(1e3 * end_s)},
                    scan);
    } else if (!scan->events) {
        frames->items[0].duration_s = clock->duration_s;
    } else if (cut_events(settings, scan, err)) {
        return -1;
    }
    for (int n = 0; n < frames->count; n++)
        frames->items[n].start_s =
            clock->start_s + (double)(frames->items[n].start_ms - clock->origin_ms) / 1e3;
    frames->quantitation.timed =
        (simulates || clock->duration_s > 0) && !scan->convention.ignores_time;
    return 0;
}

static int choose_decay(struct settings *settings, struct scan *scan, struct error *err)
{
    struct frames *frames = &scan->frames;
    struct corrections_settings *corrections = &settings->corrections;
    const double half_life_s = frames->tracer.half_life_s;

    if (!settings_given(settings, &corrections->decay)) {
        if (half_life_s == 0 && corrections->calibration > 0 && frames->quantitation.timed &&
            settings->beds.count > 1 && settings->command == SETTINGS_FOR_RUN)
            return settings_error(settings, &settings->study.isotope, err,
                                  "the data do not name their isotope, so the Bq/mL of the "
                                  "beds would differ by their decay; set this, or "
                                  "corrections.decay = false");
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
    if (!(settings->study.weight_kg > 0))
        return "study.weight_kg";
    return frames->tracer.has_injection
               ? NULL
               : "the time of injection, which the data do not give: study.injection_time or "
                 "study.injection_start_s";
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
    struct frames *frames = &scan->frames;

    frames->count = max_int(1, settings->frames.durations_s.count);
    frames->items = pool_host(planning->pool, frames->count, sizeof *frames->items, err);
    if (!frames->items)
        return -1;

    const double branching_ratio =
        scan->convention.ignores_time ? 0 : frames->tracer.branching_ratio;
    frames->quantitation = (struct quantitation){
        .decay_time_s = corrections->decay_time_s,
        .branching_ratio = branching_ratio > 0 ? branching_ratio : 1,
        .calibration = corrections->calibration > 0 ? corrections->calibration : 1,
        .thinned_to = settings->command == SETTINGS_FOR_RUN ? settings->data.thin.fraction : 0};
    if (find_times(settings, scan, err) || choose_decay(settings, scan, err))
        return -1;
    if (choose_units(settings, frames, err))
        return -1;
    for (int n = 0; n < frames->count && scan->events; n++)
        frame_lose_gaps(&frames->items[n], &frames->quantitation,
                        listmode_summary(scan->events)->gaps,
                        listmode_summary(scan->events)->gap_count);
    if (detectors_plan_dead_time(planning, scan, err))
        return -1;
    for (int n = 0; n < frames->count; n++)
        frame_scale(&frames->items[n], &frames->quantitation, frames->items[n].dead_time_factor);
    return 0;
}
