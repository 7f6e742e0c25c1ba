#include "tests/bench/morton_events.h"

enum {
    MORTON_BITS = 7, /* for each axis */
    MORTON_KEYS = 2 << 3 * MORTON_BITS,
};

/* The dominant axis, then a Morton curve through the TOF centres, in cells of two voxels. */
static int morton_key(const struct event_projector_options *options, const float *crystal_mm,
                      struct event event)
{
    const float *a = crystal_mm + (int64_t)3 * event.crystal[0],
                *b = crystal_mm + (int64_t)3 * event.crystal[1];
    const float along[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    const float share = (float)event.tof_bin * options->tof.bin_mm /
                        sqrtf(along[0] * along[0] + along[1] * along[1] + along[2] * along[2]);
    int key = fabsf(along[1]) >= fabsf(along[0]) ? MORTON_KEYS / 2 : 0;

    for (int axis = 0; axis < 3; axis++) {
        const float centre_mm = (a[axis] + b[axis]) / 2 + share * along[axis];
        const int cell =
            (int)(centre_mm / (2 * options->grid.voxel_mm[axis]) + (1 << MORTON_BITS) / 2.0f);
        for (int bit = 0; bit < MORTON_BITS; bit++)
            key |= (cell >> bit & 1) << (3 * bit + 2 - axis);
    }
    return key;
}

struct event *morton_sorted_events(struct bench *bench,
                                   const struct event_projector_options *options,
                                   const float *crystal_mm, const struct event *events,
                                   int64_t count)
{
    int32_t *next = pool_host(&bench->pool, MORTON_KEYS + 1, sizeof *next, &bench->err);
    int32_t *keys = pool_host(&bench->pool, count, sizeof *keys, &bench->err);
    struct event *sorted = pool_host(&bench->pool, count, sizeof *sorted, &bench->err);

    if (!sorted)
        return NULL;
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        keys[i] = morton_key(options, crystal_mm, events[i]);
    for (int64_t i = 0; i < count; i++)
        next[keys[i] + 1]++;
    for (int key = 0; key < MORTON_KEYS; key++)
        next[key + 1] += next[key];
    for (int64_t i = 0; i < count; i++)
        sorted[next[keys[i]]++] = events[i];
    return sorted;
}
