/* A time frame of a scan, and the scale that turns its activity into counts. */
#pragma once

#include "core/portable.h"

/* On the clock of the events. */
struct interval {
    int64_t start_ms, end_ms;
};

struct live_shares;

struct frame {
    int64_t start_ms, end_ms; /* the window of its events */
    int64_t events;           /* its prompts; 0 for a sinogram */
    double start_s;           /* of what was recorded of it, after time zero */
    double duration_s;        /* likewise; 0 if that is nothing, or not known */
    bool overhangs;           /* the window reaches beyond what was recorded */
    double lost_s;            /* of the duration, in gaps of the recording */
    double lost_share;        /* of the decays, in those gaps */
    double dead_time_factor;  /* which corrects it */
    double decay_factor;      /* which corrects it; 1 without decay correction */
    double exposure_s;        /* the duration with decay, branching ratio and dead time */
    double scale;             /* of recon/model/model.h */

    /* How dead time varies over the detectors; NULL if it does not. Frames with the same index
     * have the same pattern. */
    const struct live_shares *live_pattern;
    int pattern_index;
};

/* Lays frames end to end from `start_s`, and cuts each to what was recorded. Without durations
 * there is one frame, which lasts to the end. */
void frames_cut(const double *durations_s, int count, double start_s, struct interval recorded,
                struct frame *frames);

/* What the frames of a study have in common. */
struct quantitation {
    bool timed;             /* the durations are known, and the scales hold them */
    double half_life_s;     /* 0 without decay correction */
    double decay_time_s;    /* to which decay is corrected, after time zero */
    double branching_ratio; /* 1 if it is not known */
    double calibration;     /* likewise */
    double thinned_to;      /* the share of the counts that is used; 0 for all */
};

/* Takes the gaps, which are in order, out of a frame. One that they cover has no duration. */
void frame_lose_gaps(struct frame *frame, const struct quantitation *quantitation,
                     const struct interval *gaps, int64_t gap_count);

/* Sets the decay factor, the exposure and the scale. `dead_time` is a correction factor. */
void frame_scale(struct frame *frame, const struct quantitation *quantitation, double dead_time);

/* Whether a frame that should have a duration lies wholly outside the data. */
static inline bool frame_is_empty(const struct frame *frame,
                                  const struct quantitation *quantitation)
{
    return quantitation->timed && frame->duration_s == 0;
}

/* Widens `span`, which starts zeroed, to the time of a further bed's frame, and adds its events and
 * its exposure. */
void frame_join(struct frame *span, const struct frame *frame);

/* The time from each frame to the next, if all are equally long and far apart; else 0. */
double frames_even_step_s(const struct frame *frames, int count);
