#include "recon/study/map_ends.h"

#include "recon/study/survey.h"

#include <string.h>

/* Fat has 0.087 and lung about 0.03. */
static const float tissue_per_cm = 0.06f;

static struct map_end find_end(const struct affine_image *map, const double *areas, int side)
{
    const int slices = map->size[2], inward = side ? -1 : 1, outermost = side * (slices - 1);
    const double *row = map->to_scanner_mm[2];
    struct map_end end = {.slice = outermost};
    double largest = 0;

    for (int z = 0; z < slices; z++)
        largest = fmax(largest, areas[z]);
    if (largest == 0)
        return end;
    while (areas[end.slice] < 0.05 * largest)
        end.slice += inward;

    const int last = end.slice;
    const bool is_cut = last == outermost;
    const int next = max_int(0, min_int(slices - 1, end.slice + inward));
    /* Resampling may have mixed the last slice with the air beyond it. */
    if (areas[end.slice] < 0.9 * areas[next])
        end.slice = next;

    const int deeper = max_int(0, min_int(slices - 1, end.slice + inward * (int)ceil(10 / row[2])));
    if (is_cut)
        end.kind = MAP_END_CUT;
    else if (areas[end.slice] > fmax(0.8 * areas[deeper], 0.2 * largest))
        end.kind = MAP_END_PADDED;
    end.z_mm = row[3] + (row[0] * (map->size[0] - 1) + row[1] * (map->size[1] - 1)) / 2 +
               row[2] * (end.slice - inward / 2.0);
    end.air_mm = end.z_mm + row[2] * (last - end.slice);
    end.tilt_mm = (fabs(row[0]) * map->size[0] + fabs(row[1]) * map->size[1]) / 2;
    return end;
}

int map_find_ends(const struct affine_image *map, struct map_end ends[2], struct error *err)
{
    const int slices = map->size[2];
    struct pool pool = {0};
    double *areas = pool_host(&pool, slices, sizeof *areas, err);

    if (!areas)
        return -1;
    /* Every other row and column is plenty. A voxel counts by its share of tissue. */
    for (int x = 0; x < map->size[0]; x += 2)
        for (int y = 0; y < map->size[1]; y += 2) {
            const float *column = map->values + ((int64_t)x * map->size[1] + y) * slices;

            for (int z = 0; z < slices; z++)
                areas[z] += column[z] > tissue_per_cm / 3 ? column[z] : 0;
        }
    for (int side = 0; side < 2; side++)
        ends[side] = find_end(map, areas, side);
    pool_release(&pool);
    return 0;
}

/* Scatter alone gives a share of up to about 0.15. Air that follows the tissue may be real, as
 * beyond a phantom, so it takes more evidence. */
bool map_end_is_false(const struct map_end *end, double activity_share)
{
    if (end->kind == MAP_END_CUT)
        return isnan(activity_share) || activity_share > 0.15;
    return end->kind == MAP_END_PADDED && activity_share > 0.4;
}

int map_carry_on(struct affine_image *map, int side, const struct map_end *end, double z_mm,
                 struct pool *pool, struct error *err)
{
    const int slices = map->size[2], kept = side ? end->slice + 1 : slices - end->slice;
    const double more =
        ceil((fabs(z_mm - end->z_mm) + end->tilt_mm) / map->to_scanner_mm[2][2]) + 1;
    const int added = (int)fmin(more, 1 << 15), total = kept + added;
    const int64_t columns = (int64_t)map->size[0] * map->size[1];
    float *values = pool_host(pool, columns * total, sizeof *values, err);

    if (!values)
        return -1;
#pragma omp parallel for
    for (int64_t n = 0; n < columns; n++) {
        const float *from = map->values + n * slices;
        float *to = values + n * total;

        memcpy(to + (side ? 0 : added), from + (side ? 0 : end->slice), (size_t)kept * sizeof *to);
        for (int z = 0; z < added; z++)
            to[(side ? kept : 0) + z] = from[end->slice];
    }
    for (int row = 0; row < 3 && side == 0; row++)
        map->to_scanner_mm[row][3] += map->to_scanner_mm[row][2] * (end->slice - added);
    map->size[2] = total;
    map->values = values;
    return 0;
}

bool map_end_is_continued(const struct affine_image *map, int side, const struct map_end *end,
                          const struct mu_map *other)
{
    const double z_mm = end->air_mm + (side ? 1 : -1) * other->grid.voxel_mm[2];
    int64_t tissue = 0, continued = 0;

    for (int x = 0; x < map->size[0]; x++)
        for (int y = 0; y < map->size[1]; y++) {
            float at_mm[3] = {0, 0, (float)z_mm};

            if (map->values[((int64_t)x * map->size[1] + y) * map->size[2] + end->slice] <
                tissue_per_cm)
                continue;
            for (int axis = 0; axis < 2; axis++) {
                const double *row = map->to_scanner_mm[axis];

                at_mm[axis] = (float)(row[0] * x + row[1] * y + row[2] * end->slice + row[3]);
            }
            tissue++;
            continued += survey_map_value(other, at_mm) >= tissue_per_cm;
        }
    return 2 * continued > tissue;
}

/* For each place along the axis, the most tissue that any plane has across it. */
static void find_widths(const struct mu_map *map, int axis, int *counts, int *widths)
{
    const struct grid *grid = &map->grid;
    const int planes = grid->size[2];

#pragma omp parallel for
    for (int n = 0; n < grid->size[axis]; n++) {
        int *tissue = counts + (int64_t)n * planes;

        for (int across = 0; across < grid->size[1 - axis]; across++) {
            const float *column =
                map->mu_per_cm + grid_index(grid, axis ? across : n, axis ? n : across, 0);

            for (int z = 0; z < planes; z++)
                tissue[z] += column[z] >= tissue_per_cm;
        }
        for (int z = 0; z < planes; z++)
            widths[n] = max_int(widths[n], tissue[z]);
    }
}

int map_find_sides(const struct mu_map *map, int axis, struct map_side sides[2], struct error *err)
{
    const struct grid *grid = &map->grid;
    const int size = grid->size[axis];
    /* More than the section of a couch's shell. */
    const double least = 15 / (double)grid->voxel_mm[1 - axis];
    struct pool pool = {0};
    int *counts = pool_host(&pool, (int64_t)size * grid->size[2], sizeof *counts, err);
    int *widths = pool_host(&pool, size, sizeof *widths, err);
    int widest = 0;

    sides[0] = sides[1] = (struct map_side){0};
    if (pool.failed) {
        pool_release(&pool);
        return -1;
    }
    find_widths(map, axis, counts, widths);
    for (int n = 0; n < size; n++)
        widest = max_int(widest, widths[n]);
    for (int side = 0; side < 2 && widest > least; side++) {
        const int outermost = side * (size - 1);
        int n = outermost;

        while (widths[n] <= least)
            n += side ? -1 : 1;
        sides[side] =
            (struct map_side){grid_position_mm(grid, axis, n) + (side - 0.5) * grid->voxel_mm[axis],
                              n == outermost, widths[n] > 0.45 * widest};
    }
    pool_release(&pool);
    return 0;
}
