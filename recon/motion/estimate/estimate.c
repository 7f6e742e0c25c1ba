/* The first pass of registration runs back from the end, where the tracer has settled. It shows
 * what the frames can tell, and when the head moved. Frames in which it moved are divided, and
 * edges are moved to the moments of its jumps. The last pass runs forwards, and gives the poses. */
#include "recon/motion/estimate/estimate.h"

#include "recon/motion/estimate/registration.h"
#include "recon/motion/estimate/rows.h"
#include "recon/motion/estimate/step_time.h"

#include <string.h>

enum {
    MOST_FRAMES = 600,
    MOST_ADDED = 300, /* by dividing frames */
    MOST_PARTS = 8,   /* of one frame */
    LEAST_FRAMES = 8, /* that longer frames must leave */
    PROBES = 8,
    LOOKS = 4, /* frames on either side of a step that show what the head looks like */
};

/* A smaller jump does no harm within a frame. */
static const double least_jump_mm = 1.5;
/* A frame is divided if the head travels by the first distance both before and after it, into parts
 * whose poses are as sure as the second. */
static const double busy_mm = 1, part_error_mm = 0.8;
/* Frames that are less like their reference may lack counts, and not structure. */
static const double clear_correlation = 0.6;

struct short_frame {
    int first_tick;
    float *image; /* on the host */
    struct registered fit;
    int parts;     /* of the frame that it was divided from, or 1 */
    bool is_recut; /* since it was fitted */
};

struct estimating {
    const struct estimate_options *options;
    struct timeline timeline;
    struct short_frames imager;
    struct registration *registration;
    struct short_frame *frames; /* and one more, for the end of the last */
    int count;
    int64_t frame_events; /* in one that has not been divided */
    double change;        /* of the tracer's pattern over the scan, from 0 to 1 */
    struct symmetry symmetry;
    int64_t steps_done, steps;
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
    return watcher_step(&e->options->watcher, ++e->steps_done, e->steps, err);
}

static int64_t events_before(const struct estimating *e, int frame)
{
    return e->timeline.before[e->frames[frame].first_tick];
}

static int cut_frames(struct estimating *e, int64_t frame_events, struct error *err)
{
    const struct timeline *timeline = &e->timeline;
    const int64_t total = timeline->before[timeline->ticks];
    const int wanted = (int)min_int64(max_int64(total / frame_events, 2), MOST_FRAMES);

    e->frames = pool_host(&e->pool, wanted + 1, sizeof *e->frames, err);
    if (!e->frames)
        return -1;
    e->frame_events = max_int64(total / wanted, 1);
    e->count = 1;
    for (int n = 1; n < wanted; n++) {
        const int tick = timeline_tick_after(timeline, total * n / wanted);

        if (timeline->before[tick] > events_before(e, e->count - 1) &&
            timeline->before[tick] < total)
            e->frames[e->count++].first_tick = tick;
    }
    e->frames[e->count].first_tick = timeline->ticks;
    for (int n = 0; n < e->count; n++)
        e->frames[n].parts = 1;
    e->steps = e->steps_done + 3 * (int64_t)e->count;
    return 0;
}

static struct ticks ticks_of(const struct short_frame *frame)
{
    return (struct ticks){frame->first_tick, frame[1].first_tick};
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
static double kept_share(const struct estimating *e, int frame)
{
    const double earlier = (double)events_before(e, frame) / (double)e->frame_events;

    return 1 - 1 / (fmin(fmax(earlier / 3, 5), 32) * e->frames[frame].parts);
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
        /* The frame that began the reference has no fit, and is as sure as the next. */
        if (remembered == 1) {
            memcpy(last->fit.covariance, frame->fit.covariance, sizeof last->fit.covariance);
            last->fit.correlation = frame->fit.correlation;
        }
        if (remembered > 0 && e->symmetry.count == 0 && n % divide_up(e->count, PROBES) == 0 &&
            registration_probe(e->registration, &frame->fit.pose, err))
            return -1;
        if (registration_remember(e->registration, &frame->fit.pose, 1,
                                  remembered++ > 0 ? kept_share(e, n) : 0, err))
            return -1;
        last = frame;
    }
    for (int n = 0; n < e->count; n++)
        registration_widen(e->registration, e->frames[n].fit.covariance);
    if (remembered >= 2)
        return 0;
    return error_input(err,
                       "no two of the %d short frames are alike, so they show no head, or too "
                       "little of one; raise motion.frame_counts, or give a file of poses",
                       e->count);
}

