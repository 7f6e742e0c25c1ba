/* What is on the device for a reconstruction. It is built in stages. Each stage is kept for the
 * next part, of this plan or another, while its settings and the part's keys stay the same. */
#pragma once

#include "app/job/checkpoint.h"
#include "app/report/part_report.h"

struct workspace;

/* The stopwatch has the backend, and must outlive the workspace. `free_bytes` is this process's
 * share of the device. */
int workspace_create(struct stopwatch *stopwatch, struct ranks ranks, int64_t free_bytes,
                     struct workspace **out, struct error *err);
void workspace_destroy(struct workspace *workspace);
/* Call it after any failure. */
void workspace_clear(struct workspace *workspace);
bool workspace_is_empty(const struct workspace *workspace);

/* Explains a lack of memory before the result or anything else is allocated. */
int workspace_check_memory(struct workspace *workspace, const struct plan *plan, struct error *err);

/* The first starts the report, and the second completes it. */
int workspace_load(struct workspace *workspace, const struct plan *plan, const struct part *part,
                   struct part_report *report, struct error *err);
int workspace_solve(struct workspace *workspace, const struct plan *plan, const struct part *part,
                    struct checkpoints *checkpoints, struct part_report *report, struct error *err);

/* In place of workspace_solve, for a caller that iterates itself. The likelihood stays the
 * workspace's. The penalty, which may be NULL, is the caller's, even after a failure. `*start` is
 * the method's first image, in an array on the device from `pool`. */
int workspace_hand_over(struct workspace *workspace, const struct plan *plan,
                        const struct part *part, struct pool *pool, struct solver_problem *problem,
                        const float **start, struct error *err);

/* For a plan with motion.rigid. An estimate is made now, if no part has needed it here. The table
 * lasts until the next load; NULL on failure. */
const struct pose_table *workspace_poses(struct workspace *workspace, const struct plan *plan,
                                         struct error *err);

/* What was found while a stage was built. */
struct diagnostics *workspace_diagnostics(struct workspace *workspace, enum stage stage);

/* These fill host arrays on the solved part's grid. The image gets a Gaussian filter. */
int workspace_image(struct workspace *workspace, const struct plan *plan, const double fwhm_mm[3],
                    float *image, struct error *err);
int workspace_sensitivity(struct workspace *workspace, float *sensitivity, struct error *err);
/* Fills a frame of the output with the solved image, after the post-filter. */
int workspace_frame(struct workspace *workspace, const struct plan *plan, struct volume *frame,
                    struct error *err);

/* Of the loaded part; NULL for one that was not computed. */
struct computed_terms {
    struct term *randoms, *scatter, *attenuation;
};
struct computed_terms workspace_terms(const struct workspace *workspace);

/* For host arrays: the post-filter, in place on the plan's support, and survey_outline on its
 * image. */
int workspace_filter(struct workspace *workspace, const struct plan *plan, float *image,
                     struct error *err);
int workspace_outline(struct workspace *workspace, const struct plan *plan, float *inside,
                      struct error *err);
