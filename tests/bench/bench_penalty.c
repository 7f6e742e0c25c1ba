#include "tests/bench/workloads.h"

#include "core/filter.h"
#include "core/vector.h"
#include "priors/gibbs.h"
#include "tests/bench/discovery.h"

#include <stdio.h>

static const struct grid MMR_GRID = {{344, 344, 127}, {2.08626f, 2.08626f, 2.03125f}, {0, 0, 0}};

struct penalty {
    struct gibbs *gibbs;
    const float *image, *input;
    float *gradient, *diagonal;
};

static int run_fused(void *context, struct error *err)
{
    const struct penalty *p = context;

    return gibbs_gradient_and_diagonal(p->gibbs, p->image, p->gradient, p->diagonal, err);
}

static int run_gradient(void *context, struct error *err)
{
    const struct penalty *p = context;

    return gibbs_gradient(p->gibbs, p->image, p->gradient, err);
}

static int run_value(void *context, struct error *err)
{
    const struct penalty *p = context;
    double value = 0;

    return gibbs_value(p->gibbs, p->image, &value, err);
}

static int run_hessian_times(void *context, struct error *err)
{
    const struct penalty *p = context;

    return gibbs_hessian_times(p->gibbs, p->image, p->input, p->gradient, err);
}

/* The relative difference's gradient and curvature at one voxel, in double. */
static void rdp_at(const struct gibbs_options *options, const float *image, const float *kappa,
                   int64_t j, double result[2])
{
    const struct grid *grid = &options->grid;
    const double a = image[j], epsilon = options->parameters.epsilon;
    int voxel[3];

    grid_voxel(grid, j, voxel);
    result[0] = result[1] = 0;
    for (int n = 0; n < 27; n++) {
        const int step[3] = {n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1};
        double squared_mm = 0;
        bool inside = n != 13;

        for (int axis = 0; axis < 3; axis++) {
            inside &= voxel[axis] + step[axis] >= 0 && voxel[axis] + step[axis] < grid->size[axis];
            squared_mm += pow(step[axis] * (double)grid->voxel_mm[axis], 2);
        }
        if (!inside)
            continue;
        const int64_t k = j + grid_index(grid, step[0], step[1], step[2]);
        const double b = image[k], sum = a + b + options->parameters.gamma * fabs(a - b) + epsilon;
        const double c = options->beta * grid->voxel_mm[0] / sqrt(squared_mm) * kappa[j] * kappa[k];
        result[0] += c * (a - b) * (sum + 2 * b + epsilon) / pow(sum, 2);
        result[1] += c * 2 * pow(2 * b + epsilon, 2) / pow(sum, 3);
    }
}

static int check_fused(struct bench *bench, const struct gibbs_options *options, struct penalty *p)
{
    const int64_t voxels = grid_voxels(&options->grid);
    const float *const arrays[] = {p->gradient, p->diagonal, p->image, options->kappa};
    float *host[COUNT_OF(arrays)];
    double squares[2] = {0, 0}, error_squares[2] = {0, 0};

    if (run_fused(p, &bench->err))
        return -1;
    for (int n = 0; n < COUNT_OF(arrays); n++) {
        host[n] = pool_host(&bench->pool, voxels, sizeof(float), &bench->err);
        if (!host[n] || backend_download(bench->backend, host[n], arrays[n], voxels, sizeof(float),
                                         &bench->err))
            return -1;
    }
    for (int64_t j = 0; j < voxels; j += 101) {
        double expected[2];
        rdp_at(options, host[2], host[3], j, expected);
        for (int n = 0; n < 2; n++) {
            squares[n] += pow(expected[n], 2);
            error_squares[n] += pow(host[n][j] - expected[n], 2);
        }
    }
    return bench_check(bench, "gradient against double", sqrt(error_squares[0] / squares[0]),
                       1e-6) ||
           bench_check(bench, "diagonal against double", sqrt(error_squares[1] / squares[1]), 1e-6);
}

static int time_variant(struct bench *bench, const char *label, const struct gibbs_options *options,
                        struct penalty p)
{
    if (gibbs_create(bench->backend, options, &p.gibbs, &bench->err))
        return -1;
    const int status = bench_time(bench, label, run_fused, &p, NULL);
    gibbs_destroy(p.gibbs);
    return status;
}

