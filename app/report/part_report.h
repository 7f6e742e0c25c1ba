/* What became of one part, and how the log, the sidecar and the table show it. */
#pragma once

#include "app/plan/plan.h"
#include "app/report/log.h"
#include "app/report/result.h"
#include "recon/corrections/scatter/fit.h"
#include "recon/solvers/analytic/transmission.h"
#include "recon/study/prior.h"

struct part_report {
    /* Once it is loaded. */
    bool has_new_data, has_new_backgrounds; /* they were not kept from another point */
    struct memory_plan memory;
    struct measurement_totals totals;
    int subsets, max_subsets; /* the latter for these counts */
    int planned_iterations;
    bool has_randoms, has_scatter; /* as estimates */
    double randoms_counts;
    struct scatter_fit scatter;
    struct transmission_faults transmission;

    /* Once it is solved. The reports last until the next part is loaded. */
    const struct iteration_report *reports;
    int iterations;
    bool converged;
    struct objective objective;
    struct prior_scales prior;
    struct figure figures[FIGURES_MAX]; /* the method's own */
    struct {
        double counts;
        struct likelihood_fit fit;
        uint64_t set; /* the same for results whose fits can be compared */
    } holdout;
};

void part_report_log_loaded(const struct plan *plan, const struct part_report *report,
                            const struct log *log);
void part_report_log_solved(const struct plan *plan, const struct part_report *report,
                            const struct log *log);

/* Of the result's table. */
const char *part_report_columns(const struct plan *plan);
/* Appends to the result's frames and rows. */
int part_report_add(const struct plan *plan, const struct part *part,
                    const struct part_report *report, struct result *result, struct error *err);

/* Sets a member for each. Returns 0, or -1 for lack of memory. */
int figures_to_json(const struct figure *figures, json_t *object);
