/* A region of interest in the shape of a cylinder along the axis, in the patient's RAS. */
#pragma once

#include "app/formats/volume.h"

struct rod {
    double centre_mm[3], radius_mm, length_mm;
};

/* Over the voxels whose centres lie in it; NaN if there are none. The volume is not oblique. */
double test_rod_mean(const struct volume *volume, int frame, struct rod rod);
