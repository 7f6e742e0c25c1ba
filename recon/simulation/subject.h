/* What a simulation scans: activity that changes in time, in attenuating matter. */
#pragma once

#include "core/pool.h"
#include "projectors/ct/geometry.h"
#include "recon/model/system.h"

enum {
    SUBJECT_MAX_SOURCES = 64
};

/* Straight between its points, which are in order of time, and level beyond them. */
struct activity_curve {
    const double *times_s, *bq_per_ml;
    int count;
};

/* For scatter: a subject's sources and matter on a coarse grid that goes on beyond its ends. */
struct surroundings {
    struct grid grid;
    float *sources[SUBJECT_MAX_SOURCES];
    float *mu_per_cm;
};

/* The arrays are on the host, and belong to the caller. */
struct subject {
    struct grid grid; /* covers every bed; it is the scanner's at an offset of 0 */
    /* Source 0 is the activity that follows no curve, in Bq/mL. Source n is the share of each voxel
     * that follows curve n; curve 0 is not used. */
    float *sources[SUBJECT_MAX_SOURCES];
    struct activity_curve curves[SUBJECT_MAX_SOURCES];
    int source_count;
    float *mu_per_cm, *regions; /* either may be NULL */
    struct surroundings surroundings;
};

/* The surroundings' grid, for detectors at this radius. Its planes end where the subject's do. */
struct grid subject_surrounding_grid(const struct subject *subject, double radius_mm);
/* Makes the surroundings of what `beyond`, which has that grid, holds past the subject's ends and
 * of the subject itself, without its activity outside the field of view. They take over the arrays
 * of `beyond`. */
int subject_surround(struct subject *subject, const struct subject *beyond,
                     const struct system_options *system, struct error *err);

/* The weighted sum of the sources' curves. That of source 0 is 1. */
double subject_mix_curves(const struct subject *subject, const double *weights, double time_s);

struct simulated_ct {
    struct ct_geometry geometry;
    struct ct_orbit orbit;
    double water_per_mm;
    float *projections; /* line integrals without noise, on the host */
};

/* A cone-beam scan of a host map at 511 keV, which is overwritten. Attenuation is scaled as that of
 * water is, which is right for soft tissue and lung but not bone. The arrays come from `pool`. */
int subject_scan_ct(const struct grid *grid, float *mu_per_cm, struct pool *pool,
                    struct simulated_ct *ct, struct error *err);
