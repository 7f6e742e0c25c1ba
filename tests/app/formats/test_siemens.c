/* Siemens' containers, and the forms that its sinograms take. */
#include "projectors/geometry/sinogram_lines.h"
#include "tests/app/formats/samples.h"
#include "tests/support/corrections.h"
#include "tests/support/dicom.h"
#include "tests/support/formats.h"
#include "tests/support/mmr.h"

static const char *sample(struct fixture *f, const char *name)
{
    return test_data_path(f, test_format(f, "dicom/siemens-containers/%s", name));
}

static struct event *read_events(struct fixture *f, const char *path, enum event_kind kind,
                                 int64_t *count)
{
    const struct scanner mmr = mmr_scanner();
    struct listmode_file *file = NULL;
    struct listmode_selection *selection = NULL;

    assert_ok(f, open_events_at(path, &mmr, 0, &file, &f->err));
    assert_ok(f, listmode_select(file, kind, LISTMODE_ALL_TIMES, &selection, &f->err));
    *count = listmode_selection_count(selection);

    struct event *events = test_host(f, *count, sizeof *events);
    listmode_read(selection, 0, *count, events, NULL);
    listmode_selection_destroy(selection);
    listmode_close(file);
    return events;
}

static const char *bare_header(struct fixture *f)
{
    return test_read_file(f, test_data_path(f, "mmr-listmode/small_listmode_file.l.hdr"), NULL);
}

static const char *header_naming(struct fixture *f, const char *path)
{
    return sample_text(f, "named.l.hdr",
                       sample_edit(f, bare_header(f), "small_listmode_file.l", path));
}

static void containers_give_the_events_of_the_bare_file(void **state)
{
    struct fixture *f = *state;
    const char *bare = test_data_path(f, "mmr-listmode/small_listmode_file.l.hdr");
    const char *const paths[] = {sample(f, "list.dcm"), sample(f, "list.IMA"),
                                 sample(f, "list.ptd"), header_naming(f, sample(f, "list.ptd"))};
    int64_t count = 0;

    for (int n = 0; n < 2; n++) {
        const enum event_kind kind = n == 0 ? EVENT_PROMPT : EVENT_DELAYED;
        const struct event *expected = read_events(f, bare, kind, &count);

        for (int k = 0; k < COUNT_OF(paths); k++) {
            const struct event *events = read_events(f, paths[k], kind, &count);

            assert_int_equal(count, n == 0 ? 35876 : 5730);
            assert_memory_equal(events, expected, (size_t)count * sizeof *events);
        }
    }
}

static void a_container_gives_the_normalisation_of_the_bare_file(void **state)
{
    struct fixture *f = *state;
    const char *bare = test_read_file(f, test_data_path(f, "mmr-nema-norm-mumap/norm.n"), NULL);
    struct efficiency_components norm;

    assert_ok(f, read_normalisation_at(sample(f, "norm.IMA"), &f->pool, &norm, &f->err));
    assert_memory_equal(norm.geometry, bare, sizeof(float) * 127 * 344);
    assert_memory_equal(norm.axial, bare + 316160, sizeof(float) * 837);
}

static void refuse_events(struct fixture *f, const char *path, const char *cause)
{
    assert_refused(f, open_events_at(path, NULL, 0, &(struct listmode_file *){NULL}, &f->err),
                   cause);
}

static const char *copy(struct fixture *f, const char *name, size_t front, size_t back)
{
    size_t size = 0;
    const char *bytes = test_read_file(f, sample(f, name), &size);

    return test_write_file(f, name, bytes + front, size - front - back);
}

