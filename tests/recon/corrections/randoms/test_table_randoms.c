#include "core/random.h"
#include "recon/corrections/pair_efficiency.h"
#include "recon/corrections/randoms/table_randoms.h"
#include "tests/support/corrections.h"

enum {
    CRYSTALS = 150,
    PAIRS = CRYSTALS * (CRYSTALS - 1) / 2,
    DEAD = 17,
};

/* Three rings in the shape of a C, whose ends have more partners than its middle. */
struct scene {
    float table_mm[CRYSTALS][3], efficiency[CRYSTALS];
    double singles[CRYSTALS];
    struct event pairs[PAIRS];
    struct layout *layout;
    struct term *term;
    const float *live;
    struct table_randoms *randoms;
};

static struct scene *make_scene(struct fixture *f)
{
    struct scene *s = test_host(f, 1, sizeof *s);
    const struct scanner scanner = scanner_of_table((const float(*)[3])s->table_mm, CRYSTALS);
    const struct pair_model model = {.rule.min_distance_mm = 120, .crystal = s->efficiency};
    const float *noise = test_random(f, CRYSTALS, 1, 0.7f, 1.3f);

    for (int n = 0, pair = 0; n < CRYSTALS; n++) {
        const int ring = n / 50;

        s->table_mm[n][0] = 100 * cosf(0.1f * (float)(n % 50));
        s->table_mm[n][1] = 100 * sinf(0.1f * (float)(n % 50));
        s->table_mm[n][2] = 10 * (float)ring;
        s->efficiency[n] = n == DEAD ? 0 : 2;
        s->singles[n] = noise[n] * (1 + 0.4 * s->table_mm[n][0] / 100);
        for (int other = 0; other < n; other++)
            s->pairs[pair++] = (struct event){{other, n}, 0};
    }
    assert_ok(f, layout_create(f->backend, &scanner, &(struct sinogram_shape){0}, &(struct tof){0},
                               convention_of(LINES_PHYSICAL), &s->layout, &f->err));
    assert_ok(f, pair_efficiency_create(s->layout, &model, &s->term, &f->err));
    assert_ok(f, table_randoms_create(s->term, &s->randoms, &f->err));
    s->live = values_of_events(f, s->term, s->pairs, PAIRS);
    for (int i = 0; i < PAIRS; i++)
        assert_near(
            s->live[i],
            pair_efficiency_of(&model, &scanner, s->pairs[i].crystal[0], s->pairs[i].crystal[1]),
            0);
    return s;
}

/* Returns the estimate's relative error. Delayeds are drawn for all pairs, live or not. */
static double error_at(struct fixture *f, const struct scene *s, double level)
{
    struct event *delayeds = test_host(f, (int64_t)(4 * level * PAIRS) + 100, sizeof *delayeds);
    float *expected = test_host(f, PAIRS, sizeof *expected);
    struct random random = random_stream(2, 0);
    struct term *term = NULL;
    int64_t count = 0, live_count = 0;
    double total = 0;

    for (int i = 0; i < PAIRS; i++) {
        const int32_t *crystal = s->pairs[i].crystal;
        const double mean = level * s->singles[crystal[0]] * s->singles[crystal[1]];

        expected[i] = s->live[i] > 0 ? (float)mean : 0;
        for (double time = 0; (time -= log(1 - random_uniform(&random))) < mean;) {
            delayeds[count++] = s->pairs[i];
            live_count += s->live[i] > 0;
        }
    }
    assert_ok(
        f, table_randoms_add(s->randoms, upload_events(f, delayeds, count).events, count, &f->err));
    assert_ok(f, table_randoms_fit(s->randoms, &term, &total, &f->err));

    const float *values = values_of_events(f, term, s->pairs, PAIRS);
    term_destroy(term);
    assert_near(total, (double)live_count, 0);
    assert_near(sum_of(values, PAIRS) / total, 1, 0.01);
    for (int i = 0; i < PAIRS; i++)
        assert_that((values[i] > 0) == (s->live[i] > 0));
    return test_relative_l2(values, expected, PAIRS);
}

static void the_estimate_follows_the_singles_and_leaves_no_live_pair_at_zero(void **state)
{
    struct fixture *f = *state;
    struct scene *s = make_scene(f);

    /* With 2,500 delayeds for each crystal, noise alone gives a pair 2.8 %. With one, the best
     * estimate is nearly flat, and the true rates vary by 45 %. */
    assert_at_most(error_at(f, s, 30), 0.035);
    assert_at_most(error_at(f, s, 0.012), 0.5);
    table_randoms_destroy(s->randoms);
    term_destroy(s->term);
    layout_destroy(s->layout);
}

BACKEND_SUITE(TEST(the_estimate_follows_the_singles_and_leaves_no_live_pair_at_zero))
