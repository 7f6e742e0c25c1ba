/* The activity that an image shows in a uniform cylinder, from which a calibration follows. */
#pragma once

#include "core/error.h"
#include "core/grid.h"
#include "recon/study/frame.h"

struct cylinder_scan {
    struct grid grid;
    const float *values; /* on the host, [frame][z][y][x] */
    const struct frame *frames;
    int frame_count;
    double diameter_mm;
};

/* Finds the cylinder in an image that was made with the factor `used`, and gives the factor at
 * which its middle would hold `bq_per_ml`. An image without one is an input error. */
int cylinder_calibrate(const struct cylinder_scan *scan, double bq_per_ml, double used,
                       double *factor, struct error *err);
