/* Events must be the counts that they were listed from, at times that know nothing of place. */
#include "recon/model/composite_term.h"
#include "recon/simulation/events.h"
#include "recon/simulation/simulation.h"
#include "recon/simulation/stream.h"
#include "tests/support/suite.h"

enum {
    SLICES = 5,
    TICKS = 2000,
};

static struct layout *create_layout(struct fixture *f, int tof_bins)
{
    static const struct scanner scanner = {.rings = 5,
                                           .crystals_per_ring = 36,
                                           .radius_mm = 100,
                                           .ring_pitch_mm = 4,
                                           .block_crystals = 6,
                                           .block_rings = 5,
                                           .virtual_crystals = 1};
    const struct tof tof = {tof_bins, 30, 20, 3};
    struct sinogram_shape shape;
    struct layout *layout = NULL;

    assert_ok(f, sinogram_shape_from_binning(&scanner, &(struct sinogram_binning){1, 3, 1, 21},
                                             &shape, &f->err));
    assert_ok(f, layout_create(f->backend, &scanner, &shape, &tof, convention_of(LINES_PHYSICAL),
                               &layout, &f->err));
    return layout;
}

static int64_t line_of(const struct layout *layout, struct event event)
{
    const struct sinogram_shape *shape = &layout->shape;
    const int n = shape->crystals_per_ring;
    const struct chord chord =
        chord_of_positions(n, shape->tangential_bins, event.crystal[0] % n, event.crystal[1] % n);

    assert_that(chord.tangential >= 0 && !chord.swapped);
    return ((int64_t)chord.view * shape->tangential_bins + chord.tangential) * shape->planes +
           sinogram_shape_plane(shape, event.crystal[0] / n, event.crystal[1] / n);
}

static void every_count_becomes_one_event(void **state)
{
    struct fixture *f = *state;
    struct layout *layout = create_layout(f, SLICES);
    const struct view_range views = {0, 1, layout->shape.views};
    const int64_t lines = layout_lines(layout, views);
    struct term *pairs = NULL, *counts = NULL;
    struct event_set *set = NULL;
    double expected = 0, slices[SLICES] = {0};

    assert_ok(f, pair_count_term_create(layout, &pairs, &f->err));
    assert_ok(f, simulation_total(pairs, &expected, &f->err));
    assert_ok(f, poisson_term_create(pairs, 3, &counts, &f->err));
    assert_ok(f, event_set_create(counts, expected, 4, &set, &f->err));

    const int64_t count = event_set_count(set);
    struct event *events = test_host(f, count, sizeof *events);
    float *device = test_poisoned(f, lines);
    assert_ok(f, event_set_read(set, 0, 100, events, &f->err));
    assert_ok(f, event_set_read(set, 100, count - 100, events + 100, &f->err));
    assert_ok(f, term_views(counts, views, device, &f->err));

    float *left = test_download(f, device, lines);
    for (int64_t i = 0; i < count; i++) {
        left[line_of(layout, events[i])]--;
        assert_in_range(events[i].tof_bin + SLICES / 2, 0, SLICES - 1);
        slices[events[i].tof_bin + SLICES / 2]++;
    }
    assert_near(test_dot(left, left, lines), 0, 0);
    for (int n = 0; n < SLICES; n++)
        assert_near(slices[n], (double)count / SLICES, 4 * sqrt((double)count / SLICES));
    event_set_destroy(set);
    term_destroy(counts);
    term_destroy(pairs);
    layout_destroy(layout);
}

/* As a multiple of its standard deviation, if the counts are Poisson samples of these means. */
static double excess_chi_squared(const double *counts, const double *means, int size)
{
    double sum = 0;

    for (int n = 0; n < size; n++)
        sum += pow(counts[n] - means[n], 2) / means[n];
    return (sum - size) / sqrt(2 * size);
}

static void times_follow_the_rates_whatever_the_place(void **state)
{
    enum {
        PLACES = 18, /* views */
        PERIODS = 40,
    };
    struct fixture *f = *state;
    struct layout *layout = create_layout(f, 0);
    struct term *level = NULL;
    struct event_stream *stream = NULL;
    double total = 0, rates[2][TICKS], by_tick[2][TICKS] = {0}, by_cell[2][PLACES * PERIODS] = {0};

    assert_ok(f, constant_term_create(layout, 20, &level, &f->err));
    assert_ok(f, simulation_total(level, &total, &f->err));
    assert_ok(f, event_stream_create(TICKS, &stream, &f->err));
    /* A ramp, and a source that stops half way; each sums to the total. */
    for (int tick = 0; tick < TICKS; tick++) {
        rates[0][tick] = total / TICKS * (0.5 + (tick + 0.5) / TICKS);
        rates[1][tick] = tick < TICKS / 2 ? 2 * total / TICKS : 0;
        by_tick[1][tick] = rates[0][tick] + rates[1][tick];
        for (int place = 0; place < PLACES; place++)
            by_cell[1][tick * PERIODS / TICKS * PLACES + place] += by_tick[1][tick] / PLACES;
    }
    for (int n = 0; n < 2; n++)
        assert_ok(f, event_stream_add(stream, level, total, rates[n], n, &f->err));

    for (int32_t start_ms = 0; start_ms < TICKS; start_ms += 777) {
        struct event_window window;

        assert_ok(f, event_stream_read(stream, start_ms, min_int(start_ms + 777, TICKS), &window,
                                       &f->err));
        for (int64_t i = 0; i < window.count; i++) {
            const int32_t tick = window.times_ms[i];
            const int64_t view = line_of(layout, window.events[i]) /
                                 layout_lines(layout, (struct view_range){0, 1, 1});

            assert_that(tick >= (i > 0 ? window.times_ms[i - 1] : start_ms) && tick < TICKS);
            by_tick[0][tick]++;
            by_cell[0][tick * PERIODS / TICKS * PLACES + (int)view]++;
        }
    }
    assert_near(event_stream_before(stream, TICKS), 2 * total, 4 * sqrt(2 * total));
    assert_near(excess_chi_squared(by_tick[0], by_tick[1], TICKS), 0, 4);
    assert_near(excess_chi_squared(by_cell[0], by_cell[1], PLACES * PERIODS), 0, 4);
    event_stream_destroy(stream);
    term_destroy(level);
    layout_destroy(layout);
}

BACKEND_SUITE(TEST(every_count_becomes_one_event), TEST(times_follow_the_rates_whatever_the_place))
