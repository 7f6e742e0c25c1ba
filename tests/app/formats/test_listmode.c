#include "app/formats/siemens/petlink_writer.h"
#include "app/formats/table.h"
#include "tests/app/formats/samples.h"
#include "tests/support/formats.h"

static const struct scanner small = {
    .name = "small", .rings = 5, .crystals_per_ring = 20, .radius_mm = 100, .ring_pitch_mm = 4};

struct list {
    struct event *events;
    int64_t *rows;
    int32_t *times_ms;
    int64_t count;
};

/* In chunks that do not line up with the reader's blocks. */
static struct list read_window(struct fixture *f, const struct listmode_file *file,
                               enum event_kind kind, int64_t start_ms, int64_t end_ms)
{
    const int64_t chunk = 40009;
    struct listmode_selection *selection = NULL;

    assert_ok(f, listmode_select(file, kind, start_ms, end_ms, &selection, &f->err));
    struct list list = {.count = listmode_selection_count(selection)};
    list.events = test_host(f, list.count, sizeof *list.events);
    list.rows = test_host(f, list.count, sizeof *list.rows);
    for (int64_t first = 0; first < list.count; first += chunk)
        listmode_read(selection, first, min_int64(chunk, list.count - first), list.events + first,
                      list.rows + first);
    listmode_selection_destroy(selection);
    return list;
}

/* Any two crystals of the small scanner at different positions, and five TOF bins. */
static struct list random_events(struct fixture *f, int64_t count, int32_t end_ms, uint64_t seed)
{
    const float *u = test_random(f, 5 * count, seed, 0, 0.999f);
    struct list list = {.events = test_host(f, count, sizeof *list.events),
                        .times_ms = test_host(f, count, sizeof *list.times_ms),
                        .count = count};

    for (int64_t i = 0; i < count; i++, u += 5) {
        const int first = (int)(20 * u[0]), second = (first + 1 + (int)(19 * u[1])) % 20;

        list.events[i] = (struct event){
            {20 * (int)(5 * u[2]) + first, 20 * (int)(5 * u[3]) + second}, (int)(5 * u[4]) - 2};
        list.times_ms[i] = (int32_t)(i * end_ms / count);
    }
    return list;
}

static bool same_event(struct event a, struct event b)
{
    const bool swapped = a.crystal[0] != b.crystal[0];

    return a.crystal[0] == b.crystal[swapped] && a.crystal[1] == b.crystal[!swapped] &&
           a.tof_bin == (swapped ? -b.tof_bin : b.tof_bin);
}

static void assert_windows(struct fixture *f, const struct listmode_file *file,
                           enum event_kind kind, const struct list *all)
{
    static const int64_t windows[][2] = {
        {LISTMODE_ALL_TIMES}, {0, 1}, {1, 2}, {2, 9}, {5, 5}, {9, 100}, {50, 60}};

    for (int n = 0; n < COUNT_OF(windows); n++) {
        const struct list list = read_window(f, file, kind, windows[n][0], windows[n][1]);
        int64_t found = 0;

        for (int64_t i = 0; i < all->count; i++) {
            if (all->times_ms[i] < windows[n][0] || all->times_ms[i] >= windows[n][1])
                continue;
            assert_that(found < list.count && list.rows[found] == i);
            assert_that(same_event(list.events[found++], all->events[i]));
        }
        assert_int_equal(found, list.count);
    }
}

static const char *save_petlink(struct fixture *f, const struct list *prompts,
                                const struct list *delayeds)
{
    const char *path = test_scratch_path(f, "scan.l.hdr");
    struct petlink_writer *writer = NULL;
    struct outputs outputs = {0};
    struct sinogram_shape shape;
    const struct sinogram_description description = {&small, &shape, {5, 30, 25, 3}, NULL};
    const struct timed_events none = {0};

    assert_ok(f, sinogram_shape_from_binning(&small, &(struct sinogram_binning){1, 4, 1, 19},
                                             &shape, &f->err));
    writer = petlink_writer_create(&outputs, path, &description, &f->pool, &f->err);
    assert_ok(f, writer ? 0 : -1);
    assert_ok(f,
              petlink_writer_append(
                  writer, (struct timed_events){prompts->events, prompts->times_ms, prompts->count},
                  (struct timed_events){delayeds->events, delayeds->times_ms, delayeds->count}, 10,
                  &f->err));
    assert_ok(f, petlink_writer_append(writer, none, none, 12, &f->err));
    assert_ok(f, outputs_commit(&outputs, &f->err));
    return path;
}

