/* The time frames of a scan, and what scales the counts of each. */
#ifndef PETRECON_APP_PLAN_FRAMES_H
#define PETRECON_APP_PLAN_FRAMES_H

#include "app/plan/scan.h"
#include "app/plan/tracer.h"

#include <jansson.h>

struct frame {
    int64_t start_ms, end_ms; /* the window of its events */
    int64_t events;           /* its prompts; 0 for a sinogram */
    double start_s;           /* of what was recorded of it, after time zero */
    double duration_s;        /* likewise; 0 if that is nothing, or not known */
    bool overhangs;           /* the window reaches beyond what was recorded */
    double decay_factor;      /* which corrects it; 1 without decay correction */
    double exposure_s;        /* the duration with decay, branching ratio and dead time */
    double scale;             /* of recon/model/model.h */
};

struct frames {
    struct frame *items;
    int count;
    struct tracer tracer;
    bool timed; /* the scales hold the durations */
    bool decay_corrected;
    double suv_per_bq_per_ml; /* 0 if that is not known */
    const char *units;        /* of the image */
};

/* The items belong to `pool`. A scan that is to be simulated lasts until its last frame ends. */
int frames_cut(struct settings *settings, const struct scan *scan, struct pool *pool,
               struct frames *frames, struct error *err);

/* When a scan of events began, on their clock. */
int64_t frames_first_ms(const struct settings *settings, const struct scan *scan);

/* Warns of doubtful facts of the study, and of what the scales could not hold. */
void frames_warn(const struct settings *settings, const struct frames *frames);
/* Says what the scales hold. */
void frames_describe(const struct settings *settings, const struct frames *frames,
                     void (*print)(const char *format, ...));

/* Adds the frame's times and factors to its object in the sidecar. */
int frame_record(const struct frame *frame, json_t *entry, struct error *err);

#endif
