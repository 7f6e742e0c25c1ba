#include "recon/study/display.h"

#include "core/sort.h"

#include <string.h>

static double position_mm(const struct volume *volume, int axis, double index)
{
    return volume->affine[axis][axis] * index + volume->affine[axis][3];
}

int slice_nearest_index(const struct volume *volume, int axis, double mm)
{
    const double index = (mm - volume->affine[axis][3]) / volume->affine[axis][axis];

    return (int)lround(fmin(fmax(index, 0), volume->size[axis] - 1));
}

/* How much of what is bright lies in one column (axis 0) or row (axis 1) of a plane. */
static double weigh_line(const struct volume *plane, struct grey_scale scale, int axis, int index)
{
    const int64_t stride[2] = {1, plane->size[0]};
    double sum = 0;

    for (int n = 0; n < plane->size[1 - axis]; n++) {
        const float value = plane->values[index * stride[axis] + n * stride[1 - axis]];
        const double level = fminf(fmaxf(value, scale.black), scale.white) - scale.black;

        sum += level * level;
    }
    return sum;
}

void slice_window_choose(const struct volume *plane, struct grey_scale scale,
                         struct slice_window *window)
{
    const double tail = 0.0005, margin = 0.1;

    *window = (struct slice_window){.z_mm = position_mm(plane, 2, 0), .chosen = true};
    for (int axis = 0; axis < 2; axis++) {
        const int size = plane->size[axis];
        int first = 0, last = size - 1;
        double total = 0, below = 0;

        for (int n = 0; n < size; n++)
            total += weigh_line(plane, scale, axis, n);
        for (int n = 0; n < size && total > 0; n++) {
            first = below <= tail * total ? n : first;
            last = below < (1 - tail) * total ? n : last;
            below += weigh_line(plane, scale, axis, n);
        }

        const double room = fmax(4, margin * (last - first));
        const double from_mm = position_mm(plane, axis, first - room);
        const double to_mm = position_mm(plane, axis, last + room);
        window->low_mm[axis] = fmin(from_mm, to_mm);
        window->high_mm[axis] = fmax(from_mm, to_mm);
    }
}

int slice_cut(const struct volume *plane, const struct slice_window *window, struct pool *pool,
              struct slice *slice, struct error *err)
{
    int first[2], step[2], count[2];

    for (int axis = 0; axis < 2; axis++) {
        const int last = slice_nearest_index(plane, axis, window->low_mm[axis]);

        first[axis] = slice_nearest_index(plane, axis, window->high_mm[axis]);
        step[axis] = last < first[axis] ? -1 : 1;
        count[axis] = (last - first[axis]) * step[axis] + 1;
    }

    float *values = pool_host(pool, (int64_t)count[0] * count[1], sizeof *values, err);
    if (!values)
        return -1;
    for (int64_t row = 0; row < count[1]; row++)
        for (int64_t column = 0; column < count[0]; column++)
            values[row * count[0] + column] =
                plane->values[(first[1] + row * step[1]) * plane->size[0] + first[0] +
                              column * step[0]];
    *slice = (struct slice){count[0], count[1], count[0] * fabs(plane->affine[0][0]),
                            count[1] * fabs(plane->affine[1][1]), values};
    return 0;
}

static struct grey_scale own_scale(const struct slice *slice, float *sorted)
{
    const int64_t count = (int64_t)slice->width * slice->height;

    memcpy(sorted, slice->values, (size_t)count * sizeof *sorted);
    sort_floats(sorted, count);
    return grey_scale_choose(sorted, count);
}

int slices_grey_scale(const struct slice *slices, int count, struct grey_scale *scale,
                      struct error *err)
{
    struct pool pool = {0};
    int64_t most = 0;
    int used = 0;

    for (int n = 0; n < count; n++)
        most = max_int64(most, (int64_t)slices[n].width * slices[n].height);
    float *blacks = pool_host(&pool, 2 * (int64_t)count + most, sizeof *blacks, err);
    if (!blacks)
        return -1;
    float *whites = blacks + count, *scratch = whites + count;
    for (int n = 0; n < count; n++) {
        const struct grey_scale own = own_scale(&slices[n], scratch);

        blacks[used] = own.black;
        whites[used] = own.white;
        used += own.white > own.black;
    }
    sort_floats(blacks, used);
    sort_floats(whites, used);
    *scale = used > 0 ? (struct grey_scale){blacks[used / 2], whites[used / 2]}
                      : (struct grey_scale){0, 1};
    pool_release(&pool);
    return 0;
}

void slice_to_greys(const struct slice *slice, struct grey_scale scale, uint8_t *pixels)
{
    for (int64_t i = 0; i < (int64_t)slice->width * slice->height; i++) {
        const float level = (slice->values[i] - scale.black) / (scale.white - scale.black);

        pixels[i] = (uint8_t)lrintf(255 * fminf(fmaxf(level, 0), 1));
    }
}
