#include "app/formats/interfile/sinogram_writer.h"
#include "tests/app/formats/samples.h"
#include "tests/support/formats.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

/* Span 3 on five rings: the segments have 5, 9 and 5 planes. */
enum {
    VIEWS = 4,
    BINS = 7,
    SLICES = 3,
    PLANES = 19,
    VALUES = VIEWS * BINS * SLICES * PLANES,
};

static const struct scanner scanner = {
    .name = "small", .rings = 5, .crystals_per_ring = 16, .radius_mm = 100, .ring_pitch_mm = 4};

static const char stir_header[] = "!INTERFILE  :=\n"
                                  "name of data file := data.s\n"
                                  "imagedata byte order := LITTLEENDIAN\n"
                                  "applied corrections := {None}\n"
                                  "!number format := float\n"
                                  "!number of bytes per pixel := 4\n"
                                  "matrix axis label [5] := timing positions\n"
                                  "!matrix size [5] := 3\n"
                                  "matrix axis label [4] := segment\n"
                                  "!matrix size [4] := 3\n"
                                  "matrix axis label [3] := view\n"
                                  "!matrix size [3] := 4\n"
                                  "matrix axis label [2] := axial coordinate\n"
                                  "!matrix size [2] := { 5,9,5}\n"
                                  "matrix axis label [1] := tangential coordinate\n"
                                  "!matrix size [1] := 7\n"
                                  "minimum ring difference per segment := { -4,-1,2}\n"
                                  "maximum ring difference per segment := { -2,1,4}\n"
                                  "Distance between rings (cm) := 0.4\n"
                                  "View offset (degrees) := 0\n"
                                  "Inner ring diameter (cm) := 20\n"
                                  "Number of detectors per ring := 16\n"
                                  "Number of rings := 5\n";

static const char siemens_header[] = "!INTERFILE:=\r\n"
                                     "!name of data file:=data.s\r\n"
                                     "%compression:=off\r\n"
                                     "image data byte order:=LITTLEENDIAN\r\n"
                                     "number format:=signed integer\r\n"
                                     "!number of bytes per pixel:=2\r\n"
                                     "matrix size [1]:=7\r\nmatrix size [2]:=4\r\n"
                                     "matrix size [3]:=19\r\n"
                                     "horizontal bed translation:=stepped\r\n"
                                     "%axial compression:=3\r\n%maximum ring difference:=4\r\n"
                                     "%number of TOF time bins:=3\r\n"
                                     "scan data type description [2]:=randoms\r\n"
                                     "data offset in bytes [1]:=0\r\n"
                                     "data offset in bytes [2]:=3192\r\n";

struct file_order {
    const char *type;
    int offset;
    bool views_outside;
    int segments[3], slices[3];
};

static const struct file_order stir_order = {"<f4", 0, true, {0, 1, 2}, {0, 1, 2}};

/* Each bin holds its index in our own layout. A block of sevens without TOF bins follows. */
static void save_data(struct fixture *f, const struct file_order *order, bool with_randoms)
{
    static const int first_plane[] = {0, 5, 14, PLANES};
    const int count = VALUES + (with_randoms ? VALUES / SLICES : 0);
    const int size = order->offset + count * sample_bytes(order->type);
    uint8_t *bytes = test_host(f, size, 1);
    int stored = 0;

    for (int block = 0; block < SLICES * 3; block++) {
        const int slice = order->slices[block / 3], segment = order->segments[block % 3];
        const int planes = first_plane[segment + 1] - first_plane[segment];

        for (int row = 0; row < planes * VIEWS; row++) {
            const int view = order->views_outside ? row / planes : row % VIEWS;
            const int plane =
                first_plane[segment] + (order->views_outside ? row % planes : row / VIEWS);

            for (int bin = 0; bin < BINS; bin++)
                sample_store(order->type, ((view * BINS + bin) * SLICES + slice) * PLANES + plane,
                             bytes + order->offset, stored++);
        }
    }
    while (stored < count)
        sample_store(order->type, 7, bytes + order->offset, stored++);
    test_write_file(f, "data.s", bytes, (size_t)size);
}

