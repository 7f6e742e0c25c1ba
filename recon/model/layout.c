#include "recon/model/layout.h"

static int upload_crystals(struct layout *layout, struct error *err)
{
    const int count = scanner_crystals(&layout->scanner);
    float(*crystal_mm)[3] = pool_host(&layout->pool, count, sizeof *crystal_mm, err);

    if (!crystal_mm)
        return -1;
#pragma omp parallel for if (count > 1 << 14)
    for (int crystal = 0; crystal < count; crystal++)
        scanner_crystal_mm(&layout->scanner, crystal, crystal_mm[crystal]);
    /* A layout may outlive the plan that lent the table. */
    if (layout->scanner.table_mm)
        layout->scanner.table_mm = (const float(*)[3])crystal_mm;
    layout->crystal_mm = pool_upload(&layout->pool, crystal_mm, count, sizeof *crystal_mm, err);
    return layout->crystal_mm ? 0 : -1;
}

static int build_tables(struct layout *layout, const struct sinogram_shape *shape,
                        struct error *err)
{
    if (upload_crystals(layout, err))
        return -1;
    if (!layout_has_sinograms(layout))
        return 0;
    layout->shape = *shape;
    if (sinogram_lines_build(&layout->scanner, shape, layout->convention.lines, &layout->pool,
                             &layout->lines, err))
        return -1;
    return bin_map_build(&layout->scanner, shape, &layout->pool, &layout->map, err);
}

int layout_create(struct backend *backend, const struct scanner *scanner,
                  const struct sinogram_shape *shape, const struct tof *tof,
                  struct convention convention, struct layout **out, struct error *err)
{
    struct layout *layout =
        OBJECT_CREATE(err, struct layout, .pool.backend = backend, .backend = backend,
                      .scanner = *scanner, .tof = *tof, .convention = convention);

    if (!layout || build_tables(layout, shape, err)) {
        layout_destroy(layout);
        return -1;
    }
    *out = layout;
    return 0;
}

void layout_destroy(struct layout *layout)
{
    OBJECT_DESTROY(layout);
}
