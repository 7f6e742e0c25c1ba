#include "recon/data/memory.h"

#include "projectors/event_projector.h"
#include "recon/data/sensitivity.h"
#include "recon/data/sensitivity_compressed.h"
#include "recon/data/store.h"

enum {
    FLOAT_BYTES = sizeof(float)
};

/* The blocks of one store. */
struct blocks {
    int64_t total_bytes, largest_bytes;
};

struct data_memory {
    struct blocks blocks;
    int64_t loading_bytes; /* beside the blocks, while they are filled */
    int64_t solving_bytes; /* and afterwards */
    int64_t values_bytes;  /* of those, for the projection of a batch */
    int64_t back_bytes;    /* and for back projections alone */
};

/* The layout's crystals and the attenuation maps' projectors; and a bin map for it and each term.
 */
static int64_t table_bytes(const struct workload *w)
{
    const struct sinogram_projector_options map = {.grid = w->system.grid, .lines = w->lines};
    const int64_t bin_map_bytes = (int64_t)w->scanner->rings * w->scanner->rings * 12;

    return (int64_t)scanner_crystals(w->scanner) * 3 * FLOAT_BYTES +
           bin_map_bytes * (2 + w->flat_terms + w->tof_terms) +
           (w->lines ? w->mu_maps * sinogram_projector_forward_bytes(w->device, &map) : 0);
}

static struct data_memory sinogram_memory(const struct workload *w, int subsets)
{
    const int slices = tof_slices(&w->tof);
    const int64_t view_lines = (int64_t)w->shape->tangential_bins * w->shape->planes;
    const struct batching batching = batching_of_views(
        w->device, w->shape->views, view_lines * slices, subsets, &w->system.ranks);
    const int factor_slices = w->needs.keeps_factors * (w->tof_factor ? slices : 1);
    const int64_t view_bytes =
        view_lines * FLOAT_BYTES * (slices * (1 + w->has_offset) + factor_slices);
    const int64_t flat_bytes = batching.most * view_lines * FLOAT_BYTES;
    const struct sinogram_projector_options options = {.grid = w->system.grid,
                                                       .lines = w->lines,
                                                       .tof = w->tof,
                                                       .support_radius_mm =
                                                           system_support_radius_mm(&w->system)};
    const int64_t projector_bytes = sinogram_projector_bytes(w->device, &options);
    struct data_memory memory = {
        .blocks.largest_bytes = store_aligned(batching.most * view_bytes),
        .loading_bytes = flat_bytes * (w->flat_terms + (int64_t)w->tof_terms * slices),
        .solving_bytes = flat_bytes * slices + projector_bytes,
        .values_bytes = flat_bytes * slices,
        .back_bytes = projector_bytes - sinogram_projector_forward_bytes(w->device, &options),
    };

    for (int n = 0; n < batching_count(&batching); n++)
        memory.blocks.total_bytes += store_aligned(batching_batch(&batching, n).count * view_bytes);
    return memory;
}

static struct data_memory event_memory(const struct workload *w, int64_t events, int subsets)
{
    const struct batching batching =
        batching_of_events_up_to(events, w->needs.batch_events, subsets, &w->system.ranks);
    const struct event_projector_options options = {
        .grid = w->system.grid, .scanner = w->scanner, .tof = w->tof, .max_events = batching.most};
    const int64_t projector_bytes = event_projector_bytes(w->device, &options);
    struct data_memory memory = {
        .loading_bytes =
            projector_bytes + batching.most * (int64_t)(sizeof(struct event) + 2 * sizeof(float)),
        .solving_bytes = projector_bytes + batching.most * FLOAT_BYTES,
        .values_bytes = batching.most * FLOAT_BYTES,
    };

    for (int n = 0; n < batching_count(&batching); n++) {
        const int64_t count = batching_batch(&batching, n).count;
        const int64_t bytes = store_aligned(count * FLOAT_BYTES) * (1 + w->needs.keeps_factors) +
                              store_aligned(event_batch_bytes(w->device, &options, count));

        memory.blocks.total_bytes += bytes;
        memory.blocks.largest_bytes = max_int64(memory.blocks.largest_bytes, bytes);
    }
    return memory;
}

