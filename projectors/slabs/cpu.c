/* Slabs on the CPU. Positions and weights are made for several planes at once, with vector
 * instructions. A forward projection reads the image itself; a back projection gives each job a
 * tile of its own to add to. */
#include "projectors/slabs/slabs.h"

#include <omp.h>

enum {
    FORWARD_BLOCK_EVENTS = 4096,
    MOST_BLOCK_LINES = 1 << 16,
    MOST_SLABS = SLAB_MAX_SIZE / SLAB_PLANES,
    /* Each operation of a TOF weight waits for the one before. Computing the weights of this many
     * groups of planes in a loop of their own lets the processor overlap them. */
    WEIGHT_GROUPS = 32,
};

/* An event in SLAB_PLANES planes. A sample lies between voxel[side] and the voxel after it. */
struct samples {
    int voxel[2][SLAB_PLANES];
    float fraction[2][SLAB_PLANES];
};

/* The weights are 0 outside the window, where the fitted polynomial may grow without bound. */
SPECIALISED void weigh_planes(enum slab_weight_form form, const struct slab_weight *weight,
                              struct slab_window window, float step_mm, int first_plane,
                              float weights[restrict SLAB_PLANES])
{
    const int first = slab_first(window), last = slab_last(window);

#pragma omp simd
    for (int k = 0; k < SLAB_PLANES; k++) {
        const int plane = min_int(max_int(first_plane + k, first), last);
        const float tof = slab_weight_at(form, weight, ((float)plane - window.centre) * step_mm);

        weights[k] = plane == first_plane + k ? tof : 0;
    }
}

/* Planes outside the window repeat its nearest sample. */
SPECIALISED void sample_planes(struct slab_line line, struct slab_window window, int first_plane,
                               struct samples *restrict samples)
{
    const int first = slab_first(window), last = slab_last(window);

#pragma omp simd
    for (int k = 0; k < SLAB_PLANES; k++) {
        const float plane = (float)min_int(max_int(first_plane + k, first), last);
        const float u = line.u_at_zero + plane * line.u_slope;
        const float v = line.v_at_zero + plane * line.v_slope;

        /* Conversion to int rounds down only positive numbers. The position is above -2, so shift
         * it first. */
        samples->voxel[0][k] = (int)(u + 2) - 2;
        samples->voxel[1][k] = (int)(v + 2) - 2;
        samples->fraction[0][k] = u - (float)samples->voxel[0][k];
        samples->fraction[1][k] = v - (float)samples->voxel[1][k];
    }
}

/* The weight of one of the two voxels around a sample, and its offset in the image. */
SPECIALISED float weigh_voxel(const struct slab_across *across, int voxel, float share, int *offset)
{
    const bool inside = voxel >= 0 && voxel < across->size;

    *offset = (inside ? voxel : 0) * across->stride;
    return inside ? share : 0;
}

SPECIALISED void gather_voxels(const struct slab_axis *axis, struct slab_line line,
                               struct slab_window window, int plane, const float *weights,
                               const float *image, float *restrict sums)
{
    const int first = slab_first(window), last = slab_last(window);
    struct samples s;

    sample_planes(line, window, plane, &s);
#pragma omp simd
    for (int k = 0; k < SLAB_PLANES; k++) {
        const int start = min_int(max_int(plane + k, first), last) * axis->stride;
        int u[2], v[2];
        const float u0 = weigh_voxel(&axis->across[0], s.voxel[0][k], 1 - s.fraction[0][k], &u[0]);
        const float u1 = weigh_voxel(&axis->across[0], s.voxel[0][k] + 1, s.fraction[0][k], &u[1]);
        const float v0 = weigh_voxel(&axis->across[1], s.voxel[1][k], 1 - s.fraction[1][k], &v[0]);
        const float v1 = weigh_voxel(&axis->across[1], s.voxel[1][k] + 1, s.fraction[1][k], &v[1]);

        sums[k] +=
            weights[k] * (u0 * (v0 * image[start + u[0] + v[0]] + v1 * image[start + u[0] + v[1]]) +
                          u1 * (v0 * image[start + u[1] + v[0]] + v1 * image[start + u[1] + v[1]]));
    }
}

/* Moves a sample's two voxels into the grid, where one that is not its neighbour weighs nothing.
 * Returns the first. */
