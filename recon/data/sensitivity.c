#include "recon/data/sensitivity.h"

#include "core/vector.h"
#include "projectors/event_projector.h"
#include "recon/data/event_order_kernels.h"
#include "recon/data/sensitivity_compressed.h"
#include "recon/data/sensitivity_kernels.h"
#include "recon/data/store.h"

#include <stdlib.h>

struct sensitivity {
    int subsets;
    float *total;
    struct store *store; /* NULL with one subset */
    int64_t voxels;
    float *gain, *scaled; /* if it follows an image: that over the computed total, and one subset */
    struct pool pool;
};

/* Whether the recorded TOF bins hold all the weight of every voxel, on the most oblique line. */
static bool tof_bins_cover_image(const struct layout *layout, double radius_mm)
{
    const struct tof *tof = &layout->tof;
    const int steepest =
        max_int(-layout->shape.segments[0].min_difference,
                layout->shape.segments[layout->shape.segment_count - 1].max_difference);
    const double rise_mm =
        scanner_ring_z_mm(&layout->scanner, steepest) - scanner_ring_z_mm(&layout->scanner, 0);
    const double slope = rise_mm / (2 * layout->scanner.radius_mm);

    return radius_mm * hypot(1, slope) <=
           ((tof->bins + 1) / 2.0 - tof_reach_bins(tof)) * tof->bin_mm;
}

bool sensitivity_needs_tof(const struct layout *layout, float support_radius_mm,
                           bool factor_has_tof)
{
    if (layout->tof.bins == 0 || factor_has_tof)
        return factor_has_tof;
    return !layout->convention.sensitivity_ignores_tof &&
           !tof_bins_cover_image(layout, support_radius_mm);
}

bool sensitivity_compresses(const struct layout *layout, bool factor_has_tof)
{
    /* With fewer lines, tracing them all takes a few seconds even on a small CPU. With fewer ring
     * differences, there is little to combine. */
    enum {
        FEWEST_LINES = 1 << 26,
        FEWEST_SEGMENTS = 33,
    };
    const struct sinogram_shape *shape = &layout->shape;

    return layout_has_sinograms(layout) && layout->convention.lines == LINES_PHYSICAL &&
           !factor_has_tof && !sinogram_shape_is_compressed(shape) &&
           shape->segment_count >= FEWEST_SEGMENTS && sinogram_shape_lines(shape) >= FEWEST_LINES;
}

static int add_views(struct sinogram_projector *projector, struct term *factor, int slices,
                     struct view_range views, float *image, struct error *err)
{
    const struct layout *layout = factor->layout;
    const int64_t bins = layout_lines(layout, views) * slices;
    struct pool pool = {.backend = layout->backend};
    struct repeat_slices_args args = {0};
    int rc =
        term_sliced(factor, &(struct term_query){.views = views}, slices, &pool, &args.factor, err);

    if (rc == 0 && args.factor.repeats > 1) {
        args.values = pool_alloc(&pool, bins, sizeof *args.values, err);
        rc = args.values ? repeat_slices_run(layout->backend, bins, &args, err) : -1;
    }
    if (rc == 0)
        rc = sinogram_projector_back(projector, views,
                                     args.values ? args.values : args.factor.values, image, err);
    pool_release(&pool);
    return rc;
}

static int keep_subset(struct sensitivity *sensitivity, const struct system *system, int subset,
                       float *image, struct error *err)
{
    if (system_finish_back(system, image, err))
        return -1;
    if (!sensitivity->store)
        return 0;
    if (vector_add(system->backend, system->voxels, sensitivity->total, 1, image, err))
        return -1;
    return store_end_write(sensitivity->store, subset, err);
}

