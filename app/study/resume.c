#include "app/study/resume.h"

#include "app/study/checkpoint.h"

static json_t *describe_reports(const struct solution *solution)
{
    json_t *reports = json_array();
    int status = 0;

    for (int n = 0; n < solution->iterations; n++) {
        const struct iteration_report *report = &solution->reports[n];

        status |=
            json_array_append_new(reports, json_pack("{s:o, s:o, s:I, s:f}", "LogLikelihood",
                                                     result_number(report->log_likelihood),
                                                     "Penalty", result_number(report->penalty),
                                                     "HeldVoxels", (json_int_t)report->held_voxels,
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
        };
        solution->report_times_s[n] = result_number_at(report, "Seconds");
    }
}

int resume_keep_solution(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    if (!checkpoint_due(workspace, plan))
        return 0;

    const struct solution *solution = &workspace->solution;
    const int64_t count = workspace->system->voxels;
    struct pool pool = {0};
    float *host = pool_host(&pool, count, sizeof *host, err);
    int rc =
        host ? backend_download(workspace->backend, host, solution->image, count, sizeof *host, err)
             : -1;

    if (rc == 0)
        rc = checkpoint_save_solver(workspace,
                                    json_pack("{s:o}", "Iterations", describe_reports(solution)),
                                    host, count, err);
    pool_release(&pool);
    return rc;
}

int resume_solution(struct workspace *workspace, int iterations, struct error *err)
{
    struct solution *solution = &workspace->solution;
    const int64_t count = workspace->system->voxels;
    struct checkpoint_file file;
    const json_t *state = NULL;
    int rc = checkpoint_open_solver(workspace, solution->iterations, count, &file, &state, err);
    const json_t *reports = json_object_get(state, "Iterations");

    if (state && json_array_size(reports) <= (size_t)iterations) {
        take_reports(reports, solution);
        rc = backend_upload(workspace->backend, solution->image, file.values, count,
                            sizeof *file.values, err);
    }
    checkpoint_file_close(&file);
    return rc;
}
