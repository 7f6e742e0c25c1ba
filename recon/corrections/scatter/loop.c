#include "recon/corrections/scatter/loop.h"

#include "recon/model/composite_term.h"
#include "recon/solvers/osem.h"
#include "recon/solvers/subsets.h"

#include <stdlib.h>

enum {
    DEFAULT_ITERATIONS = 3,
    UPDATES_PER_ITERATION = 12, /* of the image, which starts from the last iteration's */
    MAX_SUBSETS = 8,
    MIN_SUBSET_VIEWS = 12, /* so that the subsets can share one sensitivity image */
    VOXELS_PER_RADIUS = 40,
    EVENT_CHUNK = 1 << 23,
};

struct scatter_loop {
    struct scatter_loop_options options;
    struct scatter *scatter;
    struct system *system;
    struct sensitivity *sensitivity;
    float *image;
    struct pool pool;
};

/* The coarse image covers the whole field of view, even if the user's image is smaller, because
 * activity anywhere causes scatter. Its voxels are no finer than the crystals' sampling. */
static struct system_options coarse_system(const struct scanner *scanner,
                                           const struct sinogram_shape *shape, struct ranks ranks)
{
    const double pitch_rad = M_PI / scanner->crystals_per_ring;
    const double half_bins = 0.5 * shape->tangential_bins;
    const double widest_rad = fmin(
        shape->arc_bin_mm > 0 ? asin(fmin(half_bins * shape->arc_bin_mm / scanner->radius_mm, 1))
                              : half_bins * pitch_rad,
        M_PI / 3);
    const double wanted_mm = scanner->radius_mm / VOXELS_PER_RADIUS;
    const double across_mm = fmax(wanted_mm, pitch_rad * scanner->radius_mm);
    const double length_mm = 2 * scanner_ring_z_mm(scanner, scanner->rings - 1);
    const int gaps = (int)fmin(ceil(length_mm / wanted_mm), 2 * (scanner->rings - 1));
    const double along_mm = gaps > 0 ? length_mm / gaps : scanner->ring_pitch_mm;
    const double radius_mm = fmax(scanner->radius_mm * sin(widest_rad), across_mm);
    const int side = 2 * (int)(radius_mm / across_mm) + 1;
    struct system_options options = {
        .grid = {{side, side, gaps + 1},
                 {(float)across_mm, (float)across_mm, (float)along_mm},
                 {0}},
        .fov_radius_mm = radius_mm,
        .ranks = ranks,
    };

    grid_centre(&options.grid);
    return options;
}

static int prepare(struct scatter_loop *loop, const struct layout *layout, struct error *err)
{
    const struct scatter_loop_options *options = &loop->options;
    const struct sensitivity_options whole = {
        .factor = options->factor, .subsets = 1, .budget_bytes = INT64_MAX};

    if (scatter_create(layout, options->maps, options->map_count, options->sampling, &loop->scatter,
                       err))
        return -1;
    const struct system_options system =
        coarse_system(&layout->scanner, &layout->shape, options->ranks);
    loop->image = pool_alloc(&loop->pool, grid_voxels(&system.grid), sizeof *loop->image, err);
    if (!loop->image || system_create(layout, &system, &loop->system, err))
        return -1;
    return sensitivity_create(loop->system, &whole, &loop->sensitivity, err);
}

int scatter_loop_create(const struct layout *layout, const struct scatter_loop_options *options,
                        struct scatter_loop **out, struct error *err)
{
    struct scatter_loop *loop = calloc(1, sizeof *loop);

    if (!loop)
        return error_failure(err, "out of memory");
    loop->options = *options;
    loop->pool.backend = layout->backend;
    if (options->iterations == 0)
        loop->options.iterations = DEFAULT_ITERATIONS;
    if (prepare(loop, layout, err)) {
        scatter_loop_destroy(loop);
        return -1;
    }
    *out = loop;
    return 0;
}

void scatter_loop_destroy(struct scatter_loop *loop)
{
    if (!loop)
        return;
    sensitivity_destroy(loop->sensitivity);
    system_destroy(loop->system);
    scatter_destroy(loop->scatter);
    pool_release(&loop->pool);
    free(loop);
}

