#include "recon/corrections/scatter/medium.h"

#include "core/resample.h"

#include <string.h>

/* The noise of a CT's air is below this. */
static const float least_per_cm = 0.002f;

/* Shares of the detectors' radius. No patient lies beyond the bore, and a map covers the rings if
 * it falls short of them by less than the slack. */
static const double voxel_share = 1.0 / 64, bore_share = 0.95, slack_share = 0.03;

struct grid scatter_medium_bounds(struct detector_cylinder cylinder)
{
    const double voxel_mm = voxel_share * cylinder.radius_mm;
    const int side = 2 * (int)ceil(bore_share / voxel_share);
    const int planes =
        2 * (int)ceil((cylinder.half_length_mm + SCATTER_OVERHANG * cylinder.radius_mm) / voxel_mm);
    struct grid grid = {
        {side, side, planes}, {(float)voxel_mm, (float)voxel_mm, (float)voxel_mm}, {0}};

    grid_centre(&grid);
    return grid;
}

struct sum {
    struct grid grid;
    float *mu_per_cm, *scratch;
};

static int add_map(const struct sum *sum, const struct mu_map *map, struct error *err)
{
    const struct affine_image source = affine_image_of_grid(&map->grid, map->mu_per_cm);

    if (resample(&source, &sum->grid, RESAMPLE_LINEAR, sum->scratch, NULL, err))
        return -1;
    for (int64_t i = 0; i < grid_voxels(&sum->grid); i++)
        sum->mu_per_cm[i] += sum->scratch[i];
    return 0;
}

/* Adds the map's last slice in a direction along z, drawn out to the end of the grid. */
static int carry_on(const struct sum *sum, const struct mu_map *map, int direction,
                    struct detector_cylinder cylinder, struct pool *pool, struct error *err)
{
    const struct grid *grid = &map->grid;
    const int last = direction > 0 ? grid->size[2] - 1 : 0;
    const float reach_mm =
        (float)direction * grid_position_mm(grid, 2, last) + grid->voxel_mm[2] / 2;
    const float length_mm = sum->grid.voxel_mm[2] - sum->grid.origin_mm[2] - reach_mm;
    struct mu_map rest = *map;

    if (reach_mm < cylinder.half_length_mm - slack_share * cylinder.radius_mm ||
        length_mm < sum->grid.voxel_mm[2])
        return 0;
    rest.grid.size[2] = 1;
    rest.grid.voxel_mm[2] = length_mm;
    rest.grid.origin_mm[2] = (float)direction * (reach_mm + length_mm / 2);

    float *slice = pool_host(pool, grid_voxels(&rest.grid), sizeof *slice, err);
    if (!slice)
        return -1;
    for (int64_t i = 0; i < grid_voxels(&rest.grid); i++)
        slice[i] = map->mu_per_cm[i * grid->size[2] + last];
    rest.mu_per_cm = slice;
    return add_map(sum, &rest, err);
}

/* Clears what is not matter in the bore, and gives the box around the rest. */
static void find_matter(const struct sum *sum, double bore_mm, int low[3], int high[3])
{
    const struct grid *grid = &sum->grid;

    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++) {
            const bool in_bore =
                hypotf(grid_position_mm(grid, 0, x), grid_position_mm(grid, 1, y)) < bore_mm;
            float *column = sum->mu_per_cm + grid_index(grid, x, y, 0);

            for (int z = 0; z < grid->size[2]; z++) {
                const int voxel[3] = {x, y, z};

                if (!in_bore || !(column[z] > least_per_cm))
                    column[z] = 0;
                for (int axis = 0; axis < 3 && column[z] > 0; axis++) {
                    low[axis] = min_int(low[axis], voxel[axis]);
                    high[axis] = max_int(high[axis], voxel[axis] + 1);
                }
            }
        }
}

static int crop(const struct sum *sum, double bore_mm, struct pool *pool, struct mu_map *medium,
                struct error *err)
{
    struct grid *grid = &medium->grid;
    int low[3], high[3] = {0, 0, 0};

    *grid = sum->grid;
    memcpy(low, grid->size, sizeof low);
    find_matter(sum, bore_mm, low, high);
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = min_int(low[axis], high[axis]);
        grid->size[axis] = max_int(1, high[axis] - low[axis]);
        grid->origin_mm[axis] = grid_position_mm(&sum->grid, axis, low[axis]);
    }

    float *values = pool_host(pool, grid_voxels(grid), sizeof *values, err);
    if (!values)
        return -1;
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++)
            memcpy(values + grid_index(grid, x, y, 0),
                   sum->mu_per_cm + grid_index(&sum->grid, low[0] + x, low[1] + y, low[2]),
                   (size_t)grid->size[2] * sizeof *values);
    medium->mu_per_cm = values;
    return 0;
}

int scatter_medium_build(const struct mu_map *maps, int map_count,
                         struct detector_cylinder cylinder, bool carries_on, struct pool *pool,
                         struct mu_map *medium, struct error *err)
{
    struct pool scratch = {0};
    struct sum sum = {.grid = scatter_medium_bounds(cylinder)};

    sum.mu_per_cm = pool_host(&scratch, grid_voxels(&sum.grid), sizeof(float), err);
    sum.scratch = pool_host(&scratch, grid_voxels(&sum.grid), sizeof(float), err);

    bool failed = scratch.failed;
    for (int n = 0; n < map_count && !failed; n++) {
        const struct mu_map map = {grid_in_cylinder(cylinder, maps[n].grid), maps[n].mu_per_cm};

        failed = add_map(&sum, &map, err) ||
                 (carries_on && (carry_on(&sum, &map, -1, cylinder, &scratch, err) ||
                                 carry_on(&sum, &map, 1, cylinder, &scratch, err)));
    }
    failed = failed || crop(&sum, bore_share * cylinder.radius_mm, pool, medium, err);
    pool_release(&scratch);
    return failed ? -1 : 0;
}
