#include "recon/solvers/analytic/sirt.h"

#include "core/pool.h"
#include "core/vector.h"
#include "projectors/ct/forward.h"
#include "recon/solvers/analytic/sections.h"
#include "recon/solvers/analytic/sirt_kernels.h"
#include "recon/solvers/method.h"

#include <string.h>

enum {
    ARRAYS_OF_EACH = 3 /* the size of the volume, and the size of the scan */
};

/* A host array of which one piece at a time is on the device. A whole one never moves again. */
struct paged {
    float *host, *device;
    int64_t item_values; /* in a plane or a view */
    struct ct_range piece;
    bool changed;
};

struct sirt {
    struct backend *backend;
    struct ct_problem problem;
    const struct ct_view *device_views;
    struct cone_backprojector *cone;
    int section_planes, batch_views;
    float lowest;
    double first_norm; /* |b|; with the image it is the solver's whole state */
    struct paged image, voxel_weights, measured, ray_weights, residuals;
    float *update;
    struct pool pool;
};

static int page_out(struct sirt *sirt, struct paged *array, struct error *err)
{
    if (!array->changed)
        return 0;
    array->changed = false;
    return backend_download(sirt->backend, array->host + array->piece.first * array->item_values,
                            array->device, array->piece.count * array->item_values, sizeof(float),
                            err);
}

static int page_in(struct sirt *sirt, struct paged *array, struct ct_range piece, bool to_change,
                   struct error *err)
{
    if (array->piece.count == 0 || array->piece.first != piece.first) {
        if (page_out(sirt, array, err) ||
            backend_upload(sirt->backend, array->device,
                           array->host + piece.first * array->item_values,
                           piece.count * array->item_values, sizeof(float), err))
            return -1;
        array->piece = piece;
    }
    array->changed |= to_change;
    return 0;
}

/* Overwrites a batch of `projections` with A applied to `volume`. */
static int project(struct sirt *sirt, struct paged *volume, struct ct_range views,
                   struct paged *projections, struct error *err)
{
    const struct grid *grid = &sirt->problem.grid;
    struct ct_geometry batch = sirt->problem.geometry;

    batch.views = sirt->device_views + views.first;
    batch.view_count = views.count;
    if (page_in(sirt, projections, views, true, err) ||
        backend_zero(sirt->backend, projections->device, views.count * projections->item_values,
                     sizeof(float), err))
        return -1;
    for (int first = 0; first < grid->size[0]; first += sirt->section_planes) {
        const struct ct_range section = sections_piece(first, sirt->section_planes, grid->size[0]);
        const struct grid part = sections_grid(grid, 0, section);
        if (page_in(sirt, volume, section, false, err) ||
            ct_forward(sirt->backend, &batch, &part, volume->device, projections->device, err))
            return -1;
    }
    return 0;
}

/* Overwrites `update` with a section of B applied to the residuals. */
static int backproject(struct sirt *sirt, struct ct_range section, struct error *err)
{
    const int count = sirt->problem.geometry.view_count;

    if (backend_zero(sirt->backend, sirt->update, section.count * sirt->image.item_values,
                     sizeof(float), err))
        return -1;
    for (int first = 0; first < count; first += sirt->batch_views) {
        const struct ct_range views = sections_piece(first, sirt->batch_views, count);
        if (page_in(sirt, &sirt->residuals, views, false, err) ||
            cone_backproject(sirt->cone, views, sirt->residuals.device, section, sirt->update, err))
            return -1;
    }
    return 0;
}

/* The voxel weights start as the field of view, and the residuals as ones. */
static int find_weights(struct sirt *sirt, struct error *err)
{
    const struct grid *grid = &sirt->problem.grid;
    const int count = sirt->problem.geometry.view_count;
    /* A ray that only grazes the field of view would have its noise magnified without limit. */
    const float shortest_mm = 0.1f * fminf(grid->voxel_mm[0], grid->voxel_mm[1]);

    for (int64_t i = 0; i < grid_voxels(grid); i++)
        sirt->voxel_weights.host[i] = 1;
    ct_problem_mask(&sirt->problem, sirt->voxel_weights.host);
    for (int first = 0; first < count; first += sirt->batch_views) {
        const struct ct_range views = sections_piece(first, sirt->batch_views, count);
        const int64_t rays = views.count * sirt->residuals.item_values;
        const struct sirt_invert_args lengths = {sirt->ray_weights.device, shortest_mm};

        if (project(sirt, &sirt->voxel_weights, views, &sirt->ray_weights, err) ||
            sirt_invert_run(sirt->backend, rays, &lengths, err) ||
            page_in(sirt, &sirt->residuals, views, true, err) ||
            vector_fill(sirt->backend, rays, sirt->residuals.device, 1, err))
            return -1;
    }
    for (int first = 0; first < grid->size[0]; first += sirt->section_planes) {
        const struct ct_range section = sections_piece(first, sirt->section_planes, grid->size[0]);
        const int64_t voxels = section.count * sirt->image.item_values;

        if (backproject(sirt, section, err) ||
            sirt_invert_run(sirt->backend, voxels, &(struct sirt_invert_args){sirt->update, 1e-3f},
                            err) ||
            page_in(sirt, &sirt->voxel_weights, section, true, err) ||
            vector_multiply(sirt->backend, voxels, sirt->voxel_weights.device, sirt->update, err))
            return -1;
    }
    return 0;
}

