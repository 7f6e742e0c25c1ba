#ifndef PETRECON_RECON_DATA_HOLDOUT_KERNELS_H
#define PETRECON_RECON_DATA_HOLDOUT_KERNELS_H

#include "core/parallel.h"
#include "recon/data/holdout.h"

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
    if (counts != floorf(counts)) {
        args->counts[i] = counts * (float)holdout_share(&args->holdout);
        return 1;
    }

    const int64_t n = i / args->view_bins, view = args->views.first + n * args->views.stride;
    struct random random = holdout_stream(&args->holdout, i + (view - n) * args->view_bins);
    const float held = (float)holdout_deal(&args->holdout, &random, counts);

    args->counts[i] = args->holdout.held_out ? held : counts - held;
    return 0;
}
PARALLEL_SUM(thin_counts)

#endif
