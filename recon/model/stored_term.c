#include "recon/model/stored_term.h"

#include "recon/model/stored_term_kernels.h"

/* Views cross to the device in pieces of about this many values, unless one view is larger. */
enum {
    PIECE_VALUES = 1 << 23
};

struct stored {
    struct term term;
    struct stored_meaning meaning;
    struct sinogram_source source;
    struct bin_map map; /* of the source */
    int64_t view_values;
    int piece_views;
    float *staging;
    const float *event_values;
    struct pool pool;
};

static int apply_meaning(const struct stored *stored, int64_t count, float *values,
                         struct error *err)
{
    if (!stored->meaning.divides)
        return 0;
    return invert_factors_run(stored->term.layout->backend, count,
                              &(struct invert_factors_args){values}, err);
}

static int load_views(struct stored *stored, struct view_range views, float *values,
                      struct error *err)
{
    struct backend *backend = stored->term.layout->backend;

    if (BACKEND_IS_CUDA(backend) && stored->source.load)
        return stored->source.load(stored->source.context, views, values, err)
                   ? -1
                   : apply_meaning(stored, views.count * stored->view_values, values, err);
    for (int done = 0; done < views.count; done += stored->piece_views) {
        const struct view_range piece = {views.first + done * views.stride, views.stride,
                                         min_int(stored->piece_views, views.count - done)};
        float *target = values + done * stored->view_values;

        if (stored->source.read(stored->source.context, piece,
                                stored->staging ? stored->staging : target, err))
            return -1;
        if (stored->staging && backend_copy(backend, target, stored->staging,
                                            piece.count * stored->view_values, sizeof *values, err))
            return -1;
    }
    return apply_meaning(stored, views.count * stored->view_values, values, err);
}

static struct stored_views loaded(const struct stored *stored, struct view_range views,
                                  const float *values)
{
    return (struct stored_views){stored->map, views, values, term_slices(&stored->term),
                                 stored->meaning.is_mean};
}

static int sinogram_views(struct term *term, struct view_range views, float *values,
                          struct error *err)
{
    struct stored *stored = (struct stored *)term;
    const struct layout *layout = term->layout;

    if (sinogram_shape_equal(stored->source.shape, &layout->shape))
        return load_views(stored, views, values, err);

    struct pool pool = {.backend = layout->backend};
    float *coarse = pool_alloc(&pool, stored->view_values, sizeof *coarse, err);
    int rc = coarse ? 0 : -1;
    for (int n = 0; n < views.count && rc == 0; n++) {
        const struct view_range view = {views.first + n * views.stride, 1, 1};
        const struct view_range mashed = {view.first / stored->map.view_mashing, 1, 1};
        const int64_t count = layout_lines(layout, view) * term_slices(term);
        const struct look_up_view_args args = {loaded(stored, mashed, coarse), layout->map, view,
                                               values + n * count};

        if (load_views(stored, mashed, coarse, err) ||
            look_up_view_run(layout->backend, count, &args, err))
            rc = -1;
    }
    pool_release(&pool);
    return rc;
}

static int look_up_bins(struct stored *stored, struct event_span span, float *values,
                        struct error *err)
{
    struct backend *backend = stored->term.layout->backend;
    struct pool pool = {.backend = backend};
    const struct locate_in_stored_args locate = {
        loaded(stored, (struct view_range){0, 1, stored->map.views}, NULL), span.events,
        pool_alloc(&pool, span.count, sizeof(int64_t), err)};
    const struct share_among_pairs_args share = {stored->map, span.events, values};
    int64_t *bins = pool_host(&pool, span.count, sizeof *bins, err);
    float *found = pool_host(&pool, span.count, sizeof *found, err);
    const bool failed =
        pool.failed || locate_in_stored_run(backend, span.count, &locate, err) ||
        backend_download(backend, bins, locate.bins, span.count, sizeof *bins, err) ||
        stored->source.look_up(stored->source.context, bins, span.count, found, err) ||
        backend_upload(backend, values, found, span.count, sizeof *found, err) ||
        apply_meaning(stored, span.count, values, err) ||
        (!stored->meaning.is_mean && share_among_pairs_run(backend, span.count, &share, err));

