#include "tests/bench/discovery.h"

struct scanner discovery_scanner(void)
{
    return (struct scanner){
        .name = "GE Discovery MI, 4 rings",
        .shape = SCANNER_POLYGON,
        .rings = 36,
        .crystals_per_ring = 544,
        .radius_mm = 380.56,
        .ring_pitch_mm = 5.31556,
        .block_crystals = 16,
        .block_rings = 9,
        .crystal_pitch_mm = 4.03125,
        .block_gap_mm = 2.8,
    };
}

struct sinogram_binning discovery_binning(void)
{
    return (struct sinogram_binning){
        .span = 1, .max_ring_difference = 35, .view_mashing = 1, .tangential_bins = 415};
}

struct view_range discovery_subset(void)
{
    return (struct view_range){.first = 0, .stride = 34, .count = 8};
}

struct tof discovery_tof(void)
{
    return (struct tof){.bins = 29,
                        .bin_mm = (float)(169 * TOF_MM_PER_PS),
                        .sigma_mm = (float)(385 * TOF_MM_PER_PS / FWHM_PER_SIGMA),
                        .sigmas = 3};
}

struct grid discovery_grid(void)
{
    struct grid grid = {.size = {215, 215, 71}, .voxel_mm = {2.78f, 2.78f, 2.78f}};

    grid_centre(&grid);
    return grid;
}

float *random_cylinder(struct bench *bench, const struct grid *grid, float radius_mm)
{
    float *image = bench_random(bench, grid_voxels(grid), 1, 0, 1);

    for (int x = 0; image && x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++)
            if (hypotf(grid_position_mm(grid, 0, x), grid_position_mm(grid, 1, y)) >= radius_mm &&
                backend_zero(bench->backend, image + grid_index(grid, x, y, 0), grid->size[2],
                             sizeof *image, &bench->err))
                return NULL;
    return image;
}
