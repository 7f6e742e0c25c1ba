/* From the counts of a CT detector to line integrals: -ln((counts - dark) / (flat - dark)). */
#pragma once

#include "projectors/ct/geometry.h"

/* Each is one view, on the host. */
struct flat_field {
    const float *flat;
    const float *dark; /* NULL for zeros */
};

struct transmission_faults {
    int64_t dead_pixels; /* whose flat is at or below the dark level */
    int64_t dark_values; /* counts at or below it, in the other pixels */
};

/* Converts in place. A value that has no logarithm is interpolated along its row, or, if the whole
 * row has none, between rows: that suits a dead pixel, and a starved ray has starved neighbours. It
 * is an input error if that would make up most of the detector, or most of a view. */
int transmission_to_integrals(const struct ct_geometry *geometry, const struct flat_field *field,
                              float *values, struct transmission_faults *faults, struct error *err);
