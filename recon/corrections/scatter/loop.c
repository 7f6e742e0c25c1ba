#include "recon/corrections/scatter/loop.h"

#include "core/vector.h"
#include "recon/corrections/scatter/coarse_events.h"
#include "recon/corrections/scatter/coarse_model.h"
#include "recon/corrections/scatter/medium.h"
#include "recon/corrections/scatter/sources.h"
#include "recon/corrections/scatter/stand_in.h"
#include "recon/corrections/scatter/term.h"

#include <stdlib.h>
#include <string.h>

enum {
    TURNS = 3, /* before the last, which gives the estimate */
    PASSES_PER_TURN = 2,
    /* The last turn follows this many times the decays that another takes from among the rings, and
     * from beyond each end. */
    INSIDE_DECAY_RATIO = 8,
    OUTSIDE_DECAY_RATIO = 32,
    FEWEST_FITTED_DECAYS = 1 << 17,
    SEED = 511,
};

struct scatter_loop {
    struct scatter_loop_options options;
    struct detector_cylinder cylinder;
    struct layout *stand_in; /* for a table of crystals */
    struct coarse_shape shape;
    struct coarse_bins *bins;
    struct coarse_model *model;
    struct sources sources;
    struct transport *transport;
    struct tally *tally, *tof_tally; /* only the last turn is resolved in TOF */
    struct line_places places;
    struct term *counts;
    float *image, *uniform, *previous; /* on the host */
    struct pool pool;
};

static struct tally_options tally_options_of(const struct scanner *scanner, struct tof tof,
                                             bool keeps_tof)
{
    return (struct tally_options){coarse_detectors_of(detector_cylinder_of(scanner)), tof,
                                  keeps_tof};
}

static int prepare_photons(struct scatter_loop *loop, const struct layout *layout,
                           struct error *err)
{
    const struct detector_cylinder cylinder = loop->cylinder;
    struct pool host = {0};
    struct mu_map medium;
    const bool failed =
        scatter_medium_build(loop->options.maps, loop->options.map_count, cylinder,
                             !loop->options.maps_end, &host, &medium, err) ||
        transport_create(layout->backend, &layout->scanner, &medium, loop->options.orders,
                         &loop->transport, err) ||
        sources_build(&loop->shape.grid, &medium, cylinder, &loop->pool, &loop->sources, err);

    pool_release(&host);
    return failed ? -1 : 0;
}

static int prepare_tallies(struct scatter_loop *loop, const struct layout *layout,
                           struct error *err)
{
    const struct tally_options summed = tally_options_of(&layout->scanner, layout->tof, false);
    const struct tally_options resolved = tally_options_of(&layout->scanner, layout->tof, true);

    if (tally_create(layout->backend, &summed, &loop->tally, err) ||
        tally_create(layout->backend, &resolved, &loop->tof_tally, err))
        return -1;
    return line_places_build(&summed.detectors, &loop->shape.lines, &loop->pool, &loop->places,
                             err);
}

/* Projecting with it is slow, so it is left out unless it cuts off some of the body's trues. */
static struct tof tof_window(const struct tof *tof, double body_radius_mm)
{
    const struct tof window = {1, (float)tof->bins * tof->bin_mm, tof->sigma_mm, tof->sigmas};

    return tof->bins > 0 && window.bin_mm / 2 < body_radius_mm + tof->sigma_mm ? window
                                                                               : (struct tof){0};
}

static int create_stand_in(struct scatter_loop *loop, const struct layout *layout,
                           struct error *err)
{
    struct scanner rings;
    struct sinogram_shape shape;

    if (stand_in_rings(&layout->scanner, &rings, &shape, err))
        return -1;
    return layout_create(layout->backend, &rings, &shape, &(struct tof){0}, layout->convention,
                         &loop->stand_in, err);
}

