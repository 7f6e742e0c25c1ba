/* The sheet method against rays on the CPU, over the shapes that take different paths. */
#include "tests/support/sinogram_case.h"

#include "core/random.h"

/* Positions are floats, good to about 1e-5 voxels, and the data are white noise. */
static const double plain_tolerance = 1e-4;
/* The polynomials are within 1e-3 of the largest weight. A sample at the very cut-off may also
 * fall on either side. */
static const double tof_tolerance = 1.5e-3;

struct results {
    const float *image, *values, *forward, *back;
};

static struct results trace_rays(struct fixture *f, struct sinogram_case c)
{
    struct results r = {.image = test_random(f, sinogram_case_voxels(&c), 1, -1, 1),
                        .values = test_random(f, sinogram_case_values(&c), 2, -1, 1)};

    c.backend = f->cpu;
    c.options.plain_rays = true;
    r.forward = sinogram_case_forward(f, &c, r.image);
    r.back = sinogram_case_back(f, &c, r.values);
    return r;
}

static void assert_matches(struct fixture *f, const struct sinogram_case *c, struct results rays)
{
    const int64_t voxels = sinogram_case_voxels(c), count = sinogram_case_values(c);
    const double tolerance = c->options.tof.bins > 0 ? tof_tolerance : plain_tolerance;
    const float *forward = sinogram_case_forward(f, c, rays.image);
    const float *back = sinogram_case_back(f, c, rays.values);

    assert_at_most(test_relative_l2(forward, rays.forward, count), tolerance);
    assert_at_most(test_relative_l2(back, rays.back, voxels), tolerance);
    /* With random signs, the products have about this size. */
    const double product = sqrt(test_dot(forward, forward, count) / 3);
    assert_near(test_dot(forward, rays.values, count) / product,
                test_dot(rays.image, back, voxels) / product, 1e-5);
}

/* As this machine runs it, and as two lesser ones would. */
static void assert_sheets_match_rays(struct fixture *f, struct sinogram_case c)
{
    const struct results rays = trace_rays(f, c);
    const int sample_bytes = (c.options.grid.size[2] + 4) * (int)sizeof(float);
    const int shared_bytes[] = {0, 1400 + 33 * sample_bytes, 1400 + 5 * sample_bytes};

    for (int n = 0; n < COUNT_OF(shared_bytes); n++) {
        c.options.max_shared_bytes = shared_bytes[n];
        c.options.max_lanes = 16 >> n;
        c.options.max_batch_chords = n * c.lines.tangential_bins * 2 / 3;
        assert_that(sinogram_case_uses_sheets(f, &c));
        assert_matches(f, &c, rays);
    }
}

static void assert_with_and_without_tof(struct fixture *f, struct sinogram_case c)
{
    assert_sheets_match_rays(f, c);
    c.options.tof = sinogram_case_tof(9, 169, 385);
    c.views.count = 1;
    assert_sheets_match_rays(f, c);
}

static void an_uneven_grid(void **state)
{
    assert_with_and_without_tof(*state, sinogram_case_usual(*state));
}

/* Wide, thin voxels take the sample before the circle several rows beyond a line's end. */
static void lines_that_stop_at_the_crystals_faces(void **state)
{
    struct sinogram_case c = sinogram_case_usual(*state);

    c.options.grid = (struct grid){{9, 7, 107}, {41, 47, 0.4f}, {-161.3f, -140.2f, -21.2f}};
    c.lines.stop_radius_mm = 119;
    assert_with_and_without_tof(*state, c);
}

static void lines_that_end_inside_the_image_or_leave_it_axially(void **state)
{
    struct sinogram_case c = sinogram_case_usual(*state);

    c.options.grid = (struct grid){{70, 61, 6}, {4.1f, 4.9f, 1.3f}, {-140.2f, -150.3f, 2.2f}};
    assert_with_and_without_tof(*state, c);
}

static void one_voxel_and_one_plane(void **state)
{
    struct sinogram_case c = sinogram_case_usual(*state);

    c.options.grid = (struct grid){{1, 1, 1}, {61, 47, 9}, {3, -2, 1}};
    assert_with_and_without_tof(*state, c);
    c.options.grid = (struct grid){{40, 3, 1}, {3, 4, 5.3f}, {-60, -2, 0}};
    assert_with_and_without_tof(*state, c);
}

static void a_long_scanner_with_lines_in_which_z_dominates(void **state)
{
    const struct scanner scanner = {
        .rings = 12, .crystals_per_ring = 14, .radius_mm = 90, .ring_pitch_mm = 26};
    const struct grid grid = {{21, 19, 301}, {7, 8, 1.01f}, {-70.5f, -71, -151}};
    struct sinogram_case c =
        sinogram_case_of(*state, &scanner, (struct sinogram_binning){1, 11, 1, 7}, grid);

    c.views.count = 3;
    assert_with_and_without_tof(*state, c);
}

