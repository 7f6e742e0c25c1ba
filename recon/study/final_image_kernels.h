#ifndef PETRECON_RECON_STUDY_FINAL_IMAGE_KERNELS_H
#define PETRECON_RECON_STUDY_FINAL_IMAGE_KERNELS_H

#include "core/parallel.h"

enum {
    STORED_PLANES = 16 /* a cache line of a column */
};

/* From an image within a larger grid to the order of a file. */
struct store_frame_args {
    const float *first;   /* the image's first voxel */
    int64_t strides[2];   /* in that grid, along the file's rows and from row to row */
    int size[3];          /* the file's */
    const uint8_t *shown; /* for each voxel of the file's planes; NULL for all */
    float *frame;
};

/* An item is some planes of a column. */
PORTABLE void store_frame_item(const struct store_frame_args *args, int64_t i)
{
    const int64_t columns = (int64_t)args->size[0] * args->size[1], column = i % columns;
    const int first = (int)(i / columns) * STORED_PLANES;
    const float *from = args->first + column % args->size[0] * args->strides[0] +
                        column / args->size[0] * args->strides[1];
    const bool is_shown = !args->shown || args->shown[column];

    for (int z = first; z < min_int(first + STORED_PLANES, args->size[2]); z++)
        args->frame[z * columns + column] = is_shown ? from[z] : 0;
}
PARALLEL_FOR(store_frame)

#endif
