/* The counts of a simulated scan, as terms. */
#ifndef PETRECON_APP_SIMULATE_ACQUIRE_H
#define PETRECON_APP_SIMULATE_ACQUIRE_H

#include "app/simulate/subject.h"
#include "recon/simulation.h"

struct acquired {
    struct term *prompts; /* a Poisson sample */
    struct term *randoms; /* expected; NULL if there are none */
    double randoms_per_pair;
    double scale; /* of recon/model.h, at which the subject gives the counts that were asked for */

    struct layout *layout;
    struct system *system;
    struct model model;
    struct term *pairs, *attenuation, *randoms_level, *expected;
    struct pool pool;
};

/* The struct must stay where it is. Release it in any case. */
int acquire(struct backend *backend, const struct settings *settings, const struct scan *scan,
            const struct system_options *options, const struct subject *subject,
            struct acquired *acquired, struct error *err);
void acquired_release(struct acquired *acquired);

#endif
