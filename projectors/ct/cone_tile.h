/* What the two cone-beam backprojectors share. Each works on one tile of voxels at a time, and for
 * each view copies the window of the detector in which the tile is seen to fast memory. */
#pragma once

#include "projectors/ct/cone.h"

BEGIN_C_DECLS

/* A pass is one view of one of the points within a voxel. */
struct cone_job {
    const struct ct_matrix *matrices; /* one for each pass */
    int passes, passes_per_view;
    bool upright; /* in every view, the voxels along z share their column and their depth */
    const float *projections;
    int columns, rows;
    float *volume;
    int first_x, size[3]; /* of the section */
};

void cone_backproject_cpu(const struct cone_job *job);
int cone_backproject_cuda(const struct cone_job *job, struct error *err);

enum {
    CONE_WINDOW_MISSED = 0,     /* the tile is not seen on the detector */
    CONE_WINDOW_UNBOUNDED = -1, /* it comes too near the source to have a window */
};

/* It may reach beyond the detector, and holds all four pixels of every sample. */
struct cone_window {
    struct ct_matrix matrix; /* from the tile's first voxel to the window's first pixel */
    int column, row;
    int columns, rows; /* `columns` may be one of the two values above */
};

/* A box is seen within the hull of its corners. */
PORTABLE struct cone_window cone_window_of(const struct cone_job *job, int pass, const int first[3],
                                           const int size[3])
{
    const float slack = 1.0f / 16, far = 1 << 16; /* pixels */
    const float x = (float)(job->first_x + first[0]), y = (float)first[1], z = (float)first[2];
    struct cone_window window = {job->matrices[pass], 0, 0, CONE_WINDOW_UNBOUNDED, 0};
    struct ct_matrix *m = &window.matrix;
    float low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};

    m->column[3] = ct_affine(m->column, x, y, z);
    m->row[3] = ct_affine(m->row, x, y, z);
    m->depth[3] = ct_affine(m->depth, x, y, z);
    for (int corner = 0; corner < 8; corner++) {
        const float i = (float)(corner & 1 ? size[0] - 1 : 0);
        const float j = (float)(corner & 2 ? size[1] - 1 : 0);
        const float k = (float)(corner & 4 ? size[2] - 1 : 0);
        const float depth = ct_affine(m->depth, i, j, k), zoom = 1 / depth;
        const float seen[3] = {ct_affine(m->column, i, j, k) * zoom,
                               ct_affine(m->row, i, j, k) * zoom, depth};
        for (int n = 0; n < 3; n++) {
            low[n] = seen[n] < low[n] ? seen[n] : low[n];
            high[n] = seen[n] > high[n] ? seen[n] : high[n];
        }
    }
    /* Within these limits, rounding moves no sample by as much as the slack. */
    if (!(low[2] > 0.5f * high[2] && low[0] > -far && high[0] < far && low[1] > -far &&
          high[1] < far))
        return window;
    if (high[0] <= -1 || low[0] >= (float)job->columns || high[1] <= -1 ||
        low[1] >= (float)job->rows) {
        window.columns = CONE_WINDOW_MISSED;
        return window;
    }
    window.column = (int)floorf(low[0] - slack);
    window.row = (int)floorf(low[1] - slack);
    window.columns = (int)floorf(high[0] + slack) + 2 - window.column;
    window.rows = (int)floorf(high[1] + slack) + 2 - window.row;
    for (int n = 0; n < 4; n++) {
        m->column[n] -= (float)window.column * m->depth[n];
        m->row[n] -= (float)window.row * m->depth[n];
    }
    return window;
}

PORTABLE const float *cone_projection(const struct cone_job *job, int pass)
{
    return job->projections + (int64_t)(pass / job->passes_per_view) * job->columns * job->rows;
}

PORTABLE float cone_pixel(const struct cone_job *job, const float *projection, int column, int row)
{
    const bool inside =
        (unsigned)column < (unsigned)job->columns && (unsigned)row < (unsigned)job->rows;

    return inside ? projection[(int64_t)row * job->columns + column] : 0;
}

/* What a voxel of the tile gains, straight from the projection: for windows too large to copy. */
PORTABLE float cone_sample(const struct cone_job *job, const float *projection,
                           const struct cone_window *window, float x, float y, float z)
{
    const float zoom = 1 / ct_affine(window->matrix.depth, x, y, z);
    const float u = ct_affine(window->matrix.column, x, y, z) * zoom + (float)window->column;
    const float v = ct_affine(window->matrix.row, x, y, z) * zoom + (float)window->row;

    if (!(zoom > 0 && u > -1 && u < (float)job->columns && v > -1 && v < (float)job->rows))
        return 0;
    const int i = (int)(u + 1) - 1, j = (int)(v + 1) - 1;
    const float right = u - (float)i, up = v - (float)j;
    const float below = (1 - right) * cone_pixel(job, projection, i, j) +
                        right * cone_pixel(job, projection, i + 1, j);
    const float above = (1 - right) * cone_pixel(job, projection, i, j + 1) +
                        right * cone_pixel(job, projection, i + 1, j + 1);
    return zoom * zoom * (below + up * (above - below));
}

END_C_DECLS