SPECIALISED int weigh_pair(int size, int voxel, float fraction, float *first, float *second)
{
    const int inside = min_int(max_int(voxel, 0), size - 2);
    const float place = (float)(voxel - inside) + fraction;
    const float near = 1 - fabsf(place), far = 1 - fabsf(place - 1);

    /* Unlike a comparison, this lets the loop be vectorised. */
    *first = 0.5f * (near + fabsf(near));
    *second = 0.5f * (far + fabsf(far));
    return inside;
}

/* The same sums with half the loads, if the two voxels along v are neighbours in memory. */
SPECIALISED void gather_pairs(const struct slab_axis *axis, struct slab_line line,
                              struct slab_window window, int plane, const float *weights,
                              const float *image, float *restrict sums)
{
    const int first = slab_first(window), last = slab_last(window);
    const int u_stride = axis->across[0].stride, plane_stride = axis->stride;
    const int u_size = axis->across[0].size, v_size = axis->across[1].size;
    float u[2][SLAB_PLANES], v[2][SLAB_PLANES], pairs[2][SLAB_PLANES][2];
    int offsets[SLAB_PLANES];
    struct samples s;

    sample_planes(line, window, plane, &s);
#pragma omp simd
    for (int k = 0; k < SLAB_PLANES; k++)
        offsets[k] =
            min_int(max_int(plane + k, first), last) * plane_stride +
            weigh_pair(u_size, s.voxel[0][k], s.fraction[0][k], &u[0][k], &u[1][k]) * u_stride +
            weigh_pair(v_size, s.voxel[1][k], s.fraction[1][k], &v[0][k], &v[1][k]);
    for (int k = 0; k < SLAB_PLANES; k++) {
        memcpy(pairs[0][k], image + offsets[k], sizeof pairs[0][k]);
        memcpy(pairs[1][k], image + offsets[k] + u_stride, sizeof pairs[1][k]);
    }
#pragma omp simd
    for (int k = 0; k < SLAB_PLANES; k++)
        sums[k] += weights[k] * (u[0][k] * (v[0][k] * pairs[0][k][0] + v[1][k] * pairs[0][k][1]) +
                                 u[1][k] * (v[0][k] * pairs[1][k][0] + v[1][k] * pairs[1][k][1]));
}

SPECIALISED void gather_planes(const struct slab_axis *axis, struct slab_line line,
                               struct slab_window window, int plane, const float *weights,
                               const float *image, float *restrict sums)
{
    if (axis->across[1].stride == 1 && axis->across[0].size > 1 && axis->across[1].size > 1)
        gather_pairs(axis, line, window, plane, weights, image, sums);
    else
        gather_voxels(axis, line, window, plane, weights, image, sums);
}

SPECIALISED float forward_event(enum slab_weight_form form, const struct slab_layout *layout,
                                struct slab_line line, struct slab_window window,
                                const float *image)
{
    const struct slab_axis axis = layout->axes[slab_dominant(window)];
    const float step_mm = slab_step_mm(&axis, line);
    float sums[SLAB_PLANES] = {0}, sum = 0;

    for (int plane = slab_first(window); plane <= slab_last(window);
         plane += WEIGHT_GROUPS * SLAB_PLANES) {
        const int groups = min_int(WEIGHT_GROUPS, (slab_last(window) - plane) / SLAB_PLANES + 1);
        float weights[WEIGHT_GROUPS][SLAB_PLANES];

        for (int n = 0; n < groups; n++)
            weigh_planes(form, &layout->weight, window, step_mm, plane + n * SLAB_PLANES,
                         weights[n]);
        for (int n = 0; n < groups; n++)
            gather_planes(&axis, line, window, plane + n * SLAB_PLANES, weights[n], image, sums);
    }
    for (int k = 0; k < SLAB_PLANES; k++)
        sum += sums[k];
    return sum * step_mm;
}

VECTOR_CLONES static void forward_block(const struct slab_layout *layout,
                                        const struct slab_batch *batch, int64_t first, int64_t end,
                                        const float *image, float *restrict values)
{
    for (int64_t i = first; i < end; i++) {
        const struct slab_line line = batch->lines[i];
        const struct slab_window window = batch->windows[i];

        if (slab_first(window) > slab_last(window))
            values[i] = 0;
        else if (layout->weight.form == SLAB_WEIGHT_EXACT)
            values[i] = forward_event(SLAB_WEIGHT_EXACT, layout, line, window, image);
        else /* a quadratic too, whose last term is 0 */
            values[i] = forward_event(SLAB_WEIGHT_CUBIC, layout, line, window, image);
    }
}

