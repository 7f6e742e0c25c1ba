#ifndef PETRECON_PROJECTORS_CT_FORWARD_KERNELS_H
#define PETRECON_PROJECTORS_CT_FORWARD_KERNELS_H

#include "core/parallel.h"
#include "projectors/ct/geometry.h"
#include "projectors/rays/joseph.h"

struct ct_pixel_line_args {
    struct ct_geometry geometry;
    struct grid grid;
    const float *volume;
    float *projections;
};

/* Rows run fastest here, because their lines pass through neighbours in memory. */
PORTABLE void ct_pixel_line_item(const struct ct_pixel_line_args *args, int64_t i)
{
    const int rows = args->geometry.rows, columns = args->geometry.columns;
    const int row = (int)(i % rows), column = (int)(i / rows % columns);
    const int64_t index = i / rows / columns;
    const struct ct_view *view = &args->geometry.views[index];
    /* Two distant points fix a parallel ray's direction better than two near ones. */
    const double reach_mm = (double)args->grid.voxel_mm[1] * args->grid.size[1];
    float first_mm[3], second_mm[3];
    double pixel_mm[3];

    ct_pixel_mm(view, columns, rows, column, row, pixel_mm);
    for (int k = 0; k < 3; k++) {
        first_mm[k] = (float)(args->geometry.beam == CT_BEAM_CONE
                                  ? view->source_mm[k]
                                  : pixel_mm[k] + reach_mm * view->source_mm[k]);
        second_mm[k] = (float)pixel_mm[k];
    }
    const struct joseph_ray ray = joseph_line_of(&args->grid, first_mm, second_mm);
    args->projections[(index * rows + row) * columns + column] +=
        joseph_forward(&ray, args->volume);
}
PARALLEL_FOR(ct_pixel_line)

#endif
