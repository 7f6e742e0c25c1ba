/* The TOF weights of joseph.h, without an error function for each sample and bin.
 *
 * A line is walked in pieces: runs of samples, about a sigma long at most, that reach the same
 * bins. Within a piece, the normal distribution at each bin edge is its Taylor series about the
 * piece's centre. So the samples act on the bins only through their moments, and the bins on the
 * samples through one polynomial. A weight is right to about 1e-6. */
#pragma once

#include "core/fast_math.h"
#include "projectors/rays/joseph.h"

enum {
    /* An odd number, so that the series errs upwards in the tails and no weight is negative. */
    TOF_TERMS = 9
};

PORTABLE float normal_density(float u)
{
    return 0.39894228f * fast_exp2(-0.72134752f * u * u);
}

/* The normal distribution's tail beyond u >= 0, over its density there. The tail is right
 * to 7.5e-8: Abramowitz and Stegun, 26.2.17. */
PORTABLE float normal_tail_ratio(float u)
{
    const float t = fast_reciprocal(1 + 0.2316419f * u);

    return t * (0.31938153f +
                t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
}

/* joseph_tof_weight, for an event, which has too few bins to gain from pieces. */
PORTABLE float tof_event_weight(const struct joseph_ray *ray, const struct tof_kernel *kernel,
                                float centre_mm, int plane)
{
    const float distance_mm = joseph_tof_mm(ray, plane) - centre_mm;
    const float per_sigma = 1 / kernel->sigma_mm, half_mm = kernel->bin_mm / 2;
    const float near = (fabsf(distance_mm) - half_mm) * per_sigma;
    const float far = (fabsf(distance_mm) + half_mm) * per_sigma;
    const float near_tail = normal_density(near) * normal_tail_ratio(fabsf(near));
    const float share =
        (near > 0 ? near_tail : 1 - near_tail) - normal_density(far) * normal_tail_ratio(far);

    return fabsf(distance_mm - ray->cut_shift_mm) < kernel->reach_mm ? kernel->gain * share : 0;
}

/* Positions and bins are mirrored where necessary, so that both grow with the planes. */
struct tof_piece {
    float middle, step_mm, per_sigma, longest_mm, bin_mm;
    float first_edge_mm;
    float first_enters_mm, first_leaves_mm; /* between them, the first bin is in reach */
    int bins, first_value, stride;          /* bin n is value first_value + n * stride */

    int begin, end;          /* the bins in reach */
    float centre_mm, end_mm; /* samples before end_mm belong to the piece */
};

/* An empty piece before the line's first sample. */
PORTABLE struct tof_piece tof_piece_before(const struct joseph_ray *ray,
                                           const struct tof_kernel *kernel, struct joseph_bins bins)
{
    const bool mirrored = ray->tof_step_mm < 0;
    const float last_centre_mm = bins.first_centre_mm + (float)(bins.count - 1) * kernel->bin_mm;
    const float centre_mm = mirrored ? -last_centre_mm : bins.first_centre_mm;
    const float cut_mm = centre_mm + (mirrored ? -ray->cut_shift_mm : ray->cut_shift_mm);
    /* The further the tails reach, the faster they fall within a piece. */
    const float sigmas = 6 * kernel->sigma_mm / (fabsf(kernel->reach_mm) + kernel->bin_mm / 2);
    struct tof_piece piece;

    piece.middle = ray->middle;
    piece.step_mm = ray->step_mm;
    piece.per_sigma = 1 / kernel->sigma_mm;
    piece.longest_mm = kernel->sigma_mm * (sigmas < 0.4f ? 0.4f : sigmas < 1.1f ? sigmas : 1.1f);
    piece.bin_mm = kernel->bin_mm;
    piece.first_edge_mm = centre_mm - kernel->bin_mm / 2;
    piece.first_enters_mm = cut_mm - kernel->reach_mm;
    piece.first_leaves_mm = cut_mm + kernel->reach_mm;
    piece.bins = bins.count;
    piece.first_value = mirrored ? bins.count - 1 : 0;
    piece.stride = mirrored ? -1 : 1;
    piece.begin = piece.end = 0;
    piece.centre_mm = 0;
    piece.end_mm = -INFINITY;
    return piece;
}

PORTABLE float tof_piece_position_mm(const struct tof_piece *piece, int plane)
{
    return ((float)plane - piece->middle) * piece->step_mm;
}

/* In sigmas from the centre. */
PORTABLE float tof_piece_offset(const struct tof_piece *piece, float position_mm)
{
    return (position_mm - piece->centre_mm) * piece->per_sigma;
}

/* Moves on to the piece whose first sample lies here. */
PORTABLE void tof_piece_start(struct tof_piece *piece, float position_mm)
{
    float end_mm = position_mm + piece->longest_mm;

    for (; piece->begin < piece->bins; piece->begin++) {
        const float leaves_mm = piece->first_leaves_mm + (float)piece->begin * piece->bin_mm;

        if (position_mm < leaves_mm) {
            end_mm = leaves_mm < end_mm ? leaves_mm : end_mm;
            break;
        }
    }
    for (; piece->end < piece->bins; piece->end++) {
        const float enters_mm = piece->first_enters_mm + (float)piece->end * piece->bin_mm;

        if (position_mm <= enters_mm) {
            end_mm = enters_mm < end_mm ? enters_mm : end_mm;
            break;
        }
    }
    piece->end_mm = end_mm;
    piece->centre_mm = 0.5f * (position_mm + end_mm);
}

/* How many sigmas the piece's centre lies beyond the lower edge of a bin. */
PORTABLE float tof_piece_beyond(const struct tof_piece *piece, int bin)
{
    const float farthest = 14; /* the density is 0 there, and the powers are still finite */
    const float u = -tof_piece_offset(piece, piece->first_edge_mm + (float)bin * piece->bin_mm);

#ifdef __CUDA_ARCH__
    return fminf(fmaxf(u, -farthest), farthest);
#else
    return u < -farthest ? -farthest : u < farthest ? u : farthest;
#endif
}

/* The normal distribution at u + d exceeds that at u by the density at u times the sum of
 * tof_series(p, i) * u^p * d^(p + 2 i + 1). These are the terms of Hermite's polynomials. */
PORTABLE float tof_series(int p, int i)
{
    const float of_p[TOF_TERMS - 1] = {1,         -1,          1.0f / 2,   -1.0f / 6,
                                       1.0f / 24, -1.0f / 120, 1.0f / 720, -1.0f / 5040};
    const float of_i[TOF_TERMS / 2] = {1, -1.0f / 2, 1.0f / 8, -1.0f / 48};

    return of_p[p] * of_i[i] / (float)(p + 2 * i + 1);
}

PORTABLE float tof_polynomial(const float *coefficients, int count, float x)
{
    float sum = coefficients[count - 1];

    for (int n = count - 2; n >= 0; n--)
        sum = sum * x + coefficients[n];
    return sum;
}

PORTABLE void tof_add_powers(float *sums, int count, float value, float x)
{
    const float square = x * x;

    for (int n = 0; n < count; n += 2, value *= square) {
        sums[n] += value;
        if (n + 1 < count)
            sums[n + 1] += value * x;
    }
}

/* Adds a piece's samples to the bins, given their sums of value * offset^n. The distribution's step
 * at 0 is kept apart from its tails, which would drown in it. */
PORTABLE void tof_piece_to_bins(const struct tof_piece *piece, const float moments[TOF_TERMS],
                                float scale, float *values)
{
    float series[TOF_TERMS - 1] = {0}, lower = 0;
    bool beyond_lower = false;

    for (int p = 0; p < TOF_TERMS - 1; p++)
        for (int i = 0; i < TOF_TERMS / 2; i++)
            if (p + 2 * i + 1 < TOF_TERMS)
                series[p] += tof_series(p, i) * moments[p + 2 * i + 1];
    for (int edge = piece->begin; edge <= piece->end; edge++) {
        const float u = tof_piece_beyond(piece, edge);
        const float tail = normal_tail_ratio(fabsf(u)) * (u > 0 ? -moments[0] : moments[0]);
        const float upper = normal_density(u) * (tail + tof_polynomial(series, TOF_TERMS - 1, u));

        if (edge > piece->begin)
            values[piece->first_value + (edge - 1) * piece->stride] +=
                scale * (lower - upper + (beyond_lower && u <= 0 ? moments[0] : 0));
        lower = upper;
        beyond_lower = u > 0;
    }
}

/* The adjoint: the polynomial in a sample's offset that gives it the weighted sum of the bins. */
PORTABLE void tof_piece_from_bins(const struct tof_piece *piece, const float *values,
                                  struct accumulator_scale scale, float polynomial[TOF_TERMS])
{
    float powers[TOF_TERMS - 1] = {0}, tails = 0, own = 0, below = 0;

    for (int edge = piece->begin; edge <= piece->end; edge++) {
        const float u = tof_piece_beyond(piece, edge);
        const float above =
            edge < piece->end
                ? accumulator_units(scale, values[piece->first_value + edge * piece->stride])
                : 0;
        const float rise = (above - below) * normal_density(u);

        tails += normal_tail_ratio(fabsf(u)) * (u > 0 ? -rise : rise);
        tof_add_powers(powers, TOF_TERMS - 1, rise, u);
        own = u > 0 ? above : own;
        below = above;
    }
    polynomial[0] = own + tails;
    for (int n = 1; n < TOF_TERMS; n++) {
        polynomial[n] = 0;
        for (int i = 0; i < TOF_TERMS / 2; i++)
            if (2 * i < n)
                polynomial[n] += tof_series(n - 1 - 2 * i, i) * powers[n - 1 - 2 * i];
    }
}
