/* Photon pairs from a uniform cylinder are followed in 3D to the faces of a small, long scanner.
 * With no normalisation, its image must be flat, and at the level that the faces' area implies. */
#include "core/random.h"
#include "tests/support/study.h"

#include <stdio.h>

enum {
    RINGS = 10,
    AROUND = 64,
    CRYSTALS = RINGS * AROUND,
    DECAYS = 300000,
};

static const double apothem_mm = 60, ring_pitch_mm = 9;
static const double body_radius_mm = 48, body_half_mm = 45;

/* A cylinder is a polygon with a side for each crystal. */
static double pitch_mm(int sides)
{
    return 2 * apothem_mm * tan(M_PI / sides) * sides / AROUND;
}

static void place_crystal(int sides, int crystal, double mm[3])
{
    const int across = AROUND / sides, side = crystal % AROUND / across, ring = crystal / AROUND;
    const double angle_rad = 2 * M_PI * side / sides;
    const double along_mm = (crystal % across - (across - 1) / 2.0) * pitch_mm(sides);

    mm[0] = apothem_mm * sin(angle_rad) + along_mm * cos(angle_rad);
    mm[1] = -apothem_mm * cos(angle_rad) + along_mm * sin(angle_rad);
    mm[2] = (ring - (RINGS - 1) / 2.0) * ring_pitch_mm;
}

struct prism {
    int sides;
    double normal[AROUND][2];
};

/* Returns -1 if the photon leaves through an end. */
static int follow(const struct prism *prism, const double point[3], const double way[3])
{
    const int across = AROUND / prism->sides;
    double path_mm = INFINITY;
    int side = 0;

    for (int n = 0; n < prism->sides; n++) {
        const double *normal = prism->normal[n];
        const double speed = way[0] * normal[0] + way[1] * normal[1];
        const double gap_mm = apothem_mm - point[0] * normal[0] - point[1] * normal[1];

        if (speed > 0 && gap_mm < path_mm * speed) {
            path_mm = gap_mm / speed;
            side = n;
        }
    }

    const double along_mm = (point[1] + path_mm * way[1]) * prism->normal[side][0] -
                            (point[0] + path_mm * way[0]) * prism->normal[side][1];
    const double ring = floor((point[2] + path_mm * way[2]) / ring_pitch_mm + RINGS / 2.0);
    const int place = (int)(along_mm / pitch_mm(prism->sides) + across / 2.0);
    return ring >= 0 && ring < RINGS
               ? (int)ring * AROUND + side * across + min_int(place, across - 1)
               : -1;
}

/* Crystal 5 is dead. */
static double efficiency_of(int crystal)
{
    return crystal == 5 ? 0 : 0.6 + 0.4 * (crystal % AROUND) / AROUND;
}

/* The efficiencies, and the rule that a test states. */
static double chance_of(int sides, struct event event)
{
    double p[3], q[3];

    place_crystal(sides, event.crystal[0], p);
    place_crystal(sides, event.crystal[1], q);
    if (hypot(p[0] - q[0], p[1] - q[1]) < 70 || fabs(p[2] - q[2]) > 50)
        return 0;
    return efficiency_of(event.crystal[0]) * efficiency_of(event.crystal[1]);
}

static void write_events(struct fixture *f, int sides, bool is_ideal)
{
    struct event *events = test_host(f, DECAYS, sizeof *events);
    struct random random = random_stream(1, 0);
    struct prism prism = {.sides = sides};
    int64_t count = 0;

    for (int n = 0; n < sides; n++) {
        prism.normal[n][0] = sin(2 * M_PI * n / sides);
        prism.normal[n][1] = -cos(2 * M_PI * n / sides);
    }
    for (int decay = 0; decay < DECAYS; decay++) {
        const double radius_mm = body_radius_mm * sqrt(random_uniform(&random));
        const double place = 2 * M_PI * random_uniform(&random);
        const double point[3] = {radius_mm * cos(place), radius_mm * sin(place),
                                 body_half_mm * (2 * random_uniform(&random) - 1)};
        const double up = 2 * random_uniform(&random) - 1, flat = sqrt(1 - up * up);
        const double turn = 2 * M_PI * random_uniform(&random);
        const double way[3] = {flat * cos(turn), flat * sin(turn), up};
        const struct event event = {
            {follow(&prism, point, way), follow(&prism, point, (double[]){-way[0], -way[1], -up})},
            0};

        if (min_int(event.crystal[0], event.crystal[1]) >= 0 &&
            (is_ideal || random_uniform(&random) < chance_of(sides, event)))
            events[count++] = event;
    }
    test_write_events(f, "events.npy", events, count, false, NULL);
}

static void write_table(struct fixture *f, const char *name, double y_sign, double z_sign)
{
    FILE *file = fopen(test_scratch_path(f, name), "w");

    assert_that(file);
    for (int n = 0; n < CRYSTALS; n++) {
        double mm[3];

        place_crystal(8, n, mm);
        fprintf(file, "%.4f %.4f %.4f\n", mm[0], y_sign * mm[1], z_sign * mm[2]);
    }
    assert_int_equal(fclose(file), 0);
}

