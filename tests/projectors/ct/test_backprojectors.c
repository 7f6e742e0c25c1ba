#include "projectors/ct/cone.h"
#include "projectors/ct/stack.h"
#include "tests/support/ct_reference.h"
#include "tests/support/suite.h"

struct scene {
    struct ct_geometry geometry;
    struct ct_view *views;
    struct grid grid;
    float *projections;
};

/* Views at uneven angles, with random values. */
static struct scene scene_of(struct fixture *f, struct ct_geometry geometry, struct ct_orbit orbit,
                             struct grid grid)
{
    struct scene scene = {
        geometry, test_host(f, geometry.view_count, sizeof *scene.views), grid,
        test_random(f, geometry.view_count * ct_view_pixels(&geometry), 1, -1, 2)};

    for (int n = 0; n < geometry.view_count; n++)
        scene.views[n] = ct_orbit_view(&geometry, &orbit, 2.4 * n);
    scene.geometry.views = scene.views;
    return scene;
}

/* Part of the grid is never seen, and part only in some views. */
static struct scene cone_scene(struct fixture *f, int views, float voxel_mm)
{
    return scene_of(f, (struct ct_geometry){CT_BEAM_CONE, 41, 47, views, NULL},
                    (struct ct_orbit){{1.5, 1.3}, 18.2, 25.7, 110, 170},
                    (struct grid){{35, 19, 69},
                                  {voxel_mm, 1.1f * voxel_mm, 0.8f * voxel_mm},
                                  {-15 * voxel_mm, -7 * voxel_mm, -22 * voxel_mm}});
}

static float *reference_of(struct fixture *f, const struct scene *scene, int supersampling)
{
    const int m = supersampling;
    float *volume = test_host(f, grid_voxels(&scene->grid), sizeof *volume);

#pragma omp parallel for
    for (int64_t i = 0; i < grid_voxels(&scene->grid); i++)
        for (int point = 0; point < m * m * m; point++) {
            const int within[3] = {point % m, point / m % m, point / m / m};
            int voxel[3];
            double at[3];

            grid_voxel(&scene->grid, i, voxel);
            for (int k = 0; k < 3; k++)
                at[k] = voxel[k] + (within[k] + 0.5) / m - 0.5;
            volume[i] += (float)(ct_reference_voxel(&scene->geometry, scene->projections,
                                                    &scene->grid, at[0], at[1], at[2]) /
                                 (m * m * m));
        }
    return volume;
}

static float *cone_volume(struct fixture *f, const struct scene *scene, int supersampling,
                          int batch_views, int slab_planes)
{
    const int views = scene->geometry.view_count, planes = scene->grid.size[0];
    const int64_t pixels = ct_view_pixels(&scene->geometry), voxels = grid_voxels(&scene->grid);
    const float *projections = test_upload(f, scene->projections, views * pixels);
    float *volume = pool_alloc(&f->pool, voxels, sizeof *volume, &f->err);
    struct cone_backprojector *cone = NULL;

    assert_ok(f, cone_backprojector_create(f->backend, &scene->geometry, &scene->grid,
                                           supersampling, &cone, &f->err));
    for (int x = 0; x < planes; x += slab_planes)
        for (int view = 0; view < views; view += batch_views)
            assert_ok(f, cone_backproject(
                             cone, (struct ct_range){view, min_int(batch_views, views - view)},
                             projections + view * pixels,
                             (struct ct_range){x, min_int(slab_planes, planes - x)},
                             volume + grid_index(&scene->grid, x, 0, 0), &f->err));
    cone_backprojector_destroy(cone);
    return test_download(f, volume, voxels);
}

/* In float, a position on these detectors is good to about 1e-5 pixels. */
static void assert_cone_matches(struct fixture *f, const struct scene *scene, int supersampling)
{
    assert_at_most(test_relative_l2(cone_volume(f, scene, supersampling, 1000, 1024),
                                    reference_of(f, scene, supersampling),
                                    grid_voxels(&scene->grid)),
                   3e-5);
}

static void cone_matches_the_definition_on_a_circular_orbit(void **state)
{
    struct fixture *f = *state;
    const struct scene scene = cone_scene(f, 70, 0.9f);

    assert_cone_matches(f, &scene, 1);
}

static void cone_matches_the_definition_for_any_vectors(void **state)
{
    struct fixture *f = *state;
    const struct scene scene = cone_scene(f, 9, 0.9f);

    for (int n = 0; n < 9; n++) {
        struct ct_view *view = &scene.views[n];
        double *vectors[] = {view->source_mm, view->centre_mm, view->column_step_mm,
                             view->row_step_mm};

        ct_reference_roll(view, 0.4 * n);
        for (int k = 0; k < 4; k++) {
            const double y = vectors[k][1], z = vectors[k][2], tilt_rad = 0.2 * n;
            vectors[k][1] = cos(tilt_rad) * y - sin(tilt_rad) * z;
            vectors[k][2] = sin(tilt_rad) * y + cos(tilt_rad) * z;
        }
    }
    assert_cone_matches(f, &scene, 1);
}

static void cone_takes_voxels_of_any_size(void **state)
{
    struct fixture *f = *state;
    const float voxel_mm[] = {0.05f, 1.7f, 3.1f};

    for (int n = 0; n < COUNT_OF(voxel_mm); n++) {
        const struct scene scene = cone_scene(f, 5, voxel_mm[n]);
        assert_cone_matches(f, &scene, 1);
    }
}

