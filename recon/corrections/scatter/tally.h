/* Counts simulated pairs in coarse detectors, and turns the counts into a smooth table. */
#pragma once

#include "projectors/geometry/tof.h"
#include "recon/corrections/scatter/table.h"

/* What a pair of weight 1 adds to a sum. */
#define TALLY_UNITS 16777216.0f

/* Node n holds the pairs that seem to come from within half a node of (n - (nodes - 1) / 2) node_mm
 * from the middle of their line, towards the lower position. */
struct tally_cells {
    struct coarse_detectors detectors;
    int nodes;
    float node_mm;
    int64_t *sums; /* on the device */
};

/* For position1 < position2. */
PORTABLE int64_t tally_index(const struct tally_cells *cells, int position1, int position2,
                             int node, int ring1, int ring2)
{
    const int64_t chord = position2 * (position2 - 1) / 2 + position1;

    return ((chord * cells->nodes + node) * cells->detectors.rings + ring1) *
               cells->detectors.rings +
           ring2;
}

BEGIN_C_DECLS

struct tally_options {
    struct coarse_detectors detectors;
    struct tof tof; /* the data's */
    bool keeps_tof; /* else the TOF bins are only summed */
};

struct tally;

int tally_create(struct backend *backend, const struct tally_options *options, struct tally **out,
                 struct error *err);
void tally_destroy(struct tally *tally);
int64_t tally_bytes(const struct tally_options *options);

/* Clears the sums, and gives the cells to add to. */
int tally_begin(struct tally *tally, struct tally_cells *cells, struct error *err);
/* Overwrites the tables. A weight of 1 stands for `decays`: the image's unit times mm^3. */
int tally_finish(struct tally *tally, double decays, struct error *err);

/* With slices if TOF is kept, and summed over them. Zero until finished. */
const struct scatter_table *tally_bins(const struct tally *tally);
const struct scatter_table *tally_lines(const struct tally *tally);

END_C_DECLS
