/* A table of coarse scatter as a term, interpolated at both ends of each line. */
#pragma once

#include "recon/corrections/scatter/table.h"
#include "recon/model/term.h"

/* Detectors that enclose the layout's, about as far apart along the axis as around it. */
struct coarse_detectors coarse_detectors_of(const struct layout *layout, int positions);
int coarse_ring_count(const struct scanner *scanner, int positions);

/* How many coarse rings from the first a place on the axis lies; held within the rings. */
float coarse_ring_at(const struct coarse_detectors *detectors, double z_mm);

/* The table's values are borrowed, and may change. It has one slice, or one for each TOF bin. */
int scatter_term_create(const struct layout *layout, const struct scatter_table *table,
                        struct term **out, struct error *err);

/* Makes such a term give counts, by multiplying it by a borrowed efficiency; NULL stands for ones.
 * An efficiency with TOF needs a table with TOF. */
int scatter_term_set_efficiency(struct term *term, struct term *efficiency, struct error *err);
