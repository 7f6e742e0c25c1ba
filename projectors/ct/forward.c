#include "projectors/ct/forward.h"

#include "projectors/ct/forward_kernels.h"

int ct_forward(struct backend *backend, const struct ct_geometry *geometry, const struct grid *grid,
               const float *volume, float *projections, struct error *err)
{
    const struct ct_pixel_line_args args = {*geometry, *grid, volume, projections};

    return ct_pixel_line_run(backend, geometry->view_count * ct_view_pixels(geometry), &args, err);
}
