#include "recon/corrections/scatter/single_scatter.h"

#include "recon/corrections/scatter/single_scatter_kernels.h"

#include <stdlib.h>

struct single_scatter {
    struct scatter_pairs pairs;
    float voxel_mm; /* of the medium */
    float *gains;
    struct pool pool;
};

static int detector_count(const struct scatter_legs *legs)
{
    return legs->detectors.positions * legs->detectors.rings;
}

static int64_t leg_count(const struct scatter_legs *legs)
{
    return (int64_t)legs->point_count * detector_count(legs);
}

static int trace_legs(struct single_scatter *simulation, const struct scatter_medium *medium,
                      struct error *err)
{
    struct pool *pool = &simulation->pool;
    struct scatter_legs *legs = &simulation->pairs.legs;
    const bool cuda = BACKEND_IS_CUDA(pool->backend);

    legs->point_count = medium->point_count;
    legs->points =
        pool_upload(pool, medium->points, medium->point_count, sizeof *legs->points, err);
    legs->legs = pool_alloc(pool, leg_count(legs), sizeof *legs->legs, err);
    legs->point_stride = cuda ? detector_count(legs) : 1;
    legs->detector_stride = cuda ? 1 : legs->point_count;

    const struct leg_attenuation_args args = {
        *legs, medium->grid,
        pool_upload(pool, medium->mu_per_cm, grid_voxels(&medium->grid), sizeof(float), err)};
    return pool->failed ? -1 : leg_attenuation_run(pool->backend, leg_count(legs), &args, err);
}

static float longest_leg_mm(const struct coarse_detectors *detectors,
                            const struct scatter_medium *medium)
{
    float longest_mm = detectors->radius_mm;

    for (int n = 0; n < medium->point_count; n++) {
        const float *mm = medium->points[n].position_mm;

        longest_mm = fmaxf(longest_mm, hypotf(hypotf(mm[0], mm[1]) + detectors->radius_mm,
                                              fabsf(mm[2]) + detectors->half_length_mm));
    }
    return longest_mm;
}

/* Gives the TOF weights of the nodes. A sample is twice shared between two nodes, which adds a
 * variance of node_mm^2 / 3, so the Gaussian is narrowed by as much. It keeps at least that
 * variance, to smooth over the spacing of the nodes. */
static void fill_bin_of_node(const struct tof *tof, float node_mm, float *bin_of_node)
{
    const float variance_mm2 = tof->sigma_mm * tof->sigma_mm - node_mm * node_mm / 3;
    const struct tof_kernel kernel = {
        .bin_mm = tof->bin_mm,
        .sigma_mm = sqrtf(fmaxf(variance_mm2, node_mm * node_mm / 3)),
        .gain = 1,
    };

    for (int bin = 0; bin < tof->bins; bin++)
        for (int node = 0; node < SCATTER_NODES; node++)
            bin_of_node[bin * SCATTER_NODES + node] = tof_uncut_weight(
                &kernel, (float)(node - SCATTER_MIDDLE_NODE) * node_mm -
                             ((float)bin - 0.5f * (float)(tof->bins - 1)) * tof->bin_mm);
}

static int prepare_tof(struct single_scatter *simulation, const struct tof *tof,
                       const struct scatter_medium *medium, struct error *err)
{
    struct pool *pool = &simulation->pool;
    struct scatter_pairs *pairs = &simulation->pairs;
    struct scatter_legs *legs = &pairs->legs;
    const bool cuda = BACKEND_IS_CUDA(pool->backend);
    const float longest_mm = longest_leg_mm(&legs->detectors, medium);
    const int64_t weights = (int64_t)tof->bins * SCATTER_NODES;
    float *bin_of_node = pool_host(pool, weights, sizeof *bin_of_node, err);

    if (!bin_of_node)
        return -1;
    legs->node_mm = fmaxf(tof->sigma_mm, longest_mm / SCATTER_LEG_NODES);
    fill_bin_of_node(tof, legs->node_mm, bin_of_node);
    pairs->bin_of_node = pool_upload(pool, bin_of_node, weights, sizeof *bin_of_node, err);

    const int nodes = (int)(longest_mm / legs->node_mm) + 3;
    legs->profiles = pool_alloc(pool, leg_count(legs) * nodes, sizeof *legs->profiles, err);
    legs->profile_stride = cuda ? 1 : nodes;
    legs->node_stride = cuda ? leg_count(legs) : 1;
    pairs->bins.slices = tof->bins;
    pairs->bins.values = pool_alloc(pool, scatter_table_size(&pairs->bins), sizeof(float), err);
    return pool->failed ? -1 : 0;
}

static int prepare(struct single_scatter *simulation, const struct layout *layout,
                   const struct scatter_medium *medium, struct error *err)
{
    struct pool *pool = &simulation->pool;
    struct scatter_pairs *pairs = &simulation->pairs;
    struct compton_table compton;

    if (compton_table_build(&layout->scanner, &compton, err))
        return -1;
    pairs->angles = pool_upload(pool, compton.angles, COMPTON_ANGLES, sizeof *pairs->angles, err);
    pairs->entries_per_cosine = compton.entries_per_cosine;
    pairs->lines = (struct scatter_table){.detectors = pairs->legs.detectors, .slices = 1};
    pairs->lines.values = pool_alloc(pool, scatter_table_size(&pairs->lines), sizeof(float), err);
    pairs->bins = pairs->lines;
    simulation->gains = pool_alloc(pool, 2 * pairs->legs.detectors.rings - 1, sizeof(float), err);
    if (trace_legs(simulation, medium, err))
        return -1;
    return layout->tof.bins > 0 ? prepare_tof(simulation, &layout->tof, medium, err) : 0;
}

