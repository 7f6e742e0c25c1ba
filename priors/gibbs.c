#include "priors/gibbs.h"

#include "core/pool.h"
#include "core/vector.h"
#include "priors/gibbs_kernels.h"
#include "priors/gibbs_pass.h"

#include <string.h>

struct gibbs {
    struct pool pool;
    struct gibbs_pass pass; /* without an operation or its arrays */
    double factor, kappa_scale;
    int64_t voxels;
    float *scratch;
};

const char *const *gibbs_potential_names(void)
{
#define POTENTIAL_NAME(name) #name,
    static const char *const names[] = {POTENTIAL_TABLE(POTENTIAL_NAME) NULL};

    return names;
}

static int find_potential(const struct gibbs_options *options, enum potential_kind *kind,
                          struct error *err)
{
#define POTENTIAL_OBJECTION(name) name##_objection(&options->parameters),
#define POTENTIAL_LISTED(name) " " #name
    const char *const objections[] = {POTENTIAL_TABLE(POTENTIAL_OBJECTION)};
    const char *name = options->potential ? options->potential : "";

    for (int n = 0; n < POTENTIAL_COUNT; n++) {
        if (strcmp(name, gibbs_potential_names()[n]) != 0)
            continue;
        *kind = (enum potential_kind)n;
        return objections[n] ? error_input(err, "the %s prior's %s", name, objections[n]) : 0;
    }
    return error_input(err, "there is no potential \"%s\"; use one of:%s", name,
                       POTENTIAL_TABLE(POTENTIAL_LISTED));
}

/* Fills the members of `pass` that need no device. */
static int describe_pass(const struct gibbs_options *options, struct neighbour *list,
                         struct gibbs_pass *pass, struct error *err)
{
    if (!(options->beta >= 0 && isfinite(options->beta)))
        return error_input(err, "the prior's beta must be 0 or more, not %g", options->beta);
    if (find_potential(options, &pass->potential, err) ||
        neighbourhood_build(options, list, &pass->neighbourhood, err))
        return -1;
    if (options->bowsher_neighbours < 0 || options->bowsher_neighbours > pass->neighbourhood.count)
        return error_input(err,
                           "Bowsher's selection cannot keep %d neighbours: this neighbourhood "
                           "has %d",
                           options->bowsher_neighbours, pass->neighbourhood.count);
    pass->parameters = options->parameters;
    return 0;
}

int gibbs_check(const struct gibbs_options *options, struct error *err)
{
    struct neighbour list[MAX_NEIGHBOURS];
    struct gibbs_pass pass;

    return describe_pass(options, list, &pass, err);
}

int64_t gibbs_bytes(const struct gibbs_options *options)
{
    const int images = options->bowsher_neighbours > 0 ? 5 : 2;

    return images * grid_voxels(&options->grid) * (int64_t)sizeof(float) +
           MAX_NEIGHBOURS * (int64_t)sizeof(struct neighbour);
}

int gibbs_set_beta(struct gibbs *gibbs, float beta, struct error *err)
{
    gibbs->factor = (double)beta * gibbs->pass.neighbourhood.largest_weight / gibbs->kappa_scale /
                    gibbs->kappa_scale;
    if (!(gibbs->factor <= FLT_MAX))
        return error_input(err, "the prior's beta times kappa squared, %g, is too large",
                           gibbs->factor);
    return 0;
}

/* Kappa is stored relative to its maximum, so that no product in a pass leaves a float's range. */
static int prepare_kappa(struct gibbs *gibbs, const struct gibbs_options *options,
                         struct error *err)
{
    struct backend *backend = gibbs->pool.backend;
    float *kappa = pool_alloc(&gibbs->pool, gibbs->voxels, sizeof *kappa, err);
    const struct gibbs_mask_args mask = {options->kappa, options->support, 0, kappa};
    double low = 0, high = 0;

    if (!kappa || gibbs_mask_run(backend, gibbs->voxels, &mask, err) ||
        vector_min(backend, gibbs->voxels, kappa, &low, err) ||
        vector_max(backend, gibbs->voxels, kappa, &high, err))
        return -1;
    if (!(low >= 0 && isfinite(high)))
        return error_input(err, "the prior's kappa must be finite and 0 or more, but it holds %g",
                           low >= 0 ? high : low);

    const float scale = high >= FLT_MIN ? (float)(1 / high) : 1;
    gibbs->kappa_scale = scale;
    gibbs->pass.kappa = kappa;
    if (gibbs_set_beta(gibbs, options->beta, err))
        return -1;
    return vector_scale(backend, gibbs->voxels, kappa, scale, err);
}

