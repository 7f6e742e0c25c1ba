#ifndef PETRECON_RECON_DATA_SENSITIVITY_COMPRESSED_KERNELS_H
#define PETRECON_RECON_DATA_SENSITIVITY_COMPRESSED_KERNELS_H

#include "core/parallel.h"
#include "core/vectorise.h"
#include "recon/data/sensitivity_nodes.h"

/* A CUDA warp shares what is one item on the CPU, where the compiler vectorises it. */
enum {
    NODE_WARP = 32, /* also the chords of a block */
    NODE_ITEM_ROWS = 256,
};
/* NOLINTBEGIN(bugprone-macro-parentheses): the macros declare their first argument */
#ifdef __CUDACC__
#define NODE_THREADS NODE_WARP
#define NODE_ITEM PORTABLE
#define NODE_EACH_LANE(l) for (int l = 0; l < 1; l++)
#define NODE_EACH_ROW(k, count)                                                                    \
    for (int k = 0; k < NODE_ITEM_ROWS / NODE_WARP; k++)                                           \
        if (k < (count))
#else
#define NODE_THREADS 1
#define NODE_ITEM static VECTOR_CLONES
#define NODE_EACH_LANE(l) _Pragma("omp simd") for (int l = 0; l < NODE_WARP; l++)
#define NODE_EACH_ROW(k, count) _Pragma("omp simd") for (ptrdiff_t k = 0; k < (count); k++)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

struct line_density_args {
    int steps, rows, rings, max_difference;
    const float *ring_row;
    const uint8_t *ring_is_real;
    float *density; /* [step][row] */
};

/* The sum of the weights that the ring pairs' samples give to a row. */
PORTABLE void line_density_item(const struct line_density_args *args, int64_t i)
{
    const int step = (int)(i / args->rows);
    const float share = (float)step / (float)args->steps, row = (float)(i % args->rows);
    int first = args->rings; /* the first second ring that reaches the row; it only falls */
    float sum = 0;

    for (int r1 = 0; r1 < args->rings; r1++) {
        const float start = (1 - share) * args->ring_row[r1] - row;
        const int end =
            args->ring_is_real[r1] ? min_int(args->rings, r1 + args->max_difference + 1) : 0;

        while (first > 0 && start + share * args->ring_row[first - 1] > -1)
            first--;
        for (int r2 = max_int(first, r1 - args->max_difference); r2 < end; r2++) {
            const float offset = start + share * args->ring_row[r2];

            if (offset >= 1)
                break;
            sum += args->ring_is_real[r2] ? 1 - fabsf(offset) : 0;
        }
    }
    args->density[i] = sum;
}
PARALLEL_FOR(line_density)

struct node_quad {
    alignas(16) float row[4];
};

/* Some views on their way to the image. Their chords are taken in blocks. */
struct node_batch {
    struct node_tables tables;
    struct view_range views;
    const float *factors; /* [chord][plane] */
    float *blocks;        /* [block][plane][chord], times each line's length over its chord's */
    /* [chord][node][row]. Of the lines that z does not dominate, the mean factor over all lines; of
     * the others, the sum. The second is filled only for chords that have such lines. */
    struct node_quad *flat, *steep;
};

PORTABLE int node_batch_chords(const struct node_batch *batch)
{
    return batch->views.count * batch->tables.tangential_bins;
}

/* The last block repeats the last chord. */
PORTABLE const struct node_chord *node_batch_chord(const struct node_batch *batch, int n)
{
    return &batch->tables.chords[view_range_chord(batch->views, batch->tables.tangential_bins,
                                                  min_int(n, node_batch_chords(batch) - 1))];
}

struct block_factors_args {
    struct node_batch batch;
};

