/* Sets counts aside, to judge an image by data that it has not seen. Each count is held out with
 * the same probability, so the two parts of Poisson data are independent and Poisson again, with
 * the means in that proportion. */
#pragma once

#include "core/backend.h"
#include "core/random.h"
#include "projectors/geometry/sinogram_shape.h"

/* Which counts a measurement takes. All zeros means all. */
struct holdout {
    double fraction;
    uint64_t seed;
    bool held_out; /* takes that fraction, rather than the rest */
    int replicate; /* for data.thin: which of the disjoint fractions, from 1; else 0 */
};

PORTABLE double holdout_share(const struct holdout *holdout)
{
    return holdout->held_out ? holdout->fraction : 1 - holdout->fraction;
}

/* For a bin or an event. The complement keeps it apart from a simulation that drew the counts with
 * the same seed. */
PORTABLE struct random holdout_stream(const struct holdout *holdout, int64_t number)
{
    return random_stream(~holdout->seed, (uint64_t)number);
}

/* Each count draws a number between 0 and 1, and the fractions lie end to end. */
PORTABLE bool holdout_takes(const struct holdout *holdout, double drawn)
{
    const int before = max_int(holdout->replicate - 1, 0);

    return (drawn >= before * holdout->fraction && drawn < (before + 1) * holdout->fraction) ==
           holdout->held_out;
}

/* By the event's number in the scan. */
PORTABLE bool holdout_takes_event(const struct holdout *holdout, int64_t number)
{
    struct random random = holdout_stream(holdout, number);

    return holdout->fraction == 0 || holdout_takes(holdout, random_uniform(&random));
}

/* By the geometric gaps between successes; or, where those would be many, by the normal limit. */
PORTABLE double holdout_binomial(struct random *random, double trials, double probability)
{
    const double mean = trials * probability;

    if (mean > 1000) {
        const double drawn = mean + sqrt(mean * (1 - probability)) * random_normal(random);

        return fmin(fmax(floor(drawn + 0.5), 0.0), trials);
    }
    for (int successes = 0;; successes++) {
        trials -= floor(log(random_uniform(random)) / log1p(-probability)) + 1;
        if (trials < 0)
            return successes;
    }
}

/* How many of a bin's counts are in the fraction. Every replicate makes the same draws, so each
 * count goes to one of them: one by one if they are few, else a replicate at a time. */
PORTABLE double holdout_deal(const struct holdout *holdout, struct random *random, double counts)
{
    double taken = 0;

    if (holdout->replicate > 0 && counts <= 32) {
        for (int n = 0; n < counts; n++)
            taken += holdout_takes(holdout, random_uniform(random));
        return taken;
    }
    for (int n = 0; n < max_int(holdout->replicate, 1); n++) {
        const double chance = holdout->fraction / (1 - n * holdout->fraction);

        counts -= taken;
        taken = chance > 1 - 1e-9 ? counts : holdout_binomial(random, counts, chance);
    }
    return taken;
}

/* Replaces the counts of some views, on the device, by those that are taken. They depend only on
 * the seed and the bin. Values that are not whole numbers are only scaled. */
int holdout_deal_views(struct backend *backend, const struct holdout *holdout,
                       struct view_range views, int64_t view_bins, float *counts, bool *are_whole,
                       struct error *err);
/* The same for data.holdout, under which such values are an input error. */
int holdout_thin_views(struct backend *backend, const struct holdout *holdout,
                       struct view_range views, int64_t view_bins, float *counts,
                       struct error *err);

struct likelihood;
struct likelihood_fit;

/* likelihood_evaluate, but a count that the image cannot explain is charged as if its line were a
 * millionth as bright as in a uniform image. Leaving it out would reward an image for its zeros. */
int holdout_evaluate(struct likelihood *likelihood, const float *image, struct likelihood_fit *fit,
                     struct error *err);
