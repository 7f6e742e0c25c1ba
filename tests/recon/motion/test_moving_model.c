/* The sensitivity of a moving head, against the back projection of every pair of crystals, moved
 * and attenuated one by one. */
#include "projectors/event_projector.h"
#include "recon/motion/moving_model.h"
#include "tests/support/corrections.h"

static const double half_axes_mm[3] = {62, 80, 75}, centre_mm[3] = {6, -9, 5};

static double head_radius(const struct grid *grid, int64_t index)
{
    float point_mm[3];
    double sum = 0;

    voxel_centre_mm(grid, index, point_mm);
    for (int axis = 0; axis < 3; axis++)
        sum += pow((point_mm[axis] - centre_mm[axis]) / half_axes_mm[axis], 2);
    return sqrt(sum);
}

static struct mu_map head_of_water(struct fixture *f)
{
    struct grid grid = {{75, 93, 85}, {2, 2, 2}, {0}};
    float *values = test_host(f, grid_voxels(&grid), sizeof *values);

    grid_centre(&grid);
    for (int64_t i = 0; i < grid_voxels(&grid); i++)
        values[i] = (float)(0.096 * fmin(fmax(0.5 + 35 * (1 - head_radius(&grid, i)), 0), 1));
    return (struct mu_map){grid, values};
}

static float *trace_pairs(struct fixture *f, const struct system *system,
                          struct moving_model *model, const double *shares, int poses)
{
    const struct event_motion motion = moving_model_events(model);
    int64_t count = 0, *lines = NULL;
    struct event *pairs = every_pair(f, system->layout, &lines, &count);
    const float *efficiency =
        values_of_views(f, moving_model_factor(model), every_view(system->layout));
    const struct event_projector_options options = {.grid = system->options.grid,
                                                    .scanner = &system->layout->scanner,
                                                    .max_events = count,
                                                    .poses = motion.poses};
    struct event_projector *projector = NULL;
    struct event *moved = test_host(f, count, sizeof *moved);
    float *sorted = test_host(f, count, sizeof *sorted);
    uint32_t *order = pool_alloc(&f->pool, count, sizeof *order, &f->err);
    float *image = pool_alloc(&f->pool, system->voxels, sizeof *image, &f->err);
    void *batch = pool_alloc(&f->pool, event_batch_bytes(backend_info(f->backend), &options, count),
                             1, &f->err);

    assert_ok(f, event_projector_create(f->backend, &options, &projector, &f->err));
    for (int pose = 0; pose < poses; pose++) {
        for (int64_t i = 0; i < count; i++)
            moved[i] = event_with_pose(pairs[i], pose);

        const float *survival = values_of_events(f, motion.factor, moved, count);
        assert_ok(f, event_projector_sort(projector, upload_events(f, moved, count).events, count,
                                          batch, order, &f->err));
        const uint32_t *from = (uint32_t *)test_download(f, (float *)order, count);
        for (int64_t i = 0; i < count; i++)
            sorted[i] = (float)shares[pose] * efficiency[lines[from[i]]] * survival[from[i]];
        assert_ok(f, event_projector_back(projector, batch, count, test_upload(f, sorted, count),
                                          image, &f->err));
    }
    event_projector_destroy(projector);
    return test_download(f, image, system->voxels);
}

/* The head turns by 15 degrees, and a third of it lies beyond the rings. */
static void sensitivity_is_that_of_the_moved_lines(void **state)
{
    struct fixture *f = *state;
    const struct scanner scanner = {
        .rings = 10, .crystals_per_ring = 128, .radius_mm = 160, .ring_pitch_mm = 10};
    struct layout *layout = make_layout(f, scanner, (struct sinogram_binning){1, 9, 1, 65}, NULL);
    struct system_options options = {.grid = {{29, 35, 27}, {5.5f, 5.5f, 4}, {0}},
                                     .fov_radius_mm = 100};
    const struct mu_map map = head_of_water(f);
    struct pose poses[] = {pose_of_parameters((double[]){7.3, -5.1, 8.9, 0.17, -0.1, 0.15}, NULL),
                           pose_of_parameters((double[]){-3, 4, -6, -0.05, 0.12, 0}, NULL)};
    const struct track track = {2, (int64_t[]){0, 750}, poses};
    struct system *system = NULL;
    struct factors factors;
    struct scanner_field field = {0};
    struct moving_model *model = NULL;
    struct sensitivity *sensitivity = NULL;

    grid_centre(&options.grid);
    assert_ok(f, system_create(layout, &options, &system, &f->err));
    assert_ok(f, factors_compose(layout, &(struct factor_sources){.maps = &map, .map_count = 1},
                                 &factors, &f->err));

    const struct moving_model_options moving = {.system = system,
                                                .factors = &factors,
                                                .head.crown_side = 1,
                                                .track = &track,
                                                .sensitivity.subsets = 1,
                                                .field = &field};
    assert_ok(f, moving_model_create(&moving, &model, &f->err));
    assert_ok(f, moving_model_sensitivity(model, (struct window){.time = {0, 1000}},
                                          &(struct watcher){0}, &sensitivity, &f->err));

    float *found = test_download(f, sensitivity_total(sensitivity), system->voxels);
    float *traced = trace_pairs(f, system, model, (double[]){0.75, 0.25}, 2);
    for (int64_t i = 0; i < system->voxels; i++)
        if (head_radius(&options.grid, i) > 0.9)
            found[i] = traced[i] = 0;
    /* What is left is the ripple of so few lines. */
    assert_at_most(test_relative_l2(found, traced, system->voxels), 0.015);
    assert_near(sum_of(found, system->voxels) / sum_of(traced, system->voxels), 1, 0.005);
    sensitivity_destroy(sensitivity);

    /* For the last of 10 million ms the head is in the second pose, which shows other planes. */
    assert_ok(f, moving_model_sensitivity(model, (struct window){.time = {-10000000, 751}},
                                          &(struct watcher){0}, &sensitivity, &f->err));
    found = test_download(f, sensitivity_total(sensitivity), system->voxels);

    const double mean = sum_of(found, system->voxels) / (double)system->voxels;
    for (int64_t i = 0; i < system->voxels; i++)
        assert_that(found[i] == 0 || found[i] > 1e-4 * mean);
    sensitivity_destroy(sensitivity);
    moving_model_destroy(model);
    scanner_field_release(&field);
    factors_release(&factors);
    system_destroy(system);
    layout_destroy(layout);
}

BACKEND_SUITE(TEST(sensitivity_is_that_of_the_moved_lines))
