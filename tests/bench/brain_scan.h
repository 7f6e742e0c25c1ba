/* A simulated FDG scan of the MNI152 brain with two lesions, on which SVRG is held against the
 * thresholds of the PETRIC challenge. */
#pragma once

#include "recon/solvers/solver.h"

struct brain_scan_options {
    const char *folder; /* with gm_2mm.nii.gz and wm_2mm.nii.gz */
    struct scanner scanner;
    struct sinogram_binning binning;
    struct system_options system;
    double counts; /* 30 % of them are an even background */
    int subsets;
};

struct brain_scan;

int brain_scan_create(struct backend *backend, const struct brain_scan_options *options,
                      struct brain_scan **out, struct error *err);
void brain_scan_destroy(struct brain_scan *scan);

/* Of the relative difference prior: the power of the root of 2 at which SVRG's image is nearest to
 * the truth. */
int brain_scan_best_beta(struct brain_scan *scan, double *beta, struct error *err);

/* Distances from a reference, over the reference's mean in the white matter. */
struct petric_errors {
    double object_rmse, background_rmse;
    double region_mean; /* the worst of the regions */
};

static inline bool petric_met(struct petric_errors errors)
{
    return errors.object_rmse <= 0.01 && errors.background_rmse <= 0.01 &&
           errors.region_mean <= 0.005;
}

/* Passes and times count from the uniform image, so they include the pass of OSEM. */
struct svrg_outcome {
    int reference_passes;
    double violation_rms, violation_worst; /* of the reference's optimality conditions */
    struct petric_errors start, end;
    int passes_to_meet; /* from which on the thresholds hold; 0 if the last image fails them */
    int passes_to_stop;
    double meet_s, stop_s;
};

/* Finds the optimum to an RMS violation of `tolerance`, then runs SVRG with the program's
 * defaults. */
int brain_scan_compare(struct brain_scan *scan, double beta, double tolerance,
                       struct svrg_outcome *outcome, struct error *err);