static void damaged_and_unknown_raw_data_are_refused(void **state)
{
    struct fixture *f = *state;
    const char *dcm = copy(f, "list.dcm", 0, 0), *zeros = test_host(f, 4096, 1);
    size_t size = 0;
    char *ptd = test_read_file(f, sample(f, "list.ptd"), &size);

    refuse_events(f, dcm, "list.bf");
    refuse_events(f, copy(f, "list.bf", 0, 400), "name the .dcm");
    refuse_events(f, dcm, "list.bf is truncated");
    refuse_events(f, copy(f, "list.IMA", 0, 400), "truncated");
    refuse_events(f, copy(f, "list.ptd", 0, 400), "truncated");
    ptd[size - 24] ^= 8;
    refuse_events(f, test_write_file(f, "list.ptd", ptd, size), "damaged");
    refuse_events(f, header_naming(f, sample(f, "list.IMA")), "in place of the header");
    refuse_events(f, f->folder, "is a folder");
    refuse_events(f, test_wrap_raw(f, "rate", CONTAINER_PTD, "", zeros, 4096),
                  "without an Interfile");

    const char *vision = sample_edit(f, bare_header(f), "(bits):=32", "(bits):=64");
    refuse_events(f, test_wrap_raw(f, "vision", CONTAINER_PTD, vision, zeros, 4096), "e7 tools");
}

enum {
    BINS = 15,
    VIEWS = 12,
    PLANES = 7,
    LINES = BINS * VIEWS * PLANES,
};

static const struct scanner small = {
    .rings = 4, .crystals_per_ring = 2 * VIEWS, .radius_mm = 100, .ring_pitch_mm = 4};

/* As the mCT writes it: each TOF bin is a type of data, and the randoms come last. */
static const char mct_header[] =
    "!INTERFILE:=\r\nname of data file:=C:\\raw\\scan.s\r\nimage data byte order:=LITTLEENDIAN\r\n"
    "number format:=signed integer\r\n!number of bytes per pixel:=2\r\nmatrix size [1]:=15\r\n"
    "matrix size [2]:=12\r\nmatrix size [3]:=7\r\n%axial compression:=7\r\n"
    "%maximum ring difference:=3\r\n%number of TOF time bins:=3\r\n"
    "scan data type description[1]:=prompts\r\nscan data type description[2]:=prompts\r\n"
    "scan data type description[3]:=prompts\r\nscan data type description[4]:=randoms\r\n"
    "data offset in bytes[1]:=0\r\ndata offset in bytes[2]:=2520\r\n"
    "data offset in bytes[3]:=5040\r\ndata offset in bytes[4]:=7560\r\n";

static double sum_block(struct fixture *f, const char *path, enum sinogram_block block)
{
    float *values = test_host(f, 3 * (int64_t)LINES, sizeof *values);
    struct sinogram_file *file = NULL;

    assert_ok(f, open_sinogram_at(path, &small, block, &file, &f->err));
    assert_ok(f, file->read_views(file, (struct view_range){0, 1, VIEWS}, values, NULL, &f->err));
    file->close(file);
    return sum_of(values, 3 * (int64_t)LINES);
}

static void the_mcts_randoms_come_last_in_any_container(void **state)
{
    struct fixture *f = *state;
    int16_t counts[4 * LINES];

    for (int i = 0; i < COUNT_OF(counts); i++)
        counts[i] = (int16_t)(1 << i / LINES);
    for (enum test_container container = 0; container < CONTAINER_COUNT; container++) {
        const char *path = test_wrap_raw(f, test_format(f, "scan%d", container), container,
                                         mct_header, counts, sizeof counts);

        assert_that(sum_block(f, path, SINOGRAM_PROMPTS) == (1 + 2 + 4) * LINES);
        assert_that(sum_block(f, path, SINOGRAM_RANDOMS) == 8 * LINES);
    }

    const char *apart =
        test_wrap_raw(f, "apart", CONTAINER_PTD, sample_edit(f, mct_header, "5040", "5042"), counts,
                      sizeof counts);
    assert_refused(
        f,
        open_sinogram_at(apart, &small, SINOGRAM_PROMPTS, &(struct sinogram_file *){NULL}, &f->err),
        "must be 5040");
}

