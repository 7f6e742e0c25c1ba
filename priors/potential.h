/* What a potential is written with. A potential NAME is a header in potentials/ that defines
 *
 *     struct potential_terms NAME_terms(const struct potential_parameters *, a, b, weight);
 *     const char *NAME_objection(const struct potential_parameters *);
 *
 * and a row in potential_table.h. The second gives NULL, or what is wrong with the parameters.
 * The first is inlined into every loop, where the compiler drops the terms that are not used. */
#pragma once

#include "core/fast_math.h"
#include "priors/gibbs.h"

/* A symmetric f(a, b) and its derivatives, each times a weight from 0 to 1. */
struct potential_terms {
    float value;
    float d_a;
    float half_d_aa, half_d_ab; /* halved, which saves the relative difference an operation */
};
