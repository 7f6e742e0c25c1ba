#include "app/files/picture.h"
#include "app/report/sweep/markup.h"
#include "app/report/sweep/report.h"
#include "tests/support/job.h"
#include "tests/support/program.h"

#include <string.h>

static const char *const keys[] = {"prior.beta", "output.label"};

static const char *render(struct fixture *f, const struct point_result *points, int count,
                          bool page)
{
    const struct sweep_report report = {"a <title>", "Bq/mL", keys, 2, points, count, NULL};
    const char *path = test_scratch_path(f, "report");
    FILE *stream = fopen(path, "w");

    assert_that(stream);
    const int status = (page ? sweep_report_html : sweep_report_csv)(stream, &report, &f->err);
    assert_that(fclose(stream) == 0);
    assert_ok(f, status);
    return test_read_file(f, path, NULL);
}

static struct point_result done(struct fixture *f, double beta, const char *label, double holdout)
{
    struct point_result point = point_result_blank();
    const char **values = test_host(f, 2, sizeof *values);

    values[0] = test_format(f, "%g", beta);
    values[1] = label;
    point.values = values;
    point.image = test_format(f, "%s.nii", label);
    point.holdout_log_likelihood = holdout;
    point.holdout_set = (uint64_t)*label;
    return point;
}

static void the_table_has_a_row_for_each_point_and_a_best_for_each_set(void **state)
{
    struct fixture *f = *state;
    struct point_result points[] = {done(f, 1, "a", -9), done(f, 2, "a", -7), done(f, 3, "a", 0),
                                    done(f, 1, "b", -2), done(f, 2, "b", -2), done(f, 3, "b", 0)};

    points[0].objective = -123456789.25;
    points[0].time_s = 0.5;
    points[0].regions = (const struct region_result[]){{7, 2, 0.25, NAN, NAN, NAN, NAN, NAN}};
    points[1].regions = (const struct region_result[]){{3, 4, NAN, 0.75, NAN, NAN, NAN, NAN}};
    points[0].region_count = points[1].region_count = 1;
    points[2].status = POINT_FAILED;
    points[2].message = "no \"memory\", sorry";
    points[5].status = POINT_MISSING;
    assert_string_equal(render(f, points, COUNT_OF(points), false),
                        "image,prior.beta,output.label,objective,time_s,holdout_log_likelihood,"
                        "region_3_mean,region_3_contrast_recovery,region_7_mean,region_7_deviation,"
                        "best,status,message\n"
                        "a.nii,1,a,-123456789.25,0.5,-9,,,2,0.25,0,done,\n"
                        "a.nii,2,a,,,-7,4,0.75,,,1,done,\n"
                        ",3,a,,,,,,,,0,failed,\"no \"\"memory\"\", sorry\"\n"
                        "b.nii,1,b,,,-2,,,,,1,done,\n"
                        "b.nii,2,b,,,-2,,,,,0,done,\n"
                        ",3,b,,,,,,,,0,missing,\n");

    const char *page = render(f, points, COUNT_OF(points), true);
    assert_contains(page, "4 of 6 points done. <b class='failed'>1 failed.</b>");
    assert_contains(page, "point 2, prior.beta = 2, output.label = a");
    assert_int_equal(job_count(page, "<tr class='best'>"), 2);
    assert_int_equal(job_count(page, "<div class='missing'>"), 1);
}

static void users_text_stays_text(void **state)
{
    struct fixture *f = *state;
    struct point_result points[] = {done(f, -1, "=1+1", 1), done(f, 2, "x:<b id='y'>&", 2),
                                    done(f, 3, "z", 3)};

    points[2].status = POINT_FAILED;
    points[2].message = "<b id>";
    assert_contains(render(f, points, 3, false), "\n./=1+1.nii,-1,'=1+1,");

    const char *page = render(f, points, 3, true);
    assert_that(!strstr(page, "<b id") && !strstr(page, "a <title>") && !strstr(page, "http"));
    assert_contains(page, "<a href='x%3A%3Cb%20id%3D%27y%27%3E%26.nii'>");
}

