#include "recon/study/frame.h"

#include "recon/corrections/decay.h"

void frames_cut(const double *durations_s, int count, double start_s, struct interval recorded,
                struct frame *frames)
{
    for (int n = 0; n < max_int(1, count); n++) {
        struct frame *frame = &frames[n];
        const int64_t start_ms = llround(1e3 * start_s);

        start_s += count > 0 ? durations_s[n] : 0;
        const int64_t end_ms = count > 0 ? llround(1e3 * start_s) : recorded.end_ms;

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

void frame_scale(struct frame *frame, const struct quantitation *q, double dead_time)
{
    const double counted_s = q->timed && frame->duration_s > 0 ? frame->duration_s : 1;

    frame->decay_factor = 1;
    if (q->half_life_s > 0 && !frame_is_empty(frame, q))
        frame->decay_factor = 1 / decay_frame_mean(q->half_life_s, frame->start_s - q->decay_time_s,
                                                   frame->duration_s);
    frame->exposure_s = counted_s * q->branching_ratio / (frame->decay_factor * dead_time);
    frame->scale = frame->exposure_s / q->calibration;
}

void frame_join(struct frame *span, const struct frame *frame)
{
    if (span->exposure_s == 0)
        *span = (struct frame){.start_s = frame->start_s, .decay_factor = 1};

    const double end_s = fmax(span->start_s + span->duration_s, frame->start_s + frame->duration_s);
    span->start_s = fmin(span->start_s, frame->start_s);
    span->duration_s = end_s - span->start_s;
    span->events += frame->events;
    span->exposure_s += frame->exposure_s;
}

/* Randoms and scatter follow the prompts more closely than they follow the clock. */
double frame_background_share(const struct frame *frame, int frame_count, int64_t scan_events,
                              double file_duration_s)
{
    const bool of_whole_scan = frame_count > 1 || file_duration_s > 1.01 * frame->duration_s;

    return of_whole_scan && frame->events < scan_events
               ? (double)frame->events / (double)scan_events
               : 1;
}

double frames_even_step_s(const struct frame *frames, int count)
{
    const double step_s = count > 1 ? frames[1].start_s - frames[0].start_s : 0;

    /* Times are rounded to milliseconds, and the last event falls a little short of the end. */
    for (int n = 1; n < count; n++)
        if (fabs(frames[n].start_s - frames[n - 1].start_s - step_s) > 0.0015 ||
            fabs(frames[n].duration_s - frames[0].duration_s) > 0.0015 + 1e-3 * step_s)
            return 0;
    return step_s;
}