static void more_planes_than_one_pass_takes(void **state)
{
    const struct scanner scanner = {
        .rings = 131, .crystals_per_ring = 10, .radius_mm = 90, .ring_pitch_mm = 0.5};
    const struct grid grid = {{9, 8, 23}, {13, 14, 3}, {-51, -50, -33}};
    struct sinogram_case c =
        sinogram_case_of(*state, &scanner, (struct sinogram_binning){1, 130, 1, 3}, grid);

    c.views = (struct view_range){1, 1, 1};
    assert_sheets_match_rays(*state, c);
}

static void more_views_than_a_batch_with_many_chords_in_a_voxel(void **state)
{
    const struct scanner scanner = {
        .rings = 3, .crystals_per_ring = 148, .radius_mm = 100, .ring_pitch_mm = 6};
    const struct grid grid = {{7, 9, 5}, {19, 15, 3}, {-56, -61, -6}};

    assert_sheets_match_rays(
        *state, sinogram_case_of(*state, &scanner, (struct sinogram_binning){3, 2, 2, 75}, grid));
}

static void the_tof_bins_of_real_scanners(void **state)
{
    const struct tof binnings[] = {
        sinogram_case_tof(33, 143, 214), /* Vision */
        sinogram_case_tof(33, 143, 230), /* Quadra */
        sinogram_case_tof(13, 312, 540), /* mCT */
        sinogram_case_tof(27, 169, 390), /* Signa */
        sinogram_case_tof(14, 89, 390),  sinogram_case_tof(3, 130, 390),
        sinogram_case_tof(20, 60, 390),  sinogram_case_tof(67, 35, 385),
        sinogram_case_tof(1, 200, 385),
    };
    struct sinogram_case c = sinogram_case_usual(*state);

    c.views.count = 1;
    c.lines.planes = 11;
    for (int n = 0; n < COUNT_OF(binnings); n++) {
        c.options.tof = binnings[n];
        assert_sheets_match_rays(*state, c);
    }
}

static void other_tof_bins_take_rays(void **state)
{
    const struct tof binnings[] = {sinogram_case_tof(9, 169, 10), sinogram_case_tof(99, 13, 390)};
    struct sinogram_case c = sinogram_case_usual(*state);

    c.views.count = 1;
    c.lines.planes = 3;
    for (int n = 0; n < COUNT_OF(binnings); n++) {
        c.options.tof = binnings[n];
        assert_false(sinogram_case_uses_sheets(*state, &c));
        assert_matches(*state, &c, trace_rays(*state, c));
    }
}

static float draw(struct random *random, double low, double high)
{
    return (float)(low + (high - low) * random_uniform(random));
}

/* In no order, unlike a scanner's. */
static void random_chords_planes_and_grids(void **state)
{
    struct fixture *f = *state;
    float chord_mm[2 * 9][4], plane_mm[37][2];
    struct sinogram_case c = {f->backend, {2, 9, 37, chord_mm, plane_mm, 0}, .views = {0, 1, 2}};

    for (int seed = 0; seed < 12; seed++) {
        struct random random = random_stream(seed, 0);

        for (int n = 0; n < 4 * COUNT_OF(chord_mm); n++)
            chord_mm[n / 4][n % 4] = draw(&random, -150, 150);
        for (int n = 0; n < 2 * COUNT_OF(plane_mm); n++)
            plane_mm[n / 2][n % 2] = draw(&random, -60, 60);
        for (int axis = 0; axis < 3; axis++) {
            c.options.grid.size[axis] = (int)draw(&random, 10, axis < 2 ? 90 : 40);
            c.options.grid.voxel_mm[axis] = draw(&random, 1.5, 6);
        }
        grid_centre(&c.options.grid);
        c.options.tof = seed % 2 ? sinogram_case_tof(seed + 2, 150, 300) : (struct tof){0};
        assert_sheets_match_rays(f, c);
    }
}

/* With one sign, their sums outgrow 32 bits. The last chord is a point, so its lines are axial. */
static void thousands_of_steep_lines_through_the_same_voxels(void **state)
{
    struct fixture *f = *state;
    float chord_mm[][4] = {{-50, -48, 51, 50}, {3, -40, -9, 44}, {7, 9, 7, 9}};
    const struct sinogram_lines lines = {1, 3, 3000, chord_mm, test_host(f, 3000, sizeof(float[2])),
                                         0};
    const struct grid grid = {{13, 12, 9}, {9, 8, 20}, {-54, -44, -80}};
    struct sinogram_case c = {f->backend, lines, {.grid = grid}, .views = {0, 1, 1}}, rays = c;

    for (int plane = 0; plane < lines.planes; plane++) {
        lines.plane_mm[plane][0] = -90;
        lines.plane_mm[plane][1] = 70 + 0.001f * (float)plane;
    }
    rays.backend = f->cpu;
    rays.options.plain_rays = true;
    for (int sign = -1; sign <= 1; sign += 2) {
        const float *values = test_random(f, sinogram_case_values(&c), 1, 0, (float)sign);

        assert_at_most(test_relative_l2(sinogram_case_back(f, &c, values),
                                        sinogram_case_back(f, &rays, values), grid_voxels(&grid)),
                       1e-5);
    }
}

