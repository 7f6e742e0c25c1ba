#include "projectors/slabs/plan.h"

enum {
    MAX_SLABS = SLAB_MAX_SIZE / SLAB_PLANES,
    /* On CUDA, a tile costs as much as tracing about this many events through it directly. */
    LEAST_EVENTS_PER_TILE = 192,
    SPARSE_CHUNK_EVENTS = 64,
    /* A larger chunk spreads a tile's cost further; a smaller one balances the processors and
     * leaves more bits of a 32-bit sum to each event. */
    LEAST_CHUNK_EVENTS = 1 << 14,
    MOST_CUDA_CHUNK_EVENTS = 1 << 17,
};

struct planner {
    const struct slab_layout *layout;
    const struct slab_batch *plan;
    bool may_be_sparse;
    const struct slab_runs *runs;
    int32_t run, run_first; /* the run that holds the next event, and where it starts */
};

/* Which events of a chunk cross each slab. */
struct crossings {
    int32_t first[MAX_SLABS], end[MAX_SLABS];
    int slabs;
    int64_t total;
};

struct slab_capacity slab_plan_capacity(const struct backend_info *device, const struct grid *grid,
                                        const struct tof *tof, int64_t events)
{
    const float window_mm = tof->bins > 0 ? 2 * tof_kernel_of(tof).reach_mm : INFINITY;
    int64_t grid_slabs = 0, event_slabs = 0;

    for (int axis = 0; axis < 3; axis++) {
        const float planes = fminf((float)grid->size[axis], window_mm / grid->voxel_mm[axis]);
        grid_slabs = max_int64(grid_slabs, divide_up(grid->size[axis], SLAB_PLANES));
        event_slabs = max_int64(event_slabs, (int64_t)planes / SLAB_PLANES + 3);
    }
    if (device->kind == BACKEND_CPU) {
        const int64_t chunks = events / LEAST_CHUNK_EVENTS + 3;
        return (struct slab_capacity){chunks, chunks * grid_slabs};
    }
    /* A chunk with jobs has LEAST_EVENTS_PER_TILE events or more, and may follow a short one. */
    return (struct slab_capacity){events / SPARSE_CHUNK_EVENTS + events / LEAST_EVENTS_PER_TILE + 3,
                                  events * event_slabs / LEAST_EVENTS_PER_TILE + 1};
}

static void find_crossings(struct planner *planner, int32_t first, int32_t end,
                           struct crossings *crossings)
{
    *crossings = (struct crossings){0};
    while (first < end) {
        const struct slab_key key = slab_key_unpack(planner->runs->keys[planner->run]);
        const int32_t run_end = planner->run_first + planner->runs->lengths[planner->run];
        const int32_t part_end = min_int(run_end, end);

        for (int slab = key.first_slab; slab <= key.last_slab; slab++) {
            if (crossings->end[slab] == 0) {
                crossings->first[slab] = first;
                crossings->slabs++;
            }
            crossings->end[slab] = part_end;
            crossings->total += part_end - first;
        }
        first = part_end;
        if (part_end == run_end) {
            planner->run++;
            planner->run_first = run_end;
        }
    }
}

static void add_sparse_events(const struct slab_batch *plan, int32_t first, int32_t end)
{
    while (first < end) {
        struct slab_chunk *next = plan->chunks + plan->counts->chunks;

        if (next == plan->chunks || next[-1].jobs > 0 || next[-1].count == SPARSE_CHUNK_EVENTS) {
            *next++ = (struct slab_chunk){.first = first};
            plan->counts->chunks++;
        }
        const int32_t taken = min_int(end - first, SPARSE_CHUNK_EVENTS - next[-1].count);
        next[-1].count += taken;
        first += taken;
    }
}

static void add_chunk(struct planner *planner, struct slab_key beam, int32_t first, int32_t end)
{
    const struct slab_batch *plan = planner->plan;
    const struct slab_across *across = planner->layout->axes[beam.axis].across;
    struct crossings crossings;

    find_crossings(planner, first, end, &crossings);
    if (beam.loose || (planner->may_be_sparse &&
                       crossings.total < (int64_t)LEAST_EVENTS_PER_TILE * crossings.slabs)) {
        add_sparse_events(plan, first, end);
        return;
    }
    for (int slab = 0; slab < MAX_SLABS; slab++) {
        if (crossings.end[slab] == 0)
            continue;
        plan->jobs[plan->counts->jobs++] = (struct slab_job){
            .first = crossings.first[slab],
            .count = crossings.end[slab] - crossings.first[slab],
            .chunk = plan->counts->chunks,
            .axis = (int16_t)beam.axis,
            .first_plane = (int16_t)(slab * SLAB_PLANES),
            .origin = {(int16_t)slab_tile_origin(&across[0], beam.slope[0], beam.band[0], slab),
                       (int16_t)slab_tile_origin(&across[1], beam.slope[1], beam.band[1], slab)},
        };
    }
    plan->chunks[plan->counts->chunks++] = (struct slab_chunk){first, end - first, crossings.slabs};
}

/* CUDA's chunks shrink towards the end of a batch, so that the blocks finish together. */
static int64_t chunk_events(const struct backend_info *device, const struct slab_batch *plan)
{
    const int64_t share =
        device->kind == BACKEND_CUDA
            ? min_int64(2 * (plan->events - plan->counts->events) / device->processors,
                        MOST_CUDA_CHUNK_EVENTS)
            : plan->events / device->processors;

    return max_int64(share, LEAST_CHUNK_EVENTS);
}

void slab_plan(const struct backend_info *device, const struct slab_layout *layout,
               const struct slab_runs *runs, const struct slab_batch *plan)
{
    struct planner planner = {layout, plan, device->kind == BACKEND_CUDA, runs, 0, 0};

    *plan->counts = (struct slab_counts){0};
    while (planner.run < runs->count) {
        const uint64_t key = runs->keys[planner.run];
        const struct slab_key beam = slab_key_unpack(key);
        int64_t events = 0;

        if (beam.axis == 3)
            break;
        for (int32_t run = planner.run;
             run < runs->count && (runs->keys[run] ^ key) >> SLAB_KEY_BEAM_SHIFT == 0; run++)
            events += runs->lengths[run];

        while (events > 0) {
            const int32_t first = plan->counts->events;
            const int32_t count =
                (int32_t)divide_up(events, divide_up(events, chunk_events(device, plan)));

            add_chunk(&planner, beam, first, first + count);
            plan->counts->events += count;
            events -= count;
        }
    }
}
