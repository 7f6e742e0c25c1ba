/* A table of coarse scatter as a term, interpolated at both ends of each line. */
#pragma once

#include "recon/corrections/scatter/table.h"
#include "recon/model/term.h"

/* The table's values are borrowed, and may change. With more than one slice the term has TOF.
 * For a table of crystals it has no views. */
int scatter_term_create(const struct layout *layout, const struct scatter_table *table,
                        struct term **out, struct error *err);

/* Makes such a term give counts, by multiplying it by a borrowed efficiency; NULL stands for ones.
 * An efficiency with TOF needs a table with TOF. */
int scatter_term_set_efficiency(struct term *term, struct term *efficiency, struct error *err);

/* What such a term holds on the device beside its table, for a scanner with rings. */
int64_t scatter_term_bytes(const struct scanner *scanner, const struct sinogram_lines *lines,
                           int efficiency_slices);
