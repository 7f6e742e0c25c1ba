/* The tables of scanner_field.h, as kernels read them. */
#pragma once

#include "recon/motion/sampled_image.h"

struct field_values {
    struct sampled_image wide, fine;
    float radius_mm; /* beyond it, a point takes the value at this distance from the axis */
};

PORTABLE void field_keep_within(const struct field_values *field, float point_mm[3])
{
    const float squared_mm2 = point_mm[0] * point_mm[0] + point_mm[1] * point_mm[1];

    if (squared_mm2 > field->radius_mm * field->radius_mm) {
        const float gain = field->radius_mm / sqrtf(squared_mm2);

        point_mm[0] *= gain;
        point_mm[1] *= gain;
    }
}

PORTABLE float field_value(const struct field_values *field, const float point_mm[3])
{
    return sampled_covers(&field->fine.grid, point_mm) ? sampled_value(&field->fine, point_mm)
                                                       : sampled_value(&field->wide, point_mm);
}
