/* Whether data hold scatter is a fact of the scan. A short or thinned frame may have too few counts
 * to tell, so more of the scan's counts are asked. Which ones does not depend on the frame. */
#pragma once

#include "app/plan/plan.h"

/* A part, and a plan in which to load it. They point into the struct, so it must stay in place. */
struct scatter_witness {
    struct plan plan;
    struct part part;

    struct settings settings;
    struct scan scan;
    struct frame frame;
};

/* False if the part is all that there is to ask. Nothing needs to be released. */
bool scatter_witness_choose(const struct plan *plan, const struct part *part,
                            struct scatter_witness *witness);
