/* The line that stands for each sinogram bin. */
#pragma once

#include "core/pool.h"
#include "projectors/geometry/sinogram_shape.h"

BEGIN_C_DECLS

enum line_convention {
    LINES_PHYSICAL, /* between the two crystals; for a compressed bin, the mean of its lines */
    LINES_STIR,     /* as STIR traces them: on an even cylinder it ignores interleaving */
};

/* Every chord combines with every plane: the line of (view, tangential, plane) runs from
 * (x1, y1, z1) to (x2, y2, z2). The arrays are on the host. */
struct sinogram_lines {
    int views, tangential_bins, planes;
    float (*chord_mm)[4]; /* [view][tangential]: x1, y1, x2, y2 */
    float (*plane_mm)[2]; /* z1, z2 */
    /* STIR stops a line at the crystals' faces, this far from the axis; 0 lets it reach its ends.
     */
    float stop_radius_mm;
};

/* The arrays belong to `pool`. */
int sinogram_lines_build(const struct scanner *scanner, const struct sinogram_shape *shape,
                         enum line_convention convention, struct pool *pool,
                         struct sinogram_lines *lines, struct error *err);

END_C_DECLS