/* Returns the mean correlation. Sure frames count most, so that a few poor ones decide nothing. */
static double find_symmetry(struct estimating *e)
{
    enum {
        N = POSE_PARAMETERS
    };
    double covariance[N * N] = {0}, correlation = 0, weights = 0;

    for (const struct short_frame *frame = e->frames; frame < e->frames + e->count; frame++) {
        const double variance = registered_variance_mm2(&frame->fit);

        if (!frame->fit.is_good || !(variance > 0))
            continue;
        weights += 1 / variance;
        correlation += frame->fit.correlation / variance;
        for (int n = 0; n < N * N; n++)
            covariance[n] += frame->fit.covariance[n / N][n % N] / variance;
    }
    for (int n = 0; n < N * N && weights > 0; n++)
        covariance[n] /= weights;
    e->symmetry = symmetry_find(covariance);
    return weights > 0 ? correlation / weights : 0;
}

static int survey_frames(struct estimating *e, int64_t frame_events, struct error *err)
{
    const struct short_frames *imager = &e->imager;

    registration_destroy(e->registration);
    e->registration = NULL;
    e->symmetry.count = 0;
    if (cut_frames(e, frame_events, err))
        return -1;
    for (int n = 0; n < e->count; n++)
        if (reconstruct(e, n, err) || report(e, err))
            return -1;
    if (registration_create(imager->system->backend, &imager->system->options.grid,
                            sensitivity_total(imager->sensitivity), imager->head.centre_mm,
                            &e->registration, err))
        return -1;
    return register_backwards(e, err);
}

/* Noisy frames that leave a move open are made longer. What clear ones leave open is a symmetry. */
static int survey(struct estimating *e, struct error *err)
{
    for (int64_t events = e->options->frame_events;; events = 2 * e->frame_events) {
        if (survey_frames(e, events, err))
            return -1;

        const double correlation = find_symmetry(e);
        if (e->symmetry.count == 0)
            return 0;
        if (correlation >= clear_correlation && e->symmetry.count < POSE_PARAMETERS)
            break;
        if (e->count < 2 * LEAST_FRAMES)
            return error_input(err,
                               "the scan has too few counts to show the head's pose in %d short "
                               "frames of %lld; give a file of poses%s",
                               e->count, (long long)e->frame_events,
                               e->count >= 4 ? ", or raise motion.frame_counts" : "");
    }
    registration_hold(e->registration, &e->symmetry);
    e->steps += e->count;
    return register_backwards(e, err);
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

static bool exceeds_noise(const struct estimating *e, int edge, double least_mm)
{
    const double own_mm = jump_mm(e, edge);

    return own_mm > least_mm &&
           own_mm > 2.5 * sqrt(registered_variance_mm2(&e->frames[edge - 1].fit) +
                               registered_variance_mm2(&e->frames[edge].fit));
}

/* How far the head travels at two edges on one side of a frame. Beyond the scan it may be any. */
static double travel_mm(const struct estimating *e, int near, int far)
{
    if (near < 1 || near >= e->count)
        return INFINITY;
    return fmax(exceeds_noise(e, near, busy_mm) ? jump_mm(e, near) : 0,
                exceeds_noise(e, far, busy_mm) ? jump_mm(e, far) : 0);
}

/* A frame beside a single step has a rest on its other side, and stays whole. */
static int parts_for(const struct estimating *e, int frame, double least_mm)
{
    const struct registered *fit = &e->frames[frame].fit;
    const double parts = part_error_mm * part_error_mm / fmax(registered_variance_mm2(fit), 1e-6);
    const double own_mm = fmin(travel_mm(e, frame, frame - 1), travel_mm(e, frame + 1, frame + 2));

    return fit->is_good && own_mm > least_mm ? (int)fmin(fmax(parts, 1), MOST_PARTS) : 1;
}

static int count_added(const struct estimating *e, double least_mm)
{
    int added = 0;

    for (int n = 0; n < e->count; n++)
        added += parts_for(e, n, least_mm) - 1;
    return added;
}

/* The parts start from the pose of their frame. */
static int divide_frames(struct estimating *e, struct error *err)
{
    double least_mm = busy_mm;

    while (count_added(e, least_mm) > MOST_ADDED)
        least_mm *= 1.1;

    struct short_frame *parts =
        pool_host(&e->pool, e->count + count_added(e, least_mm) + 1, sizeof *parts, err);
    int count = 0;

    if (!parts)
        return -1;
    for (const struct short_frame *frame = e->frames; frame < e->frames + e->count; frame++) {
        const int wanted = parts_for(e, (int)(frame - e->frames), least_mm), first = count;

        parts[count++] = *frame;
        for (int n = 1; n < wanted; n++) {
            const int tick =
                timeline_tick_within(&e->timeline, ticks_of(frame), (double)n / wanted);

            if (tick > parts[count - 1].first_tick &&
                e->timeline.before[tick] < e->timeline.before[frame[1].first_tick])
                parts[count++] = (struct short_frame){.first_tick = tick, .fit = frame->fit};
        }
        for (int n = first; n < count; n++)
            parts[n].parts = count - first;
    }
    parts[count].first_tick = e->timeline.ticks;
    e->steps += count - e->count;
    e->frames = parts;
    e->count = count;
    return 0;
}

/* Makes the reference again, so that each part meets that of its own time. */
static int register_parts(struct estimating *e, struct error *err)
{
    int end = e->count;
    bool is_empty = true;

    while (end > 0 && e->frames[end - 1].parts == 1)
        end--;
    /* The reference forgets what lies further on. */
    for (int n = end > 0 ? min_int(end + 32, e->count) - 1 : -1; n >= 0; n--) {
        struct short_frame *frame = &e->frames[n];

        /* The first part still has the image of the whole, which can start the reference. */
        if (is_empty && frame->parts > 1) {
            const struct short_frame *whole = frame + 1 - frame->parts;

            if (registration_load(e->registration, whole->image, err) ||
                registration_remember(e->registration, &whole->fit.pose, 1, 0, err))
                return -1;
            is_empty = false;
        }
        if (!frame->fit.is_good)
            continue;
        if ((frame->parts > 1 && reconstruct(e, n, err)) ||
            registration_load(e->registration, frame->image, err) ||
            (frame->parts > 1 && registration_fit(e->registration, false, &frame->fit, err)) ||
            watcher_step(&e->options->watcher, e->steps_done, e->steps, err))
            return -1;
        if (frame->parts > 1)
            registration_widen(e->registration, frame->fit.covariance);
        if (frame->fit.is_good &&
            registration_remember(e->registration, &frame->fit.pose, 1.0 / frame->parts,
                                  is_empty ? 0 : kept_share(e, n), err))
            return -1;
        is_empty = false;
    }
    return 0;
}

/* In a steady motion no edge stands out from both its neighbours. */
static bool is_step(const struct estimating *e, int edge)
{
    const double own_mm = jump_mm(e, edge);
    const double before_mm = jump_mm(e, edge - 1), after_mm = jump_mm(e, edge + 1);

    return exceeds_noise(e, edge, least_jump_mm) && own_mm >= before_mm && own_mm > after_mm &&
           own_mm > 2 * fmin(before_mm, after_mm);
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
        if (registration_remember(e->registration, &frame->fit.pose, 1.0 / frame->parts,
                                  kept_share(e, (int)(frame - e->frames)), err))
            return -1;
        last = frame;
    }
    return 0;
}