static int prepare(struct scatter_loop *loop, const struct layout *layout, struct error *err)
{
    const struct scatter_loop_options *options = &loop->options;

    if (!layout_has_sinograms(layout) && create_stand_in(loop, layout, err))
        return -1;

    const struct layout *rings = loop->stand_in ? loop->stand_in : layout;
    if (coarse_shape_build(&rings->scanner, &rings->shape, &rings->lines, &loop->pool, &loop->shape,
                           err))
        return -1;
    loop->image = pool_host(&loop->pool, grid_voxels(&loop->shape.grid), sizeof(float), err);
    loop->uniform = pool_host(&loop->pool, grid_voxels(&loop->shape.grid), sizeof(float), err);
    loop->previous = pool_host(&loop->pool, grid_voxels(&loop->shape.grid), sizeof(float), err);
    if (loop->pool.failed || prepare_photons(loop, layout, err) ||
        prepare_tallies(loop, layout, err))
        return -1;
    if (coarse_bins_create(&loop->shape, rings, options->efficiency, options->factor, &loop->bins,
                           err) ||
        coarse_model_create(layout->backend, &loop->shape,
                            tof_window(&layout->tof, loop->sources.body_radius_mm), &loop->model,
                            err) ||
        scatter_term_create(layout, tally_bins(loop->tof_tally), &loop->counts, err))
        return -1;
    return scatter_term_set_efficiency(loop->counts, options->efficiency, err);
}

int scatter_loop_create(const struct layout *layout, const struct scatter_loop_options *options,
                        struct scatter_loop **out, struct error *err)
{
    struct scatter_loop *loop = OBJECT_CREATE(err, struct scatter_loop, .options = *options,
                                              .cylinder = detector_cylinder_of(&layout->scanner),
                                              .pool.backend = layout->backend);

    if (!loop)
        return -1;
    if (prepare(loop, layout, err)) {
        scatter_loop_destroy(loop);
        return -1;
    }
    *out = loop;
    return 0;
}

void scatter_loop_destroy(struct scatter_loop *loop)
{
    if (!loop)
        return;
    term_destroy(loop->counts);
    tally_destroy(loop->tof_tally);
    tally_destroy(loop->tally);
    transport_destroy(loop->transport);
    coarse_model_destroy(loop->model);
    coarse_bins_destroy(loop->bins);
    layout_destroy(loop->stand_in);
    pool_release(&loop->pool);
    free(loop);
}

static void add_memory(const struct coarse_shape *shape, const struct sinogram_shape *fine,
                       struct workload *w)
{
    const struct detector_cylinder cylinder = detector_cylinder_of(w->scanner);
    struct grid medium = scatter_medium_bounds(cylinder);
    const struct grid sources = sources_grid(&shape->grid, cylinder.radius_mm);
    const struct tally_options summed = tally_options_of(w->scanner, w->tof, false);
    const struct tally_options resolved = tally_options_of(w->scanner, w->tof, true);
    const int factor_slices = w->tof_factor ? tof_slices(&w->tof) : 1;

    medium.size[0] = medium.size[1] =
        (int)fmin(medium.size[0], 2 * w->map_reach_mm / medium.voxel_mm[0] + 3);
    w->held_bytes += tally_bytes(&summed) + tally_bytes(&resolved) +
                     line_places_bytes(&shape->lines) + transport_bytes(&medium, &sources) +
                     coarse_bins_bytes(shape, fine) + coarse_model_bytes(w->device, shape);
    w->estimate_bytes = coarse_events_bytes(w->scanner, coarse_shape_lines(shape), w->events);
    if (!w->shape)
        return;
    w->held_bytes += scatter_term_bytes(w->scanner, w->lines, factor_slices);
    w->estimate_bytes +=
        coarse_bins_walk_bytes(fine, w->listmode ? factor_slices : tof_slices(&w->tof));
}