static void views_that_do_not_divide_the_ring_are_evenly_spaced(void **state)
{
    struct fixture *f = *state;
    const char *text =
        test_read_file(f, test_data_path(f, "vendor-headers/Vision600_span19_tof.hs"), NULL);
    const char *path = sample_text(f, "v.hs", sample_edit(f, text, "[3] := 399", "[3] := 50"));
    struct scan_header header;
    struct sinogram_shape shape;
    struct sinogram_lines lines;

    assert_ok(f, scan_header_read(path, &header, &f->err));
    assert_ok(f, read_shape_at(path, &header.scanner, &shape, &f->err));
    assert_ok(f, sinogram_lines_build(&header.scanner, &shape, LINES_PHYSICAL, &f->pool, &lines,
                                      &f->err));
    assert_int_equal(lines.views, 50);
    for (int view = 0; view < 50; view++) {
        const float *chord = lines.chord_mm[view * 520 + 100];

        assert_near(atan2((double)chord[0] - chord[2], (double)chord[3] - chord[1]),
                    view * M_PI / 50, 1e-6);
    }
}

enum {
    RINGS = 64,
    CRYSTALS = 504,
};

/* Of the real scan's prompts by ring pair, against the normalisation: each plane of span 11 shares
 * its counts among its pairs. The efficiencies are those of every seventh view. */
static double chi_squared_by_ring_pair(struct fixture *f, const struct efficiency_components *norm)
{
    const struct scanner mmr = mmr_scanner();
    struct layout *layout = make_layout(f, mmr, (struct sinogram_binning){1, 60, 1, 41}, NULL);
    struct sinogram_shape coarse;
    struct term *term = NULL;
    int64_t count = 0;
    const struct event *events = read_events(
        f, test_data_path(f, "mmr-listmode/small_listmode_file.l.hdr"), EVENT_PROMPT, &count);
    double(*pairs)[2] = test_host(f, (int64_t)RINGS * RINGS, sizeof *pairs);
    double(*planes)[2] = test_host(f, 837, sizeof *planes);
    const struct view_range views = {1, 7, 36};
    double sum = 0, freedom = -837;

    assert_ok(f, sinogram_shape_from_binning(&mmr, &(struct sinogram_binning){11, 60, 1, 41},
                                             &coarse, &f->err));
    assert_ok(f, component_efficiency_create(layout, norm, &term, &f->err));
    const float *efficiency = values_of_views(f, term, views);
    for (int64_t i = 0; i < count; i++)
        pairs[events[i].crystal[0] / CRYSTALS * RINGS + events[i].crystal[1] / CRYSTALS][0]++;
    for (int pass = 0; pass < 2; pass++)
        for (int n = 0; n < RINGS * RINGS; n++) {
            const int plane = sinogram_shape_plane(&coarse, n / RINGS, n % RINGS);
            const int own = sinogram_shape_plane(&layout->shape, n / RINGS, n % RINGS);

            if (plane >= 0 && pass == 0) {
                for (int chord = 0; chord < views.count * 41; chord++)
                    pairs[n][1] += efficiency[chord * layout->shape.planes + own];
                planes[plane][0] += pairs[n][0];
                planes[plane][1] += pairs[n][1];
            } else if (plane >= 0) {
                const double expected = planes[plane][0] * pairs[n][1] / planes[plane][1];

                sum += expected > 0 ? pow(pairs[n][0] - expected, 2) / expected : 0;
                freedom++;
            }
        }
    term_destroy(term);
    layout_destroy(layout);
    return sum / freedom;
}

static void the_edge_rings_of_the_mmr_count_less(void **state)
{
    struct fixture *f = *state;
    struct efficiency_components norm;

    assert_ok(f, read_normalisation_at(sample(f, "norm.IMA"), &f->pool, &norm, &f->err));

    const double with = chi_squared_by_ring_pair(f, &norm);
    norm.ring_in_block = NULL;
    const double without = chi_squared_by_ring_pair(f, &norm);
    print_message("chi squared for each degree of freedom: %.3f, and %.3f without\n", with,
                  without);
    assert_near(with, 1, 0.075); /* three standard deviations */
    assert_that(without > 1.25);
}

SUITE(TEST(containers_give_the_events_of_the_bare_file),
      TEST(a_container_gives_the_normalisation_of_the_bare_file),
      TEST(damaged_and_unknown_raw_data_are_refused),
      TEST(the_mcts_randoms_come_last_in_any_container),
      TEST(views_that_do_not_divide_the_ring_are_evenly_spaced),
      TEST(the_edge_rings_of_the_mmr_count_less))