static int prepare_bowsher(struct gibbs *gibbs, const struct gibbs_options *options,
                           struct error *err)
{
    struct backend *backend = gibbs->pool.backend;
    struct bowsher *bowsher = &gibbs->pass.bowsher;

    if (!options->guide)
        return error_input(err, "Bowsher's selection needs a guide image");
    bowsher->guide = pool_alloc(&gibbs->pool, gibbs->voxels, sizeof(float), err);
    bowsher->limit = pool_alloc(&gibbs->pool, gibbs->voxels, sizeof(float), err);
    bowsher->share = pool_alloc(&gibbs->pool, gibbs->voxels, sizeof(float), err);

    const struct gibbs_mask_args mask = {options->guide, options->support, NAN, bowsher->guide};
    const struct bowsher_select_args select = {gibbs->pass.neighbourhood, *bowsher,
                                               options->bowsher_neighbours};
    if (gibbs->pool.failed || gibbs_mask_run(backend, gibbs->voxels, &mask, err))
        return -1;
    return bowsher_select_run(backend, gibbs->voxels, &select, err);
}

static int prepare(struct gibbs *gibbs, const struct gibbs_options *options, struct error *err)
{
    struct neighbour list[MAX_NEIGHBOURS] = {0};

    if (describe_pass(options, list, &gibbs->pass, err))
        return -1;
    gibbs->voxels = grid_voxels(&options->grid);
    gibbs->scratch = pool_alloc(&gibbs->pool, gibbs->voxels, sizeof(float), err);
    gibbs->pass.neighbourhood.list =
        pool_upload(&gibbs->pool, list, MAX_NEIGHBOURS, sizeof *list, err);
    if (gibbs->pool.failed || prepare_kappa(gibbs, options, err))
        return -1;
    return options->bowsher_neighbours > 0 ? prepare_bowsher(gibbs, options, err) : 0;
}

int gibbs_create(struct backend *backend, const struct gibbs_options *options, struct gibbs **out,
                 struct error *err)
{
    struct gibbs *gibbs = OBJECT_CREATE(err, struct gibbs, .pool.backend = backend);

    if (!gibbs || prepare(gibbs, options, err)) {
        gibbs_destroy(gibbs);
        return -1;
    }
    *out = gibbs;
    return 0;
}

void gibbs_destroy(struct gibbs *gibbs)
{
    OBJECT_DESTROY(gibbs);
}

static int run_pass(const struct gibbs *gibbs, enum gibbs_operation operation, const float *image,
                    const float *input, float *output, float *diagonal, struct error *err)
{
    struct gibbs_pass pass = gibbs->pass;

    pass.operation = operation;
    pass.factor = operation == GIBBS_VALUE ? 1 : (float)gibbs->factor;
    pass.image = image;
    pass.input = input;
    pass.output = output;
    pass.diagonal = diagonal;
    if (BACKEND_IS_CUDA(gibbs->pool.backend))
        return gibbs_pass_cuda(&pass, err);
    gibbs_pass_cpu(&pass);
    return 0;
}

int gibbs_value(struct gibbs *gibbs, const float *image, double *value, struct error *err)
{
    if (run_pass(gibbs, GIBBS_VALUE, image, NULL, gibbs->scratch, NULL, err) ||
        vector_sum(gibbs->pool.backend, gibbs->voxels, gibbs->scratch, value, err))
        return -1;
    *value *= gibbs->factor / 2;
    return 0;
}

int gibbs_gradient(struct gibbs *gibbs, const float *image, float *gradient, struct error *err)
{
    return run_pass(gibbs, GIBBS_GRADIENT, image, NULL, gradient, NULL, err);
}

int gibbs_gradient_dot(struct gibbs *gibbs, const float *image, const float *input, double *dot,
                       struct error *err)
{
    if (gibbs_gradient(gibbs, image, gibbs->scratch, err))
        return -1;
    return vector_dot(gibbs->pool.backend, gibbs->voxels, gibbs->scratch, input, dot, err);
}

int gibbs_hessian_diagonal(struct gibbs *gibbs, const float *image, float *diagonal,
                           struct error *err)
{
    return gibbs_gradient_and_diagonal(gibbs, image, gibbs->scratch, diagonal, err);
}

int gibbs_hessian_times(struct gibbs *gibbs, const float *image, const float *input, float *product,
                        struct error *err)
{
    return run_pass(gibbs, GIBBS_HESSIAN_TIMES, image, input, product, NULL, err);
}

int gibbs_gradient_and_diagonal(struct gibbs *gibbs, const float *image, float *gradient,
                                float *diagonal, struct error *err)
{
    return run_pass(gibbs, GIBBS_GRADIENT_AND_DIAGONAL, image, NULL, gradient, diagonal, err);
}
