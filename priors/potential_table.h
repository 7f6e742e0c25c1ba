/* Every potential. See potential.h for how to add one. */
#pragma once

#include "priors/potentials/huber.h"
#include "priors/potentials/logcosh.h"
#include "priors/potentials/quadratic.h"
#include "priors/potentials/rdp.h"

#define POTENTIAL_TABLE(ROW)                                                                       \
    ROW(quadratic)                                                                                 \
    ROW(rdp)                                                                                       \
    ROW(logcosh)                                                                                   \
    ROW(huber)

#define POTENTIAL_ENUMERATOR(name) POTENTIAL_##name,
enum potential_kind {
    POTENTIAL_TABLE(POTENTIAL_ENUMERATOR) POTENTIAL_COUNT
};

/* Loops pass a constant `kind`, which leaves one potential's code. */
SPECIALISED struct potential_terms potential_terms_of(enum potential_kind kind,
                                                      const struct potential_parameters *parameters,
                                                      float a, float b, float weight)
{
    const struct potential_terms none = {0, 0, 0, 0};

#define POTENTIAL_BRANCH(name)                                                                     \
    if (kind == POTENTIAL_##name)                                                                  \
        return name##_terms(parameters, a, b, weight);
    POTENTIAL_TABLE(POTENTIAL_BRANCH)
    return none;
}
