/* Joseph's method (IEEE Trans. Med. Imaging 1, 192, 1982) for one line, in mm.
 *
 * The line is sampled where it crosses the voxel planes of its dominant axis, between its two ends.
 * A sample is bilinear, with zeros outside the grid. Forward and back projection share the samples,
 * so they are adjoint, and swapping the ends changes no sample. */
#pragma once

#include "core/grid.h"
#include "projectors/geometry/tof.h"
#include "projectors/rays/accumulator.h"

/* One of the two axes within a plane. */
struct joseph_across {
    int size, stride;
    float at_zero, slope; /* the line's voxel coordinate is at_zero + plane * slope */
};

struct joseph_ray {
    int axis;                  /* the dominant one; y wins a tie, then z */
    int first, last;           /* the planes to sample; none if first > last */
    int plane_stride;          /* in the image */
    struct joseph_across u, v; /* the other two axes, in order: v is z unless z dominates */
    float step_mm;             /* the line's length from one plane to the next */
    float middle, half_span;   /* the ends lie at plane coordinates middle -/+ half_span */
    float tof_step_mm;         /* step_mm, negated if the planes run away from the first end */
    float cut_shift_mm; /* moves the TOF cut-off towards the first end; 0 unless imitating a peer */
};

/* No sample weighs more: what accumulator_begin needs. */
PORTABLE double joseph_longest_step_mm(const struct grid *grid)
{
    return 1.7321 * fmaxf(grid->voxel_mm[0], fmaxf(grid->voxel_mm[1], grid->voxel_mm[2]));
}

/* Indexing with a variable would move a kernel's arrays out of its registers. */
#define JOSEPH_PICK(array, axis) ((axis) == 0 ? (array)[0] : (axis) == 1 ? (array)[1] : (array)[2])

/* `value` is held within the limits before it becomes an int; a NaN gives `low`. */
PORTABLE int joseph_clamp(float value, int low, int high)
{
    return value > (float)low ? (value < (float)high ? (int)value : high) : low;
}

/* Keeps only the planes from coordinate `low` to `high`; none if either is NaN. */
PORTABLE void joseph_keep_planes(struct joseph_ray *ray, float low, float high)
{
    const int first = ray->first, last = ray->last;

    if (first > last)
        return;
    ray->first = joseph_clamp(ceilf(low), first, last + 1);
    ray->last = low <= high ? joseph_clamp(floorf(high), first - 1, last) : first - 1;
}

/* Drops the planes in which the line passes more than a voxel from the grid. */
PORTABLE void joseph_keep_near(struct joseph_ray *ray, struct joseph_across across)
{
    if (across.slope != 0) {
        const float planes_per_voxel = 1 / across.slope;
        const float a = (-1 - across.at_zero) * planes_per_voxel;
        const float b = ((float)across.size - across.at_zero) * planes_per_voxel;
        joseph_keep_planes(ray, a < b ? a : b, a < b ? b : a);
    } else if (!(across.at_zero > -1 && across.at_zero < (float)across.size)) {
        ray->last = ray->first - 1;
    }
}

/* The whole line through two points, beyond them too. It has no planes if it misses the grid, if
 * the points coincide or if one is not finite. */
PORTABLE struct joseph_ray joseph_line_of(const struct grid *grid, const float first_mm[3],
                                          const float second_mm[3])
{
    const int stride[3] = {grid->size[1] * grid->size[2], grid->size[2], 1};
    float along_mm[3], along[3], middle[3];
    struct joseph_ray ray;

    for (int k = 0; k < 3; k++) {
        along_mm[k] = second_mm[k] - first_mm[k];
        along[k] = along_mm[k] / grid->voxel_mm[k];
        middle[k] = (0.5f * (first_mm[k] + second_mm[k]) - grid->origin_mm[k]) / grid->voxel_mm[k];
    }
    const float x = fabsf(along_mm[0]), y = fabsf(along_mm[1]), z = fabsf(along_mm[2]);
    const int axis = y >= x && y >= z ? 1 : z >= x ? 2 : 0, u = axis == 0, v = axis == 2 ? 1 : 2;
    const float planes = JOSEPH_PICK(along, axis);

    ray.axis = axis;
    ray.plane_stride = JOSEPH_PICK(stride, axis);
    ray.middle = JOSEPH_PICK(middle, axis);
    ray.half_span = 0.5f * fabsf(planes);
    ray.tof_step_mm = -sqrtf(x * x + y * y + z * z) / planes;
    ray.step_mm = fabsf(ray.tof_step_mm);
    ray.u.size = JOSEPH_PICK(grid->size, u);
    ray.u.stride = JOSEPH_PICK(stride, u);
    ray.u.slope = JOSEPH_PICK(along, u) / planes;
    ray.u.at_zero = JOSEPH_PICK(middle, u) - ray.middle * ray.u.slope;
    ray.v.size = JOSEPH_PICK(grid->size, v);
    ray.v.stride = JOSEPH_PICK(stride, v);
    ray.v.slope = JOSEPH_PICK(along, v) / planes;
    ray.v.at_zero = JOSEPH_PICK(middle, v) - ray.middle * ray.v.slope;
    ray.cut_shift_mm = 0;
    ray.first = 0;
    ray.last = JOSEPH_PICK(grid->size, axis) - 1;
    if (!(ray.step_mm > 0 && ray.step_mm < INFINITY)) {
        ray.last = -1;
        ray.step_mm = ray.tof_step_mm = 1;
    }
    joseph_keep_near(&ray, ray.u);
    joseph_keep_near(&ray, ray.v);
    return ray;
}

