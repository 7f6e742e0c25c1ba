#include "projectors/rays/ray_sort.cuh"

#include <cub/device/device_radix_sort.cuh>

constexpr int THREADS = 256;
constexpr int MAX_SORTED_RAYS = 1 << 24; /* at a time */
constexpr int PROBES = 4096;
constexpr int JUMP_VOXELS = 16;
constexpr int SLOPES = 16;
constexpr int CELL_BITS = 7;                 /* for each axis */
constexpr int KEY_BITS = 3 * CELL_BITS + 10; /* and for the heading */

/* Where the middle of a ray's samples lies, in voxels, and where the ray heads. */
struct ray_place {
    float plane, u, v;
    uint32_t heading;
    float u_slope, v_slope; /* typical of the heading */
};

static __device__ ray_place place_of(const ray_job *job, int64_t i)
{
    const ray_line line = ray_line_of(job, job->form, i);
    const joseph_ray ray = ray_weighted_part(&line, job->form);
    const float plane = 0.5f * (float)(ray.first + ray.last);

    if (ray.first > ray.last)
        return {};

    const int u_slope = joseph_clamp(0.5f * SLOPES * (ray.u.slope + 1), 0, SLOPES - 1);
    const int v_slope = joseph_clamp(0.5f * SLOPES * (ray.v.slope + 1), 0, SLOPES - 1);
    return {plane,
            ray.u.at_zero + plane * ray.u.slope,
            ray.v.at_zero + plane * ray.v.slope,
            (uint32_t)((ray.axis * SLOPES + u_slope) * SLOPES + v_slope),
            (float)(2 * u_slope + 1) / SLOPES - 1,
            (float)(2 * v_slope + 1) / SLOPES - 1};
}

static __global__ void __launch_bounds__(THREADS)
    count_jumps_kernel(const __grid_constant__ ray_job job, double *jumps)
{
    const int64_t i = (job.rays.count - 1) * (blockIdx.x * THREADS + threadIdx.x) / PROBES;
    const ray_place a = place_of(&job, i), b = place_of(&job, i + 1);
    const int count =
        __syncthreads_count(norm3df(a.plane - b.plane, a.u - b.u, a.v - b.v) > (float)JUMP_VOXELS);

    if (threadIdx.x == 0)
        jumps[blockIdx.x] = count;
}

int rays_are_scattered(struct backend *backend, const ray_job *job, bool *scattered,
                       struct error *err)
{
    const char *const what = "probing the order of rays";
    double *jumps = cuda_partial_results(backend), total = 0;

    count_jumps_kernel<<<PROBES / THREADS, THREADS>>>(*job, jumps);
    if (cuda_check_launch(what, err) || cuda_check(cudaStreamSynchronize(nullptr), what, err))
        return -1;
    for (int block = 0; block < PROBES / THREADS; block++)
        total += jumps[block];
    *scattered = 2 * total > (int)PROBES;
    return 0;
}

/* By heading, then in Morton's order of cells that are sheared along the heading. */
static __global__ void __launch_bounds__(THREADS)
    ray_keys_kernel(const __grid_constant__ ray_job job, int64_t first, int count, uint32_t *keys,
                    uint32_t *order)
{
    const int n = blockIdx.x * THREADS + threadIdx.x, cells = 1 << CELL_BITS;
    if (n >= count)
        return;

    const ray_place place = place_of(&job, first + n);
    const float side = (float)max(job.grid.size[0], max(job.grid.size[1], job.grid.size[2]));
    const float per_voxel = (float)cells / (2 * side), along = place.plane - side / 2;
    const int plane = joseph_clamp(place.plane * per_voxel, 0, cells - 1);
    const int u =
        joseph_clamp((place.u - along * place.u_slope + side / 2) * per_voxel, 0, cells - 1);
    const int v =
        joseph_clamp((place.v - along * place.v_slope + side / 2) * per_voxel, 0, cells - 1);
    uint32_t key = place.heading;

    for (int bit = CELL_BITS - 1; bit >= 0; bit--)
        key = key << 3 | (plane >> bit & 1) << 2 | (u >> bit & 1) << 1 | (v >> bit & 1);
    keys[n] = key;
    order[n] = n;
}

struct ray_sort {
    int capacity;
    cub::DoubleBuffer<uint32_t> keys, order;
    void *scratch;
    size_t scratch_bytes;
};

static int sort_keys(ray_sort *sort, int count, struct error *err)
{
    return cuda_check(cub::DeviceRadixSort::SortPairs(sort->scratch, sort->scratch_bytes,
                                                      sort->keys, sort->order, count, 0, KEY_BITS),
                      "sorting rays", err);
}

static bool allocate_sort(struct pool *pool, int64_t rays, ray_sort *sort)
{
    const int64_t count = divide_up(rays, divide_up(rays, MAX_SORTED_RAYS));
    struct error unused;

    sort->capacity = (int)count;
    if (sort_keys(sort, sort->capacity, &unused)) /* without scratch, this only sizes it */
        return false;

    const int64_t words = 4 * count + divide_up((int64_t)sort->scratch_bytes, sizeof(uint32_t));
    uint32_t *memory = (uint32_t *)pool_alloc(pool, words, sizeof *memory, &unused);
    if (!memory)
        return false;
    sort->keys = {memory, memory + count};
    sort->order = {memory + 2 * count, memory + 3 * count};
    sort->scratch = memory + 4 * count;
    return true;
}

static int launch_sorted(const ray_job *job, ray_sort *sort, ray_launcher *launch,
                         const void *context, struct error *err)
{
    for (int64_t first = 0; first < job->rays.count; first += sort->capacity) {
        const int count = (int)min_int64(sort->capacity, job->rays.count - first);

        ray_keys_kernel<<<(unsigned)divide_up(count, THREADS), THREADS>>>(
            *job, first, count, sort->keys.Current(), sort->order.Current());
        if (cuda_check_launch("sorting rays", err) || sort_keys(sort, count, err) ||
            launch(context, {first, count, sort->order.Current()}, err))
            return -1;
    }
    return 0;
}

int rays_launch_sorted(struct backend *backend, const ray_job *job, ray_launcher *launch,
                       const void *context, struct error *err)
{
    struct pool pool = {backend, nullptr, false};
    ray_sort sort = {};

    if (!allocate_sort(&pool, job->rays.count, &sort))
        return launch(context, {0, job->rays.count, nullptr}, err);

    const int status =
        launch_sorted(job, &sort, launch, context, err) || backend_synchronize(backend, err);
    pool_release(&pool);
    return -status;
}
