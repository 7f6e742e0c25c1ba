/* Where a run departs from the iterative PET path: for CT data, and for PET by FBP. */
#ifndef PETRECON_APP_JOB_ANALYTIC_H
#define PETRECON_APP_JOB_ANALYTIC_H

#include "app/job/workspace.h"
#include "app/report/result.h"

static inline bool plan_is_pet_fbp(const struct plan *plan)
{
    return !plan_is_ct(plan) && plan->settings->recon.algorithm == ALGORITHM_FBP;
}

/* As memory_plan, for either kind. */
struct memory_plan analytic_memory(const struct plan *plan, const struct backend_info *device,
                                   int64_t available_bytes);

/* Sets the members of a sidecar that name the method and its parameters. */
int analytic_name_method(const struct settings *settings, json_t *sidecar, struct error *err);

/* As reconstruct. */
int ct_reconstruct(struct workspace *workspace, const struct plan *plan, const json_t *provenance,
                   struct result *result, struct error *err);

/* Makes the workspace's frame ready for pet_fbp_solve, which fills the solution's image. */
int pet_fbp_rebin(struct workspace *workspace, const struct plan *plan, struct term *prompts,
                  const struct model *model, struct error *err);
int pet_fbp_solve(struct workspace *workspace, const struct plan *plan, struct error *err);
/* Appends the frame to the sidecar's list and to the table's rows. */
int pet_fbp_describe(const struct workspace *workspace, json_t *frames, json_t *rows,
                     struct error *err);

#endif
