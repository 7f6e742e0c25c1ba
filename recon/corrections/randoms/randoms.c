#include "recon/corrections/randoms/randoms.h"

#include "recon/corrections/pair_product.h"
#include "recon/corrections/randoms/randoms_kernels.h"
#include "recon/corrections/randoms/singles_fit.h"
#include "recon/corrections/view_chunks.h"

#include <string.h>

/* A compressed bin sums several crystal pairs. Each pass shares its counts among them as the last
 * fit predicts, and fits again: an EM algorithm. */
enum {
    COMPRESSED_PASSES = 6
};

struct randoms {
    const struct layout *layout;
    int crystals;
    struct singles_fit *fit;
    const float *live;   /* on the device */
    int64_t *fan_counts; /* on the device */
    int64_t *host_counts;
    double *fan_sums;
    float *singles;
    struct pool pool;
};

static int allocate(struct randoms *randoms, struct error *err)
{
    struct pool *pool = &randoms->pool;
    const int count = randoms->crystals;

    randoms->live = pool_upload(pool, singles_fit_live(randoms->fit), count, sizeof(float), err);
    randoms->fan_counts = pool_alloc(pool, count, sizeof *randoms->fan_counts, err);
    randoms->host_counts = pool_host(pool, count, sizeof *randoms->host_counts, err);
    randoms->fan_sums = pool_host(pool, count, sizeof *randoms->fan_sums, err);
    randoms->singles = pool_host(pool, count, sizeof *randoms->singles, err);
    return pool->failed ? -1 : 0;
}

int randoms_create(const struct layout *layout, const float *crystal_efficiency,
                   struct randoms **out, struct error *err)
{
    if (!layout_has_sinograms(layout))
        return error_input(err, "this estimate of randoms needs rings, not a table of crystals");
    struct randoms *randoms =
        OBJECT_CREATE(err, struct randoms, .pool.backend = layout->backend, .layout = layout,
                      .crystals = scanner_crystals(&layout->scanner));
    if (!randoms)
        return -1;
    if (singles_fit_create(&layout->scanner, &layout->shape, crystal_efficiency, &randoms->fit,
                           err) ||
        allocate(randoms, err)) {
        randoms_destroy(randoms);
        return -1;
    }
    *out = randoms;
    return 0;
}

void randoms_destroy(struct randoms *randoms)
{
    if (!randoms)
        return;
    singles_fit_destroy(randoms->fit);
    OBJECT_DESTROY(randoms);
}

int randoms_add_delayeds(struct randoms *randoms, const struct event *events, int64_t count,
                         struct error *err)
{
    const struct fan_count_args args = {randoms->layout->map, randoms->live, events,
                                        randoms->fan_counts};

    return fan_count_run(randoms->layout->backend, count, &args, err);
}

static int create_term(const struct randoms *randoms, struct term **out, double *total,
                       struct error *err)
{
    if (total) {
        *total = 0;
        for (int crystal = 0; crystal < randoms->crystals; crystal++)
            *total += randoms->fan_sums[crystal] / 2;
    }
    return pair_product_create(randoms->layout, &(struct pair_factors){.crystal = randoms->singles},
                               out, err);
}

int randoms_from_events(struct randoms *randoms, struct term **out, double *total,
                        struct error *err)
{
    struct backend *backend = randoms->layout->backend;

    if (backend_download(backend, randoms->host_counts, randoms->fan_counts, randoms->crystals,
                         sizeof(int64_t), err) ||
        backend_zero(backend, randoms->fan_counts, randoms->crystals, sizeof(int64_t), err))
        return -1;
    for (int crystal = 0; crystal < randoms->crystals; crystal++)
        randoms->fan_sums[crystal] = (double)randoms->host_counts[crystal];
    singles_fit_solve(randoms->fit, randoms->fan_sums, randoms->singles);
    return create_term(randoms, out, total, err);
}

static bool all_are_positive(const float *singles, const double *fan_sums, int crystals)
{
    for (int crystal = 0; crystal < crystals; crystal++)
        if (singles[crystal] > 0 && !(fan_sums[crystal] > 0))
            return false;
    return true;
}

