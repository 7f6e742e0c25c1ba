/* One line of ray_projector.h, forward and back. The samples are those of joseph.h. */
#pragma once

#include "core/vectorise.h"
#include "projectors/rays/ray_line.h"
#include "projectors/rays/tof_pieces.h"

/* The planes in which all four voxels of a sample exist, so that they need no checks. */
struct ray_interior {
    int first, last;
};

/* Monotonic in the plane, and the same wherever it is inlined. */
PORTABLE float ray_position(struct joseph_across across, float plane)
{
#ifdef __CUDA_ARCH__
    return fmaf(plane, across.slope, across.at_zero);
#else
    return across.at_zero + plane * across.slope;
#endif
}

PORTABLE bool ray_is_interior(const struct joseph_ray *ray, int plane)
{
    const float u = ray_position(ray->u, (float)plane), v = ray_position(ray->v, (float)plane);

    return u >= 0 && u < (float)(ray->u.size - 1) && v >= 0 && v < (float)(ray->v.size - 1);
}

/* Interior samples are indexed with 32 bits, so a larger grid has none. */
PORTABLE struct ray_interior ray_interior_of(const struct grid *grid, const struct joseph_ray *ray)
{
    struct ray_interior interior = {grid_voxels(grid) <= INT32_MAX ? ray->first : ray->last + 1,
                                    ray->last};

    while (interior.first <= interior.last && !ray_is_interior(ray, interior.first))
        interior.first++;
    while (interior.first < interior.last && !ray_is_interior(ray, interior.last))
        interior.last--;
    return interior;
}

/* Splits a position from 0 to 2^23 into its voxel and what is left. */
PORTABLE uint32_t ray_split(float position, float *fraction)
{
#ifdef __CUDA_ARCH__
    /* Conversions run at an eighth of the rate of additions. */
    const float shifted = __fadd_rd(position, 0x1p23f);

    *fraction = position - (shifted - 0x1p23f);
    return __float_as_uint(shifted) - __float_as_uint(0x1p23f);
#else
    *fraction = position - (float)(int)position;
    return (uint32_t)(int)position;
#endif
}

/* `place` is the plane as a float, and `v_stride` the ray's; as a constant it spares addresses. */
SPECIALISED float ray_interior_sample(const struct joseph_ray *ray, int plane, float place,
                                      int v_stride, const float *image)
{
    float u, v;
    const uint32_t index = (uint32_t)plane * ray->plane_stride +
                           ray_split(ray_position(ray->u, place), &u) * ray->u.stride +
                           ray_split(ray_position(ray->v, place), &v) * v_stride;
    const float *low = image + index, *high = image + (index + ray->u.stride);
    const float at_low = low[0] + v * (low[v_stride] - low[0]);
    const float at_high = high[0] + v * (high[v_stride] - high[0]);

    return at_low + u * (at_high - at_low);
}

SPECIALISED float ray_weighted(const struct ray_line *line, enum ray_form form, int plane,
                               float value)
{
    if (form == RAY_PLAIN)
        return value;
    return value * tof_event_weight(&line->ray, &line->kernel, line->bins.first_centre_mm, plane);
}

SPECIALISED float ray_interior_sum(const struct ray_line *line, enum ray_form form,
                                   struct ray_interior interior, int v_stride, const float *image)
{
    float sum = 0, place = (float)interior.first;

    for (int plane = interior.first; plane <= interior.last; plane++, place += 1)
        sum += ray_weighted(line, form, plane,
                            ray_interior_sample(&line->ray, plane, place, v_stride, image));
    return sum;
}

/* For a line with one value. */
SPECIALISED float ray_forward_value(const struct ray_job *job, enum ray_form form, int64_t i,
                                    const float *image)
{
    const struct ray_line line = ray_line_of(job, form, i);
    const struct joseph_ray ray = ray_weighted_part(&line, form);
    const struct ray_interior interior = ray_interior_of(&job->grid, &ray);
    float sum = ray.v.stride == 1 ? ray_interior_sum(&line, form, interior, 1, image)
                                  : ray_interior_sum(&line, form, interior, ray.v.stride, image);

    for (int n = ray.first; n <= ray.last - (interior.last + 1 - interior.first); n++) {
        const int plane = n < interior.first ? n : n + interior.last + 1 - interior.first;

        sum += ray_weighted(&line, form, plane, joseph_sample(&ray, plane, image));
    }
    return sum * ray.step_mm;
}

/* Overwrites the line's bins. */
PORTABLE void ray_forward_bins(const struct ray_job *job, int64_t i, const float *image,
                               float *values)
{
    const struct ray_line line = ray_line_of(job, RAY_SINOGRAM, i);
    const struct joseph_ray *ray = &line.ray;
    const struct ray_interior interior = ray_interior_of(&job->grid, ray);
    struct tof_piece piece = tof_piece_before(ray, &line.kernel, line.bins);

    for (int bin = 0; bin < line.bins.count; bin++)
        values[bin] = 0;
    for (int plane = ray->first; plane <= ray->last;) {
        float moments[TOF_TERMS] = {0}, position_mm = tof_piece_position_mm(&piece, plane);

        tof_piece_start(&piece, position_mm);
        do {
            const float sample =
                plane >= interior.first && plane <= interior.last
                    ? ray_interior_sample(ray, plane, (float)plane, ray->v.stride, image)
                    : joseph_sample(ray, plane, image);

            tof_add_powers(moments, TOF_TERMS, sample, tof_piece_offset(&piece, position_mm));
            position_mm = tof_piece_position_mm(&piece, ++plane);
        } while (plane <= ray->last && position_mm < piece.end_mm);
        tof_piece_to_bins(&piece, moments, ray->step_mm * line.kernel.gain, values);
    }
}

/* A line and what it carries back. */
struct ray_source {
    struct ray_line line; /* cut to its weighted part */
    struct accumulator_scale scale;
    const float *values;
    float units; /* of one value; of a sinogram, what the polynomial is multiplied by */
    struct tof_piece piece;
    float polynomial[TOF_TERMS];
};

/* `values` are the line's own. */
SPECIALISED struct ray_source ray_source_of(const struct ray_job *job, enum ray_form form,
                                            int64_t i, const float *values,
                                            struct accumulator_scale scale)
{
    struct ray_source source;

    source.line = ray_line_of(job, form, i);
    source.line.ray = ray_weighted_part(&source.line, form);
    source.scale = scale;
    source.values = values;
    source.units =
        source.line.ray.step_mm *
        (form == RAY_SINOGRAM ? source.line.kernel.gain : accumulator_units(scale, values[0]));
    source.piece = tof_piece_before(&source.line.ray, &source.line.kernel, source.line.bins);
    for (int n = 0; n < TOF_TERMS; n++)
        source.polynomial[n] = 0;
    return source;
}

/* What the line spreads in a plane. Ask for all its planes, in order. */
SPECIALISED float ray_source_units(struct ray_source *source, enum ray_form form, int plane)
{
    struct tof_piece *piece = &source->piece;

    if (form != RAY_SINOGRAM)
        return ray_weighted(&source->line, form, plane, source->units);

    const float position_mm = tof_piece_position_mm(piece, plane);
    if (!(position_mm < piece->end_mm)) {
        tof_piece_start(piece, position_mm);
        tof_piece_from_bins(piece, source->values, source->scale, source->polynomial);
    }
    return source->units *
           tof_polynomial(source->polynomial, TOF_TERMS, tof_piece_offset(piece, position_mm));
}
