#include "recon/simulation.h"

#include "recon/simulation_kernels.h"
#include "recon/term_walk.h"

#include <stdlib.h>

struct simulated {
    struct term term;
    const struct system *system;
    const struct model *model;
    const float *image;
    struct sinogram_projector *projector;
    struct term *mean;
    uint64_t seed;
};

static int no_events(struct term *term, struct event_span span, float *values, struct error *err)
{
    (void)term, (void)span, (void)values;
    return error_failure(err, "simulated counts have no values for events");
}

static void simulated_destroy(struct term *term)
{
    sinogram_projector_destroy(((struct simulated *)term)->projector);
    free(term);
}

static int simulated_create(const struct simulated *fields, struct term **out, struct error *err)
{
    struct simulated *simulated = malloc(sizeof *simulated);

    if (!simulated) {
        sinogram_projector_destroy(fields->projector);
        return error_failure(err, "out of memory");
    }
    *simulated = *fields;
    *out = &simulated->term;
    return 0;
}

static int expected_views(struct term *term, struct view_range views, float *values,
                          struct error *err)
{
    const struct simulated *simulated = (const struct simulated *)term;
    const struct system *system = simulated->system;
    const struct term_query query = {.views = views};
    const float *blurred = system_blur(system, simulated->image, err);
    struct pool pool = {.backend = system->backend};
    struct expect_counts_args args = {.values = values};
    int rc = 0;

    if (!blurred || sinogram_projector_forward(simulated->projector, views, blurred, values, err) ||
        model_evaluate(simulated->model, &query, system->length_gain, &pool, &args.model, err) ||
        expect_counts_run(system->backend, term_query_count(term, &query), &args, err))
        rc = -1;
    pool_release(&pool);
    return rc;
}

int expected_term_create(const struct system *system, const struct model *model, const float *image,
                         struct term **out, struct error *err)
{
    static const struct term_ops ops = {expected_views, no_events, simulated_destroy};
    struct simulated fields = {.term = {&ops, system->layout, system->layout->tof.bins > 0},
                               .system = system,
                               .model = model,
                               .image = image};

    if (system_projector_create(system, true, &fields.projector, err))
        return -1;
    return simulated_create(&fields, out, err);
}

static int poisson_views(struct term *term, struct view_range views, float *values,
                         struct error *err)
{
    const struct simulated *simulated = (const struct simulated *)term;
    const int64_t count = term_query_count(term, &(struct term_query){.views = views});
    const struct draw_counts_args args = {views, count / views.count, simulated->seed, values};

    if (term_views(simulated->mean, views, values, err))
        return -1;
    return draw_counts_run(term->layout->backend, count, &args, err);
}

int poisson_term_create(struct term *mean, uint64_t seed, struct term **out, struct error *err)
{
    static const struct term_ops ops = {poisson_views, no_events, simulated_destroy};
    const struct simulated fields = {
        .term = {&ops, mean->layout, mean->has_tof}, .mean = mean, .seed = seed};

    return simulated_create(&fields, out, err);
}

struct listing {
    const struct sinogram_shape *shape;
    int slices;
    struct ring_pair *rings; /* of each plane */
    struct event *events;
    int64_t count, capacity;
};

static int list_views(void *context, struct view_range views, const float *counts,
                      struct error *err)
{
    struct listing *listing = context;
    const struct sinogram_shape *shape = listing->shape;
    const int n = shape->crystals_per_ring;

    for (int64_t row = 0; row < (int64_t)views.count * shape->tangential_bins * listing->slices;
         row++) {
        const int chord = (int)(row / listing->slices), slice = (int)(row % listing->slices);
        int position[2];

        chord_positions(n, shape->tangential_bins, views.first + chord / shape->tangential_bins,
                        chord % shape->tangential_bins, position);
        for (int plane = 0; plane < shape->planes; plane++)
            for (int64_t left = (int64_t)counts[row * shape->planes + plane]; left > 0; left--) {
                const int16_t *ring = listing->rings[plane].ring;

                if (listing->count == listing->capacity)
                    return error_failure(err, "the counts changed while they were listed");
                listing->events[listing->count++] =
                    (struct event){{ring[0] * n + position[0], ring[1] * n + position[1]},
                                   slice - listing->slices / 2};
            }
    }
    return 0;
}

int term_list_events(struct term *counts, uint64_t seed, struct pool *pool, struct event **events,
                     int64_t *count, struct error *err)
{
    const struct sinogram_shape *shape = &counts->layout->shape;
    struct listing listing = {.shape = shape, .slices = term_slices(counts)};
    double total = 0;

    if (term_total(counts, &total, err))
        return -1;
    listing.capacity = (int64_t)total;
    listing.events = pool_host(pool, listing.capacity, sizeof *listing.events, err);
    listing.rings = pool_host(pool, shape->planes, sizeof *listing.rings, err);
    if (pool->failed)
        return -1;
    for (int n = 0; n < shape->rings * shape->rings; n++) {
        const int r1 = n / shape->rings, r2 = n % shape->rings,
                  plane = sinogram_shape_plane(shape, r1, r2);
        if (plane >= 0)
            listing.rings[plane] = (struct ring_pair){{(int16_t)r1, (int16_t)r2}};
    }
    if (term_visit_views(counts, list_views, &listing, err))
        return -1;

    struct random random = random_stream(seed, UINT64_MAX);
    for (int64_t i = listing.count - 1; i > 0; i--) {
        const int64_t j = (int64_t)(random_bits(&random) % (uint64_t)(i + 1));
        const struct event kept = listing.events[i];

        listing.events[i] = listing.events[j];
        listing.events[j] = kept;
    }
    *events = listing.events;
    *count = listing.count;
    return 0;
}
