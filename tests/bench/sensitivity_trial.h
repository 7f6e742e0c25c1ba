/* The exact and the compressed sensitivity of a scanner with an uneven normalisation, around a body
 * that attenuates like 40 cm of water at its widest. */
#pragma once

#include "core/grid.h"
#include "recon/model/layout.h"

struct sensitivity_setup {
    struct scanner scanner;
    int max_ring_difference, tangential_bins;
    struct tof tof;
    struct grid grid; /* it will be centred */
    double fov_radius_mm, psf_fwhm_mm;
    bool two_efficiencies;
    bool may_compress; /* lets the step for the exact one choose, as a reconstruction does */
};

/* Relative to the exact value in each voxel of the body. A negative voxel anywhere gives NaN. */
struct sensitivity_errors {
    double rms, worst;
    int at[3]; /* the worst voxel */
};

struct sensitivity_trial;

int sensitivity_trial_create(struct backend *backend, const struct sensitivity_setup *setup,
                             struct sensitivity_trial **out, struct error *err);
void sensitivity_trial_destroy(struct sensitivity_trial *trial);

/* Steps for bench_time. */
int sensitivity_trial_exact(void *trial, struct error *err);
int sensitivity_trial_compressed(void *trial, struct error *err);

/* After both. */
int sensitivity_trial_errors(const struct sensitivity_trial *trial,
                             struct sensitivity_errors *errors, struct error *err);
