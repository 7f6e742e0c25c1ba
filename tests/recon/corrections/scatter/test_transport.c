#include "app/formats/volume.h"
#include "core/placement.h"
#include "recon/corrections/scatter/photon.h"
#include "tests/support/corrections.h"
#include "tests/support/scatter_phantom.h"
#include "tests/support/study.h"

#include <omp.h>
#include <string.h>

struct counted {
    double direct, scattered;
};

/* Photons along x from the middle of a cube of 20 voxels, in a cylinder without ends. */
static struct counted follow_from_middle(struct fixture *f, float depth,
                                         const struct scanner *scanner, int most_scatterings)
{
    const int photons = 200000;
    const float per_voxel = depth / 10 * (float)M_LOG2E;
    struct energy_window window;
    struct random random = random_stream(1, 0);
    struct counted counted = {0, 0};

    assert_ok(f, energy_window_build(scanner, &window, &f->err));

    const struct photon_world world = {test_random(f, 8000, 1, per_voxel, per_voxel),
                                       {20, 20, 20},
                                       {-10, -10, -10},
                                       40,
                                       1e9f,
                                       window.limits,
                                       1 / window.unscattered_share,
                                       most_scatterings};
    for (int n = 0; n < photons; n++) {
        const struct photon_fates fates =
            photon_follow(&world, (float[]){0, 0, 0}, (float[]){1, 0, 0}, &random);

        counted.direct += (double)fates.direct.weight / photons;
        counted.scattered += (double)fates.scattered.weight / photons;
    }
    return counted;
}

static void a_window_without_a_threshold_counts_every_photon(void **state)
{
    const struct scanner scanner = {.energy_window_kev = {1, 1000}, .energy_resolution = 0.01};
    const struct counted counted = follow_from_middle(*state, 0.5f, &scanner, INT32_MAX);

    assert_near(counted.direct, exp(-0.5), 1e-3);
    /* The noise is 0.3 %. Single scatter alone would give 0.85. */
    assert_near(counted.direct + counted.scattered, 1, 0.01);
}

/* The integral of the Klein-Nishina formula at 511 keV, in pi r_e^2, over 1 / energy from 1 to u.
 */
static double klein_nishina_up_to(double u)
{
    return 0.5 * (1 - 1 / (u * u)) - 3 * log(u) + 3 * (1 - 1 / u) + u - 1;
}

static void thin_matter_scatters_the_klein_nishina_share_into_the_window(void **state)
{
    const struct scanner scanner = {.energy_window_kev = {400, 600}, .energy_resolution = 0.001};
    const struct counted counted = follow_from_middle(*state, 0.001f, &scanner, 1);

    assert_near(counted.scattered / 0.001 /
                    (klein_nishina_up_to(511.0 / 400) / klein_nishina_up_to(3)),
                1, 0.005);
}

static float *geant4_image(struct fixture *f, const char *name, struct grid *grid)
{
    const struct volume volume =
        test_volume(f, test_data_path(f, test_format(f, "geant4/%s.nii.gz", name)));
    const struct placed_volume placed = placement_locate(&(struct placement){0}, &volume, false);
    float *image = test_host(f, grid_voxels(&placed.grid), sizeof *image);

    placement_to_image(&placed, &volume, 0, image);
    *grid = placed.grid;
    return image;
}

/* The figures are those of the cases' case.json. */
static void the_total_is_that_of_geant4(void **state)
{
    struct fixture *f = *state;
    const struct scanner scanner = {.rings = 24,
                                    .crystals_per_ring = 160,
                                    .radius_mm = 350,
                                    .ring_pitch_mm = 12,
                                    .energy_window_kev = {425, 650},
                                    .energy_resolution = 0.11};
    const struct {
        const char *name;
        double decays_per_ml, prompts, scatter_fraction;
    } cases[] = {{"pelvis", 1560.88, 2574666, 0.40589},
                 {"large", 1748.6, 1348012, 0.45633},
                 {"nema", 3356.49, 2277711, 0.3831}};
    struct layout *layout = NULL;

    test_data_path(f, "geant4/README.md");
    layout = make_layout(f, scanner, (struct sinogram_binning){1, 23, 1, 107}, NULL);
    for (int n = 0; n < COUNT_OF(cases); n++) {
        struct mu_map map;
        struct grid grid;
        double total = 0;

        map.mu_per_cm = geant4_image(f, test_format(f, "%s/mu", cases[n].name), &map.grid);

        const float *activity =
            geant4_image(f, test_format(f, "%s/activity", cases[n].name), &grid);
        const struct scatter_recipe recipe = {&map, 1, activity_of(&grid, activity),
                                              SCATTER_ALL_ORDERS, 400000};
        const float *lines = simulate_scatter(f, layout, recipe, NULL, 0).bins;
        for (int64_t line = 0; line < layout_lines(layout, every_view(layout)); line++)
            total += lines[line] * geometric_efficiency_mm2(layout, line);
        total *= cases[n].decays_per_ml / 1000 / (cases[n].prompts * cases[n].scatter_fraction);
        print_message("%s: %.4f of Geant4's scatter\n", cases[n].name, total);
        assert_near(total, 1, 0.02);
    }
    layout_destroy(layout);
}

