#include "recon/corrections/scatter/transport.h"

#include "recon/corrections/scatter/medium.h"
#include "recon/corrections/scatter/transport_kernels.h"

#include <stdlib.h>

/* Beyond the rings, a decay's share of the scatter halves within this part of their radius. */
static const double halving_share = 0.15;

struct transport {
    struct photon_world world;
    struct detector_cylinder cylinder;
    float voxel_mm;
    struct source_voxel *host_sources, *sources;
    int64_t capacity;
    struct pool pool, source_pool;
};

static int upload_world(struct transport *transport, const struct scanner *scanner,
                        const struct mu_map *medium, struct error *err)
{
    const struct grid *grid = &medium->grid;
    struct photon_world *world = &transport->world;
    struct energy_window window;
    struct pool host = {0};

    if (energy_window_build(scanner, &window, err))
        return -1;

    float *depths = pool_host(&host, grid_voxels(grid), sizeof *depths, err);
    if (!depths)
        return -1;
    for (int64_t i = 0; i < grid_voxels(grid); i++)
        depths[i] = medium->mu_per_cm[i] * (float)(0.1 * M_LOG2E) * transport->voxel_mm;
    for (int axis = 0; axis < 3; axis++) {
        world->size[axis] = grid->size[axis];
        world->low[axis] = grid->origin_mm[axis] / transport->voxel_mm - 0.5f;
    }
    world->radius = (float)transport->cylinder.radius_mm / transport->voxel_mm;
    world->per_unscattered_share = 1 / window.unscattered_share;
    world->depths = pool_upload(&transport->pool, depths, grid_voxels(grid), sizeof *depths, err);
    world->limits =
        pool_upload(&transport->pool, window.limits, WINDOW_ERRORS, sizeof *window.limits, err);
    pool_release(&host);
    return transport->pool.failed ? -1 : 0;
}

int transport_create(struct backend *backend, const struct scanner *scanner,
                     const struct mu_map *medium, enum scatter_orders orders,
                     struct transport **out, struct error *err)
{
    struct transport *transport = OBJECT_CREATE(
        err, struct transport, .pool.backend = backend, .source_pool.backend = backend,
        .cylinder = detector_cylinder_of(scanner), .voxel_mm = medium->grid.voxel_mm[0],
        .world.most_scatterings = orders == SCATTER_FIRST_ORDER ? 1 : INT32_MAX);

    if (!transport)
        return -1;
    if (upload_world(transport, scanner, medium, err)) {
        transport_destroy(transport);
        return -1;
    }
    *out = transport;
    return 0;
}

void transport_destroy(struct transport *transport)
{
    if (!transport)
        return;
    pool_release(&transport->source_pool);
    pool_release(&transport->pool);
    free(transport);
}

int64_t transport_bytes(const struct grid *medium, const struct grid *activity)
{
    return grid_voxels(medium) * (int64_t)sizeof(float) + (int64_t)sizeof(struct energy_window) +
           grid_voxels(activity) * (int64_t)sizeof(struct source_voxel);
}

/* Smoothing lets the decays grow more slowly than the counts. A very short scanner has fewer cells
 * to fill. */
int64_t transport_decays_for(const struct transport *transport, double counts)
{
    const struct detector_cylinder *cylinder = &transport->cylinder;
    const double share = fmin(4 * cylinder->half_length_mm / cylinder->radius_mm, 1);

    return (int64_t)fmin(fmax(2000 * share * sqrt(fmax(counts, 0)), 1 << 17), 1 << 25);
}

/* How often a plane's decays are drawn, against those among the rings. */
static double preference(const struct transport *transport, const struct grid *grid, int plane)
{
    const struct detector_cylinder *cylinder = &transport->cylinder;
    const double beyond =
        (fabsf(grid_position_mm(grid, 2, plane)) - cylinder->half_length_mm) / cylinder->radius_mm;

    return beyond > SCATTER_OVERHANG ? 0 : exp2(-fmax(beyond, 0) / halving_share);
}

struct source_list {
    int count;
    double sum; /* of the values times their preference */
};

static bool is_within_rings(const struct transport *transport, const struct grid *grid, int x,
                            int y)
{
    return hypotf(grid_position_mm(grid, 0, x), grid_position_mm(grid, 1, y)) <
           transport->cylinder.radius_mm;
}

