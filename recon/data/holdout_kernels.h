#ifndef PETRECON_RECON_DATA_HOLDOUT_KERNELS_H
#define PETRECON_RECON_DATA_HOLDOUT_KERNELS_H

#include "core/parallel.h"
#include "recon/data/holdout.h"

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

struct thin_counts_args {
    struct holdout holdout;
    struct view_range views;
    int64_t view_bins;
    float *counts;
};

/* Counts the bins that hold no whole number. */
PORTABLE double thin_counts_item(const struct thin_counts_args *args, int64_t i)
{
    const float counts = args->counts[i];
    if (counts == 0)
        return 0;

    const int64_t n = i / args->view_bins, view = args->views.first + n * args->views.stride;
    struct random random = holdout_stream(&args->holdout, i + (view - n) * args->view_bins);
    const float held = (float)holdout_binomial(&random, counts, args->holdout.fraction);

    args->counts[i] = args->holdout.held_out ? held : counts - held;
    return counts != floorf(counts);
}
PARALLEL_SUM(thin_counts)

#endif
