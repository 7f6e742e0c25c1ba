#include "recon/model/wide_term.h"

#include "core/vector.h"
#include "recon/model/composite_term.h"
#include "recon/model/wide_term_kernels.h"

#include <stdlib.h>

struct wide_term {
    struct term term;
    /* The product of the parts that are not smooth: on the wide layout, or else to be summed. */
    struct term *rough;
    struct term *smooth[COMPOSITE_MAX_PARTS];
    int smooth_count;
};

static int sum_rough(const struct wide_term *wide, struct view_range views, float *sums,
                     struct error *err)
{
    const struct layout *layout = wide->term.layout, *narrow = wide->rough->layout;
    const struct view_range one = {0, 1, 1};
    struct pool pool = {.backend = layout->backend};
    float *values = pool_alloc(&pool, layout_lines(narrow, one), sizeof *values, err);
    int rc = values ? 0 : -1;

    for (int n = 0; n < views.count && rc == 0; n++) {
        const struct view_range view = {views.first + n * views.stride, 1, 1};
        const struct sum_planes_args args = {narrow->map, layout->map, values,
                                             sums + n * layout_lines(layout, one)};

        if (term_views(wide->rough, view, values, err) ||
            sum_planes_run(layout->backend, layout_lines(layout, one), &args, err))
            rc = -1;
    }
    pool_release(&pool);
    return rc;
}

static int wide_views(struct term *term, struct view_range views, float *values, struct error *err)
{
    const struct wide_term *wide = (struct wide_term *)term;
    const struct layout *layout = term->layout;
    struct pool pool = {.backend = layout->backend};
    int rc = wide->rough->layout == layout ? term_views(wide->rough, views, values, err)
                                           : sum_rough(wide, views, values, err);

    for (int n = 0; n < wide->smooth_count && rc == 0; n++) {
        struct sliced part;

        if (term_sliced(wide->smooth[n], &(struct term_query){.views = views}, 1, &pool, &part,
                        err) ||
            vector_multiply(layout->backend, layout_lines(layout, views), values, part.values, err))
            rc = -1;
        pool_release(&pool);
    }
    return rc;
}

static void wide_destroy(struct term *term)
{
    struct wide_term *wide = (struct wide_term *)term;

    term_destroy(wide->rough);
    for (int n = 0; n < wide->smooth_count; n++)
        term_destroy(wide->smooth[n]);
    free(wide);
}

static int widen_parts(struct wide_term *wide, struct term *factor, struct error *err)
{
    const struct layout *layout = wide->term.layout;
    struct term *parts[COMPOSITE_MAX_PARTS];
    const int count = product_term_parts(factor, parts, 0);
    int rough = 0;

    for (int n = 0; n < count; n++) {
        struct term *part = parts[n];

        if (!part->ops->is_smooth)
            parts[rough++] = part;
        else if (part->ops->widen(part, layout, &wide->smooth[wide->smooth_count++], err))
            return -1;
    }
    /* Rough parts may share their dead crystals, so several are multiplied pair by pair. */
    if (rough == 1 && parts[0]->ops->widen)
        return parts[0]->ops->widen(parts[0], layout, &wide->rough, err);
    return product_term_create(factor->layout, parts, rough, &wide->rough, err);
}

int wide_term_create(struct term *factor, const struct layout *wide, struct term **out,
                     struct error *err)
{
    static const struct term_ops ops = {.views = wide_views, .destroy = wide_destroy};
    struct wide_term *term = OBJECT_CREATE(err, struct wide_term, .term = {&ops, wide, false});

    if (!term)
        return -1;
    if (widen_parts(term, factor, err)) {
        wide_destroy(&term->term);
        return -1;
    }
    *out = &term->term;
    return 0;
}
