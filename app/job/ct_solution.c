#include "app/job/ct_solution.h"

#include "app/job/checkpoint.h"
#include "app/job/stop.h"
#include "app/plan/ct/ct_plan.h"
#include "core/clock.h"
#include "recon/solvers/analytic/sirt.h"

enum {
    TIME_COLUMN = 3
};

static int count_iterations(const struct ct_solution *solution)
{
    return (int)json_array_size(solution->rows);
}

static int add_row(struct ct_solution *solution, double residual, double start_s, struct error *err)
{
    json_t *row = json_pack("[i, i, o, f]", 1, count_iterations(solution) + 1,
                            result_number(residual), round((clock_now_s() - start_s) * 1e4) / 1e4);

    return json_array_append_new(solution->rows, row) ? error_failure(err, "out of memory") : 0;
}

static int run_fbp(struct workspace *workspace, const struct plan *plan,
                   const struct ct_problem *problem, struct error *err)
{
    struct ct_solution *solution = &workspace->solution.ct;
    struct fbp_options options = fbp_options_of(plan->settings);
    struct step step;
    float *image = pool_host(&solution->pool, grid_voxels(&problem->grid), sizeof *image, err);

    options.watcher = step_begin(&step, &workspace->timings, "backprojection");
    if (!image || fbp_reconstruct(workspace->backend, problem, &options, image, err) ||
        step_end(&step, workspace->backend, err))
        return -1;
    solution->image = image;
    return add_row(solution, NAN, step.start_s, err);
}

static int save_sirt(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    const struct ct_solution *solution = &workspace->solution.ct;
    const float *image = sirt_image(solution->sirt, err);

    if (!image)
        return -1;
    return checkpoint_save_solver(workspace,
                                  json_pack("{s:O, s:o}", "Iterations", solution->rows, "DataNorm",
                                            result_number(sirt_data_norm(solution->sirt))),
                                  image, grid_voxels(&plan->ct.grid), err);
}

static int resume_sirt(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    struct ct_solution *solution = &workspace->solution.ct;
    struct checkpoint_file file;
    const json_t *state = NULL;
    const int rc = checkpoint_open_solver(workspace, count_iterations(solution),
                                          grid_voxels(&plan->ct.grid), &file, &state, err);

    if (state) {
        json_decref(solution->rows);
        solution->rows = json_incref(json_object_get(state, "Iterations"));
        sirt_resume(solution->sirt, file.values, result_number_at(state, "DataNorm"));
    }
    checkpoint_file_close(&file);
    return rc;
}

static int run_sirt(struct workspace *workspace, const struct plan *plan,
                    const struct ct_problem *problem, struct error *err)
{
    const struct recon_settings *recon = &plan->settings->recon;
    struct ct_solution *solution = &workspace->solution.ct;
    struct step step;
    const struct watcher watcher = step_begin(&step, &workspace->timings, "iterations");

    step.patience_s = STOP_PATIENCE_S;
    if ((!solution->sirt &&
         sirt_create(workspace->backend, problem, recon->nonnegative, &solution->sirt, err)) ||
        resume_sirt(workspace, plan, err))
        return -1;

    const json_t *last = json_array_get(solution->rows, json_array_size(solution->rows) - 1);
    const double start_s = step.start_s - json_number_value(json_array_get(last, TIME_COLUMN));
    for (int n = count_iterations(solution); n < recon->iterations; n++) {
        double residual = 0;

        if (sirt_iterate(solution->sirt, &residual, err) ||
            add_row(solution, residual, start_s, err) ||
            (checkpoint_due(workspace, plan) && save_sirt(workspace, plan, err)) ||
            watcher_step(&watcher, n + 1, recon->iterations, err))
            return -1;
    }
    solution->image = sirt_image(solution->sirt, err);
    return solution->image ? step_end(&step, workspace->backend, err) : -1;
}

int ct_solve(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    struct ct_solution *solution = &workspace->solution.ct;
    struct ct_problem problem = plan->ct;

    problem.projections = workspace->ct.integrals;
    if (solution->sirt && count_iterations(solution) > plan->settings->recon.iterations)
        ct_solution_release(solution);
    if (!solution->rows)
        solution->rows = json_array();
    if (plan->settings->recon.algorithm == ALGORITHM_SIRT)
        return run_sirt(workspace, plan, &problem, err);
    return solution->image ? 0 : run_fbp(workspace, plan, &problem, err);
}

void ct_solution_release(struct ct_solution *solution)
{
    sirt_destroy(solution->sirt);
    json_decref(solution->rows);
    pool_release(&solution->pool);
    *solution = (struct ct_solution){0};
}
