#include "recon/motion/estimate/pieces.h"

#include "core/pool.h"
#include "recon/motion/estimate/cholesky.h"

#include <string.h>

enum {
    N = POSE_PARAMETERS,
    T = PIECE_TERMS,
};

/* In units of chi-squared, of which six parameters gain 6 from noise alone. A piece can also choose
 * its start. */
static const double piece_cost = 32, term_cost = 20;
/* No pose is surer than this, whatever its counts. */
static const double least_error_mm = 0.02;

/* A sample with independent errors, whose variance is 1 / weight. */
struct whitened {
    double values[N], weight;
};

/* For the least squares of a polynomial. */
struct sums {
    double powers[2 * T - 1], moments[N][T], squares;
};

static void sums_add(struct sums *sums, double time_s, const double *values, double weight)
{
    double power = weight;

    for (int k = 0; k < N; k++)
        sums->squares += weight * values[k] * values[k];
    for (int term = 0; term < 2 * T - 1; term++) {
        sums->powers[term] += power;
        for (int k = 0; k < N && term < T; k++)
            sums->moments[k][term] += power * values[k];
        power *= time_s;
    }
}

static bool sums_factor(const struct sums *sums, int terms, double *factor)
{
    for (int row = 0; row < terms; row++)
        for (int column = 0; column < terms; column++)
            factor[row * terms + column] = sums->powers[row + column];
    return cholesky_factor(terms, factor);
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
    int first, terms; /* of the last piece */
};

static struct choice choose_last_piece(const struct pose_sample *samples,
                                       const struct whitened *whitened,
                                       const struct choice *choices, int end)
{
    struct choice best = {.cost = INFINITY, .first = end - 1, .terms = 1};
    struct sums sums = {0};

    for (int first = end - 1; first >= 0; first--) {
        /* With fewer samples, a curve would round off a step. */
        int terms = min_int((end - first + 1) / 2, T);
        double factor[T * T], gains[T] = {0};

        sums_add(&sums, samples[first].time_s - samples[end - 1].time_s, whitened[first].values,
                 whitened[first].weight);
        while (terms > 0 && !sums_factor(&sums, terms, factor))
            terms--;
        for (int k = 0; k < N; k++) {
            double own[T];

            memcpy(own, sums.moments[k], sizeof own);
            cholesky_whiten(terms, factor, own);
            for (int term = 0; term < terms; term++)
                gains[term] += own[term] * own[term];
        }

        double cost = choices[first].cost + sums.squares;
        for (int term = 0; term < terms; term++) {
            cost += (term == 0 ? piece_cost : term_cost) - gains[term];
            if (cost < best.cost)
                best = (struct choice){cost, first, term + 1};
        }
    }
    return best;
}

/* Sums as the choice did, so that the same factor comes out. */
static void fit_piece(struct pose_sample *samples, const struct whitened *whitened,
                      struct choice choice, int end)
{
    struct pose_sample *last = &samples[end - 1];
    struct sums sums = {0};
    double factor[T * T];

    for (int n = end - 1; n >= choice.first; n--)
        sums_add(&sums, samples[n].time_s - last->time_s, samples[n].values, whitened[n].weight);
    sums_factor(&sums, choice.terms, factor);
    last->piece.origin_s = last->time_s;
    for (int k = 0; k < N; k++) {
        for (int term = 0; term < T; term++)
            last->piece.terms[k][term] = term < choice.terms ? sums.moments[k][term] : 0;
        cholesky_solve(choice.terms, factor, last->piece.terms[k]);
    }
    for (int n = choice.first; n < end - 1; n++)
        samples[n].piece = last->piece;
}

void pieces_values(const struct pose_sample *sample, double time_s, double values[N])
{
    for (int k = 0; k < N; k++) {
        values[k] = 0;
        for (int term = T - 1; term >= 0; term--)
            values[k] =
                values[k] * (time_s - sample->piece.origin_s) + sample->piece.terms[k][term];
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
