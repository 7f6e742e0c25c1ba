#include "tests/support/diagnostics.h"
#include "tests/support/petsird_sample.h"
#include "tests/support/study.h"
#include "tests/support/table_file.h"

#include <string.h>

static double efficiency(const struct table_file *file, int first, int second)
{
    return pair_efficiency_of(file->header->pairs, &file->header->scanner, first, second);
}

/* Of the two detection bins and the TOF index, for one type with one energy window. */
static void check_sums(const struct table_file *file, const int64_t expected[3])
{
    int64_t sums[3] = {0};

    for (int64_t i = 0; i < file->count[EVENT_PROMPT]; i++) {
        const struct event event = file->events[EVENT_PROMPT][i];

        sums[0] += event.crystal[0];
        sums[1] += event.crystal[1];
        sums[2] += file->header->tof.bins / 2 - event.tof_bin;
    }
    assert_memory_equal(sums, expected, sizeof sums);
}

static void a_file_of_version_12_has_its_writers_values(void **state)
{
    struct fixture *f = *state;
    const char *path = test_data_path(f, "open-formats/petsird-points/points.petsird");
    struct table_file file;
    double sum = 0;
    int64_t pairs = 0;

    assert_ok(f, table_file_read(f, path, &file));
    assert_int_equal(file.count[EVENT_PROMPT], 220037);
    assert_int_equal(file.count[EVENT_DELAYED], 14708);
    assert_int_equal(file.end_ms - file.start_ms, 60000);
    assert_int_equal(file.header->acquisition.position, POSITION_HFS);
    check_sums(&file, (int64_t[]){627612753, 194691513, 2412830});
    table_file_check_crystal(&file, 3752, (double[]){167.831, -30.476, -14.5});
    table_file_check_crystal(&file, 1607, (double[]){-140.224, 97.124, -19.5});
    assert_near(efficiency(&file, 3752, 1607), 0.002805379, 1e-9);
    for (int first = 0; first < 3840; first++)
        for (int second = 0; second < first; second++) {
            const double value = efficiency(&file, second, first);

            sum += value;
            pairs += value > 0;
        }
    assert_near(sum, 14123.613, 0.01);
    assert_at_most((double)pairs, 3993600);

    const char *json = test_program(f, "info --json '%s'", path).out;
    assert_contains(json, "\"crystals\": 3840");
    assert_contains(json, "\"tof_bins\": 21");
    assert_contains(json, "\"delayeds\": 14708");
}

static void a_file_of_version_7_has_its_tables_in_the_upper_triangle(void **state)
{
    struct fixture *f = *state;
    const char *name = "open-formats/petsird-etsi-0.7/simulated_petsird_lm_file.bin";
    struct table_file file;

    assert_ok(f, table_file_read(f, test_data_path(f, name), &file));
    assert_int_equal(file.count[EVENT_PROMPT], 99740);
    assert_int_equal(file.end_ms, 300);
    assert_near(file.header->tof.bin_mm, 6.8085, 1e-3);
    assert_near(file.header->tof.sigma_mm * FWHM_PER_SIGMA, 20, 1e-3);
    check_sums(&file, (int64_t[]){37827478, 139907221, 1097976});
    table_file_check_crystal(&file, 600, (double[]){-95, -6.75, 9});
    table_file_check_crystal(&file, 1647, (double[]){105, 15.75, -18});
    assert_near(efficiency(&file, 600, 1647), 3.08133, 1e-5);
}

static void the_makers_example_has_a_row_too_many(void **state)
{
    struct fixture *f = *state;
    const char *packed = test_data_path(f, "open-formats/petsird-example/example.petsird.gz");
    struct table_file file;

    assert_refused(f, table_file_read(f, packed, &file), "gunzip");
    test_shell(f, test_format(f, "gunzip <'%s' >e", packed));
    assert_ok(f, table_file_read(f, test_scratch_path(f, "e"), &file));
    assert_int_equal(file.count[EVENT_PROMPT], 3 * 3050);
    assert_int_equal(file.events[EVENT_PROMPT][0].crystal[0], 5752 / 3);
    assert_int_equal(file.events[EVENT_PROMPT][0].crystal[1], 4135 / 3);
    assert_true(file.header->crystals->tof_is_unusable);
}

