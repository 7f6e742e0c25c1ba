#include "recon/motion/estimate/symmetry.h"

#include <stddef.h>
#include <string.h>

enum {
    N = POSE_PARAMETERS,
    POWERS = 100,
};

/* Noise has peaks of its own, so a fit that has found nothing still claims 1.7 mm, or 1 mm in
 * frames of ample counts. Those are told by their shifts, which are then ten times as sure. A brain
 * claims 0.3 mm from 1e5 counts, and at most three times the error of its shifts. */
static const double undetermined_mm = 1.1, least_undetermined_mm = 0.6, undetermined_shifts = 7;
/* A move that is held still varies a little, since poses do not quite add up. */
static const double held_mm = 0.2;

static double dot(const double a[N], const double b[N])
{
    double sum = 0;

    for (int k = 0; k < N; k++)
        sum += a[k] * b[k];
    return sum;
}

/* Power iteration from one axis. Returns the variance along `move`. */
static double widest_from(int axis, const double *matrix, double move[N])
{
    double variance = 0;

    for (int k = 0; k < N; k++)
        move[k] = k == axis;
    for (int n = 0; n < POWERS; n++) {
        double product[N];

        for (int k = 0; k < N; k++)
            product[k] = dot(&matrix[(ptrdiff_t)k * N], move);
        variance = sqrt(dot(product, product));
        for (int k = 0; k < N && variance > 0; k++)
            move[k] = product[k] / variance;
    }
    return variance;
}

struct symmetry symmetry_find(const double *covariance)
{
    struct symmetry symmetry = {0};
    const double shift_mm =
        sqrt(fmin(covariance[0], fmin(covariance[N + 1], covariance[2 * N + 2])));
    const double limit_mm =
        fmin(fmax(undetermined_shifts * shift_mm, least_undetermined_mm), undetermined_mm);
    double rest[N * N];

    for (int n = 0; n < N * N; n++)
        rest[n] = covariance[n] * pose_mm_per_unit(n / N) * pose_mm_per_unit(n % N);
    for (; symmetry.count < N; symmetry.count++) {
        double *move = symmetry.moves[symmetry.count];
        int axis = 0;

        for (int k = 1; k < N; k++)
            axis = rest[k * N + k] > rest[axis * N + axis] ? k : axis;

        const double variance = widest_from(axis, rest, move);
        if (!(variance > limit_mm * limit_mm))
            break;
        for (int n = 0; n < N * N; n++)
            rest[n] -= variance * move[n / N] * move[n % N];
    }
    return symmetry;
}

void symmetry_hold(const struct symmetry *symmetry, double parameters[N])
{
    for (int n = 0; n < symmetry->count; n++) {
        double along_mm = 0;

        for (int k = 0; k < N; k++)
            along_mm += symmetry->moves[n][k] * parameters[k] * pose_mm_per_unit(k);
        for (int k = 0; k < N; k++)
            parameters[k] -= along_mm * symmetry->moves[n][k] / pose_mm_per_unit(k);
    }
}

void symmetry_hold_covariance(const struct symmetry *symmetry, double covariance[N][N])
{
    /* Each round holds the rows, and transposes. */
    for (int round = 0; round < 2; round++) {
        double rows[N][N];

        memcpy(rows, covariance, sizeof rows);
        for (int row = 0; row < N; row++) {
            symmetry_hold(symmetry, rows[row]);
            for (int column = 0; column < N; column++)
                covariance[column][row] = rows[row][column];
        }
    }
    for (int n = 0; n < symmetry->count; n++)
        for (int row = 0; row < N; row++)
            for (int column = 0; column < N; column++)
                covariance[row][column] += held_mm * held_mm * symmetry->moves[n][row] *
                                           symmetry->moves[n][column] /
                                           (pose_mm_per_unit(row) * pose_mm_per_unit(column));
}
