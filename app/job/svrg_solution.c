#include "app/job/svrg_solution.h"

#include "app/report/log.h"
#include "app/report/result.h"
#include "core/vector.h"

/* EM finds the scale of any start in one update, but SVRG's steps are sized by the image. */
static int check_scale(const struct workspace *workspace, bool *usable, struct error *err)
{
    const struct likelihood *likelihood = workspace->frame.likelihood;
    const struct scaled_image sensitivity = likelihood_total_sensitivity(likelihood);
    const double counts = likelihood->data->totals.counts;
    double trues = 0;

    if (vector_dot(workspace->backend, workspace->system->voxels, sensitivity.values,
                   workspace->solution.image, &trues, err))
        return -1;
    trues *= sensitivity.factor;
    *usable =
        trues > 0.1 * fmax(0, counts - likelihood->data->totals.background) && trues <= 2 * counts;
    if (!*usable && counts > 0)
        log_warning("image.initial would give %.3g counts where %.3g were measured, so SVRG starts "
                    "from a pass of OSEM instead; is it in the output's units?",
                    trues, counts);
    return 0;
}

int svrg_solution_start(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    struct solution *solution = &workspace->solution;
    bool has_start = false;

    if (plan->settings->image.initial.file && check_scale(workspace, &has_start, err))
        return -1;
    if (!has_start) {
        const float *pilot = workspace_pilot(workspace, err);

        if (!pilot || backend_copy(workspace->backend, solution->image, pilot,
                                   workspace->system->voxels, sizeof *pilot, err))
            return -1;
    }
    solution->svrg = svrg_start(workspace->frame.likelihood, solution->image, &solution->pool, err);
    return solution->svrg ? 0 : -1;
}

int svrg_solution_advance(struct workspace *workspace, const struct plan *plan,
                          struct gibbs *penalty, int iterations, struct solver_monitor monitor,
                          struct error *err)
{
    const struct recon_settings *recon = &plan->settings->recon;
    /* With fewer subsets than usual, a pass has fewer steps and changes less. */
    const struct svrg_options options = {iterations,
                                         recon->tolerance / workspace->frame.iteration_factor,
                                         (uint64_t)recon->seed, penalty, monitor};

    return svrg_run(workspace->frame.likelihood, &options, workspace->solution.svrg,
                    workspace->solution.image, err);
}

int svrg_solution_describe(const struct solution *solution, const struct settings *settings,
                           json_t *entry, struct error *err)
{
    const struct svrg_state *state = solution->svrg;

    if (!state)
        return 0;
    if (state->converged)
        log_info("SVRG converged after %d passes", state->iterations);
    else if (settings->recon.tolerance > 0)
        log_warning("SVRG has not reached recon.tolerance after %d pass%s; for the MAP image, "
                    "raise recon.iterations",
                    state->iterations, state->iterations == 1 ? "" : "es");
    if (state->step < 1)
        log_note("SVRG shortened its step to %g; fewer recon.subsets may be faster", state->step);
    if (json_object_update_new(entry,
                               json_pack("{s:b, s:b, s:o, s:f, s:f}", "Converged", state->converged,
                                         "CurvatureMeasured", state->careful, "Change",
                                         result_number(state->change), "Step", state->step,
                                         "Momentum", state->momentum)))
        return error_failure(err, "out of memory");
    return 0;
}