/* With the total of an earlier pass it also fills the transport's host list; with 0 it only adds.
 */
static struct source_list list_sources(const struct transport *transport,
                                       const struct activity *activity, const double *preferences,
                                       double total)
{
    const struct grid *grid = &activity->grid;
    struct source_list list = {0, 0};

    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++) {
            const float *column = activity->values + grid_index(grid, x, y, 0);
            const int end = is_within_rings(transport, grid, x, y) ? activity->end : 0;

            for (int z = activity->first; z < end; z++) {
                if (!(column[z] > 0 && preferences[z] > 0))
                    continue;
                list.sum += column[z] * preferences[z];
                if (total > 0) {
                    struct source_voxel *source = &transport->host_sources[list.count];
                    const int voxel[3] = {x, y, z};

                    source->end = (uint64_t)(list.sum / total * (double)SOURCE_SCALE);
                    source->weight = 1 / (float)preferences[z];
                    for (int k = 0; k < 3; k++)
                        source->corner[k] =
                            (grid_position_mm(grid, k, voxel[k]) - grid->voxel_mm[k] / 2) /
                            transport->voxel_mm;
                }
                list.count++;
            }
        }
    return list;
}

static int make_room(struct transport *transport, const struct grid *grid, int count,
                     struct error *err)
{
    struct pool *pool = &transport->source_pool;

    if (count <= transport->capacity)
        return 0;
    pool_release(pool);
    transport->capacity = 0;

    const int64_t capacity = min_int64(2 * (int64_t)count, grid_voxels(grid));
    transport->host_sources = pool_host(pool, capacity, sizeof *transport->sources, err);
    transport->sources = pool_alloc(pool, capacity, sizeof *transport->sources, err);
    if (pool->failed)
        return -1;
    transport->capacity = capacity;
    return 0;
}

static int upload_sources(struct transport *transport, const struct activity *activity,
                          struct source_list *list, struct error *err)
{
    struct pool host = {0};
    double *preferences = pool_host(&host, activity->end, sizeof *preferences, err);

    if (!preferences)
        return -1;
    for (int z = activity->first; z < activity->end; z++)
        preferences[z] = preference(transport, &activity->grid, z);
    *list = list_sources(transport, activity, preferences, 0);

    int rc = isfinite(list->sum) ? make_room(transport, &activity->grid, list->count, err)
                                 : error_failure(err, "the activity that scatters is not finite");
    if (rc == 0 && list->count > 0) {
        list_sources(transport, activity, preferences, list->sum);
        rc = backend_upload(transport->pool.backend, transport->sources, transport->host_sources,
                            list->count, sizeof *transport->sources, err);
    }
    pool_release(&host);
    return rc;
}

int transport_run(struct transport *transport, const struct activity *activity, int64_t decays,
                  uint64_t seed, struct tally *tally, struct error *err)
{
    const float *source_mm = activity->grid.voxel_mm, voxel_mm = transport->voxel_mm;
    const int64_t items = divide_up(decays, DECAYS_PER_ITEM);
    struct follow_decays_args args = {
        .world = transport->world, .stretch = SOURCE_SCALE / (uint64_t)items, .seed = seed};
    struct source_list list;

    if (upload_sources(transport, activity, &list, err) || tally_begin(tally, &args.cells, err))
        return -1;

    const float pitch_mm = coarse_ring_pitch_mm(&args.cells.detectors);
    args.world.half_length = (args.cells.detectors.half_length_mm + pitch_mm / 2) / voxel_mm;
    args.rings_per_length = voxel_mm / pitch_mm;
    args.nodes_per_length = voxel_mm / args.cells.node_mm;
    args.sources = transport->sources;
    args.source_count = list.count;
    for (int k = 0; k < 3; k++)
        args.source_size[k] = source_mm[k] / voxel_mm;
    if (list.count > 0 && follow_decays_run(transport->pool.backend, items, &args, err))
        return -1;
    return tally_finish(tally,
                        list.sum * source_mm[0] * source_mm[1] * source_mm[2] /
                            (double)(items * DECAYS_PER_ITEM),
                        err);
}
