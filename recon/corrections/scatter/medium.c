#include "recon/corrections/scatter/medium.h"

#include "core/resample.h"
#include "recon/corrections/attenuation.h"

/* A voxel above this is matter. Lung is above it. */
static const float matter_per_cm = 0.015f;
/* A voxel above this scatters. The noise of a CT's air is below it. */
static const float scatterer_per_cm = 0.004f;

/* These are shares of the detectors' radius. The medium ends at the bore, since no patient lies
 * outside it. Along the axis it ends one overhang beyond the detectors, since few photons that
 * scatter further out return with enough energy. */
static const double bore_share = 0.9, overhang_share = 0.25, least_voxel_share = 1.0 / 64;

enum {
    MARGIN_VOXELS = 3
};

struct extent {
    double low_mm[3], high_mm[3], volume_mm3;
};

static bool in_bore(const float xyz_mm[3], double radius_mm, double half_length_mm)
{
    return xyz_mm[0] * xyz_mm[0] + xyz_mm[1] * xyz_mm[1] <
               bore_share * bore_share * radius_mm * radius_mm &&
           fabsf(xyz_mm[2]) < half_length_mm + overhang_share * radius_mm;
}

static void add_extent(const struct mu_map *map, double radius_mm, double half_length_mm,
                       struct extent *extent)
{
    const struct grid *grid = &map->grid;
    const float *size_mm = grid->voxel_mm;
    const struct plane_span near =
        mu_map_planes_within(map, half_length_mm + overhang_share * radius_mm);
    const struct grid walked = {.size = {grid->size[0], grid->size[1], near.end - near.first}};

    for (int64_t i = 0; i < grid_voxels(&walked); i++) {
        float xyz_mm[3];
        int voxel[3];

        grid_voxel(&walked, i, voxel);
        voxel[2] += near.first;
        if (map->mu_per_cm[grid_index(grid, voxel[0], voxel[1], voxel[2])] < matter_per_cm)
            continue;
        for (int axis = 0; axis < 3; axis++)
            xyz_mm[axis] = grid_position_mm(grid, axis, voxel[axis]);
        if (!in_bore(xyz_mm, radius_mm, half_length_mm))
            continue;
        extent->volume_mm3 += size_mm[0] * size_mm[1] * size_mm[2];
        for (int axis = 0; axis < 3; axis++) {
            extent->low_mm[axis] = fmin(extent->low_mm[axis], xyz_mm[axis] - size_mm[axis] / 2);
            extent->high_mm[axis] = fmax(extent->high_mm[axis], xyz_mm[axis] + size_mm[axis] / 2);
        }
    }
}

/* Every size is even. */
static struct grid enclosing_grid(const struct extent *extent, double voxel_mm)
{
    struct grid grid;

    for (int axis = 0; axis < 3; axis++) {
        const double low_mm = extent->low_mm[axis], high_mm = extent->high_mm[axis];

        grid.size[axis] = 2 * ((int)ceil((high_mm - low_mm) / voxel_mm / 2) + MARGIN_VOXELS);
        grid.voxel_mm[axis] = (float)voxel_mm;
        grid.origin_mm[axis] = (float)((low_mm + high_mm - (grid.size[axis] - 1) * voxel_mm) / 2);
    }
    return grid;
}

static int add_resampled(const struct mu_map *map, struct scatter_medium *medium, float *scratch,
                         struct error *err)
{
    const struct affine_image source = affine_image_of_grid(&map->grid, map->mu_per_cm);

    if (resample(&source, &medium->grid, RESAMPLE_LINEAR, scratch, NULL, err))
        return -1;
    for (int64_t i = 0; i < grid_voxels(&medium->grid); i++)
        medium->mu_per_cm[i] += fmaxf(scratch[i], 0);
    return 0;
}

static struct scatter_point point_of_cell(const struct scatter_medium *medium, const int cell[3])
{
    const struct grid *grid = &medium->grid;
    struct scatter_point point = {{0}, 0};
    float sum_per_cm = 0;