static int open_text(struct fixture *f, const char *header, enum sinogram_block block,
                     struct sinogram_file **file)
{
    return open_sinogram_at(sample_text(f, "data.hs", header), &scanner, block, file, &f->err);
}

static void assert_reads(struct fixture *f, const char *header, float scale)
{
    const int per_view = VALUES / VIEWS;
    float values[2 * VALUES / VIEWS], minimum = NAN;
    struct sinogram_file *file = NULL;

    assert_ok(f, open_text(f, header, SINOGRAM_PROMPTS, &file));
    assert_int_equal(file->shape->view_mashing, 2);
    assert_ok(f, file->read_views(file, (struct view_range){1, 2, 2}, values, &minimum, &f->err));
    file->close(file);
    for (int i = 0; i < 2 * per_view; i++)
        assert_near(values[i], scale * (float)(i + (i < per_view ? 1 : 2) * per_view), 0);
    assert_near(minimum, scale * (float)per_view, 0);
}

static void any_storage_order_reads_alike(void **state)
{
    struct fixture *f = *state;
    const char *header = sample_edit(f, stir_header, "[3]", "[two]");

    header = sample_edit(f, sample_edit(f, header, "[2]", "[3]"), "[two]", "[2]");
    header = sample_edit(f, header, "5,9,5", "9,5,5");
    header = sample_edit(f, sample_edit(f, header, "-4,-1,2", "-1,2,-4"), "-2,1,4", "1,4,-2");
    header = sample_edit(f, sample_edit(f, header, "LITTLE", "BIG"), "float", "unsigned integer");
    header = test_format(f,
                         "%snumber of bytes per pixel := 2\nTOF bin order := {1,-1,0}\n"
                         "data offset in bytes[1] := 3\nimage scaling factor[1] := 0.25",
                         header);
    save_data(f, &(struct file_order){">u2", 3, false, {1, 2, 0}, {2, 0, 1}}, false);
    assert_reads(f, header, 0.25f);
    assert_reads(f, sample_edit(f, header, "0.25", "{2, 2, 2}"), 2);
    assert_reads(f, sample_edit(f, header, "image scaling factor[1]", "quantification units"),
                 0.25f);
}

