#include "recon/corrections/attenuation.h"

#include "core/vector.h"
#include "projectors/sinogram_projector.h"
#include "recon/corrections/attenuation_kernels.h"
#include "recon/corrections/view_chunks.h"

#include <string.h>

/* The plausible range of a map. Gold has 3 / cm, and noise may take a measured map a little below
 * zero. */
static const float lowest_mu_per_cm = -0.1f, highest_mu_per_cm = 5;

struct device_map {
    struct grid grid;
    const float *mu_per_cm;
    struct sinogram_projector *projector; /* NULL if the layout has no sinograms */
};

struct attenuation {
    struct term term;
    struct device_map *maps; /* those that some line can meet */
    int map_count;
    float *chunk; /* for the integrals through each map but the first */
    struct pool pool;
};

/* Voxels low to high - 1 on each axis. */
struct box {
    int low[3], high[3];
};

static int add_views(struct attenuation *attenuation, const struct device_map *map,
                     struct view_range views, float *integrals, struct error *err)
{
    const struct layout *layout = attenuation->term.layout;

    for (int done = 0; done < views.count; done += view_chunk_size(layout, 1)) {
        const struct view_range part = view_chunk(layout, 1, views, done);
        const int64_t lines = layout_lines(layout, part);

        if (sinogram_projector_forward(map->projector, part, map->mu_per_cm, attenuation->chunk,
                                       err) ||
            vector_add(layout->backend, lines, integrals, 1, attenuation->chunk, err))
            return -1;
        integrals += lines;
    }
    return 0;
}

static int attenuation_views(struct term *term, struct view_range views, float *values,
                             struct error *err)
{
    struct attenuation *attenuation = (struct attenuation *)term;
    struct backend *backend = term->layout->backend;
    const struct device_map *maps = attenuation->maps;
    const int64_t lines = layout_lines(term->layout, views);

    if (attenuation->map_count == 0)
        return vector_fill(backend, lines, values, 1, err);
    if (sinogram_projector_forward(maps->projector, views, maps->mu_per_cm, values, err))
        return -1;
    for (int n = 1; n < attenuation->map_count; n++)
        if (add_views(attenuation, &maps[n], views, values, err))
            return -1;
    return survival_run(backend, lines, &(struct survival_args){values}, err);
}

static int attenuation_events(struct term *term, struct event_span span, float *values,
                              struct error *err)
{
    const struct attenuation *attenuation = (struct attenuation *)term;
    struct backend *backend = term->layout->backend;

    if (backend_zero(backend, values, span.count, sizeof *values, err))
        return -1;
    for (int n = 0; n < attenuation->map_count; n++) {
        const struct device_map *map = &attenuation->maps[n];
        const struct mu_integral_args args = {map->grid, map->mu_per_cm, term->layout->crystal_mm,
                                              span.events, values};

        if (mu_integral_run(backend, span.count, &args, err))
            return -1;
    }
    return survival_run(backend, span.count, &(struct survival_args){values}, err);
}

static void attenuation_destroy(struct term *term)
{
    struct attenuation *attenuation = (struct attenuation *)term;

    for (int n = 0; n < attenuation->map_count; n++)
        sinogram_projector_destroy(attenuation->maps[n].projector);
    OBJECT_DESTROY(attenuation);
}

static int add_projectors(struct attenuation *attenuation, struct error *err)
{
    const struct layout *layout = attenuation->term.layout;
    struct pool *pool = &attenuation->pool;

    for (int n = 0; n < attenuation->map_count; n++) {
        struct device_map *map = &attenuation->maps[n];
        const struct sinogram_projector_options options = {.grid = map->grid,
                                                           .lines = &layout->lines};

        if (sinogram_projector_create(layout->backend, &options, &map->projector, err))
            return -1;
    }
    if (attenuation->map_count > 1)
        attenuation->chunk = pool_alloc(pool, view_chunk_lines(layout, 1), sizeof(float), err);
    return pool->failed ? -1 : 0;
}

static int attenuation_widen(struct term *term, const struct layout *wide, struct term **out,
                             struct error *err)
{
    const struct attenuation *own = (struct attenuation *)term;
    struct attenuation *copy = OBJECT_CREATE(err, struct attenuation, .pool.backend = wide->backend,
                                             .term = {term->ops, wide, false});

