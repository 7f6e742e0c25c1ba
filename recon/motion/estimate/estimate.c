/* The frames are registered twice. The first pass runs back from the end, where the tracer has
 * settled. It shows where the head jumped, and the frames' edges are moved to those moments. The
 * second pass gives the poses. */
#include "recon/motion/estimate/estimate.h"

#include "recon/motion/estimate/pieces.h"
#include "recon/motion/estimate/registration.h"
#include "recon/motion/estimate/step_time.h"

#include <string.h>

enum {
    MOST_FRAMES = 600,
    PROBES = 8,
    LOOKS = 4, /* frames on either side of a step that show what the head looks like */
};

/* A smaller jump does no harm within a frame. */
static const double least_jump_mm = 1.5;
/* A head that never leaves the first distance counts as still. A tracer that changes its pattern
 * can feign a drift of up to the second. */
static const double still_mm = 1, feigned_mm = 2;

struct short_frame {
    int first_tick;
    float *image; /* on the host */
    struct registered fit;
    bool is_recut;
};

struct estimating {
    const struct estimate_options *options;
    struct timeline timeline;
    struct short_frames imager;
    struct registration *registration;
    struct short_frame *frames; /* and one more, for the end of the last */
    int count;
    double change; /* of the tracer's pattern over the scan, from 0 to 1 */
    int64_t steps_done;
    struct pool pool;
};

int64_t estimate_frame_events(int64_t prompts, int64_t delayeds, bool has_tof)
{
    const double trues = prompts > 0 ? 1 - fmin((double)delayeds / (double)prompts, 0.6) : 1;
    const double ample = (has_tof ? 4e5 : 8e5) / trues;

    /* A short scan still needs frames enough to follow a move. */
    return llround(fmin(fmax((double)prompts / 32, ample / 4), ample));
}

int64_t estimate_bytes(const struct scanner *scanner, int64_t prompts, int64_t frame_events)
{
    const struct axial_extent rings = scanner_axial_extent(scanner);
    const int64_t voxels = (int64_t)((rings.high_mm - rings.low_mm) / 4 + 3) * 111 * 111;

    /* Some twenty images, and two frames' events as they are read and as they are sorted. */
    return 80 * voxels + 128 * max_int64(frame_events, prompts / MOST_FRAMES);
}

static int report(struct estimating *e, struct error *err)
{
    return watcher_step(&e->options->watcher, ++e->steps_done, 3 * (int64_t)e->count, err);
}

static int64_t events_before(const struct estimating *e, int frame)
{
    return e->timeline.before[e->frames[frame].first_tick];
}

static int cut_frames(struct estimating *e, struct error *err)
{
    const struct timeline *timeline = &e->timeline;
    const int64_t total = timeline->before[timeline->ticks];
    const int wanted = (int)min_int64(max_int64(total / e->options->frame_events, 2), MOST_FRAMES);

    e->frames = pool_host(&e->pool, wanted + 1, sizeof *e->frames, err);
    if (!e->frames)
        return -1;
    e->count = 1;
    for (int n = 1; n < wanted; n++) {
        const int tick = timeline_tick_after(timeline, total * n / wanted);

        if (timeline->before[tick] > events_before(e, e->count - 1) &&
            timeline->before[tick] < total)
            e->frames[e->count++].first_tick = tick;
    }
    e->frames[e->count].first_tick = timeline->ticks;
    return 0;
}

static int reconstruct(struct estimating *e, int n, struct error *err)
{
    struct short_frame *frame = &e->frames[n];

    if (!frame->image)
        frame->image = pool_host(&e->pool, e->imager.system->voxels, sizeof(float), err);
    if (!frame->image)
        return -1;
    return short_frames_reconstruct(
        &e->imager, timeline_window(&e->timeline, frame->first_tick, frame[1].first_tick),
        frame->image, err);
}

/* The tracer spreads fastest at first, so there the reference forgets fastest. */
static double kept_share(int frame)
{
    return 1 - 1 / fmin(fmax(frame / 3.0, 5), 32);
}

static int register_backwards(struct estimating *e, struct error *err)
{
    struct short_frame *last = NULL;
    int remembered = 0;

    for (int n = e->count - 1; n >= 0; n--) {
        struct short_frame *frame = &e->frames[n];

        frame->fit.pose = last ? last->fit.pose : pose_identity();
        if (registration_load(e->registration, frame->image, err) ||
            (last && registration_fit(e->registration, false, &frame->fit, err)) || report(e, err))
            return -1;
        /* Until two frames match, the one in the reference may be what shows no head. */
        if (!frame->fit.is_good && remembered < 2) {
            if (last)
                last->fit.is_good = false;
            frame->fit = (struct registered){.pose = pose_identity(), .is_good = true};
            remembered = 0;
        }
        if (!frame->fit.is_good)
            continue;
        if (remembered > 0 && n % divide_up(e->count, PROBES) == 0 &&
            registration_probe(e->registration, &frame->fit.pose, err))
            return -1;
        if (registration_remember(e->registration, &frame->fit.pose,
                                  remembered++ > 0 ? kept_share(n) : 0, err))
            return -1;
        last = frame;
    }
    if (remembered >= 2)
        return 0;
    return error_input(err,
                       "no two of the %d short frames are alike, so they show no head, or too "
                       "little of one; raise motion.frame_counts, or give a file of poses",
                       e->count);
}

