#include "tests/bench/brain_scan.h"

#include "core/clock.h"
#include "recon/corrections/attenuation.h"
#include "recon/model/composite_term.h"
#include "recon/model/term.h"
#include "recon/simulation/simulation.h"
#include "recon/solvers/osem.h"
#include "recon/solvers/svrg.h"
#include "tests/bench/brain_phantom.h"
#include "tests/bench/optimum.h"

#include <stdlib.h>

struct brain_scan {
    struct brain_phantom phantom;
    struct layout *layout;
    struct system *system;
    struct model model;
    struct term *pairs, *attenuation, *level, *expected, *prompts;
    struct sensitivity *sensitivity;
    struct measurement *data;
    struct likelihood *likelihood;
    float *start, *image; /* on the device */
    float *found, *reference;
    double start_s, object_mean;
    struct pool pool;
};

static int simulate(struct brain_scan *s, const struct brain_scan_options *options,
                    struct error *err)
{
    const struct mu_map map = {options->system.grid, s->phantom.mu_per_cm};
    float *truth =
        pool_upload(&s->pool, s->phantom.activity, s->system->voxels, sizeof *truth, err);
    double trues = 0, pairs = 0;

    s->model.scale = 1;
    if (!truth || system_mask(s->system, truth, err) ||
        pair_count_term_create(s->layout, &s->pairs, err) ||
        attenuation_create(s->layout, &map, 1, &s->attenuation, err) ||
        product_term_create(s->layout, (struct term *[]){s->pairs, s->attenuation}, 2,
                            &s->model.factor, err) ||
        expected_term_create(s->system, &s->model, truth, &s->expected, err) ||
        term_total(s->expected, &trues, err) || term_total(s->pairs, &pairs, err) ||
        constant_term_create(s->layout, (float)(0.3 * options->counts / pairs), &s->level, err) ||
        product_term_create(s->layout, (struct term *[]){s->pairs, s->level}, 2,
                            &s->model.background, err))
        return -1;
    s->model.scale = 0.7 * options->counts / trues;
    return poisson_term_create(s->expected, 1, &s->prompts, err);
}

/* As the program does: one pass of OSEM, which also sets the prior's epsilon. */
static int make_start(struct brain_scan *s, struct error *err)
{
    const double start_s = clock_now_s();

    if (osem_uniform_start(s->likelihood, s->start, err) ||
        osem_run(s->likelihood, &(struct osem_options){.iterations = 1}, s->start, err) ||
        object_mean(s->likelihood, s->start, &s->object_mean, err))
        return -1;
    s->start_s = clock_now_s() - start_s;
    return 0;
}

static int build(struct brain_scan *s, const struct brain_scan_options *options, struct error *err)
{
    const int64_t voxels = grid_voxels(&options->system.grid);
    struct sinogram_shape *shape = pool_host(&s->pool, 1, sizeof *shape, err);

    s->start = pool_alloc(&s->pool, voxels, sizeof(float), err);
    s->image = pool_alloc(&s->pool, voxels, sizeof(float), err);
    s->found = pool_host(&s->pool, voxels, sizeof(float), err);
    s->reference = pool_host(&s->pool, voxels, sizeof(float), err);
    if (s->pool.failed ||
        brain_phantom_draw(options->folder, &options->system.grid, &s->pool, &s->phantom, err) ||
        sinogram_shape_from_binning(&options->scanner, &options->binning, shape, err) ||
        layout_create(s->pool.backend, &options->scanner, shape, &(struct tof){0},
                      convention_of(LINES_PHYSICAL), &s->layout, err) ||
        system_create(s->layout, &options->system, &s->system, err) || simulate(s, options, err))
        return -1;

    const struct sensitivity_options sensitivity = {
        .factor = s->model.factor, .subsets = options->subsets, .budget_bytes = INT64_MAX};
    const struct measurement_options data = {
        .model = &s->model, .subsets = options->subsets, .budget_bytes = INT64_MAX};
    if (sensitivity_create(s->system, &sensitivity, &s->sensitivity, err) ||
        sinogram_measurement_create(s->system, s->prompts, &data, &s->data, err) ||
        likelihood_create(s->data, s->sensitivity, &s->likelihood, err))
        return -1;
    return make_start(s, err);
}

int brain_scan_create(struct backend *backend, const struct brain_scan_options *options,
                      struct brain_scan **out, struct error *err)
{
    struct brain_scan *scan = calloc(1, sizeof *scan);

    if (!scan)
        return error_failure(err, "out of memory");
    scan->pool.backend = backend;
    if (build(scan, options, err)) {
        brain_scan_destroy(scan);
        return -1;
    }
    *out = scan;
    return 0;
}

void brain_scan_destroy(struct brain_scan *s)
{
    if (!s)
        return;

    struct term *terms[] = {s->prompts, s->expected,     s->model.background,
                            s->level,   s->model.factor, s->attenuation,
                            s->pairs};
    likelihood_destroy(s->likelihood);
    measurement_destroy(s->data);
    sensitivity_destroy(s->sensitivity);
    for (int n = 0; n < COUNT_OF(terms); n++)
        term_destroy(terms[n]);
    system_destroy(s->system);
    layout_destroy(s->layout);
    pool_release(&s->pool);
    free(s);
}

static int create_penalty(const struct brain_scan *s, double beta, struct gibbs **out,
                          struct error *err)
{
    const struct gibbs_options options = {
        .grid = s->system->options.grid,
        .potential = "rdp",
        .parameters = {.gamma = 2, .epsilon = (float)(1e-3 * s->object_mean)},
        .beta = (float)beta,
        .support = sensitivity_total(s->sensitivity),
    };

