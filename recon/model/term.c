#include "recon/model/term.h"
#include "core/vector.h"
#include "recon/model/batches.h"

int64_t term_query_count(const struct term *term, const struct term_query *query)
{
    if (query->span.events)
        return query->span.count;
    return layout_lines(term->layout, query->views) * term_slices(term);
}

int term_evaluate(struct term *term, const struct term_query *query, float *values,
                  struct error *err)
{
    if (query->span.events)
        return term_events(term, query->span, values, err);
    return term_views(term, query->views, values, err);
}

int term_sliced(struct term *term, const struct term_query *query, int slices, struct pool *pool,
                struct sliced *out, struct error *err)
{
    *out = (struct sliced){.repeats = 1};
    if (!term)
        return 0;

    float *values = pool_alloc(pool, term_query_count(term, query), sizeof *values, err);
    if (!values)
        return -1;
    *out = (struct sliced){values, slices / term_slices(term),
                           query->span.events ? 0 : term->layout->shape.planes};
    return term_evaluate(term, query, values, err);
}

/* Hands `visit` the values on the host if there is one; else adds them up on the device. */
static int walk(struct term *term, views_visitor *visit, void *context, double *total,
                struct error *err)
{
    struct backend *backend = term->layout->backend;
    const int views = term->layout->shape.views;
    const int64_t view_bins = term_query_count(term, &(struct term_query){.views = {0, 1, 1}});
    const int step =
        (int)batching_of_views(backend_info(backend), views, view_bins, 1, &(struct ranks){0}).most;
    struct pool pool = {.backend = backend};
    float *values = pool_alloc(&pool, step * view_bins, sizeof *values, err);
    float *host = visit ? pool_host(&pool, step * view_bins, sizeof *host, err) : NULL;
    int rc = pool.failed ? -1 : 0;

    for (int first = 0; first < views && rc == 0; first += step) {
        const struct view_range range = {first, 1, min_int(step, views - first)};
        const int64_t count = range.count * view_bins;
        double sum = 0;

        if (term_views(term, range, values, err) ||
            (visit ? backend_download(backend, host, values, count, sizeof *host, err) ||
                         visit(context, range, host, err)
                   : vector_sum(backend, count, values, &sum, err)))
            rc = -1;
        *total += sum;
    }
    pool_release(&pool);
    return rc;
}

int term_total(struct term *term, double *total, struct error *err)
{
    *total = 0;
    return walk(term, NULL, NULL, total, err);
}

int term_visit_views(struct term *term, views_visitor *visit, void *context, struct error *err)
{
    double unused = 0;

    return walk(term, visit, context, &unused, err);
}
