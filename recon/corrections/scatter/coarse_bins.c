#include "recon/corrections/scatter/coarse_bins.h"

#include "recon/corrections/scatter/coarse_bins_kernels.h"
#include "recon/corrections/view_chunks.h"

enum {
    CHUNK_EVENTS = 1 << 22,
    /* With more lines, the attenuation of a coarse view is that of its middle fine one. */
    MOST_ATTENUATED_LINES = 1 << 24,
};

struct coarse_bins {
    const struct coarse_shape *shape;
    struct term *efficiency, *factor;
    struct coarse_map map;
    struct coarse_sums sums;
    bool has_efficiency;
    struct pool pool;
};

static int upload_map(struct coarse_bins *bins, struct error *err)
{
    const struct coarse_shape *shape = bins->shape;
    const int fine_count = bins->factor->layout->shape.planes, planes = shape->lines.planes;
    struct pool *pool = &bins->pool;
    int32_t *first = pool_host(pool, planes + 2, sizeof *first, err);
    int32_t *members = pool_host(pool, fine_count, sizeof *members, err);

    if (pool->failed)
        return -1;
    for (int n = 0; n < fine_count; n++)
        first[shape->coarse_plane[n] + 2]++;
    for (int plane = 0; plane < planes; plane++)
        first[plane + 2] += first[plane + 1];
    for (int n = 0; n < fine_count; n++)
        members[first[shape->coarse_plane[n] + 1]++] = n;
    bins->map = (struct coarse_map){.view_group = shape->view_group,
                                    .tangential_group = shape->tangential_group,
                                    .tangential_bins = shape->lines.tangential_bins,
                                    .planes = planes};
    bins->map.coarse_plane = pool_upload(pool, shape->coarse_plane, fine_count, sizeof *first, err);
    bins->map.first_fine = pool_upload(pool, first, planes + 1, sizeof *first, err);
    bins->map.fine_planes = pool_upload(pool, members, fine_count, sizeof *members, err);
    return pool->failed ? -1 : 0;
}

int coarse_bins_create(const struct coarse_shape *shape, struct term *efficiency,
                       struct term *factor, struct coarse_bins **out, struct error *err)
{
    struct coarse_bins *bins =
        OBJECT_CREATE(err, struct coarse_bins, .shape = shape, .efficiency = efficiency,
                      .factor = factor, .pool.backend = factor->layout->backend);

    if (!bins)
        return -1;

    float **arrays[] = {&bins->sums.efficiency, &bins->sums.factor, &bins->sums.prompts,
                        &bins->sums.background};
    for (int n = 0; n < COUNT_OF(arrays); n++)
        *arrays[n] = pool_alloc(&bins->pool, coarse_shape_lines(shape), sizeof(float), err);
    if (upload_map(bins, err)) {
        coarse_bins_destroy(bins);
        return -1;
    }
    *out = bins;
    return 0;
}

void coarse_bins_destroy(struct coarse_bins *bins)
{
    OBJECT_DESTROY(bins);
}

int64_t coarse_bins_bytes(const struct coarse_shape *shape, const struct sinogram_shape *fine)
{
    return 4 * coarse_shape_lines(shape) * (int64_t)sizeof(float) +
           (2 * fine->planes + shape->lines.planes + 1) * (int64_t)sizeof(int32_t);
}

/* A composite term holds up to two of its parts beside its values. */
int64_t coarse_bins_walk_bytes(const struct coarse_shape *shape, const struct sinogram_shape *fine,
                               int slices, int64_t events)
{
    const int64_t values =
        view_chunk_most_values((int64_t)fine->tangential_bins * fine->planes * slices, fine->views);

    return (2 * coarse_shape_lines(shape) + 4 * values) * (int64_t)sizeof(float) +
           min_int64(events, CHUNK_EVENTS) * (int64_t)(sizeof(struct event) + 4 * sizeof(float));
}

/* A term to sum, which may be NULL, and where its sums go. */
struct summand {
    struct term *term;
    bool is_factor; /* its TOF bins are averaged, not added */
    float *sums;
};

struct walk {
    const struct coarse_bins *bins;
    const struct summand *summands;
    int count;
    float *efficiencies, *values; /* of a chunk */
};

static int sum_chunk(const struct walk *walk, struct view_range views, struct error *err)
{
    const struct coarse_bins *bins = walk->bins;
    const struct layout *layout = bins->factor->layout;
    const struct coarse_map *map = &bins->map;
    const int last_view = views.first + (views.count - 1) * views.stride;
    const int64_t items =
        (int64_t)(last_view / map->view_group - views.first / map->view_group + 1) *
        map->tangential_bins * map->planes;
    struct sum_views_args args = {
        .map = *map,
        .fine_tangential_bins = layout->shape.tangential_bins,
        .fine_planes = layout->shape.planes,
        .views = views,
        .efficiency = {walk->efficiencies, term_slices(bins->efficiency)},
    };

    if (term_views(bins->efficiency, views, walk->efficiencies, err))
        return -1;
    for (const struct summand *summand = walk->summands; summand < walk->summands + walk->count;
         summand++) {
        const bool is_there = summand->term == bins->efficiency;

        if (!summand->term)
            continue;
        args.summed = (struct fine_values){is_there ? walk->efficiencies : walk->values,
                                           term_slices(summand->term)};
        args.gain = summand->is_factor ? 1 / (float)args.summed.slices : 1;
        args.sums = summand->sums;
        if ((!is_there && term_views(summand->term, views, walk->values, err)) ||
            sum_views_run(layout->backend, items, &args, err))
            return -1;
    }
    return 0;
}