static void headers_as_people_save_them(void **state)
{
    static const char *const edits[][2] = {
        {"\n", "\r\n"},
        {"\n", "\r"},
        {"\n", " \t\n\n; a := comment\n"},
        {"\n", " ; a remark\n"},
        {"!INTERFILE", "\xef\xbb\xbf!INTERFILE"},
        {" := ", ":="},
        {"matrix size", "matrix_size"},
        {",9,", " , \\\n  9,"},
        {":= 7", ":= 9\nmatrix size [1] := {7}\nmatrix size [1] :="},
        {":= 7", ":= 7.0"},
        {"data.s", "./data.s"},
    };
    struct fixture *f = *state;
    char *upper = test_format(f, "%s", stir_header);

    save_data(f, &stir_order, false);
    for (int n = 0; n < COUNT_OF(edits); n++)
        assert_reads(f, sample_edit(f, stir_header, edits[n][0], edits[n][1]), 1);
    for (char *c = upper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    assert_reads(f, sample_edit(f, upper, "DATA.S", "data.s"), 1);
}

static void bad_headers_name_the_cause(void **state)
{
    static const char *const faults[][3] = {
        {"!INTERFILE", "\xff\xfe!", "UTF-16"},
        {"!INTERFILE", "hello", "must begin with"},
        {"0.4", "0,4", "line 19: \"Distance between rings (cm)\" is \"0,4\""},
        {"0.4", "0,4", "decimal comma"},
        {"0.4", "-0.4", "must be positive"},
        {"None", "arc correction", "effective central bin size"},
        {"View", "image scaling factor[1] := {2,2,3}\nView", "one \"image scaling factor"},
        {"applied corrections", "other", "add \"applied corrections"},
        {"imagedata byte order", "other", "\"imagedata byte order\" is missing"},
        {"float", "bit", "expected float"},
        {"pixel := 4", "pixel := 2", "4 or 8"},
        {"pixel := 4", "pixel := 8", "data.s is truncated"},
        {"[5] := 3", "[5] := 4000", "data.s is truncated"},
        {"[5] := 3", "[5] := 1e12", "0 to 4096"},
        {"[5] := 3", "[5] := 3\nTOF bin order := {0,1,1}", "each of -1 to 1 once"},
        {"[3] := 4", "[3] := 50", "50 views do not fit"},
        {"[1] := 7", "[1] := 7.5", "a whole number"},
        {"5,9,5", "5,9", "a list of 3"},
        {"5,9,5", "5,9,5,1", "a list of 3"},
        {"5,9,5", "5,8,5", "8 axial positions, where 5 rings give 9"},
        {"-4,-1,2", "-4,-1,1", "overlaps"},
        {"-2,1,4", "-2,1,2", "leaves only the difference 2"},
        {":= view", ":= angle", "axis labels"},
        {"of rings := 5", "of rings := 6", "from 6 rings"},
        {"data.s", "absent.s", "name of data file: cannot open"},
        {"View", "Scanner geometry (a/b) := BlocksOnCylindrical\nView", "blocks per bucket"},
        {"View", "Scanner geometry (a/b) := Generic\nView", "crystal map"},
        {"View", "Scanner geometry (a/b) := Helmet\nView", "Helmet"},
    };
    struct fixture *f = *state;
    struct sinogram_file *file = NULL;

    save_data(f, &stir_order, false);
    for (int n = 0; n < COUNT_OF(faults); n++) {
        const char *header = sample_edit(f, stir_header, faults[n][0], faults[n][1]);

        assert_refused(f, open_text(f, header, SINOGRAM_PROMPTS, &file), faults[n][2]);
        assert_that(!file && strstr(f->err.message, f->folder));
    }
    assert_refused(f, open_text(f, stir_header, SINOGRAM_RANDOMS, &file), "no block of randoms");
}

static void siemens_sinograms_hold_prompts_and_randoms(void **state)
{
    static const char *const faults[][3] = {
        {":=off", ":=on", "e7 tools"},
        {"stepped", "continuous", "continuous bed motion"},
        {":=19", ":=20", "there are 20 planes"},
        {":=3192", ":=3194", "truncated"},
    };
    struct fixture *f = *state;
    struct sinogram_file *file = NULL;
    float randoms[VALUES / SLICES];

    save_data(f, &(struct file_order){"<i2", 0, false, {1, 0, 2}, {1, 2, 0}}, true);
    assert_reads(f, siemens_header, 1);
    assert_ok(f, open_text(f, siemens_header, SINOGRAM_RANDOMS, &file));
    assert_int_equal(file->slices, 1);
    assert_ok(f, file->read_views(file, (struct view_range){0, 1, VIEWS}, randoms, NULL, &f->err));
    file->close(file);
    for (int i = 0; i < COUNT_OF(randoms); i++)
        assert_near(randoms[i], 7, 0);
    for (int n = 0; n < COUNT_OF(faults); n++) {
        const char *header = sample_edit(f, siemens_header, faults[n][0], faults[n][1]);
        assert_refused(f, open_text(f, header, SINOGRAM_RANDOMS, &file), faults[n][2]);
    }
}

static void poke(struct fixture *f, int64_t index, float value)
{
    const int descriptor = open(test_scratch_path(f, "data.s"), O_WRONLY);

    assert_that(descriptor >= 0 && pwrite(descriptor, &value, 4, 4 * index) == 4);
    close(descriptor);
}

static void values_must_be_finite(void **state)
{
    const float bad[] = {NAN, INFINITY, -INFINITY};
    struct fixture *f = *state;
    float values[VALUES];

    save_data(f, &stir_order, false);
    for (int n = 0; n < COUNT_OF(bad); n++) {
        struct sinogram_file *file = NULL;

        poke(f, 2 * 5 * BINS + 3, bad[n]);
        assert_ok(f, open_text(f, stir_header, SINOGRAM_PROMPTS, &file));
        assert_refused(
            f, file->read_views(file, (struct view_range){0, 1, VIEWS}, values, NULL, &f->err),
            "data.s holds NaN or infinity, first in view 2");
        file->close(file);
    }
}

static void save(struct fixture *f, const struct sinogram_description *description,
                 const float *values, const struct view_range *batches, int batch_count)
{
    const struct sinogram_shape *shape = description->shape;
    const int64_t per_view =
        sinogram_shape_lines(shape) / shape->views * tof_slices(&description->tof);
    struct sinogram_writer *writer = NULL;
    struct outputs outputs = {0};

    writer = sinogram_writer_create(&outputs, test_scratch_path(f, "data.hs"), description,
                                    &f->pool, &f->err);
    assert_ok(f, writer ? 0 : -1);
    for (int n = 0; n < batch_count; values += batches[n++].count * per_view)
        assert_ok(f, sinogram_writer_put_views(writer, batches[n], values, &f->err));
    assert_ok(f, outputs_commit(&outputs, &f->err));
}

/* More planes and bins than a tile of the reader holds. */
static void what_is_written_is_read_back_whole(void **state)
{
    static const struct scanner polygon = {
        .name = "mine",
        .shape = SCANNER_POLYGON,
        .rings = 9,
        .crystals_per_ring = 600,
        .radius_mm = 400,
        .depth_mm = 5,
        .ring_pitch_mm = 5,
        .view_offset_deg = -2.5,
        .block_crystals = 10,
        .block_rings = 5,
        .virtual_crystals = 2,
        .virtual_rings = 1,
        .crystal_pitch_mm = 3.5,
        .side_blocks = 3,
        .side_gap_mm = 0.5,
        .block_gap_mm = 1.5,
        .energy_window_kev = {425, 650},
        .energy_resolution = 0.125,
    };
    static const struct acquisition acquisition = {
        .position = POSITION_FFS,
        .isotope = "C-11",
        .tracer = "DASB",
        .half_life_s = 1221.8,
        .branching_ratio = 0.998,
        .injected_bq = 3e8,
        .has_scan_clock = true,
        .scan_clock_s = 45296,
        .has_injection = true,
        .injection_s = -60.5,
        .start_s = 30,
        .duration_s = 0.613,
        .bed_position_mm = -180,
        .energy_window_kev = {425, 650},
    };
    const struct view_range batches[] = {{1, 2, 1}, {0, 2, 2}};
    struct fixture *f = *state;
    struct sinogram_shape shape;
    struct sinogram_file *file = NULL;

    assert_ok(f, sinogram_shape_from_binning(&polygon, &(struct sinogram_binning){1, 8, 100, 531},
                                             &shape, &f->err));
    const int64_t per_view = sinogram_shape_lines(&shape) / 3 * 2;
    const float *values = test_random(f, 3 * per_view, 1, -1, 1);
    float *again = test_host(f, 3 * per_view, sizeof *again);
    save(f, &(struct sinogram_description){&polygon, &shape, {2, 25, 20, 3}, &acquisition}, values,
         batches, 2);

    assert_ok(f, open_sinogram_at(test_scratch_path(f, "data.hs"), &polygon, SINOGRAM_PROMPTS,
                                  &file, &f->err));
    const struct scan_header *header =
        &dataset_open(test_scratch_path(f, "data.hs"), CONTENT_SCAN, &f->pool, &f->err)->header;
    assert_that(header->has_scanner && sinogram_shape_equal(file->shape, &shape));
    struct scanner read = header->scanner;
    assert_near(read.view_offset_deg, polygon.view_offset_deg, 1e-12); /* a sum of two keys */
    read.view_offset_deg = polygon.view_offset_deg;
    assert_memory_equal(&read, &polygon, sizeof polygon);
    assert_memory_equal(&header->acquisition, &acquisition, sizeof acquisition);
    assert_that(header->tof.bins == 2 && header->tof.bin_mm == 25 && header->tof.sigma_mm == 20);
    assert_ok(f, file->read_views(file, batches[0], again, NULL, &f->err) ||
                     file->read_views(file, batches[1], again + per_view, NULL, &f->err));
    file->close(file);
    assert_memory_equal(again, values, (size_t)per_view * 3 * sizeof *again);
}

/* 415 x 272 x 1296 x 29 bins, in a sparse file. */
static void the_last_of_four_billion_bins_is_found(void **state)
{
    const struct scanner large = {
        .rings = 36, .crystals_per_ring = 544, .radius_mm = 371, .ring_pitch_mm = 5.5};
    struct fixture *f = *state;
    struct sinogram_shape shape;
    struct sinogram_file *file = NULL;

    assert_ok(f, sinogram_shape_from_binning(&large, &(struct sinogram_binning){1, 35, 1, 415},
                                             &shape, &f->err));
    const int64_t count = sinogram_shape_lines(&shape) * 29, per_view = count / 272;
    float *view = test_host(f, per_view, sizeof *view);
    assert_that(count == 415LL * 272 * 1296 * 29);
    save(f, &(struct sinogram_description){&large, &shape, {29, 25, 24, 3}, NULL}, NULL, NULL, 0);
    poke(f, count - 1, 5);

    assert_ok(f, open_sinogram_at(test_scratch_path(f, "data.hs"), &large, SINOGRAM_PROMPTS, &file,
                                  &f->err));
    assert_ok(f, file->read_views(file, (struct view_range){271, 1, 1}, view, NULL, &f->err));
    file->close(file);
    assert_near(view[per_view - 1], 5, 0);
    assert_near(test_dot(view, view, per_view), 25, 0);
}

static void stirs_files_are_rewritten_byte_for_byte(void **state)
{
    static const char *const cases[] = {"span1", "span3-mash2", "tof"};
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const char *path =
            test_data_path(f, test_format(f, "stir-reference/synthetic/%s/prompts.hs", cases[n]));
        struct sinogram_file *file = NULL;
        struct scan_header header;
        size_t size = 0;

        assert_ok(f, scan_header_read(path, &header, &f->err));
        assert_ok(f, open_sinogram_at(path, &header.scanner, SINOGRAM_PROMPTS, &file, &f->err));
        const struct sinogram_shape *shape = file->shape;
        const struct view_range views = {0, 1, shape->views};
        const char *original = test_read_file(
            f, dataset_open(path, CONTENT_SCAN, &f->pool, &f->err)->files->next->path, &size);
        float *values = test_host(f, (int64_t)size, 1);
        assert_ok(f, file->read_views(file, views, values, NULL, &f->err));
        save(f, &(struct sinogram_description){&header.scanner, shape, header.tof, NULL}, values,
             &views, 1);
        file->close(file);
        assert_memory_equal(test_read_file(f, test_scratch_path(f, "data.s"), NULL), original,
                            size);
    }
}

SUITE(TEST(any_storage_order_reads_alike), TEST(headers_as_people_save_them),
      TEST(bad_headers_name_the_cause), TEST(siemens_sinograms_hold_prompts_and_randoms),
      TEST(values_must_be_finite), TEST(what_is_written_is_read_back_whole),
      TEST(the_last_of_four_billion_bins_is_found), TEST(stirs_files_are_rewritten_byte_for_byte))
