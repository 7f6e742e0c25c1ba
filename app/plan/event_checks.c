#include "app/plan/event_checks.h"

#include "recon/study/tof_sign.h"

/* A filler would draw the activity to the middle of every line. A few events may agree by chance.
 */
static int check_tof_column(const struct settings *settings, const struct scan *scan,
                            struct error *err)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const int64_t least_events = 100;

    if (scan->tof.bins <= 1 || !summary->has_one_tof_bin ||
        summary->events[EVENT_PROMPT] < least_events)
        return 0;
    return settings_error(
        settings, &settings->tof.bins, err,
        "all events of %s are in one TOF bin, so they have no time of flight; set tof.bins = 0",
        scan->paths[ROLE_PROMPTS]);
}

static void read_events(const void *selection, int64_t first, int64_t count, struct event *events)
{
    listmode_read(selection, first, count, events, NULL);
}

/* Writers disagree about the sign. The events of a CASToR histogram are no fair sample. */
static int check_tof_sign(const struct settings *settings, const struct scan *scan,
                          const struct listmode_selection *prompts, struct error *err)
{
    const struct event_reader reader = {listmode_selection_count(prompts), read_events, prompts};
    const struct tof recorded = {.bin_mm = (float)(settings->tof.bin_ps * TOF_MM_PER_PS),
                                 .sigma_mm = scan->tof.sigma_mm};
    bool reversed = false;

    if (scan->tof.bins <= 1 || settings_given(settings, &settings->tof.reversed) ||
        (scan->header.pairs && !listmode_summary(scan->events)->has_times))
        return 0;
    if (tof_sign_test(&scan->model.geometry, scan->header.pairs ? &scan->header.tof : &recorded,
                      &reader, &reversed, err))
        return -1;
    if (!reversed)
        return 0;
    return settings_error(settings, &settings->tof.reversed, err,
                          "the events of %s agree far better with the opposite sign of their "
                          "time of flight, as some converters write it; set this to true, or "
                          "to false to keep the format's sign",
                          scan->paths[ROLE_PROMPTS]);
}

/* Rows may come in any order. But a few runs in order, each over the same time, are more often
 * scans that were joined than the shares of one scan. */
static void check_joins(const struct scan *scan, const struct listmode_selection *prompts,
                        struct diagnostics *diagnostics)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const int64_t count = listmode_selection_count(prompts), samples = 64;
    int64_t rise_ms = 0;
    int32_t last_ms = 0;
    int runs = 1;

    if (!summary->has_times || scan->header.has_time_tags || scan->header.pairs ||
        count < samples || summary->end_ms - summary->start_ms > INT32_MAX)
        return;
    for (int64_t n = 0; n < samples && runs <= 6; n++) {
        struct event event;
        int32_t time_ms = 0;

        listmode_read_timed(prompts, n * (count - 1) / (samples - 1), 1, &event, NULL, &time_ms);
        runs += n > 0 && time_ms < last_ms;
        rise_ms += n > 0 && time_ms > last_ms ? time_ms - last_ms : 0;
        last_ms = time_ms;
    }
    if (runs <= 6 && (double)rise_ms > 1.1e3 * listmode_span_s(summary))
        diagnostics_doubt(diagnostics, "events-joined", "data.prompts",
                          "the times of %s start over, as in %d scans that were joined, so their "
                          "activities would add up; reconstruct each on its own, or add its start "
                          "to its times",
                          scan->paths[ROLE_PROMPTS], runs);
}

int event_checks_run(const struct planning *planning, const struct scan *scan, struct error *err)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const struct diagnostic *before = planning->diagnostics->last;
    const uint64_t key = settings_fingerprint(planning->settings, STAGE_DATA);
    uint64_t *passed = &planning->events->checked_keys[scan->bed];
    struct listmode_selection *prompts = NULL;

    if (*passed == key)
        return 0;
    if (check_tof_column(planning->settings, scan, err) ||
        listmode_select(scan->events, EVENT_PROMPT,
                        summary->has_times ? summary->start_ms : INT64_MIN, INT64_MAX, &prompts,
                        err))
        return -1;
    check_joins(scan, prompts, planning->diagnostics);

    const int rc = check_tof_sign(planning->settings, scan, prompts, err);
    listmode_selection_destroy(prompts);
    *passed = rc == 0 && planning->diagnostics->last == before ? key : 0;
    return rc;
}
