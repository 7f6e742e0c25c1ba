#include "tests/support/photon_scan.h"

#include "app/formats/siemens/petlink_writer.h"
#include "core/random.h"
#include "tests/support/rod.h"
#include "tests/support/study.h"

enum {
    RINGS = 8,
    CRYSTALS = 96,
    MOST_EVENTS_PER_MS = 1 << 14,
};

static const double ring_radius_mm = 150, pitch_mm = 8;
static const double rod_radius_mm = 50, rod_r_mm = 15, waist_s_mm = -40, water_per_mm = 0.0096;
/* No pair at a larger sine reaches both ends of the scanner's rings. */
static const double steepest = 0.25;

double photon_scan_calibration(void)
{
    const double face_mm2 = pitch_mm * 2 * M_PI * ring_radius_mm / CRYSTALS;

    return 1e3 * 2 * M_PI * pow(2 * ring_radius_mm / face_mm2, 2);
}

/* How far a ray goes from a point inside a cylinder along z, whose axis is at x. */
static double exit_mm(const double point[3], const double way[3], double x_mm, double radius_mm)
{
    const double x = point[0] - x_mm, y = point[1];
    const double along = x * way[0] + y * way[1], flat = 1 - way[2] * way[2];

    return (sqrt(along * along + flat * (radius_mm * radius_mm - x * x - y * y)) - along) / flat;
}

/* Lying supine, R and S are the scanner's x and z times this, apart from the bed's offset. */
static double sign_of(const struct photon_scan *scan)
{
    return patient_is_feet_first(scan->header.position) ? 1 : -1;
}

static double height_above_waist_mm(const struct photon_scan *scan, double z_mm)
{
    return sign_of(scan) * (z_mm + scan->offset_mm) - waist_s_mm;
}

/* Returns the crystal, or -1 if the photon is lost. */
static int follow(const struct photon_scan *scan, const double point[3], const double way[3],
                  struct random *random)
{
    const double path_mm = exit_mm(point, way, 0, ring_radius_mm);
    const long ring = lround((point[2] + path_mm * way[2]) / pitch_mm + (RINGS - 1) / 2.0);
    if (ring < 0 || ring >= RINGS)
        return -1;

    const double rod_mm = exit_mm(point, way, sign_of(scan) * rod_r_mm, rod_radius_mm);
    const double from = height_above_waist_mm(scan, point[2]),
                 to = height_above_waist_mm(scan, point[2] + rod_mm * way[2]);
    const double in_water = (fmax(from, 0) - fmax(to, 0)) / (from - to);
    if (random_uniform(random) > exp(-water_per_mm * rod_mm * in_water))
        return -1;

    const double angle = atan2(point[0] + path_mm * way[0], -point[1] - path_mm * way[1]);
    return (int)(ring * CRYSTALS + (lround(angle / (2 * M_PI) * CRYSTALS) + CRYSTALS) % CRYSTALS);
}

static bool draw_true(const struct photon_scan *scan, double most_bq_per_ml, struct random *random,
                      struct event *event)
{
    const double radius_mm = rod_radius_mm * sqrt(random_uniform(random));
    const double place = 2 * M_PI * random_uniform(random);
    const double point[3] = {sign_of(scan) * rod_r_mm + radius_mm * cos(place),
                             radius_mm * sin(place),
                             (random_uniform(random) - 0.5) * RINGS * pitch_mm};
    const double up = steepest * (2 * random_uniform(random) - 1), flat = sqrt(1 - up * up);
    const double turn = 2 * M_PI * random_uniform(random);
    const double out[3] = {flat * cos(turn), flat * sin(turn), up};
    const double bq_per_ml =
        height_above_waist_mm(scan, point[2]) > 0 ? scan->upper_bq_per_ml : scan->lower_bq_per_ml;

    if (random_uniform(random) * most_bq_per_ml > bq_per_ml)
        return false;
    event->crystal[0] = follow(scan, point, out, random);
    event->crystal[1] = follow(scan, point, (const double[]){-out[0], -out[1], -up}, random);
    return event->crystal[0] >= 0 && event->crystal[1] >= 0;
}

/* Any pair is drawn; the writer drops those that the sinogram does not hold. */
static int add_randoms(double mean, struct random *random, struct event *events, int count)
{
    const int end = count + (int)random_poisson(random, mean);

    assert_that(end <= MOST_EVENTS_PER_MS);
    for (; count < end; count++)
        for (int n = 0; n < 2; n++)
            events[count].crystal[n] = (int)(random_uniform(random) * RINGS * CRYSTALS);
    return count;
}

