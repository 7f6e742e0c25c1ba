/* Answers known from outside, and what must hold whatever the data. */
#include "tests/support/sinogram_case.h"

#include "core/random.h"
#include "core/vector.h"

#include <string.h>
#include <sys/mman.h>

/* The length of a segment within a box. */
static double length_in_box_mm(const double from[3], const double to[3], const double half[3])
{
    double enter = 0, leave = 1, squares = 0;

    for (int axis = 0; axis < 3; axis++) {
        const double along = to[axis] - from[axis];
        const double a = (-half[axis] - from[axis]) / along, b = (half[axis] - from[axis]) / along;

        enter = fmax(enter, fmin(a, b));
        leave = fmin(leave, fmax(a, b));
        squares += along * along;
    }
    return fmax(0, leave - enter) * sqrt(squares);
}

static void assert_chord_lengths(struct fixture *f, struct grid grid, double tolerance_mm)
{
    struct sinogram_case c = sinogram_case_usual(f);
    double half_mm[3];

    grid_centre(&grid);
    c.options.grid = grid;
    for (int axis = 0; axis < 3; axis++)
        half_mm[axis] = 0.5 * grid.size[axis] * grid.voxel_mm[axis];
    const float *values = sinogram_case_forward(f, &c, test_random(f, grid_voxels(&grid), 0, 1, 1));
    for (int i = 0; i < sinogram_case_values(&c); i++) {
        const int chord = view_range_chord(c.views, c.lines.tangential_bins, i / c.lines.planes);
        const float *xy = c.lines.chord_mm[chord], *z = c.lines.plane_mm[i % c.lines.planes];
        const double from[3] = {xy[0], xy[1], z[0]}, to[3] = {xy[2], xy[3], z[1]};

        assert_near(values[i], length_in_box_mm(from, to, half_mm), tolerance_mm);
    }
}

static void an_image_of_ones_gives_chord_lengths(void **state)
{
    /* Lines end inside: right to a step, which is at most 1.5 voxels long. */
    assert_chord_lengths(*state, (struct grid){{251, 263, 13}, {1, 1, 4.1f}, {0}}, 1.5);
    /* Lines cut corners and faces, or miss. The faces are a voxel thick, which a grazing line
     * stretches, so these voxels are small. */
    assert_chord_lengths(*state, (struct grid){{301, 203, 13}, {0.3f, 0.35f, 4.1f}, {0}}, 0.6);
}

static void lines_without_length_or_far_away_give_zero(void **state)
{
    struct fixture *f = *state;
    float chord_mm[][4] = {{5, 5, 5, 5}, {900, -900, 900, 900}, {NAN, 0, 50, 50}, {-99, 1, 99, 2}};
    float plane_mm[][2] = {{500, 500}, {3, 3}};
    struct sinogram_case c = sinogram_case_usual(f);

    c.lines = (struct sinogram_lines){1, COUNT_OF(chord_mm), 2, chord_mm, plane_mm, 0};
    c.views = (struct view_range){0, 1, 1};
    const float *values =
        sinogram_case_forward(f, &c, test_random(f, sinogram_case_voxels(&c), 0, 1, 1));
    for (int i = 0; i < 7; i++)
        assert_that(values[i] == 0);
    assert_near(values[7], 75 * 2.1, 0.01);
}

static float *sum_tof_bins(struct fixture *f, const struct sinogram_case *c, const float *values)
{
    const int planes = c->lines.planes, bins = c->options.tof.bins;
    float *sums = test_host(f, sinogram_case_values(c) / bins, sizeof *sums);

    for (int i = 0; i < sinogram_case_values(c); i++)
        sums[i / (bins * planes) * planes + i % planes] += values[i];
    return sums;
}

static void tof_bins_sum_to_the_plain_projection(void **state)
{
    struct fixture *f = *state;
    const struct tof binnings[] = {sinogram_case_tof(17, 169, 385), sinogram_case_tof(15, 143, 214),
                                   sinogram_case_tof(11, 169, 10), sinogram_case_tof(99, 35, 385),
                                   sinogram_case_tof(161, 13, 150)};
    struct sinogram_case c = sinogram_case_usual(f);
    const float *image = test_random(f, sinogram_case_voxels(&c), 1, 0, 1);

    c.views.count = 1;
    c.lines.planes = 7;
    const float *plain = sinogram_case_forward(f, &c, image);
    const int64_t count = sinogram_case_values(&c);
    for (int n = 0; n < COUNT_OF(binnings); n++) {
        c.options.tof = binnings[n];
        /* The gain restores what the cut-off loses only on average over a bin. */
        assert_at_most(test_relative_l2(sum_tof_bins(f, &c, sinogram_case_forward(f, &c, image)),
                                        plain, count),
                       5e-4);
    }
}

