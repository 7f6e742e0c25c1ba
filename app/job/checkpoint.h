/* What a stopped job leaves beside its image, to go on from. Each part of the result, a frame or a
 * bed, has one file: the solver's state after a whole iteration or, if there are several parts, the
 * finished part.
 *
 * The functions serve the part in workspace->checkpoint, and do nothing if that has no origin. A
 * file of other settings or inputs, or a damaged one, is noted and passed over. */
#ifndef PETRECON_APP_JOB_CHECKPOINT_H
#define PETRECON_APP_JOB_CHECKPOINT_H

#include "app/job/checkpoint_file.h"
#include "app/job/workspace.h"
#include "app/report/result.h"

/* To be asked after each iteration: whether recon.checkpoint_s has passed, or a signal has come. */
bool checkpoint_due(const struct workspace *workspace, const struct plan *plan);

/* Saves a solver, and then fails if a signal has asked for a stop. It takes over `state`, whose
 * member "Iterations" is an array with an item for each that is done. */
int checkpoint_save_solver(struct workspace *workspace, json_t *state, const float *values,
                           int64_t count, struct error *err);
/* To be called before iterating. `*state` is NULL unless the file is beyond `done` iterations and
 * has `count` values. Close the file in any case. */
int checkpoint_open_solver(struct workspace *workspace, int done, int64_t count,
                           struct checkpoint_file *file, const json_t **state, struct error *err);

/* A part on the host, and the result that it adds to. */
struct finished_part {
    float *values;
    int64_t count;
    json_t *frames; /* the sidecar's list */
    struct result *result;
};

/* The list and the result have only this part. The result's further files get their names now. */
int checkpoint_save_part(const struct workspace *workspace, const struct finished_part *part,
                         struct error *err);
/* Goes by the header alone. */
bool checkpoint_has_part(const struct workspace *workspace);
/* If `*found`, it has filled the values, and added to the list, the rows and the times. */
int checkpoint_restore_part(struct workspace *workspace, const struct finished_part *part,
                            bool *found, struct error *err);

/* Whether that part has a checkpoint, which is then at `path`. */
bool checkpoint_find(const char *image_path, int part, int parts, char path[PATH_MAX]);
bool checkpoints_exist(const char *image_path, int parts);
void checkpoints_remove(const char *image_path, int parts);

#endif
