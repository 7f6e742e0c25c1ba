#include "recon/corrections/scatter/tails.h"

#include "recon/corrections/attenuation.h"
#include "recon/corrections/scatter/tails_kernels.h"
#include "recon/corrections/view_chunks.h"

#include <stdlib.h>

/* Enough to occupy a GPU. */
enum {
    SUM_ITEMS = 1 << 17
};

struct scatter_tails {
    const struct layout *layout;
    struct term *body; /* NULL if there is none */
};

int scatter_tails_create(const struct layout *layout, const struct scatter_medium *medium,
                         struct scatter_tails **out, struct error *err)
{
    const int64_t voxels = grid_voxels(&medium->grid);
    struct pool host = {0};
    float *mu_per_cm = pool_host(&host, voxels, sizeof *mu_per_cm, err);
    struct term *body = NULL;

    if (!mu_per_cm)
        return -1;
    for (int64_t i = 0; i < voxels; i++)
        mu_per_cm[i] = medium->body[i] * 10 * BODY_DEPTH_PER_VOXEL / medium->grid.voxel_mm[0];
    const bool failed =
        medium->has_body &&
        attenuation_create(layout, &(struct mu_map){medium->grid, mu_per_cm}, 1, &body, err);
    pool_release(&host);
    if (failed)
        return -1;
    *out = malloc(sizeof **out);
    if (!*out) {
        term_destroy(body);
        return error_failure(err, "out of memory");
    }
    **out = (struct scatter_tails){layout, body};
    return 0;
}

void scatter_tails_destroy(struct scatter_tails *tails)
{
    if (tails)
        term_destroy(tails->body);
    free(tails);
}

int64_t scatter_tails_sums_bytes(int planes, int requests)
{
    return requests * divide_up(SUM_ITEMS, planes) * planes * (int64_t)sizeof(double[2]);
}

/* One pass over the views. The arrays are on the device, and hold a chunk. */
struct tail_pass {
    const struct scatter_tails *tails;
    struct term *efficiency;
    const struct tail_request *requests;
    int count, groups;
    float *survival, *efficiencies, *values;
    double (*sums)[2]; /* [request][group][plane] */
};

static int sum_chunk(const struct tail_pass *pass, struct view_range views, struct error *err)
{
    const struct layout *layout = pass->tails->layout;
    const int64_t items = (int64_t)pass->groups * layout->shape.planes;
    struct tail_sum_args args = {
        .planes = layout->shape.planes,
        .groups = pass->groups,
        .chords = (int64_t)views.count * layout->shape.tangential_bins,
        .efficiency = {pass->efficiencies, pass->efficiency ? term_slices(pass->efficiency) : 1},
        .survival = pass->survival,
    };

    if ((pass->survival && term_views(pass->tails->body, views, pass->survival, err)) ||
        (pass->efficiency && term_views(pass->efficiency, views, pass->efficiencies, err)))
        return -1;
    for (int n = 0; n < pass->count; n++) {
        const struct tail_request *request = &pass->requests[n];

        args.summed = (struct sliced_views){pass->values, term_slices(request->term)};
        args.times_efficiency = request->times_efficiency;
        args.sums = pass->sums + n * items;
        if (term_views(request->term, views, pass->values, err) ||
            tail_sum_run(layout->backend, items, &args, err))
            return -1;
    }
    return 0;
}

static int collect_sums(const struct tail_pass *pass, struct pool *pool, struct error *err)
{
    const int planes = pass->tails->layout->shape.planes;
    const int64_t items = (int64_t)pass->groups * planes;
    double(*sums)[2] = pool_host(pool, items, sizeof *sums, err);

    for (int n = 0; n < pass->count; n++) {
        if (!sums ||
            backend_download(pool->backend, sums, pass->sums + n * items, items, sizeof *sums, err))
            return -1;
        for (int64_t i = 0; i < items; i++) {
            pass->requests[n].sums[i % planes].all += sums[i][0];
            pass->requests[n].sums[i % planes].tails += sums[i][1];
        }
    }
    return 0;
}

int scatter_tails_sum(struct scatter_tails *tails, struct term *efficiency,
                      const struct tail_request *requests, int count, struct error *err)
{
    const struct layout *layout = tails->layout;
    const struct view_range all = {0, 1, layout->shape.views};
    struct pool pool = {.backend = layout->backend};
    struct tail_pass pass = {
        .tails = tails, .efficiency = efficiency, .requests = requests, .count = count};
    int slices = efficiency ? term_slices(efficiency) : 1;

    for (int n = 0; n < count; n++)
        slices = max_int(slices, term_slices(requests[n].term));
    const int64_t lines = view_chunk_lines(layout, slices);
    pass.groups = (int)divide_up(SUM_ITEMS, layout->shape.planes);
    pass.values = pool_alloc(&pool, lines * slices, sizeof(float), err);
    pass.sums = pool_alloc(&pool, (int64_t)count * pass.groups * layout->shape.planes,
                           sizeof *pass.sums, err);
    if (tails->body)
        pass.survival = pool_alloc(&pool, lines, sizeof(float), err);
    if (efficiency)
        pass.efficiencies = pool_alloc(&pool, lines * term_slices(efficiency), sizeof(float), err);

    bool failed = pool.failed;
    for (int view = 0; !failed && view < all.count; view += view_chunk_size(layout, slices))
        failed = sum_chunk(&pass, view_chunk(layout, slices, all, view), err);
    failed = failed || collect_sums(&pass, &pool, err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* Returns NULL without a term, and also on failure, which then marks the pool. */
static const float *event_values(struct term *term, struct event_span span, struct pool *pool,
                                 struct error *err)
{
    float *values = term ? pool_alloc(pool, span.count, sizeof *values, err) : NULL;

    if (values && term_events(term, span, values, err))
        pool->failed = true;
    return values;
}

int scatter_tails_count(struct scatter_tails *tails, struct term *efficiency,
                        struct event_span span, struct plane_counts *sums, struct error *err)
{
    const int planes = tails->layout->shape.planes;
    struct pool pool = {.backend = tails->layout->backend};
    struct tail_count_args args = {
        .map = tails->layout->map, .tof_bins = tails->layout->tof.bins, .events = span.events};
    int64_t(*counts)[2] = pool_host(&pool, planes, sizeof *counts, err);

    args.counts = pool_alloc(&pool, planes, sizeof *counts, err);
    args.efficiency = event_values(efficiency, span, &pool, err);
    args.survival = event_values(tails->body, span, &pool, err);
    const bool failed =
        pool.failed || tail_count_run(pool.backend, span.count, &args, err) ||
        backend_download(pool.backend, counts, args.counts, planes, sizeof *counts, err);
    for (int plane = 0; !failed && plane < planes; plane++) {
        sums[plane].all += (double)(counts[plane][0] + counts[plane][1]);
        sums[plane].tails += (double)counts[plane][1];
    }
    pool_release(&pool);
    return failed ? -1 : 0;
}
