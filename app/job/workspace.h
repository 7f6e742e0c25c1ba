/* What is on the device for a reconstruction. It is built in stages, and each stage is kept for the
 * next plan, or the next frame, for as long as the settings that it came from stay the same. */
#ifndef PETRECON_APP_JOB_WORKSPACE_H
#define PETRECON_APP_JOB_WORKSPACE_H

#include "app/job/backgrounds.h"
#include "app/job/ct_solution.h"
#include "app/plan/ct/projections.h"
#include "app/plan/metrics_input.h"
#include "recon/data/likelihood.h"
#include "recon/solvers/svrg.h"

/* One frame, ready for a solver. */
struct frame_data {
    int index;
    struct measurement *measurement;
    struct likelihood *likelihood;
    struct measurement *held_out; /* with data.holdout */
    int iteration_factor;         /* above 1 where "auto" took fewer subsets than usual */
    double events_outside;        /* of the histogram */
    float *pilot;                 /* see workspace_pilot */
    struct ct_problem rebinned;   /* for FBP, in place of the measurement and the likelihood */
    double rebinned_counts;
    struct pool pool;
};

/* How far a solver has come. */
struct solution {
    float *image; /* on the device */
    struct iteration_report *reports;
    double *report_times_s; /* since the solver began */
    int iterations;
    double epsilon;          /* of the relative difference prior */
    struct svrg_state *svrg; /* NULL for another solver */
    struct ct_solution ct;   /* for CT data, in place of all the above */
    struct pool pool;
};

/* The result in the making, as app/job/checkpoint.h needs it. */
struct checkpoint_target {
    const struct json_t *origin; /* its provenance */
    const char *image_path;
    int part, parts; /* frames or beds */
    double saved_s;  /* when the solver began, or was last saved */
};

/* Start with the backend and the ranks set, and the rest zeroed. */
struct workspace {
    struct backend *backend;
    struct ranks ranks;
    struct timings timings;
    int64_t free_bytes; /* on the device, before anything was put there */
    struct checkpoint_target checkpoint;

    uint64_t fingerprints[STAGE_NONE];
    struct layout *layout;
    struct model_inputs inputs;
    struct backgrounds backgrounds; /* of the frame */
    struct system *system;
    struct sensitivity *sensitivity;
    struct memory_plan memory;
    struct metrics_input metrics;
    struct frame_data frame;
    struct solution solution;
    struct ct_projections ct; /* all that is kept of CT data */
};

/* Drops what the plan's settings invalidate, and builds the layout, inputs and system. */
int workspace_prepare(struct workspace *workspace, const struct plan *plan, struct error *err);
/* Then makes `frame` that of this index, with its sensitivity. */
int workspace_load_frame(struct workspace *workspace, const struct plan *plan, int index,
                         struct error *err);
/* Drops a stage and all later ones. After a failure, drop STAGE_GEOMETRY. */
void workspace_drop(struct workspace *workspace, enum stage first);

/* The loaded frame after one pass of OSEM from a uniform image; it sets scales, and is kept. */
const float *workspace_pilot(struct workspace *workspace, struct error *err);

#endif
