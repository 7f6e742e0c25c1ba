#include "tests/support/dicom.h"

#include "app/files/output.h"

#include <string.h>

static void put_all(struct dicom_item set, const struct test_element *elements)
{
    for (; elements && elements->tag; elements++)
        assert_that(set.calls->put_text(set.item, elements->tag, elements->text));
}

static const char *save(struct fixture *f, const char *name, const void *bytes, size_t size)
{
    const char *path = test_scratch_path(f, name);
    struct outputs outputs = {0};

    assert_ok(f, outputs_write(&outputs, path, bytes, size, &f->err));
    assert_ok(f, outputs_commit(&outputs, &f->err));
    return path;
}

void test_write_slice(struct fixture *f, const char *name, const struct volume *volume, int slice,
                      const struct test_element *elements)
{
    const double(*m)[4] = volume->affine;
    const double dx = volume_voxel_mm(volume, 0), dy = volume_voxel_mm(volume, 1);
    const int64_t count = (int64_t)volume->size[0] * volume->size[1], capacity = 2 * count + 4096;
    int16_t *pixels = test_host(f, count, sizeof *pixels);
    uint8_t *bytes = test_host(f, capacity, 1);
    struct dicom_file file;

    for (int64_t i = 0; i < count; i++)
        pixels[i] = (int16_t)lrintf(volume->values[slice * count + i]);
    assert_ok(f, dicom_create(&file, &f->err));
    put_all(
        file.set,
        ELEMENTS({TAG_SOP_CLASS, "1.2.840.10008.5.1.4.1.1.2"},
                 {TAG_SOP_INSTANCE, test_format(f, "2.25.%d", 100 + slice)}, {TAG_MODALITY, "CT"},
                 {TAG_STUDY_UID, "2.25.1"}, {TAG_SERIES_UID, "2.25.2"},
                 {TAG_FRAME_OF_REFERENCE, "2.25.3"}, {TAG_SAMPLES_PER_PIXEL, "1"},
                 {TAG_PHOTOMETRIC, "MONOCHROME2"}, {TAG_BITS_ALLOCATED, "16"},
                 {TAG_BITS_STORED, "16"}, {TAG_HIGH_BIT, "15"}, {TAG_PIXELS_SIGNED, "1"},
                 {TAG_COLUMNS, test_format(f, "%d", volume->size[0])},
                 {TAG_ROWS, test_format(f, "%d", volume->size[1])},
                 {TAG_PIXEL_SPACING, test_format(f, "%.9g\\%.9g", dy, dx)},
                 {TAG_IMAGE_ORIENTATION,
                  test_format(f, "%.9f\\%.9f\\%.9f\\%.9f\\%.9f\\%.9f", -m[0][0] / dx, -m[1][0] / dx,
                              m[2][0] / dx, -m[0][1] / dy, -m[1][1] / dy, m[2][1] / dy)},
                 {TAG_IMAGE_POSITION,
                  test_format(f, "%.9g\\%.9g\\%.9g", -m[0][3] - slice * m[0][2],
                              -m[1][3] - slice * m[1][2], m[2][3] + slice * m[2][2])},
                 {TAG_IMAGE_INDEX, test_format(f, "%d", slice + 1)}));
    put_all(file.set, elements);
    assert_that(file.set.calls->put_pixels(file.set.item, pixels, count));

    const int64_t size = file.set.calls->encode(file.file, bytes, capacity);
    dicom_close(&file);
    assert_that(size > 0);
    save(f, name, bytes, (size_t)size);
}

void test_write_series(struct fixture *f, const char *folder, const struct volume *volume,
                       const struct test_element *elements)
{
    for (int slice = 0; slice < volume->size[2]; slice++)
        test_write_slice(f, test_format(f, "%s/I%d", folder, (slice * 37 + 50) % 101), volume,
                         slice, elements);
}

const char *test_wrap_raw(struct fixture *f, const char *name, enum test_container container,
                          const char *header, const void *data, size_t size)
{
    uint8_t *bytes = test_host(f, (int64_t)(size + strlen(header)) + CONTAINER_OWN_BYTES, 1);
    const size_t wrapped = container_wrap(container, header, data, size, bytes);

    if (container == CONTAINER_BF)
        save(f, test_format(f, "%s.bf", name), data, size);
    return save(f, test_format(f, "%s%s", name, container_suffix(container)), bytes, wrapped);
}
