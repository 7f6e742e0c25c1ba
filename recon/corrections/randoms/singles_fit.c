#include "recon/corrections/randoms/singles_fit.h"

#include "core/pool.h"

enum {
    PATCH_CRYSTALS = 8, /* the side of a neighbourhood, where the scanner has no blocks */
    MAX_ITERATIONS = 100,
};

static const double converged_change = 2e-5;

/* Pooling estimates the relative spread of the rates, between patches and between the crystals of a
 * patch, and clamps it to this range. */
static const double least_spread = 0.05, most_spread = 1;

/* A position, or ring, is in coincidence with those from first to end - 1. */
struct run {
    int owner, first, end;
};

struct run_list {
    struct run *runs;
    int count;
};

struct singles_fit {
    int rings, positions, crystals, patches;
    /* For a crystal at the first and at the second end of its lines. */
    struct run_list around[2], along[2];
    float *live;
    int *patch;          /* of each crystal */
    double *summed_area; /* [ring + 1][position + 1] */
    double *rates, *partners, *expected, *crystal_gain;
    double *patch_counts, *patch_expected, *patch_gain;
    struct pool pool;
};

typedef bool records_pair(const struct sinogram_shape *shape, int first, int second);

static bool records_positions(const struct sinogram_shape *shape, int first, int second)
{
    const struct chord chord =
        chord_of_positions(shape->crystals_per_ring, shape->tangential_bins, first, second);

    return chord.tangential >= 0 && !chord.swapped;
}

static bool records_rings(const struct sinogram_shape *shape, int first, int second)
{
    return sinogram_shape_plane(shape, first, second) >= 0;
}

/* With NULL runs, this only counts them. */
static int find_runs(const struct sinogram_shape *shape, records_pair *records, int size, int end,
                     struct run *runs)
{
    int count = 0;

    for (int owner = 0; owner < size; owner++)
        for (int other = 0, first = 0; other <= size; other++) {
            if (other < size && records(shape, end ? other : owner, end ? owner : other))
                continue;
            if (other > first && runs)
                runs[count] = (struct run){owner, first, other};
            count += other > first;
            first = other + 1;
        }
    return count;
}

static struct run_list list_runs(const struct sinogram_shape *shape, records_pair *records,
                                 int size, int end, struct pool *pool, struct error *err)
{
    const int count = find_runs(shape, records, size, end, NULL);
    struct run *runs = pool_host(pool, count, sizeof *runs, err);

    return (struct run_list){runs, find_runs(shape, records, size, end, runs)};
}

static int patch_side(int block_size)
{
    return block_size > 1 && block_size <= 3 * PATCH_CRYSTALS ? block_size : PATCH_CRYSTALS;
}

static void describe_crystals(struct singles_fit *fit, const struct scanner *scanner,
                              const float *efficiency)
{
    const int width = patch_side(scanner->block_crystals), depth = patch_side(scanner->block_rings);
    const int patches_around = (int)divide_up(fit->positions, width);

    for (int crystal = 0; crystal < fit->crystals; crystal++) {
        const int ring = crystal / fit->positions, position = crystal % fit->positions;

        fit->live[crystal] = scanner_ring_is_real(scanner, ring) &&
                             scanner_position_is_real(scanner, position) &&
                             (!efficiency || efficiency[crystal] > 0);
        fit->patch[crystal] = ring / depth * patches_around + position / width;
    }
    fit->patches = fit->patch[fit->crystals - 1] + 1;
}

int singles_fit_create(const struct scanner *scanner, const struct sinogram_shape *shape,
                       const float *crystal_efficiency, struct singles_fit **out, struct error *err)
{
    struct singles_fit *fit = OBJECT_CREATE(err, struct singles_fit, 0);

    if (!fit)
        return -1;
    struct pool *pool = &fit->pool;
    double **const arrays[] = {&fit->rates,        &fit->partners,     &fit->expected,
                               &fit->crystal_gain, &fit->patch_counts, &fit->patch_expected,
                               &fit->patch_gain};

    fit->rings = scanner->rings;
    fit->positions = scanner->crystals_per_ring;
    fit->crystals = scanner_crystals(scanner);
    for (int end = 0; end < 2; end++) {
        fit->around[end] = list_runs(shape, records_positions, fit->positions, end, pool, err);
        fit->along[end] = list_runs(shape, records_rings, fit->rings, end, pool, err);
    }
    fit->live = pool_host(pool, fit->crystals, sizeof *fit->live, err);
    fit->patch = pool_host(pool, fit->crystals, sizeof *fit->patch, err);
    fit->summed_area =
        pool_host(pool, (fit->rings + 1) * (int64_t)(fit->positions + 1), sizeof(double), err);
    for (int n = 0; n < COUNT_OF(arrays); n++)
        *arrays[n] = pool_host(pool, fit->crystals, sizeof(double), err);
    if (pool->failed) {
        singles_fit_destroy(fit);
        return -1;
    }
    describe_crystals(fit, scanner, crystal_efficiency);
    *out = fit;
    return 0;
}

