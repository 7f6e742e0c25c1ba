/* With either of these, GCC leaves the loop over a block's chords unvectorised. */
#ifndef __clang__
#pragma GCC optimize("no-loop-unroll-and-jam", "no-trapping-math")
#endif

#include "recon/data/sensitivity_compressed.h"

#include "recon/data/sensitivity_compressed_kernels.h"
#include "recon/model/wide_term.h"

/* The views are dealt out to passes, each with its segments and nodes shifted a little further.
 * Neighbouring views see much the same, so most of their errors cancel. */
enum {
    PASSES = 8
};

/* What the passes share. */
struct compression {
    const struct system *system;
    const struct watcher *watcher;
    struct term *factor;
    struct batching batching;
    float *factors;
    struct gather_nodes_args gather; /* its tables have no nodes yet */
};

static int max_ring_difference(const struct sinogram_shape *shape)
{
    return shape->segments[shape->segment_count - 1].max_difference;
}

/* Nearly level lines graze the flat ends of an object, and are all that the scanner's ends see, so
 * they stay apart. Beyond them the segments widen; errors of unequal ones do not line up. */
static void wide_shape(const struct layout *layout, double shift, struct sinogram_shape *wide)
{
    const int last_single = 24, limit = max_ring_difference(&layout->shape);
    const double growth = 1.5;
    int last[SCANNER_MAX_RINGS] = {0}, side = 0;
    struct error unused; /* it fits wherever the layout's own shape does */

    for (; last[side] < limit; side++) {
        const double beyond = side + 1 - last_single - shift;
        const int widened = beyond > 0 ? last_single + (int)(beyond * (2 + growth * beyond)) : 0;

        last[side + 1] = min_int(limit, max_int(last[side] + 1, widened));
    }
    *wide = layout->shape;
    wide->segment_count = 2 * side + 1;
    for (int n = 0; n <= side; n++) {
        const int first = n > 0 ? last[n - 1] + 1 : 0;

        wide->segments[side + n] =
            (struct segment){.min_difference = first, .max_difference = last[n]};
        wide->segments[side - n] =
            (struct segment){.min_difference = -last[n], .max_difference = -first};
    }
    sinogram_shape_complete(&layout->scanner, wide, &unused);
}

/* The largest tables of any pass. */
static struct node_tables largest_tables(const struct layout *layout, const struct grid *grid)
{
    struct node_tables largest = {0};

    for (int n = 0; n < PASSES; n++) {
        struct sinogram_shape shape;

        wide_shape(layout, (double)n / PASSES, &shape);
        if (shape.planes > largest.planes)
            largest = node_tables_describe(layout, &shape, grid);
    }
    return largest;
}

/* A pass is a subset. */
static struct batching batching_of(const struct backend_info *device, const struct layout *layout,
                                   const struct system_options *options)
{
    const struct node_tables tables = largest_tables(layout, &options->grid);
    const int64_t chord_values = max_int(tables.planes, tables.nodes * tables.rows);

    return batching_of_views(device, layout->shape.views, chord_values * tables.tangential_bins,
                             PASSES, &options->ranks);
}

static int64_t padded_chords(const struct node_tables *tables, int64_t views)
{
    return divide_up(views * tables->tangential_bins, NODE_WARP) * NODE_WARP;
}

static bool has_steep_lines(const struct layout *layout)
{
    float largest_rise_mm = 0;

    for (int n = 0; n < layout->shape.planes; n++)
        largest_rise_mm = fmaxf(largest_rise_mm,
                                fabsf(layout->lines.plane_mm[n][1] - layout->lines.plane_mm[n][0]));
    for (int n = 0; n < layout->shape.views * layout->shape.tangential_bins; n++) {
        const float *xy_mm = layout->lines.chord_mm[n];

        if (largest_rise_mm >= fabsf(xy_mm[2] - xy_mm[0]) &&
            largest_rise_mm >= fabsf(xy_mm[3] - xy_mm[1]))
            return true;
    }
    return false;
}

static const float *line_density(const struct system *system, const struct node_tables *tables,
                                 struct pool *pool, struct error *err)
{
    const struct layout *layout = system->layout;
    const struct grid *grid = &system->options.grid;
    const int64_t count = (int64_t)(tables->steps + 1) * tables->rows;
    const int rings = layout->scanner.rings;
    float ring_row[SCANNER_MAX_RINGS];

    for (int ring = 0; ring < rings; ring++)
        ring_row[ring] = (float)((scanner_ring_z_mm(&layout->scanner, ring) - grid->origin_mm[2]) /
                                 grid->voxel_mm[2]);

    struct line_density_args args = {.steps = tables->steps,
                                     .rows = tables->rows,
                                     .rings = rings,
                                     .max_difference = max_ring_difference(&layout->shape),
                                     .ring_is_real = layout->map.ring_is_real};
    args.ring_row = pool_upload(pool, ring_row, rings, sizeof *ring_row, err);
    args.density = pool_alloc(pool, count, sizeof *args.density, err);
    return pool->failed || line_density_run(system->backend, count, &args, err) ? NULL
                                                                                : args.density;
}