/* The first milliseconds are longer than a block, so some blocks have no tag. */
static void petlink_is_read_back_by_window(void **state)
{
    struct fixture *f = *state;
    const struct list prompts = random_events(f, 200000, 3, 1);
    const struct list delayeds = random_events(f, 50000, 10, 2);
    const char *path = save_petlink(f, &prompts, &delayeds);
    struct listmode_file *file = NULL;
    struct scan_header header;

    assert_ok(f, scan_header_read(path, &header, &f->err));
    assert_that(header.has_time_tags && header.has_scanner && header.tof.bin_mm == 30);
    assert_ok(f, open_events_at(path, &header.scanner, header.tof.bins, &file, &f->err));
    const struct listmode_summary *summary = listmode_summary(file);
    assert_that(summary->has_tof && summary->start_ms == 0 && summary->end_ms == 12);
    assert_windows(f, file, EVENT_PROMPT, &prompts);
    assert_windows(f, file, EVENT_DELAYED, &delayeds);
    listmode_close(file);
}

static void petlink_words_are_checked(void **state)
{
    static const char *const faults[][3] = {
        {"(bits) := 32", "(bits) := 64", "64-bit"},
        {"(bits) := 32", "(bits) := 64\nhorizontal bed translation := continuous", "64-bit"},
        {"compression := 1", "compression := 3", "compressed bins"},
        {"TOF time bins := 5", "TOF time bins := 7", "have 7 TOF bins"},
        {"projections := 19", "projections := 9", "word 3 (counted from 0)"},
    };
    /* A prompt before the first tag, which says 7 ms; a singles tag; the last address; 9 ms. */
    const uint32_t words[] = {0x40000000, 0x80000007, 0xa0000001, 19 * 10 * 25 * 5 - 1, 0x80000009};
    struct fixture *f = *state;
    const char *path = save_petlink(f, &(struct list){0}, &(struct list){0});
    const char *header = test_read_file(f, path, NULL);
    struct listmode_file *file = NULL;

    test_write_file(f, "scan.l", words, sizeof words);
    assert_ok(f, open_events_at(path, &small, 5, &file, &f->err));
    assert_that(listmode_summary(file)->start_ms == 7 && listmode_summary(file)->end_ms == 10);
    assert_int_equal(read_window(f, file, EVENT_PROMPT, 7, 8).count, 1);
    /* View 9 and t = 9, ring difference +4, and the last of the TOF bins 0, +1, -1, +2, -2. */
    const struct list last = read_window(f, file, EVENT_DELAYED, 7, 8);
    assert_that(last.count == 1 && same_event(last.events[0], (struct event){{13, 80 + 14}, -2}));
    listmode_close(file);

    for (int n = 0; n < COUNT_OF(faults); n++) {
        const char *bad =
            sample_text(f, "bad.l.hdr", sample_edit(f, header, faults[n][0], faults[n][1]));
        assert_refused(f, open_events_at(bad, &small, 5, &file, &f->err), faults[n][2]);
    }
    test_write_file(f, "scan.l", words, 0);
    assert_refused(f, open_events_at(path, &small, 5, &file, &f->err), "is empty");
    test_write_file(f, "scan.l", words, sizeof words - 1);
    assert_refused(f, open_events_at(path, &small, 5, &file, &f->err), "truncated");
}

static void npy_times_need_no_order(void **state)
{
    struct fixture *f = *state;
    const char *path = test_scratch_path(f, "events.npy");
    struct list all = random_events(f, 100000, 30, 3);
    struct listmode_file *file = NULL;
    struct outputs outputs = {0};

    for (int64_t i = 0; i < all.count; i++)
        all.times_ms[i] = (all.times_ms[i] + 4) % 11;
    assert_ok(
        f, npy_write_events(&outputs, path, all.events, all.count, true, all.times_ms, &f->err) ||
               outputs_commit(&outputs, &f->err));
    assert_ok(f, open_events_at(path, &small, 5, &file, &f->err));
    assert_that(listmode_summary(file)->end_ms == 11 && listmode_summary(file)->max_tof_bin == 2);
    assert_windows(f, file, EVENT_PROMPT, &all);
    assert_int_equal(read_window(f, file, EVENT_DELAYED, LISTMODE_ALL_TIMES).count, 0);
    listmode_close(file);
}

