#include "recon/solvers/analytic/sirt.h"
#include "tests/support/spheres.h"

#include <string.h>

static const struct ct_orbit centred = {{1.4, 1.2}, 35.2, 27.9, 200, 300};
static const struct fbp_options plain = {.ramp = {RAMP_PLAIN, 1}};

static struct ct_problem problem_of(struct fixture *f, enum ct_beam beam, int columns,
                                    const struct ct_orbit *orbit, int views, double step_deg)
{
    struct ct_problem problem = {.geometry = {beam, columns, 57, views, NULL},
                                 .grid = {{53, 47, 45}, {1, 1.1f, 0.9f}, {-27, -27, -20}},
                                 .supersampling = 1};

    spheres_orbit(f, &problem.geometry, orbit, 37, step_deg);
    return problem;
}

static float *reconstruct(struct fixture *f, struct ct_problem *problem,
                          const struct fbp_options *options)
{
    float *image = test_random(f, grid_voxels(&problem->grid), 1, 1, 2);

    if (!problem->projections)
        problem->projections = spheres_project(f, &problem->geometry);
    assert_ok(f, fbp_reconstruct(f->backend, problem, options, image, &f->err));
    return image;
}

static void assert_spheres(struct fixture *f, struct ct_problem problem)
{
    spheres_check(&problem.grid, reconstruct(f, &problem, &plain), 0.005, 0.05);
}

/* Off the mid-plane FDK is approximate, and more so where opposite rays have unequal weights. That
 * error is 1 % here, whatever the sampling, and falls with the cone's angle. */
static void assert_spheres_roughly(struct fixture *f, struct ct_problem problem)
{
    spheres_check(&problem.grid, reconstruct(f, &problem, &plain), 0.015, 0.1);
}

static void fdk_finds_values_and_places_off_the_mid_plane(void **state)
{
    struct fixture *f = *state;
    struct ct_problem supersampled = problem_of(f, CT_BEAM_CONE, 72, &centred, 45, 8);

    assert_spheres(f, problem_of(f, CT_BEAM_CONE, 72, &centred, 90, 4));
    supersampled.supersampling = 2;
    assert_spheres(f, supersampled);
}

static void fdk_takes_short_scans_in_either_direction(void **state)
{
    struct fixture *f = *state;

    assert_spheres_roughly(f, problem_of(f, CT_BEAM_CONE, 72, &centred, 68, 3));
    assert_spheres_roughly(f, problem_of(f, CT_BEAM_CONE, 72, &centred, 90, -3));
}

static void fdk_takes_an_orbit_anywhere_with_a_mirrored_and_slanted_detector(void **state)
{
    struct fixture *f = *state;
    const struct ct_orbit wide = {{1.4, 1.7}, 42, 28, 200, 300};
    struct ct_problem problem = problem_of(f, CT_BEAM_CONE, 85, &wide, 80, 3);
    struct ct_view *views = spheres_orbit(f, &problem.geometry, &wide, 0, 3);

    for (int n = 0; n < 80; n++) {
        double *u = views[n].column_step_mm;
        double *vectors[] = {views[n].source_mm, views[n].centre_mm, u, views[n].row_step_mm};
        const double x = u[0], y = u[1];

        u[0] = -cos(0.3) * x + sin(0.3) * y;
        u[1] = -sin(0.3) * x - cos(0.3) * y;
        for (int k = 0; k < 4; k++) {
            const double along = vectors[k][2];
            vectors[k][2] = vectors[k][1] + (k < 2 ? 3 : 0);
            vectors[k][1] = along - (k < 2 ? 4 : 0);
        }
    }
    assert_spheres_roughly(f, problem);
}

/* Each detector ends 6 mm or less from the axis. */
static void a_full_turn_makes_up_for_a_one_sided_detector(void **state)
{
    struct fixture *f = *state;
    const struct ct_orbit left = {{1.4, 1.2}, 5.8, 27.9, 200, 300};
    const struct ct_orbit right = {{0.9, 0.8}, 35.3, 27.9, 0, 0};

    assert_spheres_roughly(f, problem_of(f, CT_BEAM_CONE, 42, &left, 120, 3));
    assert_spheres(f, problem_of(f, CT_BEAM_PARALLEL, 42, &right, 120, 3));
}

