#include "recon/study/backgrounds.h"

#include "recon/model/composite_term.h"

enum {
    CHUNK_EVENTS = 1 << 22
};

/* Measured efficiencies show which crystals are dead. */
static int create_singles(struct backgrounds *backgrounds, const struct factors *factors,
                          struct error *err)
{
    const struct factor_sources *sources = &factors->sources;
    const struct layout *layout = factors->product->layout;
    struct pool pool = {0};

    if (!layout_has_sinograms(layout))
        return table_randoms_create(sources->per_event ? factors->pairs : factors->efficiency,
                                    &backgrounds->table_singles, err);
    if (!(sources->normalisation || sources->multiplicative) || sources->per_event)
        return randoms_create(layout, NULL, &backgrounds->singles, err);

    float *live = pool_host(&pool, scanner_crystals(&layout->scanner), sizeof *live, err);
    int rc = live ? randoms_find_dead_crystals(factors->efficiency, live, err) : -1;
    if (rc == 0)
        rc = randoms_create(layout, live, &backgrounds->singles, err);
    pool_release(&pool);
    return rc;
}

static int fit_delayed_events(struct backgrounds *backgrounds, struct backend *backend,
                              const struct event_reader *reader, struct error *err)
{
    struct table_randoms *of_table = backgrounds->table_singles;
    const int64_t total = reader->count;
    struct pool pool = {.backend = backend};
    const struct event_list list = {.count = total, .reader = reader};
    struct event *events = pool_alloc(&pool, min_int64(total, CHUNK_EVENTS), sizeof *events, err);
    int rc = pool.failed ? -1 : 0;

    for (int64_t first = 0; first < total && rc == 0; first += CHUNK_EVENTS) {
        const int64_t count = min_int64(CHUNK_EVENTS, total - first);

        rc = event_list_upload(backend, &list, first, count, events, err);
        if (rc == 0)
            rc = of_table ? table_randoms_add(of_table, events, count, err)
                          : randoms_add_delayeds(backgrounds->singles, events, count, err);
    }
    if (rc == 0)
        rc = of_table ? table_randoms_fit(of_table, &backgrounds->randoms,
                                          &backgrounds->randoms_counts, err)
                      : randoms_from_events(backgrounds->singles, &backgrounds->randoms,
                                            &backgrounds->randoms_counts, err);
    pool_release(&pool);
    return rc;
}

static int estimate_randoms(struct backgrounds *backgrounds, const struct backgrounds_request *r,
                            struct error *err)
{
    const struct layout *layout = r->factors->product->layout;

    steps_begin(&r->steps, "randoms");
    if (!backgrounds->singles && !backgrounds->table_singles &&
        create_singles(backgrounds, r->factors, err))
        return -1;

    const int rc =
        r->delayed_events
            ? fit_delayed_events(backgrounds, layout->backend, r->delayed_events, err)
            : randoms_from_sinogram(backgrounds->singles, r->delayed_sinogram,
                                    &backgrounds->randoms, &backgrounds->randoms_counts, err);
    if (rc != 0 || steps_end(&r->steps, err))
        return -1;
    if (r->tof_dropped == 0)
        return 0;
    return scaled_term_create(layout, backgrounds->randoms, (float)(1 - r->tof_dropped),
                              &backgrounds->kept_randoms, err);
}

static int estimate_scatter(struct backgrounds *backgrounds, const struct backgrounds_request *r,
                            struct error *err)
{
    const struct factors *factors = r->factors;
    const struct counts *prompts = r->prompts;
    const struct scatter_loop_options options = {.maps = factors->sources.maps,
                                                 .map_count = factors->sources.map_count,
                                                 .maps_end = r->scatter.maps_end,
                                                 .factor = factors->product,
                                                 .efficiency = factors->efficiency,
                                                 .orders = r->scatter.orders};
    const struct scatter_loop_frame frame = {.counts = {prompts->histogram ? NULL : prompts->term,
                                                        prompts->list, backgrounds->unscattered,
                                                        r->scatter.background_is_per_event},
                                             .scale = r->scale,
                                             .outside = r->scatter.outside,
                                             .outside_count = r->scatter.outside_count,
                                             .only_image = r->scatter.only_image,
                                             .scan_has_none = r->scatter.scan_has_none,
                                             .watcher = steps_begin(&r->steps, "scatter")};

