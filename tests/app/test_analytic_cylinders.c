/* Bq/mL from counts that are worked out here: exact chords through cylinders of water, and decay by
 * Simpson's rule. Neither `simulate` nor a projector nor the table of isotopes has a part in them.
 * The scanner's sensitivity is known only to this file; the program gets it from one cylinder, and
 * must then measure another. */
#include "app/formats/interfile/sinogram_writer.h"
#include "core/random.h"
#include "tests/support/rod.h"
#include "tests/support/study.h"

enum {
    RINGS = 3,
    CRYSTALS = 192,
    BINS = 101,
    MAP_SIDE = 220, /* voxels of 1 mm */
};

static const struct scanner scanner = {.name = "analytic",
                                       .rings = RINGS,
                                       .crystals_per_ring = CRYSTALS,
                                       .radius_mm = 170,
                                       .ring_pitch_mm = 8};
static const double water_per_mm = 0.0096;
/* Counts in a line, for each mm of it and each positron in a mL. */
static const double sensitivity = 2.5e-7;

/* Each is longer than the scanner. Head first supine, the scanner's x and y are minus R and A. */
static const struct cylinder {
    double r_mm, a_mm, radius_mm, bq_per_ml;
    const char *isotope;
    double half_life_s, positrons;
} standard = {0, 0, 100, 7000, "F-18", 6586.2, 0.9686},
  unknown = {21, -13, 70, 43000, "C-11", 1221.8, 0.9975};

static double decays_per_ml(const struct cylinder *c, double start_s, double duration_s)
{
    const int steps = 1000;
    double sum = 0;

    for (int n = 0; n <= steps; n++)
        sum += (n % steps == 0 ? 1 : 2 + 2 * (n % 2)) *
               pow(0.5, (start_s + duration_s * n / steps) / c->half_life_s);
    return c->bq_per_ml * sum * duration_s / (3 * steps);
}

static double counts_per_decay_per_ml(const struct cylinder *c, int first, int second)
{
    double r_mm[2], a_mm[2];

    for (int end = 0; end < 2; end++) {
        const double angle = 2 * M_PI * ((end ? second : first) % CRYSTALS) / CRYSTALS;

        r_mm[end] = -scanner.radius_mm * sin(angle) - c->r_mm;
        a_mm[end] = scanner.radius_mm * cos(angle) - c->a_mm;
    }

    const int rings_apart = first / CRYSTALS - second / CRYSTALS;
    const double flat_mm = hypot(r_mm[1] - r_mm[0], a_mm[1] - a_mm[0]);
    const double miss_mm = (r_mm[0] * a_mm[1] - r_mm[1] * a_mm[0]) / flat_mm;
    const double chord_mm = 2 * sqrt(fmax(0, c->radius_mm * c->radius_mm - miss_mm * miss_mm)) *
                            hypot(1, rings_apart * scanner.ring_pitch_mm / flat_mm);
    return sensitivity * c->positrons * chord_mm * exp(-water_per_mm * chord_mm);
}

static void write_map(struct fixture *f, const struct cylinder *c)
{
    const double corner_mm = -(MAP_SIDE - 1) / 2.0;
    struct volume map = {.size = {MAP_SIDE, MAP_SIDE, 5},
                         .frames = 1,
                         .affine = {{1, 0, 0, corner_mm}, {0, 1, 0, corner_mm}, {0, 0, 8, -16}}};

    map.values = test_host(f, volume_voxels(&map), sizeof *map.values);
    for (int i = 0; i < volume_voxels(&map); i++) {
        const int column = i % MAP_SIDE, row = i / MAP_SIDE % MAP_SIDE;
        const double depth_mm =
            c->radius_mm - hypot(corner_mm + column - c->r_mm, corner_mm + row - c->a_mm);

        map.values[i] = (float)(10 * water_per_mm * fmin(fmax(depth_mm + 0.5, 0), 1));
    }
    test_write_volume(f, "mu.nii", &map);
}