static void fbp_weighs_views_by_their_spacing(void **state)
{
    struct fixture *f = *state;
    const struct ct_orbit orbit = {{0.9, 0.8}, 35.2, 27.9, 0, 0};

    assert_spheres(f, problem_of(f, CT_BEAM_PARALLEL, 72, &orbit, 61, 3));
    assert_spheres(f, problem_of(f, CT_BEAM_PARALLEL, 72, &orbit, 83, -3));
    assert_spheres(f, problem_of(f, CT_BEAM_PARALLEL, 72, &orbit, 240, 3));
    assert_spheres(f, problem_of(f, CT_BEAM_PARALLEL, 72, &orbit, 70, 111.246));
}

static double mean_of(const float *values, int64_t count)
{
    double sum = 0;

    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

/* Without noise, nothing hides a bias in the rounding. */
static void fewer_bits_leave_no_offset(void **state)
{
    struct fixture *f = *state;
    const struct ct_orbit orbit = {{0.9, 0.8}, 45.2, 27.9, 0, 0};
    struct ct_problem problem = problem_of(f, CT_BEAM_PARALLEL, 92, &orbit, 90, 2);
    const int64_t voxels = grid_voxels(&problem.grid);
    const float *single = reconstruct(f, &problem, &plain);

    for (enum stack_precision precision = STACK_HALF; precision <= STACK_UINT8; precision++) {
        const struct fbp_options options = {.ramp = plain.ramp, .precision = precision};
        const float *image = reconstruct(f, &problem, &options);

        assert_at_most(test_relative_l2(image, single, voxels),
                       precision == STACK_HALF ? 2e-3 : 2e-2);
        assert_near(mean_of(image, voxels) / mean_of(single, voxels), 1, 1e-3);
    }
}

static void sections_change_no_bit(void **state)
{
    struct fixture *f = *state;
    const struct fbp_options options = {.ramp = {RAMP_HANN, 0.8}, .precision = STACK_UINT8};

    for (enum ct_beam beam = CT_BEAM_CONE; beam <= CT_BEAM_PARALLEL; beam++) {
        struct ct_problem problem = problem_of(f, beam, 72, &centred, 20, 18);
        const size_t bytes = grid_voxels(&problem.grid) * sizeof(float);

        backend_limit_memory(f->backend, 0);
        float *whole = reconstruct(f, &problem, &options);
        backend_limit_memory(f->backend, (int64_t)bytes * 3 / 4);
        assert_memory_equal(reconstruct(f, &problem, &options), whole, bytes);
        backend_limit_memory(f->backend, 100000);
        assert_int_equal(fbp_reconstruct(f->backend, &problem, &options, whole, &f->err), -1);
        assert_non_null(strstr(f->err.message, "memory limit"));
    }
}

static void incomplete_scans_are_refused(void **state)
{
    struct fixture *f = *state;
    const struct ct_orbit aside = {{1.4, 1.2}, -3, 27.9, 200, 300};
    struct ct_problem helix = problem_of(f, CT_BEAM_CONE, 72, &centred, 90, 8);
    struct ct_problem holed = problem_of(f, CT_BEAM_CONE, 72, &centred, 100, 2);
    struct ct_view *rising = spheres_orbit(f, &helix.geometry, &centred, 0, 8);
    struct ct_view *parted = spheres_orbit(f, &holed.geometry, &centred, 0, 2);
    const struct {
        struct ct_problem problem;
        const char *message;
    } cases[] = {
        {problem_of(f, CT_BEAM_CONE, 72, &centred, 95, 2), "covers 190 degrees, and 199.2"},
        {problem_of(f, CT_BEAM_PARALLEL, 72, &centred, 150, 1), "covers 150 degrees, and 180"},
        {problem_of(f, CT_BEAM_PARALLEL, 72, &centred, 1, 1), "too short"},
        {problem_of(f, CT_BEAM_PARALLEL, 72, &centred, 9, 0), "too short"},
        {problem_of(f, CT_BEAM_CONE, 72, &centred, 2, 90), "too short"},
        {problem_of(f, CT_BEAM_CONE, 72, &aside, 90, 4), "does not see the axis"},
        {helix, "do not lie on a circle"},
        {holed, "gap of 42 degrees"},
    };

    for (int n = 0; n < 90; n++)
        rising[n].source_mm[2] = 0.5 * n;
    for (int n = 50; n < 100; n++)
        parted[n] = ct_orbit_view(&holed.geometry, &centred, (40 + 2 * n) * M_PI / 180);
    for (int n = 0; n < COUNT_OF(cases); n++)
        assert_refused(f, fbp_reconstruct(f->backend, &cases[n].problem, &plain, NULL, &f->err),
                       cases[n].message);
}

static struct ct_problem coarse_problem(struct fixture *f, enum ct_beam beam)
{
    const double zoom = beam == CT_BEAM_CONE ? 1.5 : 1;
    const struct ct_orbit orbit = {{1.6 * zoom, 1.6 * zoom}, 18.2, 12.4, 200, 300};
    struct ct_problem problem = {.geometry = {beam, 37, 26, 19, NULL},
                                 .grid = {{35, 33, 25}, {1.6f, 1.7f, 1.6f}, {-27, -27, -19}},
                                 .fov_radius_mm = 28,
                                 .supersampling = 1};

    spheres_orbit(f, &problem.geometry, &orbit, 5, 360.0 / 19);
    problem.projections = spheres_project(f, &problem.geometry);
    return problem;
}

static float *iterate(struct fixture *f, const struct ct_problem *problem, int iterations)
{
    float *copy = test_host(f, grid_voxels(&problem->grid), sizeof *copy);
    struct sirt *sirt = NULL;
    double residual = 1.001;

    assert_ok(f, sirt_create(f->backend, problem, true, &sirt, &f->err));
    for (int n = 0; n < iterations; n++) {
        const double before = residual;
        assert_ok(f, sirt_iterate(sirt, &residual, &f->err));
        assert_that(residual < before);
    }
    const float *image = sirt_image(sirt, &f->err);
    assert_that(image);
    memcpy(copy, image, grid_voxels(&problem->grid) * sizeof *copy);
    sirt_destroy(sirt);
    return copy;
}

/* After 30 iterations the inner means still ring by a few per cent. */
static void sirt_approaches_the_spheres_from_few_views(void **state)
{
    struct fixture *f = *state;

    for (enum ct_beam beam = CT_BEAM_CONE; beam <= CT_BEAM_PARALLEL; beam++) {
        const struct ct_problem problem = coarse_problem(f, beam);
        spheres_check(&problem.grid, iterate(f, &problem, 30), 0.05, 0.15);
    }
}

/* A ray's sum is rounded once more for each section. */
static void sirt_gives_the_same_image_in_sections(void **state)
{
    struct fixture *f = *state;
    const struct ct_problem problem = coarse_problem(f, CT_BEAM_CONE);
    const float *whole = iterate(f, &problem, 3);

    backend_limit_memory(f->backend, sirt_bytes(&problem) / 2);
    assert_at_most(test_relative_l2(iterate(f, &problem, 3), whole, grid_voxels(&problem.grid)),
                   1e-5);
}

BACKEND_SUITE(TEST(fdk_finds_values_and_places_off_the_mid_plane),
              TEST(fdk_takes_short_scans_in_either_direction),
              TEST(fdk_takes_an_orbit_anywhere_with_a_mirrored_and_slanted_detector),
              TEST(a_full_turn_makes_up_for_a_one_sided_detector),
              TEST(fbp_weighs_views_by_their_spacing), TEST(fewer_bits_leave_no_offset),
              TEST(sections_change_no_bit), TEST(incomplete_scans_are_refused),
              TEST(sirt_approaches_the_spheres_from_few_views),
              TEST(sirt_gives_the_same_image_in_sections))
