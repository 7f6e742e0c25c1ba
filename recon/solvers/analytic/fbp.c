#include "recon/solvers/analytic/fbp.h"

#include "recon/solvers/analytic/axial.h"
#include "recon/solvers/analytic/orbit.h"
#include "recon/solvers/analytic/sections.h"

#include <string.h>

enum {
    BATCH_BYTES = 256 << 20, /* of filtered views: the device works while the host filters more */
    SECTION_SLICES = 8 * STACK_SECTION_STEP, /* likewise, and bounds the host's copies */
};

struct filtering {
    struct backend *backend;
    const struct ct_problem *problem;
    const struct fbp_options *options;
    struct orbit orbit;
    float *column_weights;   /* [view][column] */
    struct ct_geometry wide; /* the detector of the filtered rows */
    int columns_before;      /* that it has more than the real one */
    struct axial_map slices; /* of a parallel beam */
    struct pool pool;
};

/* A filtered row does not end where the detector does, and a one-sided scan needs what lies beyond
 * the near end: there the detector is widened until it is about symmetric. */
static int widen_detector(struct filtering *job, struct error *err)
{
    const struct ct_geometry *geometry = &job->problem->geometry;
    const struct orbit *orbit = &job->orbit;

    job->wide = *geometry;
    if (!orbit->one_sided)
        return 0;
    const double far = fabs(orbit->far);
    const int more = (int)ceil(1.1 * geometry->columns * (far - orbit->near) / (far + orbit->near));
    const bool before = orbit_aside(orbit, geometry, 0, 0) * orbit->far < 0;
    struct ct_view *views = pool_host(&job->pool, geometry->view_count, sizeof *views, err);
    if (!views)
        return -1;
    for (int n = 0; n < geometry->view_count; n++) {
        views[n] = geometry->views[n];
        for (int k = 0; k < 3; k++)
            views[n].centre_mm[k] += (before ? -0.5 : 0.5) * more * views[n].column_step_mm[k];
    }
    job->wide.views = views;
    job->wide.columns += more;
    job->columns_before = before ? more : 0;
    return 0;
}

static int map_slices(struct filtering *job, struct error *err)
{
    const struct ct_geometry *geometry = &job->problem->geometry;
    double *row_mm = pool_host(&job->pool, geometry->rows, sizeof *row_mm, err);

    if (!row_mm)
        return -1;
    for (int row = 0; row < geometry->rows; row++) {
        double pixel_mm[3];
        ct_pixel_mm(geometry->views, geometry->columns, geometry->rows, 0, row, pixel_mm);
        row_mm[row] = pixel_mm[2];
    }
    return axial_map_build(&job->problem->grid, row_mm, geometry->rows,
                           fabs(geometry->views->row_step_mm[2]) / 2, &job->pool, &job->slices,
                           err);
}

static int prepare(struct filtering *job, struct error *err)
{
    const struct ct_geometry *geometry = &job->problem->geometry;

    if (ct_geometry_check(geometry, err) || orbit_fit(geometry, &job->pool, &job->orbit, err) ||
        orbit_check_complete(&job->orbit, err) || widen_detector(job, err))
        return -1;
    job->column_weights = pool_host(&job->pool, (int64_t)geometry->view_count * geometry->columns,
                                    sizeof(float), err);
    if (!job->column_weights)
        return -1;
#pragma omp parallel for
    for (int view = 0; view < geometry->view_count; view++)
        weights_of_columns(&job->orbit, geometry, view,
                           job->column_weights + (int64_t)view * geometry->columns);
    return geometry->beam == CT_BEAM_PARALLEL ? map_slices(job, err) : 0;
}

/* For a parallel beam, `row` is a slice of the grid. */
static void weigh_row(const struct filtering *job, int view, int row, float *wide_row)
{
    const struct ct_geometry *geometry = &job->problem->geometry;
    const float *projection = job->problem->projections + view * ct_view_pixels(geometry);
    const int columns = geometry->columns;
    float *values = wide_row + job->columns_before;

    memset(wide_row, 0, sizeof *wide_row * (size_t)job->wide.columns);
    if (geometry->beam == CT_BEAM_CONE)
        memcpy(values, projection + (int64_t)row * columns, sizeof *values * (size_t)columns);
    else
        for (int n = job->slices.first[row]; n < job->slices.first[row + 1]; n++) {
            const struct axial_member member = job->slices.members[n];
            for (int i = 0; i < columns; i++)
                values[i] += member.weight * projection[(int64_t)member.plane * columns + i];
        }
    weights_apply(&job->orbit, geometry, view, row, job->column_weights + (int64_t)view * columns,
                  values);
}