/* The segment between two points. */
PORTABLE struct joseph_ray joseph_ray_of(const struct grid *grid, const float first_mm[3],
                                         const float second_mm[3])
{
    struct joseph_ray ray = joseph_line_of(grid, first_mm, second_mm);

    joseph_keep_planes(&ray, ray.middle - ray.half_span, ray.middle + ray.half_span);
    return ray;
}

/* How far a plane's sample lies from the middle of the segment, towards the first end. */
PORTABLE float joseph_tof_mm(const struct joseph_ray *ray, int plane)
{
    return ((float)plane - ray->middle) * ray->tof_step_mm;
}

/* The four voxels around a sample, [u][v]. */
struct joseph_cell {
    int u, v;      /* of the first; from -1 */
    int64_t index; /* of the first, even if it lies outside the grid */
    float u_weight[2], v_weight[2];
    bool u_inside[2], v_inside[2];
};

PORTABLE int joseph_locate(struct joseph_across across, int plane, float weight[2], bool inside[2])
{
    const float position = across.at_zero + (float)plane * across.slope;
    /* Without SSE 4.1, floorf is a slow call. */
#ifdef __CUDA_ARCH__
    const int voxel = __float2int_rd(position);
#else
    const int voxel = (int)position - (position < (float)(int)position);
#endif

    weight[1] = position - (float)voxel;
    weight[0] = 1 - weight[1];
    inside[0] = (unsigned)voxel < (unsigned)across.size;
    inside[1] = (unsigned)voxel + 1 < (unsigned)across.size;
    return voxel;
}

PORTABLE struct joseph_cell joseph_cell_of(const struct joseph_ray *ray, int plane)
{
    struct joseph_cell cell;

    cell.u = joseph_locate(ray->u, plane, cell.u_weight, cell.u_inside);
    cell.v = joseph_locate(ray->v, plane, cell.v_weight, cell.v_inside);
    cell.index = (int64_t)plane * ray->plane_stride + (int64_t)cell.u * ray->u.stride +
                 (int64_t)cell.v * ray->v.stride;
    return cell;
}

PORTABLE int64_t joseph_corner(const struct joseph_ray *ray, const struct joseph_cell *cell, int i,
                               int j)
{
    return cell->index + (i ? ray->u.stride : 0) + (j ? ray->v.stride : 0);
}

/* The image where the line crosses a plane. */
PORTABLE float joseph_sample(const struct joseph_ray *ray, int plane, const float *image)
{
    const struct joseph_cell cell = joseph_cell_of(ray, plane);
    float voxel[2][2];

    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            voxel[i][j] =
                cell.u_inside[i] && cell.v_inside[j] ? image[joseph_corner(ray, &cell, i, j)] : 0;
    return cell.u_weight[0] * (cell.v_weight[0] * voxel[0][0] + cell.v_weight[1] * voxel[0][1]) +
           cell.u_weight[1] * (cell.v_weight[0] * voxel[1][0] + cell.v_weight[1] * voxel[1][1]);
}

/* The adjoint of joseph_sample. */
PORTABLE void joseph_spread(const struct joseph_ray *ray, int plane, float units, int64_t *sums)
{
    const struct joseph_cell cell = joseph_cell_of(ray, plane);

    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            if (cell.u_inside[i] && cell.v_inside[j])
                accumulator_add(&sums[joseph_corner(ray, &cell, i, j)],
                                units * cell.u_weight[i] * cell.v_weight[j]);
}

PORTABLE float joseph_forward(const struct joseph_ray *ray, const float *image)
{
    float sum = 0;

    for (int plane = ray->first; plane <= ray->last; plane++)
        sum += joseph_sample(ray, plane, image);
    return sum * ray->step_mm;
}

PORTABLE void joseph_back(const struct joseph_ray *ray, float value, const struct accumulator *into)
{
    const float units = accumulator_units(*into->scale, value) * ray->step_mm;

    for (int plane = ray->first; plane <= ray->last && value != 0; plane++)
        joseph_spread(ray, plane, units, into->sums);
}

