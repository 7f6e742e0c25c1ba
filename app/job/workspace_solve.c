/* Runs any method on the loaded part, with its checkpoints, and completes the part's report. */
#include "app/job/workspace_private.h"

#include "app/job/stop.h"
#include "app/plan/support.h"

static int create_penalty(struct workspace *w, const struct plan *plan, const struct scan *scan,
                          struct gibbs **penalty, struct prior_scales *scales, struct error *err)
{
    struct pool pool = {0};
    struct prior prior;
    int rc = prior_input_load(plan, scan, &w->prior, &pool, &prior,
                              &w->diagnostics[STAGE_ITERATIONS], err);

    if (rc == 0)
        rc = prior_create(&prior, &w->data, penalty, scales, err);
    pool_release(&pool);
    return rc;
}

static int prepare(struct workspace *w, const struct plan *plan, const struct scan *scan,
                   struct solver_problem *problem, struct error *err)
{
    struct pool pool = {0};
    int rc = -1;

    if (plan->settings->image.initial.file && !solver_goes_on(&w->solver, plan->method, problem)) {
        problem->initial = support_read_initial(plan, scan, &w->initial, &pool,
                                                &w->diagnostics[STAGE_SOLVER], err);
        if (!problem->initial)
            goto done;
    }
    rc = solver_prepare(&w->solver, plan->method, problem, &w->diagnostics[STAGE_SOLVER], err);
done:
    pool_release(&pool);
    return rc;
}

static int advance(struct workspace *w, const struct solver_problem *problem,
                   struct checkpoints *checkpoints, struct error *err)
{
    const bool is_iterative = method_is(w->solver.method, METHOD_ITERATIVE);

    if (!is_iterative && w->solver.iterations > 0)
        return 0;
    if (is_iterative && checkpoint_resume_solver(checkpoints, &w->solver, problem->iterations, err))
        return -1;

    const struct solver_observer observer = {
        steps_begin(&w->steps, is_iterative ? "iterations" : "backprojection"),
        is_iterative ? checkpoint_save_solver : NULL, checkpoints};
    w->stopwatch->patience_s = is_iterative ? STOP_PATIENCE_S : 0;
    if (solver_advance(&w->solver, problem, &observer, err))
        return -1;
    return steps_end(&w->steps, err);
}

/* By what the counts are, not by the settings, so that models of the scanner can compete too. In
 * list mode the likelihood lacks the background's total, which the corrections change. */
static uint64_t identify_held_out(const struct part_data *data, const struct plan *plan,
                                  const struct scan *scan)
{
    const uint64_t marks[] = {
        (uint64_t)data->held_out->totals.counts,
        (uint64_t)data->totals.counts,
        (uint64_t)plan->settings->data.holdout.seed,
        (uint64_t)tof_slices(&scan->tof),
        scan->listmode ? plan->corrections_fingerprint
                       : (uint64_t)sinogram_shape_lines(&scan->shape),
    };
    uint64_t hash = 0;

    for (int n = 0; n < COUNT_OF(marks); n++)
        hash = random_stream(hash, marks[n]).state;
    return hash;
}

static int assess(struct workspace *w, const struct plan *plan, const struct scan *scan,
                  struct gibbs **penalty, struct part_report *report, struct error *err)
{
    const struct part_data *data = &w->data;

    if (objective_evaluate(data, *penalty, w->solver.image, &report->objective, err))
        return -1;
    gibbs_destroy(*penalty);
    *penalty = NULL;
    if (data->held_out) {
        report->holdout.counts = data->held_out->totals.counts;
        report->holdout.set = identify_held_out(data, plan, scan);
        if (part_data_evaluate_held_out(data, w->solver.image,
                                        plan->settings->output.filter_fwhm_mm, &report->holdout.fit,
                                        err))
            return -1;
    }
    stopwatch_lap(w->stopwatch, "objective");
    return 0;
}

static struct solver_problem problem_of(struct workspace *w, const struct plan *plan,
                                        int iterations)
{
    struct solver_problem problem = plan_solver_problem(plan);

    problem.backend = w->backend;
    problem.iterations = iterations;
    problem.likelihood = w->data.likelihood;
    problem.pilot = part_data_pilot;
    problem.pilot_context = &w->data;
    /* With fewer subsets than usual, a pass has fewer steps and changes less. */
    problem.tolerance /= max_int(1, w->data.iteration_factor);
    if (plan_is_ct(plan))
        problem.integrals.projections = w->ct.integrals;
    else
        problem.integrals = w->data.rebinned;
    return problem;
}

int workspace_solve(struct workspace *w, const struct plan *plan, const struct part *part,
                    struct checkpoints *checkpoints, struct part_report *report, struct error *err)
{
    struct solver_problem problem = problem_of(w, plan, report->planned_iterations);
    int rc = -1;

    diagnostics_release(&w->diagnostics[STAGE_ITERATIONS]);
    if (BACKEND_IS_CUDA(w->backend))
        next_frame_start(&w->next, plan, part, w->layout);
    if (method_is(plan->method, METHOD_PENALISED) &&
        create_penalty(w, plan, part->scan, &problem.penalty, &report->prior, err))
        goto done;
    if (problem.damped && !settings_given(plan->settings, &plan->settings->recon.damping))
        problem.damped = !prior_is_total_variation(&report->prior, problem.likelihood);
    if (prepare(w, plan, part->scan, &problem, err) || advance(w, &problem, checkpoints, err))
        goto done;
    if (problem.likelihood && assess(w, plan, part->scan, &problem.penalty, report, err))
        goto done;
    report->reports = w->solver.reports;
    report->iterations = w->solver.iterations;
    report->converged = w->solver.converged;
    if (plan->method->describe)
        plan->method->describe(&w->solver, report->figures, &w->diagnostics[STAGE_ITERATIONS]);
    rc = 0;
done:
    gibbs_destroy(problem.penalty);
    if (w->next.is_running) {
        next_frame_await(&w->next);
        stopwatch_lap(w->stopwatch, "events");
    }
    return rc;
}

int workspace_hand_over(struct workspace *w, const struct plan *plan, const struct part *part,
                        struct pool *pool, struct solver_problem *problem, const float **start,
                        struct error *err)
{
    struct prior_scales scales;

    *problem = problem_of(w, plan, 1);
    if (method_is(plan->method, METHOD_PENALISED) &&
        create_penalty(w, plan, part->scan, &problem->penalty, &scales, err))
        return -1;
    if (prepare(w, plan, part->scan, problem, err))
        return -1;

    float *image = pool_alloc(pool, w->solver.voxels, sizeof *image, err);
    if (!image ||
        backend_copy(w->backend, image, w->solver.image, w->solver.voxels, sizeof *image, err))
        return -1;
    *start = image;
    solver_release(&w->solver);
    return 0;
}
