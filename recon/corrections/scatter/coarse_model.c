#include "recon/corrections/scatter/coarse_model.h"

#include "core/vector.h"
#include "projectors/sinogram_projector.h"
#include "recon/corrections/scatter/coarse_model_kernels.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_SUBSETS = 8,
    FEWEST_SUBSET_VIEWS = 4,
    AXIAL_BANDS = 6,
};

/* With fewer counts, OSEM's steps are shortened: a subset that sees none would empty a voxel. */
static const double full_step_counts = 2e5, least_step = 0.25, most_step = 0.99;

struct coarse_model {
    const struct coarse_shape *shape;
    struct sinogram_projector *projector;
    struct coarse_counts counts;
    double prompts;
    int subsets;
    int64_t voxels;
    bool has_sensitivity;
    float *sensitivity; /* for each subset */
    float *image, *back, *values, *support_mm;
    struct fit_group *groups, *host_groups, *bands;
    struct pool pool;
};

static struct sinogram_projector_options projector_options(const struct coarse_shape *shape,
                                                           struct tof window)
{
    return (struct sinogram_projector_options){.grid = shape->grid,
                                               .lines = &shape->lines,
                                               .tof = window,
                                               .support_radius_mm = (float)shape->fov_radius_mm};
}

int coarse_model_create(struct backend *backend, const struct coarse_shape *shape,
                        struct tof window, struct coarse_model **out, struct error *err)
{
    const struct sinogram_projector_options options = projector_options(shape, window);
    const int64_t lines = coarse_shape_lines(shape), voxels = grid_voxels(&shape->grid);
    struct coarse_model *model = OBJECT_CREATE(
        err, struct coarse_model, .shape = shape, .counts.view_lines = lines / shape->lines.views,
        .subsets = min_int(MOST_SUBSETS, max_int(1, shape->lines.views / FEWEST_SUBSET_VIEWS)),
        .voxels = voxels, .pool.backend = backend);

    if (!model)
        return -1;

    struct pool *pool = &model->pool;
    for (int source = 0; source < SCATTER_SOURCES; source++)
        model->counts.scatter[source] = pool_alloc(pool, lines, sizeof(float), err);
    model->values = pool_alloc(pool, lines, sizeof(float), err);
    model->support_mm = pool_alloc(pool, lines, sizeof(float), err);
    model->sensitivity = pool_alloc(pool, model->subsets * voxels, sizeof(float), err);
    model->image = pool_alloc(pool, voxels, sizeof(float), err);
    model->back = pool_alloc(pool, voxels, sizeof(float), err);
    model->groups = pool_alloc(pool, model->counts.view_lines, sizeof *model->groups, err);
    model->host_groups = pool_host(pool, model->counts.view_lines, sizeof *model->groups, err);
    model->bands = pool_host(pool, (int64_t)shape->lines.tangential_bins * AXIAL_BANDS,
                             sizeof *model->bands, err);
    if (pool->failed || sinogram_projector_create(backend, &options, &model->projector, err)) {
        coarse_model_destroy(model);
        return -1;
    }
    *out = model;
    return 0;
}

void coarse_model_destroy(struct coarse_model *model)
{
    if (!model)
        return;
    sinogram_projector_destroy(model->projector);
    pool_release(&model->pool);
    free(model);
}

int64_t coarse_model_bytes(const struct backend_info *device, const struct coarse_shape *shape)
{
    const struct sinogram_projector_options options = projector_options(shape, (struct tof){0});
    const int64_t lines = coarse_shape_lines(shape), voxels = grid_voxels(&shape->grid);

    /* A TOF window needs the sums of the rays, which are two floats a voxel. */
    return ((SCATTER_SOURCES + 2) * lines + (MOST_SUBSETS + 4) * voxels) * (int64_t)sizeof(float) +
           lines / shape->lines.views * (int64_t)sizeof(struct fit_group) +
           sinogram_projector_bytes(device, &options);
}

/* Neighbouring steps take views that lie far apart. */
static struct view_range subset_views(const struct coarse_model *model, int step)
{
    const int subsets = model->subsets, first = step * (subsets % 3 != 0 ? 3 : 1) % subsets;

    return (struct view_range){first, subsets,
                               (int)divide_up(model->shape->lines.views - first, subsets)};
}

static int project_factors(struct coarse_model *model, struct error *err)
{
    for (int subset = 0; subset < model->subsets; subset++) {
        const struct coarse_factors_args args = {model->counts, subset_views(model, subset),
                                                 model->values};

        if (coarse_factors_run(model->pool.backend, args.views.count * model->counts.view_lines,
                               &args, err) ||
            sinogram_projector_back(model->projector, args.views, model->values,
                                    model->sensitivity + subset * model->voxels, err))
            return -1;
    }
    model->has_sensitivity = true;
    return 0;
}

int coarse_model_begin(struct coarse_model *model, const struct coarse_sums *sums,
                       bool has_background, double *prompts, struct error *err)
{
    struct coarse_counts *counts = &model->counts;
    const int64_t lines = coarse_shape_lines(model->shape);
    double background = 0;

    counts->efficiency = sums->efficiency;
    counts->factor = sums->factor;
    counts->prompts = sums->prompts;
    counts->background = sums->background;
    for (enum scatter_source source = 0; source < SCATTER_SOURCES; source++)
        if (coarse_model_set_scatter(model, source, NULL, NULL, err))
            return -1;
    if ((!model->has_sensitivity && project_factors(model, err)) ||
        vector_sum(model->pool.backend, lines, sums->prompts, &model->prompts, err) ||
        (has_background &&
         vector_sum(model->pool.backend, lines, sums->background, &background, err)))
        return -1;
    /* A few per cent of next to nothing could not stand for randoms that are missing. */
    counts->even = background > 0.01 * model->prompts ? sums->background : sums->efficiency;
    *prompts = model->prompts;
    return 0;
}