    for (int n = 0; n < 8; n++) {
        const int voxel[3] = {2 * cell[0] + n / 4, 2 * cell[1] + n / 2 % 2, 2 * cell[2] + n % 2};
        const float mu_per_cm = medium->mu_per_cm[grid_index(grid, voxel[0], voxel[1], voxel[2])];

        sum_per_cm += mu_per_cm;
        for (int axis = 0; axis < 3; axis++)
            point.position_mm[axis] += mu_per_cm * grid_position_mm(grid, axis, voxel[axis]);
    }
    if (sum_per_cm < 8 * scatterer_per_cm)
        return point;
    for (int axis = 0; axis < 3; axis++)
        point.position_mm[axis] /= sum_per_cm;
    point.cross_section_mm2 = 0.1f * sum_per_cm * powf(grid->voxel_mm[0], 3);
    return point;
}

static void list_points(struct scatter_medium *medium, double radius_mm, double half_length_mm)
{
    const int *size = medium->grid.size;
    const struct grid cells = {.size = {size[0] / 2, size[1] / 2, size[2] / 2}};

    for (int64_t i = 0; i < grid_voxels(&cells); i++) {
        int cell[3];

        grid_voxel(&cells, i, cell);
        const struct scatter_point point = point_of_cell(medium, cell);
        if (point.cross_section_mm2 > 0 && in_bore(point.position_mm, radius_mm, half_length_mm))
            medium->points[medium->point_count++] = point;
    }
}

/* Sets a box of voxels around the given one. */
static void mark_around(const struct grid *grid, const int voxel[3], int reach_xy, int reach_z,
                        float *out)
{
    for (int x = voxel[0] - reach_xy; x <= voxel[0] + reach_xy; x++)
        for (int y = voxel[1] - reach_xy; y <= voxel[1] + reach_xy; y++)
            for (int z = voxel[2] - reach_z; z <= voxel[2] + reach_z; z++)
                if (x >= 0 && x < grid->size[0] && y >= 0 && y < grid->size[1] && z >= 0 &&
                    z < grid->size[2])
                    out[grid_index(grid, x, y, z)] = 1;
}

static bool is_surrounded(const struct scatter_medium *medium, const int voxel[3])
{
    const struct grid *grid = &medium->grid;

    for (int x = voxel[0] - 1; x <= voxel[0] + 1; x++)
        for (int y = voxel[1] - 1; y <= voxel[1] + 1; y++)
            if (x < 0 || x >= grid->size[0] || y < 0 || y >= grid->size[1] ||
                medium->mu_per_cm[grid_index(grid, x, y, voxel[2])] < matter_per_cm)
                return false;
    return true;
}

/* Finds the body's outline. A morphological opening removes the thin shells of beds and coils,
 * which hold no activity. The outline then grows by one voxel, which keeps the blurred edge of the
 * trues out of the tails. */
static void find_body(struct scatter_medium *medium)
{
    for (int64_t i = 0; i < grid_voxels(&medium->grid); i++) {
        int voxel[3];

        grid_voxel(&medium->grid, i, voxel);
        if (is_surrounded(medium, voxel)) {
            mark_around(&medium->grid, voxel, 2, 1, medium->body);
            medium->has_body = true;
        }
    }
}

int scatter_medium_build(const struct mu_map *maps, int map_count, double radius_mm,
                         double half_length_mm, int points, struct pool *pool,
                         struct scatter_medium *medium, struct error *err)
{
    struct extent extent = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, 0};

    for (int n = 0; n < map_count; n++)
        add_extent(&maps[n], radius_mm, half_length_mm, &extent);
    if (extent.volume_mm3 == 0)
        extent = (struct extent){{0}, {0}, 0};
    const double voxel_mm =
        fmax(cbrt(extent.volume_mm3 / points) / 2, least_voxel_share * radius_mm);
    *medium = (struct scatter_medium){.grid = enclosing_grid(&extent, voxel_mm)};

    const int64_t voxels = grid_voxels(&medium->grid);
    float *scratch = pool_host(pool, voxels, sizeof *scratch, err);
    medium->mu_per_cm = pool_host(pool, voxels, sizeof *medium->mu_per_cm, err);
    medium->body = pool_host(pool, voxels, sizeof *medium->body, err);
    medium->points = pool_host(pool, voxels / 8, sizeof *medium->points, err);
    if (pool->failed)
        return -1;
    for (int n = 0; n < map_count; n++)
        if (add_resampled(&maps[n], medium, scratch, err))
            return -1;
    list_points(medium, radius_mm, half_length_mm);
    find_body(medium);
    return 0;
}