void singles_fit_destroy(struct singles_fit *fit)
{
    OBJECT_DESTROY(fit);
}

const float *singles_fit_live(const struct singles_fit *fit)
{
    return fit->live;
}

static void add_partners(struct singles_fit *fit, struct run rings, struct run_list around)
{
    const int64_t width = fit->positions + 1;
    const double *low = fit->summed_area + rings.first * width;
    const double *high = fit->summed_area + rings.end * width;

    for (int n = 0; n < around.count; n++) {
        const struct run run = around.runs[n];
        const int crystal = rings.owner * fit->positions + run.owner;

        fit->partners[crystal] += fit->live[crystal] * (high[run.end] - high[run.first] -
                                                        (low[run.end] - low[run.first]));
    }
}

/* Sums, for each live crystal, the rates of all crystals that it is in coincidence with. */
static void sum_partners(struct singles_fit *fit)
{
    const int64_t width = fit->positions + 1;

    for (int ring = 0; ring < fit->rings; ring++) {
        double *row = fit->summed_area + (ring + 1) * width, sum = 0;

        for (int position = 0; position < fit->positions; position++) {
            sum += fit->rates[ring * fit->positions + position];
            row[position + 1] = row[position + 1 - width] + sum;
            fit->partners[ring * fit->positions + position] = 0;
        }
    }
#pragma omp parallel for
    for (int ring = 0; ring < fit->rings; ring++)
        for (int end = 0; end < 2; end++)
            for (int n = 0; n < fit->along[end].count; n++)
                if (fit->along[end].runs[n].owner == ring)
                    add_partners(fit, fit->along[end].runs[n], fit->around[end]);
}

/* Empirical Bayes: the posterior means of counts / expected under a gamma prior with mean 1, whose
 * variance is what the counts show beyond Poisson noise. */
static void pooled_gains(const double *counts, const double *expected, int size, double *gains)
{
    double excess = 0, squares = 0;

    for (int n = 0; n < size; n++) {
        excess += (counts[n] - expected[n]) * (counts[n] - expected[n]) - counts[n];
        squares += expected[n] * expected[n];
    }
    const double prior_counts =
        1 / fmin(fmax(excess / squares, least_spread * least_spread), most_spread * most_spread);
    for (int n = 0; n < size; n++)
        gains[n] = (counts[n] + prior_counts) / (expected[n] + prior_counts);
}

static double dot(const double *a, const double *b, int size)
{
    double sum = 0;

    for (int n = 0; n < size; n++)
        sum += a[n] * b[n];
    return sum;
}

/* Moves each rate towards its best value for the current rates of the other crystals. All rates
 * move at once, so a full step would oscillate: it takes three quarters of one. Returns the largest
 * relative change. */
static double update_rates(struct singles_fit *fit, const double *fan_sums, double total)
{
    double all_partners = 0, change = 0;

    for (int patch = 0; patch < fit->patches; patch++)
        fit->patch_counts[patch] = fit->patch_expected[patch] = 0;
    for (int crystal = 0; crystal < fit->crystals; crystal++)
        all_partners += fit->partners[crystal];
    const double mean_rate = total / all_partners;

    for (int crystal = 0; crystal < fit->crystals; crystal++) {
        fit->patch_counts[fit->patch[crystal]] += fan_sums[crystal];
        fit->patch_expected[fit->patch[crystal]] += mean_rate * fit->partners[crystal];
    }
    pooled_gains(fit->patch_counts, fit->patch_expected, fit->patches, fit->patch_gain);
    for (int crystal = 0; crystal < fit->crystals; crystal++)
        fit->expected[crystal] =
            mean_rate * fit->patch_gain[fit->patch[crystal]] * fit->partners[crystal];
    pooled_gains(fan_sums, fit->expected, fit->crystals, fit->crystal_gain);

#pragma omp parallel for reduction(max : change)
    for (int crystal = 0; crystal < fit->crystals; crystal++) {
        if (!fit->live[crystal])
            continue;
        const double root = sqrt(mean_rate * fit->patch_gain[fit->patch[crystal]] *
                                 fit->crystal_gain[crystal] / fit->rates[crystal]);
        const double step = root * sqrt(root);
        fit->rates[crystal] *= step;
        change = fmax(change, fabs(step - 1));
    }
    return change;
}

void singles_fit_solve(struct singles_fit *fit, const double *fan_sums, float *singles)
{
    double total = 0, change = INFINITY;

    for (int crystal = 0; crystal < fit->crystals; crystal++) {
        fit->rates[crystal] = fit->live[crystal];
        total += fan_sums[crystal];
    }
    sum_partners(fit);
    for (int n = 0; total > 0 && n < MAX_ITERATIONS && change > converged_change; n++) {
        change = update_rates(fit, fan_sums, total);
        sum_partners(fit);
    }
    const double scale =
        total > 0 ? sqrt(total / dot(fit->rates, fit->partners, fit->crystals)) : 0;
    for (int crystal = 0; crystal < fit->crystals; crystal++)
        singles[crystal] = (float)(scale * fit->rates[crystal]);
}
