/* The simultaneous iterative reconstruction technique, for any ct_geometry:
 *
 *     x += B((b - A x) / A 1) / B 1
 *
 * A is Joseph's projector and B the voxel-driven backprojector. What does not fit on the device
 * waits on the host, and comes over in sections and batches of views. */
#pragma once

#include "recon/solvers/analytic/fbp.h"

struct sirt;

/* Starts from zeros. The problem's projections must outlive the solver. */
int sirt_create(struct backend *backend, const struct ct_problem *problem, bool nonnegative,
                struct sirt **out, struct error *err);
void sirt_destroy(struct sirt *sirt);
/* The device memory that it takes if everything fits. */
int64_t sirt_bytes(const struct ct_problem *problem);

/* `residual` receives |b - A x| / |b| from before the update, both norms weighted by 1 / A 1. */
int sirt_iterate(struct sirt *sirt, double *residual, struct error *err);
/* The image on the host, which lasts until the next call; NULL on failure. */
const float *sirt_image(struct sirt *sirt, struct error *err);
