/* OSEM and OSL as methods. Their whole state is the image. */
#include "core/vector.h"
#include "recon/solvers/method.h"
#include "recon/solvers/osem.h"

/* The image, its back projection, and for damping the penalty's curvature. */
static struct method_memory memory(const struct solver_problem *problem, enum backend_kind kind,
                                   int subsets)
{
    (void)kind, (void)subsets;
    return (struct method_memory){.device_bytes = (2 + problem->damped) *
                                                  grid_voxels(&problem->integrals.grid) *
                                                  (int64_t)sizeof(float)};
}

static int start(struct solver *solver, const struct solver_problem *problem,
                 struct diagnostics *diagnostics, struct error *err)
{
    float *image = pool_alloc(&solver->pool, solver->voxels, sizeof *image, err);

    (void)diagnostics;
    solver->image = solver->own = image;
    if (!image)
        return -1;
    if (problem->initial)
        return backend_upload(problem->backend, image, problem->initial, solver->voxels,
                              sizeof *image, err);
    if (problem->likelihood->system->layout->convention.starts_from_ones)
        return vector_fill(problem->backend, solver->voxels, image, 1, err);
    return osem_uniform_start(problem->likelihood, image, err);
}

static int advance(struct solver *solver, const struct solver_problem *problem,
                   const struct solver_monitor *monitor, struct error *err)
{
    const struct osem_options options = {.done_iterations = solver->iterations,
                                         .iterations = problem->iterations,
                                         .penalty = problem->penalty,
                                         .damped = problem->damped,
                                         .monitor = *monitor};

    return osem_run(problem->likelihood, &options, solver->own, err);
}

static int save(struct solver *solver, struct pool *pool, struct solver_state *state,
                struct error *err)
{
    float *host = pool_host(pool, solver->voxels, sizeof *host, err);

    state->images = host;
    if (!host)
        return -1;
    return backend_download(solver->pool.backend, host, solver->image, solver->voxels, sizeof *host,
                            err);
}

static int restore(struct solver *solver, const struct solver_state *state, struct error *err)
{
    return backend_upload(solver->pool.backend, solver->own, state->images, solver->voxels,
                          sizeof(float), err);
}

#define EM_METHOD(name, more_traits)                                                               \
    {                                                                                              \
        .title = (name),                                                                           \
        .traits = METHOD_FOR_PET | METHOD_ITERATIVE | METHOD_STATISTICAL | METHOD_MULTIPLICATIVE | \
                  (more_traits),                                                                   \
        .default_iterations = 4, .state_images = 1, .memory = memory, .start = start,              \
        .advance = advance, .save = save, .restore = restore,                                      \
    }

const struct method method_osem = EM_METHOD("OSEM", 0);
const struct method method_osl = EM_METHOD("MAP-OSL", METHOD_PENALISED);
