/* The scales and the styles of Interfile image headers. */
#include "app/formats/format.h"
#include "app/formats/volume.h"
#include "tests/app/formats/samples.h"

#define PLANE                                                                                      \
    "!INTERFILE :=\nname of data file := a.v\nimagedata byte order := LITTLEENDIAN\n"              \
    "number format := short float\nnumber of bytes per pixel := 4\n"                               \
    "matrix size [1] := 2\nscaling factor (mm/pixel) [1] := 2\n"                                   \
    "matrix size [2] := 1\nscaling factor (mm/pixel) [2] := 2\n"
#define IMAGE PLANE "matrix size [3] := 3\nscaling factor (mm/pixel) [3] := 5\n"
#define OLD_STYLE PLANE "!total number of images := 3\n!slice thickness (pixels) := 5\n"

static int read_as(struct fixture *f, const char *name, const char *header, struct volume *volume)
{
    test_write_file(f, "a.v", (float[]){1, 2, 3, 4, 5, 6}, 6 * sizeof(float));
    return volume_read(sample_text(f, name, header), volume, &f->err);
}

static void assert_scaled(struct fixture *f, const char *name, const char *header,
                          const float scales[3])
{
    struct volume volume;

    assert_ok(f, read_as(f, name, header, &volume));
    assert_that(volume.size[2] == 3 && volume.affine[2][2] == 5);
    for (int i = 0; i < 6; i++) {
        const float scale = scales[i / 2];
        assert_near(volume.values[i], (float)(i + 1) * scale, 0);
    }
    volume_release(&volume);
}

static void scales_are_read_as_stir_reads_them(void **state)
{
    static const struct {
        const char *keys;
        float scales[3];
    } cases[] = {
        {"quantification units := 0.5", {0.5f, 0.5f, 0.5f}},
        {"quantification units := 2\nimage scaling factor[1] := 2", {2, 2, 2}},
        {"quantification units := 2\nimage scaling factor[1] := 1", {2, 2, 2}},
        {"quantification units := Bq/ml", {1, 1, 1}},
        {"image scaling factor[1] := {2, 2, 0.25}", {2, 2, 0.25f}},
        {"image scaling factor[1] := {3}", {3, 3, 3}},
    };
    static const char *const faults[][2] = {
        {IMAGE "quantification units := 2\nimage scaling factor[1] := 3", "remove the wrong one"},
        {IMAGE "image scaling factor[1] := {2, 3}", "a list of 3"},
        {IMAGE "image scaling factor[1] := 2,5", "decimal comma"},
        {IMAGE "CASToR version := 3.1", "CASToR"},
        {OLD_STYLE, "Interfile 3.3"},
        {PLANE "number of projections := 120", "SPECT"},
    };
    struct fixture *f = *state;
    struct volume volume;

    for (int n = 0; n < COUNT_OF(cases); n++)
        assert_scaled(f, "a.hv", test_format(f, IMAGE "%s", cases[n].keys), cases[n].scales);
    for (int n = 0; n < COUNT_OF(faults); n++)
        assert_refused(f, read_as(f, "a.hv", faults[n][0], &volume), faults[n][1]);
    /* The last is named for what it is as prompts too. */
    assert_refused(
        f, scan_header_read(test_scratch_path(f, "a.hv"), &(struct scan_header){0}, &f->err),
        "SPECT");
}

static void any_name_will_do_and_stirs_ahv_stands_for_its_hv(void **state)
{
    struct fixture *f = *state;
    const char *const names[] = {"a.ahv", "a.h33", "a.hdr"};
    const char *ahv = OLD_STYLE ";Value for Analyze\n";

    for (int n = 0; n < COUNT_OF(names); n++)
        assert_scaled(f, names[n], IMAGE, (float[]){1, 1, 1});
    assert_scaled(f, "a.ahv", ahv, (float[]){1, 1, 1});
    sample_text(f, "a.hv", IMAGE "image scaling factor[1] := 4");
    assert_scaled(f, "a.ahv", ahv, (float[]){4, 4, 4});
}

SUITE(TEST(scales_are_read_as_stir_reads_them),
      TEST(any_name_will_do_and_stirs_ahv_stands_for_its_hv))
