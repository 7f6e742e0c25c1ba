/* Scatter between the detectors of a coarse cylinder, and its interpolation to the data's lines. */
#pragma once

#include "core/portable.h"

/* Position p lies at the angle 2 pi p / positions, clockwise from the top, and the rings run evenly
 * from -half_length_mm to half_length_mm. */
struct coarse_detectors {
    int positions, rings;
    float radius_mm, half_length_mm;
    /* Pairs that are closer around the ring, or further apart along it, serve no line. */
    int min_separation, max_ring_difference;
};

/* `values` is on the device: [position 1][position 2][slice][ring 1][ring 2]. Like a projection, it
 * is in mm times the image's unit, and detection efficiencies turn it into counts. */
struct scatter_table {
    struct coarse_detectors detectors;
    int slices;
    float *values;
};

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
