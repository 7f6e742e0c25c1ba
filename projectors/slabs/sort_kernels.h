/* The loops before and after a sort: events to keys, and sorted events to lines. */
#ifndef PETRECON_PROJECTORS_SLABS_SORT_KERNELS_H
#define PETRECON_PROJECTORS_SLABS_SORT_KERNELS_H

#include "core/parallel.h"
#include "projectors/rays/event_line.h"
#include "projectors/slabs/layout.h"

PORTABLE bool slab_within_reach(const struct joseph_ray *ray, const struct tof_kernel *kernel,
                                float centre_mm, int plane)
{
    return fabsf(joseph_tof_mm(ray, plane) - centre_mm) < kernel->reach_mm;
}

/* The window holds just the planes to which joseph_tof_weight gives a weight. */
PORTABLE void slab_describe_event(const struct event_geometry *geometry, struct event event,
                                  struct slab_line *line, struct slab_window *window)
{
    struct joseph_ray ray = event_ray(geometry, event);
    const float centre_mm = event_centre_mm(geometry, event);

    if (geometry->tof.bins > 0) {
        const struct tof_kernel *kernel = &geometry->kernel;
        ray = joseph_within_reach(ray, kernel, centre_mm);
        ray.first += !slab_within_reach(&ray, kernel, centre_mm, ray.first);
        ray.last -= !slab_within_reach(&ray, kernel, centre_mm, ray.last);
    }
    const bool empty = ray.first > ray.last;
    const struct slab_line described = {ray.u.at_zero, ray.u.slope, ray.v.at_zero, ray.v.slope};
    *line = described;
    *window = slab_window_of(ray.middle + centre_mm / ray.tof_step_mm, ray.axis,
                             empty ? 1 : ray.first, empty ? 0 : ray.last);
}

/* In which of `parts` equal parts of the grid a position lies. */
PORTABLE int slab_part_of(const struct slab_across *across, float position, int parts)
{
    return joseph_clamp(position * (float)parts / (float)across->size, 0, parts - 1);
}

PORTABLE struct slab_key slab_key_of(const struct slab_layout *layout, struct slab_line line,
                                     struct slab_window window)
{
    const struct slab_across *across = layout->axes[slab_dominant(window)].across;
    const float middle = 0.5f * (float)(slab_first(window) + slab_last(window));
    struct slab_key key = {3, 0, {0, 0}, {0, 0}, 0, 0, 0};

    if (slab_first(window) > slab_last(window))
        return key;
    key.axis = slab_dominant(window);
    if (!slab_find_beam(&across[0], line.u_at_zero, line.u_slope, window, &key.slope[0],
                        &key.band[0]) ||
        !slab_find_beam(&across[1], line.v_at_zero, line.v_slope, window, &key.slope[1],
                        &key.band[1])) {
        key.loose = 1;
        key.slope[0] = key.band[0] = 0;
    }
    key.first_slab = slab_first(window) / SLAB_PLANES;
    key.last_slab = slab_last(window) / SLAB_PLANES;
    key.place = slab_part_of(&across[0], line.u_at_zero + middle * line.u_slope, 64) * 16 +
                slab_part_of(&across[1], line.v_at_zero + middle * line.v_slope, 16);
    return key;
}

/* One kernel serves before and after, so that both see a line rounded in the very same way. */
struct slab_describe_args {
    struct event_geometry geometry;
    struct slab_layout layout;
    const struct event *events;
    uint32_t *order;
    uint64_t *keys;          /* before the sort, it writes these and `order`; NULL after it */
    struct slab_batch batch; /* after the sort, it reads `order` and writes lines and windows */
};

PORTABLE void slab_describe_item(const struct slab_describe_args *args, int64_t i)
{
    struct slab_line line;
    struct slab_window window;

    slab_describe_event(&args->geometry, args->events[args->keys ? i : args->order[i]], &line,
                        &window);
    if (args->keys) {
        args->keys[i] = slab_key_pack(slab_key_of(&args->layout, line, window));
        args->order[i] = (uint32_t)i;
    } else {
        args->batch.lines[i] = line;
        args->batch.windows[i] = window;
    }
}
PARALLEL_FOR(slab_describe)

#endif