static struct paged paged_of(struct sirt *sirt, float *host, int64_t item_values, int items,
                             int on_device, struct error *err)
{
    struct paged array = {.item_values = item_values};

    array.host = host ? host : pool_host(&sirt->pool, item_values * items, sizeof(float), err);
    array.device = pool_alloc(&sirt->pool, item_values * on_device, sizeof(float), err);
    return array;
}

static int allocate(struct sirt *sirt, struct error *err)
{
    const struct ct_geometry *geometry = &sirt->problem.geometry;
    const int planes = sirt->problem.grid.size[0], views = geometry->view_count;
    const int64_t plane = grid_index(&sirt->problem.grid, 1, 0, 0), view = ct_view_pixels(geometry);
    const int64_t value_bytes = ARRAYS_OF_EACH * (int64_t)sizeof(float);

    sirt->device_views =
        pool_upload(&sirt->pool, geometry->views, views, sizeof *geometry->views, err);
    const int64_t budget = sections_budget_bytes(sirt->backend);
    const int64_t for_views = min_int64(budget / 4, value_bytes * view * views);
    sirt->section_planes =
        sections_fitting(budget - for_views, value_bytes * plane, planes, CONE_SECTION_STEP);
    sirt->batch_views = sections_fitting(budget - value_bytes * plane * sirt->section_planes,
                                         value_bytes * view, views, 1);

    sirt->image = paged_of(sirt, NULL, plane, planes, sirt->section_planes, err);
    sirt->voxel_weights = paged_of(sirt, NULL, plane, planes, sirt->section_planes, err);
    sirt->update = pool_alloc(&sirt->pool, plane * sirt->section_planes, sizeof(float), err);
    /* The measured array is never paged in to be changed. */
    sirt->measured =
        paged_of(sirt, (float *)sirt->problem.projections, view, views, sirt->batch_views, err);
    sirt->ray_weights = paged_of(sirt, NULL, view, views, sirt->batch_views, err);
    sirt->residuals = paged_of(sirt, NULL, view, views, sirt->batch_views, err);
    return sirt->pool.failed ? -1 : 0;
}

int sirt_create(struct backend *backend, const struct ct_problem *problem, bool nonnegative,
                struct sirt **out, struct error *err)
{
    struct sirt *sirt =
        OBJECT_CREATE(err, struct sirt, .backend = backend, .problem = *problem,
                      .lowest = nonnegative ? 0 : -INFINITY, .pool.backend = backend);

    if (!sirt)
        return -1;
    if (cone_backprojector_create(backend, &problem->geometry, &problem->grid,
                                  problem->supersampling, &sirt->cone, err) ||
        allocate(sirt, err) || find_weights(sirt, err)) {
        sirt_destroy(sirt);
        return -1;
    }
    *out = sirt;
    return 0;
}

void sirt_destroy(struct sirt *sirt)
{
    if (!sirt)
        return;
    cone_backprojector_destroy(sirt->cone);
    OBJECT_DESTROY(sirt);
}

int64_t sirt_bytes(const struct ct_problem *problem)
{
    const struct ct_geometry *geometry = &problem->geometry;
    const int64_t values =
        grid_voxels(&problem->grid) + geometry->view_count * ct_view_pixels(geometry);

    return ARRAYS_OF_EACH * (int64_t)sizeof(float) * values +
           geometry->view_count * (int64_t)sizeof(struct ct_view) +
           cone_backprojector_bytes(geometry, problem->supersampling);
}

