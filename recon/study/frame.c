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

/* In seconds at the activity of the frame's start. */
static double decays_in(const struct frame *frame, double half_life_s, struct interval time)
{
    const double duration_s = (double)(time.end_ms - time.start_ms) / 1e3;
    const double start_s = (double)(time.start_ms - frame->start_ms) / 1e3;

    return duration_s * (half_life_s > 0 ? decay_frame_mean(half_life_s, start_s, duration_s) : 1);
}

void frame_lose_gaps(struct frame *frame, const struct quantitation *q, const struct interval *gaps,
                     int64_t gap_count)
{
    const struct interval whole = {frame->start_ms, frame->end_ms};
    int64_t lost_ms = 0;

    for (int64_t n = 0; n < gap_count && gaps[n].start_ms < whole.end_ms; n++) {
        const struct interval lost = {max_int64(gaps[n].start_ms, whole.start_ms),
                                      min_int64(gaps[n].end_ms, whole.end_ms)};

        if (lost.end_ms <= lost.start_ms)
            continue;
        lost_ms += lost.end_ms - lost.start_ms;
        frame->lost_share +=
            decays_in(frame, q->half_life_s, lost) / decays_in(frame, q->half_life_s, whole);
    }
    frame->lost_s = (double)lost_ms / 1e3;
    if (lost_ms > 0 && lost_ms == whole.end_ms - whole.start_ms) {
        frame->duration_s = frame->lost_share = 0;
        frame->overhangs = true;
    }
}

void frame_scale(struct frame *frame, const struct quantitation *q, double dead_time)
{
    const double counted_s = q->timed && frame->duration_s > 0 ? frame->duration_s : 1;

    frame->dead_time_factor = dead_time;
    frame->decay_factor = 1;
    if (q->half_life_s > 0 && !frame_is_empty(frame, q))
        frame->decay_factor = 1 / decay_frame_mean(q->half_life_s, frame->start_s - q->decay_time_s,
                                                   frame->duration_s);
    frame->exposure_s = counted_s * (1 - frame->lost_share) * q->branching_ratio /
                        (frame->decay_factor * dead_time);
    frame->scale = frame->exposure_s / q->calibration * (q->thinned_to > 0 ? q->thinned_to : 1);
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
