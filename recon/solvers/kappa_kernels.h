#ifndef PETRECON_RECON_SOLVERS_KAPPA_KERNELS_H
#define PETRECON_RECON_SOLVERS_KAPPA_KERNELS_H

#include "core/parallel.h"

struct take_root_args {
    float *values;
};

PORTABLE void take_root_item(const struct take_root_args *args, int64_t i)
{
    args->values[i] = sqrtf(fmaxf(args->values[i], 0));
}
PARALLEL_FOR(take_root)

#endif
