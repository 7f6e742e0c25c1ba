#include "recon/motion/estimate/short_frames.h"

#include "core/resample.h"
#include "recon/motion/reach.h"
#include "recon/solvers/osem.h"

enum {
    SURVEY_RUNS = 16, /* spread over the scan, in which the head is looked for */
    RUN_EVENTS = 1 << 14,
    SURVEY_EVENTS = SURVEY_RUNS * RUN_EVENTS,
};

static const float voxel_mm = 4;
static const double widest_mm = 220;
/* Around the head, for the filters and for what piles up at the faces of a grid. */
static const double margin_mm = 32;

/* Without time of flight, MLEM takes longer to sharpen an image. */
static int iterations_for(const struct layout *layout)
{
    return layout->tof.bins > 1 ? 4 : 8;
}

static int reconstruct(struct short_frames *frames, struct event_list list, float *image,
                       struct error *err)
{
    const struct system *system = frames->system;
    const struct model model = {.factor = frames->options.efficiency, .scale = 1};
    const struct measurement_options loading = {
        .model = &model, .subsets = 1, .budget_bytes = INT64_MAX, .spare = &frames->spare};
    const struct osem_options mlem = {.iterations = iterations_for(system->layout)};
    struct measurement *data = NULL;
    struct likelihood *likelihood = NULL;
    struct pool pool = {.backend = system->backend};
    float *values = pool_alloc(&pool, system->voxels, sizeof *values, err);
    const bool failed =
        !values || event_measurement_create(system, list, &loading, &data, err) ||
        likelihood_create(data, frames->sensitivity, &likelihood, err) ||
        osem_uniform_start(likelihood, values, err) || osem_run(likelihood, &mlem, values, err) ||
        backend_download(pool.backend, image, values, system->voxels, sizeof *image, err);

    likelihood_destroy(likelihood);
    measurement_spare(data, &frames->spare);
    measurement_destroy(data);
    pool_release(&pool);
    return failed ? -1 : 0;
}

int short_frames_reconstruct(struct short_frames *frames, struct interval window, float *image,
                             struct error *err)
{
    struct timed_list events;

    if (frames->source->open(frames->source->context, window, &events, err))
        return -1;
    return reconstruct(frames, events.list, image, err);
}

/* Each run takes every event of its time, so that it does not matter how a file is sorted. */
static int sample_events(const struct event_source *source, const struct timeline *timeline,
                         struct pool *pool, struct event_list *sample, struct error *err)
{
    const int64_t total = timeline->before[timeline->ticks];
    struct event *events = pool_host(pool, SURVEY_EVENTS, sizeof *events, err);

    *sample = (struct event_list){.host = events};
    for (int n = 0; events && n < SURVEY_RUNS; n++) {
        const int first =
            min_int(timeline_tick_after(timeline, total * n / SURVEY_RUNS), timeline->ticks - 1);
        const int end = max_int(
            first + 1, timeline_tick_after(timeline, timeline->before[first] + RUN_EVENTS) - 1);
        struct timed_list run;

        if (source->open(source->context, timeline_window(timeline, first, end), &run, err))
            return -1;

        const int64_t count = min_int64(run.list.count, RUN_EVENTS);
        event_list_read(&run.list, 0, count, events + sample->count);
        sample->count += count;
    }
    return events ? 0 : -1;
}

static int cover_field(struct short_frames *frames, struct error *err)
{
    const struct short_frames_options *options = &frames->options;
    const struct axial_extent rings = scanner_axial_extent(&options->layout->scanner);
    const double radius_mm = fmin(options->fov_radius_mm, widest_mm);
    const struct box_mm box = {{-radius_mm, -radius_mm, rings.low_mm},
                               {radius_mm, radius_mm, rings.high_mm}};
    const struct system_options field = {
        .grid = grid_over(&(struct grid){.voxel_mm = {voxel_mm, voxel_mm, voxel_mm}}, &box),
        .fov_radius_mm = radius_mm};
    const struct sensitivity_options lines = {
        .factor = options->factor, .subsets = 1, .may_compress = options->may_compress};

    if (system_create(options->layout, &field, &frames->system, err))
        return -1;
    return sensitivity_create(frames->system, &lines, &frames->sensitivity, err);
}

/* `whole` is the sensitivity so far, on the host. */
static int cover_head(struct short_frames *frames, const float *whole, struct pool *pool,
                      struct error *err)
{
    struct system_options options = frames->system->options;
    const struct grid field = options.grid;
    const struct affine_image sensitivity = affine_image_of_grid(&field, whole);
    struct box_mm box;

    for (int axis = 0; axis < 3; axis++) {
        box.low[axis] = fmax(frames->head.low_mm[axis] - margin_mm, field.origin_mm[axis]);
        box.high[axis] = fmin(frames->head.high_mm[axis] + margin_mm,
                              grid_position_mm(&field, axis, field.size[axis] - 1));
    }
    options.grid = grid_over(&field, &box);
    short_frames_release(frames);

    float *cut = pool_host(pool, grid_voxels(&options.grid), sizeof *cut, err);
    if (!cut || resample(&sensitivity, &options.grid, RESAMPLE_NEAREST, cut, NULL, err) ||
        system_create(frames->options.layout, &options, &frames->system, err))
        return -1;
    return sensitivity_from_image(frames->system, cut, &frames->sensitivity, err);
}

/* The last planes see too little to tell a head from noise. */
static void drop_faint(const float *sensitivity, int64_t voxels, float *image)
{
    float largest = 0;

    for (int64_t i = 0; i < voxels; i++)
        largest = fmaxf(largest, sensitivity[i]);
    for (int64_t i = 0; i < voxels; i++)
        image[i] *= fminf(1, 5 * sensitivity[i] / largest);
}

int short_frames_build(const struct short_frames_options *options,
                       const struct event_source *source, const struct timeline *timeline,
                       struct short_frames *frames, struct error *err)
{
    *frames = (struct short_frames){.options = *options, .source = source};
    if (cover_field(frames, err))
        return -1;

    const struct grid grid = frames->system->options.grid;
    const int64_t voxels = grid_voxels(&grid);
    struct pool host = {0};
    float *image = pool_host(&host, voxels, sizeof *image, err);
    float *sensitivity = pool_host(&host, voxels, sizeof *sensitivity, err);
    struct event_list sample;
    bool failed =
        host.failed || sample_events(source, timeline, &host, &sample, err) ||
        reconstruct(frames, sample, image, err) ||
        backend_download(options->layout->backend, sensitivity,
                         sensitivity_total(frames->sensitivity), voxels, sizeof(float), err);

    if (!failed)
        drop_faint(sensitivity, voxels, image);
    failed = failed || head_locate(&grid, image, options->crown_side, &frames->head, err) ||
             cover_head(frames, sensitivity, &host, err);
    pool_release(&host);
    return failed ? -1 : 0;
}

void short_frames_release(struct short_frames *frames)
{
    spare_projector_release(&frames->spare);
    sensitivity_destroy(frames->sensitivity);
    system_destroy(frames->system);
    frames->sensitivity = NULL;
    frames->system = NULL;
}
