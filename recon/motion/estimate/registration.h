/* Registers short frames rigidly to a running mean of those before them.
 *
 * A frame is matched by least squares with free levels: first its blurred outline, and
 * then its detail, from which that outline has been taken. The detail is nearly free of scatter,
 * randoms and attenuation. Both are of the square root, which evens out the noise. */
#pragma once

#include "core/backend.h"
#include "core/grid.h"
#include "recon/motion/estimate/symmetry.h"

struct registration;

/* `sensitivity` is on the device. `centre_mm` is the head's. */
int registration_create(struct backend *backend, const struct grid *grid, const float *sensitivity,
                        const double centre_mm[3], struct registration **out, struct error *err);
void registration_destroy(struct registration *registration);

/* Makes a host image the frame that the next calls are about. */
int registration_load(struct registration *registration, const float *image, struct error *err);

struct registered {
    struct pose pose; /* from the reference to the frame */
    /* Of the parameters about the head's centre, from the spread between parts of the head. */
    double covariance[POSE_PARAMETERS][POSE_PARAMETERS];
    double correlation; /* of the detail */
    bool is_good;
};

/* The sum of its parameters' variances, with angles as arcs. */
double registered_variance_mm2(const struct registered *fit);

/* Starts from fit->pose. `is_near` spares the outline. */
int registration_fit(struct registration *registration, bool is_near, struct registered *fit,
                     struct error *err);

/* The noise of the reference passes for detail, so a fit seems surer than it is, most of all in the
 * turns that leave a head much as it was. The first call measures that on a frame that has been
 * fitted, by moving it. The second widens a covariance by the mean of all such measurements. */
int registration_probe(struct registration *registration, const struct pose *pose,
                       struct error *err);
void registration_widen(const struct registration *registration,
                        double covariance[POSE_PARAMETERS][POSE_PARAMETERS]);

/* From now on, fits leave these moves alone, and widened covariances lack them. */
void registration_hold(struct registration *registration, const struct symmetry *symmetry);

/* Scales the frames in the reference by `kept`, and adds this one as `share` of a frame. */
int registration_remember(struct registration *registration, const struct pose *pose, double share,
                          double kept, struct error *err);