int scatter_loop_add_memory(struct workload *w, struct error *err)
{
    struct scanner rings = *w->scanner;
    struct sinogram_shape stand_in;
    struct sinogram_lines lines;
    struct coarse_shape shape;
    struct pool host = {0};
    const struct sinogram_shape *fine = w->shape ? w->shape : &stand_in;
    const bool failed =
        (!w->shape &&
         (stand_in_rings(w->scanner, &rings, &stand_in, err) ||
          sinogram_lines_build(&rings, &stand_in, LINES_PHYSICAL, &host, &lines, err))) ||
        coarse_shape_build(&rings, fine, w->shape ? w->lines : &lines, &host, &shape, err);

    if (!failed)
        add_memory(&shape, fine, w);
    pool_release(&host);
    return failed ? -1 : 0;
}

/* What one frame's turns pass on. */
struct progress {
    double prompts;
    int64_t decays;
    struct fit_gains gains;
    struct scatter_fit fit;
    float seed_level;
};

static int simulate(struct scatter_loop *loop, enum scatter_source source,
                    const struct activity *activity, struct tally *tally, int64_t decays,
                    struct error *err)
{
    if (transport_run(loop->transport, activity, decays, SEED + source, tally, err))
        return -1;
    return coarse_model_set_scatter(loop->model, source, tally_lines(tally), &loop->places, err);
}

static int64_t decays_of_part(const struct progress *progress, enum scatter_source source)
{
    return max_int64(progress->decays, FEWEST_FITTED_DECAYS) /
           (source == SOURCE_INSIDE ? INSIDE_DECAY_RATIO : OUTSIDE_DECAY_RATIO);
}

static int simulate_parts(struct scatter_loop *loop, const struct progress *progress,
                          struct error *err)
{
    for (enum scatter_source source = 0; source < SCATTER_SOURCES; source++) {
        const struct activity part = sources_part(&loop->sources, source);

        if (simulate(loop, source, &part, loop->tally, decays_of_part(progress, source), err))
            return -1;
    }
    return 0;
}

static int simulate_whole(struct scatter_loop *loop, const struct progress *progress,
                          struct error *err)
{
    const struct activity whole = sources_join(&loop->sources, &progress->gains);

    for (enum scatter_source source = SOURCE_INSIDE + 1; source < SCATTER_SOURCES; source++)
        if (coarse_model_set_scatter(loop->model, source, NULL, NULL, err))
            return -1;
    return simulate(loop, SOURCE_INSIDE, &whole, loop->tof_tally, progress->decays, err);
}

static void scale_image(struct scatter_loop *loop, double gain, float least)
{
    for (int64_t i = 0; i < grid_voxels(&loop->shape.grid); i++)
        if (loop->uniform[i] > 0)
            loop->image[i] = (float)gain * (loop->image[i] > 0 ? loop->image[i] : least);
}

/* Too much scatter empties the middle of the image, which then gives too little. Taking only a
 * share of each step damps this swing. */
static int reconstruct(struct scatter_loop *loop, int turn, const struct progress *progress,
                       struct error *err)
{
    const int64_t voxels = grid_voxels(&loop->shape.grid);
    const float step = turn == 0 ? 1 : 0.65f;

    scale_image(loop, progress->gains.image, progress->seed_level);
    memcpy(loop->previous, loop->image, (size_t)voxels * sizeof *loop->image);
    if (coarse_model_reconstruct(loop->model, &progress->gains, PASSES_PER_TURN, loop->image, err))
        return -1;
    for (int64_t i = 0; i < voxels; i++)
        loop->image[i] = step * loop->image[i] + (1 - step) * loop->previous[i];
    return 0;
}

/* All orders miss only what a real detector adds. Single scatter lacks about a quarter. */
static struct fit_prior prior_of(const struct scatter_loop *loop, int64_t decays)
{
    const bool is_single = loop->options.orders == SCATTER_FIRST_ORDER;

