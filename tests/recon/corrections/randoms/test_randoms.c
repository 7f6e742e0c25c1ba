#include "core/random.h"
#include "core/vector.h"
#include "recon/corrections/randoms/randoms.h"
#include "tests/support/corrections.h"
#include "tests/support/mmr.h"

/* The even number of tangential bins, the limited ring difference and the gaps all make the fans
 * uneven. */
static const struct scanner scanner = {
    .rings = 11,
    .crystals_per_ring = 72,
    .radius_mm = 150,
    .ring_pitch_mm = 5,
    .block_crystals = 6,
    .virtual_crystals = 1,
    .block_rings = 6,
    .virtual_rings = 1,
};
static const struct sinogram_binning span_1 = {1, 7, 1, 30}, compressed = {3, 7, 2, 30};

enum {
    CRYSTALS = 11 * 72,
    DEAD_CRYSTAL = 100,
};

/* Singles that vary by 30 %, and the delayeds of every pair. */
struct delayed_scan {
    struct layout *layout;
    struct randoms *randoms;
    float *singles, *expected, *counts;
    struct event *pairs;
    int64_t *lines, pair_count, line_count;
};

static struct delayed_scan simulate(struct fixture *f, struct sinogram_binning binning,
                                    const struct tof *tof, float counts_per_pair)
{
    struct delayed_scan scan = {.layout = make_layout(f, scanner, binning, tof)};
    struct random random = random_stream(7, 0);

    scan.singles = test_random(f, CRYSTALS, 3, 0.7f, 1.3f);
    scan.singles[DEAD_CRYSTAL] = 0;
    assert_ok(f, randoms_create(scan.layout, scan.singles, &scan.randoms, &f->err));
    for (int crystal = 0; crystal < CRYSTALS; crystal++)
        scan.singles[crystal] *=
            sqrtf(counts_per_pair) * (float)(crystal % 6 != 0 && crystal / 72 != 5);
    scan.line_count = layout_lines(scan.layout, every_view(scan.layout));
    scan.pairs = every_pair(f, scan.layout, &scan.lines, &scan.pair_count);
    scan.expected = test_host(f, scan.pair_count, sizeof(float));
    scan.counts = test_host(f, scan.pair_count, sizeof(float));
    for (int64_t i = 0; i < scan.pair_count; i++) {
        scan.expected[i] =
            scan.singles[scan.pairs[i].crystal[0]] * scan.singles[scan.pairs[i].crystal[1]];
        scan.counts[i] = (float)random_poisson(&random, scan.expected[i]);
    }
    return scan;
}

static void release(struct delayed_scan *scan, struct term *term)
{
    term_destroy(term);
    randoms_destroy(scan->randoms);
    layout_destroy(scan->layout);
}

/* Adds the events in two chunks. */
static struct term *fit_events(struct fixture *f, const struct delayed_scan *scan)
{
    const int64_t count = (int64_t)sum_of(scan->counts, scan->pair_count), half = count / 2;
    struct event *events = test_host(f, count, sizeof *events), *next = events;
    struct term *term = NULL;
    double total = NAN;

    for (int64_t i = 0; i < scan->pair_count; i++)
        for (int n = 0; n < (int)scan->counts[i]; n++)
            *next++ = scan->pairs[i];
    const struct event *device = upload_events(f, events, count).events;
    assert_ok(f, randoms_add_delayeds(scan->randoms, device, half, &f->err));
    assert_ok(f, randoms_add_delayeds(scan->randoms, device + half, count - half, &f->err));
    assert_ok(f, randoms_from_events(scan->randoms, &term, &total, &f->err));
    assert_that(total == count);
    assert_near(sum_of(values_of_views(f, term, every_view(scan->layout)), scan->line_count), count,
                1e-5 * count);
    return term;
}

/* Recovers a crystal's fitted rate from the randoms of a triangle: a^2 = (a b) (a c) / (b c). */
static double fitted_singles(struct fixture *f, struct term *term, int a)
{
    const int live_ring = a / 72 < 5 ? 3 : 7;
    const int b = live_ring * 72 + (a + 24) % 72, c = live_ring * 72 + (a + 48) % 72;
    const struct event sides[] = {{{a, b}, 0}, {{a, c}, 0}, {{b, c}, 0}};
    const float *randoms = values_of_events(f, term, sides, COUNT_OF(sides));

    return sqrt((double)randoms[0] * randoms[1] / randoms[2]);
}

