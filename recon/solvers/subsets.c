#include "recon/solvers/subsets.h"

#include "recon/solvers/levels.h"
#include "recon/solvers/osem.h"

#include <limits.h>

/* A voxel that expects this many counts in a subset gets none once in 20,000 times. */
static const double counts_per_voxel = 10;

int max_subsets_for_counts(const struct system *system, double counts)
{
    const struct grid *grid = &system->options.grid;
    const struct tof *tof = &system->layout->tof;
    const double *psf_mm = system->options.psf_fwhm_mm;
    const double width_mm = nominal_width_mm(system);
    const double length_mm = (double)seen_planes(system) * grid->voxel_mm[2];
    /* A line touches the voxels within one voxel of it, and a point spread function adds its core;
     * its tails are too faint to keep a voxel alive. */
    const double across_mm = 2 * hypot(grid->voxel_mm[0], 0.6 * psf_mm[0]);
    const double along_mm = 2 * hypot(grid->voxel_mm[2], 0.6 * psf_mm[2]);
    const double tof_share =
        tof->bins > 0 ? fmin(1, (4 * tof->sigma_mm + tof->bin_mm) / width_mm) : 1;
    const double hits =
        counts * fmin(1, across_mm / width_mm) * fmin(1, along_mm / length_mm) * tof_share;

    return (int)fmax(1, fmin(hits / counts_per_voxel, INT_MAX));
}

int max_subsets_for_tissue(struct likelihood *likelihood, const struct steps *steps, int *subsets,
                           struct error *err)
{
    const struct system *system = likelihood->system;
    const double counts = likelihood->data->totals.counts;

    *subsets = likelihood->subsets;
    if (!(counts > 0) || max_subsets_for_counts(system, counts / LEVELS_MAX_RATIO) >= *subsets)
        return 0;

    const int fewest_updates = 8;
    const struct osem_options options = {.iterations = (fewest_updates + *subsets - 1) / *subsets,
                                         .monitor.watcher = steps_begin(steps, "subsets")};
    struct pool pool = {.backend = system->backend};
    float *image = pool_alloc(&pool, system->voxels, sizeof *image, err);
    double level = 0, share = 0;
    int rc = -1;

    if (!image || osem_uniform_start(likelihood, image, err) ||
        osem_run(likelihood, &options, image, err))
        goto done;
    if (levels_smooth(system, image, image, err) ||
        tissue_level(system, image, &level, &share, err))
        goto done;
    /* With so few counts, noise lifts the level to about twice the tissue's mean. The streaks from
     * a hot organ lift it further, the hotter that is. */
    share = pow(share / 2, 1.25);
    /* Fewer lines cross the end planes, which would be the first to lose voxels. */
    share *= fmin(fmax(4.0 / seen_planes(system), 0.5), 1);
    share = fmin(fmax(share, 1.0 / LEVELS_MAX_RATIO), 1);
    *subsets = min_int(*subsets, max_subsets_for_counts(system, share * counts));
    rc = steps_end(steps, err);
done:
    pool_release(&pool);
    return rc;
}