static struct volume reconstruct(struct fixture *f, const char *scanner, const char *options)
{
    test_write_text(f, "a.cfg",
                    test_format(f,
                                "scanner = { %s };\n"
                                "data = { prompts = \"events.npy\"; mode = \"listmode\"; };\n"
                                "image = { size = (13, 13, 10); voxel_mm = (8.5, 8.5, 9);\n"
                                "          fov_radius_mm = 56; };\n"
                                "recon = { iterations = 10; subsets = 1; };\n"
                                "output = { image = \"a.nii\"; };\n",
                                scanner));
    test_succeed(f, test_format(f, "run a.cfg --force %s", options));
    return test_volume(f, "a.nii");
}

/* The largest error of the means in the core and the rim, in the middle planes and further out.
 * Each has some thousands of events. The last voxel inside the edge, where MLEM overshoots, is left
 * out. */
static double worst_error(const struct volume *image, int sides)
{
    const double decays_per_mm3 =
        DECAYS / (M_PI * body_radius_mm * body_radius_mm * 2 * body_half_mm);
    const double expected =
        decays_per_mm3 * pow(pitch_mm(sides) * ring_pitch_mm / (2 * apothem_mm), 2) / (2 * M_PI);
    double sums[4] = {0}, voxels[4] = {0}, worst = 0;

    for (int i = 0; i < 13 * 13 * 10; i++) {
        const int x = i % 13 - 6, y = i / 13 % 13 - 6, z = i / (13 * 13);
        const double radius_mm = 8.5 * hypot(x, y), z_mm = 9 * fabs(z - 4.5);
        const int region = (radius_mm > 20) + 2 * (z_mm > 18);

        if (radius_mm < 35 && z_mm < 36) {
            sums[region] += image->values[i];
            voxels[region]++;
        }
    }
    for (int n = 0; n < 4; n++) {
        assert_that(isfinite(sums[n]));
        worst = fmax(worst, fabs(sums[n] / voxels[n] / expected - 1));
    }
    return worst;
}

static const double tolerance = 0.04;

static void a_long_cylinder_is_flat(void **state)
{
    struct fixture *f = *state;
    const char *rings = "rings = 10; crystals_per_ring = 64; radius_mm = 60; ring_pitch_mm = 9;";

    write_events(f, AROUND, true);

    const struct volume image = reconstruct(f, rings, "");
    const struct volume alike = reconstruct(f, rings, "--set corrections.solid_angle=false");
    assert_at_most(worst_error(&image, AROUND), tolerance);
    assert_at_most(4 * tolerance, worst_error(&alike, AROUND));
}

static void an_octagon_is_flat_as_blocks_as_a_sinogram_and_as_a_table(void **state)
{
    struct fixture *f = *state;
    const char *blocks = test_format(f,
                                     "shape = \"polygon\"; rings = 10; crystals_per_ring = 64; "
                                     "radius_mm = 60; ring_pitch_mm = 9; block_crystals = 8; "
                                     "crystal_pitch_mm = %.6f;",
                                     pitch_mm(8));

    write_events(f, 8, true);
    write_table(f, "own.txt", 1, 1);

    const struct volume images[] = {reconstruct(f, blocks, ""),
                                    reconstruct(f, blocks, "--set data.mode=sinogram"),
                                    reconstruct(f, "crystals = \"own.txt\";", "")};
    for (int n = 0; n < COUNT_OF(images); n++)
        assert_at_most(worst_error(&images[n], 8), tolerance);
}

static void a_table_takes_efficiencies_a_rule_and_a_frame(void **state)
{
    struct fixture *f = *state;
    const char *known = "efficiencies = \"efficiencies.txt\"; "
                        "coincidence = { min_distance_mm = 70; max_axial_mm = 50; };";
    FILE *file = fopen(test_scratch_path(f, "efficiencies.txt"), "w");

    assert_that(file);
    for (int n = 0; n < CRYSTALS; n++)
        fprintf(file, "%g\n", efficiency_of(n));
    assert_int_equal(fclose(file), 0);
    write_events(f, 8, false);
    write_table(f, "own.txt", 1, 1);
    write_table(f, "right-handed.txt", 1, -1);
    write_table(f, "castor.txt", -1, -1);

    const struct volume own =
        reconstruct(f, test_format(f, "crystals = \"own.txt\"; %s", known), "");
    assert_at_most(worst_error(&own, 8), tolerance);
    for (int n = 0; n < 2; n++) {
        const char *frame = n ? "castor" : "right-handed";
        const struct volume other = reconstruct(
            f, test_format(f, "crystals = \"%s.txt\"; frame = \"%s\"; %s", frame, frame, known),
            "");

        assert_at_most(test_relative_l2(other.values, own.values, volume_voxels(&own)), 1e-5);
    }
}

BACKEND_SUITE(TEST(a_long_cylinder_is_flat),
              TEST(an_octagon_is_flat_as_blocks_as_a_sinogram_and_as_a_table),
              TEST(a_table_takes_efficiencies_a_rule_and_a_frame))
