#include "recon/corrections/scatter/scatter.h"
#include "tests/support/corrections.h"
#include "tests/support/scatter_phantom.h"

static const struct scatter_sampling quick = {24, 200};

static struct scatter *simulate(struct fixture *f, const struct layout *layout,
                                const struct scatter_phantom *phantom,
                                struct scatter_sampling sampling)
{
    const struct grid *grid = &phantom->mu.grid;
    struct scatter *scatter = NULL;

    assert_ok(f, scatter_create(layout, &phantom->mu, 1, sampling, &scatter, &f->err));
    assert_ok(f, scatter_simulate(scatter, grid,
                                  test_upload(f, phantom->activity, grid_voxels(grid)), &f->err));
    return scatter;
}

static void the_shape_is_that_of_stir(void **state)
{
    struct fixture *f = *state;
    const struct scatter_phantom phantom = scatter_phantom_create(f, NULL);
    struct scatter *scatter = simulate(f, phantom.layout, &phantom, (struct scatter_sampling){0});
    float *values = values_of_views(f, scatter_counts(scatter), every_view(phantom.layout));
    const double scale = sum_of(phantom.scatter, phantom.lines) / sum_of(values, phantom.lines);

    for (int64_t i = 0; i < phantom.lines; i++)
        values[i] *= (float)scale;
    const double error = test_relative_l2(values, phantom.scatter, phantom.lines);
    print_message("against STIR: shape %.4f, scale %.4f\n", error, scale);
    assert_at_most(error, 0.05);
    scatter_destroy(scatter);
    layout_destroy(phantom.layout);
}

static void tof_bins_sum_to_the_line(void **state)
{
    struct fixture *f = *state;
    const struct tof tofs[] = {{15, 40, 25, 3}, {4, 150, 3, 3}};
    const struct scatter_phantom plain = scatter_phantom_create(f, NULL);
    struct scatter *whole = simulate(f, plain.layout, &plain, quick);
    const float *lines = values_of_views(f, scatter_counts(whole), every_view(plain.layout));

    for (int n = 0; n < COUNT_OF(tofs); n++) {
        const struct scatter_phantom phantom = scatter_phantom_create(f, &tofs[n]);
        struct scatter *scatter = simulate(f, phantom.layout, &phantom, quick);
        const float *bins = values_of_views(f, scatter_counts(scatter), every_view(phantom.layout));
        const int planes = phantom.layout->shape.planes;
        float *sums = test_host(f, phantom.lines, sizeof *sums);

        for (int64_t i = 0; i < phantom.lines * tofs[n].bins; i++)
            sums[i / planes / tofs[n].bins * planes + i % planes] += bins[i];
        assert_at_most(test_relative_l2(sums, lines, phantom.lines), 1e-4);
        scatter_destroy(scatter);
        layout_destroy(phantom.layout);
    }
    scatter_destroy(whole);
    layout_destroy(plain.layout);
}

static void an_event_gets_its_bin_from_either_end(void **state)
{
    struct fixture *f = *state;
    const struct tof tof = {7, 50, 25, 3};
    const struct scatter_phantom phantom = scatter_phantom_create(f, &tof);
    const struct layout *layout = phantom.layout;
    struct scatter *scatter = simulate(f, layout, &phantom, quick);
    const float *bins = values_of_views(f, scatter_counts(scatter), every_view(layout));
    const int planes = layout->shape.planes;
    int64_t *lines, count;
    struct event *events = every_pair(f, layout, &lines, &count);
    float *expected = test_host(f, count, sizeof *expected);

    for (int64_t i = 0; i < count; i++) {
        const int slice = (int)(i % 7);
        const bool swapped =
            chord_of_positions(72, 37, events[i].crystal[0] % 72, events[i].crystal[1] % 72)
                .swapped;

        events[i].tof_bin = swapped ? 3 - slice : slice - 3;
        expected[i] = bins[(lines[i] / planes * 7 + slice) * planes + lines[i] % planes];
    }
    assert_at_most(test_relative_l2(values_of_events(f, scatter_counts(scatter), events, count),
                                    expected, count),
                   1e-5);
    scatter_destroy(scatter);
    layout_destroy(phantom.layout);
}

static void an_unknown_energy_window_is_refused(void **state)
{
    struct fixture *f = *state;
    const struct scatter_phantom phantom = scatter_phantom_create(f, NULL);
    struct scatter *scatter = NULL;

    phantom.layout->scanner.energy_window_kev[0] = 0;
    assert_refused(f, scatter_create(phantom.layout, &phantom.mu, 1, quick, &scatter, &f->err),
                   "scanner.energy_window_kev");
    layout_destroy(phantom.layout);
}

BACKEND_SUITE(TEST(the_shape_is_that_of_stir), TEST(tof_bins_sum_to_the_line),
              TEST(an_event_gets_its_bin_from_either_end),
              TEST(an_unknown_energy_window_is_refused))