int single_scatter_create(const struct layout *layout, const struct coarse_detectors *detectors,
                          const struct scatter_medium *medium, struct single_scatter **out,
                          struct error *err)
{
    struct single_scatter *simulation = calloc(1, sizeof *simulation);

    if (!simulation)
        return error_failure(err, "out of memory");
    simulation->pool.backend = layout->backend;
    simulation->pairs.legs.detectors = *detectors;
    simulation->voxel_mm = medium->grid.voxel_mm[0];
    if (prepare(simulation, layout, medium, err)) {
        single_scatter_destroy(simulation);
        return -1;
    }
    *out = simulation;
    return 0;
}

void single_scatter_destroy(struct single_scatter *simulation)
{
    if (simulation)
        pool_release(&simulation->pool);
    free(simulation);
}

int64_t single_scatter_bytes(int64_t detectors, int points, double radius_mm, const struct tof *tof)
{
    const int64_t nodes =
        tof->bins > 0 ? 3 + (int64_t)fmin(SCATTER_LEG_NODES, 2 * radius_mm / tof->sigma_mm) : 0;

    return detectors * points * (int64_t)(sizeof(struct scatter_leg) + nodes * sizeof(float)) +
           detectors * detectors * (1 + tof->bins) * (int64_t)sizeof(float);
}

static int clear_table(struct backend *backend, const struct scatter_table *table,
                       struct error *err)
{
    return backend_zero(backend, table->values, scatter_table_size(table), sizeof(float), err);
}

int single_scatter_clear(struct single_scatter *simulation, struct error *err)
{
    if (clear_table(simulation->pool.backend, &simulation->pairs.bins, err))
        return -1;
    return clear_table(simulation->pool.backend, &simulation->pairs.lines, err);
}

/* Averages the image over voxels about as large as the spacing of the scatter points. With smaller
 * voxels, the legs from the points to the detectors could miss a source. */
static struct coarsen_args plan_coarsening(const struct grid *grid, float voxel_mm)
{
    struct coarsen_args plan = {.fine = *grid};

    for (int axis = 0; axis < 3; axis++) {
        const int nearest = (int)lroundf(voxel_mm / grid->voxel_mm[axis]);
        const int factor = min_int(max_int(nearest, 1), grid->size[axis]);

        plan.factor[axis] = factor;
        plan.coarse.size[axis] = (int)divide_up(grid->size[axis], factor);
        plan.coarse.voxel_mm[axis] = grid->voxel_mm[axis] * (float)factor;
        plan.coarse.origin_mm[axis] =
            grid->origin_mm[axis] + 0.5f * (float)(factor - 1) * grid->voxel_mm[axis];
    }
    return plan;
}

static int trace_emission(const struct single_scatter *simulation, const struct grid *grid,
                          const float *image, float scale, struct error *err)
{
    struct pool pool = {.backend = simulation->pool.backend};
    struct coarsen_args coarsen = plan_coarsening(grid, simulation->voxel_mm);
    const int64_t voxels = grid_voxels(&coarsen.coarse);

    coarsen.image = image;
    coarsen.scale = scale;
    coarsen.means = pool_alloc(&pool, voxels, sizeof *coarsen.means, err);

    const struct leg_emission_args trace = {simulation->pairs.legs, coarsen.coarse, coarsen.means};
    const bool failed = pool.failed || coarsen_run(pool.backend, voxels, &coarsen, err) ||
                        leg_emission_run(pool.backend, leg_count(&trace.legs), &trace, err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

int single_scatter_simulate(struct single_scatter *simulation, const struct grid *grid,
                            const float *image, float scale, struct error *err)
{
    struct backend *backend = simulation->pool.backend;
    const struct scatter_pairs *pairs = &simulation->pairs;
    const int64_t count = (int64_t)detector_count(&pairs->legs) * detector_count(&pairs->legs);

    if (trace_emission(simulation, grid, image, scale, err))
        return -1;
    if (pairs->bin_of_node)
        return scatter_tof_pair_run(backend, count, &(struct scatter_tof_pair_args){*pairs}, err);
    return scatter_pair_run(backend, count, &(struct scatter_pair_args){*pairs}, err);
}

int single_scatter_scale(struct single_scatter *simulation, const float *gains, struct error *err)
{
    struct backend *backend = simulation->pool.backend;
    const struct scatter_gain_args lines = {simulation->pairs.lines, simulation->gains};
    const struct scatter_gain_args bins = {simulation->pairs.bins, simulation->gains};

    if (backend_upload(backend, simulation->gains, gains, 2 * lines.table.detectors.rings - 1,
                       sizeof *gains, err) ||
        scatter_gain_run(backend, scatter_table_size(&lines.table), &lines, err))
        return -1;
    if (bins.table.values == lines.table.values)
        return 0;
    return scatter_gain_run(backend, scatter_table_size(&bins.table), &bins, err);
}

const struct scatter_table *single_scatter_bins(const struct single_scatter *simulation)
{
    return &simulation->pairs.bins;
}

const struct scatter_table *single_scatter_lines(const struct single_scatter *simulation)
{
    return &simulation->pairs.lines;
}