/* The depth of a voxel beside the source is a small difference, and its weight is the largest. */
static void cone_takes_a_grid_that_holds_the_source(void **state)
{
    struct fixture *f = *state;
    const struct scene scene = cone_scene(f, 5, 9);

    assert_at_most(test_relative_l2(cone_volume(f, &scene, 1, 5, 1024), reference_of(f, &scene, 1),
                                    grid_voxels(&scene.grid)),
                   2e-4);
}

static void cone_supersamples_and_takes_parallel_beams(void **state)
{
    struct fixture *f = *state;
    const struct scene cone = cone_scene(f, 3, 0.9f);
    const struct scene parallel =
        scene_of(f, (struct ct_geometry){CT_BEAM_PARALLEL, 41, 47, 5, NULL},
                 (struct ct_orbit){{1.5, 1.3}, 18.2, 25.7, 0, 0}, cone.grid);

    assert_cone_matches(f, &cone, 2);
    assert_cone_matches(f, &parallel, 1);
}

static void batches_and_slabs_change_no_bit(void **state)
{
    struct fixture *f = *state;
    const struct scene scene = cone_scene(f, 11, 0.9f);

    assert_memory_equal(cone_volume(f, &scene, 2, 4, CONE_SECTION_STEP),
                        cone_volume(f, &scene, 2, 11, 1024),
                        grid_voxels(&scene.grid) * sizeof(float));
}

static void degenerate_views_are_refused(void **state)
{
    struct fixture *f = *state;
    const struct scene scene = cone_scene(f, 3, 1);

    for (int k = 0; k < 3; k++)
        scene.views[2].source_mm[k] = scene.views[2].centre_mm[k] + scene.views[2].row_step_mm[k];
    assert_refused(f, ct_geometry_check(&scene.geometry, &f->err), "view 3 the source");
    scene.views[1].row_step_mm[2] = 0;
    assert_refused(f, ct_geometry_check(&scene.geometry, &f->err), "view 2 the steps");
}

/* An off-centre region that reaches beyond the detector. */
static struct scene stack_scene(struct fixture *f, int slices, int views, int width)
{
    return scene_of(f, (struct ct_geometry){CT_BEAM_PARALLEL, 45, slices, views, NULL},
                    (struct ct_orbit){{0.7, 1}, 20.3, 0, 0, 0},
                    (struct grid){{width, 19, slices}, {0.5f, 0.9f, 1}, {-11, -3, 0}});
}

static float *stack_image(struct fixture *f, const struct scene *scene,
                          enum stack_precision precision)
{
    float *image = test_poisoned(f, grid_voxels(&scene->grid));
    struct stack *stack = NULL;

    assert_ok(f, stack_create(f->backend, &scene->geometry, &scene->grid, precision,
                              scene->projections, &stack, &f->err));
    assert_ok(f, stack_backproject(stack, image, &f->err));
    stack_destroy(stack);
    return test_download(f, image, grid_voxels(&scene->grid));
}

static void assert_stack_matches(struct fixture *f, const struct scene *scene)
{
    /* Of float positions, of 11-bit numbers and of 8-bit numbers. */
    const double tolerances[] = {[STACK_SINGLE] = 1e-5, [STACK_HALF] = 5e-4, [STACK_UINT8] = 5e-3};
    const float *reference = reference_of(f, scene, 1);

    for (int precision = 0; precision < COUNT_OF(tolerances); precision++)
        assert_at_most(test_relative_l2(stack_image(f, scene, (enum stack_precision)precision),
                                        reference, grid_voxels(&scene->grid)),
                       tolerances[precision]);
}

static void stack_matches_the_definition_for_any_number_of_slices(void **state)
{
    struct fixture *f = *state;
    const int slices[] = {1, 3, 8, 21};

    for (int n = 0; n < COUNT_OF(slices); n++) {
        const struct scene scene = stack_scene(f, slices[n], 13, 70);
        assert_stack_matches(f, &scene);
    }
}

static void stack_sums_many_views_without_overflow(void **state)
{
    struct fixture *f = *state;
    const struct scene scene = stack_scene(f, 1, 20000, 2);

    assert_stack_matches(f, &scene);
}

static void each_slice_has_its_own_scale_and_an_empty_one_stays_zero(void **state)
{
    struct fixture *f = *state;
    const float factors[3] = {1e-20f, 0, 1e20f};
    const struct scene scene = stack_scene(f, 3, 13, 20);
    const int64_t voxels = grid_voxels(&scene.grid);

    for (enum stack_precision precision = STACK_HALF; precision <= STACK_UINT8; precision++) {
        const struct scene scaled = stack_scene(f, 3, 13, 20);
        const float *plain = stack_image(f, &scene, precision);

        for (int i = 0; i < 13 * 3 * 45; i++)
            scaled.projections[i] *= factors[i / 45 % 3];
        const float *image = stack_image(f, &scaled, precision);
        for (int64_t i = 0; i < voxels; i++)
            assert_near(image[i], plain[i] * factors[i % 3], 0.05 * factors[i % 3]);
    }
}

BACKEND_SUITE(TEST(cone_matches_the_definition_on_a_circular_orbit),
              TEST(cone_matches_the_definition_for_any_vectors),
              TEST(cone_takes_voxels_of_any_size), TEST(cone_takes_a_grid_that_holds_the_source),
              TEST(cone_supersamples_and_takes_parallel_beams),
              TEST(batches_and_slabs_change_no_bit), TEST(degenerate_views_are_refused),
              TEST(stack_matches_the_definition_for_any_number_of_slices),
              TEST(stack_sums_many_views_without_overflow),
              TEST(each_slice_has_its_own_scale_and_an_empty_one_stays_zero))
