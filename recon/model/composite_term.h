/* Terms made of other terms. */
#pragma once

#include "recon/model/term.h"

enum {
    COMPOSITE_MAX_PARTS = 8
};

/* The parts are borrowed, and NULL ones are passed over. The result has TOF bins if a part has.
 * A part without them applies to every bin of a product, and is shared evenly over those of a sum.
 * A product of nothing is 1, a sum of nothing 0. */
int product_term_create(const struct layout *layout, struct term *const *parts, int count,
                        struct term **out, struct error *err);
int sum_term_create(const struct layout *layout, struct term *const *parts, int count,
                    struct term **out, struct error *err);

/* Appends the terms that `term` is the product of, or else itself, to `count` parts. Returns the
 * new count. */
int product_term_parts(struct term *term, struct term *parts[COMPOSITE_MAX_PARTS], int count);

/* The part is borrowed. */
int scaled_term_create(const struct layout *layout, struct term *part, float factor,
                       struct term **out, struct error *err);
/* The same value for every line. */
int constant_term_create(const struct layout *layout, float value, struct term **out,
                         struct error *err);

/* The number of pairs of real crystals in each bin: the efficiency of an ideal scanner. */
int pair_count_term_create(const struct layout *layout, struct term **out, struct error *err);
