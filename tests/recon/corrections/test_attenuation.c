#include "recon/corrections/attenuation.h"
#include "tests/support/corrections.h"
#include "tests/support/mmr.h"

static const struct scanner scanner = {
    .rings = 4, .crystals_per_ring = 60, .radius_mm = 200, .ring_pitch_mm = 15};

/* Along z. */
struct rod {
    float x_mm, y_mm, radius_mm, mu_per_cm;
};

/* The edge is spread over two voxels, so that diagonal steps resolve it. */
static struct mu_map map_of_rod(struct fixture *f, struct rod rod, struct grid grid)
{
    float *mu = test_host(f, grid_voxels(&grid), sizeof *mu);

    for (int64_t i = 0; i < grid_voxels(&grid); i++) {
        int voxel[3];

        grid_voxel(&grid, i, voxel);
        const float inside_mm =
            rod.radius_mm - hypotf(grid_position_mm(&grid, 0, voxel[0]) - rod.x_mm,
                                   grid_position_mm(&grid, 1, voxel[1]) - rod.y_mm);
        mu[i] = rod.mu_per_cm * fminf(fmaxf(inside_mm / grid.voxel_mm[0] / 2 + 0.5f, 0), 1);
    }
    return (struct mu_map){grid, mu};
}

/* NaN for a line that grazes the rod, where the voxels' blur changes the chord. */
static double depth_through(struct rod rod, struct event event)
{
    float a[3], b[3];

    scanner_crystal_mm(&scanner, event.crystal[0], a);
    scanner_crystal_mm(&scanner, event.crystal[1], b);
    const double dx = b[0] - a[0], dy = b[1] - a[1], across_mm = hypot(dx, dy);
    const double miss_mm = fabs(dx * (rod.y_mm - a[1]) - dy * (rod.x_mm - a[0])) / across_mm;
    if (fabs(miss_mm - rod.radius_mm) < 8)
        return NAN;
    return rod.mu_per_cm / 10 * 2 * sqrt(fmax(pow(rod.radius_mm, 2) - miss_mm * miss_mm, 0)) *
           hypot(across_mm, b[2] - a[2]) / across_mm;
}

static void maps_on_their_own_grids_give_analytic_chords(void **state)
{
    struct fixture *f = *state;
    const struct rod body = {20, -15, 70, 0.096f}, bed = {-40, 110, 25, 0.15f};
    const struct mu_map maps[] = {
        map_of_rod(f, body, (struct grid){{101, 95, 31}, {2, 2, 7}, {-80, -110, -105}}),
        map_of_rod(f, body, (struct grid){{11, 11, 3}, {2, 2, 7}, {0, 0, 500}}),
        map_of_rod(f, bed, (struct grid){{60, 57, 9}, {1, 1, 9}, {-70, 82, -36}}),
    };
    struct layout *layout = make_layout(f, scanner, (struct sinogram_binning){1, 3, 1, 35}, NULL);
    struct term *term = NULL;
    int64_t *lines, count, through_both = 0;
    const struct event *pairs = every_pair(f, layout, &lines, &count);

    assert_ok(f, attenuation_create(layout, maps, COUNT_OF(maps), &term, &f->err));
    const float *of_pair = values_of_events(f, term, pairs, count);
    const float *of_line = values_of_views(f, term, every_view(layout));
    for (int64_t i = 0; i < count; i++) {
        const double in_body = depth_through(body, pairs[i]), in_bed = depth_through(bed, pairs[i]);

        if (isnan(in_body + in_bed))
            continue;
        /* Half a millimetre of water. */
        assert_near(-logf(of_pair[i]), in_body + in_bed, 0.005);
        assert_near(-logf(of_line[lines[i]]), in_body + in_bed, 0.005);
        through_both += in_body > 0 && in_bed > 0;
    }
    assert_that(through_both > 100);
    term_destroy(term);
    layout_destroy(layout);
}

static struct mu_map read_nema_map(struct fixture *f)
{
    const float *file =
        (const float *)test_read_file(f, test_data_path(f, "mmr-nema-norm-mumap/mu_map.v"), NULL);
    struct grid grid = {.size = {57, 57, 127}, .voxel_mm = {13.0391f, 13.0391f, 2.03125f}};
    float *mu = test_host(f, grid_voxels(&grid), sizeof *mu);

