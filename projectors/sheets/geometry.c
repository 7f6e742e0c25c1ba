#include "projectors/sheets/geometry.h"

#include "projectors/rays/sinogram_rays.h"

#include <stdlib.h>

/* Further from the grid, a float no longer tells one row from the next. */
static const float farthest_row = 1e6f;

static struct sheet_plane plane_of(const struct grid *grid, const float z_mm[2])
{
    const float middle_mm = 0.5f * (z_mm[0] + z_mm[1]);

    return (struct sheet_plane){(middle_mm - grid->origin_mm[2]) / grid->voxel_mm[2],
                                z_mm[0] - z_mm[1]};
}

/* A sample further from the axis touches no voxel that matters. */
static float reach_mm(const struct sinogram_projector_options *options)
{
    const float *voxel_mm = options->grid.voxel_mm;

    return options->support_radius_mm > 0
               ? options->support_radius_mm + hypotf(voxel_mm[0], voxel_mm[1])
               : INFINITY;
}

static float distance_from_axis_mm(const float xy_mm[4])
{
    return fabsf(xy_mm[0] * xy_mm[3] - xy_mm[1] * xy_mm[2]) /
           hypotf(xy_mm[2] - xy_mm[0], xy_mm[3] - xy_mm[1]);
}

static void keep_within(const struct grid *grid, const float xy_mm[4], float radius_mm,
                        struct joseph_ray *ray)
{
    const float along_mm[2] = {xy_mm[2] - xy_mm[0], xy_mm[3] - xy_mm[1]};
    const float nearest = -(xy_mm[0] * along_mm[0] + xy_mm[1] * along_mm[1]) /
                          (along_mm[0] * along_mm[0] + along_mm[1] * along_mm[1]);
    const int axis = ray->axis == 1;
    const float centre =
        (xy_mm[axis] + nearest * along_mm[axis] - grid->origin_mm[axis]) / grid->voxel_mm[axis];
    const float distance_mm = distance_from_axis_mm(xy_mm);
    const float half = sqrtf(radius_mm * radius_mm - distance_mm * distance_mm) / ray->step_mm;

    joseph_keep_planes(ray, centre - half, centre + half); /* none if the root is NaN */
}

/* The samples are those that the reference takes on a level line. */
static struct sheet_chord chord_of(const struct sinogram_projector_options *options, int n)
{
    const struct grid *grid = &options->grid;
    const float *xy_mm = options->lines->chord_mm[n], radius_mm = reach_mm(options);
    const float level_mm[2] = {grid->origin_mm[2], grid->origin_mm[2]};
    struct joseph_ray ray = sinogram_ray_of(grid, options->lines->stop_radius_mm, xy_mm, level_mm);

    if (isfinite(radius_mm))
        keep_within(grid, xy_mm, radius_mm, &ray);
    if (ray.first > ray.last)
        return (struct sheet_chord){0};

    const int direction = ray.tof_step_mm > 0 ? 1 : -1;
    const int first = direction > 0 ? ray.first : ray.last;
    return (struct sheet_chord){
        .axis = ray.axis,
        .samples = ray.last - ray.first + 1,
        .first = first,
        .direction = direction,
        .at_zero = ray.u.at_zero,
        .slope = ray.u.slope,
        .start = (float)direction * ((float)first - ray.middle) / (2 * ray.half_span),
        .step = 1 / (2 * ray.half_span),
        .length_mm = hypotf(xy_mm[2] - xy_mm[0], xy_mm[3] - xy_mm[1]),
        .steep_rise_mm = sinogram_steep_rise_mm(xy_mm),
    };
}

bool sheet_geometry_describe(const struct sinogram_projector_options *options,
                             struct sheet_geometry *geometry)
{
    const struct sinogram_lines *lines = options->lines;
    const struct grid *grid = &options->grid;

    *geometry = (struct sheet_geometry){
        .grid = *grid,
        .tangential_bins = lines->tangential_bins,
        .plane_count = lines->planes,
        .slices = tof_slices(&options->tof),
        .rows_per_mm = 1 / grid->voxel_mm[2],
        .bins_per_mm = options->tof.bins > 0 ? 1 / options->tof.bin_mm : 0,
    };
    for (int axis = 0; axis < 2; axis++) {
        const float planes = 2 * reach_mm(options) / grid->voxel_mm[axis] + 2;
        geometry->most_samples =
            max_int(geometry->most_samples, (int)fminf((float)grid->size[axis], planes));
    }
    for (int n = 0; n < lines->planes; n++) {
        const struct sheet_plane plane = plane_of(grid, lines->plane_mm[n]);

        if (!(fabsf(plane.middle_row) + fabsf(plane.rise_mm) / grid->voxel_mm[2] < farthest_row))
            return false;
        geometry->largest_rise_mm = fmaxf(geometry->largest_rise_mm, fabsf(plane.rise_mm));
    }
    return tof_moments_fit(&options->tof, &geometry->moments);
}