/* 15 crystals with two energy windows, and then 8 with one. */
static const struct petsird_sample two_types = {
    2, {{5, 3, 2}, {4, 2, 1}}, {{5, 200, 30}, {5, 200, 30}, {5, 200, 30}}, 0.5f};
static const uint32_t rows[][3] = {{29, 7, 0}, {6, 13, 3}, {7, 2, 4}};
static const struct sample_events one_of_each[] = {{rows, 1}, {rows + 1, 1}, {rows + 2, 1}};

static FILE *begin(struct fixture *f, const struct petsird_sample *sample)
{
    FILE *file = fopen(test_scratch_path(f, "a.bin"), "wb");

    assert_that(file);
    petsird_sample_header(file, sample);
    return file;
}

static int end_and_read(struct fixture *f, FILE *out, struct table_file *file)
{
    assert_int_equal(petsird_sample_end(out), 0);
    return table_file_read(f, test_scratch_path(f, "a.bin"), file);
}

static int read_sample(struct fixture *f, const struct petsird_sample *sample,
                       const struct sample_events *prompts, struct table_file *file)
{
    FILE *out = begin(f, sample);

    petsird_sample_bed(out, 10);
    petsird_sample_events(out, sample, 1000, 1500, prompts, one_of_each);
    petsird_sample_bed(out, 10);
    petsird_sample_events(out, sample, 1500, 3000, prompts, NULL);
    return end_and_read(f, out, file);
}

static double sum_over_windows(int later, int earlier)
{
    const int type[2] = {later >= 15, earlier >= 15};
    const int windows[2] = {2 - type[0], 2 - type[1]};
    double sum = 0;

    for (int n = 0; n < windows[0] * windows[1]; n++)
        sum += petsird_sample_efficiency(&two_types, type,
                                         (int[]){later % 15 * windows[0] + n % windows[0],
                                                 earlier % 15 * windows[1] + n / windows[0]});
    return sum;
}

static void types_are_numbered_in_turn_and_energy_windows_add_up(void **state)
{
    static const struct event expected[] = {{{14, 3}, 2}, {{21, 6}, -1}, {{22, 17}, -2}};
    struct fixture *f = *state;
    struct table_file file;

    assert_ok(f, read_sample(f, &two_types, one_of_each, &file));
    assert_int_equal(file.count[EVENT_PROMPT], 6);
    assert_int_equal(file.count[EVENT_DELAYED], 3);
    assert_int_equal(file.start_ms, 1000);
    assert_int_equal(file.end_ms, 3000);
    assert_memory_equal(file.events[EVENT_PROMPT] + 3, expected, sizeof expected);
    assert_memory_equal(file.events[EVENT_DELAYED], expected, sizeof expected);
    for (int later = 0; later < 23; later++) {
        double mm[3];

        petsird_sample_centre(&two_types, later >= 15, later % 15, mm);
        table_file_check_crystal(&file, later, mm);
        for (int earlier = 0; earlier < later; earlier++) {
            assert_near(efficiency(&file, later, earlier), sum_over_windows(later, earlier), 1e-4);
            assert_near(efficiency(&file, earlier, later), sum_over_windows(later, earlier), 1e-4);
        }
    }
}

static void an_even_number_of_tof_bins_keeps_its_offsets(void **state)
{
    struct fixture *f = *state;
    const struct petsird_sample even = {1, {{10, 3, 1}}, {{4, 200, 30}}, 0};
    struct table_file file;

    assert_ok(f, read_sample(f, &even, (struct sample_events[]){{rows, 2}}, &file));

    const struct tof *tof = &file.header->tof;
    assert_near(file.events[EVENT_PROMPT][0].tof_bin * tof->bin_mm, 75, tof->bin_mm / 2);
    assert_near(file.events[EVENT_PROMPT][1].tof_bin * tof->bin_mm, -75, tof->bin_mm / 2);
    assert_near(tof->sigma_mm, hypot(30 / FWHM_PER_SIGMA, 50 / sqrt(12)), 1e-3);
    assert_false(file.header->pairs->is_normalisation);
}

static void what_the_file_cannot_give_is_noted(void **state)
{
    struct fixture *f = *state;
    struct petsird_sample mixed = two_types;
    struct table_file file;

    mixed.tof[1].bins = 1;
    assert_ok(f, read_sample(f, &mixed, one_of_each, &file));
    assert_int_equal(file.header->tof.bins, 0);
    test_write_text(f, "a.cfg",
                    "data = { prompts = \"a.bin\"; }; output = { image = \"a.nii\"; };");

    const char *messages = test_succeed(f, "run a.cfg --dry-run");
    assert_diagnostic(messages, "tof-unusable");
    assert_diagnostic(messages, "units-of-file");
}