/* Without noise. */
static void write_sinogram(struct fixture *f, const struct cylinder *c, double start_s,
                           double duration_s)
{
    struct sinogram_shape shape;
    const struct acquisition header = {.start_s = start_s, .duration_s = duration_s};
    const struct sinogram_description description = {&scanner, &shape, {0}, &header};
    const double decays = decays_per_ml(c, start_s, duration_s);
    struct sinogram_writer *writer = NULL;
    struct outputs outputs = {0};

    assert_ok(f, sinogram_shape_from_binning(
                     &scanner, &(struct sinogram_binning){1, RINGS - 1, 1, BINS}, &shape, &f->err));

    float *counts = test_host(f, sinogram_shape_lines(&shape), sizeof *counts);
    for (int chord = 0; chord < shape.views * BINS; chord++)
        for (int rings = 0; rings < RINGS * RINGS; rings++) {
            const int first = rings / RINGS, second = rings % RINGS;
            int position[2];

            chord_positions(CRYSTALS, BINS, chord / BINS, chord % BINS, position);
            counts[chord * shape.planes + sinogram_shape_plane(&shape, first, second)] =
                (float)(decays * counts_per_decay_per_ml(c, first * CRYSTALS + position[0],
                                                         second * CRYSTALS + position[1]));
        }
    writer = sinogram_writer_create(&outputs, test_scratch_path(f, "prompts.hs"), &description,
                                    &f->pool, &f->err);
    assert_ok(f, writer ? 0 : -1);
    assert_ok(f, sinogram_writer_put_views(writer, (struct view_range){0, 1, shape.views}, counts,
                                           &f->err));
    assert_ok(f, outputs_commit(&outputs, &f->err));
}

/* Every atom has an exponential life, and the events are in no order of time. */
static void write_events(struct fixture *f, const struct cylinder *c, double duration_s)
{
    const int64_t capacity = 4000000;
    const double life_s = c->half_life_s / log(2), atoms_per_ml = c->bq_per_ml * life_s;
    struct event *events = test_host(f, capacity, sizeof *events);
    int32_t *times_ms = test_host(f, capacity, sizeof *times_ms);
    struct random random = random_stream(1, 0);
    int64_t count = 0;

    for (int first = 0; first < RINGS * CRYSTALS; first++)
        for (int second = 0; second < first; second++) {
            if ((first - second) % CRYSTALS == 0)
                continue;

            const double mean = atoms_per_ml * counts_per_decay_per_ml(c, first, second);
            for (int left = (int)random_poisson(&random, mean); left > 0; left--) {
                const double time_s = -life_s * log(random_uniform(&random));

                assert_that(count < capacity);
                events[count] = (struct event){{first, second}, 0};
                times_ms[count] = (int32_t)(1e3 * time_s);
                count += time_s < duration_s;
            }
        }
    test_write_events(f, "events.npy", events, count, true, times_ms);
}

static struct volume reconstruct(struct fixture *f, const struct cylinder *c, const char *options)
{
    write_map(f, c);
    test_write_text(
        f, "a.cfg",
        "scanner = { rings = 3; crystals_per_ring = 192; radius_mm = 170; ring_pitch_mm = 8; };\n"
        "data = { prompts = \"prompts.hs\"; mu_map = \"mu.nii\"; };\n"
        "image = { size = (56, 56, 5); voxel_mm = 4; fov_radius_mm = 110; };\n"
        "recon = { iterations = 4; subsets = 12; };\n"
        "output = { image = \"out.nii\"; };\n");
    test_succeed(
        f, test_format(f, "run a.cfg --force --set study.isotope=%s %s", c->isotope, options));
    return test_volume(f, "out.nii");
}

/* Returns the option that applies the factor. */
static const char *calibrate(struct fixture *f)
{
    write_sinogram(f, &standard, 900, 1800);
    reconstruct(f, &standard,
                test_format(f, "--set corrections.cylinder.bq_per_ml=%g", standard.bq_per_ml));

    const double factor = test_sidecar_number(f, "out.json", "DerivedCalibration");
    assert_near(factor * sensitivity, 1, 0.01);
    return test_format(f, "--set corrections.calibration=%.9g", factor);
}

