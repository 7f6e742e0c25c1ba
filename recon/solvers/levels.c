#include "recon/solvers/levels.h"

#include "core/vector.h"
#include "recon/solvers/osem_kernels.h"

double nominal_width_mm(const struct system *system)
{
    return fmin(300, 2 * system->support_radius_mm);
}

int seen_planes(const struct system *system)
{
    const struct grid *grid = &system->options.grid;
    const struct axial_extent rings = scanner_axial_extent(&system->layout->scanner);

    /* Lines also touch a plane beyond each end. */
    return (int)fmin(grid->size[2], ceil((rings.high_mm - rings.low_mm) / grid->voxel_mm[2]) + 3);
}

int levels_smooth(const struct system *system, const float *image, float *out, struct error *err)
{
    const struct grid *grid = &system->options.grid;
    struct filter *filter = NULL;
    double fwhm_mm[3];

    for (int axis = 0; axis < 3; axis++)
        fwhm_mm[axis] = fmax(nominal_width_mm(system) / 40, 1.5 * grid->voxel_mm[axis]);

    int rc = filter_create(system->backend, grid, fwhm_mm, &filter, err);
    if (rc == 0)
        rc = filter_apply(filter, image, out, err);
    filter_destroy(filter);
    return rc;
}

/* With NULL for `values`, it counts the voxels. */
static int sum_where(const struct system *system, const float *values, const float *image,
                     double threshold, double *sum, struct error *err)
{
    const struct weigh_above_args args = {image, values, (float)threshold, false};

    return weigh_above_run(system->backend, system->voxels, &args, sum, err);
}

int mean_where(const struct system *system, const float *values, const float *image,
               double threshold, double *mean, struct error *err)
{
    double sum = 0, count = 0;

    if (sum_where(system, values, image, threshold, &sum, err) ||
        sum_where(system, NULL, image, threshold, &count, err))
        return -1;
    *mean = count > 0 ? sum / count : 0;
    return 0;
}

int tissue_level(const struct system *system, const float *smooth, double *level, double *share,
                 struct error *err)
{
    const struct grid *grid = &system->options.grid;
    const double width_mm = nominal_width_mm(system);
    const double columns =
        fmin(M_PI / 4 * width_mm * width_mm / grid->voxel_mm[0] / grid->voxel_mm[1],
             (double)grid->size[0] * grid->size[1]);
    const int planes = seen_planes(system);
    const double hottest_voxels = 0.15 * columns * fmin(planes, width_mm / grid->voxel_mm[2]);
    double sum = 0;

    if (vector_sum(system->backend, system->voxels, smooth, &sum, err))
        return -1;

    /* A bisection to within 2 %. No more voxels than the hottest can reach its upper end. */
    const double even = sum / (columns * planes);
    double low = even / LEVELS_MAX_RATIO, high = sum / hottest_voxels;
    while (high > 1.02 * low) {
        const double middle = sqrt(low * high);
        double count = 0;

        if (sum_where(system, NULL, smooth, middle, &count, err))
            return -1;
        *(count > hottest_voxels ? &low : &high) = middle;
    }
    *level = low;
    *share = even > 0 ? low / even : 0;
    return 0;
}