static int prepare(struct compression *c, struct pool *pool, struct error *err)
{
    const struct system *system = c->system;
    struct node_batch *batch = &c->gather.batch;
    const struct node_tables *tables = &batch->tables;
    const int64_t chords = padded_chords(tables, c->batching.most);
    const int64_t quads = chords * tables->nodes * tables->rows / 4;

    c->gather.density = line_density(system, tables, pool, err);
    if (!c->gather.density || node_tables_add_chords(system, pool, &batch->tables, err))
        return -1;
    batch->factors = c->factors = pool_alloc(pool, chords * tables->planes, sizeof(float), err);
    batch->blocks = pool_alloc(pool, chords * tables->planes, sizeof(float), err);
    batch->flat = pool_alloc(pool, quads, sizeof *batch->flat, err);
    if (has_steep_lines(system->layout))
        batch->steep = pool_alloc(pool, quads, sizeof *batch->steep, err);
    return pool->failed ? -1 : 0;
}

/* The batch's factors are ready. */
static int add_batch(struct backend *backend, const struct gather_nodes_args *gather,
                     struct error *err)
{
    const struct node_batch *batch = &gather->batch;
    const struct node_tables *tables = &batch->tables;
    const int *size = gather->grid.size;
    const int64_t threads = BACKEND_IS_CUDA(backend) ? NODE_WARP : 1;
    const int64_t chords = padded_chords(tables, batch->views.count);
    const int64_t groups = chords / NODE_WARP * tables->nodes * (tables->rows / NODE_ROW_GROUP);
    const int64_t pieces = (int64_t)size[0] * size[1] * divide_up(size[2], NODE_ITEM_ROWS);

    if (block_factors_run(backend, chords * divide_up(tables->planes, NODE_ROW_GROUP),
                          &(struct block_factors_args){*batch}, err) ||
        fill_nodes_run(backend, groups * threads, &(struct fill_nodes_args){*batch}, err) ||
        fill_node_gaps_run(backend, chords * tables->gap_count,
                           &(struct fill_node_gaps_args){*batch}, err))
        return -1;
    return gather_nodes_run(backend, pieces * threads, gather, err);
}

static int add_batches(const struct compression *c, int pass, struct term *wide_factor,
                       struct gather_nodes_args *gather, struct error *err)
{
    const struct batching *batching = &c->batching;

    for (int n = pass * batching->per_subset; n < (pass + 1) * batching->per_subset; n++) {
        const struct view_range views = batch_views(batching_batch(batching, n));

        gather->batch.views = views;
        if (views.count > 0 && (term_views(wide_factor, views, c->factors, err) ||
                                add_batch(c->system->backend, gather, err)))
            return -1;
        if (watcher_step(c->watcher, n + 1, batching_count(batching), err))
            return -1;
    }
    return 0;
}

static int add_pass(const struct compression *c, int pass, struct error *err)
{
    const struct layout *layout = c->system->layout;
    const double shift = (double)pass / PASSES;
    struct gather_nodes_args gather = c->gather;
    struct pool pool = {.backend = layout->backend};
    struct layout *wide = NULL;
    struct term *factor = NULL;
    struct sinogram_shape shape;

    wide_shape(layout, shift, &shape);

    const bool failed =
        layout_create(layout->backend, &layout->scanner, &shape, &(struct tof){0},
                      layout->convention, &wide, err) ||
        wide_term_create(c->factor, wide, &factor, err) ||
        node_tables_add_nodes(c->system, wide, shift, &pool, &gather.batch.tables, err) ||
        add_batches(c, pass, factor, &gather, err);
    pool_release(&pool);
    term_destroy(factor);
    layout_destroy(wide);
    return failed ? -1 : 0;
}

int compressed_sensitivity_add(const struct system *system, struct term *factor,
                               const struct watcher *watcher, float *image, struct error *err)
{
    const struct grid *grid = &system->options.grid;
    struct compression compression = {
        .system = system,
        .watcher = watcher,
        .factor = factor,
        .batching = batching_of(backend_info(system->backend), system->layout, &system->options),
        .gather = {.batch.tables = largest_tables(system->layout, grid),
                   .grid = *grid,
                   .support_radius_mm = system->support_radius_mm},
    };
    struct pool pool = {.backend = system->backend};
    int rc = prepare(&compression, &pool, err);

    compression.gather.image = image;
    for (int pass = 0; pass < PASSES && rc == 0; pass++)
        rc = add_pass(&compression, pass, err);
    pool_release(&pool);
    return rc;
}

int64_t compressed_sensitivity_bytes(const struct backend_info *device, const struct layout *layout,
                                     const struct system_options *options, int arrays, int mu_maps)
{
    const struct sinogram_shape *shape = &layout->shape;
    const struct node_tables tables = largest_tables(layout, &options->grid);
    const int64_t chords = padded_chords(&tables, batching_of(device, layout, options).most);
    const int64_t all_chords = (int64_t)shape->views * shape->tangential_bins;
    /* The factor takes either one view of all ring pairs, or further arrays of wide planes. */
    const int64_t factor_values =
        max_int64(arrays * layout_lines(layout, (struct view_range){0, 1, 1}),
                  min_int(mu_maps, 2) * chords * tables.planes);
    const int64_t values = 2 * chords * (tables.planes + (int64_t)tables.nodes * tables.rows) +
                           (int64_t)(tables.steps + 1) * tables.rows + factor_values;
    /* The wide layout's crystals and bin map, and the chords of each map's projector. */
    const int64_t geometry_values = 3 * (int64_t)scanner_crystals(&layout->scanner) +
                                    3 * (int64_t)shape->rings * shape->rings +
                                    16 * all_chords * mu_maps;

    return node_tables_bytes(&tables, shape->views) +
           (values + geometry_values) * (int64_t)sizeof(float);
}
