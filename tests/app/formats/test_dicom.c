/* DICOM series as volumes. The right values of the scanners' files come with the test data. */
#include "app/formats/dicom/series.h"
#include "core/random.h"
#include "tests/support/dicom.h"
#include "tests/support/study.h"

#include <jansson.h>
#include <string.h>

static const char *sample(struct fixture *f, const char *name)
{
    return test_data_path(f, test_format(f, "dicom/%s", name));
}

static void refuse(struct fixture *f, const char *path, const char *cause)
{
    assert_refused(f, volume_read(path, &(struct volume){0}, &f->err), cause);
}

static void assert_at(const struct volume *volume, const int index[3], const double lps_mm[3])
{
    for (int row = 0; row < 3; row++) {
        const double *m = volume->affine[row];

        assert_near(m[0] * index[0] + m[1] * index[1] + m[2] * index[2] + m[3],
                    row < 2 ? -lps_mm[row] : lps_mm[row], 1e-3);
    }
}

static double disc_mean(const struct volume *volume, int slice, double column, double row,
                        double radius_mm)
{
    const int columns = volume->size[0], count = columns * volume->size[1];
    double sum = 0, pixels = 0;

    for (int i = 0; i < count; i++) {
        const int x = i % columns, y = i / columns;

        if (hypot(x - column, y - row) * volume_voxel_mm(volume, 0) <= radius_mm) {
            sum += volume->values[slice * count + i];
            pixels++;
        }
    }
    return sum / pixels;
}

static double info_number(struct fixture *f, const char *path, const char *name)
{
    const struct program_result result = test_program(f, "info --json '%s'", path);
    json_t *document = json_loads(result.out, 0, NULL);
    const json_t *number = json_object_get(json_object_get(document, "numbers"), name);
    const double value = json_is_number(number) ? json_number_value(number) : NAN;

    json_decref(document);
    assert_int_equal(result.status, 0);
    return value;
}

static void a_tilted_ct_is_a_sheared_volume(void **state)
{
    struct fixture *f = *state;
    const char *path = sample(f, "ct-philips-tilt");
    const struct volume ct = test_volume(f, path);
    float low = 0, high = 0;

    assert_that(ct.size[0] == 512 && ct.size[1] == 512 && ct.size[2] == 4 && ct.frames == 1);
    assert_at(&ct, (int[]){511, 511, 1}, (double[]){123.018, 218.137, 729.124});
    assert_at(&ct, (int[]){511, 511, 3}, (double[]){123.018, 218.137, 734.124});
    for (int i = 512 * 512; i < 2 * 512 * 512; i++) {
        low = fminf(low, ct.values[i]);
        high = fmaxf(high, ct.values[i]);
    }
    assert_that(low == -1024 && high == 773);
    assert_near(info_number(f, path, "tilt_deg"), 18.5, 0.01);
    assert_that(info_number(f, path, "kvp") == 120);
}

static void siemens_ct_and_pet_have_their_units(void **state)
{
    /* Column, row and the mean HU within 3 mm, by pydicom. */
    static const double inserts[][3] = {
        {258, 455, -990.94}, {358, 428, -178.24}, {457, 255, -91.02}, {358, 84, -34.02},
        {158, 84, 125.58},   {58, 255, 338.39},   {158, 428, 919.49}};
    struct fixture *f = *state;
    const struct volume ct = test_volume(f, sample(f, "ct-siemens-catphan"));
    const struct volume cylinder = test_volume(f, sample(f, "pet-mct-cylinder/PT_PETWB_035.dcm"));
    const struct volume nema = test_volume(f, sample(f, "pet-mct-nema"));
    float largest = 0;

    assert_near(volume_voxel_mm(&ct, 2), 4.8, 1e-6);
    for (int n = 0; n < COUNT_OF(inserts); n++)
        assert_near(disc_mean(&ct, 1, inserts[n][0], inserts[n][1], 3), inserts[n][2], 0.006);
    assert_near(disc_mean(&cylinder, 0, 100, 100, 70), 11703.9, 0.06);
    for (int i = 400 * 400; i < 2 * 400 * 400; i++)
        largest = fmaxf(largest, nema.values[i]);
    assert_near(largest, 21250, 0.51);
}