int coarse_model_uniform(struct coarse_model *model, float *image, struct error *err)
{
    const struct grid *grid = &model->shape->grid;
    double factors = 0;

    if (vector_sum(model->pool.backend, coarse_shape_lines(model->shape), model->counts.factor,
                   &factors, err))
        return -1;

    const double level = factors > 0 ? model->prompts / (factors * model->shape->fov_radius_mm) : 0;
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++) {
            const bool is_seen =
                hypotf(grid_position_mm(grid, 0, x), grid_position_mm(grid, 1, y)) <=
                model->shape->fov_radius_mm;

            for (int z = 0; z < grid->size[2]; z++)
                *image++ = is_seen ? (float)level : 0;
        }
    return 0;
}

int coarse_model_reconstruct(struct coarse_model *model, const struct fit_gains *gains, int passes,
                             float *image, struct error *err)
{
    struct backend *backend = model->pool.backend;
    struct coarse_ratio_args ratio = {
        .counts = model->counts, .even_gain = (float)gains->even, .values = model->values};
    struct coarse_update_args update = {
        .step = (float)fmin(fmax(model->prompts / full_step_counts, least_step), most_step),
        .back = model->back,
        .image = model->image};

    for (int source = 0; source < SCATTER_SOURCES; source++)
        ratio.scatter_gains[source] = (float)gains->scatter[source];
    if (backend_upload(backend, model->image, image, model->voxels, sizeof *image, err))
        return -1;
    for (int step = 0; step < passes * model->subsets; step++) {
        ratio.views = subset_views(model, step);
        update.sensitivity = model->sensitivity + step % model->subsets * model->voxels;
        if (sinogram_projector_forward(model->projector, ratio.views, model->image, model->values,
                                       err) ||
            coarse_ratio_run(backend, ratio.views.count * model->counts.view_lines, &ratio, err) ||
            sinogram_projector_back(model->projector, ratio.views, model->values, model->back,
                                    err) ||
            coarse_update_run(backend, model->voxels, &update, err))
            return -1;
    }
    return backend_download(backend, image, model->image, model->voxels, sizeof *image, err);
}

int coarse_model_set_scatter(struct coarse_model *model, enum scatter_source source,
                             const struct scatter_table *table, const struct line_places *places,
                             struct error *err)
{
    const struct sinogram_lines *lines = &model->shape->lines;
    float *counts = model->counts.scatter[source];

    if (!table)
        return backend_zero(model->pool.backend, counts, coarse_shape_lines(model->shape),
                            sizeof *counts, err);
    return coarse_scatter_run(model->pool.backend, (int64_t)lines->views * lines->tangential_bins,
                              &(struct coarse_scatter_args){*table, *places, lines->planes,
                                                            model->counts.efficiency, counts},
                              err);
}

static int project(struct coarse_model *model, const float *image, float *values, struct error *err)
{
    if (backend_upload(model->pool.backend, model->image, image, model->voxels, sizeof *image, err))
        return -1;
    return sinogram_projector_forward(model->projector,
                                      (struct view_range){0, 1, model->shape->lines.views},
                                      model->image, values, err);
}

/* The noise of the simulation in smaller groups would look like a wrong shape, and lower the fit.
 */
static void pool_planes(struct coarse_model *model)
{
    const struct sinogram_lines *lines = &model->shape->lines;
    const struct grid *grid = &model->shape->grid;
    const float length_mm = (float)grid->size[2] * grid->voxel_mm[2];

    memset(model->bands, 0, (size_t)lines->tangential_bins * AXIAL_BANDS * sizeof *model->bands);
    for (int plane = 0; plane < lines->planes; plane++) {
        const float middle_mm = (lines->plane_mm[plane][0] + lines->plane_mm[plane][1]) / 2;
        const int band = min_int(max_int((int)(AXIAL_BANDS * (0.5f + middle_mm / length_mm)), 0),
                                 AXIAL_BANDS - 1);

        for (int bin = 0; bin < lines->tangential_bins; bin++) {
            const struct fit_group *group = &model->host_groups[bin * lines->planes + plane];
            struct fit_group *sum = &model->bands[bin * AXIAL_BANDS + band];

            fit_sums_add(&sum->crossing, &group->crossing);
            fit_sums_add(&sum->tails, &group->tails);
        }
    }
}

int coarse_model_compare(struct coarse_model *model, const float *image, const float *support,
                         struct fit_evidence *evidence, struct error *err)
{
    struct backend *backend = model->pool.backend;
    const struct coarse_compare_args args = {
        model->counts,     model->shape->lines.views,          model->values,
        model->support_mm, model->shape->grid.voxel_mm[0] / 2, model->groups};

    *evidence =
        (struct fit_evidence){model->bands, model->shape->lines.tangential_bins * AXIAL_BANDS,
                              model->counts.even == model->counts.background};
    if (project(model, image, model->values, err) ||
        project(model, support, model->support_mm, err) ||
        coarse_compare_run(backend, model->counts.view_lines, &args, err))
        return -1;
    if (backend_download(backend, model->host_groups, model->groups, model->counts.view_lines,
                         sizeof *model->groups, err))
        return -1;
    pool_planes(model);
    return 0;
}
