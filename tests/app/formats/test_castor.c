#include "tests/app/formats/samples.h"
#include "tests/support/study.h"
#include "tests/support/table_file.h"

static const float *read_vector(struct fixture *f, const struct dataset *part, int64_t expected)
{
    float *values = NULL;
    int64_t count = 0;

    assert_ok(f, part->format->read_vector(part, &f->pool, &values, &count, &f->err));
    assert_int_equal(count, expected);
    return values;
}

static void a_list_and_its_histogram_hold_the_same_scan(void **state)
{
    static const int64_t in_slice[] = {2161, 15985, 24961, 13215, 1871};
    struct fixture *f = *state;
    struct table_file list, histogram;
    int64_t sums[2] = {0}, counts[5] = {0};

    table_file_copy_castor(f);
    assert_ok(f, table_file_read(f, test_scratch_path(f, "list.Cdh"), &list));
    assert_ok(f, table_file_read(f, test_scratch_path(f, "histogram.Cdh"), &histogram));
    assert_int_equal(list.count[EVENT_PROMPT], 58193);
    assert_int_equal(histogram.count[EVENT_PROMPT], 58193);
    for (int i = 0; i < 58193; i++) {
        sums[0] += list.events[EVENT_PROMPT][i].crystal[0];
        sums[1] += list.events[EVENT_PROMPT][i].crystal[1];
        counts[2 - histogram.events[EVENT_PROMPT][i].tof_bin]++;
    }
    assert_int_equal(sums[0], 15059979);
    assert_int_equal(sums[1], 15138406);
    assert_memory_equal(counts, in_slice, sizeof counts);

    const struct tof *tof = &list.header->tof;
    const struct included_terms *own = &list.dataset->included;
    assert_near(list.events[EVENT_PROMPT][2].tof_bin * tof->bin_mm, -284.814 * TOF_MM_PER_PS,
                tof->bin_mm / 2);
    assert_near(read_vector(f, own->factors, 58193)[0], 2.828125 * 0.92753625, 1e-6);
    assert_near(read_vector(f, own->randoms, 58193)[0], 0.000646875, 1e-9);
    assert_near(read_vector(f, own->scatter, 58193)[0] / tof->bin_mm, 1.5395267e-6, 1e-11);

    /* The list names a .geom, and the histogram a .hscan. */
    table_file_check_crystal(&list, 6, (double[]){53.518, 121.23, -20.9});
    table_file_check_crystal(&list, 575, (double[]){-8.828, 132.224, 20.9});
    for (int n = 0; n < 576; n++) {
        const float *mm = list.header->scanner.table_mm[n];

        table_file_check_crystal(&histogram, n, (double[]){mm[0], mm[1], mm[2]});
    }
    assert_contains(test_program(f, "info --json list.Cdh").out, "\"prompts\": 58193");
    assert_contains(test_program(f, "info --json PET_TEST_A_LUT.hscan").out, "\"crystals\": 576");
    assert_contains(test_program(f, "info norm.Cdh").out, "normalisation, attenuation");
}

/* Two layers of four sectors. Those of the first have two modules of one crystal across, and two
 * rings; those of the second have a single crystal. */
static const char geometry[] = "modality: PET\n"
                               "number of elements: 20\n"
                               "number of layers: 2\n"
                               "scanner radius: 50, 60 # mm\n"
                               "number of rsectors: 4, 4\n"
                               "number of modules transaxial: 2, 1\n"
                               "module gap transaxial: 2, 0\n"
                               "number of crystals transaxial: 1, 1\n"
                               "number of crystals axial: 2, 1\n"
                               "crystals size depth: 10, 6\n"
                               "crystals size trans: 4, 8\n"
                               "crystals size axial: 3, 6\n"
                               "rsectors nbZShift: 2\n"
                               "rsectors ZShift: 0, 1\n";

static const char list_header[] = "Data filename: a.Cdf\n"
                                  "Number of events: 2\n"
                                  "Data mode: list-mode\n"
                                  "Data type: PET\n"
                                  "Start time (s): 5\n"
                                  "Duration (s): 10\n"
                                  "Scanner name: S\n"
                                  "Coincidence kind flag: 1\n"
                                  "Random correction flag: 1\n";

