/* The sensitivity of a span-1 layout, without tracing each ring pair.
 *
 * What the lines of a chord give to a point is their density there times their mean factor. The
 * density has all the sharp detail along the chord, but is the same for every chord, and is
 * tabulated from all ring pairs. The mean factor changes slowly along the chord, so it is taken
 * from a sinogram of wide segments, at a few dozen nodes, and interpolated. Every chord is kept,
 * with the weights that Joseph's method gives it across the view. */
#pragma once

#include "recon/model/system.h"
#include "recon/model/term.h"
#include "recon/model/watcher.h"

/* Adds this rank's share of A' m to an image on the device. The factor has no TOF bins. */
int compressed_sensitivity_add(const struct system *system, struct term *factor,
                               const struct watcher *watcher, float *image, struct error *err);

/* The most device memory that it takes, if the factor needs `arrays` at once. Only the layout's
 * description is read, not its arrays. */
int64_t compressed_sensitivity_bytes(const struct backend_info *device, const struct layout *layout,
                                     const struct system_options *options, int arrays, int mu_maps);
