#include "tests/bench/brain_phantom.h"

#include "app/formats/volume.h"
#include "core/filter.h"
#include "core/placement.h"
#include "core/resample.h"

#include <stdio.h>
#include <string.h>

/* Probabilities times 255. */
static float *read_tissue(const char *folder, const char *name, const struct grid *grid,
                          struct pool *pool, struct error *err)
{
    const struct placement placement = {.scanner_centre_mm = {0, -17, 5}};
    char path[PATH_MAX];
    struct volume volume;

    snprintf(path, sizeof path, "%s/%s_2mm.nii.gz", folder, name);
    if (volume_read(path, &volume, err))
        return NULL;

    const struct placed_volume placed = placement_locate(&placement, &volume, false);
    float *own = pool_host(pool, volume_voxels(&volume), sizeof *own, err);
    float *tissue = pool_host(pool, grid_voxels(grid), sizeof *tissue, err);
    struct affine_image image = {.values = own};

    memcpy(image.size, placed.grid.size, sizeof image.size);
    memcpy(image.to_scanner_mm, placed.to_scanner_mm, sizeof image.to_scanner_mm);
    if (tissue)
        placement_to_image(&placed, &volume, 0, own);
    volume_release(&volume);
    return tissue && resample(&image, grid, RESAMPLE_LINEAR, tissue, NULL, err) == 0 ? tissue
                                                                                     : NULL;
}

/* The template has no skull, so the head is where the blurred brain reaches. */
static int blur(const struct grid *grid, float *image, struct error *err)
{
    struct backend *cpu = NULL;
    struct filter *filter = NULL;
    const bool failed = backend_create(BACKEND_CPU, 0, &cpu, err) ||
                        filter_create(cpu, grid, (const double[]){20, 20, 20}, &filter, err) ||
                        filter_apply(filter, image, image, err);

    filter_destroy(filter);
    backend_destroy(cpu);
    return failed ? -1 : 0;
}

static float distance_mm(const struct grid *grid, int64_t i, float x_mm)
{
    int voxel[3];

    grid_voxel(grid, i, voxel);
    return hypotf(
        hypotf(grid_position_mm(grid, 0, voxel[0]) - x_mm, grid_position_mm(grid, 1, voxel[1]) + 7),
        grid_position_mm(grid, 2, voxel[2]) - 27);
}

int brain_phantom_draw(const char *folder, const struct grid *grid, struct pool *pool,
                       struct brain_phantom *phantom, struct error *err)
{
    const int64_t voxels = grid_voxels(grid);
    const float *gm = read_tissue(folder, "gm", grid, pool, err);
    const float *wm = gm ? read_tissue(folder, "wm", grid, pool, err) : NULL;
    float *activity = pool_host(pool, voxels, sizeof *activity, err);
    float *head = pool_host(pool, voxels, sizeof *head, err);
    uint8_t *regions = pool_host(pool, voxels, 1, err);

    if (!wm || pool->failed)
        return -1;
    for (int64_t i = 0; i < voxels; i++)
        head[i] = (gm[i] + wm[i]) / 255;
    if (blur(grid, head, err))
        return -1;
    for (int64_t i = 0; i < voxels; i++) {
        const float grey = gm[i] / 255, white = wm[i] / 255, rest = 1 - grey - white;
        const enum brain_region region = head[i] < 0.1f                   ? BRAIN_OUTSIDE
                                         : distance_mm(grid, i, -28) < 6  ? BRAIN_HOT
                                         : distance_mm(grid, i, 28) < 8   ? BRAIN_COLD
                                         : white > 0.9f                   ? BRAIN_WHITE
                                         : grey > 0.8f                    ? BRAIN_GREY
                                         : rest > 0.7f && head[i] > 0.55f ? BRAIN_FLUID
                                                                          : BRAIN_MIXED;

        regions[i] = (uint8_t)region;
        activity[i] = region == BRAIN_OUTSIDE || region == BRAIN_COLD ? 0
                      : region == BRAIN_HOT                           ? 8
                                            : 4 * grey + white + 0.25f * rest;
        head[i] = region == BRAIN_OUTSIDE ? 0 : 0.096f;
    }
    *phantom = (struct brain_phantom){activity, head, regions};
    return 0;
}