    grid_centre(&grid);
    for (int i = 0; i < grid_voxels(&grid); i++)
        mu[grid_index(&grid, i % 57, i / 57 % 57, i / 57 / 57)] = file[i];
    return (struct mu_map){grid, mu};
}

static void a_measured_map_gives_the_factors_of_stir(void **state)
{
    struct fixture *f = *state;
    const struct mu_map map = read_nema_map(f);
    const struct scanner mmr = mmr_scanner();
    struct sinogram_shape shape;
    struct layout *layout = NULL;
    struct term *term = NULL;
    int count, checked = 0;

    assert_ok(f, sinogram_shape_from_binning(&mmr, &(struct sinogram_binning){11, 60, 1, 344},
                                             &shape, &f->err));
    assert_ok(f, layout_create(f->backend, &mmr, &shape, &(struct tof){0},
                               convention_of(LINES_STIR), &layout, &f->err));
    assert_ok(f, attenuation_create(layout, &map, 1, &term, &f->err));
    const struct reference_bin *rows =
        read_reference_bins(f, "stir-reference/mmr/acf_span11.csv", &shape, &count);
    const struct view_range views = {0, 10, 26};
    const float *factors = values_of_views(f, term, views);
    for (int n = 0; n < count; n++) {
        const int64_t index = bin_index(&layout->map, views, 1, rows[n].bin);

        /* STIR's rays stop at the bore, beyond which this map is not quite zero. */
        if (index >= 0)
            assert_near(factors[index] * rows[n].value, 1, 0.01);
        checked += index >= 0;
    }
    assert_that(checked >= 15);
    term_destroy(term);
    layout_destroy(layout);
}

static void no_matter_gives_ones_and_other_units_are_refused(void **state)
{
    struct fixture *f = *state;
    const struct grid grid = {{5, 5, 5}, {9, 9, 9}, {-18, -18, -18}};
    const struct mu_map empty = map_of_rod(f, (struct rod){0, 0, 15, 0}, grid);
    const struct mu_map scaled = map_of_rod(f, (struct rod){0, 0, 15, 960}, grid);
    struct layout *layout = make_layout(f, scanner, (struct sinogram_binning){3, 3, 2, 9}, NULL);
    const int64_t size = layout_lines(layout, every_view(layout));
    struct term *term = NULL;

    assert_refused(f, attenuation_create(layout, &scaled, 1, &term, &f->err), "1/cm");
    assert_ok(f, attenuation_create(layout, &empty, 1, &term, &f->err));
    assert_that(sum_of(values_of_views(f, term, every_view(layout)), size) == size);
    assert_that(*values_of_events(f, term, &(struct event){{0, 30}, 0}, 1) == 1);
    term_destroy(term);
    layout_destroy(layout);
}

static void ct_numbers_follow_the_published_lines(void **state)
{
    struct fixture *f = *state;
    const double kvp[] = {80, 90, 120, 140}, bone_per_cm[] = {0.1354, 0.1392, 0.1491, 0.1536};

    for (int n = 0; n < COUNT_OF(kvp); n++) {
        float values[] = {-3024, -1000, -500, 0, 1000};

        assert_ok(f, hounsfield_to_mu_per_cm(kvp[n], values, COUNT_OF(values), &f->err));
        assert_that(values[0] == 0 && values[1] == 0);
        assert_near(values[2], 0.048, 1e-7);
        assert_near(values[3], 0.096, 1e-7);
        assert_near(values[4], bone_per_cm[n], 1e-7);
    }
    assert_refused(f, hounsfield_to_mu_per_cm(70, NULL, 0, &f->err), "80 to 140 kVp");
}

BACKEND_SUITE(TEST(maps_on_their_own_grids_give_analytic_chords),
              TEST(a_measured_map_gives_the_factors_of_stir),
              TEST(no_matter_gives_ones_and_other_units_are_refused),
              TEST(ct_numbers_follow_the_published_lines))
