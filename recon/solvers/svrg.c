#include "recon/solvers/svrg.h"

#include "core/random.h"
#include "core/vector.h"
#include "recon/solvers/levels.h"
#include "recon/solvers/osem.h"
#include "recon/solvers/subsets.h"
#include "recon/solvers/svrg_kernels.h"

static const double smoothing_fwhm_mm[3] = {5, 5, 5};

struct svrg {
    struct likelihood *likelihood;
    const struct svrg_options *options;
    struct svrg_state *state;
    float *image, *back, *gradient, *curvature, *before;
    struct filter *smoothing;
};

/* Momentum m lengthens the steps through fine detail by 1 / (1 - m). A subset overrates the detail
 * that lies along its few views, or its few events, and that limits the gain. */
static float choose_momentum(const struct likelihood *likelihood)
{
    const struct system *system = likelihood->system;
    const double subsets = likelihood->subsets;
    const double by_views = 1.2 * (double)likelihood->data->batching.items / subsets;
    const double by_counts =
        2.5 * sqrt(max_subsets_for_counts(system, likelihood->data->totals.counts) / subsets);

    return (float)(1 - 1 / fmax(1, fmin(9, fmin(by_views, fmax(3, by_counts)))));
}

/* Without a background, or with few counts, some lines with a count expect next to none. */
static bool has_stiff_lines(const struct likelihood *likelihood)
{
    return !likelihood->data->has_background ||
           max_subsets_for_counts(likelihood->system, likelihood->data->totals.counts) / 2 <
               likelihood->subsets;
}

/* The level of the image, or of the uniform one that replaces it if it is empty. */
static int find_level(const struct likelihood *likelihood, float *image, double *level,
                      struct error *err)
{
    if (object_mean(likelihood, image, level, err))
        return -1;
    if (*level > 0)
        return 0;
    return osem_uniform_start(likelihood, image, err) ? -1
                                                      : object_mean(likelihood, image, level, err);
}

struct svrg_state *svrg_start(struct likelihood *likelihood, float *image, struct pool *pool,
                              struct error *err)
{
    struct backend *backend = likelihood->system->backend;
    const int64_t voxels = likelihood->system->voxels;
    struct svrg_state *state = pool_host(pool, 1, sizeof *state, err);
    double level = 0;

    if (!state || find_level(likelihood, image, &level, err))
        return NULL;
    *state = (struct svrg_state){
        .measures_curvature = has_stiff_lines(likelihood),
        .change = NAN,
        .step = 1,
        .momentum = choose_momentum(likelihood),
        .ahead = pool_alloc(pool, voxels, sizeof(float), err),
        .snapshots = pool_alloc(pool, voxels * likelihood->subsets, sizeof(float), err),
        .snapshot_sum = pool_alloc(pool, voxels, sizeof(float), err),
        .scale = pool_alloc(pool, voxels, sizeof(float), err),
        .data_curvature = pool_alloc(pool, voxels, sizeof(float), err),
        .penalty_curvature = pool_alloc(pool, voxels, sizeof(float), err),
    };

    /* Zeros in the start would hide the counts on their lines. */
    const struct svrg_lift_args lift = {image, likelihood_total_sensitivity(likelihood).values,
                                        (float)(1e-3 * level)};
    if (pool->failed || svrg_lift_run(backend, voxels, &lift, err) ||
        backend_copy(backend, state->ahead, image, voxels, sizeof *image, err))
        return NULL;
    return state;
}

static float *snapshot_of(const struct svrg *svrg, int subset)
{
    return svrg->state->snapshots + subset * svrg->likelihood->system->voxels;
}

