/* What a stopped job leaves beside its image, to go on from. Each part has one file: the solver's
 * state after a whole iteration or, if there are several parts, the finished part. A file of other
 * settings or inputs, or a damaged one, is noted and passed over. */
#pragma once

#include "app/job/kept_parts.h"
#include "app/job/stopwatch.h"
#include "app/report/result.h"
#include "recon/solvers/method.h"

/* Those of one result. Without an origin, none is read or written. */
struct checkpoints {
    const json_t *origin;      /* its provenance */
    const json_t *input_files; /* see provenance_create: nothing is saved once one has changed */
    const char *image_path;
    int part, parts; /* the functions serve the first of these */
    double interval_s;
    struct ranks ranks;
    struct stopwatch *stopwatch;
    struct diagnostics *diagnostics;
    struct kept_parts *kept; /* finished parts go there first, if it has been begun */
    double saved_s;          /* when the solver began, or was last saved */
};

/* Advances a prepared solver, if a checkpoint is further on and within `iterations`. */
int checkpoint_resume_solver(struct checkpoints *target, struct solver *solver, int iterations,
                             struct error *err);
/* For a struct solver_observer: saves the solver if that is due, and fails if the run is to stop.
 */
int checkpoint_save_solver(void *checkpoints, struct solver *solver, struct error *err);

/* The result has only this part, whose values are on the host. Its further files get their names.
 * If parts are kept, the values are in their place there, and are saved only when that is due. */
int checkpoint_save_part(const struct checkpoints *target, const float *values, int64_t count,
                         struct result *result, struct error *err);
/* Saves the kept parts that have no checkpoint yet. */
int checkpoint_save_kept(const struct checkpoints *target, struct error *err);
/* Goes by the header alone. */
bool checkpoint_has_part(const struct checkpoints *target);
/* If `*found`, it has filled the values, and added to the result's lists and to the times. */
int checkpoint_restore_part(const struct checkpoints *target, float *values, int64_t count,
                            struct result *result, bool *found, struct error *err);

/* Whether that part has a checkpoint, which is then at `path`. */
bool checkpoint_find(const char *image_path, int part, int parts, char path[PATH_MAX]);
bool checkpoints_exist(const char *image_path, int parts);
/* Whether one of them was made with settings of that fingerprint. */
bool checkpoints_have_settings(const char *image_path, int parts, uint64_t fingerprint);
void checkpoints_remove(const char *image_path, int parts);
