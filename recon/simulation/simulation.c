#include "recon/simulation/simulation.h"

#include "projectors/rays/ray_projector.h"
#include "recon/simulation/simulation_kernels.h"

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

static void simulated_destroy(struct term *term)
{
    sinogram_projector_destroy(((struct simulated *)term)->projector);
    free(term);
}

static int simulated_create(const struct simulated *fields, struct term **out, struct error *err)
{
    struct simulated *simulated = object_copy(fields, sizeof *fields, err);

    if (!simulated) {
        sinogram_projector_destroy(fields->projector);
        return -1;
    }
    *out = &simulated->term;
    return 0;
}

/* Turns line integrals into counts. */
static int apply_model(const struct simulated *simulated, const struct term_query *query,
                       float *values, struct error *err)
{
    const struct system *system = simulated->system;
    struct pool pool = {.backend = system->backend};
    struct expect_counts_args args = {.values = values};
    int rc = model_evaluate(simulated->model, query, system->length_gain, &pool, &args.model, err);

    if (rc == 0)
        rc = expect_counts_run(system->backend, term_query_count(&simulated->term, query), &args,
                               err);
    pool_release(&pool);
    return rc;
}

static int expected_views(struct term *term, struct view_range views, float *values,
                          struct error *err)
{
    const struct simulated *simulated = (const struct simulated *)term;
    const float *blurred = system_blur(simulated->system, simulated->image, err);

    if (!blurred || sinogram_projector_forward(simulated->projector, views, blurred, values, err))
        return -1;
    return apply_model(simulated, &(struct term_query){.views = views}, values, err);
}

static int expected_events(struct term *term, struct event_span span, float *values,
                           struct error *err)
{
    const struct simulated *simulated = (const struct simulated *)term;
    const struct system *system = simulated->system;
    const float *blurred = system_blur(system, simulated->image, err);
    struct pool pool = {.backend = system->backend};
    struct event_ends_args ends = {.crystal_mm = term->layout->crystal_mm, .events = span.events};

    ends.first_mm = pool_alloc(&pool, span.count, 3 * sizeof(float), err);
    ends.second_mm = pool_alloc(&pool, span.count, 3 * sizeof(float), err);
    ends.tof_bin = pool_alloc(&pool, span.count, sizeof *ends.tof_bin, err);

    const struct rays rays = {.count = span.count,
                              .first_mm = ends.first_mm,
                              .second_mm = ends.second_mm,
                              .tof = term->layout->tof,
                              .tof_bin = term->has_tof ? ends.tof_bin : NULL};
    const bool failed =
        !blurred || pool.failed || event_ends_run(system->backend, span.count, &ends, err) ||
        rays_forward(system->backend, &system->options.grid, &rays, blurred, values, err);
    pool_release(&pool);
    return failed ? -1 : apply_model(simulated, &(struct term_query){.span = span}, values, err);
}

int expected_term_create(const struct system *system, const struct model *model, const float *image,
                         struct term **out, struct error *err)
{
    static const struct term_ops ops = {
        .views = expected_views, .events = expected_events, .destroy = simulated_destroy};
    struct simulated fields = {.term = {&ops, system->layout, system->layout->tof.bins > 0},
                               .system = system,
                               .model = model,
                               .image = image};

    if (layout_has_sinograms(system->layout) &&
        system_projector_create(system, true, &fields.projector, err))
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

static int poisson_events(struct term *term, struct event_span span, float *values,
                          struct error *err)
{
    const struct simulated *simulated = (const struct simulated *)term;
    const struct draw_event_counts_args args = {span.first, simulated->seed, values};

    if (term_events(simulated->mean, span, values, err))
        return -1;
    return draw_event_counts_run(term->layout->backend, span.count, &args, err);
}

int poisson_term_create(struct term *mean, uint64_t seed, struct term **out, struct error *err)
{
    static const struct term_ops ops = {
        .views = poisson_views, .events = poisson_events, .destroy = simulated_destroy};
    const struct simulated fields = {
        .term = {&ops, mean->layout, mean->has_tof}, .mean = mean, .seed = seed};

    return simulated_create(&fields, out, err);
}