/* Over more than 255 ms, so that the sort takes two passes. */
static void npy_times_may_be_shuffled(void **state)
{
    struct fixture *f = *state;
    const char *path = test_scratch_path(f, "events.npy");
    struct list all = random_events(f, 100000, 30, 3);
    const float *times_ms = test_random(f, all.count, 4, -200, 400);
    struct listmode_file *file = NULL;
    struct outputs outputs = {0};

    for (int64_t i = 0; i < all.count; i++)
        all.times_ms[i] = (int32_t)times_ms[i];
    assert_ok(
        f, npy_write_events(&outputs, path, all.events, all.count, true, all.times_ms, &f->err) ||
               outputs_commit(&outputs, &f->err));
    assert_ok(f, open_events_at(path, &small, 5, &file, &f->err));
    assert_windows(f, file, EVENT_PROMPT, &all);
    listmode_close(file);
}

/* The first block has only prompts, the last only delayeds, and the two between them both. */
static void npy_marks_delayeds_in_any_row(void **state)
{
    struct fixture *f = *state;
    const struct list all = random_events(f, 100000, 30, 3);
    const float *chance = test_random(f, all.count, 5, 0, 1);
    double(*rows)[5] = test_host(f, all.count, sizeof *rows);
    struct list kinds[2] = {random_events(f, all.count, 1, 1), random_events(f, all.count, 1, 1)};

    kinds[0].count = kinds[1].count = 0;
    for (int64_t i = 0; i < all.count; i++) {
        const int is_delayed = i >= 98304 || (i >= 32768 && chance[i] < 0.3);
        const struct event event = all.events[i];
        const int32_t time_ms = i < 65536 ? all.times_ms[i] / 2 : (int32_t)(i % 11);
        struct list *list = &kinds[is_delayed];

        memcpy(rows[i],
               (double[]){event.crystal[0], event.crystal[1], event.tof_bin, time_ms, is_delayed},
               sizeof *rows);
        list->events[list->count] = event;
        list->times_ms[list->count++] = time_ms;
    }
    for (int n = 0; n < 2; n++) {
        const char *path = sample_npy(f, n ? ">i2" : "<i4", n, all.count, 5, *rows);
        struct listmode_file *file = NULL;

        assert_ok(f, open_events_at(path, &small, 5, &file, &f->err));
        assert_windows(f, file, EVENT_PROMPT, &kinds[0]);
        assert_windows(f, file, EVENT_DELAYED, &kinds[1]);
        listmode_close(file);
    }
}

static void npy_of_any_integer_type_and_order(void **state)
{
    static const char *const types[] = {"|i1", "|u1", "<i2", ">i2", ">u2", "<i4",
                                        ">i4", "<u4", "<i8", ">i8", "<u8"};
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(types) * 6; n++) {
        const char *type = types[n / 6];
        const int columns = 2 + n % 3, bin = type[1] == 'u' ? 2 : -2;
        const double rows[3][4] = {{1, 99, 0, 5}, {42, 7, bin, 6}, {0, 50, 1, 100}};
        struct listmode_file *file = NULL;
        double values[3 * 4];

        for (int i = 0; i < 3 * columns; i++)
            values[i] = rows[i / columns][i % columns];
        const char *path = sample_npy(f, type, n % 6 >= 3, 3, columns, values);
        assert_ok(f, open_events_at(path, &small, 5, &file, &f->err));
        assert_that(listmode_summary(file)->has_tof == (columns > 2));
        assert_int_equal(listmode_summary(file)->start_ms, columns == 4 ? 5 : 0);
        const struct list list = read_window(f, file, EVENT_PROMPT, 0, 100);
        listmode_close(file);
        assert_int_equal(list.count, columns == 4 ? 2 : 3);
        const struct event expected[] = {{{1, 99}, 0}, {{42, 7}, columns > 2 ? bin : 0}};
        assert_memory_equal(list.events, expected, sizeof expected);
    }
}