/* `fields` has a letter for each: u for 32 bits, b for a byte, f for a float, d for a double. */
static void write_records(struct fixture *f, const char *fields, const double *values)
{
    uint8_t bytes[256];
    size_t size = 0;

    for (; *fields; fields++) {
        const char *type = *fields == 'u'   ? "<u4"
                           : *fields == 'b' ? "|u1"
                           : *fields == 'f' ? "<f4"
                                            : "<f8";

        sample_store(type, *values++, bytes + size, 0);
        size += (size_t)sample_bytes(type);
    }
    test_write_file(f, "a.Cdf", bytes, size);
}

static const double two_events[] = {5000, 1, 0.25, 0, 5, 14999, 2, 0.5, 19, 2};

static int read_sample(struct fixture *f, const char *header, const char *scanner,
                       struct table_file *file)
{
    sample_text(f, "S.geom", scanner);
    return table_file_read(f, sample_text(f, "a.Cdh", header), file);
}

static void layers_modules_and_shifts_place_the_crystals(void **state)
{
    struct fixture *f = *state;
    struct table_file file;

    write_records(f, "ubfuuubfuu", two_events);
    assert_ok(f, read_sample(f, list_header, geometry, &file));
    table_file_check_crystal(&file, 0, (double[]){-3, 55, -1.5});
    table_file_check_crystal(&file, 11, (double[]){55, -3, 2.5});
    table_file_check_crystal(&file, 19, (double[]){-63, 0, 1});
    assert_ok(f, read_sample(f, list_header,
                             test_format(f, "%srotation direction: CCW\n", geometry), &file));
    table_file_check_crystal(&file, 11, (double[]){-55, -3, 2.5});
}

static void doubles_and_files_from_windows_read_alike(void **state)
{
    static const struct event expected[] = {{{0, 5}, 0}, {{19, 2}, 0}};
    struct fixture *f = *state;
    const char *header =
        test_format(f, "\xef\xbb\xbf%s", sample_edit(f, list_header, "\n", "\r\n"));
    struct table_file file;

    for (int wide = 0; wide < 2; wide++) {
        write_records(f, wide ? "ubduuubduu" : "ubfuuubfuu", two_events);
        assert_ok(f, read_sample(f, header, sample_edit(f, geometry, ": ", " :\t"), &file));
        assert_memory_equal(file.events[EVENT_PROMPT], expected, sizeof expected);
        assert_near(read_vector(f, file.dataset->included.randoms, 2)[1], 0.5, 0);
        assert_int_equal(file.start_ms, 5000);
        assert_int_equal(file.end_ms, 15000);
    }
}

static void counts_that_are_not_whole_or_very_many_keep_their_sum(void **state)
{
    struct fixture *f = *state;
    const char *header = sample_edit(f, list_header, "list-mode", "histogram");
    struct table_file file;
    double sum = 0;

    write_records(f, "uffuuuffuu", (double[]){0, 0, 2.5, 0, 5, 0, 0, 1e6, 19, 2});
    assert_ok(f, read_sample(f, header, geometry, &file));

    const float *weights = read_vector(f, file.dataset->included.weights, file.count[EVENT_PROMPT]);
    for (int64_t i = 0; i < file.count[EVENT_PROMPT]; i++)
        sum += weights[i];
    assert_near(sum, 1e6 + 2.5, 1e-3);
    assert_at_most((double)file.count[EVENT_PROMPT], 300);
}

static void faults_are_named(void **state)
{
    static const char *const edits[][3] = {
        {"events: 2", "events: 3", "cut short"},
        {"Random correction flag: 1", "", "lacks a flag"},
        {"Duration (s): 10", "Duration (s): 1,5", "Duration"},
        {"type: PET", "type: SPECT", "not PET"},
        {"list-mode", "sinogram", "Data mode"},
        {"type: PET", "type: PET\nMaximum number of lines per event: 6", "span or mashing"},
        {"type: PET", "type: PET\nPOI correction flag: 1", "POI"},
        {"type: PET", "type: PET\nTOF information flag: 1", "TOF resolution"},
    };
    struct fixture *f = *state;
    struct table_file file;

    write_records(f, "ubfuuubfuu", two_events);
    for (int n = 0; n < COUNT_OF(edits); n++)
        assert_refused(
            f,
            read_sample(f, sample_edit(f, list_header, edits[n][0], edits[n][1]), geometry, &file),
            edits[n][2]);
    assert_refused(f, read_sample(f, list_header, sample_edit(f, geometry, ": 20", ": 24"), &file),
                   "hold 20 crystals");
    write_records(f, "ubfuuubfuu", (double[]){5000, 1, 0, 0, 5, 6000, 1, 0, 20, 2});
    assert_refused(f, read_sample(f, list_header, geometry, &file), "crystal 20");
    write_records(f, "ubfuuubfuu", (double[]){5000, 1, NAN, 0, 5, 6000, 1, 0, 19, 2});
    assert_refused(f, read_sample(f, list_header, geometry, &file), "not finite");
}

