#include "recon/solvers/subsets.h"

#include <limits.h>

/* A voxel that expects this many counts in a subset gets none once in 20,000 times. */
static const double counts_per_voxel = 10;
/* Objects are taken to be no wider than this, however wide the field of view. */
static const double object_width_mm = 300;

int max_subsets_for_counts(const struct system *system, double counts)
{
    const struct grid *grid = &system->options.grid;
    const struct tof *tof = &system->layout->tof;
    const double *psf_mm = system->options.psf_fwhm_mm;
    const double width_mm = fmin(object_width_mm, 2 * system->support_radius_mm);
    const double length_mm = (double)grid->size[2] * grid->voxel_mm[2];
    /* A line touches the voxels within one voxel of it, or within the point spread function. */
    const double across_mm = 2 * (grid->voxel_mm[0] + psf_mm[0]);
    const double along_mm = 2 * (grid->voxel_mm[2] + psf_mm[2]);
    const double tof_share =
        tof->bins > 0 ? fmin(1, (4 * tof->sigma_mm + tof->bin_mm) / width_mm) : 1;
    const double hits =
        counts * fmin(1, across_mm / width_mm) * fmin(1, along_mm / length_mm) * tof_share;

    return (int)fmax(1, fmin(hits / counts_per_voxel, INT_MAX));
}
