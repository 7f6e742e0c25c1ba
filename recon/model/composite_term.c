#include "recon/model/composite_term.h"

#include "core/vector.h"
#include "recon/model/composite_term_kernels.h"

#include <assert.h>
#include <stdlib.h>

struct composite {
    struct term term;
    struct term *parts[COMPOSITE_MAX_PARTS];
    int count;
    bool multiply;
    float start; /* what the parts multiply, or are added to */
};

static int evaluate(struct composite *composite, const struct term_query *query, float *values,
                    struct error *err)
{
    struct backend *backend = composite->term.layout->backend;
    const int64_t count = term_query_count(&composite->term, query);
    struct pool pool = {.backend = backend};

    if (composite->count == 1) {
        if (term_evaluate(composite->parts[0], query, values, err))
            return -1;
        return composite->multiply && composite->start != 1
                   ? vector_scale(backend, count, values, composite->start, err)
                   : 0;
    }

    int rc = vector_fill(backend, count, values, composite->start, err);
    for (int n = 0; n < composite->count && rc == 0; n++) {
        struct combine_part_args args = {.values = values, .multiply = composite->multiply};

        rc = term_sliced(composite->parts[n], query, term_slices(&composite->term), &pool,
                         &args.part, err);
        if (rc == 0) {
            args.share = 1.0f / (float)args.part.repeats;
            rc = combine_part_run(backend, count, &args, err);
        }
        pool_release(&pool);
    }
    return rc;
}

static int composite_views(struct term *term, struct view_range views, float *values,
                           struct error *err)
{
    return evaluate((struct composite *)term, &(struct term_query){.views = views}, values, err);
}

static int composite_events(struct term *term, struct event_span span, float *values,
                            struct error *err)
{
    return evaluate((struct composite *)term, &(struct term_query){.span = span}, values, err);
}

static void plain_destroy(struct term *term)
{
    free(term);
}

static int composite_create(const struct layout *layout, struct term *const *parts, int count,
                            bool multiply, struct term **out, struct error *err)
{
    static const struct term_ops ops = {
        .views = composite_views, .events = composite_events, .destroy = plain_destroy};
    struct composite *composite =
        OBJECT_CREATE(err, struct composite, .term = {&ops, layout, false}, .multiply = multiply,
                      .start = multiply ? 1 : 0);

    assert(count <= COMPOSITE_MAX_PARTS);
    if (!composite)
        return -1;
    for (int n = 0; n < count; n++)
        if (parts[n]) {
            composite->parts[composite->count++] = parts[n];
            composite->term.has_tof |= parts[n]->has_tof;
        }
    *out = &composite->term;
    return 0;
}

int product_term_create(const struct layout *layout, struct term *const *parts, int count,
                        struct term **out, struct error *err)
{
    return composite_create(layout, parts, count, true, out, err);
}

/* NOLINTNEXTLINE(misc-no-recursion): products nest two or three deep */
int product_term_parts(struct term *term, struct term *parts[COMPOSITE_MAX_PARTS], int count)
{
    const struct composite *product =
        term->ops->views == composite_views ? (const struct composite *)term : NULL;

    if (!product || !product->multiply || product->start != 1) {
        assert(count < COMPOSITE_MAX_PARTS);
        parts[count] = term;
        return count + 1;
    }
    for (int n = 0; n < product->count; n++)
        count = product_term_parts(product->parts[n], parts, count);
    return count;
}

int sum_term_create(const struct layout *layout, struct term *const *parts, int count,
                    struct term **out, struct error *err)
{
    return composite_create(layout, parts, count, false, out, err);
}

int scaled_term_create(const struct layout *layout, struct term *part, float factor,
                       struct term **out, struct error *err)
{
    if (composite_create(layout, &part, 1, true, out, err))
        return -1;
    ((struct composite *)*out)->start = factor;
    return 0;
}

int constant_term_create(const struct layout *layout, float value, struct term **out,
                         struct error *err)
{
    return scaled_term_create(layout, NULL, value, out, err);
}

static int pair_count_views(struct term *term, struct view_range views, float *values,
                            struct error *err)
{
    const struct layout *layout = term->layout;

    return count_pairs_run(layout->backend, layout_lines(layout, views),
                           &(struct count_pairs_args){layout->map, views, values}, err);
}

static int pair_count_events(struct term *term, struct event_span span, float *values,
                             struct error *err)
{
    return vector_fill(term->layout->backend, span.count, values, 1, err);
}

static int pair_count_widen(struct term *term, const struct layout *wide, struct term **out,
                            struct error *err)
{
    (void)term;
    return pair_count_term_create(wide, out, err);
}

int pair_count_term_create(const struct layout *layout, struct term **out, struct error *err)
{
    static const struct term_ops ops = {.views = pair_count_views,
                                        .events = pair_count_events,
                                        .destroy = plain_destroy,
                                        .widen = pair_count_widen};

    *out = OBJECT_CREATE(err, struct term, .ops = &ops, .layout = layout);
    return *out ? 0 : -1;
}
