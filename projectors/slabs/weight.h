/* The TOF weight of tof.h in the form that is quickest to evaluate. An event's window applies the
 * cut-off. */
#pragma once

#include "core/fast_math.h"
#include "projectors/geometry/tof.h"

BEGIN_C_DECLS

enum slab_weight_form {
    SLAB_WEIGHT_FLAT,      /* no time of flight: kernel.gain everywhere */
    SLAB_WEIGHT_QUADRATIC, /* its logarithm is a polynomial in the squared distance */
    SLAB_WEIGHT_CUBIC,     /* the same with a further term, which wider bins need */
    SLAB_WEIGHT_EXACT,     /* for bins so much wider than sigma that no cubic fits */
};

struct slab_weight {
    enum slab_weight_form form;
    struct tof_kernel kernel;
    float log2_terms[4];
    float peak;
};

/* A fit is within 3e-5 of the peak. */
struct slab_weight slab_weight_of(const struct tof *tof);

/* Loops pass a constant `form`, the weight's own. */
SPECIALISED float slab_weight_at(enum slab_weight_form form, const struct slab_weight *weight,
                                 float distance_mm)
{
    const float q = distance_mm * distance_mm, *terms = weight->log2_terms;

    if (form == SLAB_WEIGHT_QUADRATIC)
        return fast_exp2(terms[0] + q * (terms[1] + q * terms[2]));
    if (form == SLAB_WEIGHT_CUBIC)
        return fast_exp2(terms[0] + q * (terms[1] + q * (terms[2] + q * terms[3])));
    return form == SLAB_WEIGHT_EXACT ? tof_uncut_weight(&weight->kernel, distance_mm)
                                     : weight->kernel.gain;
}

END_C_DECLS
