/* Functions for hot loops, good to a few units in the last place. On CUDA each is one instruction;
 * on the CPU they let a loop be vectorised, which the C library's would not. */
#pragma once

#include "core/vectorise.h"

#include <string.h>

SPECIALISED float fast_reciprocal(float x)
{
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return 1 / x;
#endif
}

SPECIALISED float fast_sqrt(float x)
{
#ifdef __CUDA_ARCH__
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return sqrtf(x);
#endif
}

/* For x below 127. Results under about 2^-126 are 0. */
SPECIALISED float fast_exp2(float x)
{
#ifdef __CUDA_ARCH__
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    const float bounded = x > -127 ? x : -127;
    const int32_t exponent = (int32_t)(bounded + 127.5f), bits = exponent << 23;
    const float r = bounded - (float)(exponent - 127), q = r * r;
    float power;

    memcpy(&power, &bits, sizeof power);
    /* Taylor's series of 2^r, in pairs of terms that do not wait for each other. */
    return power * ((1 + 0.69314718f * r) + q * (0.24022651f + 0.05550411f * r) +
                    q * q * ((0.00961813f + 0.00133336f * r) + q * 0.00015404f));
#endif
}