/* An item is a chord's next NODE_ROW_GROUP planes. */
PORTABLE void block_factors_item(const struct block_factors_args *args, int64_t i)
{
    const struct node_batch *batch = &args->batch;
    const int planes = batch->tables.planes, groups = (int)divide_up(planes, NODE_ROW_GROUP);
    const int lane = (int)i % NODE_WARP, block = (int)i / NODE_WARP / groups;
    const int first = (int)i / NODE_WARP % groups * NODE_ROW_GROUP;
    const int chord = min_int(block * NODE_WARP + lane, node_batch_chords(batch) - 1);
    const float per_mm = 1 / node_batch_chord(batch, chord)->length_mm;

    for (int plane = first; plane < min_int(planes, first + NODE_ROW_GROUP); plane++) {
        const float slope = batch->tables.rise_mm[plane] * per_mm;

        batch->blocks[((int64_t)block * planes + plane) * NODE_WARP + lane] =
            batch->factors[(int64_t)chord * planes + plane] * sqrtf(1 + slope * slope);
    }
}
PARALLEL_FOR(block_factors)

#define NODE_LANES (NODE_WARP / NODE_THREADS)

/* Some chords of a block, at one node. */
struct node_lanes {
    const float *factors;
    const struct node_line *lines;
    const struct node_row *rows;
    float coverage_per_mm2; /* of a whole line's squared length */
    float length_mm2[NODE_LANES], steep_rise_mm[NODE_LANES];
};

struct node_sums {
    float flat[NODE_LANES], steep[NODE_LANES];
};

/* Shares out the lines between a row and the one before it: adds to the latter, sets the former. */
SPECIALISED void node_share_lines(const struct node_tables *tables, const struct node_lanes *lanes,
                                  int row, bool fades, bool has_steep, struct node_sums *before,
                                  struct node_sums *after)
{
    const struct node_row near = lanes->rows[row];
    struct node_sums low = *before, high = {{0}, {0}};

    for (int n = near.first; n < near.end; n++) {
        const struct node_line line = lanes->lines[n];
        const float low_weight = (float)row - line.row, high_weight = 1 - low_weight;
        const float *factors = lanes->factors + (ptrdiff_t)line.plane * NODE_WARP;

        NODE_EACH_LANE(l)
        {
            const float length_mm2 = lanes->length_mm2[l] + line.rise_mm * line.rise_mm;
            const int place =
                min_int((int)(length_mm2 * lanes->coverage_per_mm2), NODE_COVERAGE_VALUES - 1);
            const float value = fades ? factors[l] * tables->coverage[place] : factors[l];
            const float steep = has_steep && line.rise_mm >= lanes->steep_rise_mm[l] ? value : 0;
            const float flat = has_steep ? value - steep : value;

            low.flat[l] += low_weight * flat;
            high.flat[l] += high_weight * flat;
            if (has_steep) {
                low.steep[l] += low_weight * steep;
                high.steep[l] += high_weight * steep;
            }
        }
    }
    *before = low;
    *after = high;
}

SPECIALISED void node_group_sums(const struct node_batch *batch, const struct node_lanes *lanes,
                                 int chord, int node, int first_row, bool fades, bool has_steep)
{
    const struct node_tables *tables = &batch->tables;
    struct node_sums sums[5] = {{{0}, {0}}};

    node_share_lines(tables, lanes, first_row, fades, has_steep, &sums[0], &sums[4]);
    for (int row = first_row; row < first_row + NODE_ROW_GROUP; row += 4) {
        sums[0] = sums[4];
        node_share_lines(tables, lanes, row + 1, fades, has_steep, &sums[0], &sums[1]);
        node_share_lines(tables, lanes, row + 2, fades, has_steep, &sums[1], &sums[2]);
        node_share_lines(tables, lanes, row + 3, fades, has_steep, &sums[2], &sums[3]);
        node_share_lines(tables, lanes, row + 4, fades, has_steep, &sums[3], &sums[4]);
        for (int l = 0; l < NODE_LANES; l++) {
            const int64_t at =
                (((int64_t)(chord + l) * tables->nodes + node) * tables->rows + row) / 4;
            struct node_quad flat, steep;

            for (int k = 0; k < 4; k++) {
                flat.row[k] = sums[k].flat[l] * lanes->rows[row + k].flat_scale;
                steep.row[k] = sums[k].steep[l] * lanes->rows[row + k].steep_scale;
            }
            batch->flat[at] = flat;
            if (has_steep)
                batch->steep[at] = steep;
        }
    }
}

struct fill_nodes_args {
    struct node_batch batch;
};