static double singles_error(struct fixture *f, const struct delayed_scan *scan, struct term *term)
{
    double squares = 0, live = 0;

    for (int crystal = 0; crystal < CRYSTALS; crystal++)
        if (scan->singles[crystal] > 0) {
            squares += pow(fitted_singles(f, term, crystal) / scan->singles[crystal] - 1, 2);
            live++;
        }
    return sqrt(squares / live);
}

static float *histogram(struct fixture *f, const struct delayed_scan *scan, const float *of_pair)
{
    float *sums = test_host(f, scan->line_count, sizeof *sums);

    for (int64_t i = 0; i < scan->pair_count; i++)
        sums[scan->lines[i]] += of_pair[i];
    return sums;
}

static void singles_are_recovered_from_events(void **state)
{
    struct fixture *f = *state;
    struct delayed_scan scan = simulate(f, span_1, NULL, 10);
    struct term *term = fit_events(f, &scan);

    /* A crystal has about 2,200 counts, whose noise is 2.1 %. */
    print_message("singles error: %.4f\n", singles_error(f, &scan, term));
    assert_at_most(singles_error(f, &scan, term), 0.03);
    release(&scan, term);
}

static void noise_free_delayeds_give_the_singles_exactly(void **state)
{
    struct fixture *f = *state;
    const struct tof tof = {3, 50, 30, 3};
    struct delayed_scan scan = simulate(f, span_1, &tof, 1e4f);
    const float *lines = histogram(f, &scan, scan.expected);
    const int planes = scan.layout->shape.planes;
    float *bins = test_host(f, 3 * scan.line_count, sizeof *bins);
    struct term *term = NULL;

    for (int64_t i = 0; i < 3 * scan.line_count; i++)
        bins[i] = lines[i / planes / 3 * planes + i % planes] * (float)(1 + i / planes % 3) / 6;
    assert_ok(f, randoms_from_sinogram(scan.randoms, sinogram_as_term(f, scan.layout, bins, true),
                                       &term, NULL, &f->err));
    /* One pair too many or too few in each fan would give 2e-3. */
    assert_at_most(singles_error(f, &scan, term), 2e-4);
    release(&scan, term);
}

static void compressed_delayeds_are_smoothed(void **state)
{
    struct fixture *f = *state;
    struct delayed_scan scan = simulate(f, compressed, NULL, 10);
    const float *counts = histogram(f, &scan, scan.counts);
    struct term *term = NULL;
    double total = NAN;

    assert_ok(f,
              randoms_from_sinogram(scan.randoms, sinogram_as_term(f, scan.layout, counts, false),
                                    &term, &total, &f->err));
    const float *fitted = values_of_views(f, term, every_view(scan.layout));
    assert_near(total / sum_of(counts, scan.line_count), 1, 1e-5);
    assert_near(sum_of(fitted, scan.line_count) / total, 1, 1e-5);
    /* The counts themselves are 20 % off. */
    const double error =
        test_relative_l2(fitted, histogram(f, &scan, scan.expected), scan.line_count);
    print_message("randoms error: %.4f\n", error);
    assert_at_most(error, 0.03);
    release(&scan, term);
}

static void sparse_delayeds_are_pooled(void **state)
{
    struct fixture *f = *state;
    struct delayed_scan scan = simulate(f, span_1, NULL, 0.002f);
    struct term *term = fit_events(f, &scan);
    const float *fitted = values_of_events(f, term, scan.pairs, scan.pair_count);

    for (int64_t i = 0; i < scan.pair_count; i++)
        assert_that(scan.expected[i] > 0 ? fitted[i] > 0 : fitted[i] == 0);
    /* Most crystals saw nothing. Equal singles would be 19 % off, and unpooled ones 150 %. */
    assert_at_most(singles_error(f, &scan, term), 0.3);
    release(&scan, term);
}

static void a_frame_without_delayeds_has_no_randoms(void **state)
{
    struct fixture *f = *state;
    struct delayed_scan scan = simulate(f, span_1, NULL, 0.1f);
    /* On a dead crystal, on a virtual one, and outside the tangential bins and ring differences. */
    const struct event unused[] = {
        {{DEAD_CRYSTAL, 64}, 0}, {{0, 37}, 0}, {{1, 2}, 0}, {{1, 37 + 10 * 72}, 0}};
    struct term *term = fit_events(f, &scan);
    double total = NAN;

    term_destroy(term);
    assert_ok(f,
              randoms_add_delayeds(scan.randoms, upload_events(f, unused, 4).events, 4, &f->err));
    assert_ok(f, randoms_from_events(scan.randoms, &term, &total, &f->err));
    assert_that(total == 0);
    assert_that(sum_of(values_of_views(f, term, every_view(scan.layout)), scan.line_count) == 0);
    release(&scan, term);
}