static void npy_events_are_checked(void **state)
{
    static const struct {
        const char *type;
        int rows, columns;
        double values[6];
        const char *message;
    } faults[] = {
        {"<i4", 3, 2, {1, 2, 3, 100, 5, 200}, "row 1 (counted from 0): crystal 2 is 100"},
        {"<i2", 1, 2, {-1, 2}, "crystal 1 is -1; it must be 0 to 99"},
        {"<i8", 1, 2, {0x1p32, 2}, "crystal 1 is 4294967296"},
        {"<i4", 1, 3, {1, 2, -3}, "the TOF bin is -3; it must be -2 to 2"},
        {"<i4", 1, 5, {1, 2, 0, 0, 2}, "the mark of a delayed event is 2; it must be 0 to 1"},
        {"<f8", 1, 2, {1, 2}, "holds floats"},
        {"<i4", 1, 6, {0}, "1 x 6"},
    };
    struct fixture *f = *state;
    struct listmode_file *file = NULL;

    for (int n = 0; n < COUNT_OF(faults); n++) {
        const char *path = sample_npy(f, faults[n].type, false, faults[n].rows, faults[n].columns,
                                      faults[n].values);
        assert_refused(f, open_events_at(path, &small, 5, &file, &f->err), faults[n].message);
    }
    assert_ok(f,
              open_events_at(sample_npy(f, "<i4", false, 0, 4, NULL), &small, 5, &file, &f->err));
    assert_int_equal(read_window(f, file, EVENT_PROMPT, LISTMODE_ALL_TIMES).count, 0);
    listmode_close(file);
}

static struct table stir_table(struct fixture *f, const char *name, int columns)
{
    const char *path = test_data_path(f, test_format(f, "stir-reference/mmr/%s", name));
    struct table table;

    assert_ok(f, table_read(path, columns, &f->pool, &table, &f->err));
    return table;
}

static void assert_stirs_sample_events(struct fixture *f, const struct list lists[2])
{
    const uint32_t *words = (const uint32_t *)test_read_file(
        f, test_data_path(f, "mmr-listmode/small_listmode_file.l"), NULL);
    const struct table table = stir_table(f, "events.csv", 17);

    for (int64_t n = 0; n < table.rows; n++) {
        const double *row = table.values + 17 * n;
        const struct list *list = &lists[row[2] ? EVENT_PROMPT : EVENT_DELAYED];
        int64_t index = 0;

        for (int64_t i = 0; i < (int64_t)row[0]; i++)
            index += words[i] >> 30 == (uint32_t)row[2];
        assert_near(list->events[index].crystal[0], row[7] + 504 * row[8], 0);
        assert_near(list->events[index].crystal[1], row[9] + 504 * row[10], 0);
    }
}

static void the_real_scan_decodes_as_in_stir(void **state)
{
    const struct scanner mmr = {.rings = 64, .crystals_per_ring = 504};
    struct fixture *f = *state;
    const char *path = test_data_path(f, "mmr-listmode/small_listmode_file.l.hdr");
    const struct table segments = stir_table(f, "segments_span1.csv", 3);
    int64_t sums[4] = {0}, per_segment[121][2] = {{0}};
    struct listmode_file *file = NULL;

    assert_ok(f, open_events_at(path, &mmr, 0, &file, &f->err));
    const struct listmode_summary summary = *listmode_summary(file);
    const struct list lists[2] = {read_window(f, file, EVENT_PROMPT, 0, 613),
                                  read_window(f, file, EVENT_DELAYED, 0, 613)};
    listmode_close(file);
    assert_that(summary.has_times && summary.start_ms == 0 && summary.end_ms == 613);
    assert_that(summary.events[EVENT_PROMPT] == 218881 && summary.events[EVENT_DELAYED] == 35320);

    for (int kind = EVENT_PROMPT; kind <= EVENT_DELAYED; kind++)
        for (int64_t i = 0; i < lists[kind].count; i++) {
            const int32_t *crystal = lists[kind].events[i].crystal;

            per_segment[60 + crystal[1] / 504 - crystal[0] / 504][kind]++;
            for (int n = 0; n < 4 && kind == EVENT_PROMPT; n++)
                sums[n] += n % 2 ? crystal[n / 2] / 504 : crystal[n / 2] % 504;
        }
    assert_memory_equal(sums, ((int64_t[]){30085761, 7364504, 80055557, 7346209}), sizeof sums);
    assert_int_equal(segments.rows, 121);
    for (int n = 0; n < 121; n++) {
        assert_near(per_segment[n][EVENT_PROMPT], segments.values[3 * n + 1], 0);
        assert_near(per_segment[n][EVENT_DELAYED], segments.values[3 * n + 2], 0);
    }
    assert_stirs_sample_events(f, lists);
}

SUITE(TEST(petlink_is_read_back_by_window), TEST(petlink_words_are_checked),
      TEST(npy_times_need_no_order), TEST(npy_times_may_be_shuffled),
      TEST(npy_marks_delayeds_in_any_row), TEST(npy_of_any_integer_type_and_order),
      TEST(npy_events_are_checked), TEST(the_real_scan_decodes_as_in_stir))