static int find_residuals(struct sirt *sirt, double *norm, struct error *err)
{
    const struct sirt_compare_args args = {sirt->residuals.device, sirt->measured.device,
                                           sirt->ray_weights.device};
    const int count = sirt->problem.geometry.view_count;
    double squares = 0;

    for (int first = 0; first < count; first += sirt->batch_views) {
        const struct ct_range views = sections_piece(first, sirt->batch_views, count);
        double sum = 0;

        if (project(sirt, &sirt->image, views, &sirt->residuals, err) ||
            page_in(sirt, &sirt->measured, views, false, err) ||
            page_in(sirt, &sirt->ray_weights, views, false, err) ||
            sirt_compare_run(sirt->backend, views.count * sirt->residuals.item_values, &args, &sum,
                             err))
            return -1;
        squares += sum;
    }
    *norm = sqrt(squares);
    return 0;
}

int sirt_iterate(struct sirt *sirt, double *residual, struct error *err)
{
    const struct sirt_update_args args = {sirt->image.device, sirt->update,
                                          sirt->voxel_weights.device, sirt->lowest};
    const int planes = sirt->problem.grid.size[0];
    double norm = 0;

    if (find_residuals(sirt, &norm, err))
        return -1;
    if (sirt->first_norm == 0)
        sirt->first_norm = norm;
    *residual = norm > 0 ? norm / sirt->first_norm : 0;
    for (int first = 0; first < planes; first += sirt->section_planes) {
        const struct ct_range section = sections_piece(first, sirt->section_planes, planes);
        if (backproject(sirt, section, err) || page_in(sirt, &sirt->image, section, true, err) ||
            page_in(sirt, &sirt->voxel_weights, section, false, err) ||
            sirt_update_run(sirt->backend, section.count * sirt->image.item_values, &args, err))
            return -1;
    }
    return 0;
}

const float *sirt_image(struct sirt *sirt, struct error *err)
{
    return page_out(sirt, &sirt->image, err) ? NULL : sirt->image.host;
}

/* The host has the projections, two arrays like them, and the image. */
static struct method_memory memory(const struct solver_problem *problem, enum backend_kind kind,
                                   int subsets)
{
    const struct ct_problem *whole = &problem->integrals, least = ct_problem_least(whole);
    const int64_t values = whole->geometry.view_count * ct_view_pixels(&whole->geometry);

    (void)kind, (void)subsets;
    return (struct method_memory){.device_bytes = sirt_bytes(whole),
                                  .least_bytes = ct_problem_least_bytes(whole, sirt_bytes(&least)),
                                  .host_bytes = (3 * values + grid_voxels(&whole->grid)) *
                                                (int64_t)sizeof(float)};
}

static int start(struct solver *solver, const struct solver_problem *problem,
                 struct diagnostics *diagnostics, struct error *err)
{
    struct sirt *sirt = NULL;
    const int rc =
        sirt_create(problem->backend, &problem->integrals, problem->nonnegative, &sirt, err);

    (void)diagnostics;
    solver->own = sirt;
    return rc;
}

static int advance(struct solver *solver, const struct solver_problem *problem,
                   const struct solver_monitor *monitor, struct error *err)
{
    for (int n = solver->iterations; n < problem->iterations; n++) {
        struct iteration_report report = {.iteration = n + 1};

        if (sirt_iterate(solver->own, &report.residual, err) ||
            monitor->iteration(monitor->context, &report, NULL, err) ||
            watcher_step(&monitor->watcher, n + 1, problem->iterations, err))
            return -1;
    }
    solver->image = sirt_image(solver->own, err);
    return solver->image ? 0 : -1;
}

static int save(struct solver *solver, struct pool *pool, struct solver_state *state,
                struct error *err)
{
    struct sirt *sirt = solver->own;

    (void)pool;
    *state = (struct solver_state){{{"DataNorm", sirt->first_norm, false}}, sirt_image(sirt, err)};
    return state->images ? 0 : -1;
}

static int restore(struct solver *solver, const struct solver_state *state, struct error *err)
{
    struct sirt *sirt = solver->own;

    (void)err;
    memcpy(sirt->image.host, state->images, (size_t)solver->voxels * sizeof(float));
    sirt->image.piece.count = 0;
    sirt->image.changed = false;
    sirt->first_norm = figure_value(state->figures, "DataNorm");
    return 0;
}

static void destroy(void *own)
{
    sirt_destroy(own);
}

const struct method method_sirt = {
    .title = "SIRT",
    .traits = METHOD_FOR_PARALLEL_BEAM | METHOD_FOR_CONE_BEAM | METHOD_ITERATIVE,
    .default_iterations = 50,
    .state_images = 1,
    .memory = memory,
    .start = start,
    .advance = advance,
    .save = save,
    .restore = restore,
    .destroy = destroy,
};