/* Whole lines have few voxels in common with their neighbours in the batch. So many of them cross
 * one slab, which stays in the cache, before any goes on to the next. */
VECTOR_CLONES static void forward_whole_lines(const struct slab_layout *layout,
                                              const struct slab_batch *batch, int64_t first,
                                              int64_t end, const float *image,
                                              float *restrict values)
{
    int planes = 0;

    for (int64_t i = first; i < end; i++) {
        values[i] = 0;
        planes = max_int(planes, slab_last(batch->windows[i]) + 1);
    }
    for (int plane = 0; plane < planes; plane += SLAB_PLANES)
        for (int64_t i = first; i < end; i++) {
            const struct slab_window window = batch->windows[i];
            const int start = max_int(plane, slab_first(window));
            float weights[SLAB_PLANES], sums[SLAB_PLANES] = {0};

            if (start >= plane + SLAB_PLANES || start > slab_last(window))
                continue;
            weigh_planes(SLAB_WEIGHT_FLAT, &layout->weight, window, 0, plane, weights);
            gather_planes(&layout->axes[slab_dominant(window)], batch->lines[i], window, plane,
                          weights, image, sums);
            values[i] += ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
                         ((sums[1] + sums[5]) + (sums[3] + sums[7]));
        }
    for (int64_t i = first; i < end; i++)
        if (values[i] != 0)
            values[i] *=
                slab_step_mm(&layout->axes[slab_dominant(batch->windows[i])], batch->lines[i]);
}

void slabs_forward_cpu(const struct slabs *slabs, const struct slab_batch *batch,
                       const float *image, float *values)
{
    const bool whole = slabs->layout.weight.form == SLAB_WEIGHT_FLAT;
    const int64_t rounds = divide_up(batch->events, (int64_t)MOST_BLOCK_LINES * slabs->processors);
    const int64_t step =
        whole ? divide_up(batch->events, rounds * slabs->processors) : FORWARD_BLOCK_EVENTS;

#pragma omp parallel for schedule(dynamic)
    for (int64_t first = 0; first < batch->events; first += step)
        (whole ? forward_whole_lines : forward_block)(
            &slabs->layout, batch, first, min_int64(first + step, batch->events), image, values);
}

/* A tile is [plane][u][v], in the accumulator's units. Doubles keep a point source's sum exact. */
SPECIALISED void spread_planes(const struct slab_axis *axis, const struct slab_job *job,
                               struct slab_line line, struct slab_window window, float units,
                               const float *weights, double *restrict tile)
{
    const int rows = axis->across[0].tile, row = axis->across[1].tile;
    struct samples s;
    double amounts[2][SLAB_PLANES][2];
    int offsets[SLAB_PLANES];

    sample_planes(line, window, job->first_plane, &s);
#pragma omp simd
    for (int k = 0; k < SLAB_PLANES; k++) {
        const float far = units * weights[k] * s.fraction[0][k], near = units * weights[k] - far;

        offsets[k] =
            (k * rows + s.voxel[0][k] - job->origin[0]) * row + s.voxel[1][k] - job->origin[1];
        amounts[0][k][0] = near - near * s.fraction[1][k];
        amounts[0][k][1] = near * s.fraction[1][k];
        amounts[1][k][0] = far - far * s.fraction[1][k];
        amounts[1][k][1] = far * s.fraction[1][k];
    }
    for (int k = 0; k < SLAB_PLANES; k++) {
        for (int u = 0; u < 2; u++) {
            double *pair = tile + offsets[k] + (ptrdiff_t)u * row;
            pair[0] += amounts[u][k][0];
            pair[1] += amounts[u][k][1];
        }
    }
}

