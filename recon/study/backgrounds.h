/* The counts of a part that do not come from the image: those that are given, randoms from the
 * delayeds, and scatter. */
#pragma once

#include "recon/corrections/randoms/randoms.h"
#include "recon/corrections/randoms/table_randoms.h"
#include "recon/corrections/scatter/loop.h"
#include "recon/study/counts.h"
#include "recon/study/factors.h"

enum given_kind {
    GIVEN_BACKGROUND, /* randoms and scatter */
    GIVEN_RANDOMS,
    GIVEN_SCATTER,
    GIVEN_KINDS,
};

struct scatter_request {
    bool wanted;
    /* The rest is as in recon/corrections/scatter/loop.h. */
    enum scatter_orders orders;
    bool maps_end, only_image, scan_has_none, background_is_per_event;
    const struct affine_image *outside;
    int outside_count;
};

struct backgrounds_request {
    const struct factors *factors; /* the same for every part, and borrowed until the release */
    const struct counts *prompts;
    struct term *given[GIVEN_KINDS]; /* in counts, or NULL; borrowed like the factors */
    double given_share[GIVEN_KINDS]; /* of each, that belongs to this part */
    /* Randoms are estimated from whichever of these is set. */
    const struct event_reader *delayed_events;
    struct term *delayed_sinogram;
    struct scatter_request scatter;
    double scale;       /* the frame's */
    double tof_dropped; /* the share of the recorded TOF bins that the layout leaves out */
    struct steps steps;
};

/* Start it zeroed. The terms last until the next estimate; one that does not apply is NULL. */
struct backgrounds {
    struct term *total;             /* the model's background */
    struct term *randoms, *scatter; /* as estimated */
    double randoms_counts;
    struct scatter_fit scatter_fit;

    struct term *shares[GIVEN_KINDS];
    struct term *kept_randoms; /* the estimate's share in the kept TOF bins */
    struct term *unscattered;
    struct randoms *singles;
    struct table_randoms *table_singles; /* in their place, for a table of crystals */
    struct scatter_loop *loop;
};

int backgrounds_estimate(struct backgrounds *backgrounds, const struct backgrounds_request *request,
                         struct error *err);
/* Before the next estimate has other maps. It drops the terms too. */
void backgrounds_forget_maps(struct backgrounds *backgrounds);
/* Accepts a zeroed struct, and leaves one. */
void backgrounds_release(struct backgrounds *backgrounds);

/* Adds the memory of the estimates to a workload that has its scanner and its TOF bins. */
int backgrounds_add_memory(bool estimates_randoms, bool estimates_scatter,
                           struct workload *workload, struct error *err);