/* From the frame before an edge to the one after it; 0 unless both have poses. */
static double jump_mm(const struct estimating *e, int edge)
{
    if (edge < 1 || edge >= e->count || !e->frames[edge - 1].fit.is_good ||
        !e->frames[edge].fit.is_good)
        return 0;
    return pose_distance_mm(&e->frames[edge - 1].fit.pose, &e->frames[edge].fit.pose,
                            e->imager.head.centre_mm);
}

static bool is_step(const struct estimating *e, int edge)
{
    const double own_mm = jump_mm(e, edge);
    double noise_mm2 = 0;

    for (int n = edge - 1; n <= edge; n++)
        for (int k = 0; k < POSE_PARAMETERS; k++)
            noise_mm2 +=
                e->frames[n].fit.covariance[k][k] * (k < 3 ? 1 : POSE_RADIUS_MM * POSE_RADIUS_MM);
    return own_mm > fmax(least_jump_mm, 2.5 * sqrt(noise_mm2)) && own_mm >= jump_mm(e, edge - 1) &&
           own_mm > jump_mm(e, edge + 1);
}

/* The two frames beside the edge are left out of the looks: their noise would hold it in place. */
static int move_edge(struct estimating *e, int edge, struct error *err)
{
    struct short_frame *before = &e->frames[edge - 1], *after = &e->frames[edge];
    const float *images[2 * LOOKS];
    struct pose poses[2 * LOOKS];
    struct step_question question = {.first_tick = before->first_tick,
                                     .end_tick = after[1].first_tick,
                                     .before = before->fit.pose,
                                     .after = after->fit.pose,
                                     .images = images,
                                     .poses = poses};

    for (int n = max_int(0, edge - 1 - LOOKS); n < min_int(e->count, edge + 1 + LOOKS); n++)
        if (e->frames[n].fit.is_good && n != edge - 1 && n != edge) {
            images[question.count] = e->frames[n].image;
            poses[question.count++] = e->frames[n].fit.pose;
        }
    if (question.count == 0)
        return 0;
    before->is_recut = after->is_recut = true;
    if (step_time_find(&e->imager, &e->timeline, &question, &after->first_tick, err))
        return -1;
    return reconstruct(e, edge - 1, err) ? -1 : reconstruct(e, edge, err);
}

/* While the reference shows the start of the scan: how much less the end resembles it. */
static int measure_change(struct estimating *e, struct error *err)
{
    const struct short_frame *first = e->frames, *last = e->frames + e->count - 1;

    while (!first->fit.is_good)
        first++;
    while (!last->fit.is_good)
        last--;

    struct registered fit = last->fit;
    if (registration_load(e->registration, last->image, err) ||
        registration_fit(e->registration, true, &fit, err))
        return -1;
    e->change = fmin(fmax(1 - fit.correlation / first->fit.correlation, 0), 1);
    return 0;
}

static int register_forwards(struct estimating *e, struct error *err)
{
    const struct short_frame *last = e->frames;

    while (!last->fit.is_good)
        last++;
    for (struct short_frame *frame = e->frames; frame < e->frames + e->count; frame++) {
        const bool is_near = frame->fit.is_good && !frame->is_recut;

        if (!frame->fit.is_good)
            frame->fit.pose = last->fit.pose;
        if (registration_load(e->registration, frame->image, err) ||
            registration_fit(e->registration, is_near, &frame->fit, err) || report(e, err))
            return -1;
        if (!frame->fit.is_good)
            continue;
        registration_widen(e->registration, frame->fit.covariance);
        if (registration_remember(e->registration, &frame->fit.pose,
                                  kept_share((int)(frame - e->frames)), err))
            return -1;
        last = frame;
    }
    return 0;
}

/* By when a share of a frame's events have come. */
static int64_t time_within_ms(const struct estimating *e, int frame, double share)
{
    const int64_t first = events_before(e, frame), count = events_before(e, frame + 1) - first;

    return timeline_ms(&e->timeline,
                       timeline_tick_after(&e->timeline, first + llround(share * (double)count)));
}

/* Returns how many frames have poses. They are taken from the first, so that the angles are small.
 */
