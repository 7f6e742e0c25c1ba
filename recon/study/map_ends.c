#include "recon/study/map_ends.h"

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

bool map_side_is_cut(const struct grid *grid, const float *mu_per_cm, int axis, int side)
{
    /* More than the section of a couch's shell. */
    const double least_width_mm = 15;
    int voxel[3], most = 0;

    voxel[axis] = side * (grid->size[axis] - 1);
    for (voxel[2] = 0; voxel[2] < grid->size[2]; voxel[2]++) {
        int tissue = 0;

        for (voxel[1 - axis] = 0; voxel[1 - axis] < grid->size[1 - axis]; voxel[1 - axis]++)
            tissue += mu_per_cm[grid_index(grid, voxel[0], voxel[1], voxel[2])] >= tissue_per_cm;
        most = max_int(most, tissue);
    }
    return most * (double)grid->voxel_mm[1 - axis] > least_width_mm;
}
