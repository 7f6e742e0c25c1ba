#include "recon/motion/estimate/step_time.h"

#include "core/vector.h"
#include "recon/motion/estimate/step_time_kernels.h"
#include "recon/motion/head_map_kernels.h"

/* Of the events, on either side of the step: a frame of fewer could not be registered. */
static const double least_share = 0.15;
static const double smoothing_mm[3] = {6, 6, 6};

/* Overwrites `mean`, and gives its level. */
static int average_images(const struct system *system, const struct step_question *question,
                          float *mean, double *level, struct error *err)
{
    struct pool pool = {.backend = system->backend};
    float *image = pool_alloc(&pool, system->voxels, sizeof *image, err);
    struct add_moved_map_args args = {
        .map = {system->options.grid, image}, .grid = system->options.grid, .sum = mean};
    struct filter *filter = NULL;
    double sum = 0, squares = 0;
    bool failed = !image || filter_create(pool.backend, &args.grid, smoothing_mm, &filter, err);

    for (int n = 0; n < question->count && !failed; n++) {
        args.to_map = pose_rigid(question->poses[n]);
        args.share = 1;
        failed = backend_upload(pool.backend, image, question->images[n], system->voxels,
                                sizeof *image, err) ||
                 add_moved_map_run(pool.backend, system->voxels, &args, err);
    }
    failed = failed || filter_apply(filter, mean, mean, err) ||
             vector_sum(pool.backend, system->voxels, mean, &sum, err) ||
             vector_dot(pool.backend, system->voxels, mean, mean, &squares, err);
    *level = sum > 0 ? squares / sum : 1;
    filter_destroy(filter);
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* Fills a host array. */
static int score(const struct system *system, const struct step_question *question,
                 const struct event_list *list, float *scores, struct error *err)
{
    const struct layout *layout = system->layout;
    const struct tof *tof = &layout->tof;
    const struct rigid to_image[] = {pose_rigid(pose_invert(question->before)),
                                     pose_rigid(pose_invert(question->after))};
    struct pool pool = {.backend = system->backend};
    struct event *events = pool_alloc(&pool, list->count, sizeof *events, err);
    float *image = pool_alloc(&pool, system->voxels, sizeof *image, err);
    struct score_events_args args = {
        .geometry = {.grid = system->options.grid,
                     .crystals = scanner_crystals(&layout->scanner),
                     .crystal_mm = layout->crystal_mm,
                     .tof = *tof,
                     .to_image = pool_upload(&pool, to_image, 2, sizeof *to_image, err)},
        .events = events,
        .image = image,
        .scores = pool_alloc(&pool, list->count, sizeof(float), err)};
    double level = 0;
    bool failed = pool.failed || average_images(system, question, image, &level, err);

    if (tof->bins > 0)
        args.geometry.kernel = tof_kernel_of(tof);
    /* A tenth of what a line through the head has. */
    args.background =
        (float)(0.1 * level * fmin(2 * POSE_RADIUS_MM, tof->bins > 0 ? tof->bin_mm : INFINITY));
    failed = failed || event_list_upload(pool.backend, list, 0, list->count, events, err) ||
             score_events_run(pool.backend, list->count, &args, err) ||
             backend_download(pool.backend, scores, args.scores, list->count, sizeof *scores, err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* `sums` has the scores of each tick from the first on. */
static void find_turn(const struct timeline *timeline, const struct step_question *question,
                      const double *sums, int *tick)
{
    const int64_t *before = timeline->before + question->first_tick;
    const int ticks = question->end_tick - question->first_tick;
    double total = 0, running = 0, best = -INFINITY;

    for (int n = 0; n < ticks; n++)
        total += sums[n];
    for (int n = 1; n < ticks; n++) {
        const double share = (double)(before[n] - before[0]) / (double)(before[ticks] - before[0]);

        running += sums[n - 1];
        if (share >= least_share && share <= 1 - least_share && running - share * total > best) {
            best = running - share * total;
            *tick = question->first_tick + n;
        }
    }
}

int step_time_find(const struct short_frames *frames, const struct timeline *timeline,
                   const struct step_question *question, int *tick, struct error *err)
{
    struct timed_list events;

    if (frames->source->open(frames->source->context,
                             timeline_window(timeline, question->first_tick, question->end_tick),
                             &events, err))
        return -1;

    const int64_t count = events.list.count;
    struct pool host = {0};
    float *scores = pool_host(&host, count, sizeof *scores, err);
    int32_t *times_ms = pool_host(&host, count, sizeof *times_ms, err);
    double *sums = pool_host(&host, question->end_tick - question->first_tick, sizeof *sums, err);
    const int rc = host.failed ? -1 : score(frames->system, question, &events.list, scores, err);

    if (rc == 0) {
        events.read_times(events.context, 0, count, times_ms);
        for (int64_t i = 0; i < count; i++)
            sums[times_ms[i] / timeline->tick_ms] += scores[i];
        find_turn(timeline, question, sums, tick);
    }
    pool_release(&host);
    return rc;
}
