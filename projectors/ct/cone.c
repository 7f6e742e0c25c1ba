#include "projectors/ct/cone.h"

#include "core/pool.h"
#include "projectors/ct/cone_tile.h"

#include <assert.h>

struct cone_backprojector {
    struct cone_job whole; /* all views and the whole grid, without arrays */
    struct pool pool;
};

/* The whole matrix is scaled so that the passes of a view add up to their mean. */
static struct ct_matrix matrix_of_point(const struct ct_geometry *geometry, int view,
                                        const struct grid *grid, int supersampling, int point)
{
    const float scale = (float)pow(supersampling, 1.5);
    double shift[3];

    for (int k = 0; k < 3; k++, point /= supersampling)
        shift[k] = (point % supersampling + 0.5) / supersampling - 0.5;
    if (geometry->rows == 1) /* points above and below a fan would miss its row */
        shift[2] = 0;
    struct ct_matrix matrix = ct_view_matrix(geometry, view, grid, shift);
    for (int n = 0; n < 4; n++) {
        matrix.column[n] *= scale;
        matrix.row[n] *= scale;
        matrix.depth[n] *= scale;
    }
    return matrix;
}

/* Makes a nearly upright detector exactly upright: rounding leaves its vectors with a tiny tilt. */
static bool straighten(struct ct_matrix *matrix, int slices)
{
    const float negligible = 1e-8f * fabsf(matrix->depth[3]) / (float)slices;

    if (!(fabsf(matrix->depth[2]) <= negligible && fabsf(matrix->column[2]) <= 1e3f * negligible))
        return false;
    matrix->depth[2] = matrix->column[2] = 0;
    return true;
}

static int upload_matrices(struct cone_backprojector *backprojector,
                           const struct ct_geometry *geometry, const struct grid *grid,
                           int supersampling, struct error *err)
{
    struct cone_job *job = &backprojector->whole;
    struct pool scratch = {0};
    struct ct_matrix *matrices = pool_host(&scratch, job->passes, sizeof *matrices, err);

    if (!matrices)
        return -1;
    for (int pass = 0; pass < job->passes; pass++) {
        matrices[pass] = matrix_of_point(geometry, pass / job->passes_per_view, grid, supersampling,
                                         pass % job->passes_per_view);
        job->upright &= straighten(&matrices[pass], grid->size[2]);
    }
    job->matrices = pool_upload(&backprojector->pool, matrices, job->passes, sizeof *matrices, err);
    pool_release(&scratch);
    return job->matrices ? 0 : -1;
}

int cone_backprojector_create(struct backend *backend, const struct ct_geometry *geometry,
                              const struct grid *grid, int supersampling,
                              struct cone_backprojector **out, struct error *err)
{
    if (supersampling < 1 || pow(supersampling, 3) * geometry->view_count > INT32_MAX)
        return error_input(err, "%d views cannot be supersampled by %d", geometry->view_count,
                           supersampling);
    if (ct_geometry_check(geometry, err))
        return -1;

    const int points = supersampling * supersampling * supersampling;
    struct cone_backprojector *backprojector =
        OBJECT_CREATE(err, struct cone_backprojector,
                      .whole = {.passes = geometry->view_count * points,
                                .passes_per_view = points,
                                .upright = true,
                                .columns = geometry->columns,
                                .rows = geometry->rows,
                                .size = {grid->size[0], grid->size[1], grid->size[2]}},
                      .pool.backend = backend);
    if (!backprojector || upload_matrices(backprojector, geometry, grid, supersampling, err)) {
        cone_backprojector_destroy(backprojector);
        return -1;
    }
    *out = backprojector;
    return 0;
}

void cone_backprojector_destroy(struct cone_backprojector *backprojector)
{
    OBJECT_DESTROY(backprojector);
}

int64_t cone_backprojector_bytes(const struct ct_geometry *geometry, int supersampling)
{
    return (int64_t)sizeof(struct ct_matrix) * geometry->view_count * supersampling *
           supersampling * supersampling;
}

int cone_backproject(const struct cone_backprojector *backprojector, struct ct_range views,
                     const float *projections, struct ct_range section, float *volume,
                     struct error *err)
{
    struct cone_job job = backprojector->whole;

    assert(section.first % CONE_SECTION_STEP == 0 && section.first + section.count <= job.size[0]);
    assert((views.first + views.count) * job.passes_per_view <= job.passes);
    job.matrices += (int64_t)views.first * job.passes_per_view;
    job.passes = views.count * job.passes_per_view;
    job.projections = projections;
    job.volume = volume;
    job.first_x = section.first;
    job.size[0] = section.count;
    if (BACKEND_IS_CUDA(backprojector->pool.backend))
        return cone_backproject_cuda(&job, err);
    cone_backproject_cpu(&job);
    return 0;
}
