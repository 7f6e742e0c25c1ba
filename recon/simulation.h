/* The counts that an image would give: terms that make up a simulated scan. */
#ifndef PETRECON_RECON_SIMULATION_H
#define PETRECON_RECON_SIMULATION_H

#include "recon/model.h"
#include "recon/system.h"

/* The expected counts of every bin. The model and the image, on the device, are borrowed and read
 * whenever views are asked for. Neither term here has values for events. */
int expected_term_create(const struct system *system, const struct model *model, const float *image,
                         struct term **out, struct error *err);

/* A Poisson sample of a borrowed term. A bin's count depends only on its mean and the seed. */
int poisson_term_create(struct term *mean, uint64_t seed, struct term **out, struct error *err);

/* An event for each count of a term on a layout that is not compressed, in seeded random order.
 * The array is on the host and belongs to `pool`. */
int term_list_events(struct term *counts, uint64_t seed, struct pool *pool, struct event **events,
                     int64_t *count, struct error *err);

#endif
