/* The bins in which a scan's counts are recorded, on one backend. */
#pragma once

#include "projectors/geometry/bin_map.h"
#include "projectors/geometry/tof.h"
#include "recon/model/convention.h"

/* In list mode the shape is the unmashed span-1 sinogram of the recorded crystal pairs. A scanner
 * that is a table of crystals has no shape, lines or map. Read-only once created. */
struct layout {
    struct backend *backend;
    struct scanner scanner;
    struct sinogram_shape shape;
    struct tof tof;
    struct convention convention;
    struct sinogram_lines lines;
    struct bin_map map;
    const float (*crystal_mm)[3]; /* on the device */
    struct pool pool;
};

int layout_create(struct backend *backend, const struct scanner *scanner,
                  const struct sinogram_shape *shape, const struct tof *tof,
                  struct convention convention, struct layout **out, struct error *err);
void layout_destroy(struct layout *layout);

static inline bool layout_has_sinograms(const struct layout *layout)
{
    return layout->scanner.shape != SCANNER_TABLE;
}

/* The number of lines in some views, TOF bins apart. */
static inline int64_t layout_lines(const struct layout *layout, struct view_range views)
{
    return (int64_t)views.count * layout->shape.tangential_bins * layout->shape.planes;
}
