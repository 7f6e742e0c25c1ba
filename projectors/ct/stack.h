/* A backprojector for a stack of parallel-beam sinograms, one for each slice of a grid.
 *
 * Neighbouring slices are packed into one texel, so that they share a load, a position and its
 * weights. A voxel is the sum, over the views, of its slice's row, interpolated linearly where the
 * voxel's centre is seen, with zeros beyond the ends. */
#pragma once

#include "core/backend.h"
#include "projectors/ct/geometry.h"

BEGIN_C_DECLS

/* How the rows are stored. On CUDA a texel has 16 bytes. The CPU rounds the rows likewise, but then
 * keeps them as floats. Each slice has its own scale, so none depends on the others. */
enum stack_precision {
    STACK_SINGLE,
    STACK_HALF,
    STACK_UINT8,
};

enum {
    STACK_SECTION_STEP = 16 /* a multiple of this many slices fills every texel */
};

struct stack;

/* The geometry is a parallel beam about z, with a row for each of the grid's slices. `rows` is on
 * the host, and is copied. */
int stack_create(struct backend *backend, const struct ct_geometry *geometry,
                 const struct grid *grid, enum stack_precision precision, const float *rows,
                 struct stack **out, struct error *err);
void stack_destroy(struct stack *stack);
/* The device memory that it holds. */
int64_t stack_bytes(enum backend_kind kind, const struct ct_geometry *geometry,
                    enum stack_precision precision);

/* Overwrites the image, on the device. */
int stack_backproject(const struct stack *stack, float *image, struct error *err);

END_C_DECLS
