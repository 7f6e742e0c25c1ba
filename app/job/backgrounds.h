/* The counts of a frame that do not come from the image: those that files give, randoms from the
 * delayeds, and scatter. */
#ifndef PETRECON_APP_JOB_BACKGROUNDS_H
#define PETRECON_APP_JOB_BACKGROUNDS_H

#include "app/job/counts.h"
#include "app/job/step.h"
#include "app/plan/model_inputs.h"
#include "recon/corrections/randoms/randoms.h"
#include "recon/corrections/scatter/loop.h"

#include <jansson.h>

/* Start it zeroed. The terms last until the next estimate, and are NULL if there is no such thing.
 */
struct backgrounds {
    struct term *total;             /* the model's background */
    struct term *randoms, *scatter; /* as estimated */
    double randoms_counts;
    struct scatter_fit scatter_fit;

    bool estimated;
    int64_t window_ms[2];                          /* of that frame */
    struct term *given_background, *given_randoms; /* the frame's share of each file */
    struct term *kept_randoms;                     /* the estimate's share in the kept TOF bins */
    struct term *unscattered;
    struct randoms *singles;
    struct scatter_loop *loop;
};

/* Refuses estimates that cannot be made, and adds what the others will need to `workload`. */
int backgrounds_check(const struct plan *plan, struct workload *workload, struct error *err);

struct backgrounds_request {
    const struct plan *plan;
    const struct frame *frame;
    const struct counts *counts;
    const struct model_inputs
        *inputs; /* the same for every frame, and borrowed until the release */
    struct ranks ranks;
    int64_t budget_bytes; /* as in struct measurement_options */
    struct timings *timings;
};

/* Keeps the estimates if they are already this frame's: they depend on no setting of the image. */
int backgrounds_estimate(struct backgrounds *backgrounds, const struct backgrounds_request *request,
                         struct error *err);
/* Adds the last estimates' sums to a frame's object in the sidecar. */
int backgrounds_describe(const struct backgrounds *backgrounds, json_t *frame, struct error *err);
/* Accepts a zeroed struct, and leaves one. */
void backgrounds_release(struct backgrounds *backgrounds);

#endif
