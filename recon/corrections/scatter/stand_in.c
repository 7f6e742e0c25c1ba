#include "recon/corrections/scatter/stand_in.h"

/* Rounding a line's ends to these moves it by a small part of a coarse voxel. */
enum {
    PITCHES_PER_RADIUS = 72,
    POSITIONS = 452,
};

int stand_in_rings(const struct scanner *table, struct scanner *rings, struct sinogram_shape *shape,
                   struct error *err)
{
    const double radius_mm = detector_cylinder_of(table).radius_mm;
    const double length_mm = 2 * scanner_table_box(table).half_mm[2];
    const double pitch_mm = radius_mm / PITCHES_PER_RADIUS;
    const int gaps = (int)fmin(round(length_mm / pitch_mm), SCANNER_MAX_RINGS - 1);

    *rings = (struct scanner){.rings = gaps + 1,
                              .crystals_per_ring = POSITIONS,
                              .radius_mm = radius_mm,
                              .ring_pitch_mm = gaps > 0 ? length_mm / gaps : pitch_mm};
    return sinogram_shape_from_binning(
        rings, &(struct sinogram_binning){1, gaps, 1, 2 * POSITIONS / 3 | 1}, shape, err);
}
