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

int event_checks_run(const struct planning *planning, const struct scan *scan, struct error *err)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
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

    const int rc = check_tof_sign(planning->settings, scan, prompts, err);
    listmode_selection_destroy(prompts);
    *passed = rc == 0 ? key : 0;
    return rc;
}
