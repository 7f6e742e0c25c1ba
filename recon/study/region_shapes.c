#include "recon/study/region_shapes.h"

#include "core/vectorise.h"

#include <string.h>

enum {
    DEPTH_STEPS = 4 * REGION_MARGIN_MM,
    SAMPLES = 12, /* along each side of a voxel */
};

/* One pass of a distance transform: afterwards the squared depths also count steps along `axis`.
 * The image's end is an edge too, unless the image is only a slab. */
static void deepen_along(const struct volume *volume, int axis, const float *from, float *to)
{
    const int64_t strides[3] = {1, volume->size[0], (int64_t)volume->size[0] * volume->size[1]};
    const int size = volume->size[axis];
    const float step_mm = (float)volume_voxel_mm(volume, axis);
    const float beyond = (float)size * step_mm > 4 * REGION_MARGIN_MM ? 0 : INFINITY;

#pragma omp parallel for schedule(static, 4096)
    for (int64_t i = 0; i < volume_voxels(volume); i++) {
        float least = from[i];

        for (int n = 1; (float)n * step_mm * (float)n * step_mm < least; n++) {
            const int place = (int)(i / strides[axis] % size);
            const float before = place - n >= 0 ? from[i - n * strides[axis]] : beyond;
            const float after = place + n < size ? from[i + n * strides[axis]] : beyond;

            least = fminf(least, fminf(before, after) + (float)n * step_mm * (float)n * step_mm);
        }
        to[i] = least;
    }
}

static int depth_step(float square_mm)
{
    return min_int(DEPTH_STEPS, (int)(sqrtf(square_mm) * DEPTH_STEPS / REGION_MARGIN_MM));
}

uint8_t *region_inside(const struct volume *volume, const struct region_map *map, int label,
                       struct pool *pool, struct error *err)
{
    const int64_t voxels = volume_voxels(volume);
    const int index = 1 + region_map_find(map, label);
    struct pool scratch = {0};
    float *first = pool_host(&scratch, 2 * voxels, sizeof *first, err);
    uint8_t *inside = first ? pool_host(pool, voxels, 1, err) : NULL;

    if (inside && index > 0) {
        float *depths = first + voxels;
        int64_t counts[DEPTH_STEPS + 1] = {0}, total = 0, kept = 0;
        int least = DEPTH_STEPS + 1;

#pragma omp parallel for
        for (int64_t i = 0; i < voxels; i++)
            first[i] = map->index[i] == index ? REGION_MARGIN_MM * REGION_MARGIN_MM : 0;
        deepen_along(volume, 0, first, depths);
        deepen_along(volume, 1, depths, first);
        deepen_along(volume, 2, first, depths);
#pragma omp parallel for reduction(+ : counts[:DEPTH_STEPS + 1], total)
        for (int64_t i = 0; i < voxels; i++) {
            counts[depth_step(depths[i])] += depths[i] > 0;
            total += depths[i] > 0;
        }
        while (least > 0 && (4 * kept < total || kept < 2))
            kept += counts[--least];
#pragma omp parallel for
        for (int64_t i = 0; i < voxels; i++)
            inside[i] = depths[i] > 0 && depth_step(depths[i]) >= least;
    }
    pool_release(&scratch);
    return inside;
}

struct sphere {
    int reach[3]; /* in voxels, from its middle */
    int64_t *offsets;
    float *weights; /* the voxels' shares of its volume */
    int count;
};

static int count_samples_within(const struct volume *volume, const int voxel[3], double radius_mm)
{
    double squares[3][SAMPLES];
    int count = 0;

    for (int axis = 0; axis < 3; axis++)
        for (int n = 0; n < SAMPLES; n++)
            squares[axis][n] =
                pow((voxel[axis] + (n + 0.5) / SAMPLES - 0.5) * volume_voxel_mm(volume, axis), 2);
    for (int k = 0; k < SAMPLES; k++)
        for (int j = 0; j < SAMPLES; j++)
            for (int i = 0; i < SAMPLES; i++)
                count += squares[0][i] + squares[1][j] + squares[2][k] < radius_mm * radius_mm;
    return count;
}

