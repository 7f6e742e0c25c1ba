/* Filtered backprojection: of a parallel beam slice by slice, and of a cone beam by the method of
 * Feldkamp, Davis and Kress. The host filters and the backend backprojects, in sections if the
 * volume is larger than its free memory. Sections change no bit of the result. */
#pragma once

#include "projectors/ct/stack.h"
#include "recon/model/watcher.h"
#include "recon/solvers/analytic/ramp.h"

/* Line integrals on the host, and the image that is wanted from them. */
struct ct_problem {
    struct ct_geometry geometry;
    const float *projections;
    struct grid grid;
    double fov_radius_mm; /* if positive, voxels further from the z axis are zero */
    int supersampling;    /* see projectors/ct/cone.h; parallel-beam FBP has none */
};

struct fbp_options {
    struct ramp_options ramp;
    enum stack_precision precision; /* for a parallel beam */
    struct watcher watcher;
};

/* Overwrites a host image, in the projections' unit per mm. An incomplete scan is an input error.
 */
int fbp_reconstruct(struct backend *backend, const struct ct_problem *problem,
                    const struct fbp_options *options, float *image, struct error *err);

/* About the device memory that it takes without sections. */
int64_t fbp_bytes(enum backend_kind kind, const struct ct_problem *problem,
                  const struct fbp_options *options);

/* For a method that works in sections along x: the thinnest one with one view, and the least memory
 * for the whole problem if that section takes `section_bytes`. */
struct ct_problem ct_problem_least(const struct ct_problem *problem);
int64_t ct_problem_least_bytes(const struct ct_problem *problem, int64_t section_bytes);

/* Zeroes what lies outside the field of view, in a host image. */
void ct_problem_mask(const struct ct_problem *problem, float *image);