static void write_events(struct fixture *f, const struct photon_scan *scan,
                         struct petlink_writer *writer)
{
    const double most_bq_per_ml = fmax(scan->upper_bq_per_ml, scan->lower_bq_per_ml);
    const double ml = M_PI * rod_radius_mm * rod_radius_mm * RINGS * pitch_mm / 1e3;
    struct event *prompts = test_host(f, MOST_EVENTS_PER_MS, sizeof *prompts);
    struct event *delayeds = test_host(f, MOST_EVENTS_PER_MS, sizeof *delayeds);
    const int32_t *due_ms = test_host(f, MOST_EVENTS_PER_MS, sizeof *due_ms);
    struct random random = random_stream(1, (uint64_t)scan->start_s);

    for (int ms = 0; ms < lround(1e3 * scan->duration_s); ms++) {
        const double left = pow(0.5, (scan->start_s + (ms + 0.5) / 1e3) / scan->half_life_s);
        const int pairs = (int)random_poisson(&random, most_bq_per_ml * ml * left *
                                                           scan->positrons * steepest / 1e3);
        int count = 0;

        assert_that(pairs <= MOST_EVENTS_PER_MS);
        for (int n = 0; n < pairs; n++)
            count += draw_true(scan, most_bq_per_ml, &random, &prompts[count]);
        count = add_randoms(scan->randoms_per_s / 1e3, &random, prompts, count);

        const int delayed = add_randoms(scan->randoms_per_s / 1e3, &random, delayeds, 0);
        assert_ok(f, petlink_writer_append(writer, (struct timed_events){prompts, due_ms, count},
                                           (struct timed_events){delayeds, due_ms, delayed}, ms + 1,
                                           &f->err));
    }
}

void photon_scan_write(struct fixture *f, const char *name, const struct photon_scan *scan)
{
    const struct scanner scanner = {.name = "rod scanner",
                                    .rings = RINGS,
                                    .crystals_per_ring = CRYSTALS,
                                    .radius_mm = ring_radius_mm,
                                    .ring_pitch_mm = pitch_mm,
                                    .energy_window_kev = {430, 610},
                                    .energy_resolution = 0.14};
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);
    const struct sinogram_description description = {&scanner, shape, {0}, &scan->header};
    struct petlink_writer *writer = NULL;
    struct outputs outputs = {0};

    assert_ok(f, sinogram_shape_from_binning(
                     &scanner, &(struct sinogram_binning){1, RINGS - 1, 1, 41}, shape, &f->err));
    writer = petlink_writer_create(&outputs, test_format(f, "%s/%s.l.hdr", f->folder, name),
                                   &description, &f->pool, &f->err);
    assert_ok(f, writer ? 0 : -1);
    write_events(f, scan, writer);
    assert_ok(f, outputs_commit(&outputs, &f->err));
}

static void locate(const struct volume *volume, int64_t i, double ras_mm[3])
{
    for (int axis = 0; axis < 3; i /= volume->size[axis++])
        ras_mm[axis] =
            volume->affine[axis][axis] * (double)(i % volume->size[axis]) + volume->affine[axis][3];
}

void photon_scan_write_site(struct fixture *f)
{
    struct volume mu = {.size = {60, 60, 80},
                        .frames = 1,
                        .affine = {{2, 0, 0, rod_r_mm - 59}, {0, 2, 0, -59}, {0, 0, 4, -158}}};

    mu.values = test_host(f, volume_voxels(&mu), sizeof *mu.values);
    for (int64_t i = 0; i < volume_voxels(&mu); i++) {
        double ras_mm[3];

        locate(&mu, i, ras_mm);
        if (ras_mm[2] > waist_s_mm && hypot(ras_mm[0] - rod_r_mm, ras_mm[1]) < rod_radius_mm)
            mu.values[i] = (float)(10 * water_per_mm);
    }
    test_write_volume(f, "mu.nii", &mu);
    test_write_text(f, "site.cfg",
                    "data = { mu_map = \"mu.nii\"; mu_map_ends = \"air\"; };\n"
                    "corrections = { scatter = \"none\"; };\n"
                    "image = { size = (27, 27, 15); voxel_mm = (6, 6, 4); fov_radius_mm = 80; };\n"
                    "recon = { iterations = 4; subsets = 4; };\n"
                    "output = { image = \"out/a.nii\"; };\n");
}

double photon_scan_mean(const struct volume *image, int frame, double low_mm, double high_mm)
{
    const struct rod core = {
        {rod_r_mm, 0, (low_mm + high_mm) / 2}, 0.75 * rod_radius_mm, high_mm - low_mm};

    return test_rod_mean(image, frame, core);
}
