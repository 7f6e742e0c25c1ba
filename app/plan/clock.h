/* The study's one clock. Headers, time tags, beds and the `study` keys each say something about
 * time; here they are put on one scale, the seconds after time zero, or refused. */
#pragma once

#include "app/plan/planning.h"
#include "recon/study/frame.h"

struct scan_clock {
    /* On the clock of the events; zeros for a sinogram. */
    struct interval recorded;
    int64_t origin_ms;      /* the moment that is `start_s` */
    int64_t frames_zero_ms; /* from which frames.start_s counts */

    double start_s;    /* after time zero */
    double duration_s; /* from then until the data end; 0 if that is not known */

    bool has_time_zero;
    double time_zero_s; /* as a time of day, since midnight */
};

/* Two times agree if the activity changes by under 1 % between them. The half-life may be 0. */
static inline double clock_tolerance_s(double half_life_s)
{
    return half_life_s > 0 ? half_life_s * log2(1.01) : 60;
}

struct scan;

/* Fills the clock and the tracer of every scan of a study. */
int clock_plan(const struct planning *planning, struct scan *scans, int count, struct error *err);

/* Fills a scan's clock but for its start, from its own data, its stated duration and its tracer. */
int clock_read_recording(const struct planning *planning, struct scan *scan, struct error *err);