/* The weight of a plane's sample in a TOF bin. Here and below, `centre_mm` is the distance of the
 * bin's centre from the middle of the segment, towards the first end. */
PORTABLE float joseph_tof_weight(const struct joseph_ray *ray, const struct tof_kernel *kernel,
                                 float centre_mm, int plane)
{
    const float distance_mm = joseph_tof_mm(ray, plane) - centre_mm;
    const bool kept = fabsf(distance_mm - ray->cut_shift_mm) < kernel->reach_mm;

    return kept ? tof_uncut_weight(kernel, distance_mm) : 0;
}

/* The part of a ray in which that weight can be other than 0. */
PORTABLE struct joseph_ray joseph_within_reach(struct joseph_ray ray,
                                               const struct tof_kernel *kernel, float centre_mm)
{
    const float centre = ray.middle + (centre_mm + ray.cut_shift_mm) / ray.tof_step_mm;
    const float reach = kernel->reach_mm / ray.step_mm + 0.01f; /* for rounding */

    joseph_keep_planes(&ray, centre - reach, centre + reach);
    return ray;
}

PORTABLE float joseph_forward_event(const struct joseph_ray *ray, const struct tof_kernel *kernel,
                                    float centre_mm, const float *image)
{
    const struct joseph_ray part = joseph_within_reach(*ray, kernel, centre_mm);
    float sum = 0;

    for (int plane = part.first; plane <= part.last; plane++)
        sum += joseph_sample(ray, plane, image) * joseph_tof_weight(ray, kernel, centre_mm, plane);
    return sum * ray->step_mm;
}

PORTABLE void joseph_back_event(const struct joseph_ray *ray, const struct tof_kernel *kernel,
                                float centre_mm, float value, const struct accumulator *into)
{
    const struct joseph_ray part = joseph_within_reach(*ray, kernel, centre_mm);
    const float units = accumulator_units(*into->scale, value) * ray->step_mm;

    for (int plane = part.first; plane <= part.last && value != 0; plane++)
        joseph_spread(ray, plane, units * joseph_tof_weight(ray, kernel, centre_mm, plane),
                      into->sums);
}

/* The TOF bins of one line: bin i is centred at first_centre_mm + i * bin_mm, and its value lies
 * at i * stride, which may be negative. */
struct joseph_bins {
    int count;
    int64_t stride;
    float first_centre_mm;
};

/* Bins as struct tof orders them. */
PORTABLE struct joseph_bins joseph_bins_of(const struct tof *tof, int64_t stride)
{
    const struct joseph_bins bins = {tof->bins, stride,
                                     -0.5f * (float)(tof->bins - 1) * tof->bin_mm};

    return bins;
}

/* Overwrites every bin. */
PORTABLE void joseph_forward_bins(const struct joseph_ray *ray, const struct tof_kernel *kernel,
                                  struct joseph_bins bins, const float *image, float *values)
{
    for (int bin = 0; bin < bins.count; bin++)
        values[bin * bins.stride] = joseph_forward_event(
            ray, kernel, bins.first_centre_mm + (float)bin * kernel->bin_mm, image);
}

/* What all the bins together spread in one plane. */
PORTABLE float joseph_bins_units(const struct joseph_ray *ray, const struct tof_kernel *kernel,
                                 struct joseph_bins bins, const float *values,
                                 struct accumulator_scale scale, int plane)
{
    const float bins_per_mm = 1 / kernel->bin_mm, reach = kernel->reach_mm * bins_per_mm + 0.01f;
    const float here =
        (joseph_tof_mm(ray, plane) - ray->cut_shift_mm - bins.first_centre_mm) * bins_per_mm;
    const int end = joseph_clamp(here + reach + 1, 0, bins.count);
    float units = 0;

    for (int bin = joseph_clamp(here - reach + 1, 0, bins.count); bin < end; bin++) {
        const float centre_mm = bins.first_centre_mm + (float)bin * kernel->bin_mm;
        const float value = values[bin * bins.stride];
        if (value != 0)
            units +=
                accumulator_units(scale, value) * joseph_tof_weight(ray, kernel, centre_mm, plane);
    }
    return units * ray->step_mm;
}

PORTABLE void joseph_back_bins(const struct joseph_ray *ray, const struct tof_kernel *kernel,
                               struct joseph_bins bins, const float *values,
                               const struct accumulator *into)
{
    const struct accumulator_scale scale = *into->scale;

    for (int plane = ray->first; plane <= ray->last; plane++) {
        const float units = joseph_bins_units(ray, kernel, bins, values, scale, plane);
        if (units != 0)
            joseph_spread(ray, plane, units, into->sums);
    }
}
