#include "recon/study/metrics.h"
#include "tests/support/suite.h"

static const float labels[] = {0, 1, 1, 1, 1, 40, 40, 7, 0};

static struct metrics compute(struct fixture *f, const float *image, const float *reference,
                              int background, double zero)
{
    struct metrics_request request = {image, reference, COUNT_OF(labels), {0}, background,
                                      zero,  NULL};
    struct metrics metrics;

    assert_ok(f, region_map_build(labels, COUNT_OF(labels), &f->pool, &request.regions, &f->err));
    assert_int_equal(request.regions.count, 3);
    assert_ok(f, metrics_compute(&request, &f->pool, &metrics, &f->err));
    return metrics;
}

static void figures_match_a_calculation_by_hand(void **state)
{
    for (int zero = 0; zero >= -1000; zero -= 1000) {
        float image[] = {1, 1, 3, 2, 2, 5, 7, 0.5f, 100};
        float reference[] = {0, 2, 2, 2, 2, 8, 8, 0, NAN};

        for (int i = 0; i < COUNT_OF(image); i++) {
            image[i] += (float)zero;
            reference[i] += (float)zero;
        }

        const struct metrics m = compute(*state, image, reference, 1, zero);
        const struct region_metrics *background = m.regions, *cold = m.regions + 1,
                                    *hot = m.regions + 2;
        assert_near(m.rmse, sqrt(13.25 / 8), 1e-12);
        assert_near(m.bias, -2.5 / 8, 1e-12);
        assert_near(m.relative_rmse, sqrt(13.25 / 144), 1e-12);
        assert_near(m.relative_bias, -2.5 / 24, 1e-12);
        assert_near(m.noise, sqrt(2.0 / 3) / 2, 1e-12);
        assert_that(cold->label == 7 && hot->label == 40 && hot->voxels == 2);
        assert_that(hot->maximum == 7 + zero && cold->maximum == 0.5 + zero);
        assert_near(hot->mean, 6 + zero, 1e-12);
        assert_near(hot->reference_mean, 8 + zero, 1e-12);
        assert_near(hot->deviation, sqrt(2), 1e-12);
        assert_near(hot->contrast_recovery, 2.0 / 3, 1e-12);
        assert_near(cold->contrast_recovery, 0.75, 1e-12);
        assert_that(isnan(cold->deviation) && isnan(background->contrast_recovery));
    }
}

static void recovery_compares_the_same_voxels(void **state)
{
    const float image[] = {1, 1, 3, 2, 8, 5, 9, 0.5f, 100};
    const float part[] = {1, 1, 3, 2, NAN, 5, NAN, NAN, NAN};

    assert_near(compute(*state, image, part, 1, 0).regions[2].contrast_recovery, 1, 1e-12);
}

static void what_is_not_defined_is_nan(void **state)
{
    const float image[] = {1, 1, 3, 2, 2, 5, 7, 0.5f, 100}, zeros[COUNT_OF(labels)] = {0};
    const struct metrics alone = compute(*state, image, NULL, 1, 0);
    const struct metrics unlabelled = compute(*state, image, image, 2, 0);
    const struct metrics empty = compute(*state, zeros, zeros, 1, 0);

    assert_that(isnan(alone.rmse) && isnan(alone.regions[2].contrast_recovery));
    assert_near(alone.regions[2].contrast, 2, 1e-12);
    assert_that(unlabelled.rmse == 0 && isnan(unlabelled.noise));
    assert_that(isnan(unlabelled.regions[2].contrast));
    assert_that(empty.rmse == 0 && isnan(empty.relative_rmse) && isnan(empty.noise));
}

static void other_images_than_labels_are_refused(void **state)
{
    struct fixture *f = *state;
    float *many = test_host(f, METRICS_MAX_REGIONS + 1, sizeof *many);
    struct region_map map;

    assert_refused(f, region_map_build((float[]){1, 0.5f}, 2, &f->pool, &map, &f->err), "0.5");
    assert_refused(f, region_map_build((float[]){1, -1}, 2, &f->pool, &map, &f->err), "whole");
    assert_refused(f, region_map_build(many, 2, &f->pool, &map, &f->err), "no voxel");
    for (int n = 0; n <= METRICS_MAX_REGIONS; n++)
        many[n] = (float)(10000 - n);
    assert_ok(f, region_map_build(many, METRICS_MAX_REGIONS, &f->pool, &map, &f->err));
    assert_int_equal(map.labels[map.index[5] - 1], 9995);
    assert_refused(f, region_map_build(many, METRICS_MAX_REGIONS + 1, &f->pool, &map, &f->err),
                   "more than");
}

SUITE(TEST(figures_match_a_calculation_by_hand), TEST(recovery_compares_the_same_voxels),
      TEST(what_is_not_defined_is_nan), TEST(other_images_than_labels_are_refused))
