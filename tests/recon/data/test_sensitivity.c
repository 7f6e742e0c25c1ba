/* The compressed sensitivity against the back projection of every crystal pair. */
#include "recon/data/sensitivity.h"
#include "tests/bench/sensitivity_trial.h"
#include "tests/support/suite.h"

static struct sensitivity_errors errors_of(struct fixture *f, struct sensitivity_setup setup)
{
    struct sensitivity_trial *trial = NULL;
    struct sensitivity_errors errors;

    setup.fov_radius_mm = 0.7 * setup.scanner.radius_mm;
    assert_ok(f, sensitivity_trial_create(f->backend, &setup, &trial, &f->err));
    assert_ok(f, sensitivity_trial_exact(trial, &f->err));
    assert_ok(f, sensitivity_trial_compressed(trial, &f->err));
    assert_ok(f, sensitivity_trial_errors(trial, &errors, &f->err));
    sensitivity_trial_destroy(trial);
    return errors;
}

static void compare(struct fixture *f, struct sensitivity_setup setup)
{
    const struct sensitivity_errors errors = errors_of(f, setup);

    print_message("%.3f %% RMS, %.3f %% at worst\n", 100 * errors.rms, 100 * errors.worst);
    assert_at_most(errors.rms, 0.005);
    assert_at_most(errors.worst, 0.02);
}

/* As in the Quadra, z dominates many lines, and the TOF bins end within the body on them. */
static void a_long_scanner_with_tof(void **state)
{
    compare(*state, (struct sensitivity_setup){.scanner = {.rings = 47,
                                                           .crystals_per_ring = 112,
                                                           .radius_mm = 72,
                                                           .ring_pitch_mm = 4,
                                                           .view_offset_deg = 1.9,
                                                           .block_crystals = 7,
                                                           .block_rings = 24,
                                                           .virtual_crystals = 1,
                                                           .virtual_rings = 1},
                                               .max_ring_difference = 46,
                                               .tangential_bins = 64,
                                               .tof = {9, 11, 8, 3},
                                               .grid = {{50, 50, 93}, {2.02f, 2.02f, 2}, {0}}});
}

static void a_short_scanner_with_limited_ring_differences(void **state)
{
    compare(*state, (struct sensitivity_setup){.scanner = {.rings = 32,
                                                           .crystals_per_ring = 180,
                                                           .radius_mm = 120,
                                                           .ring_pitch_mm = 4,
                                                           .block_crystals = 9,
                                                           .virtual_crystals = 1},
                                               .max_ring_difference = 30,
                                               .tangential_bins = 101,
                                               .grid = {{81, 81, 63}, {2.09f, 2.09f, 2}, {0}},
                                               .two_efficiencies = true});
}

/* The voxels are finer along z than the planes, and the grid is longer than the scanner. */
static void flat_blocks_with_gaps_and_voxels_that_fit_nothing(void **state)
{
    compare(*state, (struct sensitivity_setup){.scanner = {.shape = SCANNER_POLYGON,
                                                           .rings = 32,
                                                           .crystals_per_ring = 160,
                                                           .radius_mm = 110,
                                                           .ring_pitch_mm = 4,
                                                           .block_crystals = 16,
                                                           .block_rings = 8,
                                                           .crystal_pitch_mm = 4.2,
                                                           .block_gap_mm = 5},
                                               .max_ring_difference = 31,
                                               .tangential_bins = 95,
                                               .grid = {{47, 66, 120}, {3.3f, 2.4f, 1.3f}, {0}}});
}

static void coarse_voxels_with_a_point_spread_function(void **state)
{
    compare(
        *state,
        (struct sensitivity_setup){
            .scanner = {.rings = 40, .crystals_per_ring = 128, .radius_mm = 80, .ring_pitch_mm = 4},
            .max_ring_difference = 39,
            .tangential_bins = 80,
            .grid = {{25, 25, 27}, {5, 5, 5}, {0}},
            .psf_fwhm_mm = 6});
}

/* Few views and voxels make 2^26 lines cheap. */
static void a_large_scanner_is_compressed_if_it_may_be(void **state)
{
    const struct sensitivity_setup setup = {
        .scanner = {.rings = 323, .crystals_per_ring = 38, .radius_mm = 400, .ring_pitch_mm = 3},
        .max_ring_difference = 322,
        .tangential_bins = 35,
        .grid = {{2, 2, 4}, {8, 8, 2}, {0}},
        .may_compress = true};
    const struct sensitivity_errors errors = errors_of(*state, setup);

    assert_at_most(errors.rms + errors.worst, 0);
}

static void only_large_physical_layouts_are_compressed(void **state)
{
    struct fixture *f = *state;
    struct layout *layout = test_host(f, 1, sizeof *layout);
    const struct {
        struct sinogram_binning binning;
        enum line_convention lines;
        bool factor_has_tof, compresses;
    } cases[] = {
        {{1, 60, 1, 344}, LINES_PHYSICAL, false, true},
        {{1, 60, 1, 344}, LINES_STIR, false, false},
        {{1, 60, 1, 344}, LINES_PHYSICAL, true, false},
        {{3, 60, 1, 344}, LINES_PHYSICAL, false, false},
        {{1, 60, 1, 32}, LINES_PHYSICAL, false, false},
        {{1, 10, 1, 344}, LINES_PHYSICAL, false, false},
    };

    layout->scanner = (struct scanner){
        .rings = 64, .crystals_per_ring = 504, .radius_mm = 328, .ring_pitch_mm = 4};
    for (int n = 0; n < COUNT_OF(cases); n++) {
        layout->convention = convention_of(cases[n].lines);
        assert_ok(f, sinogram_shape_from_binning(&layout->scanner, &cases[n].binning,
                                                 &layout->shape, &f->err));
        assert_that(sensitivity_compresses(layout, cases[n].factor_has_tof) == cases[n].compresses);
    }
}

BACKEND_SUITE(TEST(a_long_scanner_with_tof), TEST(a_short_scanner_with_limited_ring_differences),
              TEST(flat_blocks_with_gaps_and_voxels_that_fit_nothing),
              TEST(coarse_voxels_with_a_point_spread_function),
              TEST(a_large_scanner_is_compressed_if_it_may_be),
              TEST(only_large_physical_layouts_are_compressed))