void scatter_loop_add_memory(struct workload *workload)
{
    const struct scatter_memory own =
        scatter_memory(workload->scanner, workload->shape, &workload->tof, workload->tof_factor);
    const int64_t chunk_bytes = workload->listmode
                                    ? min_int64(workload->events, EVENT_CHUNK) *
                                          (int64_t)(sizeof(struct event) + 3 * sizeof(float))
                                    : 0;
    struct workload coarse = *workload;

    coarse.system = coarse_system(workload->scanner, workload->shape, workload->system.ranks);
    coarse.subsets = 1; /* which has the largest batches */
    coarse.projects_twice = false;
    coarse.holdout_fraction = 0;
    coarse.mu_maps = 0;
    coarse.held_bytes = 0;
    coarse.solver_bytes = grid_voxels(&coarse.system.grid) * (int64_t)sizeof(float);

    workload->mu_maps++; /* the outline that tells the tails */
    workload->held_bytes += own.held_bytes + 2 * coarse.solver_bytes;
    workload->estimate_bytes =
        max_int64(max_int64(own.fit_bytes, chunk_bytes), memory_plan(&coarse, 0).minimum_bytes);
}

static int add_events(struct scatter_loop *loop, struct event_list list, struct error *err)
{
    struct pool pool = {.backend = loop->pool.backend};
    int rc = 0;

    for (int64_t done = 0; done < list.count && rc == 0; done += EVENT_CHUNK) {
        struct event_span span = {NULL, list.first + done,
                                  min_int64(EVENT_CHUNK, list.count - done)};

        struct event *events = pool_alloc(&pool, span.count, sizeof *events, err);
        span.events = events;
        rc = !events || event_list_upload(pool.backend, &list, done, span.count, events, err)
                 ? -1
                 : scatter_add_prompts(loop->scatter, span, err);
        pool_release(&pool);
    }
    return rc;
}

static int choose_subsets(const struct scatter_loop *loop, bool listmode)
{
    const int views = loop->system->layout->shape.views;
    int subsets =
        min_int(MAX_SUBSETS, max_subsets_for_counts(loop->system, scatter_prompts(loop->scatter)));

    while (!listmode && subsets > 1 && (views % subsets != 0 || views / subsets < MIN_SUBSET_VIEWS))
        subsets--;
    return subsets;
}

static int reconstruct(struct scatter_loop *loop, const struct scatter_loop_frame *frame,
                       struct term *background, bool from_uniform, struct error *err)
{
    const struct model model = {
        .factor = loop->options.factor, .background = background, .scale = frame->scale};
    const struct measurement_options options = {
        .model = &model,
        .subsets = choose_subsets(loop, !frame->prompts),
        .budget_bytes = frame->budget_bytes,
    };
    const struct osem_options osem = {.iterations =
                                          (int)divide_up(UPDATES_PER_ITERATION, options.subsets)};
    struct measurement *data = NULL;
    struct likelihood *likelihood = NULL;
    int rc = frame->prompts
                 ? sinogram_measurement_create(loop->system, frame->prompts, &options, &data, err)
                 : event_measurement_create(loop->system, frame->events, &options, &data, err);

    if (rc == 0)
        rc = likelihood_create(data, loop->sensitivity, &likelihood, err);
    if (rc == 0 && from_uniform)
        rc = osem_uniform_start(likelihood, loop->image, err);
    if (rc == 0)
        rc = osem_run(likelihood, &osem, loop->image, err);
    likelihood_destroy(likelihood);
    measurement_destroy(data);
    return rc ? -1 : 0;
}

int scatter_loop_run(struct scatter_loop *loop, const struct scatter_loop_frame *frame,
                     struct scatter_fit *fit, struct error *err)
{
    const struct system *system = loop->system;
    const int iterations = loop->options.iterations;
    const struct scatter_frame start = {loop->options.efficiency, frame->prompts, frame->background,
                                        frame->scale * system->length_gain};
    struct term *const parts[] = {frame->background, scatter_counts(loop->scatter)};
    struct term *with_scatter = NULL;
    int rc = 0;

    if (scatter_begin_frame(loop->scatter, &start, err))
        return -1;
    if (!frame->prompts && add_events(loop, frame->events, err))
        return -1;
    if (sum_term_create(system->layout, parts, COUNT_OF(parts), &with_scatter, err))
        return -1;
    for (int n = 0; n < iterations && rc == 0; n++) {
        rc = reconstruct(loop, frame, n == 0 ? frame->background : with_scatter, n == 0, err);
        if (rc == 0)
            rc = scatter_update(loop->scatter, &system->options.grid, loop->image, fit, err);
        if (rc == 0)
            rc = watcher_step(&frame->watcher, n + 1, iterations, err);
    }
    term_destroy(with_scatter);
    return rc ? -1 : 0;
}

struct term *scatter_loop_counts(struct scatter_loop *loop)
{
    return scatter_counts(loop->scatter);
}
