/* What a stopped job leaves beside its image, to go on from: for each frame, either the solver's
 * state after a whole iteration or, in a result of several frames, the finished frame.
 *
 * The functions serve the result whose provenance is in workspace->origin, and do nothing without
 * one. A file of other settings, inputs or version, or a damaged one, is noted and passed over. */
#ifndef PETRECON_APP_STUDY_CHECKPOINT_H
#define PETRECON_APP_STUDY_CHECKPOINT_H

#include "app/io/checkpoint_file.h"
#include "app/report/result.h"
#include "app/study/workspace.h"

/* To be asked after each iteration: whether recon.checkpoint_s has passed, or a signal has come. */
bool checkpoint_due(const struct workspace *workspace, const struct plan *plan);

/* Saves a solver of the loaded frame, and then fails if a signal has asked for a stop. It takes
 * over `state`, whose member "Iterations" is an array with an item for each that is done. */
int checkpoint_save_solver(struct workspace *workspace, const struct plan *plan, json_t *state,
                           const float *values, int64_t count, struct error *err);
/* To be called before iterating. `*state` is NULL unless the file is beyond `done` iterations and
 * has `count` values. Close the file in any case. */
int checkpoint_open_solver(struct workspace *workspace, const struct plan *plan, int done,
                           int64_t count, struct checkpoint_file *file, const json_t **state,
                           struct error *err);

/* From a result that has only this frame; `frames` has its entry for the sidecar. The result's
 * further files get their names now. */
int checkpoint_save_frame(const struct workspace *workspace, const struct plan *plan, int frame,
                          struct result *result, const json_t *frames, struct error *err);
/* Goes by the header alone. */
bool checkpoint_has_frame(const struct workspace *workspace, const struct plan *plan, int frame);
/* If `*found`, it has added the frame to the result, to `frames` and to the workspace's times. */
int checkpoint_restore_frame(struct workspace *workspace, const struct plan *plan, int frame,
                             struct result *result, json_t *frames, bool *found, struct error *err);

void checkpoints_remove(const char *image_path, int frames);

#endif