    pool_release(&pool);
    return failed ? -1 : 0;
}

static int sinogram_events(struct term *term, struct event_span span, float *values,
                           struct error *err)
{
    struct stored *stored = (struct stored *)term;
    struct backend *backend = term->layout->backend;

    if (stored->source.look_up) {
        const int64_t piece = divide_up(span.count, 8); /* as the memory plan expects */

        for (int64_t done = 0; done < span.count; done += piece)
            if (look_up_bins(stored,
                             (struct event_span){span.events + done, span.first + done,
                                                 min_int64(piece, span.count - done)},
                             values + done, err))
                return -1;
        return 0;
    }

    /* Every piece costs a pass over the events, so there are few. */
    const int total = stored->map.views;
    const int step = (int)min_int64(divide_up(total, 8), 4 * (int64_t)stored->piece_views);
    struct pool pool = {.backend = backend};
    float *piece = pool_alloc(&pool, step * stored->view_values, sizeof *piece, err);
    int rc = piece ? backend_zero(backend, values, span.count, sizeof *values, err) : -1;

    for (int first = 0; first < total && rc == 0; first += step) {
        const struct view_range views = {first, 1, min_int(step, total - first)};
        const struct look_up_events_args args = {loaded(stored, views, piece), span.events, values};

        if (load_views(stored, views, piece, err) ||
            look_up_events_run(backend, span.count, &args, err))
            rc = -1;
    }
    pool_release(&pool);
    return rc;
}

static void stored_destroy(struct term *term)
{
    OBJECT_DESTROY((struct stored *)term);
}

static struct stored *stored_create(struct term term, struct stored_meaning meaning,
                                    struct error *err)
{
    return OBJECT_CREATE(err, struct stored, .term = term, .meaning = meaning,
                         .pool.backend = term.layout->backend);
}

int sinogram_term_create(const struct layout *layout, const struct sinogram_source *source,
                         struct stored_meaning meaning, struct term **out, struct error *err)
{
    static const struct term_ops ops = {
        .views = sinogram_views, .events = sinogram_events, .destroy = stored_destroy};
    const struct sinogram_shape *shape = source->shape;
    struct stored *stored =
        stored_create((struct term){&ops, layout, source->has_tof}, meaning, err);

    if (!stored)
        return -1;
    stored->source = *source;
    stored->view_values =
        (int64_t)shape->tangential_bins * shape->planes * term_slices(&stored->term);
    stored->piece_views =
        (int)min_int64(shape->views, max_int64(1, PIECE_VALUES / stored->view_values));
    if (BACKEND_IS_CUDA(layout->backend) && !source->load)
        stored->staging = pool_pinned(&stored->pool, stored->piece_views * stored->view_values,
                                      sizeof *stored->staging, err);
    if (stored->pool.failed ||
        bin_map_build(&layout->scanner, shape, &stored->pool, &stored->map, err)) {
        stored_destroy(&stored->term);
        return -1;
    }
    *out = &stored->term;
    return 0;
}

static int vector_views(struct term *term, struct view_range views, float *values,
                        struct error *err)
{
    (void)term, (void)views, (void)values;
    return error_input(err, "a correction with a value for each event says nothing of the crystal "
                            "pairs that recorded none");
}

static int vector_events(struct term *term, struct event_span span, float *values,
                         struct error *err)
{
    const struct stored *stored = (const struct stored *)term;

    if (backend_upload(term->layout->backend, values, stored->event_values + span.first, span.count,
                       sizeof *values, err))
        return -1;
    return apply_meaning(stored, span.count, values, err);
}

int event_vector_term_create(const struct layout *layout, const float *values, bool has_tof,
                             struct stored_meaning meaning, struct term **out, struct error *err)
{
    static const struct term_ops ops = {
        .views = vector_views, .events = vector_events, .destroy = stored_destroy};
    struct stored *stored = stored_create((struct term){&ops, layout, has_tof}, meaning, err);

    if (!stored)
        return -1;
    stored->event_values = values;
    *out = &stored->term;
    return 0;
}
