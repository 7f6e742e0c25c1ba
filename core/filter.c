#include "core/filter.h"

#include "core/filter_private.h"
#include "core/pool.h"
#include "core/vectorise.h"

#include <stdlib.h>
#include <string.h>

#define REACH_SIGMAS 3.5
#define MAX_FWHM_VOXELS 1e4

struct filter {
    struct pool pool;
    struct grid grid;
    struct filter_taps taps[3];
    float *scratch;
};

struct moments {
    double sum, variance;
};

static double gaussian(int offset, double width)
{
    return offset == 0 ? 1 : exp(-0.5 * offset * offset / (width * width));
}

static struct moments sampled_moments(double width, int radius)
{
    double sum = 1, squares = 0;

    for (int offset = 1; offset <= radius; offset++) {
        const double weight = 2 * gaussian(offset, width);
        sum += weight;
        squares += weight * offset * offset;
    }
    return (struct moments){sum, squares / sum};
}

/* Samples of a Gaussian have too small a variance when it is narrow or cut off: at a FWHM of one
 * voxel, by 38 %. This finds the width whose samples have the variance that was asked for. */
static double width_for_variance(double sigma, int radius)
{
    double low = 0, high = 2 * sigma + 1;

    for (int step = 0; step < 50; step++) {
        const double width = (low + high) / 2;
        if (sampled_moments(width, radius).variance < sigma * sigma)
            low = width;
        else
            high = width;
    }
    return high;
}

static int64_t stored_weights(int size)
{
    return 2 * ((int64_t)size + FILTER_MARGIN) + 1;
}

static int build_taps(struct filter *filter, int axis, double fwhm_mm, struct error *err)
{
    const int size = filter->grid.size[axis], middle = size + FILTER_MARGIN;
    const double fwhm = fwhm_mm / filter->grid.voxel_mm[axis], sigma = fwhm / FWHM_PER_SIGMA;

    if (!(fwhm >= 0 && fwhm <= MAX_FWHM_VOXELS))
        return error_input(err, "a filter's FWHM must be from 0 to %g mm on this grid, not %g",
                           MAX_FWHM_VOXELS * filter->grid.voxel_mm[axis], fwhm_mm);

    const int reach = (int)ceil(REACH_SIGMAS * sigma), radius = min_int(reach, size);
    const double width = width_for_variance(sigma, reach), sum = sampled_moments(width, reach).sum;
    float *host = pool_host(&filter->pool, stored_weights(size), sizeof *host, err);
    if (!host)
        return -1;
    /* The mirrored image repeats after twice its size, so further taps fold onto nearer ones. */
    for (int offset = 0; offset <= reach; offset++) {
        const int near = abs((offset + size) % (2 * size) - size);
        const float weight = (float)(gaussian(offset, width) / sum);

        host[middle + near] += weight;
        host[middle - near] += offset > 0 ? weight : 0;
    }

    const float *weights =
        pool_upload(&filter->pool, host, stored_weights(size), sizeof *host, err);
    if (!weights)
        return -1;
    filter->taps[axis] = (struct filter_taps){weights + middle, radius};
    return 0;
}

int filter_create(struct backend *backend, const struct grid *grid, const double fwhm_mm[3],
                  struct filter **out, struct error *err)
{
    if (grid->size[2] > FILTER_MAX_PLANES)
        return error_input(err, "a filter takes at most %d planes, not %d", FILTER_MAX_PLANES,
                           grid->size[2]);

    struct filter *filter =
        OBJECT_CREATE(err, struct filter, .pool.backend = backend, .grid = *grid);
    if (!filter)
        return -1;
    filter->scratch = pool_alloc(&filter->pool, grid_voxels(grid), sizeof(float), err);
    if (!filter->scratch || build_taps(filter, 0, fwhm_mm[0], err) ||
        build_taps(filter, 1, fwhm_mm[1], err) || build_taps(filter, 2, fwhm_mm[2], err)) {
        filter_destroy(filter);
        return -1;
    }
    *out = filter;
    return 0;
}

void filter_destroy(struct filter *filter)
{
    OBJECT_DESTROY(filter);
}

int64_t filter_bytes(const struct grid *grid)
{
    int64_t floats = grid_voxels(grid);

    for (int axis = 0; axis < 3; axis++)
        floats += stored_weights(grid->size[axis]);
    return floats * (int64_t)sizeof(float);
}

/* out[i] = the sum of weights[k] * in[i + k * stride] for k from `first` to `last`. */
VECTOR_CLONES static void sum_taps(const float *weights, int first, int last, const float *in,
                                   int64_t stride, int64_t count, float *restrict out)
{
    enum {
        LANES = 32 /* their sums stay in registers */
    };

    for (int64_t start = 0; start < count && count >= LANES; start += LANES) {
        const int64_t i = min_int64(start, count - LANES);
        float sums[LANES] = {0};

        for (int k = first; k <= last; k++) {
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] += weights[k] * in[i + k * stride + lane];
        }
        memcpy(out + i, sums, sizeof sums);
    }
    for (int64_t i = 0; i < count && count < LANES; i++) {
        out[i] = 0;
        for (int k = first; k <= last; k++)
            out[i] += weights[k] * in[i + k * stride];
    }
}

VECTOR_CLONES static void add_tap(float weight, const float *in, int64_t count, float *restrict out)
{
    for (int64_t i = 0; i < count; i++)
        out[i] += weight * in[i];
}

/* Makes slice `index` of `size` slices, each of `stride` voxels. */
static void smooth_slice(struct filter_taps taps, int index, int size, int64_t stride,
                         const float *in, float *out)
{
    sum_taps(taps.weights, -min_int(taps.radius, index), min_int(taps.radius, size - 1 - index),
             in + index * stride, stride, stride, out);
    for (int k = index + 1; k <= taps.radius; k++)
        add_tap(taps.weights[k], in + filter_mirror(index - k, size) * stride, stride, out);
    for (int k = size - index; k <= taps.radius; k++)
        add_tap(taps.weights[k], in + filter_mirror(index + k, size) * stride, stride, out);
}

static void apply_on_cpu(const struct filter *filter, const float *in, float *out)
{
    const int *size = filter->grid.size;
    const int64_t plane = (int64_t)size[1] * size[2];
    const struct filter_taps z = filter->taps[2];

#pragma omp parallel
    {
        float padded_row[3 * FILTER_MAX_PLANES];
        float *row = padded_row + z.radius;

#pragma omp for
        for (int x = 0; x < size[0]; x++)
            smooth_slice(filter->taps[0], x, size[0], plane, in, filter->scratch + x * plane);
#pragma omp for
        for (int x = 0; x < size[0]; x++) {
            for (int y = 0; y < size[1]; y++) {
                smooth_slice(filter->taps[1], y, size[1], size[2], filter->scratch + x * plane,
                             row);
                for (int k = 0; k < z.radius; k++) {
                    row[-1 - k] = row[k];
                    row[size[2] + k] = row[size[2] - 1 - k];
                }
                sum_taps(z.weights, -z.radius, z.radius, row, 1, size[2],
                         out + grid_index(&filter->grid, x, y, 0));
            }
        }
    }
}

int filter_apply(struct filter *filter, const float *in, float *out, struct error *err)
{
    if (BACKEND_IS_CUDA(filter->pool.backend))
        return filter_apply_cuda(&filter->grid, filter->taps, in, filter->scratch, out, err);
    apply_on_cpu(filter, in, out);
    return 0;
}