static int time_variants(struct bench *bench, const struct gibbs_options *rdp, struct penalty p)
{
    struct gibbs_options quadratic = *rdp, logcosh = *rdp, bowsher = *rdp, wide = *rdp;

    quadratic.potential = "quadratic";
    logcosh.potential = "logcosh";
    bowsher.guide = p.input;
    bowsher.bowsher_neighbours = 6;
    wide.box[0] = wide.box[1] = wide.box[2] = 5;
    return time_variant(bench, "gradient + diagonal, quadratic", &quadratic, p) ||
           time_variant(bench, "gradient + diagonal, log-cosh", &logcosh, p) ||
           time_variant(bench, "gradient + diagonal, Bowsher", &bowsher, p) ||
           time_variant(bench, "gradient + diagonal, 5 x 5 x 5", &wide, p);
}

int bench_penalty(struct bench *bench)
{
    const int64_t voxels = grid_voxels(&MMR_GRID);
    const struct gibbs_options options = {
        .grid = MMR_GRID,
        .potential = "rdp",
        .parameters = {.gamma = 2, .epsilon = 1e-3f, .scalar = 1},
        .beta = 0.3f,
        .kappa = bench_random(bench, voxels, 1, 0.5f, 2),
    };
    struct penalty p = {
        .image = bench_random(bench, voxels, 2, 0, 1),
        .input = bench_random(bench, voxels, 3, -1, 1),
        .gradient = pool_alloc(&bench->pool, voxels, sizeof(float), &bench->err),
        .diagonal = pool_alloc(&bench->pool, voxels, sizeof(float), &bench->err),
    };

    if (!options.kappa || !p.image || !p.input || bench->pool.failed ||
        gibbs_create(bench->backend, &options, &p.gibbs, &bench->err))
        return -1;
    const bool failed = check_fused(bench, &options, &p) ||
                        bench_time(bench, "gradient + diagonal", run_fused, &p, NULL) ||
                        bench_time(bench, "gradient", run_gradient, &p, NULL) ||
                        bench_time(bench, "value", run_value, &p, NULL) ||
                        bench_time(bench, "Hessian times input", run_hessian_times, &p, NULL);
    gibbs_destroy(p.gibbs);
    return failed || time_variants(bench, &options, p) ? -1 : 0;
}

struct smoothing {
    struct filter *filter;
    const float *in;
    float *out;
};

static int run_filter(void *context, struct error *err)
{
    const struct smoothing *s = context;

    return filter_apply(s->filter, s->in, s->out, err);
}

static int time_filter(struct bench *bench, struct grid grid, double fwhm_mm)
{
    const int64_t voxels = grid_voxels(&grid);
    struct smoothing s = {.in = bench_random(bench, voxels, 1, 0, 1),
                          .out = pool_alloc(&bench->pool, voxels, sizeof(float), &bench->err)};
    const float *other = bench_random(bench, voxels, 2, 0, 1);
    double forward = NAN, adjoint = NAN;
    char label[64];

    snprintf(label, sizeof label, "%d x %d x %d, %g mm", grid.size[0], grid.size[1], grid.size[2],
             fwhm_mm);
    if (!s.in || !s.out || !other ||
        filter_create(bench->backend, &grid, (double[]){fwhm_mm, fwhm_mm, fwhm_mm}, &s.filter,
                      &bench->err))
        return -1;
    const bool failed = run_filter(&s, &bench->err) ||
                        vector_dot(bench->backend, voxels, s.out, other, &forward, &bench->err) ||
                        filter_apply(s.filter, other, s.out, &bench->err) ||
                        vector_dot(bench->backend, voxels, s.out, s.in, &adjoint, &bench->err) ||
                        bench_check(bench, "adjoint identity", fabs(forward / adjoint - 1), 1e-6) ||
                        bench_time(bench, label, run_filter, &s, NULL);
    filter_destroy(s.filter);
    return failed ? -1 : 0;
}

int bench_filter(struct bench *bench)
{
    if (time_filter(bench, discovery_grid(), 4.5) || time_filter(bench, discovery_grid(), 20))
        return -1;
    return time_filter(bench, MMR_GRID, 4.5);
}
