/* List-mode files, and the settings that bin them. */
#include "app/checks/checks.h"

/* Without time tags, nothing in the file says what unit its times have. */
void check_event_times(const struct facts *facts, struct diagnostics *out)
{
    const struct scan *scan = facts->scan;

    if (!scan->events || scan->header.has_time_tags || !listmode_summary(scan->events)->has_times)
        return;

    const double span_s = listmode_span_s(listmode_summary(scan->events));
    const double stated_s = scan->stated_duration_s;
    /* An hour in seconds reads as 3.6 s, and a minute in microseconds as 17 hours. */
    const bool unusual =
        span_s > 12 * 3600 || (span_s < 5 && facts->settings->corrections.calibration > 0);
    const char *path = scan->paths[ROLE_PROMPTS];
    if (stated_s > 0 && span_s > 1.01 * stated_s + 0.001)
        diagnostics_warn(
            out, "events-outlast-duration", "data.duration_s",
            "the events of %s span %g s, but only the %g s that are given as their duration "
            "are used; times must be in ms. If they are, correct or remove that setting",
            path, span_s, stated_s);
    else if (stated_s == 0 && unusual)
        diagnostics_warn(
            out, "event-time-unit", "data.duration_s",
            "the events of %s span %g s; times must be in ms. If they are, confirm that as "
            "data.duration_s, or as the bed's duration_s",
            path, span_s);
    else if (span_s < stated_s / 100 && facts->settings->frames.durations_s.count > 0)
        diagnostics_warn(out, "events-short-of-duration", "data.duration_s",
                         "the events of %s span only %g s of data.duration_s; times must be in ms",
                         path, span_s);
}

/* A scan lasts from its least time tag to its greatest, so either fault gives a wrong activity. */
void check_time_tags(const struct facts *facts, struct diagnostics *out)
{
    if (!facts->scan->events)
        return;

    const char *path = facts->scan->paths[ROLE_PROMPTS];
    const struct listmode_summary *summary = listmode_summary(facts->scan->events);
    const int64_t noticeable_ms = max_int64(1000, (summary->end_ms - summary->start_ms) / 200);
    if (-summary->steps.least_ms > noticeable_ms)
        diagnostics_warn(
            out, "time-runs-back", "data.prompts",
            "the time tags of %s run back by %g s, as in files that were joined, so the "
            "duration is too short and the activity too high; reconstruct each part on its own",
            path, (double)-summary->steps.least_ms / 1e3);
    if (summary->steps.most_ms > noticeable_ms)
        diagnostics_warn(
            out, "time-gap", "data.prompts",
            "the time tags of %s skip %g s; if the events of that time are lost too, the "
            "activity is too low. Choose frames that leave the gap out",
            path, (double)summary->steps.most_ms / 1e3);
}

void check_tof_column(const struct facts *facts, struct diagnostics *out)
{
    const struct scan *scan = facts->scan;

    if (!scan->events || scan->header.has_binning || scan->tof.bins <= 1)
        return;

    const struct listmode_summary *summary = listmode_summary(scan->events);
    if (summary->max_tof_bin == 0 && summary->events[EVENT_PROMPT] > 0)
        diagnostics_warn(
            out, "tof-filler", "tof.bins",
            "every event in %s is in TOF bin 0, which draws the activity to the middle; "
            "if that column is only a filler, set tof.bins = 0",
            scan->paths[ROLE_PROMPTS]);
}

/* Not refused, so that one config can be run in both modes and with either kind of scanner. */
void check_binning(const struct facts *facts, struct diagnostics *out)
{
    const struct settings *settings = facts->settings;
    const struct data_settings *data = &settings->data;

    if (facts->scan->listmode && (data->span > 1 || data->view_mashing > 1))
        diagnostics_note(out, "binning-unused", "data.mode",
                         "data.span and data.view_mashing have no effect in list mode");
    if (!scan_has_sinograms(facts->scan) && (settings_given(settings, &data->max_ring_difference) ||
                                             settings_given(settings, &data->tangential_bins)))
        diagnostics_warn(
            out, "limits-unused", "data.sensitivity",
            "data.max_ring_difference and data.tangential_bins have no effect on a table "
            "of crystals; say which pairs are recorded with scanner.coincidence");
}
