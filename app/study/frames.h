/* The time frames of a scan, and what scales the counts of each. */
#ifndef PETRECON_APP_STUDY_FRAMES_H
#define PETRECON_APP_STUDY_FRAMES_H

#include "app/study/scan.h"

struct frame {
    int64_t start_ms, end_ms; /* the window of its events */
    int64_t events;           /* its prompts; 0 for a sinogram */
    double start_s;
    double duration_s; /* what was recorded of it; 0 if that is not known */
    double scale;      /* of recon/model.h */
};

struct frames {
    struct frame *items;
    int count;
    const char *units; /* of the image */
};

/* The items belong to `pool`. */
int frames_cut(struct settings *settings, const struct scan *scan, struct pool *pool,
               struct frames *frames, struct error *err);

#endif