/* A third of the events lie in the first frame, whose detectors are alive for half of the time. */
static void frames_cut_blocks_evenly_and_take_their_dead_time(void **state)
{
    struct fixture *f = *state;
    uint32_t(*many)[3] = test_host(f, 900, sizeof *many);
    FILE *out = begin(f, &two_types);
    struct table_file file;

    for (int n = 0; n < 900; n++)
        memcpy(many[n], (uint32_t[]){14, 2, 2}, sizeof *many);
    petsird_sample_dead_time(out, &two_types, 0, 1000, 0.5f);
    petsird_sample_dead_time(out, &two_types, 1000, 3000, 1);
    petsird_sample_events(out, &two_types, 0, 3000,
                          (struct sample_events[3]){{(const uint32_t(*)[3])many, 900}}, NULL);
    assert_ok(f, end_and_read(f, out, &file));
    test_write_text(f, "a.cfg",
                    "data = { prompts = \"a.bin\"; }; frames = { durations_s = (1, 2); };\n"
                    "image = { size = (9, 9, 3); voxel_mm = (20, 20, 4); };\n"
                    "recon = { iterations = 1; subsets = 1; }; output = { image = \"a.nii\"; };\n");
    test_succeed(f, "run a.cfg");

    const struct volume image = test_volume(f, "a.nii");
    double sums[2] = {0};
    for (int64_t i = 0; i < 2 * volume_voxels(&image); i++)
        sums[i / volume_voxels(&image)] += image.values[i];
    assert_near(sums[0] / sums[1], 4, 0.05);
}

static void a_file_that_is_cut_anywhere_is_refused(void **state)
{
    struct fixture *f = *state;
    struct table_file file;
    size_t size = 0;

    assert_ok(f, read_sample(f, &two_types, one_of_each, &file));

    char *bytes = test_read_file(f, test_scratch_path(f, "a.bin"), &size);
    for (size_t kept = 5; kept < size; kept += kept + 200 < size ? 61 : 1)
        assert_refused(f, table_file_read(f, test_write_file(f, "cut", bytes, kept), &file),
                       "cut short");
    assert_refused(f, table_file_read(f, test_write_file(f, "long", bytes, size + 1), &file),
                   "joined");
    bytes[20] = '\n';
    assert_refused(f, table_file_read(f, test_write_file(f, "bad", bytes, size), &file), "schema");
}

static void what_cannot_be_read_is_named(void **state)
{
    static const uint32_t bad[][3] = {{30, 7, 0}, {29, 7, 5}};
    struct fixture *f = *state;
    struct table_file file;

    assert_refused(f, read_sample(f, &two_types, (struct sample_events[3]){{bad, 1}}, &file),
                   "detection bins 30 and 7");
    assert_refused(f, read_sample(f, &two_types, (struct sample_events[3]){{bad + 1, 1}}, &file),
                   "TOF index 5");

    FILE *out = begin(f, &two_types);
    petsird_sample_bed(out, 0);
    petsird_sample_events(out, &two_types, 0, 1, one_of_each, NULL);
    petsird_sample_bed(out, 5);
    petsird_sample_events(out, &two_types, 1, 2, one_of_each, NULL);
    assert_refused(f, end_and_read(f, out, &file), "bed moves");
    test_write_text(f, "text", "{\"yardl\":{\"version\":1}}\n");
    assert_refused(f, table_file_read(f, test_scratch_path(f, "text"), &file), "NDJSON");
}

SUITE(TEST(a_file_of_version_12_has_its_writers_values),
      TEST(a_file_of_version_7_has_its_tables_in_the_upper_triangle),
      TEST(the_makers_example_has_a_row_too_many),
      TEST(types_are_numbered_in_turn_and_energy_windows_add_up),
      TEST(an_even_number_of_tof_bins_keeps_its_offsets), TEST(what_the_file_cannot_give_is_noted),
      TEST(frames_cut_blocks_evenly_and_take_their_dead_time),
      TEST(a_file_that_is_cut_anywhere_is_refused), TEST(what_cannot_be_read_is_named))
