/* The last steps from a solver's image to the one that is written. */
#pragma once

#include "core/backend.h"
#include "core/grid.h"

/* Overwrites a host array with a device image after a Gaussian filter, which may be none. */
int postfilter_download(struct backend *backend, const struct grid *grid, const double fwhm_mm[3],
                        const float *image, float *host, struct error *err);

/* Converts a host array from 1/mm in place. */
void attenuation_to_hounsfield(double water_per_mm, float *values, int64_t count);
