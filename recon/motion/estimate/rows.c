#include "recon/motion/estimate/rows.h"

enum {
    MOST_ROWS = 16 /* for one frame */
};

/* A head that travels further during a frame gets more rows. */
static const double row_mm = 0.4;
/* A head that never leaves the first distance counts as still. A tracer that changes its pattern
 * can feign a drift of up to the second. */
static const double still_mm = 1, feigned_mm = 1.4;

/* When a share of a frame's events have come. */
static struct pose pose_within(const struct rows_request *request, int frame, double share)
{
    const int tick = timeline_tick_within(request->timeline, request->frames[frame], share);
    double values[POSE_PARAMETERS];

    pieces_values(&request->samples[frame], (double)timeline_ms(request->timeline, tick) / 1e3,
                  values);
    return pose_of_parameters(values, request->centre_mm);
}

static void add_frame(const struct rows_request *request, int frame, struct pose from_start,
                      struct track *track)
{
    const struct pose early = pose_within(request, frame, 0.25);
    const struct pose late = pose_within(request, frame, 0.75);
    const double travel_mm = 2 * pose_distance_mm(&early, &late, request->centre_mm);
    const int rows = (int)fmin(1 + travel_mm / row_mm, MOST_ROWS);

    for (int n = 0; n < rows; n++) {
        /* The first row of all has no pose, and lasts until the events have begun. */
        const double share = (frame == 0 && n == 0 ? 0.25 : n) / rows;
        const int64_t onset_ms =
            timeline_ms(request->timeline,
                        timeline_tick_within(request->timeline, request->frames[frame], share));
        const struct pose pose =
            pose_compose(pose_within(request, frame, (n + 0.5) / rows), from_start);
        const bool is_at_start = pose_distance_mm(&pose, track->poses, request->centre_mm) < 1e-6;

        if (onset_ms <= track->onsets_ms[track->count - 1] || (frame == 0 && is_at_start))
            continue;
        track->onsets_ms[track->count] = onset_ms;
        track->poses[track->count++] = is_at_start ? pose_identity() : pose;
    }
}

static bool shows_no_motion(const struct rows_request *request, const struct track *track)
{
    const double drift_mm = fmin(still_mm + 3 * request->change, feigned_mm);

    for (const struct pose *pose = track->poses + 1; pose < track->poses + track->count; pose++)
        if (pose_distance_mm(pose, track->poses, request->centre_mm) >= drift_mm ||
            pose_distance_mm(pose, pose - 1, request->centre_mm) >= still_mm)
            return false;
    return true;
}

int rows_make_track(const struct rows_request *request, struct pool *pool, struct track *track,
                    struct error *err)
{
    const struct pose from_start = pose_invert(pose_within(request, 0, 0.01));

    if (track_allocate(1 + MOST_ROWS * request->count, pool, track, err))
        return -1;
    track->onsets_ms[0] = request->timeline->recorded.start_ms;
    track->poses[0] = pose_identity();
    track->count = 1;
    for (int n = 0; n < request->count; n++)
        add_frame(request, n, from_start, track);

    const bool is_still = shows_no_motion(request, track);
    for (int n = 0; n < track->count && is_still; n++)
        track->poses[n] = pose_identity();
    return 0;
}
