/* The counts of a simulated scan: as terms for a frame, or as streams of events for a bed. */
#ifndef PETRECON_APP_SIMULATE_ACQUIRE_H
#define PETRECON_APP_SIMULATE_ACQUIRE_H

#include "app/simulate/protocol.h"
#include "app/simulate/subject.h"
#include "recon/simulation/scene.h"
#include "recon/simulation/stream.h"

struct acquired_frame {
    double exposures[SUBJECT_MAX_SOURCES]; /* the sums of protocol_exposures */
    double randoms;                        /* expected */
};

struct acquired_bed {
    struct scene *scene;
    double responses[SUBJECT_MAX_SOURCES]; /* trues and scatter, for a weight of 1 */
    struct acquired_frame *frames;
};

struct acquired {
    const struct protocol *protocol;
    const struct subject *subject;
    struct layout *layout;
    struct acquired_bed *beds;
    double calibration;
    double prompts;  /* expected, in all */
    double *scratch; /* a value for each millisecond */
    struct pool pool;
};

/* Borrows the protocol and the subject. Release the struct in any case. */
int acquire(struct backend *backend, const struct protocol *protocol, const struct subject *subject,
            struct acquired *acquired, struct error *err);
void acquired_release(struct acquired *acquired);

/* A different one for each bed and each of its streams, from 0. */
uint64_t acquired_seed(const struct acquired *acquired, int bed, int stream);

/* The terms last until this bed is next asked for counts or events. */
int acquired_counts(const struct acquired *acquired, int bed, int frame,
                    struct scene_counts *counts, struct error *err);

/* Fills empty streams. `delayeds` may be NULL. */
int acquired_events(const struct acquired *acquired, int bed, struct event_stream *prompts,
                    struct event_stream *delayeds, struct error *err);

/* The weights of the sources in the true image of a frame: the means of their curves, in which each
 * moment counts by its decay, as it does in a decay-corrected image. */
void acquired_truth(const struct acquired *acquired, int frame, double *weights);

#endif
