#ifndef PETRECON_RECON_CORRECTIONS_ATTENUATION_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_ATTENUATION_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/event.h"
#include "projectors/rays/joseph.h"

struct mu_integral_args {
    struct grid grid;
    const float *mu_per_cm;
    const float (*crystal_mm)[3];
    const struct event *events;
    float *integrals; /* added to */
};

PORTABLE void mu_integral_item(const struct mu_integral_args *args, int64_t i)
{
    const struct event event = args->events[i];
    const struct joseph_ray ray = joseph_ray_of(&args->grid, args->crystal_mm[event.crystal[0]],
                                                args->crystal_mm[event.crystal[1]]);

    args->integrals[i] += joseph_forward(&ray, args->mu_per_cm);
}
PARALLEL_FOR(mu_integral)

struct survival_args {
    float *values; /* from line integrals in mm / cm to factors */
};

PORTABLE void survival_item(const struct survival_args *args, int64_t i)
{
    args->values[i] = expf(-0.1f * args->values[i]);
}
PARALLEL_FOR(survival)

#endif
