/* A stack as its two backprojectors see it. */
#pragma once

#include "projectors/ct/stack.h"

BEGIN_C_DECLS

enum {
    STACK_CPU_SLICES = 16,       /* floats in a texel */
    STACK_CUDA_TEXEL_BYTES = 16, /* the widest load */
    STACK_BORDER = 3,            /* texels of zeros in a row: one before it and two after */
};

/* Voxel (x, y) is seen at texel (columns + 1) * (at_zero + x * per_x + y * per_y). Holding the
 * second factor within 0 to 1 takes all that misses the detector to the border. */
struct stack_view {
    float per_x, per_y, at_zero;
    float padding; /* to one load */
};

/* A stored number stands for (number - zero) * step. */
struct stack_scale {
    float step;
    int zero;
};

struct stack_job {
    enum stack_precision precision;
    const void *texels; /* [pack][view][columns + STACK_BORDER][slice within the pack] */
    const struct stack_view *views;
    const struct stack_scale *scales; /* for each slice */
    int packs, view_count, columns;
    int size[3];
    float *image;
};

void stack_backproject_cpu(const struct stack_job *job);
int stack_backproject_cuda(const struct stack_job *job, struct error *err);

END_C_DECLS
