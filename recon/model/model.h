/* What turns the projection of an image into expected counts:
 *
 *     expected = scale * factor * (A G x + additive) + background
 *
 * The terms are borrowed. One without TOF bins applies to every bin if it is the factor, and is
 * shared evenly over the bins otherwise. */
#pragma once

#include "recon/model/model_values.h"
#include "recon/model/term.h"

struct model {
    struct term *factor;     /* efficiency and attenuation; 0 where nothing is recorded */
    struct term *additive;   /* or NULL */
    struct term *background; /* or NULL */
    double scale;            /* duration, decay, dead time and calibration */
    double
        scale_in_additive; /* what an additive term in counts, as STIR's, holds already; else 0 */
};

/* Evaluates the terms into arrays from `pool`. `length_gain` is that of recon/model/system.h. */
int model_evaluate(const struct model *model, const struct term_query *query, double length_gain,
                   struct pool *pool, struct model_values *values, struct error *err);