static void every_encoding_gives_the_same_numbers(void **state)
{
    static const char *const names[] = {"ct-jpeg-2000", "ct-jpeg-lossless", "ct-jpeg-ls",
                                        "ct-rle",       "mr-big-endian",    "mr-deflated",
                                        "mr-implicit",  "mr-no-preamble"};
    struct fixture *f = *state;
    const char *const originals[] = {sample(f, "ct-philips-tilt/I270"),
                                     sample(f, "mr-phantoms/philips-two-echoes/029.dcm")};

    assert_that(info_number(f, originals[0], "stored_sum") == 40150262);
    assert_that(info_number(f, originals[1], "stored_sum") == 3403635);
    for (int n = 0; n < COUNT_OF(names); n++) {
        const struct volume original = test_volume(f, originals[n / 4]);
        const struct volume copy =
            test_volume(f, sample(f, test_format(f, "transfer-syntaxes/%s.dcm", names[n])));

        assert_memory_equal(copy.size, original.size, sizeof copy.size);
        assert_memory_equal(copy.affine, original.affine, sizeof copy.affine);
        assert_memory_equal(copy.values, original.values,
                            (size_t)volume_voxels(&copy) * sizeof(float));
    }
}

static void an_enhanced_file_is_a_volume(void **state)
{
    struct fixture *f = *state;
    const char *path = sample(f, "mr-phantoms/enhanced-siemens.dcm");
    const struct volume mr = test_volume(f, path);

    assert_that(mr.size[0] == 64 && mr.size[1] == 64 && mr.size[2] == 6);
    assert_at(&mr, (int[]){0, 0, 0}, (double[]){-109.79, -58.4773, -5.40356});
    assert_that(info_number(f, path, "stored_sum") == 2516181);
}

static void what_is_no_volume_is_named(void **state)
{
    struct fixture *f = *state;
    const char *two_volumes = sample(f, "mr-phantoms/enhanced-philips.dcm");

    refuse(f, sample(f, "pet-mct-cylinder"),
           "PT_PETWB_010.dcm and PT_PETWB_034.dcm are 72 mm apart");
    refuse(f, sample(f, "mr-phantoms/ge-three-planes"), "mixed orientations");
    refuse(f, sample(f, "mr-phantoms/philips-two-echoes"), "(0018,0081)");
    refuse(f, two_volumes, "several volumes");
    assert_contains(test_program(f, "info '%s'", two_volumes).out, "319717753");
    refuse(f, sample(f, "transfer-syntaxes"), "several series");
    refuse(f, sample(f, "siemens-containers"), "name the file itself");
    refuse(f, sample(f, ""), "such as");
}

static struct volume random_volume(struct fixture *f, uint64_t seed)
{
    struct random random = {seed};
    const double a = 6 * random_uniform(&random), b = 6 * random_uniform(&random);
    const double row[3] = {cos(a), sin(a), 0};
    const double column[3] = {-sin(a) * cos(b), cos(a) * cos(b), sin(b)};
    const double normal[3] = {sin(a) * sin(b), -cos(a) * sin(b), cos(b)};
    struct volume volume = {.size = {7, 5, 4}, .frames = 1};

    for (int axis = 0; axis < 3; axis++) {
        volume.affine[axis][0] = 1.5 * row[axis];
        volume.affine[axis][1] = 2.5 * column[axis];
        volume.affine[axis][2] = 3 * normal[axis] + 0.7 * column[axis];
        volume.affine[axis][3] = 400 * random_uniform(&random) - 200;
    }
    volume.values = test_random(f, volume_voxels(&volume), seed, -1000, 1000);
    return volume;
}

static void any_orientation_and_scale_reads_back(void **state)
{
    struct fixture *f = *state;

    for (int seed = 1; seed <= 8; seed++) {
        const struct volume volume = random_volume(f, (uint64_t)seed);

        test_write_series(f, "s", &volume,
                          ELEMENTS({TAG_MODALITY, "MR"}, {TAG_SLOPE, "2"}, {TAG_INTERCEPT, "-5"}));
        const struct volume read = test_volume(f, "s");
        assert_memory_equal(read.size, volume.size, sizeof read.size);
        for (int n = 0; n < 12; n++)
            assert_near(read.affine[n / 4][n % 4], volume.affine[n / 4][n % 4], 1e-5);
        for (int64_t i = 0; i < volume_voxels(&read); i++)
            assert_that(read.values[i] == 2 * rintf(volume.values[i]) - 5);
    }
}

static void padding_overlays_and_mu_maps_get_their_values(void **state)
{
    struct fixture *f = *state;
    struct volume volume = random_volume(f, 1);

    volume.values[0] = -3024;
    volume.values[1] = 0x5000 + 960;
    test_write_series(f, "ct", &volume, NULL);
    assert_that(test_volume(f, "ct").values[0] == -1024);
    test_write_series(f, "umap", &volume,
                      ELEMENTS({TAG_MODALITY, "MR"}, {TAG_BITS_STORED, "12"}, {TAG_HIGH_BIT, "11"},
                               {TAG_IMAGE_TYPE, "DERIVED\\PRIMARY\\MRPET_UMAP3D"}));
    assert_near(test_volume(f, "umap").values[1], 0.096, 1e-7);
}