static int project_sinograms(struct sensitivity *sensitivity, const struct system *system,
                             const struct sensitivity_options *options, struct error *err)
{
    const struct layout *layout = system->layout;
    const bool with_tof =
        sensitivity_needs_tof(layout, system->support_radius_mm, options->factor->has_tof);
    const int slices = with_tof ? layout->tof.bins : 1;
    const struct batching batching =
        batching_of_views(backend_info(system->backend), layout->shape.views,
                          layout_lines(layout, (struct view_range){0, 1, 1}) * slices,
                          options->subsets, &system->options.ranks);
    struct sinogram_projector *projector = NULL;
    int rc = system_projector_create(system, with_tof, &projector, err);

    for (int n = 0; n < batching_count(&batching) && rc == 0; n++) {
        const int subset = n / batching.per_subset, part = n % batching.per_subset;
        const struct view_range views = batch_views(batching_batch(&batching, n));
        float *image =
            sensitivity->store ? store_begin_write(sensitivity->store, subset) : sensitivity->total;

        if ((part == 0 &&
             backend_zero(system->backend, image, system->voxels, sizeof *image, err)) ||
            (views.count > 0 && add_views(projector, options->factor, slices, views, image, err)) ||
            (part == batching.per_subset - 1 &&
             keep_subset(sensitivity, system, subset, image, err)) ||
            watcher_step(&options->watcher, n + 1, batching_count(&batching), err))
            rc = -1;
    }
    sinogram_projector_destroy(projector);
    return rc;
}

/* For a table of crystals: every pair as an event, whose one TOF bin spans all the recorded ones.
 */
static int project_pairs(struct sensitivity *sensitivity, const struct system *system,
                         const struct sensitivity_options *options, struct error *err)
{
    struct backend *backend = system->backend;
    const struct layout *layout = system->layout;
    const int crystals = scanner_crystals(&layout->scanner);
    const struct batching batching =
        batching_of_events(crystal_pair_count(crystals), 1, &system->options.ranks);
    struct event_projector_options rays = {.grid = system->options.grid,
                                           .scanner = &layout->scanner,
                                           .tof = layout->tof,
                                           .max_events = batching.most};
    rays.tof.bin_mm *= (float)rays.tof.bins;
    rays.tof.bins = min_int(rays.tof.bins, 1);

    struct event_projector *projector = NULL;
    struct pool pool = {.backend = backend};
    struct event *events = pool_alloc(&pool, batching.most, sizeof *events, err);
    uint32_t *order = pool_alloc(&pool, batching.most, sizeof *order, err);
    float *factors = pool_alloc(&pool, batching.most, sizeof *factors, err);
    float *sorted = pool_alloc(&pool, batching.most, sizeof *sorted, err);
    void *lines =
        pool_alloc(&pool, event_batch_bytes(backend_info(backend), &rays, batching.most), 1, err);
    int rc = pool.failed ? -1 : event_projector_create(backend, &rays, &projector, err);

    for (int n = 0; n < batching_count(&batching) && rc == 0; n++) {
        const struct batch batch = batching_batch(&batching, n);
        const struct list_pairs_args pairs = {batch.first, batch.stride, crystals, events};
        const struct reorder_values_args reorder = {factors, order, sorted};

        if (list_pairs_run(backend, batch.count, &pairs, err) ||
            term_events(options->factor, (struct event_span){events, 0, batch.count}, factors,
                        err) ||
            drop_dead_pairs_run(backend, batch.count,
                                &(struct drop_dead_pairs_args){factors, events}, err) ||
            event_projector_sort(projector, events, batch.count, lines, order, err) ||
            reorder_values_run(backend, batch.count, &reorder, err) ||
            event_projector_back(projector, lines, batch.count, sorted, sensitivity->total, err) ||
            watcher_step(&options->watcher, n + 1, batching_count(&batching), err))
            rc = -1;
    }
    event_projector_destroy(projector);
    pool_release(&pool);
    return rc == 0 ? system_finish_back(system, sensitivity->total, err) : -1;
}

static int project(struct sensitivity *sensitivity, const struct system *system,
                   const struct sensitivity_options *options, struct error *err)
{
    if (!layout_has_sinograms(system->layout))
        return project_pairs(sensitivity, system, options, err);
    if (!options->may_compress || options->subsets > 1 ||
        !sensitivity_compresses(system->layout, options->factor->has_tof))
        return project_sinograms(sensitivity, system, options, err);
    if (compressed_sensitivity_add(system, options->factor, &options->watcher, sensitivity->total,
                                   err))
        return -1;
    return system_finish_back(system, sensitivity->total, err);
}

