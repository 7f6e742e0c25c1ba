#include "recon/solvers/method.h"

#include "core/clock.h"

#include <string.h>

#define ADDRESS(name) &method_##name,
#define NAME(name) #name,
const struct method *const methods[] = {METHOD_TABLE(ADDRESS) NULL};
const char *const method_names[] = {METHOD_TABLE(NAME) NULL};

double figure_value(const struct figure *figures, const char *name)
{
    for (; figures->name; figures++)
        if (strcmp(figures->name, name) == 0)
            return figures->value;
    return NAN;
}

int solver_prepare(struct solver *solver, const struct method *method,
                   const struct solver_problem *problem, struct diagnostics *diagnostics,
                   struct error *err)
{
    if (!solver_goes_on(solver, method, problem)) {
        solver_release(solver);
        *solver =
            (struct solver){.method = method,
                            .voxels = problem->likelihood ? problem->likelihood->system->voxels
                                                          : grid_voxels(&problem->integrals.grid),
                            .pool.backend = problem->backend};
        if (method->start(solver, problem, diagnostics, err)) {
            solver_release(solver);
            return -1;
        }
    }

    struct iteration_report *reports =
        pool_host(&solver->pool, problem->iterations, sizeof *reports, err);
    if (!reports)
        return -1;
    for (int n = 0; n < solver->iterations; n++)
        reports[n] = solver->reports[n];
    solver->reports = reports;
    return 0;
}

struct recording {
    struct solver *solver;
    const struct solver_observer *observer;
    double start_s;
};

static int record_iteration(void *context, const struct iteration_report *report,
                            const float *image, struct error *err)
{
    const struct recording *recording = context;
    const struct solver_observer *observer = recording->observer;
    struct solver *solver = recording->solver;

    (void)image;
    solver->reports[solver->iterations] = *report;
    solver->reports[solver->iterations++].time_s = clock_now_s() - recording->start_s;
    return observer->after_iteration ? observer->after_iteration(observer->context, solver, err)
                                     : 0;
}

int solver_advance(struct solver *solver, const struct solver_problem *problem,
                   const struct solver_observer *observer, struct error *err)
{
    const double earlier_s =
        solver->iterations > 0 ? solver->reports[solver->iterations - 1].time_s : 0;
    struct recording recording = {solver, observer, clock_now_s() - earlier_s};
    const struct solver_monitor monitor = {observer->watcher, record_iteration, &recording};

    return solver->method->advance(solver, problem, &monitor, err);
}

void solver_release(struct solver *solver)
{
    if (solver->method && solver->method->destroy)
        solver->method->destroy(solver->own);
    pool_release(&solver->pool);
    *solver = (struct solver){0};
}