static int list_samples(const struct estimating *e, struct pose_sample *samples, int *frames)
{
    int count = 0;

    for (int n = 0; n < e->count; n++) {
        if (!e->frames[n].fit.is_good)
            continue;
        frames[count] = n;

        const struct pose from_first =
            pose_compose(e->frames[n].fit.pose, pose_invert(e->frames[frames[0]].fit.pose));
        pose_parameters(&from_first, e->imager.head.centre_mm, samples[count].values);
        memcpy(samples[count].covariance, e->frames[n].fit.covariance, sizeof samples->covariance);
        samples[count++].time_s = (double)time_within_ms(e, n, 0.5) / 1e3;
    }
    return count;
}

static bool shows_no_motion(const struct estimating *e, const struct track *track)
{
    const double *centre_mm = e->imager.head.centre_mm;
    const double drift_mm = fmin(still_mm + 3 * e->change, feigned_mm);

    for (const struct pose *pose = track->poses + 1; pose < track->poses + track->count; pose++)
        if (pose_distance_mm(pose, track->poses, centre_mm) >= drift_mm ||
            pose_distance_mm(pose, pose - 1, centre_mm) >= still_mm)
            return false;
    return true;
}

/* The track starts with no pose, when the first good frame's events begin. */
static void fill_track(const struct estimating *e, const struct pose_sample *samples,
                       const int *frames, int count, struct track *track)
{
    const double *centre_mm = e->imager.head.centre_mm;
    const double lead_s = samples->time_s - (double)time_within_ms(e, frames[0], 0.01) / 1e3;
    double start[POSE_PARAMETERS];

    for (int k = 0; k < POSE_PARAMETERS; k++)
        start[k] = samples->values[k] - lead_s * samples->per_s[k];

    const struct pose from_start = pose_invert(pose_of_parameters(start, centre_mm));
    track->onsets_ms[0] = e->timeline.recorded.start_ms;
    track->poses[0] = pose_identity();
    track->count = 1;
    for (int n = 0; n < count; n++) {
        const int64_t onset_ms = n == 0
                                     ? time_within_ms(e, frames[0], 0.25)
                                     : timeline_ms(&e->timeline, e->frames[frames[n]].first_tick);
        const struct pose pose =
            pose_compose(pose_of_parameters(samples[n].values, centre_mm), from_start);
        const double distance_mm = pose_distance_mm(&pose, track->poses, centre_mm);

        if (onset_ms <= track->onsets_ms[track->count - 1] || (n == 0 && distance_mm < 1e-6))
            continue;
        track->onsets_ms[track->count] = onset_ms;
        track->poses[track->count++] = distance_mm < 1e-6 ? pose_identity() : pose;
    }

    const bool is_still = shows_no_motion(e, track);
    for (int n = 0; n < track->count && is_still; n++)
        track->poses[n] = pose_identity();
}

static int conclude(struct estimating *e, struct pool *pool, struct estimate *estimate,
                    struct error *err)
{
    struct pose_sample *samples = pool_host(&e->pool, e->count, sizeof *samples, err);
    int *frames = pool_host(&e->pool, e->count, sizeof *frames, err);

    if (e->pool.failed || track_allocate(e->count + 1, pool, &estimate->track, err))
        return -1;

    const int count = list_samples(e, samples, frames);
    if (count < 2)
        return error_input(err, "the short frames are too noisy to be registered; raise "
                                "motion.frame_counts, or give a file of poses");
    if (pieces_fit(samples, count, err))
        return -1;
    fill_track(e, samples, frames, count, &estimate->track);
    estimate->frames = e->count;
    estimate->lost_frames = e->count - count;
    estimate->lost_share = 1 - (double)count / (e->count - frames[0]);
    return 0;
}

static int find_poses(struct estimating *e, const struct event_source *source, struct error *err)
{
    const struct short_frames *imager = &e->imager;

    if (timeline_build(source, &e->pool, &e->timeline, err) || cut_frames(e, err) ||
        short_frames_build(&e->options->frames, source, &e->timeline, &e->imager, err))
        return -1;
    for (int n = 0; n < e->count; n++)
        if (reconstruct(e, n, err) || report(e, err))
            return -1;
    if (registration_create(imager->system->backend, &imager->system->options.grid,
                            sensitivity_total(imager->sensitivity), imager->head.centre_mm,
                            &e->registration, err) ||
        register_backwards(e, err))
        return -1;
    for (int n = 0; n < e->count; n++)
        registration_widen(e->registration, e->frames[n].fit.covariance);
    for (int edge = 1; edge < e->count; edge++)
        if (is_step(e, edge) && move_edge(e, edge, err))
            return -1;
    return measure_change(e, err) ? -1 : register_forwards(e, err);
}

int estimate_motion(const struct estimate_options *options, const struct event_source *source,
                    struct pool *pool, struct estimate *estimate, struct error *err)
{
    struct estimating e = {.options = options};
    const int rc = find_poses(&e, source, err) ? -1 : conclude(&e, pool, estimate, err);

    registration_destroy(e.registration);
    short_frames_release(&e.imager);
    pool_release(&e.pool);
    return rc;
}
