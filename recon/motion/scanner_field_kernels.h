#ifndef PETRECON_RECON_MOTION_SCANNER_FIELD_KERNELS_H
#define PETRECON_RECON_MOTION_SCANNER_FIELD_KERNELS_H

#include "core/grid.h"
#include "core/parallel.h"

/* Takes one back projection, on thin planes and shifted across the axis, into the fine table. A
 * voxel's weight along z is a triangle, which is exactly a sum of the thin planes' triangles. */
struct fill_fine_field_args {
    struct grid thin, fine;
    int across, along; /* fine voxels in one of the image */
    int shift[2];
    const float *values;
    float *table;
};

PORTABLE void fill_fine_field_item(const struct fill_fine_field_args *args, int64_t i)
{
    int voxel[3];
    float sum = 0;

    grid_voxel(&args->thin, i, voxel);
    for (int step = 1 - args->along; step < args->along; step++)
        if (voxel[2] + step >= 0 && voxel[2] + step < args->thin.size[2])
            sum += (1 - fabsf((float)step) / (float)args->along) * args->values[i + step];
    args->table[grid_index(&args->fine, voxel[0] * args->across + args->shift[0],
                           voxel[1] * args->across + args->shift[1], voxel[2])] = sum;
}
PARALLEL_FOR(fill_fine_field)

/* An item is a column of voxels. */
struct divide_by_field_args {
    int planes;
    float least; /* of the field; below it, the quotient is rounding noise */
    const float *field, *sensitivity;
    float *ratio;
};

PORTABLE void divide_by_field_item(const struct divide_by_field_args *args, int64_t i)
{
    const int64_t first = i * args->planes, end = first + args->planes;
    int64_t seen = first;

    while (seen < end && !(args->field[seen] > args->least))
        seen++;

    float ratio = seen < end ? args->sensitivity[seen] / args->field[seen] : 1;
    for (int64_t n = first; n < end; n++) {
        if (args->field[n] > args->least)
            ratio = args->sensitivity[n] / args->field[n];
        args->ratio[n] = ratio;
    }
}
PARALLEL_FOR(divide_by_field)

#endif
