/* Cutting a CT problem to fit a device. */
#pragma once

#include "projectors/ct/cone.h"

/* A tenth is left for what the allocator rounds up. */
static inline int64_t sections_budget_bytes(const struct backend *backend)
{
    return backend_available_bytes(backend) / 10 * 9;
}

/* How many of `total` items fit in a budget: all, or a multiple of `step`. If not even one step
 * fits, it is the allocation that says so, with its figures. */
static inline int sections_fitting(int64_t budget_bytes, int64_t item_bytes, int total, int step)
{
    const int64_t fitting = budget_bytes / item_bytes;

    return fitting >= total ? total : min_int(total, (int)max_int64(step, fitting / step * step));
}

/* The piece that starts at `first`. */
static inline struct ct_range sections_piece(int first, int most, int total)
{
    return (struct ct_range){first, min_int(most, total - first)};
}

static inline struct grid sections_grid(const struct grid *grid, int axis, struct ct_range section)
{
    struct grid part = *grid;

    part.origin_mm[axis] = grid_position_mm(grid, axis, section.first);
    part.size[axis] = section.count;
    return part;
}
