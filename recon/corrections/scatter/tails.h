/* Sums over the tails: the lines that pass the body by, and so hold no true pairs. Lines without
 * efficiency are left out of every sum. */
#pragma once

#include "recon/corrections/scatter/medium.h"
#include "recon/model/term.h"

struct plane_counts {
    double all, tails;
};

struct tail_request {
    struct term *term;
    bool times_efficiency;     /* with TOF, by the mean over a line's bins */
    struct plane_counts *sums; /* on the host, one for each plane; added to */
};

struct scatter_tails;

/* A medium without a body has no tails. */
int scatter_tails_create(const struct layout *layout, const struct scatter_medium *medium,
                         struct scatter_tails **out, struct error *err);
void scatter_tails_destroy(struct scatter_tails *tails);

/* Serves all requests in one pass over the views. `efficiency` may be NULL, for ones. */
int scatter_tails_sum(struct scatter_tails *tails, struct term *efficiency,
                      const struct tail_request *requests, int count, struct error *err);
/* Adds the events to host sums. */
int scatter_tails_count(struct scatter_tails *tails, struct term *efficiency,
                        struct event_span span, struct plane_counts *sums, struct error *err);

/* What scatter_tails_sum takes on the device beside its chunks of views. */
int64_t scatter_tails_sums_bytes(int planes, int requests);
