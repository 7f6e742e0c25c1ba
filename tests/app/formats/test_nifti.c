#include "app/formats/nifti/nifti.h"
#include "tests/app/formats/samples.h"

#include <nifti2_io.h>
#include <unistd.h>
#include <zlib.h>

enum {
    VOXELS = 3 * 4 * 5,
    DATA_OFFSET = 560,
};

/* Voxel i holds i, and the sform is oblique. */
static const double sform[3][4] = {{0, -2, 0.5, 10}, {3, 0, 0, -20}, {0, 0.25, 4, 30}};

static nifti_image plain_header(void)
{
    nifti_image image = {
        .ndim = 3,
        .nx = 3,
        .ny = 4,
        .nz = 5,
        .dx = 3,
        .dy = 2,
        .dz = 4,
        .datatype = DT_FLOAT32,
        .nbyper = 4,
        .sform_code = 2,
        .nifti_type = NIFTI_FTYPE_NIFTI1_1,
        .iname_offset = DATA_OFFSET,
    };

    memcpy(image.sto_xyz.m, sform, sizeof sform);
    return image;
}

static const char *save(struct fixture *f, const char *name, const nifti_image *image, int version,
                        const char *type)
{
    const char *path = test_scratch_path(f, name);
    const unsigned size = DATA_OFFSET + VOXELS * (unsigned)sample_bytes(type);
    uint8_t *bytes = test_host(f, size, 1);

    if (version == 1) {
        assert_that(!nifti_convert_nim2n1hdr(image, (nifti_1_header *)bytes));
    } else {
        assert_that(!nifti_convert_nim2n2hdr(image, (nifti_2_header *)bytes));
        ((nifti_2_header *)bytes)->magic[1] = '+';
    }
    if (type[0] == '>')
        swap_nifti_header(bytes, version);
    for (int i = 0; i < VOXELS; i++)
        sample_store(type, i, bytes + DATA_OFFSET, i);

    gzFile file = gzopen(path, strstr(name, ".gz") ? "wb" : "wbT");
    assert_that(file && gzwrite(file, bytes, size) == (int)size && gzclose(file) == Z_OK);
    return path;
}

static void assert_affine(const struct volume *volume, const double expected[3][4], double scale)
{
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            assert_near(volume->affine[row][column], scale * expected[row][column], 1e-5 * scale);
}

static void every_way_of_saving_reads_alike(void **state)
{
    static const struct {
        const char *type;
        int datatype;
    } types[] = {{"u1", DT_UINT8},   {"i1", DT_INT8},   {"i2", DT_INT16}, {"u2", DT_UINT16},
                 {"i4", DT_INT32},   {"u4", DT_UINT32}, {"i8", DT_INT64}, {"u8", DT_UINT64},
                 {"f4", DT_FLOAT32}, {"f8", DT_FLOAT64}};
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(types) * 16; n++) {
        const bool gzipped = n & 1, big_endian = n & 2, second_version = n & 4, scaled = n & 8;
        const char *type = test_format(f, "%c%s", big_endian ? '>' : '<', types[n / 16].type);
        nifti_image image = plain_header();
        struct volume volume;

        image.datatype = types[n / 16].datatype;
        image.scl_slope = scaled ? 0.5 : gzipped ? NAN : 0;
        image.scl_inter = -7;
        const char *path =
            save(f, gzipped ? "v.nii.gz" : "v.nii", &image, 1 + second_version, type);
        assert_ok(f, volume_read(path, &volume, &f->err));
        assert_that(volume.size[0] == 3 && volume.size[1] == 4 && volume.size[2] == 5);
        assert_that(volume.frames == 1 && !volume.in_scanner_frame);
        assert_affine(&volume, sform, 1);
        for (int i = 0; i < VOXELS; i++)
            assert_near(volume.values[i], scaled ? 0.5 * i - 7 : i, 0);
        volume_release(&volume);
    }
}

static void the_sform_comes_before_the_qform(void **state)
{
    /* A quarter turn about z, with the third axis mirrored. */
    static const double qform[3][4] = {{0, -2, 0, 1}, {3, 0, 0, 2}, {0, 0, -4, 3}};
    struct fixture *f = *state;
    nifti_image image = plain_header();
    struct volume volume;

    image.qform_code = 1;
    image.quatern_d = M_SQRT1_2;
    image.qfac = -1;
    image.qoffset_x = 1;
    image.qoffset_y = 2;
    image.qoffset_z = 3;
    image.xyz_units = NIFTI_UNITS_METER;
    assert_ok(f, volume_probe(save(f, "v.nii", &image, 1, "<f4"), &volume, &f->err));
    assert_affine(&volume, sform, 1000);

    image.sform_code = 0;
    image.xyz_units = NIFTI_UNITS_MICRON;
    assert_ok(f, volume_probe(save(f, "v.nii", &image, 1, "<f4"), &volume, &f->err));
    assert_affine(&volume, qform, 0.001);

    image.dy = 0;
    assert_refused(f, volume_read(save(f, "v.nii", &image, 1, "<f4"), &volume, &f->err), "affine");
    image.qform_code = 0;
    const char *unplaced = save(f, "v.nii", &image, 1, "<f4");
    assert_refused(f, volume_read(unplaced, &volume, &f->err), "affine");
    assert_ok(f, volume_read_stack(unplaced, &volume, &f->err));
    assert_near(volume.values[VOXELS - 1], VOXELS - 1, 0);
    volume_release(&volume);
}

