/* The tables of sensitivity_compressed.h.
 *
 * A place along a chord is a step, from 0 at its first end to `steps` at its second. Some steps are
 * nodes. A row is a plane of the image. */
#pragma once

#include "core/grid.h"
#include "core/pool.h"
#include "projectors/geometry/sinogram_shape.h"

#include <stdalign.h>

BEGIN_C_DECLS

struct layout;
struct system;

enum {
    NODE_ROW_GROUP = 16, /* rows are padded to a multiple of it */
    NODE_COVERAGE_VALUES = 4096,
};

/* Each function of a point is [0] * x + [1] * y + [2]. */
struct node_chord {
    float distance_mm[3]; /* from the chord; it grows from one chord of a view to the next */
    float step[3];        /* where the chord crosses the point's plane of voxels */
    float across_mm;      /* the distance at which a sample's weight in that plane ends */
    float along_mm;       /* the same along the other axis, for samples in planes of z */
    float length_mm;
    float steep_rise_mm; /* z dominates a line that rises this much or more */
};

/* The mean line of a wide plane, at one node. */
struct node_line {
    alignas(16) float row;
    float rise_mm;
    int32_t plane;
};

/* A line is shared between the row before it and the row after it. */
struct node_row {
    alignas(16) int32_t first; /* the lines from the row before to this one are first to end - 1 */
    int32_t end;
    float flat_scale;  /* from the row's sum of factors to their mean */
    float steep_scale; /* the same, times the density of lines without its ripple */
};

/* A row without lines, as between rings, takes the values of the nearest row that has some: a
 * neighbouring step may have lines there. Both count from a chord's first row at its first node. */
struct node_gap {
    int32_t row, nearest;
};

/* A step lies between `node` and the next, which has this weight. */
struct node_step {
    int32_t node;
    float weight;
};

/* Small enough to pass to a kernel by value; the arrays are on the device. */
struct node_tables {
    int steps, nodes, rows, planes, tangential_bins;
    int reach_steps; /* from the middle of a chord to the edge of the field of view, at most */
    float largest_rise_mm;
    int gap_count;
    const struct node_chord *chords;  /* [view][tangential] */
    const float *rise_mm;             /* of each plane */
    const struct node_line *lines;    /* node by node, in order of their rows */
    const struct node_row *node_rows; /* [node][row], with one more row */
    const struct node_gap *gaps;
    const struct node_step *node_steps;
    const float *from_middle; /* of each node, as a share of the chord */

    /* The share of a point's weight that falls in recorded TOF bins, by its squared distance from
     * the middle of a line. It is 1 up to covered_mm, which is infinite without TOF. */
    const float *coverage;
    float covered_mm, coverage_per_mm2;
};

/* Sets the numbers, with the most nodes that any grid needs. Reads no array of the layouts. */
struct node_tables node_tables_describe(const struct layout *layout,
                                        const struct sinogram_shape *wide, const struct grid *grid);
int64_t node_tables_bytes(const struct node_tables *tables, int views);

/* These complete the description, in this order. The arrays belong to `pool`. */
int node_tables_add_chords(const struct system *system, struct pool *pool,
                           struct node_tables *tables, struct error *err);
/* The nodes move towards the middle by `shift` of their interval, from 0 to below 1. */
int node_tables_add_nodes(const struct system *system, const struct layout *wide, double shift,
                          struct pool *pool, struct node_tables *tables, struct error *err);

END_C_DECLS