static double recovery(const struct volume *image, int frame)
{
    const struct rod inside = {{unknown.r_mm, unknown.a_mm, 0}, 0.8 * unknown.radius_mm, 100};

    return test_rod_mean(image, frame, inside) / unknown.bq_per_ml;
}

static void another_cylinder_is_measured_at_any_voxel_size(void **state)
{
    struct fixture *f = *state;
    const char *calibration = calibrate(f);
    const char *const grids[] = {"", "--set image.size=112,112,9 --set image.voxel_mm=2"};
    const double frames_s[][2] = {{0, 600}, {3000, 60}};

    for (int frame = 0; frame < COUNT_OF(frames_s); frame++) {
        write_sinogram(f, &unknown, frames_s[frame][0], frames_s[frame][1]);
        for (int n = 0; n < COUNT_OF(grids); n++) {
            const struct volume image =
                reconstruct(f, &unknown, test_format(f, "%s %s", calibration, grids[n]));

            assert_near(recovery(&image, 0), 1, 0.02);
        }
    }
}

/* The activity at the middle of the long frame would be 1.9 % too low for its mean. */
static void a_millisecond_and_twenty_minutes_agree_after_an_hour(void **state)
{
    struct fixture *f = *state;
    const char *calibration = calibrate(f);

    write_sinogram(f, &unknown, 3600, 0.001);
    const struct volume instant = reconstruct(f, &unknown, calibration);
    write_sinogram(f, &unknown, 3600, 1200);
    const struct volume lasting = reconstruct(f, &unknown, calibration);

    assert_near(recovery(&lasting, 0), 1, 0.02);
    /* The half-lives differ in their fifth digit. */
    assert_near(recovery(&instant, 0) / recovery(&lasting, 0), 1, 1e-4);
    assert_near(test_sidecar_value(f, "out.json", "DecayCorrectionFactor") *
                    decays_per_ml(&unknown, 3600, 1200) / (1200 * unknown.bq_per_ml),
                1, 2e-4);
    assert_near(test_sidecar_value(f, "out.json", "ImageDecayCorrectionTime"), 0, 0);

    const struct volume later = reconstruct(
        f, &unknown, test_format(f, "%s --set corrections.decay_time_s=1221.8", calibration));
    assert_near(recovery(&later, 0) / recovery(&lasting, 0), 0.5, 1e-4);
    assert_near(test_sidecar_value(f, "out.json", "ImageDecayCorrectionTime"), 1221.8, 0);
}

static void check_flat_curve(struct fixture *f, const char *mode)
{
    const char *calibration = calibrate(f);
    struct cylinder weak = unknown;

    weak.bq_per_ml /= 25;
    write_events(f, &weak, 2400);

    const struct volume image =
        reconstruct(f, &weak,
                    test_format(f,
                                "%s --set data.prompts=events.npy --set data.mode=%s "
                                "--set frames.durations_s=300,1500,600",
                                calibration, mode));
    for (int frame = 0; frame < 3; frame++)
        assert_near(25 * recovery(&image, frame), 1, 0.02);
}

static void decaying_atoms_give_a_flat_curve_as_sinograms(void **state)
{
    check_flat_curve(*state, "sinogram");
}

static void decaying_atoms_give_a_flat_curve_in_list_mode(void **state)
{
    check_flat_curve(*state, "listmode --set recon.iterations=2");
}

BACKEND_SUITE(TEST(another_cylinder_is_measured_at_any_voxel_size),
              TEST(a_millisecond_and_twenty_minutes_agree_after_an_hour),
              TEST(decaying_atoms_give_a_flat_curve_as_sinograms),
              TEST(decaying_atoms_give_a_flat_curve_in_list_mode))
