#include "recon/motion/head.h"

#include "core/pool.h"
#include "core/sort.h"

#include <string.h>

/* Noise is averaged over cells of about this size. */
static const double cell_mm = 12;
/* A cell is in the body if it holds this share of the body's level. */
static const double body_share = 0.25;

struct cells {
    struct grid grid;
    float *values;
    double threshold;
};

static int sum_cells(const struct grid *grid, const float *values, struct pool *pool,
                     struct cells *cells, struct error *err)
{
    int step[3];

    for (int axis = 0; axis < 3; axis++) {
        step[axis] =
            min_int(max_int(1, (int)lround(cell_mm / grid->voxel_mm[axis])), grid->size[axis]);
        cells->grid.size[axis] = (int)divide_up(grid->size[axis], step[axis]);
        cells->grid.voxel_mm[axis] = (float)step[axis] * grid->voxel_mm[axis];
        cells->grid.origin_mm[axis] =
            grid->origin_mm[axis] + 0.5f * (float)(step[axis] - 1) * grid->voxel_mm[axis];
    }
    cells->values = pool_host(pool, grid_voxels(&cells->grid), sizeof *cells->values, err);
    if (!cells->values)
        return -1;
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++) {
            const float *from = values + grid_index(grid, x, y, 0);
            float *to = cells->values + grid_index(&cells->grid, x / step[0], y / step[1], 0);

            for (int z = 0; z < grid->size[2]; z++)
                to[z / step[2]] += from[z] > 0 ? from[z] : 0;
        }
    return 0;
}

/* Scatter and randoms fill the air with a haze. Nearly half of any volume around a head is air. */
static int remove_haze(struct cells *cells, struct pool *pool, struct error *err)
{
    const int64_t count = grid_voxels(&cells->grid);
    float *sorted = pool_host(pool, count, sizeof *sorted, err);

    if (!sorted)
        return -1;
    memcpy(sorted, cells->values, (size_t)count * sizeof *sorted);
    sort_floats(sorted, count);
    for (int64_t i = 0; i < count; i++)
        cells->values[i] = fmaxf(cells->values[i] - 3 * sorted[count * 2 / 5], 0);
    return 0;
}

/* The cells count by the root of their values, so that a bladder does not set the level. */
static double body_level(const struct cells *cells)
{
    double sum = 0, roots = 0;

    for (int64_t i = 0; i < grid_voxels(&cells->grid); i++) {
        sum += cells->values[i];
        roots += sqrtf(cells->values[i]);
    }
    return roots > 0 ? sum / roots * (sum / roots) : 0;
}

static bool is_body(const struct cells *cells, int x, int y, int z)
{
    const struct grid *grid = &cells->grid;

    return x >= 0 && x < grid->size[0] && y >= 0 && y < grid->size[1] &&
           cells->values[grid_index(grid, x, y, z)] > cells->threshold;
}

/* A speck of noise, or the thin shell of a bed, has no body on all sides. */
static bool is_deep(const struct cells *cells, const int cell[3])
{
    for (int n = 0; n < 9; n++)
        if (!is_body(cells, cell[0] + n / 3 - 1, cell[1] + n % 3 - 1, cell[2]))
            return false;
    return true;
}

/* Over the deep cells between two heights. Returns false if there are none. */
static bool measure(const struct cells *cells, double low_mm, double high_mm, struct head_box *head)
{
    const struct grid *grid = &cells->grid;
    struct head_box box = {.low_mm = {INFINITY, INFINITY, INFINITY},
                           .high_mm = {-INFINITY, -INFINITY, -INFINITY}};
    double mass = 0;

    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int cell[3];

        grid_voxel(grid, i, cell);

        const double z_mm = grid_position_mm(grid, 2, cell[2]);
        if (z_mm < low_mm || z_mm > high_mm || !is_deep(cells, cell))
            continue;
        mass += cells->values[i];
        for (int axis = 0; axis < 3; axis++) {
            const double place_mm = grid_position_mm(grid, axis, cell[axis]);
            const double half_mm = (axis < 2 ? 1.5 : 0.5) * grid->voxel_mm[axis];

            box.low_mm[axis] = fmin(box.low_mm[axis], place_mm - half_mm);
            box.high_mm[axis] = fmax(box.high_mm[axis], place_mm + half_mm);
            box.centre_mm[axis] += cells->values[i] * place_mm;
        }
    }
    for (int axis = 0; axis < 3 && mass > 0; axis++)
        box.centre_mm[axis] /= mass;
    if (mass > 0)
        *head = box;
    return mass > 0;
}

int head_locate(const struct grid *grid, const float *values, int crown_side, struct head_box *head,
                struct error *err)
{
    struct pool pool = {0};
    struct cells cells;

    for (int axis = 0; axis < 3; axis++) {
        head->low_mm[axis] = grid->origin_mm[axis];
        head->high_mm[axis] = grid_position_mm(grid, axis, grid->size[axis] - 1);
        head->centre_mm[axis] = (head->low_mm[axis] + head->high_mm[axis]) / 2;
    }
    if (sum_cells(grid, values, &pool, &cells, err) || remove_haze(&cells, &pool, err)) {
        pool_release(&pool);
        return -1;
    }
    cells.threshold = body_share * body_level(&cells);
    if (measure(&cells, -INFINITY, INFINITY, head)) {
        const double crown_mm = crown_side > 0 ? head->high_mm[2] : head->low_mm[2];

        measure(&cells, crown_mm - HEAD_LENGTH_MM, crown_mm + HEAD_LENGTH_MM, head);
    }
    pool_release(&pool);
    return 0;
}