    if (!copy)
        return -1;
    copy->maps = pool_host(&copy->pool, own->map_count, sizeof *copy->maps, err);
    for (int n = 0; copy->maps && n < own->map_count; n++)
        copy->maps[copy->map_count++] =
            (struct device_map){.grid = own->maps[n].grid, .mu_per_cm = own->maps[n].mu_per_cm};
    if (!copy->maps || add_projectors(copy, err)) {
        attenuation_destroy(&copy->term);
        return -1;
    }
    *out = &copy->term;
    return 0;
}

int mu_map_check(const struct mu_map *map, struct error *err)
{
    int64_t first_bad = INT64_MAX;

#pragma omp parallel for reduction(min : first_bad)
    for (int64_t i = 0; i < grid_voxels(&map->grid); i++)
        if (!(map->mu_per_cm[i] >= lowest_mu_per_cm && map->mu_per_cm[i] <= highest_mu_per_cm))
            first_bad = min_int64(first_bad, i);
    if (first_bad < INT64_MAX)
        return error_input(err,
                           "the mu-map holds the value %g, but must be in 1/cm, where water "
                           "has 0.096; give a CT in HU as data.ct",
                           map->mu_per_cm[first_bad]);
    return 0;
}

struct plane_span mu_map_planes_within(const struct mu_map *map, double reach_mm)
{
    struct plane_span span = {0, map->grid.size[2]};

    while (span.first < span.end && grid_position_mm(&map->grid, 2, span.first) < -reach_mm)
        span.first++;
    while (span.first < span.end && grid_position_mm(&map->grid, 2, span.end - 1) > reach_mm)
        span.end--;
    return span;
}

/* How far from the scanner's centre, along its axis, some line reaches. */
static float axial_reach_mm(const struct layout *layout)
{
    float reach_mm = 0, xyz_mm[3];

    for (int crystal = 0; crystal < scanner_crystals(&layout->scanner); crystal++) {
        scanner_crystal_mm(&layout->scanner, crystal, xyz_mm);
        reach_mm = fmaxf(reach_mm, fabsf(xyz_mm[2]));
    }
    for (int end = 0; end < 2 * layout->lines.planes; end++)
        reach_mm = fmaxf(reach_mm, fabsf(layout->lines.plane_mm[end / 2][end % 2]));
    return reach_mm;
}

/* Cropping to this box changes no line integral. Returns false if it is empty. */
static bool find_matter(const struct mu_map *map, float reach_mm, struct box *box)
{
    const struct grid *grid = &map->grid;
    const struct plane_span near = mu_map_planes_within(map, reach_mm + grid->voxel_mm[2]);
    int low[3] = {grid->size[0], grid->size[1], grid->size[2]}, high[3] = {0, 0, 0};

#pragma omp parallel for reduction(min : low[:3]) reduction(max : high[:3])
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++)
            for (int z = near.first; z < near.end; z++) {
                const int voxel[3] = {x, y, z};

                if (map->mu_per_cm[grid_index(grid, x, y, z)] == 0)
                    continue;
                for (int axis = 0; axis < 3; axis++) {
                    low[axis] = min_int(low[axis], voxel[axis]);
                    high[axis] = max_int(high[axis], voxel[axis] + 1);
                }
            }
    *box = (struct box){{low[0], low[1], low[2]}, {high[0], high[1], high[2]}};
    return box->high[0] > 0;
}

static int upload_box(const struct mu_map *map, const struct box *box, struct pool *pool,
                      struct device_map *out, struct error *err)
{
    struct grid *grid = &out->grid;
    struct pool host = {0};