static void dead_crystals_are_found_in_an_efficiency_sinogram(void **state)
{
    struct fixture *f = *state;
    struct delayed_scan scan = simulate(f, span_1, NULL, 1);
    struct term *efficiency =
        sinogram_as_term(f, scan.layout, histogram(f, &scan, scan.expected), false);
    float found[CRYSTALS];

    assert_ok(f, randoms_find_dead_crystals(efficiency, found, &f->err));
    for (int crystal = 0; crystal < CRYSTALS; crystal++)
        assert_that((found[crystal] > 0) == (scan.singles[crystal] > 0));
    release(&scan, NULL);
}

/* A delayed is a word with the top bits 00; its address counts planes by segments 0, -1, +1, ... */
static struct event *read_mmr_delayeds(struct fixture *f, int64_t *count)
{
    size_t size;
    const uint32_t *words = (const uint32_t *)test_read_file(
        f, test_data_path(f, "mmr-listmode/small_listmode_file.l"), &size);
    struct event *events = test_host(f, (int64_t)size / 4, sizeof *events);

    *count = 0;
    for (size_t i = 0; i < size / 4; i++) {
        int axial = (int)(words[i] / 344 / 252), stored = 0, position[2];

        if (words[i] >> 30)
            continue;
        for (; axial >= 64 - (stored + 1) / 2; stored++)
            axial -= 64 - (stored + 1) / 2;
        chord_positions(504, 344, (int)(words[i] / 344 % 252), (int)(words[i] % 344), position);
        events[*count] = (struct event){{axial * 504 + position[0], axial * 504 + position[1]}, 0};
        events[(*count)++].crystal[1 - stored % 2] += (stored + 1) / 2 * 504;
    }
    return events;
}

/* Pairs each crystal with a real one opposite. Only the virtual crystals have no randoms. */
static void check_mmr_gaps(struct fixture *f, struct term *term)
{
    const int crystals = 64 * 504;
    struct event *pairs = test_host(f, crystals, sizeof *pairs);

    for (int crystal = 0; crystal < crystals; crystal++) {
        const int opposite = crystal / 504 * 504 + (crystal + 252) % 504;

        pairs[crystal] = (struct event){{crystal, opposite + (opposite % 9 == 0)}, 0};
    }

    const float *randoms = values_of_events(f, term, pairs, crystals);
    for (int crystal = 0; crystal < crystals; crystal++)
        assert_that((randoms[crystal] > 0) == (crystal % 9 != 0));
}

static void the_randoms_of_a_real_scan_sum_to_its_delayeds(void **state)
{
    struct fixture *f = *state;
    int64_t count;
    const struct event *events = read_mmr_delayeds(f, &count);
    struct delayed_scan scan = {
        .layout = make_layout(f, mmr_scanner(), (struct sinogram_binning){11, 60, 1, 344}, NULL)};
    const int64_t size = layout_lines(scan.layout, (struct view_range){0, 1, 4});
    float *values = test_poisoned(f, size);
    struct term *term = NULL;
    double total = 0, sum = NAN;

    assert_ok(f, randoms_create(scan.layout, NULL, &scan.randoms, &f->err));
    assert_ok(f, randoms_add_delayeds(scan.randoms, upload_events(f, events, count).events, count,
                                      &f->err));
    assert_ok(f, randoms_from_events(scan.randoms, &term, NULL, &f->err));
    check_mmr_gaps(f, term);
    for (int view = 0; view < 252; view += 4) {
        assert_ok(f, term_views(term, (struct view_range){view, 1, 4}, values, &f->err));
        assert_ok(f, vector_sum(f->backend, size, values, &sum, &f->err));
        total += sum;
    }
    assert_near(total, 35320, 0.5);
    release(&scan, term);
}

BACKEND_SUITE(TEST(singles_are_recovered_from_events),
              TEST(noise_free_delayeds_give_the_singles_exactly),
              TEST(compressed_delayeds_are_smoothed), TEST(sparse_delayeds_are_pooled),
              TEST(a_frame_without_delayeds_has_no_randoms),
              TEST(dead_crystals_are_found_in_an_efficiency_sinogram),
              TEST(the_randoms_of_a_real_scan_sum_to_its_delayeds))