/* Adds to the sums in one pass over the views. */
static int sum_terms(const struct coarse_bins *bins, const struct summand *summands, int count,
                     struct view_range views, struct error *err)
{
    const struct layout *layout = bins->factor->layout;
    struct pool pool = {.backend = layout->backend};
    struct walk walk = {.bins = bins, .summands = summands, .count = count};
    int slices = 0;

    for (int n = 0; n < count; n++)
        slices = max_int(slices, summands[n].term ? term_slices(summands[n].term) : 0);
    if (slices == 0)
        return 0;
    slices = max_int(slices, term_slices(bins->efficiency));

    const int64_t lines = view_chunk_lines(layout, slices);
    walk.values = pool_alloc(&pool, lines * slices, sizeof(float), err);
    walk.efficiencies =
        pool_alloc(&pool, lines * term_slices(bins->efficiency), sizeof(float), err);

    bool failed = pool.failed;
    for (int done = 0; !failed && done < views.count; done += view_chunk_size(layout, slices))
        failed = sum_chunk(&walk, view_chunk(layout, slices, views, done), err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

static int sum_factor(const struct coarse_bins *bins, struct error *err)
{
    const struct sinogram_shape *fine = &bins->factor->layout->shape;
    const int64_t lines = coarse_shape_lines(bins->shape);
    const int group = bins->map.view_group;
    const struct view_range middles = {min_int(group / 2, (fine->views - 1) % group), group,
                                       bins->shape->lines.views};
    struct pool pool = {.backend = bins->pool.backend};
    float *sampled = pool_alloc(&pool, lines, sizeof *sampled, err);
    const struct summand summands[] = {{bins->factor, true, bins->sums.factor},
                                       {bins->efficiency, true, sampled}};
    const struct extend_factor_args args = {bins->sums.efficiency, sampled, bins->sums.factor};
    const bool failed = !sampled ||
                        sum_terms(bins, summands, COUNT_OF(summands),
                                  sinogram_shape_lines(fine) > MOST_ATTENUATED_LINES
                                      ? middles
                                      : (struct view_range){0, 1, fine->views},
                                  err) ||
                        extend_factor_run(pool.backend, lines, &args, err);

    pool_release(&pool);
    return failed ? -1 : 0;
}

/* A line across the axis, in the first plane. */
static struct event central_event(const struct sinogram_shape *shape)
{
    const int difference =
        max_int(shape->segments[0].min_difference, min_int(0, shape->segments[0].max_difference));
    const int n = shape->crystals_per_ring;

    return (struct event){{max_int(0, -difference) * n, max_int(0, difference) * n + n / 2}, 0};
}

static int count_events(const struct coarse_bins *bins, const struct coarse_frame *frame,
                        struct error *err)
{
    const struct layout *layout = bins->factor->layout;
    const int64_t lines = coarse_shape_lines(bins->shape), total = frame->events.count;
    const int64_t most = min_int64(total, CHUNK_EVENTS);
    struct pool pool = {.backend = layout->backend};
    struct event *events = pool_alloc(&pool, most, sizeof *events, err);
    int32_t *places = pool_alloc(&pool, most, sizeof *places, err);
    float *efficiencies = pool_alloc(&pool, most, sizeof *efficiencies, err);
    float *weights = frame->events.weights ? pool_alloc(&pool, most, sizeof *weights, err) : NULL;
    int64_t *sums = pool_alloc(&pool, lines, sizeof *sums, err);
    const struct locate_events_args locate = {
        bins->map, layout->map, layout->tof.bins, central_event(&layout->shape), events, places};
    const struct count_events_args count = {places, efficiencies, weights, sums};
    const struct finish_counts_args finish = {sums, bins->sums.prompts};
    bool failed = pool.failed;

    for (int64_t done = 0; done < total && !failed; done += most) {
        const struct event_span span = {events, frame->events.first + done,
                                        min_int64(most, total - done)};

        failed = event_list_upload(pool.backend, &frame->events, done, span.count, events, err) ||
                 (weights && backend_upload(pool.backend, weights, frame->events.weights + done,
                                            span.count, sizeof *weights, err)) ||
                 locate_events_run(pool.backend, span.count, &locate, err) ||
                 term_events(bins->efficiency, span, efficiencies, err) ||
                 count_events_run(pool.backend, span.count, &count, err);
    }
    failed = failed || finish_counts_run(pool.backend, lines, &finish, err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

int coarse_bins_sum(struct coarse_bins *bins, const struct coarse_frame *frame,
                    struct coarse_sums *sums, struct error *err)
{
    const struct layout *layout = bins->factor->layout;
    const int64_t lines = coarse_shape_lines(bins->shape);
    const struct summand summands[] = {
        {bins->has_efficiency ? NULL : bins->efficiency, true, bins->sums.efficiency},
        {frame->prompts, false, bins->sums.prompts},
        {frame->background, false, bins->sums.background},
    };

    *sums = bins->sums;
    if (backend_zero(layout->backend, sums->prompts, lines, sizeof(float), err) ||
        backend_zero(layout->backend, sums->background, lines, sizeof(float), err) ||
        sum_terms(bins, summands, COUNT_OF(summands),
                  (struct view_range){0, 1, layout->shape.views}, err))
        return -1;
    if (!bins->has_efficiency && sum_factor(bins, err))
        return -1;
    bins->has_efficiency = true;
    return frame->prompts ? 0 : count_events(bins, frame, err);
}
