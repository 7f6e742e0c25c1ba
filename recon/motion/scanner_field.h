/* What the scanner and the bed give to a voxel anywhere in the scanner: the sensitivity without the
 * head's attenuation, as a function of place.
 *
 * Lines run between discrete crystals, so this function ripples from voxel to voxel. The events'
 * back projection has the same ripple, and iterations turn any difference between the two into a
 * pattern in the image. So near the axis, where the head is, it is tabulated between the voxels. */
#pragma once

#include "recon/data/sensitivity.h"
#include "recon/motion/scanner_field_values.h"
#include "recon/motion/track.h"

struct scanner_field {
    struct system_options wide; /* the image's voxels, wherever the head takes them */
    struct field_values values;
    struct pool pool;
};

/* Starts from a zeroed struct; release it in any case. `options` has the factor without the head,
 * and `stays` all the poses that there will be. */
int scanner_field_build(const struct system *system, const struct sensitivity_options *options,
                        struct stays stays, struct scanner_field *field, struct error *err);
void scanner_field_release(struct scanner_field *field);

/* Overwrites a device image on the field's wide grid with a factor's sensitivity over the field's
 * own. Planes that no line reaches take the nearest that one does. */
int scanner_field_compare(const struct scanner_field *field, const struct layout *layout,
                          const struct sensitivity_options *options, float *ratio,
                          struct error *err);

/* About what a field holds on the device with such a ratio, and what it needs besides meanwhile. */
void scanner_field_bytes(const struct system_options *image, const struct scanner *scanner,
                         int64_t *held_bytes, int64_t *passing_bytes);