static void the_scanners_file_may_lie_elsewhere(void **state)
{
    struct fixture *f = *state;
    const char *run = "run a.cfg --dry-run";

    write_records(f, "ubfuuubfuu", two_events);
    sample_text(f, "a.Cdh", list_header);
    sample_text(f, "a.cfg", "data = { prompts = \"a.Cdh\"; }; output = { image = \"a.nii\"; };");
    sample_text(f, "other.geom", geometry);
    test_refuse(f, run, "S.geom");
    test_refuse(f, test_format(f, "%s --set scanner=demo", run), ".geom or .hscan");
    assert_contains(test_program(f, "%s --set scanner=other.geom", run).out, "20 crystals");
}

enum {
    TIMED_EVENTS = 200
};

/* The header has the scan from 5 to 15 s. */
static void write_timed_list(struct fixture *f, uint32_t first_ms, uint32_t step_ms)
{
    uint32_t records[TIMED_EVENTS][3];

    for (uint32_t n = 0; n < TIMED_EVENTS; n++)
        memcpy(records[n], (uint32_t[]){first_ms + n * step_ms, n % 2, 4 + n / 2 % 2},
               sizeof *records);
    test_write_file(f, "a.Cdf", records, sizeof records);
    sample_text(f, "S.geom", geometry);
    sample_text(
        f, "a.Cdh",
        test_format(f,
                    "Data filename: a.Cdf\nNumber of events: %d\nData mode: list-mode\n"
                    "Data type: PET\nStart time (s): 5\nDuration (s): 10\nScanner name: S\n",
                    TIMED_EVENTS));
    sample_text(f, "a.cfg",
                "data = { prompts = \"a.Cdh\"; }; image = { voxel_mm = 8; };"
                "recon = { iterations = 1; subsets = 1; }; output = { image = \"a.nii\"; };");
}

static double image_sum(struct fixture *f)
{
    test_succeed(f, "run a.cfg --force");

    const struct volume image = test_volume(f, "a.nii");
    double sum = 0;
    for (int64_t i = 0; i < volume_voxels(&image); i++)
        sum += image.values[i];
    return sum;
}

static void decay_is_corrected_to_zero_with_castors_isotopes(void **state)
{
    static const struct {
        const char *name;
        double half_life_s, positrons;
    } isotopes[] = {{"O-14", 70.606, 1}, {"Br-76", 58320, 0.57}};
    struct fixture *f = *state;

    write_timed_list(f, 5000, 50);

    const char *header = test_read_file(f, test_scratch_path(f, "a.Cdh"), NULL);
    const double plain = image_sum(f);
    for (int n = 0; n < COUNT_OF(isotopes); n++) {
        const double rate = M_LN2 / isotopes[n].half_life_s;
        const double mean = (exp(-5 * rate) - exp(-15 * rate)) / (10 * rate);

        sample_text(f, "a.Cdh", test_format(f, "%sIsotope: %s\n", header, isotopes[n].name));
        assert_near(plain / image_sum(f), isotopes[n].positrons * mean, 1e-4);
    }
}

static void events_on_another_clock_than_the_header_are_refused(void **state)
{
    /* From the scan's start, all at 0, and in microseconds. */
    static const uint32_t wrong[][2] = {{0, 50}, {0, 0}, {0, 50000}};
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(wrong); n++) {
        write_timed_list(f, wrong[n][0], wrong[n][1]);
        test_refuse(f, "run a.cfg", "correct the header's start");
    }
    write_timed_list(f, 50, 100);
    const double half = image_sum(f);
    write_timed_list(f, 5000, 0);
    assert_near(half / image_sum(f), 0.5, 1e-4);
    test_refuse(f, "run a.cfg --force --set frames.durations_s=5,5", "correct the header's start");
}

SUITE(TEST(a_list_and_its_histogram_hold_the_same_scan),
      TEST(layers_modules_and_shifts_place_the_crystals),
      TEST(doubles_and_files_from_windows_read_alike),
      TEST(counts_that_are_not_whole_or_very_many_keep_their_sum), TEST(faults_are_named),
      TEST(the_scanners_file_may_lie_elsewhere),
      TEST(decay_is_corrected_to_zero_with_castors_isotopes),
      TEST(events_on_another_clock_than_the_header_are_refused))
