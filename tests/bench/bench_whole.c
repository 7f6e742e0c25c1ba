/* Whole reconstructions: E3 in this process, and the events that whole_process.sh gives petrecon.
 */
#include "core/vector.h"
#include "recon/model/composite_term.h"
#include "recon/simulation/simulation.h"
#include "recon/solvers/osem.h"
#include "tests/bench/cylinder_events.h"
#include "tests/bench/discovery.h"
#include "tests/bench/workloads.h"
#include "tests/support/formats.h"

static int write_events(struct bench *bench, const struct scanner *scanner, struct tof tof,
                        const char *path, int64_t count)
{
    struct event *events = pool_host(&bench->pool, count, sizeof *events, &bench->err);
    struct outputs outputs = {0};
    int rc = events ? 0 : -1;

    if (events)
        cylinder_events(scanner, &tof, count, events);
    if (rc == 0)
        rc = npy_write_events(&outputs, path, events, count, true, NULL, &bench->err);
    if (rc == 0)
        rc = outputs_commit(&outputs, &bench->err);
    outputs_discard(&outputs);
    return rc;
}

int bench_write_discovery_events(struct bench *bench)
{
    const struct scanner scanner = discovery_scanner();

    return write_events(bench, &scanner, discovery_tof(), "discovery.npy", 40000000);
}

int bench_write_quadra_events(struct bench *bench)
{
    const struct scanner scanner = {.rings = 323,
                                    .crystals_per_ring = 798,
                                    .radius_mm = 417,
                                    .ring_pitch_mm = 3.29114,
                                    .view_offset_deg = 1.856};
    const struct tof tof = {33, (float)(143.2 * TOF_MM_PER_PS),
                            (float)(214 * TOF_MM_PER_PS / FWHM_PER_SIGMA), 3};

    return write_events(bench, &scanner, tof, "quadra-200.npy", 200000000);
}

struct iteration {
    struct layout *layout;
    struct system *system;
    struct model model;
    struct term *expected, *prompts;
    struct sensitivity *sensitivity;
    struct measurement *data;
    struct likelihood *likelihood;
    float *truth, *image;
};

/* About 200 million counts, of which a fifth are randoms. */
static int load(struct bench *bench, struct iteration *it)
{
    enum {
        SUBSETS = 34
    };
    struct error *err = &bench->err;
    const struct scanner scanner = discovery_scanner();
    const struct sinogram_binning binning = discovery_binning();
    const struct tof tof = discovery_tof();
    const struct system_options options = {.grid = discovery_grid(), .fov_radius_mm = 300};
    struct sinogram_shape *shape = pool_host(&bench->pool, 1, sizeof *shape, err);

    it->truth = shape ? random_cylinder(bench, &options.grid, 150) : NULL;
    it->image = pool_alloc(&bench->pool, grid_voxels(&options.grid), sizeof *it->image, err);
    it->model.scale = 0.02;
    if (!it->truth || !it->image || sinogram_shape_from_binning(&scanner, &binning, shape, err) ||
        layout_create(bench->backend, &scanner, shape, &tof, convention_of(LINES_PHYSICAL),
                      &it->layout, err) ||
        system_create(it->layout, &options, &it->system, err) ||
        pair_count_term_create(it->layout, &it->model.factor, err) ||
        constant_term_create(it->layout, 0.27f, &it->model.background, err) ||
        expected_term_create(it->system, &it->model, it->truth, &it->expected, err) ||
        poisson_term_create(it->expected, 1, &it->prompts, err))
        return -1;

    const struct sensitivity_options sensitivity = {
        .factor = it->model.factor, .subsets = SUBSETS, .budget_bytes = INT64_MAX};
    const struct measurement_options data = {.model = &it->model,
                                             .subsets = SUBSETS,
                                             .budget_bytes =
                                                 backend_available_bytes(bench->backend) * 3 / 4};
    if (sensitivity_create(it->system, &sensitivity, &it->sensitivity, err) ||
        sinogram_measurement_create(it->system, it->prompts, &data, &it->data, err) ||
        likelihood_create(it->data, it->sensitivity, &it->likelihood, err))
        return -1;
    return osem_uniform_start(it->likelihood, it->image, err);
}

static int ignore_report(void *context, const struct iteration_report *report, const float *image,
                         struct error *err)
{
    (void)context, (void)report, (void)image, (void)err;
    return 0;
}

/* With a monitor, as the program runs it. */
static int iterate(void *context, struct error *err)
{
    const struct iteration *it = context;
    const struct osem_options options = {.iterations = 1, .monitor.iteration = ignore_report};

    return osem_run(it->likelihood, &options, it->image, err);
}

int bench_iteration(struct bench *bench)
{
    struct iteration it = {0};
    double truth = 0, found = 0;
    int rc = 0;

    if (load(bench, &it) || iterate(&it, &bench->err) ||
        vector_sum(bench->backend, it.system->voxels, it.truth, &truth, &bench->err) ||
        vector_sum(bench->backend, it.system->voxels, it.image, &found, &bench->err) ||
        bench_check(bench, "total activity against the truth", fabs(found / truth - 1), 0.02) ||
        bench_time(bench, "one OSEM iteration of 34 subsets", iterate, &it, NULL))
        rc = -1;
    likelihood_destroy(it.likelihood);
    measurement_destroy(it.data);
    sensitivity_destroy(it.sensitivity);
    term_destroy(it.prompts);
    term_destroy(it.expected);
    term_destroy(it.model.background);
    term_destroy(it.model.factor);
    system_destroy(it.system);
    layout_destroy(it.layout);
    return rc;
}
