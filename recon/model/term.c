#include "recon/model/term.h"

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