/* It has no voxels if it does not fit into the image. */
static int draw_sphere(const struct volume *volume, struct pool *pool, struct sphere *sphere,
                       struct error *err)
{
    const double radius_mm = cbrt(3 * 1000 / (4 * M_PI));
    int64_t box = 1, total = 0;

    *sphere = (struct sphere){0};
    for (int axis = 0; axis < 3; axis++) {
        const double reach = round(radius_mm / volume_voxel_mm(volume, axis));

        if (2 * reach >= volume->size[axis])
            return 0;
        sphere->reach[axis] = (int)reach;
        box *= 2 * sphere->reach[axis] + 1;
    }
    sphere->offsets = pool_host(pool, box, sizeof *sphere->offsets, err);
    sphere->weights = pool_host(pool, box, sizeof *sphere->weights, err);
    if (pool->failed)
        return -1;
    for (int64_t n = 0; n < box; n++) {
        int voxel[3];
        int64_t rest = n;

        for (int axis = 0; axis < 3; rest /= 2 * sphere->reach[axis++] + 1)
            voxel[axis] = (int)(rest % (2 * sphere->reach[axis] + 1)) - sphere->reach[axis];

        const int samples = box == 1 ? 1 : count_samples_within(volume, voxel, radius_mm);
        sphere->offsets[sphere->count] =
            ((int64_t)voxel[2] * volume->size[1] + voxel[1]) * volume->size[0] + voxel[0];
        sphere->weights[sphere->count] = (float)samples;
        sphere->count += samples > 0;
        total += samples;
    }
    for (int n = 0; n < sphere->count; n++)
        sphere->weights[n] /= (float)total;
    return 0;
}

/* Of `count` voxels in a row, whose spheres lie in the image. */
VECTOR_CLONES static void raise_peaks(const struct sphere *sphere, const float *image,
                                      const uint16_t *index, int count, double *peaks)
{
    enum {
        RUN = 32
    };

    for (int first = 0; first < count; first += RUN) {
        float means[RUN] = {0};

        while (first < count && !index[first])
            first++;

        const int length = min_int(RUN, count - first);
        for (int n = 0; n < sphere->count && length > 0; n++) {
            const float *row = image + first + sphere->offsets[n], weight = sphere->weights[n];

            for (int i = 0; i < length; i++)
                means[i] += weight * row[i];
        }
        for (int i = 0; i < length; i++)
            if (index[first + i] && !(peaks[index[first + i] - 1] >= means[i]))
                peaks[index[first + i] - 1] = means[i];
    }
}

int region_peaks(const struct volume *volume, const float *image, const struct region_map *map,
                 double *peaks, struct error *err)
{
    const int *size = volume->size;
    const int64_t count = map->count;
    struct pool pool = {0};
    struct sphere sphere;
    double *of_planes = pool_host(&pool, size[2] * count, sizeof *of_planes, err);

    if (!of_planes || draw_sphere(volume, &pool, &sphere, err)) {
        pool_release(&pool);
        return -1;
    }
    for (int64_t n = 0; n < size[2] * count; n++)
        of_planes[n] = NAN;
#pragma omp parallel for schedule(dynamic) if (sphere.count > 0)
    for (int k = sphere.reach[2]; k < size[2] - sphere.reach[2]; k++)
        for (int j = sphere.reach[1]; j < size[1] - sphere.reach[1] && sphere.count > 0; j++) {
            const int64_t first = ((int64_t)k * size[1] + j) * size[0] + sphere.reach[0];

            raise_peaks(&sphere, image + first, map->index + first, size[0] - 2 * sphere.reach[0],
                        of_planes + k * count);
        }
    for (int n = 0; n < count; n++) {
        peaks[n] = NAN;
        for (int k = 0; k < size[2]; k++)
            peaks[n] = fmax(peaks[n], of_planes[k * count + n]);
    }
    pool_release(&pool);
    return 0;
}
