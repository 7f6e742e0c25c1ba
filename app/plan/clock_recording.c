/* How long one scan was recorded, and which moment of its events is its start. */
#include "app/plan/contradiction.h"
#include "app/plan/scan.h"

/* Tags that step back by less are only out of order. */
static const int64_t jitter_ms = 10;

static const void *duration_field(const struct settings *settings)
{
    return settings->beds.count > 0 ? (const void *)&settings->beds : &settings->data.duration_s;
}

static int read_sinogram(const struct settings *settings, struct scan *scan, struct error *err)
{
    const double stated_s = scan->stated_duration_s;
    const double recorded_s = scan->header.acquisition.duration_s;

    scan->clock.duration_s = stated_s > 0 ? stated_s : recorded_s;
    if (stated_s == 0 || recorded_s == 0 || fabs(stated_s / recorded_s - 1) <= 0.01)
        return 0;
    return contradiction(settings, duration_field(settings), FACT_DURATION, err,
                         "the duration is given as %g s, but %s has %g s; remove the setting",
                         stated_s, scan->paths[ROLE_PROMPTS], recorded_s);
}

/* A header may choose a part of its events. If they reach beyond it and yet do not fill it, the two
 * are on different clocks. Some converters give all events one time, which does for one frame. */
static int check_stamps(const struct settings *settings, const struct scan *scan, struct error *err)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const struct interval stamped = summary->stamped;
    const int64_t span_ms = summary->end_ms - summary->start_ms, slack_ms = 1 + span_ms / 100;
    const int64_t stamped_ms = stamped.end_ms - stamped.start_ms;
    const int64_t inside_ms =
        min_int64(stamped.end_ms, summary->end_ms) - max_int64(stamped.start_ms, summary->start_ms);
    const bool misfits =
        inside_ms <= 0 || (stamped_ms - inside_ms > slack_ms && span_ms - inside_ms > slack_ms);
    const bool is_framed = settings->frames.durations_s.count > 0 ||
                           settings_given(settings, &settings->frames.start_s) ||
                           scan->stated_duration_s > 0;

    if (summary->events[EVENT_PROMPT] < 100)
        return 0;
    if (!misfits && stamped_ms < 100 * span_ms && !(is_framed && 100 * stamped_ms < span_ms))
        return 0;
    return settings_error(settings, &settings->data.prompts, err,
                          "the events of %s have times from %.10g to %.10g s, but its header has "
                          "the scan from %.10g to %.10g s; correct the header's start and "
                          "duration, or write the events' times in ms on that clock",
                          scan->paths[ROLE_PROMPTS], (double)stamped.start_ms / 1e3,
                          (double)stamped.end_ms / 1e3, (double)summary->start_ms / 1e3,
                          (double)summary->end_ms / 1e3);
}

/* A stated duration can take the first part of the tags, but cannot add to them. */
static int read_tags(const struct planning *planning, struct scan *scan, struct error *err)
{
    const struct settings *settings = planning->settings;
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const double stated_s = scan->stated_duration_s, span_s = listmode_span_s(summary);
    struct scan_clock *clock = &scan->clock;

    if (summary->steps.least_ms < -jitter_ms)
        return settings_error(settings, &settings->data.prompts, err,
                              "the time tags of %s run back by %g s, as in files that were joined "
                              "or damaged; reconstruct each of the original files on its own",
                              scan->paths[ROLE_PROMPTS], (double)-summary->steps.least_ms / 1e3);
    if (!summary->counts_from_study && check_stamps(settings, scan, err))
        return -1;
    /* Time zero is the first tag. Only beds need to know how long after the study's start it is. */
    if (summary->counts_from_study && settings->beds.count > 0)
        scan->header.acquisition.start_s += (double)summary->start_ms / 1e3;
    else if (summary->counts_from_study)
        scan->header.acquisition.injection_s -= (double)summary->start_ms / 1e3;
    clock->origin_ms = clock->frames_zero_ms = summary->start_ms;
    clock->recorded = (struct interval){summary->start_ms, summary->end_ms};
    if (stated_s > 0 && stated_s <= 1.001 * span_s)
        clock->recorded.end_ms = summary->start_ms + llround(1e3 * stated_s);
    return 0;
}