SPECIALISED void back_events(enum slab_weight_form form, const struct slabs *slabs,
                             const struct slab_batch *batch, struct slab_job job,
                             const float *values, double *restrict tile)
{
    const struct slab_axis axis = slabs->layout.axes[job.axis];
    const struct accumulator_scale scale = *slabs->accumulator.scale;
    const int64_t end = job.first + job.count;

    for (int64_t first = job.first; first < end; first += WEIGHT_GROUPS) {
        const int count = (int)min_int64(WEIGHT_GROUPS, end - first);
        const struct slab_line *lines = batch->lines + first;
        const struct slab_window *windows = batch->windows + first;
        float steps_mm[WEIGHT_GROUPS], weights[WEIGHT_GROUPS][SLAB_PLANES];

        for (int n = 0; n < count; n++)
            steps_mm[n] = slab_step_mm(&axis, lines[n]);
        for (int n = 0; n < count; n++)
            weigh_planes(form, &slabs->layout.weight, windows[n], steps_mm[n], job.first_plane,
                         weights[n]);
        for (int n = 0; n < count; n++) {
            if (slab_last(windows[n]) >= job.first_plane)
                spread_planes(&axis, &job, lines[n], windows[n],
                              accumulator_units(scale, values[first + n]) * steps_mm[n], weights[n],
                              tile);
        }
    }
}

VECTOR_CLONES static void back_job(const struct slabs *slabs, const struct slab_batch *batch,
                                   struct slab_job job, const float *values, double *tile)
{
    if (slabs->layout.weight.form == SLAB_WEIGHT_EXACT)
        back_events(SLAB_WEIGHT_EXACT, slabs, batch, job, values, tile);
    else if (slabs->layout.weight.form == SLAB_WEIGHT_FLAT)
        back_events(SLAB_WEIGHT_FLAT, slabs, batch, job, values, tile);
    else
        back_events(SLAB_WEIGHT_CUBIC, slabs, batch, job, values, tile);
}

/* Moves a tile to the accumulator, and leaves it zero. */
static void drain_tile(const struct slab_axis *axis, struct slab_job job, double *tile,
                       int64_t *sums)
{
    const struct slab_across *across = axis->across;

    for (int plane = job.first_plane; plane < job.first_plane + SLAB_PLANES; plane++) {
        for (int u = job.origin[0]; u < job.origin[0] + across[0].tile; u++) {
            const bool inside = plane < axis->planes && u >= 0 && u < across[0].size;
            const int64_t start = (int64_t)plane * axis->stride + (int64_t)u * across[0].stride;

            for (int v = 0; inside && v < across[1].size; v++) {
                const double units = tile[v - job.origin[1]];

                /* Along a row of the image, adding zeros costs less than guessing where they are.
                 */
                if (across[1].stride == 1 || units != 0)
                    sums[start + (int64_t)v * across[1].stride] += llrint(units);
            }
            memset(tile, 0, across[1].tile * sizeof *tile);
            tile += across[1].tile;
        }
    }
}

/* The jobs have one dominant axis, so only those of one slab have voxels in common. */
static void back_jobs(const struct slabs *slabs, const struct slab_batch *batch, int32_t first,
                      int32_t end, const float *values, omp_lock_t *slab_locks)
{
#pragma omp parallel for schedule(dynamic) num_threads(slabs->processors)
    for (int32_t n = first; n < end; n++) {
        const struct slab_job job = batch->jobs[n];
        double *tile = slabs->cpu_tiles + (int64_t)omp_get_thread_num() * slabs->layout.tile_voxels;

        back_job(slabs, batch, job, values, tile);
        omp_set_lock(&slab_locks[job.first_plane / SLAB_PLANES]);
        drain_tile(&slabs->layout.axes[job.axis], job, tile, slabs->accumulator.sums);
        omp_unset_lock(&slab_locks[job.first_plane / SLAB_PLANES]);
    }
}

void slabs_back_cpu(const struct slabs *slabs, const struct slab_batch *batch, const float *values)
{
    omp_lock_t slab_locks[MOST_SLABS];

    for (int slab = 0; slab < MOST_SLABS; slab++)
        omp_init_lock(&slab_locks[slab]);
    for (int32_t first = 0, end = 0; first < batch->counts->jobs; first = end) {
        while (end < batch->counts->jobs && batch->jobs[end].axis == batch->jobs[first].axis)
            end++;
        back_jobs(slabs, batch, first, end, values, slab_locks);
    }
    for (int slab = 0; slab < MOST_SLABS; slab++)
        omp_destroy_lock(&slab_locks[slab]);
}
