#include "app/plan/memory.h"

#include "recon/study/forecast.h"
#include "recon/study/part_data.h"

int plan_usual_subsets(const struct plan *plan)
{
    if (plan->settings->recon.subsets != SUBSETS_AUTO)
        return plan->settings->recon.subsets;
    return subsets_usual(!plan->scans || plan->scans->listmode ? 0 : plan->scans->shape.views);
}

struct operator_needs plan_operator_needs(const struct plan *plan,
                                          const struct backend_info *device)
{
    /* Such a batch and its projector take under a tenth of the card. */
    const int64_t card_bytes_per_event = 1024;
    const struct settings *settings = plan->settings;
    struct operator_needs needs = {.keeps_factors = settings->is_for_model};

    if (settings->is_for_model && device->kind == BACKEND_CUDA &&
        settings->recon.memory_limit_mb == 0)
        needs.batch_events = device->memory_bytes / card_bytes_per_event;
    return needs;
}

static int check_host(const struct plan *plan, const struct forecast_request *request,
                      const struct memory_plan *memory, struct error *err)
{
    const bool on_host = request->workload.device->kind == BACKEND_CPU;
    const int64_t data_bytes =
        memory->data_bytes -
        (on_host ? 0 : memory->data_budget_bytes + memory->holdout_budget_bytes);
    const int64_t least_bytes =
        request->result_bytes + data_bytes + (on_host ? memory->working_bytes : 0);
    struct backend_info host;

    if (backend_describe(BACKEND_CPU, 0, &host, err))
        return -1;
    if (least_bytes <= host.memory_bytes)
        return 0;
    return error_failure(err,
                         "this needs at least %.1f MB of host memory, %.1f MB of it for the result "
                         "and %.1f MB for the data, but there are %.1f MB; %s",
                         (double)least_bytes / 1e6, (double)request->result_bytes / 1e6,
                         (double)data_bytes / 1e6, (double)host.memory_bytes / 1e6,
                         least_bytes > 2 * data_bytes ? "use a smaller image or fewer frames"
                         : plan_is_ct(plan)           ? "bin or crop the projections"
                                                      : "compress the sinogram, or use list mode");
}

static struct workload workload_of(const struct plan *plan, const struct memory_question *question)
{
    struct workload workload = question->scan ? question->scan->workload : (struct workload){0};

    for (int n = 0; n < plan->scan_count && !question->scan; n++)
        if (n == 0 || plan->scans[n].workload.events > workload.events)
            workload = plan->scans[n].workload;
    workload.device = question->device;
    workload.needs = plan_operator_needs(plan, question->device);
    workload.subsets = question->subsets;
    workload.exact_sensitivity = plan->settings->projector.exact_sensitivity;
    workload.system.ranks = question->ranks;
    return workload;
}

int plan_memory(const struct plan *plan, struct memory_question question,
                struct memory_plan *memory, struct error *err)
{
    const struct settings *settings = plan->settings;
    const int64_t limit_bytes = (int64_t)(settings->recon.memory_limit_mb * 1e6);
    const bool limited = limit_bytes > 0 && limit_bytes < question.available_bytes;
    const int64_t available_bytes = limited ? limit_bytes : question.available_bytes;
    const struct forecast_request request = {
        .method = plan->method,
        .problem = plan_solver_problem(plan),
        .workload = workload_of(plan, &question),
        .estimates_randoms = !plan_is_ct(plan) && settings->corrections.randoms != RANDOMS_NONE,
        .estimates_scatter = !plan_is_ct(plan) && settings->corrections.scatter != SCATTER_NONE,
        /* The result, and one frame more on its way there. */
        .result_bytes =
            (int64_t)sizeof(float) * grid_voxels(&plan->system.grid) * (plan->frames.count + 1)};

    if (memory_forecast(&request, available_bytes, memory, err))
        return -1;
    if (memory->minimum_bytes <= available_bytes)
        return check_host(plan, &request, memory, err);
    error_set(err, limited ? ERROR_INPUT : ERROR_FAILURE,
              "even with the data streamed, this needs %.1f MB of memory on %s, but there are %.1f "
              "MB; %s",
              (double)memory->minimum_bytes / 1e6, question.device->name,
              (double)available_bytes / 1e6,
              limited ? "raise the limit"
              : method_is(plan->method, METHOD_CONVERGENT)
                  ? "use a smaller image, fewer subsets or another device"
                  : "use a smaller image, more subsets or another device");
    return limited ? settings_context(settings, &settings->recon.memory_limit_mb, err) : -1;
}