/* Without time tags, nothing in the file says what unit its times have. */
static int check_time_unit(const struct settings *settings, const struct scan *scan,
                           struct error *err)
{
    const double span_s = listmode_span_s(listmode_summary(scan->events));
    const double stated_s = scan->stated_duration_s;
    const double framed_s = number_list_sum(&settings->frames.durations_s);
    const char *path = scan->paths[ROLE_PROMPTS];
    /* An hour in seconds reads as 3.6 s, and a minute in microseconds as 17 hours. */
    const bool is_unusual =
        span_s > 12 * 3600 || (span_s < 5 && settings->corrections.calibration > 0);

    if (stated_s > 0 && span_s > 1.01 * stated_s + 0.001)
        return settings_error(settings, duration_field(settings), err,
                              "the events of %s span %g s, but their duration is given as %g s; "
                              "times must be in ms. To take a part of the events, use `frames`",
                              path, span_s, stated_s);
    if (framed_s > 0 && span_s < stated_s / 100)
        return settings_error(settings, duration_field(settings), err,
                              "the events of %s span only %g s of the %g s that are given as their "
                              "duration; times must be in ms",
                              path, span_s, stated_s);
    if (stated_s == 0 && is_unusual && fabs(framed_s / span_s - 1) > 0.1)
        return settings_error(settings, duration_field(settings), err,
                              "the events of %s span %g s; times must be in ms. If they are, "
                              "confirm that as data.duration_s, or as the bed's duration_s",
                              path, span_s);
    return 0;
}

/* The scan starts with its first event, unless the settings speak of the events' own clock. */
static int read_timed_events(const struct settings *settings, struct scan *scan, struct error *err)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const struct study_settings *study = &settings->study;
    const int64_t stated_ms = llround(1e3 * scan->stated_duration_s);
    /* Nothing marks the seconds before a bolus arrives. Rounding may put the last event at the very
     * end. */
    const bool from_zero = summary->start_ms > 0 && summary->end_ms - 1 <= stated_ms;
    const int64_t first_ms = from_zero ? 0 : summary->start_ms;
    const bool is_bed = settings->beds.count > 0;
    const bool on_own_clock = settings_given(settings, &settings->frames.start_s) ||
                              settings_given(settings, &settings->corrections.decay_time_s);
    const bool counts_from_start = settings_given(settings, &study->scan_start_s) ||
                                   settings_given(settings, &study->injection_start_s) ||
                                   study->injection_time;
    const double half_life_s = scan->frames.tracer.half_life_s;

    scan->clock.recorded =
        (struct interval){first_ms, stated_ms > 0 ? first_ms + stated_ms : summary->end_ms};
    scan->clock.origin_ms = on_own_clock && !is_bed ? 0 : first_ms;
    if (check_time_unit(settings, scan, err))
        return -1;
    if (counts_from_start && !on_own_clock && !is_bed && stated_ms == 0 && half_life_s > 0 &&
        (double)first_ms / 1e3 > clock_tolerance_s(half_life_s))
        return settings_error(settings, &settings->frames.start_s, err,
                              "the first event of %s comes at %.10g s. If the scan began at 0 on "
                              "that clock, set this to %.10g; if it began with that event, set "
                              "data.duration_s = %.10g",
                              scan->paths[ROLE_PROMPTS], (double)first_ms / 1e3,
                              (double)first_ms / 1e3, listmode_span_s(summary));
    return 0;
}

int clock_read_recording(const struct planning *planning, struct scan *scan, struct error *err)
{
    struct scan_clock *clock = &scan->clock;

    if (!scan->events)
        return read_sinogram(planning->settings, scan, err);
    if (!listmode_summary(scan->events)->has_times)
        clock->recorded.end_ms = llround(1e3 * scan->stated_duration_s);
    else if (scan->header.has_time_tags ? read_tags(planning, scan, err)
                                        : read_timed_events(planning->settings, scan, err))
        return -1;
    clock->duration_s = (double)(clock->recorded.end_ms - clock->origin_ms) / 1e3;
    return 0;
}
