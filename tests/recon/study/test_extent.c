/* The extent of the activity, from events of bodies whose places are known. */
#include "core/random.h"
#include "recon/study/extent.h"
#include "tests/support/suite.h"

enum {
    EVENTS = 200000
};

/* A uniform rod along the axis, and its share of the prompts. */
struct rod {
    double x_mm, y_mm, radius_mm, low_mm, high_mm, share;
};

static const struct scanner rings = {
    .rings = 16, .crystals_per_ring = 256, .radius_mm = 350, .ring_pitch_mm = 10};

static int crystal_at(double x_mm, double y_mm, double z_mm)
{
    const double turns = atan2(x_mm, -y_mm) / (2 * M_PI) + 1;
    const int ring = (int)floor(z_mm / rings.ring_pitch_mm + rings.rings / 2.0);

    return ring < 0 || ring >= rings.rings
               ? -1
               : ring * rings.crystals_per_ring +
                     (int)lround(turns * rings.crystals_per_ring) % rings.crystals_per_ring;
}

static struct event draw_true(const struct rod *rod, struct random *random)
{
    struct event event = {{-1, -1}, 0};

    while (event.crystal[0] < 0 || event.crystal[1] < 0) {
        const double r = rod->radius_mm * sqrt(random_uniform(random));
        const double at = 2 * M_PI * random_uniform(random), to = M_PI * random_uniform(random);
        const double x = rod->x_mm + r * cos(at), y = rod->y_mm + r * sin(at);
        const double z = rod->low_mm + (rod->high_mm - rod->low_mm) * random_uniform(random);
        const double slope = 0.4 * (random_uniform(random) - 0.5),
                     along = x * cos(to) + y * sin(to);
        const double half = sqrt(along * along - x * x - y * y + rings.radius_mm * rings.radius_mm);

        for (int end = 0; end < 2; end++) {
            const double t = (end ? half : -half) - along;

            event.crystal[end] = crystal_at(x + t * cos(to), y + t * sin(to), z + t * slope);
        }
    }
    return event;
}

/* What the rods leave of the prompts is randoms. */
static struct activity_extent find(struct fixture *f, const struct rod rods[2], int count,
                                   bool as_table)
{
    const int crystals = scanner_crystals(&rings);
    struct event *events = test_host(f, count, sizeof *events);
    float(*table_mm)[3] = test_host(f, crystals, sizeof *table_mm);
    const struct scanner table = {.shape = SCANNER_TABLE,
                                  .rings = 1,
                                  .crystals_per_ring = crystals,
                                  .table_mm = (const float(*)[3])table_mm};
    struct sinogram_shape *shape = test_host(f, 1, sizeof *shape);
    struct random random = random_stream(1, 0);
    struct activity_extent extent;

    for (int n = 0; n < crystals; n++)
        scanner_crystal_mm(&rings, n, table_mm[n]);
    for (int n = 0; n < count; n++) {
        const double u = random_uniform(&random);

        events[n] =
            u < rods[0].share + rods[1].share
                ? draw_true(&rods[u >= rods[0].share], &random)
                : event_of_crystal_pair(
                      crystals,
                      (int64_t)(random_bits(&random) % (uint64_t)crystal_pair_count(crystals)), 0);
    }
    assert_ok(f, sinogram_shape_from_binning(&rings, &(struct sinogram_binning){1, 15, 1, 161},
                                             shape, &f->err));

    const struct extent_source source = {.scanner = as_table ? &table : &rings,
                                         .shape = as_table ? NULL : shape,
                                         .events = events,
                                         .event_count = count};
    assert_ok(f, activity_extent_find(&source, &extent, &f->err));
    return extent;
}

/* Lines are 4.3 mm apart, and the directions are 11 degrees wide. */
static void assert_covers(double found_mm, double true_mm)
{
    assert_at_most(true_mm - found_mm, 5);
    assert_at_most(found_mm - true_mm, 25);
}

static void a_body_off_the_axis_is_found_among_randoms(void **state)
{
    const struct rod rods[2] = {{60, -30, 80, -80, 80, 0.6}};

    for (int as_table = 0; as_table < 2; as_table++) {
        const struct activity_extent extent = find(*state, rods, EVENTS, as_table);

        assert_covers(-extent.low_mm[0], 20);
        assert_covers(extent.high_mm[0], 140);
        assert_covers(-extent.low_mm[1], 110);
        assert_covers(extent.high_mm[1], 50);
        assert_covers(extent.radius_mm, 147);
        assert_that(isinf(extent.low_mm[2]) && isinf(extent.high_mm[2]));
    }
}

static void a_faint_body_around_a_hot_organ_counts(void **state)
{
    const struct rod rods[2] = {{0, 0, 20, -20, 20, 0.8}, {0, 0, 150, -80, 80, 0.1}};
    const struct activity_extent extent = find(*state, rods, 3 * EVENTS, false);

    for (int axis = 0; axis < 2; axis++)
        assert_that(extent.low_mm[axis] < -145 && extent.high_mm[axis] > 145);
    assert_that(extent.low_mm[2] < -70 && extent.high_mm[2] > 70);
}

static void a_body_ends_where_its_counts_do(void **state)
{
    const struct rod rods[2] = {{0, 0, 60, -80, 10, 0.9}};
    const struct activity_extent extent = find(*state, rods, EVENTS, false);

    assert_that(isinf(extent.low_mm[2]));
    assert_covers(extent.high_mm[2], 10);
    assert_near(activity_share_beyond(&extent, 1, 10), 0, 0.05);
    assert_near(activity_share_beyond(&extent, 0, -30), 1, 0.15);
}

static void an_arm_fills_the_room_beyond_the_trunk_and_a_marker_does_not(void **state)
{
    const struct rod arm[2] = {{0, 0, 80, -80, 80, 0.5}, {-130, 0, 45, -80, 80, 0.25}};
    const struct rod marker[2] = {{0, 0, 80, -80, 80, 0.5}, {-170, 40, 3, -80, 80, 0.25}};
    struct activity_extent extent = find(*state, arm, EVENTS, false);

    assert_near(activity_width_beyond_mm(&extent, 0, 0, -80, 50), 75, 15);
    assert_at_most(activity_width_beyond_mm(&extent, 0, 1, 80, 50), 5);
    extent = find(*state, marker, EVENTS, false);
    assert_covers(-extent.low_mm[0], 173);
    assert_at_most(activity_width_beyond_mm(&extent, 0, 0, -80, 50), 25);
}

static void doubt_gives_the_whole_field(void **state)
{
    const struct rod faint[2] = {{0, 0, 100, -20, 20, 0.3}};
    const struct rod filling[2] = {{0, 0, 20, -20, 20, 0.1}, {0, 0, 330, -80, 80, 0.9}};

    for (int n = 0; n < 3; n++) {
        const struct activity_extent extent =
            n == 2 ? find(*state, filling, EVENTS, false) : find(*state, faint, 100 * n, false);

        for (int axis = 0; axis < 3; axis++)
            assert_that(isinf(extent.low_mm[axis]) && isinf(extent.high_mm[axis]));
    }
}

SUITE(TEST(a_body_off_the_axis_is_found_among_randoms),
      TEST(a_faint_body_around_a_hot_organ_counts), TEST(a_body_ends_where_its_counts_do),
      TEST(an_arm_fills_the_room_beyond_the_trunk_and_a_marker_does_not),
      TEST(doubt_gives_the_whole_field))
