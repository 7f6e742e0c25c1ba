/* SIRT as a method. */
#include "recon/solvers/analytic/sirt.h"
#include "recon/solvers/method.h"

/* The host has the projections, two arrays like them, and the image. */
static struct method_memory memory(const struct solver_problem *problem, enum backend_kind kind,
                                   int subsets)
{
    const struct ct_problem *whole = &problem->integrals, least = ct_problem_least(whole);
    const int64_t values = whole->geometry.view_count * ct_view_pixels(&whole->geometry);

    (void)kind, (void)subsets;
    return (struct method_memory){.device_bytes = sirt_bytes(whole),
                                  .least_bytes = ct_problem_least_bytes(whole, sirt_bytes(&least)),
                                  .host_bytes = (3 * values + grid_voxels(&whole->grid)) *
                                                (int64_t)sizeof(float)};
}

static int start(struct solver *solver, const struct solver_problem *problem,
                 struct diagnostics *diagnostics, struct error *err)
{
    struct sirt *sirt = NULL;
    const int rc =
        sirt_create(problem->backend, &problem->integrals, problem->nonnegative, &sirt, err);

    (void)diagnostics;
    solver->own = sirt;
    return rc;
}

static int advance(struct solver *solver, const struct solver_problem *problem,
                   const struct solver_monitor *monitor, struct error *err)
{
    for (int n = solver->iterations; n < problem->iterations; n++) {
        struct iteration_report report = {.iteration = n + 1};

        if (sirt_iterate(solver->own, &report.residual, err) ||
            monitor->iteration(monitor->context, &report, NULL, err) ||
            watcher_step(&monitor->watcher, n + 1, problem->iterations, err))
            return -1;
    }
    solver->image = sirt_image(solver->own, err);
    return solver->image ? 0 : -1;
}

static int save(struct solver *solver, struct pool *pool, struct solver_state *state,
                struct error *err)
{
    (void)pool;
    *state = (struct solver_state){{{"DataNorm", sirt_data_norm(solver->own), false}},
                                   sirt_image(solver->own, err)};
    return state->images ? 0 : -1;
}

static int restore(struct solver *solver, const struct solver_state *state, struct error *err)
{
    (void)err;
    sirt_resume(solver->own, state->images, figure_value(state->figures, "DataNorm"));
    return 0;
}

static void destroy(void *own)
{
    sirt_destroy(own);
}

const struct method method_sirt = {
    .title = "SIRT",
    .traits = METHOD_FOR_PARALLEL_BEAM | METHOD_FOR_CONE_BEAM | METHOD_ITERATIVE,
    .default_iterations = 50,
    .state_images = 1,
    .memory = memory,
    .start = start,
    .advance = advance,
    .save = save,
    .restore = restore,
    .destroy = destroy,
};
