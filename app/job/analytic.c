#include "app/job/analytic.h"

#include "app/plan/ct/ct_plan.h"
#include "app/plan/host_memory.h"
#include "projectors/ct/cone.h"
#include "recon/solvers/analytic/rebin.h"
#include "recon/solvers/analytic/sirt.h"

static int64_t whole_bytes(const struct settings *settings, const struct ct_problem *problem,
                           enum backend_kind kind)
{
    const struct fbp_options options = fbp_options_of(settings);

    return settings->recon.algorithm == ALGORITHM_SIRT ? sirt_bytes(problem)
                                                       : fbp_bytes(kind, problem, &options);
}

/* The thinnest slab with one view, and the share of the memory that goes to more views. */
static int64_t least_bytes(const struct settings *settings, const struct ct_problem *problem,
                           enum backend_kind kind)
{
    struct ct_problem least = *problem;
    int *size = least.grid.size;

    if (settings->recon.algorithm == ALGORITHM_FBP) {
        size[2] = min_int(size[2], STACK_SECTION_STEP);
        return whole_bytes(settings, &least, kind);
    }
    size[0] = min_int(size[0], CONE_SECTION_STEP);
    least.geometry.view_count = 1;
    return whole_bytes(settings, &least, kind) / 3 * 4 +
           cone_backprojector_bytes(&problem->geometry, problem->supersampling) +
           problem->geometry.view_count * (int64_t)sizeof(struct ct_view);
}

/* The rebinned rows span the image or the ring, at the spacing of the central bins. */
static struct ct_problem pet_problem(const struct plan *plan)
{
    const struct scanner *scanner = &plan->scan.model.geometry;
    const struct grid *grid = &plan->system.grid;
    const double width_mm =
        fmax(2 * scanner->radius_mm, fmaxf((float)grid->size[0] * grid->voxel_mm[0],
                                           (float)grid->size[1] * grid->voxel_mm[1]));
    const int columns = (int)(width_mm * scanner->crystals_per_ring / (M_PI * scanner->radius_mm));

    return (struct ct_problem){
        .geometry = {CT_BEAM_PARALLEL, columns, grid->size[2], plan->scan.shape.views, NULL},
        .grid = *grid};
}

/* The projections, and what SIRT keeps beside them and its image. */
static int64_t host_data_bytes(const struct plan *plan)
{
    const int64_t scan = plan->ct.geometry.view_count * ct_view_pixels(&plan->ct.geometry);
    const bool sirt = plan->settings->recon.algorithm == ALGORITHM_SIRT;

    return (int64_t)sizeof(float) * (sirt ? 3 * scan + grid_voxels(&plan->ct.grid) : scan);
}

struct memory_plan analytic_memory(const struct plan *plan, const struct backend_info *device,
                                   int64_t available_bytes)
{
    const struct ct_problem problem = plan_is_ct(plan) ? plan->ct : pet_problem(plan);
    int64_t whole = whole_bytes(plan->settings, &problem, device->kind);
    int64_t least = min_int64(whole, least_bytes(plan->settings, &problem, device->kind));

    const int64_t data_bytes = plan_is_ct(plan) ? host_data_bytes(plan) : 0;

    /* The CPU's slabs share the host with the data and with the result. */
    if (device->kind == BACKEND_CPU)
        available_bytes =
            min_int64(available_bytes, device->memory_bytes - data_bytes - host_result_bytes(plan));
    if (!plan_is_ct(plan)) {
        const struct workload *workload = &plan->workload;
        const int64_t held = workload->held_bytes + workload->solver_bytes;
        const int views = workload->shape->views;

        whole = held + max_int64(whole, rebin_bytes(workload->shape, &workload->tof, views));
        least = held + max_int64(least, rebin_bytes(workload->shape, &workload->tof, 1));
    }
    return (struct memory_plan){.resident_bytes = whole,
                                .minimum_bytes = least,
                                .data_bytes = data_bytes,
                                .working_bytes = least,
                                .planned_bytes = min_int64(whole, available_bytes)};
}

int analytic_name_method(const struct settings *settings, json_t *sidecar, struct error *err)
{
    static const char *const filters[] = {
        [RAMP_PLAIN] = "ramp", [RAMP_SHEPP_LOGAN] = "Shepp-Logan", [RAMP_HANN] = "Hann"};
    const struct recon_settings *recon = &settings->recon;
    const bool sirt = recon->algorithm == ALGORITHM_SIRT;
    const char *name = recon->algorithm == ALGORITHM_FDK ? "FDK"
                       : settings->ct.projections        ? "FBP"
                                                         : "SSRB-FBP";
    json_t *method = json_pack(
        "{s:o, s:[s], s:[s], s:[o]}", "ReconMethodName",
        sirt ? json_string("SIRT") : json_sprintf("%s, %s filter", name, filters[recon->filter]),
        "ReconMethodParameterLabels", sirt ? "iterations" : "cutoff", "ReconMethodParameterUnits",
        sirt ? "none" : "Nyquist frequency", "ReconMethodParameterValues",
        sirt ? json_integer(recon->iterations) : json_real(recon->cutoff));

    return json_object_update_new(sidecar, method) == 0 ? 0 : error_failure(err, "out of memory");
}
