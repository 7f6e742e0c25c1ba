/* Monte Carlo transport of photon pairs through the mu-maps. The random numbers of a decay follow
 * from its number and the sums are integers, so a result repeats bit for bit. */
#pragma once

#include "recon/corrections/attenuation.h"
#include "recon/corrections/scatter/tally.h"

enum scatter_orders {
    SCATTER_ALL_ORDERS,
    SCATTER_FIRST_ORDER, /* one photon of a pair scatters, once */
};

/* Planes `first` to `end` - 1 of an image on the host. Negative values count as 0. */
struct activity {
    struct grid grid;
    const float *values;
    int first, end;
};

static inline struct activity activity_of(const struct grid *grid, const float *values)
{
    return (struct activity){*grid, values, 0, grid->size[2]};
}

struct transport;

/* The medium is that of medium.h, and is copied. A scanner that lacks an energy window or
 * resolution is an input error. */
int transport_create(struct backend *backend, const struct scanner *scanner,
                     const struct mu_map *medium, enum scatter_orders orders,
                     struct transport **out, struct error *err);
void transport_destroy(struct transport *transport);
/* The most that one holds on the device. */
int64_t transport_bytes(const struct grid *medium, const struct grid *activity);

/* How many decays give a scatter estimate whose noise is well below that of so many counts. */
int64_t transport_decays_for(const struct transport *transport, double counts);

/* Overwrites the tally's tables with the scatter of an activity, which is placed like the medium:
 * from the middle of the detectors' cylinder. */
int transport_run(struct transport *transport, const struct activity *activity, int64_t decays,
                  uint64_t seed, struct tally *tally, struct error *err);