static void a_plate_peaks_in_its_tof_bin_on_every_plane(void **state)
{
    struct fixture *f = *state;
    float chord_mm[][4] = {{300, 1, -300, 2}, {-300, 2, 300, 1}};
    float plane_mm[][2] = {{0, 0}, {-140, 140}, {100, -180}, {50, 90}};
    const struct grid grid = {{1, 3, 61}, {2, 4, 8}, {0, -4, -240}};
    struct sinogram_case c = {
        f->backend, {1, 2, 4, chord_mm, plane_mm, 0}, {.grid = grid}, .views = {0, 1, 1}};
    const float *image = test_random(f, grid_voxels(&grid), 0, 1, 1);

    c.options.tof = sinogram_case_tof(13, 169, 385);
    for (int bins_off = 0; bins_off <= 3; bins_off += 3) {
        c.options.grid.origin_mm[0] = (float)bins_off * c.options.tof.bin_mm;
        const float(*values)[13][4] = (const float(*)[13][4])sinogram_case_forward(f, &c, image);

        for (int plane = 0; plane < 4; plane++)
            for (int bin = 0; bin < 13; bin++) {
                /* The first chord has its first end on the plate's side. */
                assert_that(bin == 6 + bins_off ||
                            values[0][bin][plane] < values[0][6 + bins_off][plane]);
                assert_that(bin == 6 - bins_off ||
                            values[1][bin][plane] < values[1][6 - bins_off][plane]);
            }
    }
}

static void voxels_wider_than_tof_bins_stay_finite_and_adjoint(void **state)
{
    struct fixture *f = *state;
    struct sinogram_case c = sinogram_case_usual(f);

    c.options.grid = (struct grid){{5, 4, 3}, {40, 45, 20}, {-80, -70, -20}};
    for (int fwhm_ps = 1; fwhm_ps < 50; fwhm_ps *= 30) {
        c.options.tof = sinogram_case_tof(61, 20, fwhm_ps);
        const int64_t count = sinogram_case_values(&c), voxels = sinogram_case_voxels(&c);
        const float *x = test_random(f, voxels, 1, 0, 1), *y = test_random(f, count, 2, 0, 1);

        assert_near(test_dot(sinogram_case_forward(f, &c, x), y, count) /
                        test_dot(x, sinogram_case_back(f, &c, y), voxels),
                    1, 1e-5);
    }
}

/* Runs a check without and with time of flight. */
static void on_both_kinds(struct fixture *f, void (*check)(struct fixture *, struct sinogram_case))
{
    struct sinogram_case c = sinogram_case_usual(f);

    check(f, c);
    c.options.tof = sinogram_case_tof(11, 143, 214);
    check(f, c);
}

static void check_repeats(struct fixture *f, struct sinogram_case c)
{
    const int64_t count = sinogram_case_values(&c), voxels = sinogram_case_voxels(&c);
    const float *x = test_random(f, voxels, 1, -1, 1), *y = test_random(f, count, 2, -1, 1);
    const float *forward = sinogram_case_forward(f, &c, x), *back = sinogram_case_back(f, &c, y);

    for (int run = 0; run < 3; run++) {
        assert_memory_equal(sinogram_case_forward(f, &c, x), forward, count * sizeof *x);
        assert_memory_equal(sinogram_case_back(f, &c, y), back, voxels * sizeof *x);
    }
}

static void runs_repeat_bit_for_bit(void **state)
{
    on_both_kinds(*state, check_repeats);
}

static void check_scales(struct fixture *f, struct sinogram_case c)
{
    const int64_t count = sinogram_case_values(&c), voxels = sinogram_case_voxels(&c);
    const float *forward = sinogram_case_forward(f, &c, test_random(f, voxels, 1, -1, 2));
    const float *back = sinogram_case_back(f, &c, test_random(f, count, 2, -1, 2));
    const float scales[] = {1e-20f, 1e20f};

    for (int n = 0; n < COUNT_OF(scales); n++) {
        const float scale = scales[n];
        float *values = sinogram_case_forward(f, &c, test_random(f, voxels, 1, -scale, 2 * scale));
        float *image = sinogram_case_back(f, &c, test_random(f, count, 2, -scale, 2 * scale));

        assert_ok(f, vector_scale(f->cpu, count, values, 1 / scale, &f->err) ||
                         vector_scale(f->cpu, voxels, image, 1 / scale, &f->err));
        assert_at_most(test_relative_l2(values, forward, count), 1e-6);
        assert_at_most(test_relative_l2(image, back, voxels), 1e-6);
    }
}

