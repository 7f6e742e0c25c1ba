/* What a backend supplies to project through sheets. Lines in which z dominates count as misses. */
#pragma once

#include "projectors/sheets/geometry.h"

BEGIN_C_DECLS

/* A back projection has two steps, so that no two threads ever add to one voxel: it fills the
 * sheets of a batch of chords, and then adds them to the image in a fixed order. */
struct sheet_batch {
    struct view_range views;
    int begin, end; /* chords, counted within the views */
};

/* The arrays are on the device. */
struct sheets {
    struct sheet_geometry geometry;
    int threads, lanes; /* of the CPU: how many, and the widest vector that they may use */
    int shared_bytes;   /* the most that a CUDA block may use */
    int batch_chords;   /* a batch begins at a multiple of this */
    int64_t work_bytes, batch_bytes;
    const int32_t *order; /* in which to take the planes */
    void *work;           /* for both directions */
    void *batch;          /* for back projection */
};

struct sheet_method {
    /* Lowers batch_chords and sets the sizes. Returns false if the device cannot hold such sheets.
     */
    bool (*plan)(const struct backend_info *device, struct sheets *sheets);
    sheet_plane_keys *plane_keys;
    int (*forward)(const struct sheets *sheets, struct view_range views, struct line_gains gains,
                   const float *image, float *values, struct error *err);
    int (*back)(const struct sheets *sheets, struct sheet_batch batch, struct line_gains gains,
                const float *values, float *image, struct error *err);
};

const struct sheet_method *sheet_method_cpu(void);
const struct sheet_method *sheet_method_cuda(void);

END_C_DECLS
