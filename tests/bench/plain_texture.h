/* The usual parallel-beam backprojector, to compare with: a thread for each voxel, and one float32
 * texture fetch for each update. CUDA only. */
#pragma once

#include "projectors/ct/geometry.h"

BEGIN_C_DECLS

struct plain_texture;

/* The arguments are those of stack_create. */
int plain_texture_create(const struct ct_geometry *geometry, const struct grid *grid,
                         const float *rows, struct plain_texture **out, struct error *err);
void plain_texture_destroy(struct plain_texture *plain);
int plain_texture_backproject(const struct plain_texture *plain, float *image, struct error *err);

END_C_DECLS
