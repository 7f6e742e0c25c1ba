#include "recon/corrections/component_efficiency.h"
#include "tests/support/corrections.h"
#include "tests/support/mmr.h"

static struct efficiency_components mmr_components(struct fixture *f)
{
    const float *file =
        (const float *)test_read_file(f, test_data_path(f, "mmr-nema-norm-mumap/norm.n"), NULL);

    return (struct efficiency_components){.rings = 64,
                                          .crystals_per_ring = 504,
                                          .tangential_bins = 344,
                                          .block_crystals = 9,
                                          .span = 11,
                                          .max_ring_difference = 60,
                                          .axial_planes = 837,
                                          .geometry = file,
                                          .interference = file + 43688,
                                          .crystal = file + 46784,
                                          .axial = file + 79040};
}

/* Takes each reference bin that lies among the layout's tangential bins, in every `stride`th view.
 */
static void check_against_stir(struct fixture *f, const char *name, int span, int tangential_bins,
                               int stride)
{
    const struct efficiency_components components = mmr_components(f);
    struct layout *layout = make_layout(
        f, mmr_scanner(), (struct sinogram_binning){span, 60, 1, tangential_bins}, NULL);
    float *view = test_poisoned(f, layout_lines(layout, (struct view_range){0, 1, 1})), value;
    struct term *term = NULL;
    int count, checked = 0;
    const struct reference_bin *rows = read_reference_bins(f, name, &layout->shape, &count);

    assert_ok(f, component_efficiency_create(layout, &components, &term, &f->err));
    for (int n = 0; n < count; n++) {
        const struct bin bin = rows[n].bin;
        const struct view_range views = {bin.view, 1, 1};

        if (bin.tangential < 0 || bin.tangential >= tangential_bins || bin.view % stride != 0)
            continue;
        assert_ok(f, term_views(term, views, view, &f->err));
        assert_ok(f, backend_download(f->backend, &value,
                                      view + bin_index(&layout->map, views, 1, bin), 1,
                                      sizeof value, &f->err));
        assert_near(value, rows[n].value, 2e-6 * rows[n].value); /* the table has seven digits */
        checked++;
    }
    assert_that(checked > 20);
    term_destroy(term);
    layout_destroy(layout);
}

static void span_1_matches_stir(void **state)
{
    check_against_stir(*state, "stir-reference/mmr/efficiency_span1.csv", 1, 344, 2);
}

static void span_11_matches_stir(void **state)
{
    check_against_stir(*state, "stir-reference/mmr/efficiency_span11.csv", 11, 344, 1);
}

static void fewer_tangential_bins_are_the_middle_ones(void **state)
{
    check_against_stir(*state, "stir-reference/mmr/efficiency_span11.csv", 11, 101, 1);
}

static const struct scanner small_scanner = {
    .rings = 7,
    .crystals_per_ring = 36,
    .radius_mm = 100,
    .ring_pitch_mm = 4,
    .block_crystals = 3,
    .virtual_crystals = 1,
};

/* Span 3 up to ring difference 4 has 13 + 2 * 9 planes. */
static struct efficiency_components random_components(struct fixture *f)
{
    const float *v = test_random(f, 1000, 5, 0.5f, 2);

    return (struct efficiency_components){.rings = 7,
                                          .crystals_per_ring = 36,
                                          .tangential_bins = 20,
                                          .block_crystals = 3,
                                          .span = 3,
                                          .max_ring_difference = 4,
                                          .axial_planes = 31,
                                          .geometry = v,
                                          .interference = v + 300,
                                          .crystal = v + 400,
                                          .axial = v + 700};
}

static void a_mashed_bin_is_the_sum_of_its_events(void **state)
{
    struct fixture *f = *state;
    const struct efficiency_components components = random_components(f);
    struct layout *layout =
        make_layout(f, small_scanner, (struct sinogram_binning){5, 4, 2, 17}, NULL);
    const int64_t size = layout_lines(layout, every_view(layout));
    float *sums = test_host(f, size, sizeof *sums);
    struct term *term = NULL;
    int64_t *lines, count;
    const struct event *pairs = every_pair(f, layout, &lines, &count);

    assert_ok(f, component_efficiency_create(layout, &components, &term, &f->err));
    const float *of_pair = values_of_events(f, term, pairs, count);
    for (int64_t i = 0; i < count; i++) {
        const bool in_gap = pairs[i].crystal[0] % 3 == 0 || pairs[i].crystal[1] % 3 == 0;
        assert_that((of_pair[i] == 0) == in_gap);
        sums[lines[i]] += of_pair[i];
    }
    assert_at_most(test_relative_l2(values_of_views(f, term, every_view(layout)), sums, size),
                   1e-6);

    const int64_t view = size / layout->shape.views;
    const float *strided = values_of_views(f, term, (struct view_range){1, 3, 2});
    assert_at_most(test_relative_l2(strided + view, sums + 4 * view, view), 1e-6);
    term_destroy(term);
    layout_destroy(layout);
}

static void components_that_do_not_fit_are_refused(void **state)
{
    struct fixture *f = *state;
    const struct efficiency_components good = random_components(f);
    struct efficiency_components bad[5] = {good, good, good, good, good};
    const char *causes[] = {"8 rings", "data.tangential_bins", "data.max_ring_difference",
                            "30 axial factors", "crystal factors"};
    struct layout *layout =
        make_layout(f, small_scanner, (struct sinogram_binning){1, 4, 1, 17}, NULL);
    struct term *term = NULL;

    bad[0].rings = 8;
    bad[1].tangential_bins = 16;
    bad[2].max_ring_difference = 3;
    bad[3].axial_planes = 30;
    bad[4].crystal = test_random(f, 252, 1, -1, 1);
    for (int n = 0; n < COUNT_OF(bad); n++)
        assert_refused(f, component_efficiency_create(layout, &bad[n], &term, &f->err), causes[n]);
    layout_destroy(layout);
}

BACKEND_SUITE(TEST(span_1_matches_stir), TEST(span_11_matches_stir),
              TEST(fewer_tangential_bins_are_the_middle_ones),
              TEST(a_mashed_bin_is_the_sum_of_its_events),
              TEST(components_that_do_not_fit_are_refused))
