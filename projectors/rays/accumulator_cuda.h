/* The part of the accumulator that CUDA does its own way. */
#pragma once

#include "projectors/rays/accumulator.h"

BEGIN_C_DECLS

enum {
    ACCUMULATOR_PARTIAL_BOUNDS = 1024
};

int accumulator_begin_cuda(const struct accumulator *accumulator, const float *values,
                           int64_t count, double largest_weight, struct error *err);

END_C_DECLS
