/* Events worked out here, with none of the projectors or their geometry, must come back where their
 * sources were in the patient. */
#include "core/random.h"
#include "tests/support/study.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    RINGS = 8,
    CRYSTALS = 128,
    TOF_BINS = 11,
    DECAYS = 100000, /* for each unit of strength */
};

static const double radius_mm = 150, pitch_mm = 8, bin_mm = 200 * 0.149896,
                    sigma_mm = 300 * 0.149896 / 2.3548;

/* Head first supine, the scanner's x, y and z are minus R, A and S. */
static const struct source {
    double ras_mm[3], strength;
} sources[] = {{{51, 22, 9}, 1}, {{-33, 47, -13}, 2}, {{-12, -58, 5}, 3}};

/* Returns -1 if the photon leaves through an end of the scanner. */
static int hit(const double point[3], const double direction[3], double *path_mm)
{
    const double along = point[0] * direction[0] + point[1] * direction[1];
    const double flat = direction[0] * direction[0] + direction[1] * direction[1];
    const double inside = radius_mm * radius_mm - point[0] * point[0] - point[1] * point[1];

    *path_mm = (sqrt(along * along + flat * inside) - along) / flat;

    const double angle =
        atan2(point[0] + *path_mm * direction[0], -point[1] - *path_mm * direction[1]);
    const long ring = lround((point[2] + *path_mm * direction[2]) / pitch_mm + (RINGS - 1) / 2.0);
    const long position = (lround(angle / (2 * M_PI) * CRYSTALS) + CRYSTALS) % CRYSTALS;
    return ring >= 0 && ring < RINGS ? (int)(ring * CRYSTALS + position) : -1;
}

static void write_events(struct fixture *f)
{
    struct event *events = test_host(f, 6L * DECAYS, sizeof *events);
    struct random random = random_stream(1, 0);
    int64_t count = 0;

    for (int decay = 0; decay < 6 * DECAYS; decay++) {
        const struct source *source = &sources[(decay % 6 > 0) + (decay % 6 > 2)];
        const double up = 2 * random_uniform(&random) - 1,
                     turn = 2 * M_PI * random_uniform(&random);
        const double out[3] = {sqrt(1 - up * up) * cos(turn), sqrt(1 - up * up) * sin(turn), up};
        double point[3], back[3], path_mm[2];

        for (int axis = 0; axis < 3; axis++) {
            point[axis] = -source->ras_mm[axis];
            back[axis] = -out[axis];
        }
        const int first = hit(point, out, &path_mm[0]), second = hit(point, back, &path_mm[1]);
        const long bin =
            lround(((path_mm[1] - path_mm[0]) / 2 + sigma_mm * random_normal(&random)) / bin_mm);
        if (first >= 0 && second >= 0 && labs(bin) <= TOF_BINS / 2)
            events[count++] = (struct event){{first, second}, (int)bin};
    }
    test_write_events(f, "events.npy", events, count, true, NULL);
}

/* Returns the activity within 20 mm of the source, whose centre must be within a third of a voxel.
 */
static double check_source(const struct volume *image, const struct source *source)
{
    double sum = 0, moment[3] = {0};

    for (int64_t i = 0; i < volume_voxels(image); i++) {
        const int64_t voxel[3] = {i % image->size[0], i / image->size[0] % image->size[1],
                                  i / image->size[0] / image->size[1]};
        double offset_mm[3];

        for (int axis = 0; axis < 3; axis++)
            offset_mm[axis] = image->affine[axis][axis] * (double)voxel[axis] +
                              image->affine[axis][3] - source->ras_mm[axis];
        if (hypot(hypot(offset_mm[0], offset_mm[1]), offset_mm[2]) > 20)
            continue;
        sum += image->values[i];
        for (int axis = 0; axis < 3; axis++)
            moment[axis] += image->values[i] * offset_mm[axis];
    }
    for (int axis = 0; axis < 3; axis++)
        assert_at_most(fabs(moment[axis] / sum), 4.0 / 3);
    return sum / source->strength;
}

static struct volume reconstruct(struct fixture *f, const char *scanner, const char *options)
{
    test_write_text(
        f, "a.cfg",
        test_format(f,
                    "scanner = { %s };\n"
                    "tof = { fwhm_ps = 300; bin_ps = 200; bins = 11; };\n"
                    "data = { prompts = \"events.npy\"; mode = \"listmode\"; };\n"
                    "image = { size = (45, 43, 15); voxel_mm = 4; fov_radius_mm = 85; };\n"
                    "corrections = { solid_angle = true; };\n"
                    "recon = { iterations = 3; subsets = 1; };\n"
                    "output = { image = \"out.nii\"; };\n",
                    scanner));
    test_succeed(f, test_format(f, "run a.cfg --force %s", options));

    const struct volume image = test_volume(f, "out.nii");
    const double first = check_source(&image, &sources[0]);
    /* With so few crystals, the lines sample the image unevenly. */
    for (int n = 1; n < COUNT_OF(sources); n++)
        assert_near(check_source(&image, &sources[n]) / first, 1, 0.1);
    return image;
}

static void rings_tables_and_histograms_agree_on_where_they_are(void **state)
{
    struct fixture *f = *state;
    const char *rings = "rings = 8; crystals_per_ring = 128; radius_mm = 150; ring_pitch_mm = 8;";
    FILE *table = fopen(test_scratch_path(f, "crystals.txt"), "w");

    assert_that(table);
    for (int ring = 0; ring < RINGS; ring++)
        for (int n = 0; n < CRYSTALS; n++)
            fprintf(table, "%.5f %.5f %.5f\n", radius_mm * sin(2 * M_PI * n / CRYSTALS),
                    -radius_mm * cos(2 * M_PI * n / CRYSTALS),
                    (ring - (RINGS - 1) / 2.0) * pitch_mm);
    assert_that(fclose(table) == 0);
    write_events(f);

    const struct volume listed = reconstruct(f, rings, "");
    const struct volume binned = reconstruct(f, rings, "--set data.mode=sinogram");
    const struct volume tabled = reconstruct(f, "crystals = \"crystals.txt\";", "");
    assert_at_most(test_relative_l2(binned.values, listed.values, volume_voxels(&listed)), 1e-3);
    assert_at_most(test_relative_l2(tabled.values, listed.values, volume_voxels(&listed)), 1e-3);
}

BACKEND_SUITE(TEST(rings_tables_and_histograms_agree_on_where_they_are))
