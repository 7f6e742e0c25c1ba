#include "projectors/geometry/bin_map.h"
#include "projectors/geometry/sinogram_lines.h"
#include "tests/support/mmr.h"
#include "tests/support/suite.h"

static struct sinogram_shape *shape_of(struct fixture *f, const struct scanner *scanner,
                                       struct sinogram_binning binning)
{
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);

    assert_ok(f, sinogram_shape_from_binning(scanner, &binning, shape, &f->err));
    return shape;
}

static void plane_counts_match_the_vendors(void **state)
{
    struct fixture *f = *state;
    const struct scanner mmr = mmr_scanner();
    const struct scanner signa = {.rings = 45, .crystals_per_ring = 448};

    assert_int_equal(shape_of(f, &mmr, (struct sinogram_binning){1, 60, 1, 344})->planes, 4084);
    assert_int_equal(shape_of(f, &mmr, (struct sinogram_binning){11, 60, 1, 344})->planes, 837);
    assert_int_equal(shape_of(f, &signa, (struct sinogram_binning){2, 44, 1, 357})->planes, 1981);
}

static void every_crystal_pair_has_one_chord_in_either_order(void **state)
{
    (void)state;
    for (int n = 4; n <= 22; n += 2)
        for (int view = 0; view < n / 2; view++)
            for (int tangential = 0; tangential < n - 1; tangential++) {
                int p[2];
                chord_positions(n, n - 1, view, tangential, p);
                for (int swap = 0; swap < 2; swap++) {
                    const struct chord chord = chord_of_positions(n, n - 1, p[swap], p[1 - swap]);
                    assert_that(chord.view == view && chord.tangential == tangential);
                    assert_that(chord.swapped == swap);
                }
            }
}

static void bins_hold_every_real_pair_once(void **state)
{
    struct fixture *f = *state;
    const struct scanner scanner = {.rings = 7,
                                    .crystals_per_ring = 24,
                                    .block_crystals = 4,
                                    .virtual_crystals = 1,
                                    .block_rings = 4,
                                    .virtual_rings = 1};
    const struct sinogram_shape *shape =
        shape_of(f, &scanner, (struct sinogram_binning){3, 6, 2, 23});
    const struct view_range all = {0, 1, shape->views};
    struct bin_map map;
    int pairs = 0;

    assert_ok(f, bin_map_build(&scanner, shape, &f->pool, &map, &f->err));
    for (int64_t i = 0; i < sinogram_shape_lines(shape); i++) {
        const struct bin bin = bin_of_index(&map, all, 1, i);
        assert_int_equal(bin_index(&map, all, 1, bin), i);
        pairs += bin_real_pairs(&map, bin);
    }
    /* 18 real positions make 153 chords, and 6 real rings 36 ring pairs. */
    assert_int_equal(pairs, 153 * 36);
}

static void physical_and_stir_lines_agree_where_views_are_not_interleaved(void **state)
{
    struct fixture *f = *state;
    const struct scanner mmr = mmr_scanner();
    const struct sinogram_shape *shape = shape_of(f, &mmr, (struct sinogram_binning){1, 5, 3, 344});
    struct sinogram_lines physical, stir;

    assert_ok(f, sinogram_lines_build(&mmr, shape, LINES_PHYSICAL, &f->pool, &physical, &f->err));
    assert_ok(f, sinogram_lines_build(&mmr, shape, LINES_STIR, &f->pool, &stir, &f->err));
    for (int chord = 0; chord < shape->views * 344; chord += 2)
        assert_at_most(test_relative_l2(physical.chord_mm[chord], stir.chord_mm[chord], 4), 1e-6);
    assert_at_most(test_relative_l2(*physical.plane_mm, *stir.plane_mm, 2L * shape->planes), 1e-6);
}

static void impossible_geometry_is_refused(void **state)
{
    struct fixture *f = *state;
    const struct scanner mmr = mmr_scanner();
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);
    const struct sinogram_binning mashed = {1, 60, 5, 344}, oblique = {1, 64, 1, 344};
    struct scanner polygon = mmr;

    assert_refused(f, sinogram_shape_from_binning(&mmr, &mashed, shape, &f->err), "mashing of 5");
    assert_refused(f, sinogram_shape_from_binning(&mmr, &oblique, shape, &f->err), "0 to 63");
    polygon.shape = SCANNER_POLYGON;
    polygon.crystal_pitch_mm = 5;
    assert_refused(f, scanner_check(&polygon, &f->err), "overlap");
}

SUITE(TEST(plane_counts_match_the_vendors), TEST(every_crystal_pair_has_one_chord_in_either_order),
      TEST(bins_hold_every_real_pair_once),
      TEST(physical_and_stir_lines_agree_where_views_are_not_interleaved),
      TEST(impossible_geometry_is_refused))
