/* recon/study makes Bq/mL without the program: no file, no settings. The counts follow from the
 * chords of a water cylinder, with none of the projectors or the decay arithmetic. */
#include "core/random.h"
#include "recon/solvers/method.h"
#include "recon/study/factors.h"
#include "recon/study/final_image.h"
#include "recon/study/frame.h"
#include "recon/study/part_data.h"
#include "tests/support/suite.h"

#include <string.h>

enum {
    CRYSTALS = 128,
    SUBSETS = 4,
    MOST_EVENTS = 1 << 19,
};

static const struct scanner ring = {
    .rings = 1, .crystals_per_ring = CRYSTALS, .radius_mm = 150, .ring_pitch_mm = 8};
static const double cylinder_mm = 60, water_per_mm = 0.0096, bq_per_ml = 5000, dead_time = 1.2;
static const struct quantitation quantitation = {
    .timed = true, .half_life_s = 122.24, .branching_ratio = 0.9, .calibration = 4e4};

static void read_events(const void *context, int64_t first, int64_t count, struct event *events)
{
    memcpy(events, (const struct event *)context + first, (size_t)count * sizeof *events);
}

static struct event_reader scan_cylinder(struct fixture *f, double start_s, double end_s)
{
    const double life_s = quantitation.half_life_s / M_LN2;
    const double counts_per_mm =
        bq_per_ml * life_s * (exp(-start_s / life_s) - exp(-end_s / life_s)) *
        quantitation.branching_ratio / dead_time / quantitation.calibration;
    struct event *events = test_host(f, MOST_EVENTS, sizeof *events);
    struct random random = random_stream(1, (uint64_t)start_s);
    int64_t count = 0;

    for (int a = 0; a < CRYSTALS; a++)
        for (int b = 0; b < a; b++) {
            const double miss_mm = ring.radius_mm * cos(M_PI * (a - b) / CRYSTALS);
            const double chord_mm = 2 * sqrt(fmax(0, pow(cylinder_mm, 2) - pow(miss_mm, 2)));
            const double mean = counts_per_mm * chord_mm * exp(-water_per_mm * chord_mm);
            const int64_t end = count + (int64_t)random_poisson(&random, mean);

            assert_that(end <= MOST_EVENTS);
            while (count < end)
                events[count++] = (struct event){.crystal = {a, b}};
        }
    return (struct event_reader){count, read_events, events};
}

static double off_axis_mm(const struct grid *grid, int64_t i)
{
    int voxel[3];

    grid_voxel(grid, i, voxel);
    return hypotf(grid_position_mm(grid, 0, voxel[0]), grid_position_mm(grid, 1, voxel[1]));
}

static struct mu_map draw_map(struct fixture *f)
{
    struct grid grid = {{130, 130, 3}, {1, 1, 8}, {0}};
    float *mu_per_cm = test_host(f, grid_voxels(&grid), sizeof *mu_per_cm);

    grid_centre(&grid);
    for (int64_t i = 0; i < grid_voxels(&grid); i++)
        mu_per_cm[i] = off_axis_mm(&grid, i) < cylinder_mm ? (float)(10 * water_per_mm) : 0;
    return (struct mu_map){grid, mu_per_cm};
}

/* The mean of the cylinder's core. */
static double reconstruct(struct fixture *f, const struct part_data_request *request)
{
    const struct grid *grid = &request->system->options.grid;
    float *image = test_host(f, grid_voxels(grid), sizeof *image);
    struct part_data data = {0};
    struct solver solver = {0};
    double sum = 0, voxels = 0;

    assert_ok(f, part_data_measure(request, &data, &f->err));

    const struct solver_problem problem = {
        .backend = f->backend, .iterations = 10, .likelihood = data.likelihood};
    assert_ok(f, solver_prepare(&solver, &method_osem, &problem, NULL, &f->err));
    assert_ok(f, solver_advance(&solver, &problem, &(struct solver_observer){0}, &f->err));
    assert_ok(f, postfilter_download(f->backend, grid, (const double[3]){0}, solver.image, image,
                                     &f->err));
    solver_release(&solver);
    part_data_release(&data);
    for (int64_t i = 0; i < grid_voxels(grid); i++)
        if (off_axis_mm(grid, i) < 0.75 * cylinder_mm) {
            sum += image[i];
            voxels++;
        }
    return sum / voxels;
}

static void frames_of_a_decaying_cylinder_have_its_activity(void **state)
{
    struct fixture *f = *state;
    const struct mu_map map = draw_map(f);
    const struct memory_plan memory = {.data_budget_bytes = 1 << 28};
    struct system_options options = {.grid = {{33, 33, 1}, {5, 5, 8}, {0}}, .fov_radius_mm = 80};
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);
    struct layout *layout = NULL;
    struct system *system = NULL;
    struct sensitivity *sensitivity = NULL;
    struct factors factors;
    struct frame frames[2] = {0};

    grid_centre(&options.grid);
    assert_ok(f, sinogram_shape_from_binning(&ring, &(struct sinogram_binning){1, 0, 1, 55}, shape,
                                             &f->err));
    assert_ok(f, layout_create(f->backend, &ring, shape, &(struct tof){0},
                               convention_of(LINES_PHYSICAL), &layout, &f->err));
    assert_ok(f, system_create(layout, &options, &system, &f->err));
    assert_ok(f, factors_compose(layout, &(struct factor_sources){.maps = &map, .map_count = 1},
                                 &factors, &f->err));
    assert_ok(f, sensitivity_create(system,
                                    &(struct sensitivity_options){.factor = factors.product,
                                                                  .subsets = SUBSETS,
                                                                  .budget_bytes = 1 << 28},
                                    &sensitivity, &f->err));

    /* The scan ends 100 s before the second frame would. */
    const double edges_s[] = {30, 90, 290};
    frames_cut((const double[]){60, 300}, 2, 30, (struct interval){0, 290000}, frames);
    for (int n = 0; n < 2; n++) {
        const struct event_reader events = scan_cylinder(f, edges_s[n], edges_s[n + 1]);
        struct counts counts = {0};

        frame_scale(&frames[n], &quantitation, dead_time);
        assert_ok(f, counts_histogram(layout, &events, (struct tof_mashing){0}, &counts, &f->err));

        const struct part_data_request request = {
            .system = system,
            .counts = &counts,
            .model = {.factor = factors.product, .scale = frames[n].scale},
            .sensitivity = sensitivity,
            .choice = {SUBSETS, 1},
            .memory = &memory};
        /* The mean is noisy by about 0.3 %. */
        assert_near(reconstruct(f, &request) / bq_per_ml, 1, 0.015);
        counts_release(&counts);
    }
    sensitivity_destroy(sensitivity);
    factors_release(&factors);
    system_destroy(system);
    layout_destroy(layout);
}

BACKEND_SUITE(TEST(frames_of_a_decaying_cylinder_have_its_activity))
