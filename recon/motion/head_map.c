#include "recon/motion/head_map.h"

#include "core/resample.h"
#include "projectors/rays/event_ray_kernels.h"
#include "recon/corrections/attenuation_kernels.h"
#include "recon/motion/head.h"
#include "recon/motion/head_map_kernels.h"
#include "recon/motion/reach.h"

#include <stdlib.h>

/* Finer maps gain nothing at the resolution of PET, and would be slow to move. */
static const float finest_mm = 1.5f, coarsened_mm = 2;
/* How far a head may carry matter towards the rings. */
static const double travel_mm = 60;

/* Voxels low to high - 1 hold all the matter within reach. Returns false if there is none. */
static bool find_matter(const struct mu_map *map, double reach_mm, int low[3], int high[3])
{
    const struct grid *grid = &map->grid;
    const struct plane_span near = mu_map_planes_within(map, reach_mm);

    for (int axis = 0; axis < 3; axis++) {
        low[axis] = grid->size[axis];
        high[axis] = 0;
    }
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++) {
            const float *column = map->mu_per_cm + grid_index(grid, x, y, 0);
            int first = near.first, end = near.end;

            while (first < end && column[first] == 0)
                first++;
            while (first < end && column[end - 1] == 0)
                end--;
            for (int axis = 0; axis < 3 && first < end; axis++) {
                low[axis] = min_int(low[axis], axis == 0 ? x : axis == 1 ? y : first);
                high[axis] = max_int(high[axis], axis == 0 ? x + 1 : axis == 1 ? y + 1 : end);
            }
        }
    return high[0] > 0;
}

static struct grid cut_grid(const struct grid *whole, const int low[3], const int high[3])
{
    struct grid grid;

    for (int axis = 0; axis < 3; axis++) {
        const float own_mm = whole->voxel_mm[axis];
        const float length_mm = (float)(high[axis] - low[axis]) * own_mm;

        grid.size[axis] = own_mm >= finest_mm ? high[axis] - low[axis]
                                              : max_int(1, (int)(length_mm / coarsened_mm));
        grid.voxel_mm[axis] = length_mm / (float)grid.size[axis];
        grid.origin_mm[axis] =
            grid_position_mm(whole, axis, low[axis]) + (grid.voxel_mm[axis] - own_mm) / 2;
    }
    return grid;
}

/* The planes to add at one end, so that a body that is cut off there does not end in view. */
static int planes_to_repeat(const struct grid *cut, int side, double rings_mm, double reach_mm)
{
    const double end_mm = side * grid_position_mm(cut, 2, side > 0 ? cut->size[2] - 1 : 0);

    return end_mm < rings_mm - 2 * cut->voxel_mm[2]
               ? 0
               : max_int(0, (int)((reach_mm - end_mm) / cut->voxel_mm[2]));
}

static int upload(const struct mu_map *cut, const int added[2], struct pool *pool,
                  struct head_map *head, struct error *err)
{
    const int planes = cut->grid.size[2];
    struct grid *grid = &head->mu_per_cm.grid;
    struct pool host = {0};

    *grid = cut->grid;
    grid->size[2] += added[0] + added[1];
    grid->origin_mm[2] -= (float)added[0] * grid->voxel_mm[2];

    float *values = pool_host(&host, grid_voxels(grid), sizeof *values, err);
    for (int64_t column = 0; values && column < (int64_t)grid->size[0] * grid->size[1]; column++)
        for (int z = 0; z < grid->size[2]; z++)
            values[column * grid->size[2] + z] =
                cut->mu_per_cm[column * planes + min_int(max_int(z - added[0], 0), planes - 1)];
    if (values)
        head->mu_per_cm.values = pool_upload(pool, values, grid_voxels(grid), sizeof *values, err);
    pool_release(&host);
    return head->mu_per_cm.values ? 0 : -1;
}

int head_map_build(const struct layout *layout, const struct mu_map *map,
                   const struct head_map_options *options, struct pool *pool, struct head_map *head,
                   struct error *err)
{
    const struct axial_extent rings = scanner_axial_extent(&layout->scanner);
    int low[3], high[3], added[2] = {0};