static void data_of_any_scale_give_the_same_result(void **state)
{
    on_both_kinds(*state, check_scales);
}

/* Every chord gets outliers of two sizes. The voxels that they miss must not notice. */
static void check_outliers(struct fixture *f, struct sinogram_case c)
{
    const int64_t count = sinogram_case_values(&c), voxels = sinogram_case_voxels(&c);
    const int64_t chord_values = (int64_t)c.lines.planes * tof_slices(&c.options.tof);
    const float sizes[] = {1e4f, 1e6f, 1e10f};

    for (int n = 0; n < COUNT_OF(sizes); n++) {
        float *values = test_random(f, count, 2, 0.5f, 1.5f);
        float *outliers = test_host(f, count, sizeof *outliers);
        const float *ordinary = sinogram_case_back(f, &c, values);
        int64_t missed = 0;

        for (int64_t i = chord_values / 2; i < count; i += chord_values) {
            values[i] += outliers[i] = sizes[n] * sizes[n];
            values[i + 1] += outliers[i + 1] = sizes[n];
        }
        const float *hot = sinogram_case_back(f, &c, outliers);
        const float *both = sinogram_case_back(f, &c, values);
        for (int64_t i = 0; i < voxels; i++) {
            const double expected = (double)hot[i] + ordinary[i];
            /* Ordinary voxels hold about 20; a unit is at most 1e-3 of a value's share. */
            assert_near(both[i], expected,
                        1e-5 * expected + 0.01 + 1e-7 * (hot[i] > 0) * sizes[n] * sizes[n]);
            missed += hot[i] == 0 && ordinary[i] > 0;
        }
        assert_that(missed > voxels / 4);
    }
}

static void huge_values_do_not_drown_the_others(void **state)
{
    on_both_kinds(*state, check_outliers);
}

static float *sparse(struct fixture *f, int64_t count, double share)
{
    float *values = test_host(f, count, sizeof *values);
    struct random random = random_stream(5, 0);

    for (int64_t i = 0; i < count; i++)
        values[i] = random_uniform(&random) < share ? (float)exp(9 * random_normal(&random)) : 0;
    return values;
}

static void check_signs(struct fixture *f, struct sinogram_case c)
{
    const int64_t count = sinogram_case_values(&c), voxels = sinogram_case_voxels(&c);
    const float *forward = sinogram_case_forward(f, &c, sparse(f, voxels, 0.002));
    const float *back = sinogram_case_back(f, &c, sparse(f, count, 0.02));
    double least = NAN;

    assert_ok(f, vector_min(f->cpu, count, forward, &least, &f->err));
    assert_that(least == 0 && test_dot(forward, forward, count) > 0);
    assert_ok(f, vector_min(f->cpu, voxels, back, &least, &f->err));
    assert_that(least == 0 && test_dot(back, back, voxels) > 0);
}

static void sparse_positive_input_gives_no_negative_output(void **state)
{
    on_both_kinds(*state, check_signs);
}

static void check_zeros_and_nan(struct fixture *f, struct sinogram_case c)
{
    const int64_t count = sinogram_case_values(&c), voxels = sinogram_case_voxels(&c);
    float *values = test_host(f, count, sizeof *values);
    const float *back = sinogram_case_back(f, &c, values);

    assert_that(test_dot(back, back, voxels) == 0);
    values[count / 2] = NAN;
    back = sinogram_case_back(f, &c, values);
    assert_that(isnan(test_dot(back, back, voxels)));
    values[count / 2] = INFINITY;
    back = sinogram_case_back(f, &c, values);
    assert_false(isfinite(test_dot(back, back, voxels)));
}

static void zeros_give_zeros_and_a_nan_shows(void **state)
{
    on_both_kinds(*state, check_zeros_and_nan);
}