    return gibbs_create(s->pool.backend, &options, out, err);
}

static int run_svrg(struct brain_scan *s, struct gibbs *penalty, struct solver_monitor monitor,
                    struct error *err)
{
    const struct svrg_options options = {50, 1e-3, 1e-2, 1, penalty, monitor};
    struct pool pool = {.backend = s->pool.backend};
    struct svrg_state *state = NULL;

    if (backend_copy(pool.backend, s->image, s->start, s->system->voxels, sizeof(float), err) == 0)
        state = svrg_start(s->likelihood, s->image, &pool, err);

    const int rc = state ? svrg_run(s->likelihood, &options, state, s->image, err) : -1;
    pool_release(&pool);
    return rc;
}

static int measure(struct brain_scan *s, const float *image, const float *reference,
                   struct petric_errors *errors, struct error *err)
{
    struct {
        double count, reference, difference, square;
    } sums[BRAIN_REGIONS] = {0};
    double count = 0, square = 0, worst = 0;

    if (backend_download(s->pool.backend, s->found, image, s->system->voxels, sizeof *image, err))
        return -1;
    for (int64_t i = 0; i < s->system->voxels; i++) {
        const int region = s->phantom.regions[i];
        const double difference = (double)s->found[i] - reference[i];

        if (region == BRAIN_OUTSIDE)
            continue;
        sums[region].count++;
        sums[region].reference += reference[i];
        sums[region].difference += difference;
        sums[region].square += difference * difference;
    }
    for (int region = BRAIN_WHITE; region < BRAIN_REGIONS; region++) {
        if (sums[region].count == 0)
            return error_failure(err, "region %d of the brain is empty on this grid", region);
        count += sums[region].count;
        square += sums[region].square;
        worst = fmax(worst, fabs(sums[region].difference) / sums[region].count);
    }

    const double white = sums[BRAIN_WHITE].count, mean = sums[BRAIN_WHITE].reference / white;
    *errors = (struct petric_errors){sqrt(square / count) / mean,
                                     sqrt(sums[BRAIN_WHITE].square / white) / mean, worst / mean};
    return 0;
}

static int rmse_at(struct brain_scan *s, int rung, double *rmse, struct error *err)
{
    struct gibbs *penalty = NULL;
    struct petric_errors errors = {0};
    const bool failed = create_penalty(s, exp2(rung / 2.0), &penalty, err) ||
                        run_svrg(s, penalty, (struct solver_monitor){0}, err) ||
                        measure(s, s->image, s->phantom.activity, &errors, err);

    gibbs_destroy(penalty);
    *rmse = errors.object_rmse;
    return failed ? -1 : 0;
}

int brain_scan_best_beta(struct brain_scan *s, double *beta, struct error *err)
{
    /* A guess that saves time: the noise in a voxel's gradient goes with the root of its counts. */
    int rung = (int)lround(log2(s->data->totals.counts / (double)s->system->voxels)) - 5;
    double least = 0;

    if (rmse_at(s, rung, &least, err))
        return -1;
    for (int direction = 1, first = rung; direction >= -1 && rung == first; direction -= 2)
        for (double rmse = 0;; rung += direction) {
            if (rmse_at(s, rung + direction, &rmse, err))
                return -1;
            if (!(rmse < least))
                break;
            least = rmse;
        }
    *beta = exp2(rung / 2.0);
    return 0;
}

struct watch {
    struct brain_scan *scan;
    struct svrg_outcome *outcome;
    double resumed_s;
};

/* The clock stands still meanwhile. */
static int watch_pass(void *context, const struct iteration_report *report, const float *image,
                      struct error *err)
{
    struct watch *watch = context;
    struct svrg_outcome *outcome = watch->outcome;

    if (backend_synchronize(watch->scan->pool.backend, err))
        return -1;
    outcome->stop_s += clock_now_s() - watch->resumed_s;
    outcome->passes_to_stop = 1 + report->iteration;
    if (measure(watch->scan, image, watch->scan->reference, &outcome->end, err))
        return -1;
    if (!petric_met(outcome->end)) {
        outcome->passes_to_meet = 0;
    } else if (outcome->passes_to_meet == 0) {
        outcome->passes_to_meet = outcome->passes_to_stop;
        outcome->meet_s = outcome->stop_s;
    }
    watch->resumed_s = clock_now_s();
    return 0;
}

static int compare(struct brain_scan *s, struct gibbs *penalty, double tolerance,
                   struct svrg_outcome *outcome, struct error *err)
{
    struct optimality optimality;

    if (backend_download(s->pool.backend, s->reference, s->start, s->system->voxels, sizeof(float),
                         err) ||
        optimum_find(s->likelihood, penalty, tolerance, 600, s->reference, &optimality, err))
        return -1;
    *outcome = (struct svrg_outcome){.reference_passes = optimality.gradients,
                                     .violation_rms = optimality.rms,
                                     .violation_worst = optimality.worst,
                                     .stop_s = s->start_s};
    if (measure(s, s->start, s->reference, &outcome->start, err))
        return -1;

    struct watch watch = {s, outcome, clock_now_s()};
    return run_svrg(s, penalty, (struct solver_monitor){.iteration = watch_pass, .context = &watch},
                    err);
}

int brain_scan_compare(struct brain_scan *s, double beta, double tolerance,
                       struct svrg_outcome *outcome, struct error *err)
{
    struct gibbs *penalty = NULL;
    const bool failed =
        create_penalty(s, beta, &penalty, err) || compare(s, penalty, tolerance, outcome, err);

    gibbs_destroy(penalty);
    return failed ? -1 : 0;
}