static const char *patch(struct fixture *f, const char *name, long offset, const void *bytes,
                         size_t count)
{
    const nifti_image image = plain_header();
    size_t size = 0;
    char *content = test_read_file(f, save(f, name, &image, 1, "<f4"), &size);

    memcpy(content + (offset < 0 ? (long)size + offset : offset), bytes, count);
    return test_write_file(f, name, content, size);
}

static void damage_is_refused(void **state)
{
    struct fixture *f = *state;
    const nifti_image image = plain_header();
    const float not_a_number = NAN;
    const int16_t negative = -4, complex_type = DT_COMPLEX64;
    struct volume volume;

    for (int gzipped = 0; gzipped < 2; gzipped++) {
        const char *path = save(f, gzipped ? "v.nii.gz" : "v.nii", &image, 1, "<f4");
        size_t size = 0;

        test_read_file(f, path, &size);
        for (; size > 0; size--) {
            assert_that(truncate(path, (off_t)size - 1) == 0);
            assert_refused(f, volume_probe(path, &volume, &f->err), "truncated");
        }
    }
    assert_refused(f, volume_read(patch(f, "v.nii.gz", -8, "crc", 3), &volume, &f->err), "corrupt");
    assert_refused(f, volume_read(patch(f, "v.nii", -8, &not_a_number, 4), &volume, &f->err),
                   "voxel (1, 3, 4)");
    assert_refused(f, volume_read(patch(f, "v.nii", 344, "ni1", 3), &volume, &f->err), "n+1");
    assert_refused(f, volume_read(patch(f, "v.nii", 44, &negative, 2), &volume, &f->err), "3 x -4");
    assert_refused(f, volume_read(patch(f, "v.nii", 70, &complex_type, 2), &volume, &f->err),
                   "COMPLEX64");
    assert_refused(f, volume_read(sample_text(f, "v.dcm", ""), &volume, &f->err),
                   "not a DICOM file");
}

static void huge_claims_allocate_nothing(void **state)
{
    struct fixture *f = *state;
    nifti_image image = plain_header();
    struct volume volume;

    image.nx = image.ny = image.nz = 4000;
    assert_refused(f, volume_read(save(f, "v.nii", &image, 1, "<f4"), &volume, &f->err), "trunc");
    assert_refused(f, volume_read(save(f, "v.nii.gz", &image, 1, "<f4"), &volume, &f->err),
                   "trunc");
    image.nx = image.ny = image.nz = (int64_t)1 << 22; /* the product wraps to 0 */
    assert_refused(f, volume_read(save(f, "v.nii", &image, 2, "<f4"), &volume, &f->err), "limit");
}

static void names_are_not_guessed(void **state)
{
    struct fixture *f = *state;
    nifti_image image = plain_header();
    struct volume volume;

    const char *path = save(f, "v.nii.gz", &image, 1, "<f4");
    assert_refused(f, volume_read(test_scratch_path(f, "v.nii"), &volume, &f->err), "No such");
    image.datatype = DT_INT32;
    save(f, "v.nii", &image, 1, "<i4");
    assert_ok(f, volume_read(path, &volume, &f->err));
    assert_near(volume.values[9], 9, 0);
    volume_release(&volume);
}

static void niftilib_reads_what_we_write(void **state)
{
    static const struct {
        const char *name;
        int size[3], frames;
    } cases[] = {{"a.nii", {5, 3, 2}, 1},
                 {"b.nii.gz", {41, 37, 23}, 5}, /* several pieces of gzip */
                 {"c.nii", {2, 40000, 1}, 1}};
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const char *path = test_scratch_path(f, cases[n].name);
        struct volume volume = {.frames = cases[n].frames,
                                .affine = {{-2, 0, 0, 7}, {0, -3, 0, 8}, {0, 0, -4, 9}}};
        struct outputs outputs = {0};

        memcpy(volume.size, cases[n].size, sizeof volume.size);
        const int64_t count = volume_voxels(&volume) * volume.frames;
        volume.values = test_random(f, count, 1, -1, 1);
        assert_ok(f, nifti_write(&outputs, path, &volume, &f->err) ||
                         outputs_commit(&outputs, &f->err));

        nifti_image *image = nifti_image_read(path, 1);
        assert_that(image && image->nvox == count && image->ny == volume.size[1]);
        assert_that(image->ndim == (volume.frames > 1 ? 4 : 3) && image->qform_code == 1);
        assert_memory_equal(image->data, volume.values, (size_t)count * sizeof(float));
        assert_affine(&volume, (const double(*)[4])image->sto_xyz.m, 1);
        assert_affine(&volume, (const double(*)[4])image->qto_xyz.m, 1);
        nifti_image_free(image);

        struct volume again;
        assert_ok(f, volume_read(path, &again, &f->err));
        assert_memory_equal(again.values, volume.values, (size_t)count * sizeof(float));
        volume_release(&again);

        volume.values[count - 1] = INFINITY;
        assert_that(nifti_write(&outputs, path, &volume, &f->err) && !outputs.files);
    }
}

SUITE(TEST(every_way_of_saving_reads_alike), TEST(the_sform_comes_before_the_qform),
      TEST(damage_is_refused), TEST(huge_claims_allocate_nothing), TEST(names_are_not_guessed),
      TEST(niftilib_reads_what_we_write))