/* Shares each bin among its pairs as the products of `singles` do. Both arrays are on the host.
 * With `until_positive`, a sum stops as soon as it is. */
static int sum_fans(struct term *sinogram, const float *singles, bool until_positive,
                    double *fan_sums, struct error *err)
{
    const struct layout *layout = sinogram->layout;
    const int crystals = scanner_crystals(&layout->scanner), slices = term_slices(sinogram);
    const struct view_range all = {0, 1, layout->shape.views};
    const int64_t lines = view_chunk_lines(layout, slices);
    struct pool pool = {.backend = layout->backend};
    float *counts = pool_alloc(&pool, lines * slices, sizeof *counts, err);
    float *ratios = pool_alloc(&pool, lines, sizeof *ratios, err);
    const struct line_ratio_args divide = {counts, slices, layout->shape.planes, ratios};
    struct fan_gather_args gather = {
        .map = layout->map, .ratios = ratios, .until_positive = until_positive};
    struct term *model = NULL;
    int rc = -1;

    gather.singles = pool_upload(&pool, singles, crystals, sizeof *singles, err);
    gather.fan_sums = pool_alloc(&pool, crystals, sizeof *fan_sums, err);
    if (pool.failed ||
        pair_product_create(layout, &(struct pair_factors){.crystal = singles}, &model, err))
        goto done;
    for (int view = 0; view < all.count; view += gather.views.count) {
        gather.views = view_chunk(layout, slices, all, view);
        if (term_views(sinogram, gather.views, counts, err) ||
            term_views(model, gather.views, ratios, err))
            goto done;
        if (line_ratio_run(pool.backend, layout_lines(layout, gather.views), &divide, err) ||
            fan_gather_run(pool.backend, crystals, &gather, err))
            goto done;
        if (until_positive && backend_download(pool.backend, fan_sums, gather.fan_sums, crystals,
                                               sizeof *fan_sums, err))
            goto done;
        if (until_positive && all_are_positive(singles, fan_sums, crystals))
            break;
    }
    rc = backend_download(pool.backend, fan_sums, gather.fan_sums, crystals, sizeof *fan_sums, err);
done:
    term_destroy(model);
    pool_release(&pool);
    return rc;
}

int randoms_from_sinogram(struct randoms *randoms, struct term *delayeds, struct term **out,
                          double *total, struct error *err)
{
    const bool compressed = sinogram_shape_is_compressed(&randoms->layout->shape);

    memcpy(randoms->singles, singles_fit_live(randoms->fit), randoms->crystals * sizeof(float));
    for (int pass = 0; pass < (compressed ? COMPRESSED_PASSES : 1); pass++) {
        if (sum_fans(delayeds, randoms->singles, false, randoms->fan_sums, err))
            return -1;
        for (int crystal = 0; crystal < randoms->crystals; crystal++)
            if (!(randoms->fan_sums[crystal] >= 0 && isfinite(randoms->fan_sums[crystal])))
                return error_input(err, "the delayeds of crystal %d sum to %g; they must be counts",
                                   crystal, randoms->fan_sums[crystal]);
        singles_fit_solve(randoms->fit, randoms->fan_sums, randoms->singles);
    }
    return create_term(randoms, out, total, err);
}

int randoms_find_dead_crystals(struct term *efficiency, float *crystal_efficiency,
                               struct error *err)
{
    const struct scanner *scanner = &efficiency->layout->scanner;
    const int crystals = scanner_crystals(scanner), around = scanner->crystals_per_ring;
    struct pool host = {0};
    double *fan_sums = pool_host(&host, crystals, sizeof *fan_sums, err);

    if (!fan_sums)
        return -1;
    for (int crystal = 0; crystal < crystals; crystal++)
        crystal_efficiency[crystal] = scanner_ring_is_real(scanner, crystal / around) &&
                                      scanner_position_is_real(scanner, crystal % around);
    const int rc = sum_fans(efficiency, crystal_efficiency, true, fan_sums, err);
    for (int crystal = 0; crystal < crystals; crystal++)
        crystal_efficiency[crystal] = fan_sums[crystal] > 0;
    pool_release(&host);
    return rc;
}
