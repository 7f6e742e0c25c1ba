#include "app/study/frames.h"

static int cut_events(const struct settings *settings, const struct scan *scan,
                      struct frames *frames, struct error *err)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const struct number_list *durations_s = &settings->frames.durations_s;
    const bool placed = settings_given(settings, &settings->frames.start_s);
    double start_s = placed ? settings->frames.start_s : (double)summary->start_ms / 1e3;

    if (!summary->has_times && (placed || durations_s->count > 0))
        return settings_error(
            settings, placed ? (const void *)&settings->frames.start_s : durations_s, err,
            "the events of %s have no times; add them as a fourth column", settings->data.prompts);
    for (int n = 0; n < frames->count; n++) {
        struct frame *frame = &frames->items[n];
        struct listmode_selection *selection = NULL;

        frame->start_s = start_s;
        frame->start_ms = llround(1e3 * start_s);
        start_s += durations_s->count > 0 ? durations_s->values[n] : 0;
        frame->end_ms = durations_s->count > 0 ? llround(1e3 * start_s)
                                               : max_int64(summary->end_ms, frame->start_ms);

        const int64_t recorded_ms = min_int64(frame->end_ms, summary->end_ms) -
                                    max_int64(frame->start_ms, summary->start_ms);
        frame->duration_s = (double)max_int64(recorded_ms, 0) / 1e3;
        if (listmode_select(scan->events, EVENT_PROMPT, frame->start_ms, frame->end_ms, &selection,
                            err))
            return -1;
        frame->events = listmode_selection_count(selection);
        listmode_selection_destroy(selection);
    }
    return 0;
}

int frames_cut(struct settings *settings, const struct scan *scan, struct pool *pool,
               struct frames *frames, struct error *err)
{
    const double calibration = settings->corrections.calibration;

    frames->count = max_int(1, settings->frames.durations_s.count);
    frames->items = pool_host(pool, frames->count, sizeof *frames->items, err);
    if (!frames->items || (scan->events && cut_events(settings, scan, frames, err)))
        return -1;
    if (!scan->events) {
        frames->items[0].start_s = scan->header.acquisition.start_s;
        frames->items[0].duration_s = scan->header.acquisition.duration_s;
    }
    for (int n = 0; n < frames->count; n++) {
        struct frame *frame = &frames->items[n];
        const bool timed = frame->duration_s > 0 && scan->convention != LINES_STIR;

        frame->scale = (timed ? frame->duration_s : 1) / (calibration > 0 ? calibration : 1);
    }
    frames->units = calibration > 0 ? "Bq/mL" : "arbitrary";
    return 0;
}
