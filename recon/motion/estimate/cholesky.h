/* Small symmetric systems. A matrix has `n` rows of `n` values. */
#pragma once

#include "core/portable.h"

/* Replaces the lower triangle by L, where the matrix is L L'. False unless it is positive definite.
 */
static inline bool cholesky_factor(int n, double *matrix)
{
    for (int row = 0; row < n; row++)
        for (int column = 0; column <= row; column++) {
            double sum = matrix[row * n + column];

            for (int k = 0; k < column; k++)
                sum -= matrix[row * n + k] * matrix[column * n + k];
            if (row == column && !(sum > 1e-10 * matrix[row * n + row]))
                return false;
            matrix[row * n + column] =
                row == column ? sqrt(sum) : sum / matrix[column * n + column];
        }
    return true;
}

/* x <- inverse(L) x */
static inline void cholesky_whiten(int n, const double *factor, double *x)
{
    for (int row = 0; row < n; row++) {
        for (int k = 0; k < row; k++)
            x[row] -= factor[row * n + k] * x[k];
        x[row] /= factor[row * n + row];
    }
}

/* x <- inverse(L L') x */
static inline void cholesky_solve(int n, const double *factor, double *x)
{
    cholesky_whiten(n, factor, x);
    for (int row = n - 1; row >= 0; row--) {
        for (int k = row + 1; k < n; k++)
            x[row] -= factor[k * n + row] * x[k];
        x[row] /= factor[row * n + row];
    }
}
