/* A scan of the scatter phantom, with all that the scatter loop takes and gives. */
#pragma once

#include "recon/corrections/scatter/loop.h"
#include "tests/support/corrections.h"
#include "tests/support/scatter_phantom.h"

/* The model's scale: the efficiencies are that much smaller. */
#define SCATTER_STUDY_DURATION_S 40.0

struct scatter_study {
    struct scatter_phantom phantom;
    struct scatter_scan scan;
    struct mu_map map; /* the one that the estimate is given */
    struct term *attenuation;
    struct scatter_loop_options options;
    struct scatter_loop_frame frame;
    struct scatter_loop *loop;
    struct scatter_fit fit;
    float *prompts, *estimate;
};

void scatter_study_attenuate(struct fixture *f, struct scatter_study *study);
/* With a plane of air at each end, a map says that the body does not go on. */
struct mu_map closed_map(struct fixture *f, struct mu_map map);
void scatter_study_start(struct fixture *f, struct scatter_study *study, float counts_per_mm);
void scatter_study_finish(struct scatter_study *study);
/* Returns the estimate's sum over the true scatter's. */
double scatter_study_run(struct fixture *f, struct scatter_study *study);
/* Gives the scan `gain` times that scatter, in mm, and counts without noise. */
void scatter_study_replace(struct scatter_study *study, const float *scatter_mm, float gain);
float *scatter_study_simulate(struct fixture *f, const struct scatter_study *study,
                              struct scatter_recipe recipe);
void scatter_study_start_with_all_orders(struct fixture *f, struct scatter_study *study,
                                         float counts_per_mm);
