/* Seeded random numbers. A stream depends only on its seed and its index, so that each item of a
 * parallel loop can draw its own and the result does not depend on the threads. */
#pragma once

#include "core/portable.h"

struct random {
    uint64_t state;
};

/* SplitMix64 (Steele, Lea and Flood, 2014). */
PORTABLE uint64_t random_bits(struct random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;

    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

PORTABLE struct random random_stream(uint64_t seed, uint64_t index)
{
    struct random random = {seed};

    random.state = random_bits(&random) ^ index;
    random.state = random_bits(&random);
    return random;
}

/* Strictly between 0 and 1. */
PORTABLE double random_uniform(struct random *random)
{
    return ((double)(random_bits(random) >> 12) + 0.5) / 4503599627370496.0;
}

PORTABLE double random_normal(struct random *random)
{
    const double radius = sqrt(-2 * log(random_uniform(random)));

    return radius * cos(2 * M_PI * random_uniform(random));
}

/* By inversion for small means, else by transformed rejection (Hoermann, 1993). */
PORTABLE double random_poisson(struct random *random, double mean)
{
    if (!(mean > 0))
        return 0;
    if (mean < 10) {
        double count = 0, probability = exp(-mean), rest = random_uniform(random);
        while (rest > probability && probability > 0) {
            rest -= probability;
            count++;
            probability *= mean / count;
        }
        return count;
    }
    const double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b;
    for (;;) {
        const double u = random_uniform(random) - 0.5, v = random_uniform(random);
        const double margin = 0.5 - fabs(u), count = floor((2 * a / margin + b) * u + mean + 0.43);
        if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
            return count;
        if (count >= 0 && log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)) <=
                              count * log(mean) - mean - lgamma(count + 1))
            return count;
    }
}