/* Returns how many frames have poses. They are taken from the first, so that the angles are small.
 */
static int list_samples(const struct estimating *e, struct pose_sample *samples,
                        struct ticks *frames)
{
    const struct short_frame *first = NULL;
    int count = 0;

    for (const struct short_frame *frame = e->frames; frame < e->frames + e->count; frame++) {
        if (!frame->fit.is_good)
            continue;
        first = first ? first : frame;
        frames[count] = ticks_of(frame);

        const struct pose from_first = pose_compose(frame->fit.pose, pose_invert(first->fit.pose));
        const int middle = timeline_tick_within(&e->timeline, frames[count], 0.5);
        pose_parameters(&from_first, e->imager.head.centre_mm, samples[count].values);
        memcpy(samples[count].covariance, frame->fit.covariance, sizeof samples->covariance);
        samples[count++].time_s = (double)timeline_ms(&e->timeline, middle) / 1e3;
    }
    return count;
}

/* Of the events from the first good frame on. */
static double lost_share(const struct timeline *timeline, const struct ticks *frames, int count)
{
    const int64_t *before = timeline->before;
    int64_t kept = 0;

    for (int n = 0; n < count; n++)
        kept += before[frames[n].end] - before[frames[n].first];
    return 1 - (double)kept / (double)(before[timeline->ticks] - before[frames->first]);
}

static int conclude(struct estimating *e, struct pool *pool, struct estimate *estimate,
                    struct error *err)
{
    struct pose_sample *samples = pool_host(&e->pool, e->count, sizeof *samples, err);
    struct ticks *frames = pool_host(&e->pool, e->count, sizeof *frames, err);

    if (e->pool.failed)
        return -1;

    const int count = list_samples(e, samples, frames);
    if (count < 2)
        return error_input(err, "the short frames are too noisy to be registered; raise "
                                "motion.frame_counts, or give a file of poses");

    const struct rows_request request = {
        &e->timeline, samples, frames, count, e->imager.head.centre_mm, e->change};
    estimate->frames = e->count;
    estimate->lost_frames = e->count - count;
    estimate->held_moves = e->symmetry.count;
    estimate->lost_share = lost_share(&e->timeline, frames, count);
    return pieces_fit(samples, count, err) ? -1
                                           : rows_make_track(&request, pool, &estimate->track, err);
}

static int find_poses(struct estimating *e, const struct event_source *source, struct error *err)
{
    if (timeline_build(source, &e->pool, &e->timeline, err) ||
        short_frames_build(&e->options->frames, source, &e->timeline, &e->imager, err) ||
        survey(e, err) || measure_change(e, err) || divide_frames(e, err) || register_parts(e, err))
        return -1;
    for (int edge = 1; edge < e->count; edge++)
        if (is_step(e, edge) && move_edge(e, edge, err))
            return -1;
    return register_forwards(e, err);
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
