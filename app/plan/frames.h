/* The time frames of a scan and the units of its image, from the settings and the header. */
#pragma once

#include "app/plan/planning.h"
#include "app/plan/tracer.h"
#include "recon/study/frame.h"

struct frames {
    struct frame *items;
    int count;
    struct tracer tracer;
    struct quantitation quantitation;
    double suv_per_bq_per_ml;                          /* 0 if that is not known */
    bool has_singles, uses_singles, has_live_patterns; /* for dead time */
    const char *calibration_source;                    /* NULL without a factor */
    const char *units;                                 /* of the image */
};

static inline bool frames_correct_decay(const struct frames *frames)
{
    return frames->quantitation.half_life_s > 0;
}

struct scan;

/* Fills scan->frames, after clock_plan. A scan that is to be simulated lasts until its last frame
 * ends. */
int frames_plan(const struct planning *planning, struct scan *scan, struct error *err);