static const char *as_base64(struct fixture *f, const void *bytes, size_t size)
{
    char *text = test_host(f, 2 * (int64_t)size + 8, 1);
    FILE *stream = fmemopen(text, 2 * size + 8, "w");

    markup_base64(stream, bytes, size);
    fclose(stream);
    return text;
}

static void slices_share_a_grey_scale_that_an_outlier_does_not_set(void **state)
{
    struct fixture *f = *state;
    const float values[3][3] = {{-1, 1, 2}, {0, 2, 10}, {4, 1e9f, 1e9f}};
    const uint8_t greys[3][3] = {{0, 26, 51}, {0, 51, 255}, {102, 255, 255}};
    struct point_result points[3];

    assert_string_equal(as_base64(f, "foob", 4), "Zm9vYg==");
    assert_string_equal(as_base64(f, "fooba", 5), "Zm9vYmE=");
    assert_string_equal(as_base64(f, "foobar", 6), "Zm9vYmFy");
    for (int n = 0; n < 3; n++) {
        points[n] = done(f, n, "a", NAN);
        points[n].slice = (struct slice){3, 1, 6, 4, values[n]};
    }

    const char *page = render(f, points, 3, true);
    assert_contains(page, "</span> 10 Bq/mL");
    for (int n = 0; n < 3; n++) {
        uint8_t *png = NULL;
        size_t size = 0;

        assert_ok(f, picture_encode(&(struct picture){3, 1, 1, greys[n]}, &f->pool, &png, &size,
                                    &f->err));
        assert_contains(page, as_base64(f, png, size));
    }
}

static void plots_are_drawn_from_what_is_known(void **state)
{
    struct fixture *f = *state;
    const struct iteration_result history[] = {{1e9, 0.1}, {NAN, 0}, {1e9 + 3, 1e-4}};
    const struct region_result regions[] = {{1, 1, 1, NAN, NAN, NAN, NAN, NAN},
                                            {2, 1, 1, 0.5, NAN, NAN, NAN, NAN}};
    struct point_result points[] = {done(f, 1, "a", NAN), done(f, 0.01, "a", NAN)};

    assert_int_equal(job_count(render(f, points, 2, true), "<svg"), 0);
    for (int n = 0; n < 2; n++) {
        points[n].iterations = history;
        points[n].iteration_count = 3 - 2 * n;
        points[n].regions = regions;
        points[n].region_count = 2;
        points[n].noise = 0.2;
        points[n].rmse = n;
    }

    const char *page = render(f, points, 2, true);
    assert_int_equal(job_count(page, "<svg"), 4);
    assert_that(!strstr(page, "nan") && !strstr(page, "inf"));
    assert_contains(page, "objective, relative to 100000000");
    /* In the order of beta, from the top left to the bottom right, with margins of 6 %. */
    assert_contains(page, "points='109.9,28.4 474.1,267.6 '");
}

static void a_large_sweep_draws_a_spread_of_its_points(void **state)
{
    struct fixture *f = *state;
    const int count = 1000;
    struct point_result *points = test_host(f, count, sizeof *points);

    for (int n = 0; n < count; n++)
        points[n] = done(f, n, "a", NAN);

    const char *page = render(f, points, count, true);
    assert_int_equal(job_count(page, "<figure class='tile"), SWEEP_PAGE_MAX_DRAWN);
    assert_int_equal(job_count(page, "<tr class='done'>"), count);
    assert_contains(page, "<figcaption><b>998</b>");
}

SUITE(TEST(the_table_has_a_row_for_each_point_and_a_best_for_each_set), TEST(users_text_stays_text),
      TEST(slices_share_a_grey_scale_that_an_outlier_does_not_set),
      TEST(plots_are_drawn_from_what_is_known), TEST(a_large_sweep_draws_a_spread_of_its_points))
