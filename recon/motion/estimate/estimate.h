/* Finds the motion of a head in its own events. */
#pragma once

#include "recon/motion/estimate/short_frames.h"
#include "recon/motion/track.h"

struct estimate_options {
    struct short_frames_options frames;
    int64_t frame_events; /* in a short frame */
    struct watcher watcher;
};

/* The events that suit a short frame, in a scan of so many. Two frames are the least. */
int64_t estimate_frame_events(int64_t prompts, int64_t delayeds, bool has_tof);

struct estimate {
    struct track track; /* from the head's pose at the start of the scan */
    int frames, lost_frames;
    int held_moves;    /* of the six, how many do not change what the head looks like */
    double lost_share; /* of the events after the first pose, those that could not be registered */
};

/* The track's arrays belong to `pool`. If no two frames match, that is an input error. */
int estimate_motion(const struct estimate_options *options, const struct event_source *source,
                    struct pool *pool, struct estimate *estimate, struct error *err);

/* About the most device memory that it takes, beside a sensitivity's. */
int64_t estimate_bytes(const struct scanner *scanner, int64_t prompts, int64_t frame_events);