static struct sensitivity *allocate(const struct system *system, int subsets, int64_t budget_bytes,
                                    struct error *err)
{
    struct sensitivity *sensitivity = calloc(1, sizeof *sensitivity);

    if (!sensitivity) {
        error_failure(err, "out of memory");
        return NULL;
    }
    sensitivity->subsets = subsets;
    sensitivity->pool.backend = system->backend;
    sensitivity->voxels = system->voxels;
    sensitivity->total = pool_alloc(&sensitivity->pool, system->voxels, sizeof(float), err);

    int64_t *bytes = pool_host(&sensitivity->pool, subsets, sizeof *bytes, err);
    for (int n = 0; bytes && n < subsets; n++)
        bytes[n] = system->voxels * (int64_t)sizeof(float);
    if (!bytes || (subsets > 1 && store_create(system->backend, bytes, subsets, budget_bytes,
                                               &sensitivity->store, err))) {
        sensitivity_destroy(sensitivity);
        return NULL;
    }
    return sensitivity;
}

int sensitivity_create(const struct system *system, const struct sensitivity_options *options,
                       struct sensitivity **out, struct error *err)
{
    struct sensitivity *sensitivity =
        allocate(system, options->subsets, options->budget_bytes, err);

    if (!sensitivity)
        return -1;
    if (project(sensitivity, system, options, err)) {
        sensitivity_destroy(sensitivity);
        return -1;
    }
    *out = sensitivity;
    return 0;
}

int sensitivity_from_image(const struct system *system, const float *image,
                           struct sensitivity **out, struct error *err)
{
    struct sensitivity *sensitivity = allocate(system, 1, 0, err);

    if (!sensitivity)
        return -1;
    if (backend_upload(system->backend, sensitivity->total, image, system->voxels, sizeof *image,
                       err) ||
        system_mask(system, sensitivity->total, err)) {
        sensitivity_destroy(sensitivity);
        return -1;
    }
    *out = sensitivity;
    return 0;
}

int sensitivity_follow_image(struct sensitivity *sensitivity, const struct system *system,
                             const float *image, struct error *err)
{
    const int64_t voxels = system->voxels;

    sensitivity->gain = pool_upload(&sensitivity->pool, image, voxels, sizeof *image, err);
    sensitivity->scaled = pool_alloc(&sensitivity->pool, voxels, sizeof *image, err);
    if (!sensitivity->gain || !sensitivity->scaled)
        return -1;
    return take_given_total_run(
        system->backend, voxels,
        &(struct take_given_total_args){sensitivity->total, sensitivity->gain}, err);
}

int sensitivity_from_lines(const struct system *system, const float *back, struct sensitivity **out,
                           struct error *err)
{
    struct sensitivity *sensitivity = allocate(system, 1, 0, err);
    const float *blurred = sensitivity ? system_blur(system, back, err) : NULL;

    if (!blurred ||
        backend_copy(system->backend, sensitivity->total, blurred, system->voxels, sizeof *back,
                     err) ||
        system_mask(system, sensitivity->total, err)) {
        sensitivity_destroy(sensitivity);
        return -1;
    }
    *out = sensitivity;
    return 0;
}

void sensitivity_destroy(struct sensitivity *sensitivity)
{
    if (!sensitivity)
        return;
    store_destroy(sensitivity->store);
    pool_release(&sensitivity->pool);
    free(sensitivity);
}

int sensitivity_subsets(const struct sensitivity *sensitivity)
{
    return sensitivity->subsets;
}

const float *sensitivity_total(const struct sensitivity *sensitivity)
{
    return sensitivity->total;
}

const float *sensitivity_subset(struct sensitivity *sensitivity, int subset, struct error *err)
{
    if (!sensitivity->store)
        return sensitivity->total;

    const float *own = store_read(sensitivity->store, subset, err);
    if (!own || !sensitivity->gain)
        return own;

    const struct scale_subset_args args = {own, sensitivity->gain, sensitivity->scaled};
    return scale_subset_run(sensitivity->pool.backend, sensitivity->voxels, &args, err)
               ? NULL
               : sensitivity->scaled;
}
