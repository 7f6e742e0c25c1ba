#include "core/random.h"
#include "recon/motion/estimate/pieces.h"
#include "recon/motion/estimate/symmetry.h"
#include "recon/motion/track.h"
#include "tests/support/suite.h"

static struct pose shifted(double x_mm)
{
    return pose_of_parameters((double[]){x_mm, 0, 0, 0, 0, 0}, NULL);
}

/* Each 10 s is a half-life, and has half the decays of the one before. */
static void stays_count_by_their_recorded_decays(void **state)
{
    struct fixture *f = *state;
    const struct track track = {4, (int64_t[]){5000, 20000, 30000, 90000},
                                (struct pose[]){shifted(0), shifted(1), shifted(2), shifted(3)}};
    const struct window window = {{0, 50000}, 10, &(struct interval){20000, 40000}, 1};
    struct stays stays;

    assert_ok(f, track_stays(&track, &window, &f->pool, &stays, &f->err));
    assert_int_equal(stays.count, 2);
    assert_near(stays.items[0].share, 24.0 / 25, 1e-12);
    assert_near(stays.items[1].pose.m[0][3], 2, 0);

    int32_t values[] = {0, 18999, 19000, 88999, 89000, 28999, 29000};
    track_find_rows(&track, 1000, values, COUNT_OF(values));
    assert_memory_equal(values, ((int32_t[]){0, 0, 1, 2, 3, 1, 2}), sizeof values);
}

static void merged_stays_keep_their_mean(void **state)
{
    struct fixture *f = *state;
    struct stay items[100];
    struct stays groups;
    double mean_mm = 0;

    for (int n = 0; n < COUNT_OF(items); n++)
        items[n] = (struct stay){.pose = shifted(n), .share = n / 4950.0 + 1e-15};
    assert_ok(f, stays_merge((struct stays){items, COUNT_OF(items)}, (double[3]){0}, 0.1, 7,
                             &f->pool, &groups, &f->err));
    assert_in_range(groups.count, 5, 7);
    for (int n = 0; n < groups.count; n++)
        mean_mm += groups.items[n].share * groups.items[n].pose.m[0][3];
    assert_near(mean_mm, 199.0 / 3, 1e-9);
}

/* A rest, a step of four deviations, and then a drift. */
static double true_value(int sample)
{
    return sample < 40 ? 0 : sample < 80 ? 2 : 2 + 0.1 * (sample - 80);
}

static void pieces_keep_steps_and_drifts_and_drop_the_noise(void **state)
{
    struct fixture *f = *state;
    struct pose_sample samples[120] = {0};
    struct random random = random_stream(3, 0);
    double squares_mm2 = 0;

    for (int n = 0; n < COUNT_OF(samples); n++) {
        samples[n].time_s = 1e6 + 3 * n;
        for (int k = 0; k < POSE_PARAMETERS; k++) {
            const double unit = k < 3 ? 1 : 1 / POSE_RADIUS_MM;

            samples[n].values[k] = unit * (true_value(n) + 0.5 * random_normal(&random));
            samples[n].covariance[k][k] = 0.25 * unit * unit;
        }
    }
    assert_ok(f, pieces_fit(samples, COUNT_OF(samples), &f->err));
    for (int n = 0; n < COUNT_OF(samples); n++) {
        pieces_values(&samples[n], samples[n].time_s, samples[n].values);
        squares_mm2 += pow(samples[n].values[0] - true_value(n), 2) / COUNT_OF(samples);
    }
    assert_near(samples[39].values[4], samples[0].values[4], 0);
    assert_near(samples[110].piece.terms[1][1], 0.1 / 3, 0.008);
    /* Four parameters from 120 samples leave 0.09 mm. */
    assert_at_most(sqrt(squares_mm2), 0.2);
}

/* With 16 samples to a cycle of 5 mm, a pose that is held for a sample is off by up to 1 mm. */
static void pieces_follow_a_sway_between_their_samples(void **state)
{
    struct fixture *f = *state;
    struct pose_sample samples[80] = {0};
    struct random random = random_stream(4, 0);
    double squares_mm2 = 0, values[POSE_PARAMETERS];

    for (int n = 0; n < COUNT_OF(samples); n++) {
        samples[n].time_s = n;
        samples[n].values[2] = 5 * sin(n * M_PI / 8);
        for (int k = 0; k < POSE_PARAMETERS; k++) {
            samples[n].values[k] += 0.1 * random_normal(&random) / pose_mm_per_unit(k);
            samples[n].covariance[k][k] = pow(0.1 / pose_mm_per_unit(k), 2);
        }
    }
    assert_ok(f, pieces_fit(samples, COUNT_OF(samples), &f->err));
    for (int n = 0; n < COUNT_OF(samples); n++) {
        pieces_values(&samples[n], n + 0.4, values);
        squares_mm2 += pow(values[2] - 5 * sin((n + 0.4) * M_PI / 8), 2) / COUNT_OF(samples);
    }
    /* Twice the noise of a sample. */
    assert_at_most(sqrt(squares_mm2), 0.2);
}

/* A ball whose centre is 35 mm along y from that of the parameters, and that can turn about z. */
static void only_the_moves_that_are_undetermined_are_held(void **state)
{
    const double turn[POSE_PARAMETERS] = {35, 0, 0, 0, 0, 1};
    double covariance[POSE_PARAMETERS * POSE_PARAMETERS] = {0};
    double move[POSE_PARAMETERS] = {3.5, 2, 0, 0.05, 0, 0.1};

    (void)state;
    for (int k = 0; k < POSE_PARAMETERS; k++)
        covariance[k * POSE_PARAMETERS + k] = pow(0.5 / pose_mm_per_unit(k), 2);
    assert_int_equal(symmetry_find(covariance).count, 0);
    for (int n = 0; n < COUNT_OF(covariance); n++)
        covariance[n] += 0.02 * 0.02 * turn[n / POSE_PARAMETERS] * turn[n % POSE_PARAMETERS];

    const struct symmetry symmetry = symmetry_find(covariance);
    assert_int_equal(symmetry.count, 1);
    symmetry_hold(&symmetry, move);
    for (int k = 0; k < POSE_PARAMETERS; k++)
        assert_near(move[k], k == 1 ? 2 : k == 3 ? 0.05 : 0, 1e-9);
}

static void a_turn_far_less_sure_than_the_shifts_is_undetermined(void **state)
{
    const double shifts_mm[] = {0.08, 0.3};
    double covariance[POSE_PARAMETERS * POSE_PARAMETERS] = {0};

    (void)state;
    for (int n = 0; n < COUNT_OF(shifts_mm); n++) {
        for (int k = 0; k < POSE_PARAMETERS; k++)
            covariance[k * POSE_PARAMETERS + k] =
                pow(k < 3 ? shifts_mm[n] : 0.9 / POSE_RADIUS_MM, 2);
        assert_int_equal(symmetry_find(covariance).count, n == 0 ? 3 : 0);
    }
}

SUITE(TEST(a_turn_far_less_sure_than_the_shifts_is_undetermined),
      TEST(pieces_follow_a_sway_between_their_samples),
      TEST(only_the_moves_that_are_undetermined_are_held),
      TEST(stays_count_by_their_recorded_decays), TEST(merged_stays_keep_their_mean),
      TEST(pieces_keep_steps_and_drifts_and_drop_the_noise))