static int64_t sensitivity_pass_bytes(const struct workload *w)
{
    if (!w->shape) {
        struct workload plain = *w;

        plain.needs = (struct operator_needs){0};

        const struct data_memory pairs =
            event_memory(&plain, crystal_pair_count(scanner_crystals(w->scanner)), 1);

        return pairs.loading_bytes + pairs.blocks.largest_bytes;
    }
    const struct layout layout = {
        .scanner = *w->scanner, .shape = *w->shape, .tof = w->tof, .convention = w->convention};
    struct workload factors = *w;

    if (w->listmode && !w->exact_sensitivity && sensitivity_compresses(&layout, w->tof_factor))
        return compressed_sensitivity_bytes(w->device, &layout, &w->system, w->flat_terms,
                                            w->mu_maps);
    if (!w->tof_factor)
        factors.tof_terms = 0;
    if (!sensitivity_needs_tof(&layout, system_support_radius_mm(&w->system), w->tof_factor))
        factors.tof = (struct tof){0};

    const struct data_memory pass = sinogram_memory(&factors, w->listmode ? 1 : w->subsets);
    /* A factor is projected as it is, unless it must be repeated for each TOF bin. */
    const bool repeated = factors.tof.bins > 0 && !w->tof_factor;
    return pass.loading_bytes + pass.solving_bytes - (repeated ? 0 : pass.values_bytes);
}

static int64_t least_bytes(struct blocks blocks)
{
    return min_int64(blocks.total_bytes, 2 * blocks.largest_bytes);
}

static int64_t budget_bytes(struct blocks blocks, int64_t room_bytes)
{
    return min_int64(blocks.total_bytes, max_int64(room_bytes, least_bytes(blocks)));
}

/* For a share of the counts. The number of events is random, so it gets a margin. */
static struct data_memory share_memory(const struct workload *w, double share)
{
    const double events = share * (double)w->events;

    if (!w->listmode)
        return sinogram_memory(w, w->subsets);

    struct data_memory memory =
        event_memory(w, min_int64(w->events, (int64_t)(events + 6 * sqrt(events))), w->subsets);
    /* A chunk of all the events is corrected at a time. Each has its offset and the terms' values,
     * and every eighth its place in a stored term. */
    const int64_t event_bytes =
        (int64_t)(sizeof(struct event) + sizeof(int64_t) / 8) +
        (int64_t)FLOAT_BYTES * (1 + w->needs.keeps_factors + w->flat_terms + w->tof_terms);
    const int64_t chunk = batching_of_events(w->events, 1, &(struct ranks){0}).most;
    const int64_t batches =
        w->subsets * (1 + w->events / w->subsets / max_int64(1, memory.values_bytes / FLOAT_BYTES));

    memory.loading_bytes =
        max_int64(memory.loading_bytes, chunk * event_bytes + batches * (int64_t)sizeof(void *[2]));
    return memory;
}

struct memory_plan memory_plan(const struct workload *w, int64_t available_bytes)
{
    const int64_t image_bytes = store_aligned(grid_voxels(&w->system.grid) * FLOAT_BYTES);
    const struct data_memory data = share_memory(w, 1 - w->holdout_fraction);
    const bool holdout = w->holdout_fraction > 0;
    const struct data_memory held =
        holdout ? share_memory(w, w->holdout_fraction) : (struct data_memory){0};
    const struct blocks sensitivities = {
        w->listmode || w->subsets == 1 ? 0 : w->subsets * image_bytes, image_bytes};
    const int64_t fixed = system_bytes(&w->system) + image_bytes + table_bytes(w) + w->held_bytes;
    const int64_t solver = w->solver_bytes + (w->projects_twice ? data.values_bytes : 0);
    /* Held-out counts are loaded second, and then assess a filtered copy of the image. */
    const int64_t assessing = holdout ? held.solving_bytes - held.back_bytes + 2 * image_bytes : 0;
    const int64_t working =
        max_int64(max_int64(w->estimate_bytes, data.loading_bytes),
                  data.solving_bytes + max_int64(held.loading_bytes, solver + assessing));
    const int64_t least = least_bytes(data.blocks) + least_bytes(held.blocks);
    const int64_t preparation = sensitivity_pass_bytes(w); /* before the data are loaded */
    /* The driver rounds allocations up, and kernels need room of their own. */
    const int64_t room = available_bytes - available_bytes / 32 - fixed;
    struct memory_plan plan = {.data_bytes = data.blocks.total_bytes + held.blocks.total_bytes,
                               .working_bytes = fixed + least_bytes(sensitivities) + working};

    plan.sensitivity_budget_bytes =
        budget_bytes(sensitivities, room - max_int64(preparation, working + least));

    const int64_t left = room - plan.sensitivity_budget_bytes - working;
    plan.data_budget_bytes = budget_bytes(data.blocks, left - least_bytes(held.blocks));
    plan.holdout_budget_bytes = budget_bytes(held.blocks, left - plan.data_budget_bytes);
    plan.planned_bytes =
        fixed + plan.sensitivity_budget_bytes +
        max_int64(preparation, working + plan.data_budget_bytes + plan.holdout_budget_bytes);
    plan.resident_bytes =
        fixed + sensitivities.total_bytes +
        max_int64(preparation, working + data.blocks.total_bytes + held.blocks.total_bytes);
    plan.minimum_bytes =
        fixed + least_bytes(sensitivities) + max_int64(preparation, working + least);
    return plan;
}