static void a_folder_may_hold_other_files_but_no_other_slices(void **state)
{
    struct fixture *f = *state;
    const struct volume volume = random_volume(f, 1), turned = random_volume(f, 2);
    const char *folder = test_scratch_path(f, "s");

    test_write_series(f, "s", &volume, NULL);
    test_write_text(f, "s/notes.txt", "a note");
    test_write_text(f, "s/._I50.dcm", "what a Mac leaves");
    test_write_slice(f, "s/scout", &turned, 0,
                     ELEMENTS({TAG_IMAGE_TYPE, "ORIGINAL\\PRIMARY\\LOCALIZER"}));
    assert_int_equal(test_volume(f, folder).size[2], 4);

    test_write_slice(f, "s/x", &volume, 2, NULL);
    refuse(f, folder, "repeated position");
    test_write_slice(f, "s/x", &volume, 2,
                     ELEMENTS({TAG_SERIES_UID, "2.25.9"}, {TAG_SERIES_NUMBER, "9"}));
    refuse(f, folder, "number 9 (CT, 1 slice, such as x)");
    test_write_slice(f, "s/x", &volume, 2, ELEMENTS({TAG_PIXEL_SPACING, "1\\1"}));
    refuse(f, folder, "different sizes");
    test_write_slice(f, "s/x", &volume, 2, ELEMENTS({TAG_IMAGE_POSITION, ""}));
    refuse(f, folder, "(0020,0032)");
    test_write_slice(f, "s/x", &volume, 2, ELEMENTS({TAG_IMAGE_TYPE, "ORIGINAL\\MOSAIC"}));
    refuse(f, folder, "mosaic");
    test_write_slice(f, "s/x", &volume, 2, ELEMENTS({TAG_ROWS, "6"}));
    refuse(f, folder, "70 bytes of pixels");
    test_write_slice(f, "s/x", &volume, 2, ELEMENTS({TAG_SLOPE, "1,5"}));
    refuse(f, folder, "(0028,1053)");
}

static void a_file_that_is_cut_anywhere_is_refused(void **state)
{
    static const char *const names[] = {"ct-philips-tilt/I270",
                                        "transfer-syntaxes/ct-jpeg-2000.dcm",
                                        "transfer-syntaxes/ct-jpeg-ls.dcm",
                                        "transfer-syntaxes/ct-rle.dcm",
                                        "transfer-syntaxes/ct-jpeg-lossless.dcm",
                                        "transfer-syntaxes/mr-deflated.dcm",
                                        "mr-phantoms/enhanced-siemens.dcm"};
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(names); n++) {
        size_t size = 0;
        const char *bytes = test_read_file(f, sample(f, names[n]), &size);

        for (size_t kept = size - 20; kept > 100; kept = kept * 3 / 4)
            refuse(f, test_write_file(f, "cut.dcm", bytes, kept), "truncated");
    }
}

static void formats_that_are_not_read_are_named(void **state)
{
    struct fixture *f = *state;

    refuse(f, test_write_file(f, "a.l", "root\0\0\xF4\x24", 8), "petrecon-convert gate");
    refuse(f, test_write_file(f, "LIST0000", "\x89HDF\r\n\x1A\n", 8), "GE's raw files");
    assert_int_equal(test_program(f, "info --json LIST0000").status, 2);
}

static void info_gives_json_of_the_build(void **state)
{
    json_t *document = json_loads(test_program(*state, "info --json").out, 0, NULL);
    const size_t scanners = json_array_size(json_object_get(document, "scanners"));

    json_decref(document);
    assert_that(scanners >= 10);
}

SUITE(TEST(a_tilted_ct_is_a_sheared_volume), TEST(siemens_ct_and_pet_have_their_units),
      TEST(every_encoding_gives_the_same_numbers), TEST(an_enhanced_file_is_a_volume),
      TEST(what_is_no_volume_is_named), TEST(any_orientation_and_scale_reads_back),
      TEST(padding_overlays_and_mu_maps_get_their_values),
      TEST(a_folder_may_hold_other_files_but_no_other_slices),
      TEST(a_file_that_is_cut_anywhere_is_refused), TEST(formats_that_are_not_read_are_named),
      TEST(info_gives_json_of_the_build))
