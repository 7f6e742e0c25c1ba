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

/* By the event's number in the scan. */
PORTABLE bool holdout_takes_event(const struct holdout *holdout, int64_t number)
{
    struct random random = holdout_stream(holdout, number);

    return holdout->fraction == 0 ||
           (random_uniform(&random) < holdout->fraction) == holdout->held_out;
}

/* Replaces the counts of some views, on the device, by those that are taken. They depend only on
 * the seed and the bin. Counts that are not whole numbers are an input error. */
int holdout_thin_views(struct backend *backend, const struct holdout *holdout,
                       struct view_range views, int64_t view_bins, float *counts,
                       struct error *err);

struct likelihood;
struct likelihood_fit;

/* likelihood_evaluate, but a count that the image cannot explain is charged as if its line were a
 * millionth as bright as in a uniform image. Leaving it out would reward an image for its zeros. */
int holdout_evaluate(struct likelihood *likelihood, const float *image, struct likelihood_fit *fit,
                     struct error *err);