/* An item is a group of rows, at one node, for a block's chords. Neighbouring nodes read
 * much the same lines. */
NODE_ITEM void fill_nodes_item(const struct fill_nodes_args *args, int64_t i)
{
    const struct node_batch *batch = &args->batch;
    const struct node_tables *tables = &batch->tables;
    const int groups = tables->rows / NODE_ROW_GROUP, item = (int)(i / NODE_THREADS);
    const int node = item % tables->nodes, block = item / groups / tables->nodes;
    const int lane = (int)(i % NODE_THREADS), chord = block * NODE_WARP + lane;
    const int row = item / tables->nodes % groups * NODE_ROW_GROUP;
    const float share = tables->from_middle[node];
    struct node_lanes lanes;
    bool fades = false, has_steep = false;

    lanes.factors = batch->blocks + (int64_t)block * tables->planes * NODE_WARP + lane;
    lanes.lines = tables->lines + (int64_t)node * tables->planes;
    lanes.rows = tables->node_rows + (int64_t)node * (tables->rows + 1);
    lanes.coverage_per_mm2 = share * share * tables->coverage_per_mm2;
    for (int l = 0; l < NODE_LANES; l++) {
        const struct node_chord *own = node_batch_chord(batch, chord + l);

        lanes.length_mm2[l] = own->length_mm * own->length_mm;
        lanes.steep_rise_mm[l] = own->steep_rise_mm;
        fades |=
            share * sqrtf(lanes.length_mm2[l] + tables->largest_rise_mm * tables->largest_rise_mm) >
            tables->covered_mm;
        has_steep |= batch->steep && tables->largest_rise_mm >= own->steep_rise_mm;
    }
    if (fades && has_steep)
        node_group_sums(batch, &lanes, chord, node, row, true, true);
    else if (fades)
        node_group_sums(batch, &lanes, chord, node, row, true, false);
    else if (has_steep)
        node_group_sums(batch, &lanes, chord, node, row, false, true);
    else
        node_group_sums(batch, &lanes, chord, node, row, false, false);
}
PARALLEL_FOR(fill_nodes)

struct fill_node_gaps_args {
    struct node_batch batch;
};

PORTABLE void fill_node_gaps_item(const struct fill_node_gaps_args *args, int64_t i)
{
    const struct node_tables *tables = &args->batch.tables;
    const struct node_gap gap = tables->gaps[i % tables->gap_count];
    const int64_t first = i / tables->gap_count * tables->nodes * tables->rows;
    float *flat = (float *)args->batch.flat, *steep = (float *)args->batch.steep;

    flat[first + gap.row] = flat[first + gap.nearest];
    if (steep)
        steep[first + gap.row] = steep[first + gap.nearest];
}
PARALLEL_FOR(fill_node_gaps)

struct gather_nodes_args {
    struct node_batch batch;
    struct grid grid;
    float support_radius_mm;
    const float *density;
    float *image; /* added to */
};

PORTABLE float node_affine(const float function[3], const float xy_mm[2])
{
    return function[0] * xy_mm[0] + function[1] * xy_mm[1] + function[2];
}

/* max(x, 0), averaged under a triangle that reaches `reach` to each side. */
PORTABLE float node_smooth_ramp(float x, float reach)
{
    const float inside = reach - fabsf(x);

    return (x > 0 ? x : 0) + (inside > 0 ? inside * inside * inside / (6 * reach * reach) : 0);
}

/* Samples in planes of z interpolate along x and y, so their weight across the chord is the
 * convolution of two triangles. Its area is 1. */
PORTABLE float node_steep_weight(const struct node_chord *chord, float distance_mm)
{
    const bool across = chord->across_mm > chord->along_mm;
    const float wide = across ? chord->across_mm : chord->along_mm;
    const float narrow = across ? chord->along_mm : chord->across_mm, x = -fabsf(distance_mm);

    return (node_smooth_ramp(x + wide, narrow) - 2 * node_smooth_ramp(x, narrow)) / (wide * wide);
}