static int filter_rows(const struct filtering *job, struct ct_range views, struct ct_range rows,
                       float *filtered, struct error *err)
{
#pragma omp parallel for collapse(2)
    for (int view = 0; view < views.count; view++)
        for (int row = 0; row < rows.count; row++)
            weigh_row(job, views.first + view, rows.first + row,
                      filtered + ((int64_t)view * rows.count + row) * job->wide.columns);
    return ramp_filter(&job->options->ramp, filtered, job->wide.columns, rows.count, views.count,
                       err);
}

/* What the work on one section needs. */
struct section_arrays {
    float *filtered;       /* on the host */
    float *batch, *volume; /* on the device */
    float *slices;         /* on the host */
};

static int stack_section(const struct filtering *job, struct ct_range section,
                         const struct section_arrays *arrays, float *image, struct error *err)
{
    const struct grid *whole = &job->problem->grid, grid = sections_grid(whole, 2, section);
    struct ct_geometry geometry = job->wide;
    struct stack *stack = NULL;

    geometry.rows = section.count;
    if (filter_rows(job, (struct ct_range){0, geometry.view_count}, section, arrays->filtered,
                    err) ||
        stack_create(job->backend, &geometry, &grid, job->options->precision, arrays->filtered,
                     &stack, err))
        return -1;
    const bool failed = stack_backproject(stack, arrays->volume, err) ||
                        backend_download(job->backend, arrays->slices, arrays->volume,
                                         grid_voxels(&grid), sizeof(float), err);
    stack_destroy(stack);
    if (failed)
        return -1;
#pragma omp parallel for
    for (int64_t line = 0; line < (int64_t)grid.size[0] * grid.size[1]; line++)
        memcpy(image + line * whole->size[2] + section.first, arrays->slices + line * section.count,
               sizeof *image * (size_t)section.count);
    return 0;
}

static int64_t stack_section_bytes(enum backend_kind kind, struct ct_geometry geometry,
                                   const struct grid *grid, enum stack_precision precision,
                                   int slices)
{
    geometry.rows = slices;
    return stack_bytes(kind, &geometry, precision) +
           (int64_t)sizeof(float) * grid->size[0] * grid->size[1] * slices;
}

static int reconstruct_stack(struct filtering *job, float *image, struct error *err)
{
    const struct grid *grid = &job->problem->grid;
    const int64_t step_bytes =
        stack_section_bytes(backend_info(job->backend)->kind, job->wide, grid,
                            job->options->precision, STACK_SECTION_STEP);
    const int slices = grid->size[2];
    const int most =
        sections_fitting(sections_budget_bytes(job->backend), step_bytes / STACK_SECTION_STEP,
                         min_int(slices, SECTION_SLICES), STACK_SECTION_STEP);
    const int64_t voxels = grid_voxels(grid) / slices * most;
    struct section_arrays arrays = {0};

    arrays.volume = pool_alloc(&job->pool, voxels, sizeof(float), err);
    arrays.slices = pool_host(&job->pool, voxels, sizeof(float), err);
    arrays.filtered = pool_host(
        &job->pool, (int64_t)job->wide.view_count * job->wide.columns * most, sizeof(float), err);
    if (job->pool.failed)
        return -1;
    for (int first = 0; first < slices; first += most) {
        const struct ct_range section = sections_piece(first, most, slices);
        if (stack_section(job, section, &arrays, image, err) ||
            watcher_step(&job->options->watcher, first + section.count, slices, err))
            return -1;
    }
    return 0;
}

/* Each section filters the views again, which spares the host a second copy of the scan. */
static int cone_section(const struct filtering *job, const struct cone_backprojector *cone,
                        struct ct_range section, int most_views,
                        const struct section_arrays *arrays, float *image, struct error *err)
{
    const struct grid *grid = &job->problem->grid;
    const int64_t voxels = grid_index(grid, section.count, 0, 0), count = job->wide.view_count;

    if (backend_zero(job->backend, arrays->volume, voxels, sizeof(float), err))
        return -1;
    for (int first = 0; first < count; first += most_views) {
        const struct ct_range views = sections_piece(first, most_views, (int)count);
        const int64_t done = section.first * count + (int64_t)section.count * (first + views.count);

        if (filter_rows(job, views, (struct ct_range){0, job->wide.rows}, arrays->filtered, err) ||
            backend_upload(job->backend, arrays->batch, arrays->filtered,
                           views.count * ct_view_pixels(&job->wide), sizeof(float), err) ||
            cone_backproject(cone, views, arrays->batch, section, arrays->volume, err) ||
            watcher_step(&job->options->watcher, done, grid->size[0] * count, err))
            return -1;
    }
    return backend_download(job->backend, image + grid_index(grid, section.first, 0, 0),
                            arrays->volume, voxels, sizeof(float), err);
}

