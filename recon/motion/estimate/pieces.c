#include "recon/motion/estimate/pieces.h"

#include "core/pool.h"
#include "recon/motion/estimate/cholesky.h"

#include <string.h>

enum {
    N = POSE_PARAMETERS
};

/* In units of chi-squared, of which six parameters gain 6 from noise alone. A piece can also choose
 * its start. */
static const double piece_cost = 32, slope_cost = 20;
/* No pose is surer than this, whatever its counts. */
static const double least_error_mm = 0.02;

/* A sample with independent errors, whose variance is 1 / weight. */
struct whitened {
    double values[N], weight;
};

struct line_sums {
    double weight, time, time_squares, squares;
    double values[N], moments[N];
};

static void line_add(struct line_sums *sums, double time_s, const double *values, double weight)
{
    sums->weight += weight;
    sums->time += weight * time_s;
    sums->time_squares += weight * time_s * time_s;
    for (int k = 0; k < N; k++) {
        sums->values[k] += weight * values[k];
        sums->moments[k] += weight * values[k] * time_s;
        sums->squares += weight * values[k] * values[k];
    }
}

static double line_spread(const struct line_sums *sums)
{
    return sums->time_squares - sums->time * sums->time / sums->weight;
}

static double line_slope(const struct line_sums *sums, int k)
{
    const double spread = line_spread(sums);

    return spread > 0 ? (sums->moments[k] - sums->time * sums->values[k] / sums->weight) / spread
                      : 0;
}

/* All samples have errors of much the same shape, so one matrix whitens them. */
static void whiten(const struct pose_sample *samples, int count, struct whitened *whitened)
{
    double mean[N * N] = {0};

    for (int row = 0; row < N; row++) {
        mean[row * N + row] = pow(least_error_mm / (row < 3 ? 1 : POSE_RADIUS_MM), 2);
        for (int column = 0; column < N; column++)
            for (int n = 0; n < count; n++)
                mean[row * N + column] += samples[n].covariance[row][column] / count;
    }
    cholesky_factor(N, mean);
    for (int n = 0; n < count; n++) {
        double variance = 0;

        for (int k = 0; k < N; k++) {
            double column[N];

            memcpy(column, samples[n].covariance[k], sizeof column);
            cholesky_solve(N, mean, column);
            variance += column[k] / N;
        }
        memcpy(whitened[n].values, samples[n].values, sizeof whitened[n].values);
        cholesky_whiten(N, mean, whitened[n].values);
        whitened[n].weight = 1 / fmax(variance, 0.25);
    }
}

/* The best way to cut the samples before some end. */
struct choice {
    double cost;
    int first; /* of the last piece */
    bool has_slope;
};

static struct choice choose_last_piece(const struct pose_sample *samples,
                                       const struct whitened *whitened,
                                       const struct choice *choices, int end)
{
    struct choice best = {.cost = INFINITY, .first = end - 1};
    struct line_sums sums = {0};

    for (int first = end - 1; first >= 0; first--) {
        line_add(&sums, samples[first].time_s - samples[end - 1].time_s, whitened[first].values,
                 whitened[first].weight);

        double misfit = sums.squares, gain = 0;
        for (int k = 0; k < N; k++) {
            misfit -= sums.values[k] * sums.values[k] / sums.weight;
            gain += pow(line_slope(&sums, k), 2) * line_spread(&sums);
        }

        const bool has_slope = end - first > 2 && gain > slope_cost;
        const double cost =
            choices[first].cost + piece_cost + misfit - (has_slope ? gain - slope_cost : 0);
        if (cost < best.cost)
            best = (struct choice){cost, first, has_slope};
    }
    return best;
}

static void fit_piece(struct pose_sample *samples, const struct whitened *whitened,
                      struct choice piece, int end)
{
    const double origin_s = samples[piece.first].time_s;
    struct line_sums sums = {0};

    for (int n = piece.first; n < end; n++)
        line_add(&sums, samples[n].time_s - origin_s, samples[n].values, whitened[n].weight);
    for (int n = piece.first; n < end; n++)
        for (int k = 0; k < N; k++) {
            samples[n].per_s[k] = piece.has_slope ? line_slope(&sums, k) : 0;
            samples[n].values[k] =
                sums.values[k] / sums.weight +
                samples[n].per_s[k] * (samples[n].time_s - origin_s - sums.time / sums.weight);
        }
}

int pieces_fit(struct pose_sample *samples, int count, struct error *err)
{
    struct pool pool = {0};
    struct whitened *whitened = pool_host(&pool, count, sizeof *whitened, err);
    struct choice *choices = pool_host(&pool, count + 1, sizeof *choices, err);
    const bool failed = pool.failed;

    if (!failed) {
        whiten(samples, count, whitened);
        for (int end = 1; end <= count; end++)
            choices[end] = choose_last_piece(samples, whitened, choices, end);
        for (int end = count; end > 0; end = choices[end].first)
            fit_piece(samples, whitened, choices[end], end);
    }
    pool_release(&pool);
    return failed ? -1 : 0;
}
