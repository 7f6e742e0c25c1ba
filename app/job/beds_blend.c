#include "app/job/beds_blend.h"

int blend_start(const struct plan *whole, struct pool *pool, struct blend *blend, struct error *err)
{
    const int64_t voxels = grid_voxels(&whole->system.grid);

    blend->whole = whole;
    blend->image = pool_host(pool, voxels, sizeof *blend->image, err);
    blend->weights = pool_host(pool, voxels, sizeof *blend->weights, err);
    return pool->failed ? -1 : 0;
}

/* A running mean: it leaves a voxel that only one bed sees exactly as that bed has it. */
void blend_add(struct blend *blend, int index, const float *values)
{
    const struct bed *bed = &blend->whole->beds[index];
    const float *image = values, *sensitivity = values + grid_voxels(&bed->plan.system.grid);
    const struct grid *grid = &blend->whole->system.grid;
    const int planes = bed->plan.system.grid.size[2];
    const int first = max_int(0, -bed->first_plane),
              end = min_int(planes, grid->size[2] - bed->first_plane);
    const float share =
        (float)(bed->plan.frames.items->exposure_s / blend->whole->frames.items->exposure_s);

#pragma omp parallel for
    for (int64_t column = 0; column < (int64_t)grid->size[0] * grid->size[1]; column++)
        for (int z = first; z < end; z++) {
            const int64_t from = column * planes + z;
            const int64_t to = column * grid->size[2] + bed->first_plane + z;
            const float weight = share * sensitivity[from];

            if (!(weight > 0))
                continue;
            blend->weights[to] += weight;
            blend->image[to] += weight / blend->weights[to] * (image[from] - blend->image[to]);
        }
}

int blend_download(const struct workspace *workspace, float *values, struct error *err)
{
    const int64_t voxels = workspace->system->voxels;

    if (backend_download(workspace->backend, values, workspace->solution.image, voxels,
                         sizeof *values, err))
        return -1;
    return backend_download(workspace->backend, values + voxels,
                            sensitivity_total(workspace->sensitivity), voxels, sizeof *values, err);
}