static int reconstruct_cone(struct filtering *job, float *image, struct error *err)
{
    const struct grid *grid = &job->problem->grid;
    const int64_t pixels = ct_view_pixels(&job->wide), plane = grid_index(grid, 1, 0, 0);
    struct cone_backprojector *cone = NULL;
    struct section_arrays arrays = {0};

    if (cone_backprojector_create(job->backend, &job->wide, grid, job->problem->supersampling,
                                  &cone, err))
        return -1;
    const int views =
        sections_fitting(min_int64(BATCH_BYTES, sections_budget_bytes(job->backend) / 4),
                         pixels * (int64_t)sizeof(float), job->wide.view_count, 1);
    arrays.filtered = pool_host(&job->pool, views * pixels, sizeof(float), err);
    arrays.batch = pool_alloc(&job->pool, views * pixels, sizeof(float), err);
    const int planes =
        sections_fitting(sections_budget_bytes(job->backend), plane * (int64_t)sizeof(float),
                         grid->size[0], CONE_SECTION_STEP);
    arrays.volume = pool_alloc(&job->pool, planes * plane, sizeof(float), err);

    int status = job->pool.failed ? -1 : 0;
    for (int first = 0; first < grid->size[0] && !status; first += planes)
        status = cone_section(job, cone, sections_piece(first, planes, grid->size[0]), views,
                              &arrays, image, err);
    cone_backprojector_destroy(cone);
    return status;
}

int fbp_reconstruct(struct backend *backend, const struct ct_problem *problem,
                    const struct fbp_options *options, float *image, struct error *err)
{
    struct filtering job = {
        .backend = backend, .problem = problem, .options = options, .pool = {.backend = backend}};
    int status = prepare(&job, err);

    if (!status)
        status = problem->geometry.beam == CT_BEAM_CONE ? reconstruct_cone(&job, image, err)
                                                        : reconstruct_stack(&job, image, err);
    if (!status)
        ct_problem_mask(problem, image);
    pool_release(&job.pool);
    return status;
}

int64_t fbp_bytes(enum backend_kind kind, const struct ct_problem *problem,
                  const struct fbp_options *options)
{
    const struct ct_geometry *geometry = &problem->geometry;
    const int64_t float_bytes = sizeof(float);

    if (geometry->beam == CT_BEAM_PARALLEL)
        return stack_section_bytes(kind, *geometry, &problem->grid, options->precision,
                                   min_int(problem->grid.size[2], SECTION_SLICES));
    return cone_backprojector_bytes(geometry, problem->supersampling) +
           min_int64(BATCH_BYTES, float_bytes * geometry->view_count * ct_view_pixels(geometry)) +
           float_bytes * grid_voxels(&problem->grid);
}

void ct_problem_mask(const struct ct_problem *problem, float *image)
{
    const struct grid *grid = &problem->grid;

    if (!(problem->fov_radius_mm > 0))
        return;
#pragma omp parallel for
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++)
            if (hypotf(grid_position_mm(grid, 0, x), grid_position_mm(grid, 1, y)) >
                problem->fov_radius_mm)
                memset(image + grid_index(grid, x, y, 0), 0, sizeof *image * (size_t)grid->size[2]);
}

struct ct_problem ct_problem_least(const struct ct_problem *problem)
{
    struct ct_problem least = *problem;

    least.grid.size[0] = min_int(least.grid.size[0], CONE_SECTION_STEP);
    least.geometry.view_count = 1;
    return least;
}

/* A quarter of the memory goes to more views. */
int64_t ct_problem_least_bytes(const struct ct_problem *problem, int64_t section_bytes)
{
    return section_bytes / 3 * 4 +
           cone_backprojector_bytes(&problem->geometry, problem->supersampling) +
           problem->geometry.view_count * (int64_t)sizeof(struct ct_view);
}
