/* One part's counts with their model, as a method takes them: a likelihood, or rebinned lines. */
#pragma once

#include "recon/data/likelihood.h"
#include "recon/data/memory.h"
#include "recon/solvers/analytic/rebin.h"
#include "recon/study/counts.h"

struct subset_choice {
    int subsets;
    int iteration_factor; /* fewer subsets get more iterations, for as many updates */
};

/* What "auto" takes when counts are plentiful. `views` is 0 in list mode. */
int subsets_usual(int views);
/* What it takes for these counts, of which a share is reconstructed. */
int subsets_choose(const struct system *system, const struct counts *counts, double share,
                   struct subset_choice *choice, struct error *err);

/* The system and the sensitivity must outlive the data; the rest is needed only during the call. */
struct part_data_request {
    const struct system *system;
    const struct counts *counts;
    struct model model;
    struct steps steps;

    struct sensitivity *sensitivity; /* from here on, only for part_data_measure */
    struct subset_choice choice;
    struct holdout holdout;
    struct operator_needs needs;
    const struct memory_plan *memory;
    struct spare_projector *spare;     /* may be NULL */
    const struct event_motion *motion; /* likewise */
};

struct part_data {
    struct measurement_totals totals; /* with the events that no bin holds as left out */
    int iteration_factor;
    struct measurement *measurement, *held_out;
    struct likelihood *likelihood;
    struct ct_problem rebinned;

    float *pilot;
    struct steps steps;
    struct pool pool;
};

/* Both start from a zeroed struct; release it in any case. */
int part_data_measure(const struct part_data_request *request, struct part_data *data,
                      struct error *err);
/* Segments that begin beyond `max_ring_difference` are left out. */
int part_data_rebin(const struct part_data_request *request, int max_ring_difference,
                    struct part_data *data, struct error *err);
/* Lowers an automatic choice with which the data were measured, if OSEM would lose faint tissue
 * beside a hot organ. The data must then be measured again. */
int subsets_reconsider(struct part_data *data, struct subset_choice *choice, struct error *err);
void part_data_release(struct part_data *data);

/* The image after one pass of OSEM from a uniform start, on the device. It sets scales, and is
 * kept. `part_data` is a struct part_data, so that this can serve in a struct solver_problem. */
const float *part_data_pilot(void *part_data, struct error *err);

/* Evaluates the held-out counts for a device image, after the post-filter. */
int part_data_evaluate_held_out(const struct part_data *data, const float *image,
                                const double filter_fwhm_mm[3], struct likelihood_fit *fit,
                                struct error *err);
