/* What a potential is written with. A potential NAME is a header in potentials/ that defines
 *
 *     struct potential_terms NAME_terms(const struct potential_parameters *, a, b, weight);
 *     const char *NAME_objection(const struct potential_parameters *);
 *
 * and a row in potential_table.h. The second gives NULL, or what is wrong with the parameters.
 * The first is inlined into every loop, where the compiler drops the terms that are not used. */
#ifndef PETRECON_PRIORS_POTENTIAL_H
#define PETRECON_PRIORS_POTENTIAL_H

#include "priors/gibbs.h"

#include <string.h>

#ifdef __CUDACC__
#define PAIR_FUNCTION PORTABLE
#else
#include "core/vectorise.h"
#define PAIR_FUNCTION SPECIALISED
#endif

/* A symmetric f(a, b) and its derivatives, each times a weight from 0 to 1. */
struct potential_terms {
    float value;
    float d_a, d_aa, d_ab;
};

PAIR_FUNCTION float potential_reciprocal(float x)
{
#ifdef __CUDA_ARCH__
    float result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
#else
    return 1 / x;
#endif
}

/* exp(-x) for x >= 0. The C library's would keep the CPU's loops from being vectorised. */
PAIR_FUNCTION float potential_decay(float x)
{
#ifdef __CUDA_ARCH__
    return __expf(-x);
#else
    const float bounded = x < 88 ? x : 88; /* where the power of two below becomes 0 */
    const int32_t halvings = (int32_t)(bounded * (float)M_LOG2E + 0.5f);
    const int32_t bits = (127 - halvings) << 23;
    const float r = (float)halvings * (float)M_LN2 - bounded;
    const float tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    float power;

    memcpy(&power, &bits, sizeof power);
    return power * (1 + r * (1 + r * (0.5f + r * tail)));
#endif
}

#endif
