/* SVRG as a method: where it starts, what a checkpoint holds of it, and what the user is told. */
#include "core/vector.h"
#include "recon/solvers/method.h"
#include "recon/solvers/svrg.h"

#include <string.h>

struct own {
    struct solver *solver;
    float *image;
    struct svrg_state *state;
    const struct solver_monitor *monitor;
};

static struct method_memory memory(const struct solver_problem *problem, enum backend_kind kind,
                                   int subsets)
{
    return (struct method_memory){.device_bytes =
                                      method_osl.memory(problem, kind, subsets).device_bytes +
                                      svrg_extra_bytes(&problem->integrals.grid, subsets),
                                  .projects_twice = true};
}

/* EM finds the scale of any start in one update, but SVRG's steps are sized by the image. */
static int check_scale(const struct likelihood *likelihood, const float *image, bool *usable,
                       struct diagnostics *diagnostics, struct error *err)
{
    const struct system *system = likelihood->system;
    const struct scaled_image sensitivity = likelihood_total_sensitivity(likelihood);
    const double counts = likelihood->data->totals.counts;
    double trues = 0;

    if (vector_dot(system->backend, system->voxels, sensitivity.values, image, &trues, err))
        return -1;
    trues *= sensitivity.factor;
    *usable =
        trues > 0.1 * fmax(0, counts - likelihood->data->totals.background) && trues <= 2 * counts;
    if (!*usable && counts > 0)
        diagnostics_warn(diagnostics, "initial-scale", "image.initial",
                         "image.initial would give %.3g counts where %.3g were measured, so SVRG "
                         "starts from a pass of OSEM instead; is it in other units, such as SUV?",
                         trues, counts);
    return 0;
}

static int start(struct solver *solver, const struct solver_problem *problem,
                 struct diagnostics *diagnostics, struct error *err)
{
    if (method_osl.start(solver, problem, diagnostics, err))
        return -1;

    float *image = solver->own;
    bool usable = false;
    if (problem->initial && check_scale(problem->likelihood, image, &usable, diagnostics, err))
        return -1;
    if (!usable) {
        const float *pilot = problem->pilot(problem->pilot_context, err);

        if (!pilot ||
            backend_copy(problem->backend, image, pilot, solver->voxels, sizeof *pilot, err))
            return -1;
    }

    struct own *own = solver->own = pool_host(&solver->pool, 1, sizeof *own, err);
    if (!own)
        return -1;
    own->image = image;
    own->state = svrg_start(problem->likelihood, image, &solver->pool, err);
    return own->state ? 0 : -1;
}

/* Between two snapshots, a checkpoint would need an image for each subset. */
static int pass_on(void *context, const struct iteration_report *report, const float *image,
                   struct error *err)
{
    const struct own *own = context;

    own->solver->converged = own->state->converged;
    own->solver->in_mid_cycle = own->state->next != SVRG_SNAPSHOT;
    return own->monitor->iteration(own->monitor->context, report, image, err);
}

static int advance(struct solver *solver, const struct solver_problem *problem,
                   const struct solver_monitor *monitor, struct error *err)
{
    struct own *own = solver->own;
    const struct svrg_options options = {.iterations = problem->iterations,
                                         .tolerance = problem->tolerance,
                                         .max_distance = problem->max_distance,
                                         .seed = problem->seed,
                                         .penalty = problem->penalty,
                                         .monitor = {monitor->watcher, pass_on, own}};

    own->solver = solver;
    own->monitor = monitor;
    return svrg_run(problem->likelihood, &options, own->state, own->image, err);
}

/* What SVRG has learnt. Its start gives the rest of its state again. */
static int save(struct solver *solver, struct pool *pool, struct solver_state *state,
                struct error *err)
{
    const struct svrg_state *svrg = ((struct own *)solver->own)->state;
    struct backend *backend = solver->pool.backend;
    const int64_t voxels = solver->voxels;
    float *host = pool_host(pool, 2 * voxels, sizeof *host, err);

    *state = (struct solver_state){{{"Converged", svrg->converged, true},
                                    {"Careful", svrg->measures_curvature, true},
                                    {"FromRest", svrg->from_rest, true},
                                    {"Change", svrg->change, false},
                                    {"LogLikelihood", svrg->log_likelihood, false},
                                    {"Penalty", svrg->penalty, false},
                                    {"Step", svrg->step, false}},
                                   host};
    if (!host || backend_download(backend, host, solver->image, voxels, sizeof *host, err))
        return -1;
    return backend_download(backend, host + voxels, svrg->ahead, voxels, sizeof *host, err);
}

static int restore(struct solver *solver, const struct solver_state *state, struct error *err)
{
    const struct own *own = solver->own;
    struct svrg_state *svrg = own->state;
    struct backend *backend = solver->pool.backend;
    const int64_t voxels = solver->voxels;

    svrg->iterations = solver->iterations;
    svrg->next = SVRG_SNAPSHOT;
    svrg->converged = solver->converged = figure_value(state->figures, "Converged") == 1;
    svrg->measures_curvature = figure_value(state->figures, "Careful") == 1;
    svrg->from_rest = figure_value(state->figures, "FromRest") == 1;
    svrg->change = figure_value(state->figures, "Change");
    svrg->log_likelihood = figure_value(state->figures, "LogLikelihood");
    svrg->penalty = figure_value(state->figures, "Penalty");
    svrg->step = (float)figure_value(state->figures, "Step");
    if (backend_upload(backend, own->image, state->images, voxels, sizeof(float), err))
        return -1;
    return backend_upload(backend, svrg->ahead, state->images + voxels, voxels, sizeof(float), err);
}

static void describe(const struct solver *solver, struct figure figures[FIGURES_MAX],
                     struct diagnostics *diagnostics)
{
    const struct svrg_state *svrg = ((struct own *)solver->own)->state;
    const struct figure own[] = {{"Converged", svrg->converged, true},
                                 {"CurvatureMeasured", svrg->measures_curvature, true},
                                 {"Change", svrg->change, false},
                                 {"Step", svrg->step, false},
                                 {"Momentum", svrg->momentum, false}};

    memcpy(figures, own, sizeof own);
    if (svrg->step < 1)
        diagnostics_note(diagnostics, "step-shortened", "recon.subsets",
                         "SVRG shortened its step to %g; fewer recon.subsets may be faster",
                         svrg->step);
}

const struct method method_svrg = {
    .title = "MAP-SVRG",
    .traits = METHOD_FOR_PET | METHOD_ITERATIVE | METHOD_STATISTICAL | METHOD_PENALISED |
              METHOD_CONVERGENT,
    .default_iterations = 200,
    .state_images = 2,
    .state_name = "SVRG",
    .memory = memory,
    .start = start,
    .advance = advance,
    .save = save,
    .restore = restore,
    .describe = describe,
};
