#include "tests/bench/optimum.h"

#include "core/vector.h"
#include "recon/solvers/osem.h"

enum {
    PAIRS = 6
};

struct search {
    struct likelihood *likelihood;
    struct gibbs *penalty;
    int64_t voxels;
    float level;
    float *device_image, *device_back, *device_sum;
    float *sensitivity, *metric; /* the metric is a diagonal guess at the inverse Hessian */
    float *image, *gradient, *trial, *trial_gradient, *direction;
    float *moves[PAIRS], *changes[PAIRS]; /* of the image and of the gradient, newest first */
    double products[PAIRS];
    int pairs, gradients;
};

static double dot(const struct search *s, const float *a, const float *b)
{
    double sum = 0;

#pragma omp parallel for simd reduction(+ : sum)
    for (int64_t i = 0; i < s->voxels; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void add(const struct search *s, float *a, double factor, const float *b)
{
#pragma omp parallel for simd
    for (int64_t i = 0; i < s->voxels; i++)
        a[i] += (float)factor * b[i];
}

/* Of the penalty minus the log-likelihood. The metric follows the image too. */
static int compute_gradient(struct search *s, const float *image, float *gradient,
                            struct error *err)
{
    struct backend *backend = s->likelihood->system->backend;
    const int64_t n = s->voxels;

    s->gradients++;
    if (backend_upload(backend, s->device_image, image, n, sizeof(float), err) ||
        gibbs_gradient_and_diagonal(s->penalty, s->device_image, s->device_sum, s->device_back,
                                    err) ||
        backend_download(backend, s->metric, s->device_back, n, sizeof(float), err))
        return -1;
    for (int subset = 0; subset < s->likelihood->subsets; subset++)
        if (likelihood_back_ratio(s->likelihood, subset, s->device_image, s->device_back, NULL,
                                  err) ||
            vector_add(backend, n, s->device_sum, -1, s->device_back, err))
            return -1;
    if (backend_download(backend, gradient, s->device_sum, n, sizeof(float), err))
        return -1;
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) {
        const float sensitivity = s->sensitivity[i], scale = image[i] + 0.1f * s->level;

        gradient[i] = sensitivity > 0 ? gradient[i] + sensitivity : 0;
        s->metric[i] = sensitivity > 0 ? scale / (sensitivity + 10 * scale * s->metric[i]) : 0;
    }
    return 0;
}

static struct optimality judge(const struct search *s)
{
    double sum = 0, worst = 0, count = 0;

#pragma omp parallel for reduction(+ : sum, count) reduction(max : worst)
    for (int64_t i = 0; i < s->voxels; i++)
        if (s->sensitivity[i] > 0) {
            const double value = s->image[i] / s->level, slope = s->gradient[i] / s->sensitivity[i];
            const double violation = fabs(value < slope ? value : slope);

            sum += violation * violation;
            worst = violation > worst ? violation : worst;
            count++;
        }
    return (struct optimality){sqrt(sum / count), worst, s->gradients};
}

/* Bertsekas's two metrics: voxels that a plain step takes to zero are left out of the quasi-Newton
 * step. */
static bool is_bound(const struct search *s, int64_t i)
{
    return s->image[i] <= s->metric[i] * s->gradient[i] || s->metric[i] == 0;
}

/* Nocedal's two loops. */
static void find_direction(struct search *s)
{
    float *d = s->direction;
    double shares[PAIRS], scale = 1;

#pragma omp parallel for
    for (int64_t i = 0; i < s->voxels; i++) {
        d[i] = is_bound(s, i) ? 0 : -s->gradient[i];
        s->trial[i] = is_bound(s, i) ? 0 : s->metric[i] * s->changes[0][i];
    }
    if (s->pairs > 0)
        scale = s->products[0] / dot(s, s->trial, s->changes[0]);
    for (int k = 0; k < s->pairs; k++) {
        shares[k] = dot(s, s->moves[k], d) / s->products[k];
        add(s, d, -shares[k], s->changes[k]);
    }
#pragma omp parallel for
    for (int64_t i = 0; i < s->voxels; i++)
        d[i] *= is_bound(s, i) ? 0 : (float)scale * s->metric[i];
    for (int k = s->pairs - 1; k >= 0; k--)
        add(s, d, shares[k] - dot(s, s->changes[k], d) / s->products[k], s->moves[k]);
#pragma omp parallel for
    for (int64_t i = 0; i < s->voxels; i++)
        d[i] = is_bound(s, i) ? -s->image[i] : d[i];
}

static void remember(struct search *s)
{
    float *move = s->moves[PAIRS - 1], *change = s->changes[PAIRS - 1];

#pragma omp parallel for
    for (int64_t i = 0; i < s->voxels; i++) {
        move[i] = s->trial[i] - s->image[i];
        change[i] = move[i] != 0 ? s->trial_gradient[i] - s->gradient[i] : 0;
        s->image[i] = s->trial[i];
        s->gradient[i] = s->trial_gradient[i];
    }
    for (int k = PAIRS - 1; k > 0; k--) {
        s->moves[k] = s->moves[k - 1];
        s->changes[k] = s->changes[k - 1];
        s->products[k] = s->products[k - 1];
    }
    s->moves[0] = move;
    s->changes[0] = change;
    s->products[0] = dot(s, move, change);
    s->pairs = s->products[0] > 0 ? min_int(s->pairs + 1, PAIRS) : 0;
}

/* Near the optimum the objective's value is lost in rounding, so the slopes at both ends judge a
 * step (Hager and Zhang's approximate Wolfe condition). */
static int advance(struct search *s, int most_gradients, struct error *err)
{
    find_direction(s);
    for (float length = 1; s->gradients < most_gradients;) {
#pragma omp parallel for
        for (int64_t i = 0; i < s->voxels; i++) {
            s->direction[i] = fmaxf(length * s->direction[i], -s->image[i]);
            s->trial[i] = s->image[i] + s->direction[i];
        }
        if (compute_gradient(s, s->trial, s->trial_gradient, err))
            return -1;

        const double before = dot(s, s->gradient, s->direction);
        const double after = dot(s, s->trial_gradient, s->direction);
        if (!(before < 0)) {
            s->pairs = 0;
            break;
        }
        if (after <= -0.8 * before) {
            remember(s);
            break;
        }
        length = (float)fmax(0.1, before / (before - after));
    }
    return 0;
}

static int prepare(struct search *s, struct pool *pool, struct error *err)
{
    const struct scaled_image sensitivity = likelihood_total_sensitivity(s->likelihood);
    float **host[] = {&s->sensitivity, &s->metric,         &s->gradient,
                      &s->trial,       &s->trial_gradient, &s->direction};
    double level = 0;

    for (int n = 0; n < COUNT_OF(host); n++)
        *host[n] = pool_host(pool, s->voxels, sizeof(float), err);
    for (int k = 0; k < PAIRS; k++) {
        s->moves[k] = pool_host(pool, s->voxels, sizeof(float), err);
        s->changes[k] = pool_host(pool, s->voxels, sizeof(float), err);
    }
    s->device_image = pool_upload(pool, s->image, s->voxels, sizeof(float), err);
    s->device_back = pool_alloc(pool, s->voxels, sizeof(float), err);
    s->device_sum = pool_alloc(pool, s->voxels, sizeof(float), err);
    if (pool->failed || object_mean(s->likelihood, s->device_image, &level, err) ||
        backend_download(pool->backend, s->sensitivity, sensitivity.values, s->voxels,
                         sizeof(float), err))
        return -1;
    s->level = (float)level;
    for (int64_t i = 0; i < s->voxels; i++)
        s->sensitivity[i] *= sensitivity.factor;
    return compute_gradient(s, s->image, s->gradient, err);
}

int optimum_find(struct likelihood *likelihood, struct gibbs *penalty, double tolerance,
                 int most_gradients, float *image, struct optimality *optimality, struct error *err)
{
    struct pool pool = {.backend = likelihood->system->backend};
    struct search search = {.likelihood = likelihood,
                            .penalty = penalty,
                            .voxels = likelihood->system->voxels,
                            .image = image};
    int rc = prepare(&search, &pool, err);

    while (rc == 0) {
        *optimality = judge(&search);
        if (optimality->rms <= tolerance || search.gradients >= most_gradients)
            break;
        rc = advance(&search, most_gradients, err);
    }
    pool_release(&pool);
    return rc;
}
