#include "projectors/rays/ray_projector.h"

#include "projectors/rays/ray_cuda.h"
#include "projectors/rays/ray_overhang_kernels.h"
#include "projectors/rays/ray_trace.h"

enum {
    MAX_SIDE = 1 << 15, /* keeps a plane's voxels within an int */
    MAX_TOF_BINS = INT16_MAX,
    MAX_TOF_SIGMAS = 10000,
    CPU_CHUNK_LINES = 256,
};

static const int64_t max_lines = INT64_C(1) << 36; /* in one CUDA grid */

static int check_grid(const struct grid *grid, struct error *err)
{
    for (int axis = 0; axis < 3; axis++) {
        if (grid->size[axis] < 1 || grid->size[axis] > MAX_SIDE)
            return error_input(err, "the grid's size[%d] is %d; it must be from 1 to %d", axis,
                               grid->size[axis], MAX_SIDE);
        if (!(grid->voxel_mm[axis] > 0 && isfinite(grid->voxel_mm[axis])))
            return error_input(err, "the grid's voxel_mm[%d] is %g; it must be positive", axis,
                               grid->voxel_mm[axis]);
        if (!isfinite(grid->origin_mm[axis]))
            return error_input(err, "the grid's origin_mm[%d] is not finite", axis);
    }
    return 0;
}

static int check_tof(const struct rays *rays, struct error *err)
{
    const struct tof *tof = &rays->tof;

    if (tof->bins < 0 || tof->bins > MAX_TOF_BINS)
        return error_input(err, "there are %d TOF bins; there can be up to %d", tof->bins,
                           MAX_TOF_BINS);
    if (!(tof->bin_mm > 0 && isfinite(tof->bin_mm)))
        return error_input(err, "the TOF bin_mm is %g; it must be positive", tof->bin_mm);
    if (!rays->line_sigma_mm && !tof_sigma_is_usable(tof->sigma_mm, tof->bin_mm))
        return error_input(err,
                           "the TOF sigma_mm is %g; it must be from 1e-12 to 1e4 bins of %g mm",
                           tof->sigma_mm, tof->bin_mm);
    if (!(tof->sigmas > 0 && tof->sigmas <= MAX_TOF_SIGMAS))
        return error_input(err, "the TOF cut-off is %g sigmas; it must be above 0 and at most %d",
                           tof->sigmas, MAX_TOF_SIGMAS);
    if (!rays->line_offset_mm && !isfinite(rays->offset_mm))
        return error_input(err, "the TOF offset_mm is not finite");
    return 0;
}

int rays_check(const struct grid *grid, const struct rays *rays, struct error *err)
{
    if (rays->count < 0 || rays->count > max_lines)
        return error_input(err, "there are %lld lines; there can be from 0 to %lld",
                           (long long)rays->count, (long long)max_lines);
    return check_grid(grid, err) || (rays->tof.bins != 0 && check_tof(rays, err)) ? -1 : 0;
}

static struct ray_job job_of(const struct grid *grid, const struct rays *rays)
{
    struct ray_job job = {.form = RAY_PLAIN, .grid = *grid, .rays = *rays};

    if (rays->line_sigma_mm)
        job.rays.tof.sigma_mm = rays->tof.bin_mm; /* any will do: each line makes its own kernel */
    if (rays->tof.bins > 0) {
        job.form = rays_values_per_line(rays) > 1 ? RAY_SINOGRAM : RAY_EVENT;
        job.kernel = ray_kernel_of(rays->rule, &job.rays.tof);
    }
    return job;
}

static bool has_overhangs(const struct ray_job *job)
{
    return job->form == RAY_SINOGRAM && job->rays.rule == RAY_RULE_PARALLELPROJ_1;
}

static void forward_line(const struct ray_job *job, int64_t i, const float *image, float *values)
{
    if (job->form == RAY_PLAIN)
        values[i] = ray_forward_value(job, RAY_PLAIN, i, image);
    else if (job->form == RAY_EVENT)
        values[i] = ray_forward_value(job, RAY_EVENT, i, image);
    else
        ray_forward_bins(job, i, image, values + i * job->rays.tof.bins);
}

static int trace(struct backend *backend, const struct ray_job *job, const float *image,
                 float *values, struct error *err)
{
    if (BACKEND_IS_CUDA(backend) && job->rays.count > 0)
        return ray_forward_cuda(backend, job, image, values, err);
#pragma omp parallel for schedule(dynamic, CPU_CHUNK_LINES)
    for (int64_t i = 0; i < job->rays.count; i++)
        forward_line(job, i, image, values);
    return 0;
}

int rays_forward(struct backend *backend, const struct grid *grid, const struct rays *rays,
                 const float *image, float *values, struct error *err)
{
    if (rays_check(grid, rays, err))
        return -1;

    const struct ray_overhang_forward_args args = {job_of(grid, rays), image, values};
    if (trace(backend, &args.job, image, values, err))
        return -1;
    return has_overhangs(&args.job) ? ray_overhang_forward_run(backend, rays->count, &args, err)
                                    : 0;
}

static void back_line(const struct ray_job *job, int64_t i, const float *values,
                      const struct accumulator *into)
{
    struct ray_source from = ray_source_of(
        job, job->form, i, values + i * rays_values_per_line(&job->rays), *into->scale);
    const struct joseph_ray *ray = &from.line.ray;

    for (int plane = ray->first; plane <= ray->last && from.units != 0; plane++) {
        const float units = ray_source_units(&from, job->form, plane);

        if (units != 0)
            joseph_spread(ray, plane, units, into->sums);
    }
}

static int accumulate(const struct ray_job *job, const float *values,
                      const struct accumulator *into, struct error *err)
{
    if (BACKEND_IS_CUDA(into->backend) && job->rays.count > 0)
        return ray_back_cuda(job, values, into, err);
#pragma omp parallel for schedule(dynamic, CPU_CHUNK_LINES)
    for (int64_t i = 0; i < job->rays.count; i++)
        back_line(job, i, values, into);
    return 0;
}

int rays_back(const struct accumulator *accumulator, const struct grid *grid,
              const struct rays *rays, const float *values, float *image, struct error *err)
{
    if (rays_check(grid, rays, err))
        return -1;

    const struct ray_overhang_back_args args = {job_of(grid, rays), values, *accumulator};
    const double largest_weight = joseph_longest_step_mm(grid) * fmaxf(1, args.job.kernel.gain);
    if (accumulator_begin(accumulator, values, rays->count * rays_values_per_line(rays),
                          largest_weight, err) ||
        accumulate(&args.job, values, accumulator, err) ||
        (has_overhangs(&args.job) &&
         ray_overhang_back_run(accumulator->backend, rays->count, &args, err)))
        return -1;
    return accumulator_finish(accumulator, image, err);
}