    return (struct fit_prior){
        is_single ? 0.3 : 0.03,
        is_single ? 2 : 1.5,
        is_single ? 0.03 : 0.012,
        (double)decays,
        {sources_end_is_given(&loop->sources, -1), sources_end_is_given(&loop->sources, 1)}};
}

static int take_turn(struct scatter_loop *loop, int turn, struct progress *progress,
                     struct error *err)
{
    const double outside = progress->fit.outside;
    struct fit_evidence evidence;

    if (reconstruct(loop, turn, progress, err))
        return -1;
    /* The first image has the scatter as a haze around the body. */
    progress->seed_level =
        sources_take_image(&loop->sources, loop->image, turn > 0 ? progress->prompts : 0);
    if ((turn < TURNS ? simulate_parts : simulate_whole)(loop, progress, err) ||
        coarse_model_compare(loop->model, loop->image, loop->sources.support, &evidence, err))
        return -1;
    scatter_fit_solve(
        &evidence,
        prior_of(loop, turn < TURNS ? decays_of_part(progress, SOURCE_INSIDE) : progress->decays),
        &progress->gains, &progress->fit);
    if (turn == TURNS)
        progress->fit.outside = outside;
    return 0;
}

static int begin_frame(struct scatter_loop *loop, const struct scatter_loop_frame *frame,
                       struct progress *progress, struct error *err)
{
    struct coarse_sums sums;
    double prompts = 0;

    if (coarse_bins_sum(loop->bins, &frame->counts, &sums, err) ||
        coarse_model_begin(loop->model, &sums, frame->counts.background != NULL, &prompts, err) ||
        coarse_model_uniform(loop->model, loop->uniform, err))
        return -1;
    memcpy(loop->image, loop->uniform, (size_t)grid_voxels(&loop->shape.grid) * sizeof(float));
    *progress = (struct progress){.prompts = prompts,
                                  .decays = loop->options.decays > 0
                                                ? loop->options.decays
                                                : transport_decays_for(loop->transport, prompts),
                                  .gains.image = 1};
    return sources_begin(&loop->sources, frame->outside, frame->outside_count, frame->scale, err);
}

int scatter_loop_run(struct scatter_loop *loop, const struct scatter_loop_frame *frame,
                     struct scatter_fit *fit, struct error *err)
{
    const struct scatter_table *table = tally_bins(loop->tof_tally);
    const int turns = frame->only_image ? 2 : TURNS + 1;
    struct progress progress;
    bool is_absent = false, may_be_absent = false;

    if (begin_frame(loop, frame, &progress, err))
        return -1;
    for (int turn = 0; turn < turns && !is_absent; turn++) {
        if (take_turn(loop, turn, &progress, err))
            return -1;
        may_be_absent |= progress.fit.may_be_absent;
        is_absent = progress.fit.is_absent || (may_be_absent && frame->scan_has_none);
        if (watcher_step(&frame->watcher, is_absent ? turns : turn + 1, turns, err))
            return -1;
    }
    scale_image(loop, progress.gains.image / frame->scale, 0);
    *fit = is_absent ? (struct scatter_fit){.is_absent = true} : progress.fit;
    fit->may_be_absent = may_be_absent && !progress.fit.is_absent;
    if (is_absent || frame->only_image)
        return backend_zero(loop->pool.backend, table->values, scatter_table_size(table),
                            sizeof(float), err);
    return vector_scale(loop->pool.backend, scatter_table_size(table), table->values,
                        (float)progress.gains.scatter[SOURCE_INSIDE], err);
}

struct term *scatter_loop_counts(struct scatter_loop *loop)
{
    return loop->counts;
}

struct activity scatter_loop_image(const struct scatter_loop *loop)
{
    struct activity image = activity_of(&loop->shape.grid, loop->image);

    for (int axis = 0; axis < 3; axis++)
        image.grid.origin_mm[axis] += loop->cylinder.middle_mm[axis];
    return image;
}
