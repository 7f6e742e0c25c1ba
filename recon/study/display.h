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

/* From rising values. White is what a thousandth of them exceed, but a hot organ saturates rather
 * than turn the body black. Black is zero, unless much is far below that, as air is in HU. */
struct grey_scale grey_scale_choose(const float *sorted, int64_t count);
/* The value below which that share of the activity lies, from a sample of the voxels. */
float activity_quantile(const float *values, int64_t count, double share);
/* Overwrites `mean`. Without weights, all frames count alike. */
void volume_average_frames(const struct volume *volume, const double *weights, float *mean);

struct preview_view {
    int cut[3];            /* the voxel in which the planes meet */
    int first[3], last[3]; /* the voxels that are shown */
    struct grey_scale scale, projection_scale;
    float maximum;
};

/* Of the first frame. What `outline` marks is in view too; it may be NULL. */
struct preview_view preview_choose(const struct volume *volume, const uint8_t *outline);
/* A plane along two axes, or the maximum along the third; of `mask` if there is one, else of the
 * first frame. Right and down are towards lower coordinates. */
int preview_cut(const struct volume *volume, const uint8_t *mask, const struct preview_view *view,
                const int axes[2], bool is_projection, struct pool *pool, struct slice *slice,
                struct error *err);
