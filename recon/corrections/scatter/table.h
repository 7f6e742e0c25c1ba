/* Scatter between the detectors of a coarse cylinder, and its interpolation to the data's lines. */
#pragma once

#include "core/grid.h"
#include "projectors/geometry/sinogram_lines.h"

/* Position p lies at the angle 2 pi p / positions, clockwise from the top, and the rings run evenly
 * from -half_length_mm to half_length_mm. The first and the last ring lie beyond the scanner's, so
 * that every ring that serves a line has two neighbours. */
struct coarse_detectors {
    int positions, rings;
    float radius_mm, half_length_mm;
};

/* `values` is on the device: [position 1][position 2][slice][ring 1][ring 2]. The slices divide the
 * span of the TOF bins evenly. Like a projection, it
 * is in mm times the image's unit, and detection efficiencies turn it into counts. */
struct scatter_table {
    struct coarse_detectors detectors;
    int slices;
    float *values;
};

/* A place between coarse position, or ring, `low` and the next. */
struct between {
    int low;
    float fraction;
};

/* Where the ends of a sinogram's lines lie among the detectors; on the device. */
struct line_places {
    const struct between (*chord_ends)[2], (*plane_ends)[2];
};

BEGIN_C_DECLS

/* The cylinder through a scanner's crystals, and how far along the axis they reach. The
 * simulation has its origin in the middle, which only a table of crystals has elsewhere. */
struct detector_cylinder {
    double radius_mm, half_length_mm;
    float middle_mm[3];
};

struct detector_cylinder detector_cylinder_of(const struct scanner *scanner);
/* A grid of the scanner's, as the simulation sees it. */
struct grid grid_in_cylinder(struct detector_cylinder cylinder, struct grid grid);

/* They are about as far apart along the axis as around it. */
struct coarse_detectors coarse_detectors_of(struct detector_cylinder cylinder);

/* The arrays belong to `pool`. */
int line_places_build(const struct coarse_detectors *detectors, const struct sinogram_lines *lines,
                      struct pool *pool, struct line_places *places, struct error *err);
int64_t line_places_bytes(const struct sinogram_lines *lines);

END_C_DECLS

PORTABLE float coarse_ring_pitch_mm(const struct coarse_detectors *detectors)
{
    return 2 * detectors->half_length_mm / (float)(detectors->rings - 1);
}

PORTABLE struct between coarse_place_around(const struct coarse_detectors *detectors, float x_mm,
                                            float y_mm)
{
    const float position =
        (atan2f(x_mm, -y_mm) / (2 * (float)M_PI) + 1) * (float)detectors->positions;
    const struct between place = {(int)position % detectors->positions,
                                  position - (float)(int)position};

    return place;
}

/* Held within the rings. */
PORTABLE struct between coarse_place_along(const struct coarse_detectors *detectors, float z_mm)
{
    const float ring = fminf(fmaxf(0.5f + 0.5f * z_mm / detectors->half_length_mm, 0), 1) *
                       (float)(detectors->rings - 1);
    const int low = min_int((int)ring, detectors->rings - 2);
    const struct between place = {low, ring - (float)low};

    return place;
}

PORTABLE int64_t scatter_table_index(const struct scatter_table *table, int position1,
                                     int position2, int slice)
{
    const int64_t rings = table->detectors.rings;

    return (((int64_t)position1 * table->detectors.positions + position2) * table->slices + slice) *
           rings * rings;
}

PORTABLE int64_t scatter_table_size(const struct scatter_table *table)
{
    return scatter_table_index(table, table->detectors.positions, 0, 0);
}

/* The four coarse chords around one of the data's. */
struct chord_corners {
    const float *values[4]; /* of slice 0 */
    float weight[4];
};

PORTABLE struct chord_corners chord_corners_of(const struct scatter_table *table,
                                               struct between first, struct between second)
{
    const int positions = table->detectors.positions;
    struct chord_corners corners;

    for (int n = 0; n < 4; n++) {
        corners.values[n] =
            table->values + scatter_table_index(table, (first.low + n / 2) % positions,
                                                (second.low + n % 2) % positions, 0);
        corners.weight[n] = (n / 2 ? first.fraction : 1 - first.fraction) *
                            (n % 2 ? second.fraction : 1 - second.fraction);
    }
    return corners;
}

PORTABLE float scatter_of_line(const struct chord_corners *corners, int rings, int slice,
                               struct between first, struct between second)
{
    const int offset = (slice * rings + first.low) * rings + second.low;
    float sum[4] = {0, 0, 0, 0};

    for (int n = 0; n < 4; n++)
        for (int k = 0; k < 4; k++)
            sum[k] += corners->weight[n] * corners->values[n][offset + k / 2 * rings + k % 2];
    const float low = sum[0] + second.fraction * (sum[1] - sum[0]);
    const float high = sum[2] + second.fraction * (sum[3] - sum[2]);
    return (1 - first.fraction) * low + first.fraction * high;
}

/* The scatter in one of so many TOF bins, counted from 0, which may lie between two. */
PORTABLE float scatter_of_bin(const struct scatter_table *table,
                              const struct chord_corners *corners, int bins, float bin,
                              struct between first, struct between second)
{
    const float share = (float)table->slices / (float)bins, place = (bin + 0.5f) * share - 0.5f;
    const int rings = table->detectors.rings;
    const int slice = min_int(max_int((int)place, 0), table->slices - 1);
    const float fraction = place - (float)slice;
    float value = scatter_of_line(corners, rings, slice, first, second);

    if (fraction > 0 && slice + 1 < table->slices)
        value += fraction * (scatter_of_line(corners, rings, slice + 1, first, second) - value);
    return share * value;
}