static void the_shape_of_single_scatter_is_that_of_stir(void **state)
{
    struct fixture *f = *state;
    const struct scatter_phantom phantom = scatter_phantom_create(f, NULL);
    struct scatter_recipe recipe = scatter_phantom_recipe(&phantom);

    recipe.orders = SCATTER_FIRST_ORDER;
    recipe.decays = 2500000;

    float *values = simulate_scatter(f, phantom.layout, recipe, NULL, 0).bins;
    const double scale = sum_of(phantom.scatter, phantom.lines) / sum_of(values, phantom.lines);
    for (int64_t i = 0; i < phantom.lines; i++)
        values[i] *= (float)scale;
    const double error = test_relative_l2(values, phantom.scatter, phantom.lines);
    print_message("against STIR: shape %.4f, scale %.4f\n", error, scale);
    assert_at_most(error, 0.05);
    layout_destroy(phantom.layout);
}

static float *simulate_phantom(struct fixture *f, const struct tof *tof, int64_t *lines)
{
    const struct scatter_phantom phantom = scatter_phantom_create(f, tof);
    struct scatter_recipe recipe = scatter_phantom_recipe(&phantom);

    recipe.decays = 50000;

    float *bins = simulate_scatter(f, phantom.layout, recipe, NULL, 0).bins;
    *lines = phantom.lines;
    layout_destroy(phantom.layout);
    return bins;
}

static void tof_bins_sum_to_the_line(void **state)
{
    struct fixture *f = *state;
    const struct tof tofs[] = {{21, 40, 25, 3}, {4, 200, 3, 3}, {140, 6, 25, 3}};
    const int planes = 36;
    int64_t count;
    const float *lines = simulate_phantom(f, NULL, &count);

    for (int n = 0; n < COUNT_OF(tofs); n++) {
        const float *bins = simulate_phantom(f, &tofs[n], &count);
        float *sums = test_host(f, count, sizeof *sums);

        for (int64_t i = 0; i < count * tofs[n].bins; i++)
            sums[i / planes / tofs[n].bins * planes + i % planes] += bins[i];
        assert_at_most(test_relative_l2(sums, lines, count), 1e-4);
    }
}

/* The backends round differently, which sends a few photons to other cells. */
static void it_repeats_bit_for_bit_and_on_the_cpu(void **state)
{
    struct fixture *f = *state;
    struct fixture on_cpu = {.backend = f->cpu, .pool.backend = f->cpu};
    const int threads = omp_get_max_threads();
    int64_t count;
    const float *first = simulate_phantom(f, NULL, &count);

    omp_set_num_threads(threads + 2);
    const float *second = simulate_phantom(f, NULL, &count);
    omp_set_num_threads(threads);
    assert_that(memcmp(first, second, (size_t)count * sizeof *first) == 0);
    assert_at_most(test_relative_l2(first, simulate_phantom(&on_cpu, NULL, &count), count), 0.01);
    pool_release(&on_cpu.pool);
}

static void an_event_gets_its_bin_from_either_end(void **state)
{
    struct fixture *f = *state;
    const struct tof tof = {7, 50, 25, 3};
    const struct scatter_phantom phantom = scatter_phantom_create(f, &tof);
    const struct layout *layout = phantom.layout;
    const int planes = layout->shape.planes;
    int64_t *lines, count;
    struct event *events = every_pair(f, layout, &lines, &count);
    float *expected = test_host(f, count, sizeof *expected);

    for (int64_t i = 0; i < count; i++) {
        const bool swapped =
            chord_of_positions(72, 37, events[i].crystal[0] % 72, events[i].crystal[1] % 72)
                .swapped;

        events[i].tof_bin = (swapped ? -1 : 1) * ((int)(i % 7) - 3);
    }

    const struct simulated_scatter scatter =
        simulate_scatter(f, layout, scatter_phantom_recipe(&phantom), events, count);
    for (int64_t i = 0; i < count; i++)
        expected[i] = scatter.bins[(lines[i] / planes * 7 + i % 7) * planes + lines[i] % planes];
    assert_at_most(test_relative_l2(scatter.events, expected, count), 1e-5);
    layout_destroy(phantom.layout);
}

