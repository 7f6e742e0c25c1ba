#include "app/job/resume.h"

#include "app/job/checkpoint.h"

static json_t *describe_reports(const struct solution *solution)
{
    json_t *reports = json_array();
    int status = 0;

    for (int n = 0; n < solution->iterations; n++) {
        const struct iteration_report *report = &solution->reports[n];

        status |=
            json_array_append_new(reports, json_pack("{s:o, s:o, s:I, s:o, s:f}", "LogLikelihood",
                                                     result_number(report->log_likelihood),
                                                     "Penalty", result_number(report->penalty),
                                                     "HeldVoxels", (json_int_t)report->held_voxels,
                                                     "Change", result_number(report->change),
                                                     "Seconds", solution->report_times_s[n]));
    }
    if (status == 0)
        return reports;
    json_decref(reports);
    return NULL;
}

static void take_reports(const json_t *reports, struct solution *solution)
{
    solution->iterations = (int)json_array_size(reports);
    for (int n = 0; n < solution->iterations; n++) {
        const json_t *report = json_array_get(reports, (size_t)n);

        solution->reports[n] = (struct iteration_report){
            .iteration = n + 1,
            .log_likelihood = result_number_at(report, "LogLikelihood"),
            .penalty = result_number_at(report, "Penalty"),
            .held_voxels = json_integer_value(json_object_get(report, "HeldVoxels")),
            .change = result_number_at(report, "Change"),
        };
        solution->report_times_s[n] = result_number_at(report, "Seconds");
    }
}

/* What SVRG has learnt; its start gives the rest of its state again. NULL for other solvers. */
static json_t *describe_svrg(const struct svrg_state *svrg)
{
    return svrg ? json_pack("{s:b, s:b, s:b, s:o, s:o, s:o, s:f}", "Converged", svrg->converged,
                            "Careful", svrg->careful, "FromRest", svrg->from_rest, "Change",
                            result_number(svrg->change), "LogLikelihood",
                            result_number(svrg->log_likelihood), "Penalty",
                            result_number(svrg->penalty), "Step", svrg->step)
                : NULL;
}

static void take_svrg(const json_t *saved, int iterations, struct svrg_state *svrg)
{
    svrg->iterations = iterations;
    svrg->next = SVRG_SNAPSHOT;
    svrg->converged = json_is_true(json_object_get(saved, "Converged"));
    svrg->careful = json_is_true(json_object_get(saved, "Careful"));
    svrg->from_rest = json_is_true(json_object_get(saved, "FromRest"));
    svrg->change = result_number_at(saved, "Change");
    svrg->log_likelihood = result_number_at(saved, "LogLikelihood");
    svrg->penalty = result_number_at(saved, "Penalty");
    svrg->step = (float)result_number_at(saved, "Step");
}

int resume_keep_solution(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    const struct solution *solution = &workspace->solution;
    const struct svrg_state *svrg = solution->svrg;

    /* In between, SVRG would have to save an image for each subset. */
    if (!checkpoint_due(workspace, plan) || (svrg && svrg->next != SVRG_SNAPSHOT))
        return 0;

    struct backend *backend = workspace->backend;
    const int64_t voxels = workspace->system->voxels, count = svrg ? 2 * voxels : voxels;
    struct pool pool = {0};
    float *host = pool_host(&pool, count, sizeof *host, err);
    const bool failed =
        !host || backend_download(backend, host, solution->image, voxels, sizeof *host, err) ||
        (svrg &&
         backend_download(backend, host + voxels, svrg->ahead, voxels, sizeof *host, err)) ||
        checkpoint_save_solver(workspace,
                               json_pack("{s:o, s:o*}", "Iterations", describe_reports(solution),
                                         "SVRG", describe_svrg(svrg)),
                               host, count, err);

    pool_release(&pool);
    return failed ? -1 : 0;
}

int resume_solution(struct workspace *workspace, int iterations, struct error *err)
{
    struct solution *solution = &workspace->solution;
    struct svrg_state *svrg = solution->svrg;
    const int64_t voxels = workspace->system->voxels;
    struct checkpoint_file file;
    const json_t *state = NULL;
    int rc = checkpoint_open_solver(workspace, solution->iterations, svrg ? 2 * voxels : voxels,
                                    &file, &state, err);
    const json_t *reports = json_object_get(state, "Iterations");

    if (state && json_array_size(reports) <= (size_t)iterations) {
        take_reports(reports, solution);
        rc = backend_upload(workspace->backend, solution->image, file.values, voxels,
                            sizeof *file.values, err);
        if (rc == 0 && svrg) {
            take_svrg(json_object_get(state, "SVRG"), solution->iterations, svrg);
            rc = backend_upload(workspace->backend, svrg->ahead, file.values + voxels, voxels,
                                sizeof *file.values, err);
        }
    }
    checkpoint_file_close(&file);
    return rc;
}