/* With the subset's back projection in `back`; or, if that is NULL, from the snapshot itself. */
static int take_step(struct svrg *svrg, const float *back, int subset, struct error *err)
{
    const struct likelihood *likelihood = svrg->likelihood;
    const struct svrg_state *state = svrg->state;
    const struct scaled_image sensitivity = likelihood_total_sensitivity(likelihood);
    const struct svrg_step_args args = {
        .image = svrg->image,
        .ahead = state->ahead,
        .back = back,
        .snapshot = back ? snapshot_of(svrg, subset) : NULL,
        .snapshot_sum = state->snapshot_sum,
        .sensitivity = sensitivity.values,
        .gradient = svrg->gradient,
        .curvature = svrg->curvature,
        .scale = state->scale,
        .data_curvature = state->data_curvature,
        .penalty_curvature = state->penalty_curvature,
        .subsets = (float)likelihood->subsets,
        .sensitivity_factor = sensitivity.factor,
        .step = state->step,
        .momentum = state->momentum,
        .negligible = (float)(1e-9 * state->level),
    };

    if (gibbs_gradient_and_diagonal(svrg->options->penalty, state->ahead, svrg->gradient,
                                    svrg->curvature, err))
        return -1;
    return svrg_step_run(likelihood->system->backend, likelihood->system->voxels, &args, err);
}

static int report_progress(const struct svrg *svrg, int turn, struct error *err)
{
    const int64_t subsets = svrg->likelihood->subsets;

    return watcher_step(&svrg->options->monitor.watcher,
                        svrg->state->iterations * subsets + turn + 1,
                        svrg->options->iterations * subsets, err);
}

static int project(struct svrg *svrg, int turn, int subset, float *back,
                   struct iteration_report *report, struct error *err)
{
    double value = 0;

    if (likelihood_back_ratio(svrg->likelihood, subset, svrg->state->ahead, back, &value, err))
        return -1;
    report->log_likelihood += value;
    return report_progress(svrg, turn, err);
}

/* An objective that has fallen since the last snapshot stops the momentum. Unless few steps lie
 * between, so that older momentum may be to blame, the steps were too long as well. */
static int check_objective(struct svrg *svrg, const struct iteration_report *report,
                           struct error *err)
{
    const struct likelihood *likelihood = svrg->likelihood;
    struct svrg_state *state = svrg->state;
    const double counts = likelihood->data->totals.counts;
    const double rounding = 1e-5 * sqrt(counts) + 1e-8 * counts;
    const bool setback =
        state->iterations > 0 && report->log_likelihood - report->penalty <
                                     state->log_likelihood - state->penalty - rounding;

    if (setback && (state->from_rest || pow(state->momentum, 2 * likelihood->subsets) < 0.05)) {
        state->step /= state->measures_curvature ? 2 : 1;
        state->measures_curvature = true;
    }
    state->log_likelihood = report->log_likelihood;
    state->penalty = report->penalty;
    state->from_rest = setback || state->iterations == 0;
    return setback ? backend_copy(likelihood->system->backend, svrg->image, state->ahead,
                                  likelihood->system->voxels, sizeof(float), err)
                   : 0;
}

static int estimate_curvature(struct svrg *svrg, struct error *err)
{
    const struct system *system = svrg->likelihood->system;
    struct svrg_state *state = svrg->state;
    const struct scaled_image sensitivity = likelihood_total_sensitivity(svrg->likelihood);

    if (object_mean(svrg->likelihood, state->ahead, &state->level, err) ||
        filter_apply(svrg->smoothing, state->ahead, state->scale, err) ||
        gibbs_hessian_diagonal(svrg->options->penalty, state->scale, state->penalty_curvature, err))
        return -1;

    const struct svrg_estimate_args args = {state->scale,        state->data_curvature,
                                            state->snapshot_sum, sensitivity.values,
                                            sensitivity.factor,  (float)(0.1 * state->level)};
    return svrg_estimate_run(system->backend, system->voxels, &args, err);
}

