#include "recon/study/compression.h"

#include "core/pool.h"

/* The squared departures of the planes from the mean of their two neighbours. */
struct roughness {
    double as_means, as_sums;
    double noise; /* what counting alone would give `as_sums` */
    int planes;
};

static void add_plane(struct roughness *roughness, const double *totals, const int *pairs)
{
    const double below = (double)pairs[0] / pairs[-1] / 2, above = (double)pairs[0] / pairs[1] / 2;
    const double as_mean = totals[0] - (totals[-1] + totals[1]) / 2;
    const double as_sum = totals[0] - below * totals[-1] - above * totals[1];

    /* Each is scaled so that equal noise in the three planes makes it equally large. */
    const double scale = 1 / (1 + below * below + above * above);
    roughness->as_means += as_mean * as_mean / 1.5;
    roughness->as_sums += as_sum * as_sum * scale;
    roughness->noise +=
        (totals[0] + below * below * totals[-1] + above * above * totals[1]) * scale;
    roughness->planes++;
}

int compression_is_mean(const struct sinogram_shape *shape, const double *totals, bool counted,
                        bool *is_mean, struct error *err)
{
    struct pool pool = {0};
    int *pairs = pool_host(&pool, shape->planes, sizeof *pairs, err);
    struct roughness roughness = {0};

    if (!pairs)
        return -1;
    for (int n = 0; n < shape->rings * shape->rings; n++) {
        const int plane = sinogram_shape_plane(shape, n / shape->rings, n % shape->rings);

        if (plane >= 0)
            pairs[plane]++;
    }
    for (int n = 0; n < shape->segment_count; n++) {
        const struct segment *segment = &shape->segments[n];

        for (int k = segment->first_plane + 1; k < segment->first_plane + segment->planes - 1; k++)
            if (pairs[k - 1] * pairs[k + 1] > 0 && pairs[k - 1] + pairs[k + 1] != 2 * pairs[k])
                add_plane(&roughness, totals + k, pairs + k);
    }
    pool_release(&pool);

    const double by_chance = counted ? roughness.noise * (2 + 20.0 / (roughness.planes + 1)) : 0;
    *is_mean = roughness.as_sums > fmax(3 * roughness.as_means, by_chance);
    return 0;
}
