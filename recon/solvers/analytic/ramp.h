/* The ramp filter of filtered backprojection, for pixels of unit pitch. */
#pragma once

#include "core/error.h"

enum ramp_window {
    RAMP_PLAIN,
    RAMP_SHEPP_LOGAN,
    RAMP_HANN,
};

struct ramp_options {
    enum ramp_window window;
    double cutoff; /* where the window ends, as a fraction of the Nyquist frequency */
};

/* Filters consecutive rows in place, on the host, as if zeros lay beyond their ends. Each group of
 * `rows_per_view` rows is filtered alike whatever else is in the call. */
int ramp_filter(const struct ramp_options *options, float *rows, int columns, int rows_per_view,
                int views, struct error *err);