static void check_memory_and_adding(struct fixture *f, struct sinogram_case c)
{
    const int64_t voxels = sinogram_case_voxels(&c);
    const float *host = test_random(f, sinogram_case_values(&c), 2, 0, 1);
    const float *values = test_upload(f, host, sinogram_case_values(&c));
    const float *once = sinogram_case_back(f, &c, host);
    float *image = test_upload(f, once, voxels);
    struct sinogram_projector *projector = NULL;

    c.options.lines = &c.lines;
    backend_limit_memory(f->backend, 100 << 20);
    const int64_t available = backend_available_bytes(f->backend);
    assert_ok(f, sinogram_projector_create(f->backend, &c.options, &projector, &f->err));
    const int status = sinogram_projector_back(projector, c.views, values, image, &f->err);
    const int64_t used = available - backend_available_bytes(f->backend);
    sinogram_projector_destroy(projector);

    assert_ok(f, status || vector_scale(f->backend, voxels, image, 0.5f, &f->err));
    assert_int_equal(used, sinogram_projector_bytes(backend_info(f->backend), &c.options));
    assert_at_most(test_relative_l2(test_download(f, image, voxels), once, voxels), 1e-6);
}

static void back_projection_adds_and_takes_the_memory_predicted(void **state)
{
    struct sinogram_case c = sinogram_case_usual(*state);

    on_both_kinds(*state, check_memory_and_adding);
    c.options.plain_rays = true;
    check_memory_and_adding(*state, c);
}

/* Zeros that cost the CPU no memory until they are written. Skips the test on a small card. */
static float *vast_array(struct fixture *f, int64_t count)
{
    const size_t bytes = count * sizeof(float);
    void *memory = BACKEND_IS_CUDA(f->backend)
                       ? pool_alloc(&f->pool, count, sizeof(float), &f->err)
                       : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (!memory || memory == MAP_FAILED)
        skip();
    return memory;
}

static void a_count_in_the_last_of_over_four_billion_bins(void **state)
{
    struct fixture *f = *state;
    struct sinogram_case c = sinogram_case_usual(f);
    const int views = 276, bins = 415, planes = 1296, chords = views * bins;
    const int64_t voxels = sinogram_case_voxels(&c);
    struct sinogram_projector *projector = NULL;

    /* Only the last chord has any length. */
    c.lines = (struct sinogram_lines){views,
                                      bins,
                                      planes,
                                      test_host(f, chords, sizeof(float[4])),
                                      test_host(f, planes, sizeof(float[2])),
                                      0};
    c.lines.plane_mm[planes - 1][0] = c.lines.plane_mm[planes - 1][1] = 7;
    memcpy(c.lines.chord_mm[chords - 1], (float[]){20, 3, -730, 9}, sizeof(float[4]));
    c.options.tof = sinogram_case_tof(29, 169, 385);
    c.options.lines = &c.lines;
    c.views = (struct view_range){0, 1, views};

    const int64_t count = sinogram_case_values(&c);
    float *values = vast_array(f, count), *image = test_upload(f, test_host(f, voxels, 4), voxels);
    double sum = NAN;
    const bool failed = vector_fill(f->backend, 1, values + count - 1, 1, &f->err) ||
                        sinogram_projector_create(f->backend, &c.options, &projector, &f->err) ||
                        sinogram_projector_back(projector, c.views, values, image, &f->err) ||
                        vector_sum(f->backend, voxels, image, &sum, &f->err);
    sinogram_projector_destroy(projector);
    if (!BACKEND_IS_CUDA(f->backend))
        munmap(values, count * sizeof *values);
    assert_ok(f, failed);
    /* The bin is centred at x = 0, and the line ends 20 mm from there, keeping 78 % of its weight.
     */
    assert_that(count > UINT32_MAX);
    assert_near(sum, 0.78 * c.options.tof.bin_mm, 0.5);
}

BACKEND_SUITE(
    TEST(an_image_of_ones_gives_chord_lengths), TEST(lines_without_length_or_far_away_give_zero),
    TEST(tof_bins_sum_to_the_plain_projection), TEST(a_plate_peaks_in_its_tof_bin_on_every_plane),
    TEST(voxels_wider_than_tof_bins_stay_finite_and_adjoint), TEST(runs_repeat_bit_for_bit),
    TEST(data_of_any_scale_give_the_same_result), TEST(huge_values_do_not_drown_the_others),
    TEST(sparse_positive_input_gives_no_negative_output), TEST(zeros_give_zeros_and_a_nan_shows),
    TEST(back_projection_adds_and_takes_the_memory_predicted),
    TEST(a_count_in_the_last_of_over_four_billion_bins))