    if (!backgrounds->loop &&
        scatter_loop_create(factors->product->layout, &options, &backgrounds->loop, err))
        return -1;
    if (scatter_loop_run(backgrounds->loop, &frame, &backgrounds->scatter_fit, err))
        return -1;
    backgrounds->scatter = scatter_loop_counts(backgrounds->loop);
    return steps_end(&r->steps, err);
}

/* Leaves `sum` NULL if all parts are. */
static int add(const struct layout *layout, struct term *a, struct term *b, struct term *c,
               struct term **sum, struct error *err)
{
    return a || b || c ? sum_term_create(layout, (struct term *[]){a, b, c}, 3, sum, err) : 0;
}

static int share_given(struct backgrounds *backgrounds, const struct backgrounds_request *r,
                       struct error *err)
{
    for (enum given_kind kind = 0; kind < GIVEN_KINDS; kind++) {
        struct term *given = r->given[kind];

        if (!given)
            continue;
        const double share = r->given_share[kind] * (given->has_tof ? 1 : 1 - r->tof_dropped);
        if (scaled_term_create(given->layout, given, (float)share, &backgrounds->shares[kind], err))
            return -1;
    }
    return 0;
}

static void drop_terms(struct backgrounds *backgrounds)
{
    term_destroy(backgrounds->total);
    term_destroy(backgrounds->unscattered);
    term_destroy(backgrounds->kept_randoms);
    term_destroy(backgrounds->randoms);
    for (enum given_kind kind = 0; kind < GIVEN_KINDS; kind++)
        term_destroy(backgrounds->shares[kind]);
    *backgrounds = (struct backgrounds){.singles = backgrounds->singles,
                                        .table_singles = backgrounds->table_singles,
                                        .loop = backgrounds->loop};
}

int backgrounds_estimate(struct backgrounds *backgrounds, const struct backgrounds_request *request,
                         struct error *err)
{
    const struct layout *layout = request->factors->product->layout;
    const bool has_delayeds = request->delayed_events || request->delayed_sinogram;

    drop_terms(backgrounds);
    if (has_delayeds && estimate_randoms(backgrounds, request, err))
        return -1;
    if (share_given(backgrounds, request, err))
        return -1;
    if (add(layout, backgrounds->shares[GIVEN_BACKGROUND], backgrounds->shares[GIVEN_RANDOMS],
            backgrounds->kept_randoms ? backgrounds->kept_randoms : backgrounds->randoms,
            &backgrounds->unscattered, err))
        return -1;
    if (request->scatter.wanted && estimate_scatter(backgrounds, request, err))
        return -1;
    return add(layout, backgrounds->unscattered,
               backgrounds->scatter_fit.is_absent ? NULL : backgrounds->scatter,
               backgrounds->shares[GIVEN_SCATTER], &backgrounds->total, err);
}

void backgrounds_forget_maps(struct backgrounds *backgrounds)
{
    drop_terms(backgrounds);
    scatter_loop_destroy(backgrounds->loop);
    backgrounds->loop = NULL;
}

void backgrounds_release(struct backgrounds *backgrounds)
{
    backgrounds_forget_maps(backgrounds);
    randoms_destroy(backgrounds->singles);
    table_randoms_destroy(backgrounds->table_singles);
    *backgrounds = (struct backgrounds){0};
}

int backgrounds_add_memory(bool estimates_randoms, bool estimates_scatter,
                           struct workload *workload, struct error *err)
{
    workload->has_offset |= estimates_randoms || estimates_scatter;
    if (estimates_randoms) {
        workload->flat_terms++;
        workload->held_bytes +=
            scanner_crystals(workload->scanner) * (int64_t)(sizeof(int64_t) + 2 * sizeof(float));
    }
    if (!estimates_scatter)
        return 0;
    /* Its own values, and their sum with the randoms. */
    *(workload->tof.bins > 0 ? &workload->tof_terms : &workload->flat_terms) += 2;
    return scatter_loop_add_memory(workload, err);
}
