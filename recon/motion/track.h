/* The poses of a head over the time of a scan. */
#pragma once

#include "core/pool.h"
#include "core/pose.h"
#include "recon/study/frame.h"

/* A pose takes a point of the image to where it is in the scanner. It holds from its onset until
 * the next; the first also holds before its own. The arrays are on the host. */
struct track {
    int count;
    int64_t *onsets_ms; /* on the clock of the events, in order */
    struct pose *poses;
};

int track_allocate(int count, struct pool *pool, struct track *track, struct error *err);

bool track_is_still(const struct track *track);
/* The row that holds at a time. */
int track_row_at(const struct track *track, int64_t time_ms);
/* Replaces times after `origin_ms` by their rows. */
void track_find_rows(const struct track *track, int64_t origin_ms, int32_t *values, int64_t count);

/* A pose, and the share of a frame's decays that the head spends in it. */
struct stay {
    struct pose pose;
    double share;
    int group; /* set by stays_merge */
};

struct stays {
    struct stay *items;
    int count;
};

/* A frame's time, and what weighs each of its moments. */
struct window {
    struct interval time;
    double half_life_s;          /* 0 without decay correction */
    const struct interval *gaps; /* in order */
    int64_t gap_count;
};

/* The shares sum to 1. A window without any recorded time gets the pose at its start. */
int track_stays(const struct track *track, const struct window *window, struct pool *pool,
                struct stays *stays, struct error *err);

/* Gathers stays that lie within `radius_mm` of a group's first, or within as much more as leaves
 * `most` groups. Each group has its members' mean pose and their summed share. */
int stays_merge(struct stays stays, const double centre_mm[3], double radius_mm, int most,
                struct pool *pool, struct stays *groups, struct error *err);
