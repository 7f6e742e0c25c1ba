#include "recon/study/forecast.h"

#include "recon/solvers/analytic/rebin.h"
#include "recon/study/backgrounds.h"

/* The rebinned rows span the image or the ring, at the spacing of the central bins. */
static struct ct_problem rebinned_problem(const struct workload *workload)
{
    const struct scanner *scanner = workload->scanner;
    const struct grid *grid = &workload->system.grid;
    const double width_mm =
        fmax(2 * scanner->radius_mm, fmaxf((float)grid->size[0] * grid->voxel_mm[0],
                                           (float)grid->size[1] * grid->voxel_mm[1]));
    const int columns = (int)(width_mm * scanner->crystals_per_ring / (M_PI * scanner->radius_mm));

    return (struct ct_problem){
        .geometry = {CT_BEAM_PARALLEL, columns, grid->size[2], workload->shape->views, NULL},
        .grid = *grid};
}

static struct memory_plan plan_sections(const struct forecast_request *request,
                                        const struct workload *w, int64_t available_bytes)
{
    struct solver_problem problem = request->problem;

    if (w->scanner)
        problem.integrals = rebinned_problem(w);

    const struct method_memory method = request->method->memory(&problem, w->device->kind, 1);
    const int64_t data_bytes = w->scanner ? 0 : method.host_bytes;
    int64_t whole = method.device_bytes, least = min_int64(whole, method.least_bytes);

    /* The CPU's sections share the host with the data and with the result. */
    if (w->device->kind == BACKEND_CPU)
        available_bytes = min_int64(available_bytes,
                                    w->device->memory_bytes - data_bytes - request->result_bytes);
    if (w->scanner) {
        /* The image and its filtered copy. */
        const int64_t held =
            w->held_bytes + 2 * grid_voxels(&w->system.grid) * (int64_t)sizeof(float);

        whole = held + max_int64(whole, rebin_bytes(w->shape, &w->tof, w->shape->views));
        least = held + max_int64(least, rebin_bytes(w->shape, &w->tof, 1));
    }
    return (struct memory_plan){.resident_bytes = whole,
                                .minimum_bytes = least,
                                .data_bytes = data_bytes,
                                .working_bytes = least,
                                .planned_bytes = min_int64(whole, available_bytes)};
}

static struct memory_plan plan_batches(const struct forecast_request *request, struct workload *w,
                                       int64_t available_bytes)
{
    struct solver_problem problem = request->problem;

    problem.integrals.grid = w->system.grid;

    const struct method_memory method =
        request->method->memory(&problem, w->device->kind, w->subsets);
    w->solver_bytes += method.device_bytes;
    w->projects_twice = method.projects_twice;
    return memory_plan(w, available_bytes);
}

int memory_forecast(const struct forecast_request *request, int64_t available_bytes,
                    struct memory_plan *memory, struct error *err)
{
    struct workload w = request->workload;
    struct sinogram_lines lines;
    struct pool pool = {0};
    int rc = w.shape
                 ? sinogram_lines_build(w.scanner, w.shape, w.convention.lines, &pool, &lines, err)
                 : 0;

    w.lines = w.shape ? &lines : NULL;
    if (rc == 0)
        rc =
            backgrounds_add_memory(request->estimates_randoms, request->estimates_scatter, &w, err);
    if (rc == 0)
        *memory = method_is(request->method, METHOD_STATISTICAL)
                      ? plan_batches(request, &w, available_bytes)
                      : plan_sections(request, &w, available_bytes);
    pool_release(&pool);
    return rc;
}