/* The middle one of three fine bins is a third of the bin that they make up. */
static void fine_tof_bins_follow_wide_ones(void **state)
{
    struct fixture *f = *state;
    const int planes = 36, bins = 27;
    int64_t lines;
    const float *wide = simulate_phantom(f, &(struct tof){bins, 21, 30, 3}, &lines);
    const float *fine = simulate_phantom(f, &(struct tof){3 * bins, 7, 30, 3}, &lines);
    float *middles = test_host(f, lines * bins, sizeof *middles);

    for (int64_t i = 0; i < lines * bins; i++)
        middles[i] = 3 * fine[(i / planes * 3 + 1) * planes + i % planes];
    assert_at_most(test_relative_l2(middles, wide, lines * bins), 0.03);
}

/* One crystal lies further in along its line, which moves the line's middle by a TOF bin. */
static void a_table_off_the_origin_has_the_scatter_of_its_rings(void **state)
{
    struct fixture *f = *state;
    const struct tof tof = {11, 40, 25, 3};
    struct scatter_phantom phantom = scatter_phantom_create(f, &tof);
    const struct event probe = {{2 * 72 + 9, 3 * 72 + 47}, 2};
    int64_t *lines, count, kept = 1;
    struct event *events = every_pair(f, phantom.layout, &lines, &count);

    events[0] = probe;
    for (int64_t i = 1; i < count; i++)
        if (events[i].crystal[0] != probe.crystal[0] && events[i].crystal[1] != probe.crystal[0]) {
            events[kept] = events[i];
            events[kept++].tof_bin = (int)(i % 11) - 5;
        }

    const float *of_rings =
        simulate_scatter(f, phantom.layout, scatter_phantom_recipe(&phantom), events, kept).events;
    float(*crystal_mm)[3] = scatter_phantom_move(f, &phantom);
    float *first = crystal_mm[probe.crystal[0]], *second = crystal_mm[probe.crystal[1]];
    const float length_mm =
        hypotf(hypotf(second[0] - first[0], second[1] - first[1]), second[2] - first[2]);
    for (int axis = 0; axis < 3; axis++)
        first[axis] += 2 * tof.bin_mm * (second[axis] - first[axis]) / length_mm;
    events[0].tof_bin++;

    struct layout *table = scatter_phantom_table(f, &phantom, crystal_mm);
    const float *of_table =
        simulate_scatter(f, table, scatter_phantom_recipe(&phantom), events, kept).events;
    print_message("table against rings: %.4f, and the probe %.4f\n",
                  test_relative_l2(of_table, of_rings, kept), of_table[0] / of_rings[0]);
    assert_at_most(test_relative_l2(of_table, of_rings, kept), 0.03);
    assert_near(of_table[0] / of_rings[0], 1, 0.1);
    layout_destroy(table);
    layout_destroy(phantom.layout);
}

static void an_unknown_energy_window_is_refused(void **state)
{
    struct fixture *f = *state;
    const struct scanner scanner = {.energy_resolution = 0.1};

    assert_refused(f, energy_window_build(&scanner, &(struct energy_window){0}, &f->err),
                   "scanner.energy_window_kev");
}

BACKEND_SUITE(TEST(a_window_without_a_threshold_counts_every_photon),
              TEST(thin_matter_scatters_the_klein_nishina_share_into_the_window),
              TEST(the_total_is_that_of_geant4), TEST(the_shape_of_single_scatter_is_that_of_stir),
              TEST(tof_bins_sum_to_the_line), TEST(it_repeats_bit_for_bit_and_on_the_cpu),
              TEST(an_event_gets_its_bin_from_either_end), TEST(fine_tof_bins_follow_wide_ones),
              TEST(a_table_off_the_origin_has_the_scatter_of_its_rings),
              TEST(an_unknown_energy_window_is_refused))
