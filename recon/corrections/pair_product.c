#include "recon/corrections/pair_product.h"

#include "core/vector.h"
#include "recon/corrections/pair_product_kernels.h"

struct pair_product {
    struct term term;
    struct pair_tables tables;
    struct pool pool;
};

static int product_views(struct term *term, struct view_range views, float *values,
                         struct error *err)
{
    const struct layout *layout = term->layout;
    const struct pair_product_views_args args = {
        chord_walk_of(layout->backend, &layout->map, views),
        ((const struct pair_product *)term)->tables,
        values,
    };

    return pair_product_views_run(layout->backend, chord_walk_items(&args.walk), &args, err);
}

static int product_events(struct term *term, struct event_span span, float *values,
                          struct error *err)
{
    const struct pair_product_events_args args = {
        term->layout->map, ((const struct pair_product *)term)->tables, span.events, values};

    return pair_product_events_run(term->layout->backend, span.count, &args, err);
}

static void product_destroy(struct term *term)
{
    OBJECT_DESTROY((struct pair_product *)term);
}

static int product_widen(struct term *term, const struct layout *wide, struct term **out,
                         struct error *err)
{
    struct pair_product *copy = OBJECT_CREATE(
        err, struct pair_product, .pool.backend = wide->backend, .term = {term->ops, wide, false});

    if (!copy)
        return -1;
    copy->tables = ((const struct pair_product *)term)->tables;
    *out = &copy->term;
    return 0;
}

static const float *upload_or_ones(struct pool *pool, const float *host, int64_t count,
                                   struct error *err)
{
    if (host)
        return pool_upload(pool, host, count, sizeof *host, err);
    float *ones = pool_alloc(pool, count, sizeof *ones, err);
    return ones && vector_fill(pool->backend, count, ones, 1, err) == 0 ? ones : NULL;
}

static const float *upload_crystals(const struct scanner *scanner,
                                    const struct pair_factors *factors, struct pool *pool,
                                    struct error *err)
{
    const int count = scanner_crystals(scanner);
    float *by_position = pool_host(pool, count, sizeof *by_position, err);

    if (!by_position)
        return NULL;
    for (int crystal = 0; crystal < count; crystal++) {
        const int ring = crystal / scanner->crystals_per_ring;
        const int position = crystal % scanner->crystals_per_ring;

        if (factors->counts_virtual ||
            (scanner_ring_is_real(scanner, ring) && scanner_position_is_real(scanner, position)))
            by_position[position * scanner->rings + ring] = factors->crystal[crystal];
    }
    return pool_upload(pool, by_position, count, sizeof *by_position, err);
}

int pair_product_create(const struct layout *layout, const struct pair_factors *factors,
                        struct term **out, struct error *err)
{
    static const struct term_ops ops = {.views = product_views,
                                        .events = product_events,
                                        .destroy = product_destroy,
                                        .widen = product_widen};
    const int64_t rings = layout->shape.rings, bins = layout->shape.tangential_bins;
    struct pair_product *product = OBJECT_CREATE(
        err, struct pair_product, .pool.backend = layout->backend, .term = {&ops, layout, false});

    if (!product)
        return -1;

    struct pool *pool = &product->pool;
    struct pair_tables *tables = &product->tables;
    tables->crystal = upload_crystals(&layout->scanner, factors, pool, err);
    tables->ring_pair = upload_or_ones(pool, factors->ring_pair, rings * rings, err);
    tables->radial = upload_or_ones(pool, factors->radial, bins * (2 * rings - 1), err);
    tables->chord =
        upload_or_ones(pool, factors->chord, bins * layout->shape.crystals_per_ring / 2, err);
    if (!tables->crystal || !tables->ring_pair || !tables->radial || !tables->chord) {
        product_destroy(&product->term);
        return -1;
    }
    *out = &product->term;
    return 0;
}