int sheet_geometry_build(const struct sinogram_projector_options *options, struct pool *pool,
                         struct sheet_geometry *geometry, struct error *err)
{
    const struct sinogram_lines *lines = options->lines;
    const int chord_count = lines->views * lines->tangential_bins;
    struct pool scratch = {0};
    struct sheet_chord *chords = pool_host(&scratch, chord_count, sizeof *chords, err);
    struct sheet_plane *planes = pool_host(&scratch, lines->planes, sizeof *planes, err);

    if (!scratch.failed) {
#pragma omp parallel for
        for (int n = 0; n < chord_count; n++)
            chords[n] = chord_of(options, n);
        for (int n = 0; n < lines->planes; n++)
            planes[n] = plane_of(&options->grid, lines->plane_mm[n]);
        geometry->chords = pool_upload(pool, chords, chord_count, sizeof *chords, err);
        geometry->planes = pool_upload(pool, planes, lines->planes, sizeof *planes, err);
    }
    const bool failed = scratch.failed || pool->failed;
    pool_release(&scratch);
    return failed ? -1 : 0;
}

int64_t sheet_geometry_bytes(const struct sinogram_lines *lines)
{
    return (int64_t)lines->views * lines->tangential_bins * (int64_t)sizeof(struct sheet_chord) +
           lines->planes * (int64_t)sizeof(struct sheet_plane);
}

/* No line further from the axis touches the grid. */
static float grid_reach_mm(const struct grid *grid)
{
    float farthest_mm[2];

    for (int axis = 0; axis < 2; axis++)
        farthest_mm[axis] = fmaxf(fabsf(grid_position_mm(grid, axis, -1)),
                                  fabsf(grid_position_mm(grid, axis, grid->size[axis])));
    return hypotf(farthest_mm[0], farthest_mm[1]);
}

bool sheet_view_has_steep_lines(const struct sinogram_projector_options *options,
                                const struct sheet_geometry *geometry, int view)
{
    const int bins = options->lines->tangential_bins;
    const float radius_mm = fminf(reach_mm(options), grid_reach_mm(&options->grid));

    for (int n = view * bins; n < (view + 1) * bins; n++) {
        const float *xy_mm = options->lines->chord_mm[n];

        if (geometry->largest_rise_mm >= sinogram_steep_rise_mm(xy_mm) &&
            !(distance_from_axis_mm(xy_mm) > radius_mm))
            return true;
    }
    return false;
}

struct ranked_plane {
    float keys[2];
    int32_t plane;
};

static int compare_planes(const void *first, const void *second)
{
    const struct ranked_plane *a = first, *b = second;

    for (int n = 0; n < 2; n++)
        if (a->keys[n] != b->keys[n])
            return a->keys[n] < b->keys[n] ? -1 : 1;
    return a->plane - b->plane;
}

const int32_t *sheet_plane_order(const struct sinogram_lines *lines,
                                 const struct sheet_geometry *geometry, sheet_plane_keys *keys_of,
                                 struct pool *pool, struct error *err)
{
    struct pool scratch = {0};
    struct ranked_plane *ranked = pool_host(&scratch, lines->planes, sizeof *ranked, err);
    int32_t *order = pool_host(&scratch, lines->planes, sizeof *order, err);
    const int32_t *uploaded = NULL;

    if (!scratch.failed) {
        for (int n = 0; n < lines->planes; n++) {
            keys_of(geometry, plane_of(&geometry->grid, lines->plane_mm[n]), ranked[n].keys);
            ranked[n].plane = n;
        }
        qsort(ranked, lines->planes, sizeof *ranked, compare_planes);
        for (int n = 0; n < lines->planes; n++)
            order[n] = ranked[n].plane;
        uploaded = pool_upload(pool, order, lines->planes, sizeof *order, err);
    }
    pool_release(&scratch);
    return uploaded;
}
