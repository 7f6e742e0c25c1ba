/* A voxel-driven backprojector for any ct_geometry.
 *
 * For each view, a voxel gains the bilinear sample of the projection where its centre is seen, with
 * zeros around the detector, divided by the square of its depth (see struct ct_matrix). Voxels
 * behind the source gain nothing. Views are added in order, so the result does not depend on how
 * they are cut into batches, nor on how the volume is cut into sections. */
#pragma once

#include "core/backend.h"
#include "projectors/ct/geometry.h"

BEGIN_C_DECLS

enum {
    CONE_SECTION_STEP = 16
};

struct ct_range {
    int first, count;
};

struct cone_backprojector;

/* With supersampling m, a voxel is the mean of m^3 points within it. */
int cone_backprojector_create(struct backend *backend, const struct ct_geometry *geometry,
                              const struct grid *grid, int supersampling,
                              struct cone_backprojector **out, struct error *err);
void cone_backprojector_destroy(struct cone_backprojector *backprojector);
/* The device memory that it holds. */
int64_t cone_backprojector_bytes(const struct ct_geometry *geometry, int supersampling);

/* Adds some views to a section of the grid's x planes, which starts at a multiple of
 * CONE_SECTION_STEP. Both arrays are on the device, and hold only those views and that section. */
int cone_backproject(const struct cone_backprojector *backprojector, struct ct_range views,
                     const float *projections, struct ct_range section, float *volume,
                     struct error *err);

END_C_DECLS
