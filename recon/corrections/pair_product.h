/* A term whose value for a crystal pair is a product of tabulated factors, and for a bin the sum
 * over its pairs of real crystals. Efficiencies and randoms both have this form. */
#pragma once

#include "recon/model/term.h"

/* Host arrays, which are copied. All but the first may be NULL, for ones. Ring 1 is that of the
 * chord's first end. */
struct pair_factors {
    const float *crystal;   /* one factor for each of the two crystals */
    const float *ring_pair; /* [ring 1][ring 2] */
    const float *radial;    /* [tangential][ring 1 + ring 2] */
    const float *chord;     /* [unmashed view][tangential] */
    bool counts_virtual;    /* virtual crystals keep their factors */
};

int pair_product_create(const struct layout *layout, const struct pair_factors *factors,
                        struct term **out, struct error *err);
