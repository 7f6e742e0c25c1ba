/* The mean and the deviation of images that differ only in their noise. */
#pragma once

#include "core/portable.h"

/* Both arrays start as zeros. */
struct ensemble {
    float *mean;
    float *deviation; /* until ensemble_finish, the sum of the squared differences */
    int64_t values;
    int count;
};

void ensemble_add(struct ensemble *ensemble, const float *image);
/* Needs two images or more. Returns the mean of the voxels' variances. */
double ensemble_finish(struct ensemble *ensemble);

/* Of one figure. Start it zeroed. */
struct sample {
    int count;
    double mean, square;
};

/* Leaves out a value that is not finite. */
void sample_add(struct sample *sample, double value);
/* These are NaN if there are too few values. */
double sample_mean(const struct sample *sample);
double sample_deviation(const struct sample *sample);
double sample_mean_error(const struct sample *sample);
/* For normal values. */
double sample_deviation_error(const struct sample *sample);
