/* How a simulated scan is taken: its scanner, beds and frames, and what happens in time. */
#ifndef PETRECON_APP_SIMULATE_PROTOCOL_H
#define PETRECON_APP_SIMULATE_PROTOCOL_H

#include "app/plan/frames.h"
#include "recon/model/system.h"

/* Each bed is recorded from 0 to `duration_ms` on a clock of its own, without a pause between. */
struct protocol {
    struct settings *settings;
    struct scan scan;
    struct system_options system;
    struct frames frames;
    int beds;
    int32_t duration_ms;
};

/* Checks the settings against each other. Those that name data of another scan are set aside. */
int protocol_plan(struct settings *settings, struct pool *pool, struct protocol *protocol,
                  struct error *err);

double protocol_offset_mm(const struct protocol *protocol, int bed);

/* For each millisecond of a bed: its length in seconds, times the decay, the branching ratio, the
 * live time and the weighted sum of the sources' curves. That of source 0 is 1. */
void protocol_exposures(const struct protocol *protocol, int bed, const double *weights,
                        double *exposures);

#endif