/* Adds what chord n of the batch gives to `count` rows of a column, from `row` on. */
SPECIALISED void node_add_chord(const struct gather_nodes_args *args,
                                const struct node_chord *chord, int n, const float xy_mm[2],
                                int row, int count, float *sums)
{
    const struct node_tables *tables = &args->batch.tables;
    const float distance_mm = fabsf(node_affine(chord->distance_mm, xy_mm));
    const float place = node_affine(chord->step, xy_mm);

    if (!(place >= 0 && place <= (float)tables->steps))
        return;

    const int step = (int)(place + 0.5f);
    const struct node_step at = tables->node_steps[step];
    const int64_t first = ((int64_t)n * tables->nodes + at.node) * tables->rows + row;

    if (distance_mm < chord->across_mm) {
        const float weight = (1 - distance_mm / chord->across_mm) / chord->across_mm;
        const float second = weight * at.weight, own = weight - second;
        const float *density = args->density + (int64_t)step * tables->rows + row;
        const float *low = (const float *)args->batch.flat + first, *high = low + tables->rows;

        NODE_EACH_ROW(k, count)
        sums[k] += density[k * NODE_THREADS] *
                   (own * low[k * NODE_THREADS] + second * high[k * NODE_THREADS]);
    }
    if (tables->largest_rise_mm >= chord->steep_rise_mm &&
        distance_mm < chord->across_mm + chord->along_mm) {
        const float weight = node_steep_weight(chord, distance_mm);
        const float second = weight * at.weight, own = weight - second;
        const float *low = (const float *)args->batch.steep + first, *high = low + tables->rows;

        NODE_EACH_ROW(k, count)
        sums[k] += own * low[k * NODE_THREADS] + second * high[k * NODE_THREADS];
    }
}

/* The first chord whose distance from the point exceeds `distance_mm`. */
PORTABLE int node_chord_beyond(const struct node_chord *chords, int count, const float xy_mm[2],
                               float distance_mm)
{
    int first = 0;

    while (count > 1) {
        const int half = count / 2;

        first += node_affine(chords[first + half - 1].distance_mm, xy_mm) > distance_mm ? 0 : half;
        count -= half;
    }
    return first;
}

/* An item is up to NODE_ITEM_ROWS rows of a column of the image. */
NODE_ITEM void gather_nodes_item(const struct gather_nodes_args *args, int64_t i)
{
    const struct grid *grid = &args->grid;
    const struct node_batch *batch = &args->batch;
    const int bins = batch->tables.tangential_bins;
    const int pieces = (int)divide_up(grid->size[2], NODE_ITEM_ROWS);
    const int item = (int)(i / NODE_THREADS), column = item / pieces;
    const int row = item % pieces * NODE_ITEM_ROWS + (int)(i % NODE_THREADS);
    const int count =
        (min_int(grid->size[2] - row, NODE_ITEM_ROWS) + NODE_THREADS - 1) / NODE_THREADS;
    const float xy_mm[2] = {grid_position_mm(grid, 0, column / grid->size[1]),
                            grid_position_mm(grid, 1, column % grid->size[1])};
    const float reach_mm =
        sqrtf(grid->voxel_mm[0] * grid->voxel_mm[0] + grid->voxel_mm[1] * grid->voxel_mm[1]);
    float sums[NODE_ITEM_ROWS / NODE_THREADS];

    if (sqrtf(xy_mm[0] * xy_mm[0] + xy_mm[1] * xy_mm[1]) > args->support_radius_mm)
        return;
    NODE_EACH_ROW(k, count)
    sums[k] = 0;
    for (int view = 0; view < batch->views.count; view++) {
        const struct node_chord *chords =
            batch->tables.chords +
            (int64_t)(batch->views.first + view * batch->views.stride) * bins;

        for (int n = node_chord_beyond(chords, bins, xy_mm, -reach_mm);
             n < bins && node_affine(chords[n].distance_mm, xy_mm) < reach_mm; n++)
            node_add_chord(args, &chords[n], view * bins + n, xy_mm, row, count, sums);
    }

    float *image = args->image + (int64_t)column * grid->size[2] + row;
    const float area_mm2 = grid->voxel_mm[0] * grid->voxel_mm[1];
    NODE_EACH_ROW(k, count)
    image[k * NODE_THREADS] += area_mm2 * sums[k];
}
PARALLEL_FOR(gather_nodes)

#endif
