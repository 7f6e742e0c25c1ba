/* How events reach the device: counted into views, or dealt into the batches of their subsets. */
#include "tests/support/small_scan.h"

#include <string.h>

static void views_counted_on_the_device_are_those_of_the_host(void **state)
{
    struct fixture *f = *state;
    struct small_scan *scan = small_scan_create(
        f, (struct small_scan_options){.backend = f->backend, .tof = true, .counts = 3e5});
    const struct sinogram_source source = histogram_source(scan->histogram);
    const int views = scan->layout->shape.views;
    const struct view_range ranges[] = {{0, 1, views}, {2, 3, views / 3 - 1}, {views - 1, 1, 1}};

    for (int n = 0; n < COUNT_OF(ranges); n++) {
        const int64_t bins = layout_lines(scan->layout, ranges[n]) * term_slices(scan->prompts);
        float *host = test_host(f, bins, sizeof *host), *device = test_poisoned(f, bins);

        assert_ok(f, source.read(source.context, ranges[n], host, &f->err));
        assert_ok(f, source.load(source.context, ranges[n], device, &f->err));
        assert_that(test_dot(host, host, bins) > 0);
        assert_memory_equal(test_download(f, device, bins), host, (size_t)bins * sizeof *host);
    }
    small_scan_destroy(scan);
}

static int sum_nothing(void *context, double *numbers, int count, struct error *err)
{
    (void)context, (void)numbers, (void)count, (void)err;
    return 0;
}

/* The additive term is each event's number, which its offset then shows. Returns how many events
 * the measurement has. `place_of` gives each event's place among those that are taken, or -1. */
static int64_t assert_dealt(struct fixture *f, struct measurement *data, const int64_t *place_of)
{
    int64_t total = 0;

    for (int n = 0; n < batching_count(&data->batching); n++) {
        struct measured measured;
        assert_ok(f, measurement_read(data, n, &measured, &f->err));

        const struct batch batch = measured.batch;
        const float *numbers = test_download(f, measured.offset, batch.count);
        bool *seen = test_host(f, batch.count, sizeof *seen);

        for (int64_t i = 0; i < batch.count; i++) {
            const int64_t from_first = place_of[(int64_t)numbers[i]] - batch.first;
            const int64_t k = from_first / batch.stride;

            assert_that(from_first >= 0 && from_first % batch.stride == 0 && k < batch.count);
            assert_false(seen[k]);
            seen[k] = true;
        }
        total += batch.count;
    }
    return total;
}

/* There are enough events for several chunks, and for two batches in a subset. */
static void every_event_reaches_its_batch_once(void **state)
{
    static const struct {
        int subsets, rank, ranks;
        double held_out;
        int64_t budget_bytes;
    } cases[] = {{1, 0, 1, 0, 0}, {7, 2, 3, 0.3, INT64_MAX}, {2, 0, 1, 0.1, 0}};
    struct fixture *f = *state;
    struct small_scan *scan = small_scan_create(
        f, (struct small_scan_options){.backend = f->backend, .tof = true, .counts = 2e4});
    const int64_t count = 600011;
    struct event *events = test_host(f, count, sizeof *events);
    float *numbers = test_host(f, count, sizeof *numbers);
    int64_t *place_of = test_host(f, count, sizeof *place_of);
    struct model model = {.factor = scan->model.factor, .scale = 1};

    for (int64_t i = 0; i < count; i++) {
        events[i] = scan->events.host[i % scan->events.count];
        numbers[i] = (float)i;
    }
    assert_ok(f, event_vector_term_create(scan->layout, numbers, true, (struct stored_meaning){0},
                                          &model.additive, &f->err));
    for (int n = 0; n < COUNT_OF(cases); n++) {
        const struct measurement_options options = {.model = &model,
                                                    .subsets = cases[n].subsets,
                                                    .budget_bytes = cases[n].budget_bytes,
                                                    .holdout = {cases[n].held_out, 5, false}};
        struct system system = *scan->system;
        struct measurement *data = NULL;
        int64_t taken = 0, own = 0;

        for (int64_t i = 0; i < count; i++) {
            place_of[i] = holdout_takes_event(&options.holdout, i) ? taken++ : -1;
            own += place_of[i] >= 0 &&
                   place_of[i] / cases[n].subsets % cases[n].ranks == cases[n].rank;
        }
        system.options.ranks = (struct ranks){
            .index = cases[n].rank, .count = cases[n].ranks, .sum_numbers = sum_nothing};
        assert_ok(f, event_measurement_create(&system,
                                              (struct event_list){.host = events, .count = count},
                                              &options, &data, &f->err));
        assert_int_equal(assert_dealt(f, data, place_of), own);
        assert_near(data->totals.counts, own, 0);
        assert_near(data->totals.counts_left_out, 0, 0);
        measurement_destroy(data);
    }
    term_destroy(model.additive);
    small_scan_destroy(scan);
}

BACKEND_SUITE(TEST(views_counted_on_the_device_are_those_of_the_host),
              TEST(every_event_reaches_its_batch_once))
