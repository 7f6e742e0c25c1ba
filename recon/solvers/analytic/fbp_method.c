/* Filtered backprojection as a method of one iteration, for a parallel beam and for a cone. */
#include "recon/solvers/method.h"

static struct method_memory memory(const struct solver_problem *problem, enum backend_kind kind,
                                   int subsets)
{
    const struct ct_geometry *geometry = &problem->integrals.geometry;
    struct ct_problem least = problem->integrals;
    struct method_memory bytes = {.device_bytes = fbp_bytes(kind, &least, &problem->fbp),
                                  .host_bytes = geometry->view_count * ct_view_pixels(geometry) *
                                                (int64_t)sizeof(float)};

    (void)subsets;
    if (geometry->beam == CT_BEAM_PARALLEL) {
        least.grid.size[2] = min_int(least.grid.size[2], STACK_SECTION_STEP);
        bytes.least_bytes = fbp_bytes(kind, &least, &problem->fbp);
    } else {
        least = ct_problem_least(&least);
        bytes.least_bytes =
            ct_problem_least_bytes(&problem->integrals, fbp_bytes(kind, &least, &problem->fbp));
    }
    return bytes;
}

static int start(struct solver *solver, const struct solver_problem *problem,
                 struct diagnostics *diagnostics, struct error *err)
{
    (void)problem, (void)diagnostics;
    solver->image = solver->own = pool_host(&solver->pool, solver->voxels, sizeof(float), err);
    return solver->image ? 0 : -1;
}

static int advance(struct solver *solver, const struct solver_problem *problem,
                   const struct solver_monitor *monitor, struct error *err)
{
    const struct iteration_report report = {
        .iteration = 1, .log_likelihood = NAN, .penalty = NAN, .residual = NAN};
    struct fbp_options options = problem->fbp;

    options.watcher = monitor->watcher;
    if (solver->iterations > 0)
        return 0;
    if (fbp_reconstruct(problem->backend, &problem->integrals, &options, solver->own, err))
        return -1;
    return monitor->iteration(monitor->context, &report, solver->image, err);
}

const struct method method_fbp = {.title = "FBP",
                                  .traits = METHOD_FOR_PET | METHOD_FOR_PARALLEL_BEAM,
                                  .memory = memory,
                                  .start = start,
                                  .advance = advance};

const struct method method_fdk = {.title = "FDK",
                                  .traits = METHOD_FOR_CONE_BEAM,
                                  .memory = memory,
                                  .start = start,
                                  .advance = advance};