static int take_snapshot(struct svrg *svrg, struct iteration_report *report, struct error *err)
{
    struct backend *backend = svrg->likelihood->system->backend;
    const int64_t voxels = svrg->likelihood->system->voxels;
    const struct svrg_state *state = svrg->state;

    if (backend_zero(backend, state->snapshot_sum, voxels, sizeof(float), err))
        return -1;
    for (int n = 0; n < svrg->likelihood->subsets; n++)
        if (project(svrg, n, n, snapshot_of(svrg, n), report, err) ||
            vector_add(backend, voxels, state->snapshot_sum, 1, snapshot_of(svrg, n), err))
            return -1;
    if (check_objective(svrg, report, err) || estimate_curvature(svrg, err))
        return -1;
    return state->measures_curvature ? 0 : take_step(svrg, NULL, 0, err);
}

/* A count on a line that expects few is far stiffer than the estimate, and its subset weighs it K
 * times. The largest K H_n scale over the subsets slows only the voxels on such lines. */
static int measure_curvature(struct svrg *svrg, struct iteration_report *report, struct error *err)
{
    struct likelihood *likelihood = svrg->likelihood;
    const struct svrg_state *state = svrg->state;
    const struct svrg_raise_args raise = {state->data_curvature, svrg->back,
                                          (float)likelihood->subsets};

    report->log_likelihood = state->log_likelihood;
    for (int n = 0; n < likelihood->subsets; n++)
        if (likelihood_subset_curvature(likelihood, n, state->ahead, state->scale, svrg->back,
                                        err) ||
            svrg_raise_run(likelihood->system->backend, likelihood->system->voxels, &raise, err) ||
            report_progress(svrg, n, err))
            return -1;
    return take_step(svrg, NULL, 0, err);
}

static double golden_point(double phase, int n)
{
    return fmod(phase + n * 0.3819660112501051, 1);
}

/* Subsets follow each other by the golden angle, from a random phase: the errors of a few in a row
 * then cancel in the momentum, which those of a shuffled order do not. */
static int subset_at_turn(double phase, int turn, int subsets)
{
    const double own = golden_point(phase, turn);
    int rank = 0;

    for (int n = 0; n < subsets; n++)
        rank += golden_point(phase, n) < own;
    return rank;
}

/* A small change is not enough: steps may be small because they are slow, and a hot organ may be
 * all that the norm sees. */
static int check_distance(struct svrg *svrg, struct error *err)
{
    const struct system *system = svrg->likelihood->system;
    const struct scaled_image sensitivity = likelihood_total_sensitivity(svrg->likelihood);
    struct svrg_state *state = svrg->state;
    double level = 0, share = 0, left = 0, norm = 0;

    if (filter_apply(svrg->smoothing, svrg->image, svrg->back, err) ||
        tissue_level(system, svrg->back, &level, &share, err))
        return -1;
    if (!(level > 0))
        return 0;

    struct svrg_remainder_args args = {.image = svrg->image,
                                       .sensitivity = sensitivity.values,
                                       .scale = state->scale,
                                       .data_curvature = state->data_curvature,
                                       .penalty_curvature = state->penalty_curvature,
                                       .sensitivity_factor = sensitivity.factor,
                                       .gain = (float)svrg->likelihood->subsets * state->step /
                                               (1 - state->momentum),
                                       .ceiling = (float)(4 * level)};
    if (svrg_remainder_run(system->backend, system->voxels, &args, &norm, err))
        return -1;
    args.before = svrg->before;
    if (svrg_remainder_run(system->backend, system->voxels, &args, &left, err))
        return -1;
    /* The true distance has been up to 1.2 times the estimate. */
    state->converged = 1.5 * sqrt(left / norm) < svrg->options->max_distance;
    return 0;
}

