#include "app/plan/host_memory.h"

int64_t host_result_bytes(const struct plan *plan)
{
    return (int64_t)sizeof(float) * grid_voxels(&plan->system.grid) * (plan->frames.count + 1);
}

int host_memory_check(const struct plan *plan, const struct backend_info *device,
                      const struct memory_plan *memory, struct error *err)
{
    const bool on_host = device->kind == BACKEND_CPU;
    const int64_t result_bytes = host_result_bytes(plan);
    const int64_t data_bytes =
        memory->data_bytes -
        (on_host ? 0 : memory->data_budget_bytes + memory->holdout_budget_bytes);
    const int64_t least_bytes = result_bytes + data_bytes + (on_host ? memory->working_bytes : 0);
    struct backend_info host;

    if (backend_describe(BACKEND_CPU, 0, &host, err))
        return -1;
    if (least_bytes <= host.memory_bytes)
        return 0;
    return error_failure(err,
                         "this needs at least %.1f MB of host memory, %.1f MB of it for the result "
                         "and %.1f MB for the data, but there are %.1f MB; %s",
                         (double)least_bytes / 1e6, (double)result_bytes / 1e6,
                         (double)data_bytes / 1e6, (double)host.memory_bytes / 1e6,
                         least_bytes > 2 * data_bytes ? "use a smaller image or fewer frames"
                         : plan_is_ct(plan)           ? "bin or crop the projections"
                                                      : "compress the sinogram, or use list mode");
}
