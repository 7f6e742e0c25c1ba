#include "recon/corrections/scatter/coarse_bins.h"

#include "recon/corrections/scatter/coarse_bins_kernels.h"
#include "recon/corrections/scatter/coarse_events.h"
#include "recon/corrections/view_chunks.h"

enum {
    /* With more lines, the attenuation of a coarse view is that of its middle fine one. */
    MOST_ATTENUATED_LINES = 1 << 24,
};

struct coarse_bins {
    const struct coarse_shape *shape;
    const struct layout *rings;
    struct term *efficiency, *factor;
    struct coarse_map map;
    struct coarse_sums sums;
    bool has_efficiency;
    struct pool pool;
};

static int upload_map(struct coarse_bins *bins, struct error *err)
{
    const struct coarse_shape *shape = bins->shape;
    const int fine_count = bins->rings->shape.planes, planes = shape->lines.planes;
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

int coarse_bins_create(const struct coarse_shape *shape, const struct layout *rings,
                       struct term *efficiency, struct term *factor, struct coarse_bins **out,
                       struct error *err)
{
    struct coarse_bins *bins = OBJECT_CREATE(
        err, struct coarse_bins, .shape = shape, .rings = rings, .efficiency = efficiency,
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
int64_t coarse_bins_walk_bytes(const struct sinogram_shape *fine, int slices)
{
    const int64_t values =
        view_chunk_most_values((int64_t)fine->tangential_bins * fine->planes * slices, fine->views);

    return 4 * values * (int64_t)sizeof(float);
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
    const int efficiency_slices = term_slices(bins->efficiency);
    int slices = 0;

    for (int n = 0; n < count; n++)
        slices = max_int(slices, summands[n].term ? term_slices(summands[n].term) : 0);
    if (slices == 0)
        return 0;
    slices = max_int(slices, efficiency_slices);

    const int64_t lines = view_chunk_lines(layout, slices);
    walk.values = pool_alloc(&pool, lines * slices, sizeof(float), err);
    walk.efficiencies = pool_alloc(&pool, lines * efficiency_slices, sizeof(float), err);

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

static int sum_sinograms(const struct coarse_bins *bins, struct term *prompts,
                         struct term *background, struct error *err)
{
    const struct summand summands[] = {
        {bins->has_efficiency ? NULL : bins->efficiency, true, bins->sums.efficiency},
        {prompts, false, bins->sums.prompts},
        {background, false, bins->sums.background},
    };

    if (sum_terms(bins, summands, COUNT_OF(summands),
                  (struct view_range){0, 1, bins->rings->shape.views}, err))
        return -1;
    return bins->has_efficiency ? 0 : sum_factor(bins, err);
}

static int sum_table(const struct coarse_bins *bins, const struct coarse_events *events,
                     struct term *background, struct error *err)
{
    if (!bins->has_efficiency &&
        (coarse_events_sum_pairs(events, bins->efficiency, bins->sums.efficiency, err) ||
         coarse_events_sum_pairs(events, bins->factor, bins->sums.factor, err)))
        return -1;
    return background ? coarse_events_sum_pairs(events, background, bins->sums.background, err) : 0;
}

int coarse_bins_sum(struct coarse_bins *bins, const struct coarse_frame *frame,
                    struct coarse_sums *sums, struct error *err)
{
    const struct layout *layout = bins->factor->layout;
    const int64_t lines = coarse_shape_lines(bins->shape);
    const struct coarse_events events = {bins->map, bins->rings, bins->efficiency, lines};
    struct term *background = frame->background_is_per_event ? NULL : frame->background;

    *sums = bins->sums;
    if (backend_zero(layout->backend, sums->prompts, lines, sizeof(float), err) ||
        backend_zero(layout->backend, sums->background, lines, sizeof(float), err))
        return -1;
    if (layout_has_sinograms(layout) ? sum_sinograms(bins, frame->prompts, background, err)
                                     : sum_table(bins, &events, background, err))
        return -1;
    bins->has_efficiency = true;
    if (!frame->prompts && coarse_events_count(&events, &frame->events, sums->prompts, err))
        return -1;
    return frame->background_is_per_event
               ? coarse_events_spread(&events, &frame->events, frame->background, sums, err)
               : 0;
}