static void a_support_radius_changes_nothing_within_it(void **state)
{
    struct fixture *f = *state;
    struct sinogram_case c = sinogram_case_usual(f), within = c;
    const struct grid *grid = &c.options.grid;
    const int64_t voxels = sinogram_case_voxels(&c), count = sinogram_case_values(&c);
    const float *values = test_random(f, count, 2, -1, 1);
    float *image = test_random(f, voxels, 1, -1, 1);

    within.options.support_radius_mm = 41;
    float *back = sinogram_case_back(f, &c, values), *part = sinogram_case_back(f, &within, values);
    for (int64_t i = 0; i < voxels; i++) {
        int voxel[3];
        grid_voxel(grid, i, voxel);
        if (hypotf(grid_position_mm(grid, 0, voxel[0]), grid_position_mm(grid, 1, voxel[1])) > 41)
            image[i] = back[i] = part[i] = 0;
    }
    assert_at_most(test_relative_l2(part, back, voxels), 1e-5);
    assert_at_most(test_relative_l2(sinogram_case_forward(f, &within, image),
                                    sinogram_case_forward(f, &c, image), count),
                   1e-5);
}

/* Gains over twelve decades, with values that undo them or not, take one pass or several. */
static void assert_gains_multiply_values(struct fixture *f, struct sinogram_case c, bool undone)
{
    const int64_t voxels = sinogram_case_voxels(&c), count = sinogram_case_values(&c);
    const int slices = tof_slices(&c.options.tof), planes = c.lines.planes;
    const float *image = test_random(f, voxels, 1, 0, 1);
    float *factors = test_random(f, count / slices, 2, -12, 1);
    float *values = test_random(f, count, 3, 0.5f, 1),
          *weighted = test_host(f, count, sizeof(float));
    float *expected = sinogram_case_forward(f, &c, image);
    struct sinogram_case with = c;

    for (int64_t line = 0; line < count / slices; line++)
        factors[line] = factors[line] > 0 ? 0 : powf(10, factors[line]);
    for (int64_t i = 0; i < count; i++) {
        const float gain = 3 * factors[i / planes / slices * planes + i % planes];

        values[i] = gain == 0 ? (i % 2 ? NAN : INFINITY) : values[i] / (undone ? gain : 1);
        weighted[i] = gain == 0 ? 0 : gain * values[i];
        expected[i] *= gain;
    }
    with.gains =
        (struct line_gains){.factors = test_upload(f, factors, count / slices), .scale = 3};

    const float *forward = sinogram_case_forward(f, &with, image);
    for (int64_t i = 0; i < count; i++)
        assert_near(forward[i], expected[i], 1e-5 * expected[i] + 1e-18);

    const float *back = sinogram_case_back(f, &with, values);
    const float *plain = sinogram_case_back(f, &c, weighted);
    for (int64_t i = 0; i < voxels; i++)
        assert_near(back[i], plain[i], 1e-3 * plain[i] + 1e-7);
}

static void gains_multiply_values_and_dead_lines_do_not_count(void **state)
{
    struct sinogram_case c = sinogram_case_usual(*state);

    c.options.max_batch_chords = c.lines.tangential_bins * 2 / 3;
    for (int n = 0; n < 4; n++) {
        c.options.tof = n / 2 ? sinogram_case_tof(9, 169, 385) : (struct tof){0};
        assert_gains_multiply_values(*state, c, n % 2);
    }
}

BACKEND_SUITE(TEST(gains_multiply_values_and_dead_lines_do_not_count), TEST(an_uneven_grid),
              TEST(lines_that_stop_at_the_crystals_faces),
              TEST(lines_that_end_inside_the_image_or_leave_it_axially),
              TEST(one_voxel_and_one_plane), TEST(a_long_scanner_with_lines_in_which_z_dominates),
              TEST(more_planes_than_one_pass_takes),
              TEST(more_views_than_a_batch_with_many_chords_in_a_voxel),
              TEST(the_tof_bins_of_real_scanners), TEST(other_tof_bins_take_rays),
              TEST(random_chords_planes_and_grids),
              TEST(thousands_of_steep_lines_through_the_same_voxels),
              TEST(a_support_radius_changes_nothing_within_it))
