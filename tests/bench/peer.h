/* A libparallelproj that the user names by path: 1.x's libparallelproj_c for the CPU backend, or
 * 3.x built for the backend in use. It takes the same lines, conventions and device arrays as
 * projectors/rays/ray_projector.h, but applies its own rule. */
#pragma once

#include "projectors/rays/ray_projector.h"

struct peer;

int peer_create(struct backend *backend, const char *path, struct peer **out, struct error *err);
void peer_destroy(struct peer *peer);
/* Such as "libparallelproj 3.1.0". */
const char *peer_name(const struct peer *peer);

/* Sets what the next projections trace, outside the time that they take. The arrays are borrowed.
 * In list mode, rays->tof.bins is odd and covers every event's bin. */
int peer_set_lines(struct peer *peer, const struct grid *grid, const struct rays *rays,
                   struct error *err);

/* Both return when the device is idle. The first overwrites the values, the second adds to the
 * image. Only CUDA reads `block_threads`. */
void peer_forward(const struct peer *peer, const float *image, float *values, int block_threads);
void peer_back(const struct peer *peer, const float *values, float *image, int block_threads);