/* Weighted by the sensitivity, or the noise in the outermost planes would be all that counts. */
static int measure_change(struct svrg *svrg, struct iteration_report *report, struct error *err)
{
    const struct system *system = svrg->likelihood->system;
    struct svrg_state *state = svrg->state;
    const float *weight = likelihood_total_sensitivity(svrg->likelihood).values;
    double moved = 0, norm = 0;

    if (svrg_distance_run(system->backend, system->voxels,
                          &(struct svrg_distance_args){svrg->image, svrg->before, weight}, &moved,
                          err) ||
        svrg_distance_run(system->backend, system->voxels,
                          &(struct svrg_distance_args){svrg->image, NULL, weight}, &norm, err))
        return -1;
    report->change = state->change = moved == 0 ? 0 : sqrt(moved / norm);
    state->converged = state->change < svrg->options->tolerance * state->step;
    return state->converged && svrg->options->max_distance > 0 ? check_distance(svrg, err) : 0;
}

static int pass_over_subsets(struct svrg *svrg, struct iteration_report *report, struct error *err)
{
    const struct system *system = svrg->likelihood->system;
    const int subsets = svrg->likelihood->subsets;
    struct random random = random_stream(svrg->options->seed, (uint64_t)report->iteration);
    const double phase = random_uniform(&random);

    if (backend_copy(system->backend, svrg->before, svrg->image, system->voxels, sizeof(float),
                     err))
        return -1;
    for (int turn = 0; turn < subsets; turn++) {
        const int subset = subset_at_turn(phase, turn, subsets);

        if (project(svrg, turn, subset, svrg->back, report, err) ||
            take_step(svrg, svrg->back, subset, err))
            return -1;
    }
    return measure_change(svrg, report, err);
}

static enum svrg_pass following_pass(const struct svrg_state *state)
{
    if (state->next == SVRG_SNAPSHOT && !state->measures_curvature)
        return SVRG_FIRST_STEPS;
    return state->next == SVRG_SECOND_STEPS ? SVRG_SNAPSHOT : state->next + 1;
}

static int iterate(struct svrg *svrg, struct error *err)
{
    const struct solver_monitor *monitor = &svrg->options->monitor;
    struct svrg_state *state = svrg->state;
    struct iteration_report report = {.iteration = state->iterations + 1, .change = NAN};

    if (gibbs_value(svrg->options->penalty, state->ahead, &report.penalty, err) ||
        (state->next == SVRG_SNAPSHOT    ? take_snapshot(svrg, &report, err)
         : state->next == SVRG_CURVATURE ? measure_curvature(svrg, &report, err)
                                         : pass_over_subsets(svrg, &report, err)))
        return -1;
    state->next = following_pass(state);
    state->iterations++;
    return monitor->iteration ? monitor->iteration(monitor->context, &report, svrg->image, err) : 0;
}

int svrg_run(struct likelihood *likelihood, const struct svrg_options *options,
             struct svrg_state *state, float *image, struct error *err)
{
    const struct system *system = likelihood->system;
    struct pool pool = {.backend = system->backend};
    struct svrg svrg = {
        .likelihood = likelihood,
        .options = options,
        .state = state,
        .image = image,
        .back = pool_alloc(&pool, system->voxels, sizeof(float), err),
        .gradient = pool_alloc(&pool, system->voxels, sizeof(float), err),
        .curvature = pool_alloc(&pool, system->voxels, sizeof(float), err),
        .before = pool_alloc(&pool, system->voxels, sizeof(float), err),
    };
    int rc = pool.failed ? -1
                         : filter_create(system->backend, &system->options.grid, smoothing_fwhm_mm,
                                         &svrg.smoothing, err);

    while (rc == 0 && state->iterations < options->iterations && !state->converged)
        rc = iterate(&svrg, err);
    filter_destroy(svrg.smoothing);
    pool_release(&pool);
    return rc;
}

int64_t svrg_extra_bytes(const struct grid *grid, int subsets)
{
    /* Five images of the state, two of a run, and one for the curvature. */
    return (subsets + 8) * grid_voxels(grid) * (int64_t)sizeof(float) + filter_bytes(grid);
}