    *grid = map->grid;
    for (int axis = 0; axis < 3; axis++) {
        grid->size[axis] = box->high[axis] - box->low[axis];
        grid->origin_mm[axis] = grid_position_mm(&map->grid, axis, box->low[axis]);
    }
    float *cropped = pool_host(&host, grid_voxels(grid), sizeof *cropped, err);
    if (!cropped)
        return -1;
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++)
            memcpy(cropped + grid_index(grid, x, y, 0),
                   map->mu_per_cm +
                       grid_index(&map->grid, box->low[0] + x, box->low[1] + y, box->low[2]),
                   (size_t)grid->size[2] * sizeof *cropped);
    if (mu_map_check(&(struct mu_map){*grid, cropped}, err) == 0)
        out->mu_per_cm = pool_upload(pool, cropped, grid_voxels(grid), sizeof *cropped, err);
    pool_release(&host);
    return out->mu_per_cm ? 0 : -1;
}

static int add_map(struct attenuation *attenuation, const struct mu_map *map, struct error *err)
{
    const struct layout *layout = attenuation->term.layout;
    struct box box;

    if (!find_matter(map, axial_reach_mm(layout), &box))
        return 0;
    struct device_map *added = &attenuation->maps[attenuation->map_count++];
    return upload_box(map, &box, &attenuation->pool, added, err);
}

static int add_maps(struct attenuation *attenuation, const struct mu_map *maps, int map_count,
                    struct error *err)
{
    const struct layout *layout = attenuation->term.layout;
    struct pool *pool = &attenuation->pool;

    attenuation->maps = pool_host(pool, map_count, sizeof *attenuation->maps, err);
    if (!attenuation->maps)
        return -1;
    for (int n = 0; n < map_count; n++)
        if (add_map(attenuation, &maps[n], err))
            return -1;
    return layout_has_sinograms(layout) ? add_projectors(attenuation, err) : 0;
}

int attenuation_create(const struct layout *layout, const struct mu_map *maps, int map_count,
                       struct term **out, struct error *err)
{
    static const struct term_ops ops = {.views = attenuation_views,
                                        .events = attenuation_events,
                                        .destroy = attenuation_destroy,
                                        .widen = attenuation_widen,
                                        .is_smooth = true};
    struct attenuation *attenuation = OBJECT_CREATE(
        err, struct attenuation, .pool.backend = layout->backend, .term = {&ops, layout, false});

    if (!attenuation)
        return -1;
    if (add_maps(attenuation, maps, map_count, err)) {
        attenuation_destroy(&attenuation->term);
        return -1;
    }
    *out = &attenuation->term;
    return 0;
}

static const double water_per_cm = 0.096;

/* Above the break, mu = slope * (HU + 1000) + offset. */
static const struct bone_line {
    double kvp, break_hu, slope_per_cm, offset_per_cm;
} bone_lines[] = {
    {80, 50, 3.64e-5, 6.26e-2},  {100, 52, 4.43e-5, 5.44e-2}, {110, 43, 4.92e-5, 4.88e-2},
    {120, 47, 5.10e-5, 4.71e-2}, {130, 37, 5.51e-5, 4.24e-2}, {140, 30, 5.64e-5, 4.08e-2},
};

static double mu_per_cm(const struct bone_line *line, double hu)
{
    if (hu >= line->break_hu)
        return line->slope_per_cm * (hu + 1000) + line->offset_per_cm;
    return hu < -1000 ? 0 : water_per_cm * (hu + 1000) / 1000;
}

int hounsfield_to_mu_per_cm(double kvp, float *values, int64_t count, struct error *err)
{
    const struct bone_line *low = bone_lines, *last = &bone_lines[COUNT_OF(bone_lines) - 1];

    if (!(kvp >= low->kvp && kvp <= last->kvp))
        return error_input(err,
                           "CT numbers can be converted for %g to %g kVp, not for %g; give a "
                           "mu-map instead",
                           low->kvp, last->kvp, kvp);
    while (kvp > low[1].kvp)
        low++;
    const double share = (kvp - low->kvp) / (low[1].kvp - low->kvp);
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)((1 - share) * mu_per_cm(low, values[i]) +
                            share * mu_per_cm(low + 1, values[i]));
    return 0;
}

double hounsfield_of_mu_per_cm(double mu)
{
    const struct bone_line *line = bone_lines;
    const double soft_hu = 1000 * (mu / water_per_cm - 1);

    while (line->kvp != 120)
        line++;
    return soft_hu < line->break_hu ? soft_hu
                                    : (mu - line->offset_per_cm) / line->slope_per_cm - 1000;
}
