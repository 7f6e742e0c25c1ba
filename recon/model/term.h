/* A quantity with a value for every bin of a layout: the prompts, an efficiency, the randoms.
 *
 * A term gives its values a few views, or some events, at a time, so that no whole sinogram need
 * exist. It is created for one layout, which must outlive it. An implementation is a struct that
 * starts with a struct term. */
#pragma once

#include "recon/model/layout.h"
#include "recon/model/slices.h"

/* Events on the device, all within the layout. events[i] is number first + i of the scan. */
struct event_span {
    const struct event *events;
    int64_t first, count;
};

struct term;

/* The first two overwrite `values`, on the device. Counts and efficiencies of a compressed bin are
 * sums over its crystal pairs; an event gets the value of its own pair. */
struct term_ops {
    int (*views)(struct term *term, struct view_range views, float *values, struct error *err);
    int (*events)(struct term *term, struct event_span span, float *values, struct error *err);
    void (*destroy)(struct term *term);
    /* Optional, for recon/model/wide_term.h: the same quantity on a layout with wider segments. It
     * borrows from `term`. */
    int (*widen)(struct term *term, const struct layout *wide, struct term **out,
                 struct error *err);
    bool is_smooth; /* a widened bin has the value on its mean line, not a sum */
};

struct term {
    const struct term_ops *ops;
    const struct layout *layout;
    bool has_tof; /* a value for each TOF bin of the layout; else one for the whole line */
};

static inline int term_slices(const struct term *term)
{
    return term->has_tof ? tof_slices(&term->layout->tof) : 1;
}

static inline int term_views(struct term *term, struct view_range views, float *values,
                             struct error *err)
{
    return term->ops->views(term, views, values, err);
}

static inline int term_events(struct term *term, struct event_span span, float *values,
                              struct error *err)
{
    return term->ops->events(term, span, values, err);
}

static inline void term_destroy(struct term *term)
{
    if (term)
        term->ops->destroy(term);
}

/* The `views` of a term that is made only for tables of crystals: an input error. */
static inline int term_of_table_views(struct term *term, struct view_range views, float *values,
                                      struct error *err)
{
    (void)term, (void)views, (void)values;
    return error_input(err, "a table of crystals has no sinograms");
}

/* For code that treats views and events alike. It asks for events if span.events is set. */
struct term_query {
    struct view_range views;
    struct event_span span;
};

int64_t term_query_count(const struct term *term, const struct term_query *query);
int term_evaluate(struct term *term, const struct term_query *query, float *values,
                  struct error *err);
/* Evaluates a term, which may be NULL, into an array from `pool`, for data with `slices` values
 * for each line. */
int term_sliced(struct term *term, const struct term_query *query, int slices, struct pool *pool,
                struct sliced *out, struct error *err);

/* The sum over all of a term's bins. */
int term_total(struct term *term, double *total, struct error *err);

/* Gives `visit` a term's values on the host, a few views at a time and in order. */
typedef int views_visitor(void *context, struct view_range views, const float *values,
                          struct error *err);
int term_visit_views(struct term *term, views_visitor *visit, void *context, struct error *err);
