/* Which part of an image to show, and in which greys. */
#pragma once

#include "core/pool.h"
#include "core/volume.h"

struct slice {
    int width, height;
    double width_mm, height_mm;
    const float *values; /* [row][column], top row first; NULL if there is none */
};

struct grey_scale {
    float black, white;
};

/* In the coordinates of the images' affines. */
struct slice_window {
    double low_mm[2], high_mm[2], z_mm;
    bool chosen;
};

/* Along one axis of a volume whose affine is diagonal. */
int slice_nearest_index(const struct volume *volume, int axis, double mm);
/* Surrounds what is bright in a volume of one plane. */
void slice_window_choose(const struct volume *plane, struct grey_scale scale,
                         struct slice_window *window);
/* As in the previews, right and down are towards lower coordinates. */
int slice_cut(const struct volume *plane, const struct slice_window *window, struct pool *pool,
              struct slice *slice, struct error *err);

/* The median of the slices' own scales, so that one which diverged does not turn the others black.
 */
int slices_grey_scale(const struct slice *slices, int count, struct grey_scale *scale,
                      struct error *err);
void slice_to_greys(const struct slice *slice, struct grey_scale scale, uint8_t *pixels);

struct preview_view {
    int cut[3]; /* the voxel in which the planes meet */
    float black, white;
};

/* Cuts through the middle of what is bright, and lets the brightest few voxels saturate. */
struct preview_view preview_choose(const struct volume *volume);

float volume_mean_over_frames(const struct volume *volume, int64_t index);
