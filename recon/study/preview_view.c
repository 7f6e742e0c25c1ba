/* The planes, the extent and the greys of a volume's preview. */
#include "recon/study/display.h"

#include "core/sort.h"

#include <string.h>

enum {
    SAMPLES = 1 << 15
};

/* A prime step visits the voxels evenly, whatever the sizes. */
static int64_t sample_index(int64_t voxels, int n)
{
    return (int64_t)n * 2654435761 % voxels;
}

static int sort_samples(const float *values, int64_t voxels, float sorted[SAMPLES])
{
    const int count = (int)min_int64(SAMPLES, voxels);

    for (int n = 0; n < count; n++)
        sorted[n] = values[sample_index(voxels, n)];
    sort_floats(sorted, count);
    return count;
}

static float quantile_of_sorted(const float *sorted, int64_t count, double share)
{
    double total = 0, below = 0;
    int64_t n = 0;

    for (int64_t i = 0; i < count; i++)
        total += fmaxf(sorted[i], 0);
    for (; n < count - 1 && below + sorted[n] <= share * total; n++)
        below += fmaxf(sorted[n], 0);
    return sorted[n];
}

float activity_quantile(const float *values, int64_t count, double share)
{
    float sorted[SAMPLES];

    return quantile_of_sorted(sorted, sort_samples(values, count, sorted), share);
}

/* The lowest quarter of the activity is in ordinary tissue, unless an organ has taken up three
 * quarters. Five times that level is about the clinic's window of SUV 0 to 5. */
struct grey_scale grey_scale_choose(const float *sorted, int64_t count)
{
    const float top = sorted[count - 1 - count / 1000], low = sorted[count / 10];
    const bool has_air_in_hu = low < -0.25f * fabsf(top);
    const float black = has_air_in_hu ? low : 0;
    const float white =
        has_air_in_hu ? top : fminf(top, 5 * quantile_of_sorted(sorted, count, 0.25));

    return (struct grey_scale){black, white > black ? white : sorted[count - 1]};
}

void volume_average_frames(const struct volume *volume, const double *weights, float *mean)
{
    const int64_t voxels = volume_voxels(volume), piece = 4096;
    double total = 0;

    for (int frame = 0; frame < volume->frames; frame++)
        total += weights ? weights[frame] : 1;
#pragma omp parallel for
    for (int64_t first = 0; first < voxels; first += piece) {
        const int64_t end = min_int64(first + piece, voxels);

        memset(mean + first, 0, (size_t)(end - first) * sizeof *mean);
        for (int frame = 0; frame < volume->frames; frame++) {
            const float share = (float)((weights ? weights[frame] : 1) / total);

            for (int64_t i = first; i < end; i++)
                mean[i] += share * volume->values[frame * voxels + i];
        }
    }
}

static float find_maximum(const struct volume *volume)
{
    float maximum = -INFINITY;

#pragma omp parallel for simd reduction(max : maximum)
    for (int64_t i = 0; i < volume_voxels(volume); i++)
        maximum = volume->values[i] > maximum ? volume->values[i] : maximum;
    return maximum;
}

/* Cuts through the middle of what is bright. Crops to that and to the outline, with a margin. */
static void place_view(const struct volume *volume, const uint8_t *outline,
                       struct preview_view *view)
{
    const struct grey_scale scale = view->scale;
    const int count = (int)min_int64(8 * (int64_t)SAMPLES, volume_voxels(volume));
    double weight = 0, moment[3] = {0};
    int first[3] = {INT32_MAX, INT32_MAX, INT32_MAX}, last[3] = {0};

    for (int n = 0; n < count; n++) {
        int64_t index = sample_index(volume_voxels(volume), n);
        const double level =
            fmin(fmax((volume->values[index] - scale.black) / (scale.white - scale.black), 0), 1);
        const bool is_shown = level > 0.1 || (outline && outline[index]);

        weight += level * level;
        for (int axis = 0; axis < 3 && (is_shown || level > 0); index /= volume->size[axis++]) {
            const int place = (int)(index % volume->size[axis]);

            moment[axis] += level * level * place;
            first[axis] = is_shown ? min_int(first[axis], place) : first[axis];
            last[axis] = is_shown ? max_int(last[axis], place) : last[axis];
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        const int size = volume->size[axis], margin = 4 + size / 25;
        const bool is_empty = first[axis] > last[axis];

        view->cut[axis] = weight > 0 ? (int)lround(moment[axis] / weight) : size / 2;
        view->first[axis] = is_empty ? 0 : max_int(0, first[axis] - margin);
        view->last[axis] = is_empty ? size - 1 : min_int(size - 1, last[axis] + margin);
    }
}

struct preview_view preview_choose(const struct volume *volume, const uint8_t *outline)
{
    float sorted[SAMPLES];
    const int count = sort_samples(volume->values, volume_voxels(volume), sorted);
    struct preview_view view = {.scale = grey_scale_choose(sorted, count),
                                .maximum = find_maximum(volume)};
    struct grey_scale *scale = &view.scale;

    /* The samples may miss a point source, and a flat image has no range at all. */
    if (!(scale->white - scale->black > 1e-3f * (view.maximum - scale->black)))
        scale->white = view.maximum > scale->black ? view.maximum : scale->black + 1;
    view.projection_scale = (struct grey_scale){
        scale->black, fmaxf(scale->white, fminf(view.maximum, 2 * scale->white))};
    place_view(volume, outline, &view);
    return view;
}

int preview_cut(const struct volume *volume, const uint8_t *mask, const struct preview_view *view,
                const int axes[2], bool is_projection, struct pool *pool, struct slice *slice,
                struct error *err)
{
    const int64_t strides[3] = {1, volume->size[0], (int64_t)volume->size[0] * volume->size[1]};
    const int across = 3 - axes[0] - axes[1];
    const int near = is_projection ? view->first[across] : view->cut[across];
    const int far = is_projection ? view->last[across] : view->cut[across];
    int64_t corner = 0, steps[2];
    int counts[2];

    for (int n = 0; n < 2; n++) {
        const int axis = axes[n];
        const bool falls = volume->affine[axis][axis] < 0;

        corner += (falls ? view->first[axis] : view->last[axis]) * strides[axis];
        steps[n] = falls ? strides[axis] : -strides[axis];
        counts[n] = view->last[axis] - view->first[axis] + 1;
    }

    float *values = pool_host(pool, (int64_t)counts[0] * counts[1], sizeof *values, err);
    if (!values)
        return -1;
    for (int64_t row = 0; row < counts[1]; row++)
        for (int depth = near; depth <= far; depth++)
            for (int column = 0; column < counts[0]; column++) {
                const int64_t i =
                    corner + row * steps[1] + column * steps[0] + depth * strides[across];
                const float value = mask ? (float)mask[i] : volume->values[i];
                float *shown = &values[row * counts[0] + column];

                *shown = depth == near || value > *shown ? value : *shown;
            }
    *slice = (struct slice){counts[0], counts[1], counts[0] * volume_voxel_mm(volume, axes[0]),
                            counts[1] * volume_voxel_mm(volume, axes[1]), values};
    return 0;
}
