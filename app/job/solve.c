#include "app/job/solve.h"

#include "app/job/penalty.h"
#include "app/job/resume.h"
#include "app/job/stop.h"
#include "app/job/svrg_solution.h"
#include "app/plan/image_grid.h"
#include "app/plan/volume_input.h"
#include "app/report/log.h"
#include "core/clock.h"
#include "core/vector.h"
#include "recon/solvers/osem.h"

#include <float.h>

/* The updates of OSEM and OSL are factors, so zeros stay zeros. */
static int check_initial(const struct plan *plan, const float *image, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct grid *grid = &plan->system.grid;
    const struct axial_extent lines = scanner_axial_extent(&plan->scan.model.geometry);
    int empty = 0, seen_and_empty = 0;

    for (int z = 0; z < grid->size[2] && settings->recon.algorithm != ALGORITHM_SVRG; z++) {
        const double z_mm = grid_position_mm(grid, 2, z);

        if (!image_grid_plane_reaches(grid, image, z, FLT_TRUE_MIN)) {
            empty++;
            seen_and_empty += z_mm >= lines.low_mm && z_mm <= lines.high_mm;
        }
    }
    if (empty == grid->size[2])
        return settings_error(settings, &settings->image.initial, err,
                              "%s is zero everywhere, and so would the result be; to take only its "
                              "grid, name it as image.like",
                              settings->image.initial.file);
    if (seen_and_empty > 0)
        log_warning("%s is zero or absent in %d planes that the scanner sees, which stay zero; any "
                    "activity there piles up beside them. Extend it, or remove image.initial",
                    settings->image.initial.file, seen_and_empty);
    return 0;
}

static int start_image(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    const struct system *system = workspace->system;
    const struct volume_input input =
        volume_input_of(plan->settings, &plan->settings->image.initial, &plan->scan.placement);
    struct solution *solution = &workspace->solution;
    struct pool host = {0};

    solution->image = pool_alloc(&solution->pool, system->voxels, sizeof *solution->image, err);
    if (!solution->image)
        return -1;
    if (!input.volume->file && plan->scan.convention == LINES_STIR)
        return vector_fill(system->backend, system->voxels, solution->image, 1, err);
    if (!input.volume->file)
        return osem_uniform_start(workspace->frame.likelihood, solution->image, err);

    const float *initial = volume_input_not_negative(&input, &system->options.grid, &host, err);
    const int rc = initial && check_initial(plan, initial, err) == 0
                       ? backend_upload(system->backend, solution->image, initial, system->voxels,
                                        sizeof *initial, err)
                       : -1;
    pool_release(&host);
    return rc;
}

static int start_solution(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    if (start_image(workspace, plan, err))
        return -1;
    return plan->settings->recon.algorithm == ALGORITHM_SVRG
               ? svrg_solution_start(workspace, plan, err)
               : 0;
}

static int make_room_for_reports(struct solution *solution, int iterations, struct error *err)
{
    struct iteration_report *reports = pool_host(&solution->pool, iterations, sizeof *reports, err);
    double *times_s = pool_host(&solution->pool, iterations, sizeof *times_s, err);

    if (solution->pool.failed)
        return -1;
    for (int n = 0; n < solution->iterations; n++) {
        reports[n] = solution->reports[n];
        times_s[n] = solution->report_times_s[n];
    }
    solution->reports = reports;
    solution->report_times_s = times_s;
    return 0;
}

struct recording {
    struct workspace *workspace;
    const struct plan *plan;
    double start_s;
};

static int record_iteration(void *context, const struct iteration_report *report,
                            const float *image, struct error *err)
{
    const struct recording *recording = context;
    struct solution *solution = &recording->workspace->solution;

    (void)image;
    solution->reports[solution->iterations] = *report;
    solution->report_times_s[solution->iterations++] = clock_now_s() - recording->start_s;
    return resume_keep_solution(recording->workspace, recording->plan, err);
}

static int iterate(struct workspace *workspace, const struct plan *plan, struct gibbs *penalty,
                   int iterations, struct error *err)
{
    struct solution *solution = &workspace->solution;
    const int done = solution->iterations;
    struct recording recording = {
        workspace, plan, clock_now_s() - (done > 0 ? solution->report_times_s[done - 1] : 0)};
    struct step step;
    const struct osem_options options = {
        .done_iterations = done,
        .iterations = iterations,
        .penalty = penalty,
        .monitor = {step_begin(&step, &workspace->timings, "iterations"), record_iteration,
                    &recording},
    };

    step.patience_s = STOP_PATIENCE_S;
    if (solution->svrg
            ? svrg_solution_advance(workspace, plan, penalty, iterations, options.monitor, err)
            : osem_run(workspace->frame.likelihood, &options, solution->image, err))
        return -1;
    return step_end(&step, workspace->backend, err);
}

/* At the optimum, image . gradient is the same for the penalty as for the likelihood, where it is
 * the counts that the image should give less those that it does. */
static int check_lost_counts(struct gibbs *penalty, const float *image, double trues,
                             struct error *err)
{
    double lost = 0;

    if (gibbs_gradient_dot(penalty, image, image, &lost, err))
        return -1;
    if (lost > 0.05 * (trues + lost))
        log_warning("the penalty takes about %.0f %% of the counts out of the image, so its "
                    "activity is too low; lower prior.beta",
                    100 * lost / (trues + lost));
    return 0;
}

static int assess(struct workspace *workspace, struct gibbs *penalty, struct objective *objective,
                  struct error *err)
{
    const struct solution *solution = &workspace->solution;
    const double counts = workspace->frame.measurement->totals.counts, start_s = clock_now_s();
    const int64_t held = solution->reports[solution->iterations - 1].held_voxels;

    *objective = (struct objective){0};
    if (likelihood_evaluate(workspace->frame.likelihood, solution->image, &objective->fit, err) ||
        (penalty && gibbs_value(penalty, solution->image, &objective->penalty, err)))
        return -1;
    /* A denominator that was held did not feel the whole penalty. */
    if (penalty && held == 0 &&
        check_lost_counts(penalty, solution->image, objective->fit.trues, err))
        return -1;
    timings_add(&workspace->timings, "objective", clock_now_s() - start_s);
    if (held > 0)
        log_warning(
            "in the last iteration OSL held the denominator of %lld voxels within 0.1 to 10 "
            "times their sensitivity; if the image oscillates, lower prior.beta or use "
            "recon.algorithm = \"svrg\"",
            (long long)held);
    if (objective->fit.unexplained > 0.05 * counts)
        log_warning(
            "%.0f %% of the counts lie where the model expects none, and were not used; is the "
            "image too small, or a background missing?",
            100 * objective->fit.unexplained / counts);
    return 0;
}

int solve_frame(struct workspace *workspace, const struct plan *plan, struct objective *objective,
                struct error *err)
{
    const int iterations = plan->settings->recon.iterations * workspace->frame.iteration_factor;
    struct gibbs *penalty = NULL;
    int rc = 0;

    if (workspace->solution.iterations > iterations)
        workspace_drop(workspace, STAGE_SOLVER);
    if (penalty_create(workspace, plan, &penalty, err) ||
        (!workspace->solution.image && start_solution(workspace, plan, err)) ||
        make_room_for_reports(&workspace->solution, iterations, err) ||
        resume_solution(workspace, iterations, err) ||
        iterate(workspace, plan, penalty, iterations, err) ||
        assess(workspace, penalty, objective, err))
        rc = -1;
    gibbs_destroy(penalty);
    return rc;
}