    /* Scatter comes from up to about half the ring's radius beyond its ends. */
    *head = (struct head_map){.backend = layout->backend,
                              .reach_mm = fmax(-rings.low_mm, rings.high_mm) +
                                          0.6 * layout->scanner.radius_mm};
    if (!map || !find_matter(map, head->reach_mm + travel_mm, low, high))
        return 0;

    const struct affine_image whole = affine_image_of_grid(&map->grid, map->mu_per_cm);
    struct mu_map cut = {.grid = cut_grid(&map->grid, low, high)};
    struct pool host = {0};
    struct head_box box;
    float *values = pool_host(&host, grid_voxels(&cut.grid), sizeof *values, err);

    cut.mu_per_cm = values;
    if (!options->ends_are_air && low[2] == 0)
        added[0] = planes_to_repeat(&cut.grid, -1, -rings.low_mm, head->reach_mm + travel_mm);
    if (!options->ends_are_air && high[2] == map->grid.size[2])
        added[1] = planes_to_repeat(&cut.grid, 1, rings.high_mm, head->reach_mm + travel_mm);

    const bool failed = !values ||
                        resample(&whole, &cut.grid, RESAMPLE_LINEAR, values, NULL, err) ||
                        head_locate(&cut.grid, values, options->crown_side, &box, err) ||
                        upload(&cut, added, pool, head, err);
    for (int axis = 0; axis < 3 && !failed; axis++)
        head->centre_mm[axis] = box.centre_mm[axis];
    pool_release(&host);
    return failed ? -1 : 0;
}

/* The map's own voxels, as far as it reaches in any stay, and a layer of air. */
static struct grid moved_grid(const struct head_map *head, struct stays stays)
{
    const struct grid *own = &head->mu_per_cm.grid;
    struct box_mm reach = grid_reach(own, 1, stays);

    box_clip(&reach, INFINITY, head->reach_mm + travel_mm);
    return grid_over(own, &reach);
}

int head_map_move(const struct head_map *head, struct stays stays, struct pool *pool,
                  struct mu_map *moved, struct error *err)
{
    struct pool device = {.backend = head->backend};
    struct add_moved_map_args args = {.map = head->mu_per_cm, .grid = moved_grid(head, stays)};
    const int64_t voxels = grid_voxels(&args.grid);
    float *values = pool_host(pool, voxels, sizeof *values, err);
    int rc = 0;

    args.sum = values ? pool_alloc(&device, voxels, sizeof *args.sum, err) : NULL;
    if (!args.sum)
        return -1;
    for (int n = 0; n < stays.count && rc == 0; n++) {
        args.to_map = pose_rigid(pose_invert(stays.items[n].pose));
        args.share = (float)stays.items[n].share;
        rc = add_moved_map_run(head->backend, voxels, &args, err);
    }
    if (rc == 0)
        rc = backend_download(head->backend, values, args.sum, voxels, sizeof *values, err);
    *moved = (struct mu_map){args.grid, values};
    pool_release(&device);
    return rc;
}

struct head_attenuation {
    struct term term;
    struct event_geometry geometry;
    const float *mu_per_cm;
};

static int head_events(struct term *term, struct event_span span, float *values, struct error *err)
{
    const struct head_attenuation *head = (struct head_attenuation *)term;
    const struct event_ray_forward_args args = {head->geometry, span.events, head->mu_per_cm,
                                                values};

    if (event_ray_forward_run(term->layout->backend, span.count, &args, err))
        return -1;
    return survival_run(term->layout->backend, span.count, &(struct survival_args){values}, err);
}

static void head_destroy(struct term *term)
{
    free(term);
}

int head_attenuation_create(const struct layout *layout, const struct head_map *head,
                            const struct rigid *to_image, struct term **out, struct error *err)
{
    static const struct term_ops ops = {.events = head_events, .destroy = head_destroy};
    struct head_attenuation *term =
        OBJECT_CREATE(err, struct head_attenuation, .term = {&ops, layout, false},
                      .geometry = {.grid = head->mu_per_cm.grid,
                                   .crystals = scanner_crystals(&layout->scanner),
                                   .crystal_mm = layout->crystal_mm,
                                   .to_image = to_image},
                      .mu_per_cm = head->mu_per_cm.values);

    *out = term ? &term->term : NULL;
    return term ? 0 : -1;
}
