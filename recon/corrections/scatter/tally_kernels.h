/* In all of these an item is a row of a table: the values for every second ring. */
#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_TALLY_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_TALLY_KERNELS_H

#include "core/parallel.h"
#include "recon/corrections/scatter/tally.h"

struct table_row {
    int position[2], slice, ring;
};

PORTABLE struct table_row table_row_of(const struct scatter_table *table, int64_t i)
{
    const unsigned rings = table->detectors.rings, positions = table->detectors.positions;
    const unsigned block = (unsigned)i / rings, chord = block / (unsigned)table->slices;
    const struct table_row row = {{(int)(chord / positions), (int)(chord % positions)},
                                  (int)(block % (unsigned)table->slices),
                                  (int)((unsigned)i % rings)};

    return row;
}

/* Divides the counts of two detectors by what a line between them counts of an activity of 1 along
 * 1 mm: (face cosine)^2 / (2 pi length^2). On a cylinder the cosine is chord^2 / (2 radius length).
 */
struct tally_resolve_args {
    struct tally_cells cells;
    struct scatter_table table;
    const float *slice_of_node; /* [slice][node] */
    float gain;                 /* for a line across the axis */
};

PORTABLE void tally_resolve_item(const struct tally_resolve_args *args, int64_t i)
{
    const struct tally_cells *cells = &args->cells;
    const struct table_row row = table_row_of(&args->table, i);
    const int rings = cells->detectors.rings, positions = cells->detectors.positions;
    const bool swapped = row.position[0] > row.position[1];
    const int low = min_int(row.position[0], row.position[1]);
    const int high = max_int(row.position[0], row.position[1]);
    const float *weights =
        args->slice_of_node +
        (swapped ? args->table.slices - 1 - row.slice : row.slice) * (int64_t)cells->nodes;
    float *values = args->table.values + i * rings;

    for (int ring = 0; ring < rings; ring++)
        values[ring] = 0;
    /* Closer detectors see no patient between them, and their few counts would weigh hugely. */
    if (10 * min_int(high - low, positions - high + low) < positions)
        return;
    for (int node = 0; node < cells->nodes; node++) {
        const int64_t *sums =
            cells->sums +
            tally_index(cells, low, high, node, swapped ? 0 : row.ring, swapped ? row.ring : 0);

        for (int ring = 0; ring < rings && weights[node] > 0; ring++)
            values[ring] += weights[node] * (float)sums[swapped ? ring * rings : ring];
    }

    const float slope = coarse_ring_pitch_mm(&cells->detectors) /
                        (2 * cells->detectors.radius_mm *
                         sinf((float)M_PI * (float)(high - low) / (float)positions));
    for (int ring = 0; ring < rings; ring++) {
        const float rise = slope * (float)(ring - row.ring), stretch = 1 + rise * rise;

        values[ring] *= args->gain * stretch * stretch;
    }
}
PARALLEL_FOR(tally_resolve)

/* Smooths by 1 : 2 : 1 in one direction around the ring and one along it. Each is the steps of a
 * line's two ends. A value that lacks a neighbour along the axis is not smoothed along it. */
struct table_smooth_args {
    struct scatter_table table;
    int around[2], along[2];
    float *smooth;
};

PORTABLE void table_smooth_item(const struct table_smooth_args *args, int64_t i)
{
    const struct scatter_table *table = &args->table;
    const struct table_row row = table_row_of(table, i);
    const int rings = table->detectors.rings, positions = table->detectors.positions;
    const bool has_rows = args->along[0] == 0 || (row.ring > 0 && row.ring < rings - 1);
    const int step = has_rows ? args->along[0] * rings + args->along[1] : 0;
    const float *rows[3];

    for (int n = 0; n < 3; n++)
        rows[n] =
            table->values + (int64_t)row.ring * rings +
            scatter_table_index(
                table, (row.position[0] + (n - 1) * args->around[0] + positions) % positions,
                (row.position[1] + (n - 1) * args->around[1] + positions) % positions, row.slice);
    for (int ring = 0; ring < rings; ring++) {
        const int k = args->along[1] == 0 || (ring > 0 && ring < rings - 1) ? step : 0;
        float sums[3];

        for (int n = 0; n < 3; n++)
            sums[n] = rows[n][ring - k] + 2 * rows[n][ring] + rows[n][ring + k];
        args->smooth[i * rings + ring] = (sums[0] + 2 * sums[1] + sums[2]) / 16;
    }
}
PARALLEL_FOR(table_smooth)

/* The row is one of `lines`. */
struct table_sum_slices_args {
    struct scatter_table bins, lines;
};

PORTABLE void table_sum_slices_item(const struct table_sum_slices_args *args, int64_t i)
{
    const struct table_row row = table_row_of(&args->lines, i);
    const int64_t rings = args->lines.detectors.rings;
    const float *bins = args->bins.values + row.ring * rings +
                        scatter_table_index(&args->bins, row.position[0], row.position[1], 0);

    for (int ring = 0; ring < rings; ring++) {
        float sum = 0;

        for (int slice = 0; slice < args->bins.slices; slice++)
            sum += bins[slice * rings * rings + ring];
        args->lines.values[i * rings + ring] = sum;
    }
}
PARALLEL_FOR(table_sum_slices)

/* Smoothing lowers peaks and raises tails. If a filter has twice its variance, the root of the
 * table filtered once over the table filtered twice undoes that, and adds little noise. */
struct table_sharpen_args {
    struct scatter_table lines;
    const float *once, *twice;
};

PORTABLE void table_sharpen_item(const struct table_sharpen_args *args, int64_t i)
{
    const int rings = args->lines.detectors.rings;

    for (int64_t n = i * rings; n < (i + 1) * rings; n++)
        if (args->twice[n] > 0)
            args->lines.values[n] *= sqrtf(args->once[n] / args->twice[n]);
}
PARALLEL_FOR(table_sharpen)

/* Scales the bins, whose sums over the slices are `sums`, so that they add up to the lines. */
struct table_share_lines_args {
    struct scatter_table bins;
    const float *lines, *sums;
};

PORTABLE void table_share_lines_item(const struct table_share_lines_args *args, int64_t i)
{
    const struct table_row row = table_row_of(&args->bins, i);
    const int64_t rings = args->bins.detectors.rings;
    const int64_t chord = row.position[0] * args->bins.detectors.positions + row.position[1];
    const int64_t first = (chord * rings + row.ring) * rings;

    for (int ring = 0; ring < rings; ring++)
        if (args->sums[first + ring] > 0)
            args->bins.values[i * rings + ring] *=
                args->lines[first + ring] / args->sums[first + ring];
}
PARALLEL_FOR(table_share_lines)

#endif
