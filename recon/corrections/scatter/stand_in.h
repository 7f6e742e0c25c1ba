/* A table of crystals has no sinograms. For scatter, even rings on the cylinder through its
 * crystals stand in for it, and each of its lines is taken to where it meets that cylinder. */
#pragma once

#include "projectors/geometry/sinogram_shape.h"
#include "recon/corrections/scatter/table.h"

BEGIN_C_DECLS

/* The rings lie around the origin. */
int stand_in_rings(const struct scanner *table, struct scanner *rings, struct sinogram_shape *shape,
                   struct error *err);

END_C_DECLS

struct table_lines {
    const float (*crystal_mm)[3]; /* on the device; NULL for a scanner with rings */
    float middle_mm[3], radius_mm;
};

static inline struct table_lines table_lines_of(const struct scanner *scanner,
                                                const float (*crystal_mm)[3])
{
    const struct detector_cylinder cylinder = detector_cylinder_of(scanner);
    const struct table_lines lines = {
        scanner->shape == SCANNER_TABLE ? crystal_mm : NULL,
        {cylinder.middle_mm[0], cylinder.middle_mm[1], cylinder.middle_mm[2]},
        (float)cylinder.radius_mm};

    return lines;
}

struct cylinder_line {
    bool meets;
    float end_mm[2][3]; /* from the cylinder's middle */
    float shift_mm;     /* from the middle of these to that of the crystals, towards the first */
};

PORTABLE struct cylinder_line cylinder_line_of(const struct table_lines *lines, int first,
                                               int second)
{
    struct cylinder_line line = {false, {{0, 0, 0}, {0, 0, 0}}, 0};
    float middle[3], half[3];

    for (int k = 0; k < 3; k++) {
        half[k] = (lines->crystal_mm[first][k] - lines->crystal_mm[second][k]) / 2;
        middle[k] = lines->crystal_mm[second][k] + half[k] - lines->middle_mm[k];
    }

    const float a = half[0] * half[0] + half[1] * half[1];
    const float b = middle[0] * half[0] + middle[1] * half[1];
    const float c =
        lines->radius_mm * lines->radius_mm - middle[0] * middle[0] - middle[1] * middle[1];
    line.meets = a > 1e-6f && b * b + a * c > 0;
    if (!line.meets)
        return line;

    const float nearest = -b / a, reach = sqrtf(b * b + a * c) / a;
    for (int k = 0; k < 3; k++) {
        line.end_mm[0][k] = middle[k] + (nearest + reach) * half[k];
        line.end_mm[1][k] = middle[k] + (nearest - reach) * half[k];
    }
    line.shift_mm = -nearest * sqrtf(a + half[2] * half[2]);
    return line;
}
