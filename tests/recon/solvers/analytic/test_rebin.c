#include "recon/model/stored_term.h"
#include "recon/solvers/analytic/rebin.h"
#include "tests/support/suite.h"

/* An off-centre cylinder whose activity rises along z, so that every axis can be told apart. */
#define CENTRE_X_MM 31.0
#define CENTRE_Y_MM (-17.0)
#define RADIUS_MM 45.0
#define SCALE 0.01
#define ADDITIVE 20.0
#define BACKGROUND 3.0

static double activity_at(double z_mm)
{
    return 7 + 0.05 * z_mm;
}

static double line_integral(const float *ends_mm, const float *z_mm)
{
    const double dx = ends_mm[2] - ends_mm[0], dy = ends_mm[3] - ends_mm[1], length = hypot(dx, dy);
    const double x = CENTRE_X_MM - ends_mm[0], y = CENTRE_Y_MM - ends_mm[1];
    const double aside = (x * dy - y * dx) / length, along = (x * dx + y * dy) / (length * length);
    const double inside = 2 * sqrt(fmax(RADIUS_MM * RADIUS_MM - aside * aside, 0));

    return activity_at(z_mm[0] + along * (z_mm[1] - z_mm[0])) * inside *
           hypot(1, (z_mm[1] - z_mm[0]) / length);
}

enum part {
    PART_PROMPTS,
    PART_FACTOR,
    PART_ADDITIVE,
    PART_BACKGROUND,
    PARTS,
};

struct source {
    struct sinogram_source source;
    const struct layout *layout;
    enum part part;
};

/* Efficiencies are uneven, and every chord that meets one crystal in 12 is dead. */
static int read_part(void *context, struct view_range views, float *values, struct error *err)
{
    const struct source *source = context;
    const struct sinogram_lines *lines = &source->layout->lines;
    const int bins = source->source.has_tof ? source->layout->tof.bins : 1;

    (void)err;
    for (int n = 0; n < views.count * lines->tangential_bins; n++) {
        const int view = views.first + n / lines->tangential_bins * views.stride;
        const int chord = view * lines->tangential_bins + n % lines->tangential_bins;
        int position[2];

        chord_positions(source->layout->shape.crystals_per_ring, lines->tangential_bins, view,
                        n % lines->tangential_bins, position);
        for (int i = 0; i < bins * lines->planes; i++) {
            const int plane = i % lines->planes, bin = i / lines->planes;
            const double factor =
                position[0] % 12 && position[1] % 12 ? 1 + (chord + plane) % 3 : 0;
            const double share = (bin + 1.0) / (bins * (bins + 1) / 2.0);
            const double integral = line_integral(lines->chord_mm[chord], lines->plane_mm[plane]);
            const double parts[PARTS] = {SCALE * factor * (share * integral + ADDITIVE / bins) +
                                             BACKGROUND / bins,
                                         factor, ADDITIVE, BACKGROUND};
            *values++ = (float)parts[source->part];
        }
    }
    return 0;
}

static float *reconstruct(struct fixture *f, const struct layout *layout, int max_ring_difference,
                          struct ct_problem *problem)
{
    const struct rebin_options options = {1, max_ring_difference, {0}};
    float *image = test_host(f, grid_voxels(&problem->grid), sizeof *image);
    struct source sources[PARTS];
    struct term *terms[PARTS];
    double counts = 0;

    for (enum part part = 0; part < PARTS; part++) {
        const bool has_tof = part == PART_PROMPTS && layout->tof.bins > 0;
        sources[part] = (struct source){{.shape = &layout->shape,
                                         .has_tof = has_tof,
                                         .read = read_part,
                                         .context = &sources[part]},
                                        layout,
                                        part};
        assert_ok(f, sinogram_term_create(layout, &sources[part].source, (struct stored_meaning){0},
                                          &terms[part], &f->err));
    }
    const struct model model = {terms[PART_FACTOR], terms[PART_ADDITIVE], terms[PART_BACKGROUND],
                                SCALE, false};
    assert_ok(f, rebin_sinogram(terms[PART_PROMPTS], &model, &options, &f->pool, problem, &counts,
                                &f->err));
    assert_ok(f, fbp_reconstruct(f->backend, problem,
                                 &(struct fbp_options){.ramp = {RAMP_PLAIN, 1}}, image, &f->err));
    for (enum part part = 0; part < PARTS; part++)
        term_destroy(terms[part]);
    return image;
}

static void check_slice(const struct grid *grid, const float *image, int z)
{
    double inner = 0, inner_voxels = 0, whole = 0, moment[2] = {0};

    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++) {
            const double from[2] = {grid_position_mm(grid, 0, x) - CENTRE_X_MM,
                                    grid_position_mm(grid, 1, y) - CENTRE_Y_MM};
            const double value = image[grid_index(grid, x, y, z)], radius = hypot(from[0], from[1]);

            inner += radius < RADIUS_MM - 10 ? value : 0;
            inner_voxels += radius < RADIUS_MM - 10;
            whole += radius < RADIUS_MM + 10 ? value : 0;
            for (int k = 0; k < 2 && radius < RADIUS_MM + 10; k++)
                moment[k] += value * from[k];
        }
    /* Bridging a gap at the cylinder's edge loses a little. */
    assert_near(inner / inner_voxels / activity_at(grid_position_mm(grid, 2, z)), 1, 0.01);
    assert_at_most(hypot(moment[0], moment[1]) / whole, 0.1);
}

static void check_scanner(struct fixture *f, const struct scanner *scanner,
                          struct sinogram_binning binning, struct tof tof, int max_ring_difference)
{
    struct ct_problem problem = {.grid = {{61, 57, 9}, {3, 2.9f, 7}, {-85, -80, -26}}};
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);
    struct layout *layout = NULL;

    assert_ok(f, sinogram_shape_from_binning(scanner, &binning, shape, &f->err));
    assert_ok(f, layout_create(f->backend, scanner, shape, &tof, convention_of(LINES_PHYSICAL),
                               &layout, &f->err));
    const float *image = reconstruct(f, layout, max_ring_difference, &problem);
    for (int z = 0; z < problem.grid.size[2]; z++)
        check_slice(&problem.grid, image, z);
    layout_destroy(layout);
}

/* So small and long that the arc and the slant of its lines would each be an error of 2 % or more.
 */
static const struct scanner cylinder = {.shape = SCANNER_CYLINDER,
                                        .rings = 9,
                                        .crystals_per_ring = 168,
                                        .radius_mm = 110,
                                        .ring_pitch_mm = 10,
                                        .view_offset_deg = 11};

static void a_cylinder_has_its_value_and_place(void **state)
{
    check_scanner(*state, &cylinder, (struct sinogram_binning){1, 8, 1, 120}, (struct tof){0}, 8);
}

static void direct_planes_alone_fill_every_slice(void **state)
{
    check_scanner(*state, &cylinder, (struct sinogram_binning){1, 8, 1, 120}, (struct tof){0}, 0);
}

static void compressed_tof_data_of_a_polygon_are_summed(void **state)
{
    struct scanner polygon = cylinder;

    polygon.shape = SCANNER_POLYGON;
    polygon.block_crystals = 12;
    polygon.crystal_pitch_mm = 4;
    check_scanner(*state, &polygon, (struct sinogram_binning){3, 7, 2, 121},
                  (struct tof){.bins = 3, .bin_mm = 80, .sigma_mm = 30, .sigmas = 3}, 7);
}

BACKEND_SUITE(TEST(a_cylinder_has_its_value_and_place), TEST(direct_planes_alone_fill_every_slice),
              TEST(compressed_tof_data_of_a_polygon_are_summed))
