/* Metrics and held-out counts through the program. */
#include "tests/support/job.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* A figure of a frame in out/b.json; with a region, of that one in the list. */
static double metric(struct fixture *f, size_t frame, int region, const char *name)
{
    json_t *sidecar = json_load_file(test_scratch_path(f, "out/b.json"), 0, NULL);
    const json_t *own =
        json_array_get(json_object_get(json_object_get(sidecar, "petrecon"), "Metrics"), frame);

    if (region >= 0)
        own = json_array_get(json_object_get(own, "Regions"), (size_t)region);
    own = json_object_get(own, name);

    const double number = own ? json_number_value(own) : NAN;
    json_decref(sidecar);
    return number;
}

/* Over the first `voxels` of a frame. */
static void check_rmse(struct fixture *f, int frame, const float *reference, int64_t voxels)
{
    const struct volume image = test_volume(f, "out/b.nii");
    const float *values = image.values + frame * volume_voxels(&image);
    const double relative = test_relative_l2(values, reference, voxels);

    assert_near(metric(f, (size_t)frame, -1, "RelativeRMSE"), relative, 1e-6);
    assert_near(metric(f, (size_t)frame, -1, "RMSE") /
                    sqrt(test_dot(reference, reference, voxels) / (double)voxels),
                relative, 1e-6);
}

static void metrics_describe_the_image_that_is_written(void **state)
{
    struct fixture *f = *state;
    const char *const methods[] = {"--set output.filter_fwhm_mm=15", "--set recon.algorithm=fbp"};

    job_write_study(f, "--set study.position=FFS");
    for (int n = 0; n < COUNT_OF(methods); n++) {
        assert_contains(test_succeed(f, test_format(f, "run a.cfg --force %s", methods[n])),
                        "metrics: RMSE");

        const struct volume image = test_volume(f, "out/b.nii");
        const float *inside = test_volume(f, "scan/regions.nii.gz").values;
        const int64_t voxels = volume_voxels(&image);
        check_rmse(f, 0, test_volume(f, "scan/truth.nii.gz").values, voxels);
        assert_that(metric(f, 0, 0, "Voxels") == test_dot(inside, inside, voxels));
        assert_near(metric(f, 0, 0, "Mean") * metric(f, 0, 0, "Voxels") /
                        test_dot(image.values, inside, voxels),
                    1, 1e-6);
    }
}

static void a_reference_may_have_frames_and_end_early(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.format=events");

    struct volume reference = test_volume(f, "scan/truth.nii.gz");
    reference.size[2] = 2;
    reference.frames = 2;
    reference.values = test_random(f, 2 * volume_voxels(&reference), 1, 0, 1e4f);
    test_write_volume(f, "frames.nii", &reference);

    const int64_t voxels = volume_voxels(&reference);
    test_refuse(f, "run a.cfg --dry-run --set metrics.reference=frames.nii", "has 2 frames");
    test_succeed(f, "run a.cfg --set metrics.reference=frames.nii --set frames.durations_s=20,40");
    for (int frame = 0; frame < 2; frame++)
        check_rmse(f, frame, reference.values + frame * voxels, voxels);
}

static void curves_have_the_frames_times_and_means(void **state)
{
    struct fixture *f = *state;
    double numbers[6];

    job_write_study(f, "--set simulate.format=events");
    test_succeed(f, "run a.cfg --set frames.durations_s=2x20,30,5 --set frames.start_s=5");

    const char *head = "frame_start\tframe_end\tregion_1\n",
               *curves = job_read(f, "out/b_tacs.tsv");
    char *at = (char *)curves + strlen(head);
    assert_memory_equal(curves, head, strlen(head));
    for (int n = 0; n < COUNT_OF(numbers); n++)
        numbers[n] = strtod(at, &at);
    assert_that(numbers[0] == 5 && numbers[1] == 25 && numbers[3] == 25 && numbers[4] == 45);
    assert_near(numbers[5] / metric(f, 1, 0, "Mean"), 1, 1e-7);
    assert_contains(at, "\n45\t60\t");
    assert_contains(at, "\tn/a\n");
    assert_that(metric(f, 1, 0, "Mean") < metric(f, 1, 0, "Peak"));
    assert_that(metric(f, 1, 0, "Peak") < metric(f, 1, 0, "Maximum"));
}

static void bad_regions_stop_the_run_before_it_computes(void **state)
{
    struct fixture *f = *state;
    const char *const cases[][2] = {{"--set metrics.regions=scan/mu.nii.gz", "whole numbers"},
                                    {"--set metrics.background=7", "has the label 7"}};

    job_write_study(f, "");
    for (int n = 0; n < COUNT_OF(cases); n++) {
        const struct program_result result =
            test_program(f, "run a.cfg --device %s %s", f->device, cases[n][0]);

        assert_int_equal(result.status, 2);
        assert_contains(result.messages, cases[n][1]);
        assert_int_equal(job_count(result.messages, "sensitivity"), 0);
    }
}

static double held_out_likelihood(struct fixture *f, const char *options)
{
    test_succeed(f, test_format(f,
                                "run a.cfg --force --set data.holdout.fraction=0.4 --set "
                                "recon.algorithm=osem --set recon.iterations=60 %s",
                                options));
    return test_sidecar_number(f, "out/b.json", "HoldoutLogLikelihood");
}

/* In list mode the randoms come as a value for each event. */
static void check_holdout(struct fixture *f, const char *format)
{
    job_write_study(
        f, test_format(f, "--set simulate.randoms_fraction=0.3 --set simulate.format=%s", format));
    test_succeed(f, "run a.cfg --force");

    const double all = test_sidecar_number(f, "out/b.json", "Counts");
    const double noisy = held_out_likelihood(f, "");
    const double held = test_sidecar_number(f, "out/b.json", "HoldoutCounts");
    assert_that(test_sidecar_number(f, "out/b.json", "Counts") + held == all);
    assert_near(held / all, 0.4, 0.012); /* four standard errors, as is the next */
    assert_near(metric(f, 0, -1, "RelativeBias"), 0, 0.05);

    const double smooth = held_out_likelihood(f, "--set output.filter_fwhm_mm=15");
    assert_at_most(10, smooth - noisy);
    assert_at_most(held_out_likelihood(f, "--set output.filter_fwhm_mm=100"), smooth - 10);
    held_out_likelihood(f, "--set data.holdout.seed=2");
    assert_that(test_sidecar_number(f, "out/b.json", "HoldoutCounts") != held);
}

static void held_out_counts_keep_the_units_and_prefer_less_noise(void **state)
{
    check_holdout(*state, "sinogram");
}

static void held_out_events_keep_the_units_and_prefer_less_noise(void **state)
{
    check_holdout(*state, "events");
}

BACKEND_SUITE(TEST(metrics_describe_the_image_that_is_written),
              TEST(a_reference_may_have_frames_and_end_early),
              TEST(curves_have_the_frames_times_and_means),
              TEST(bad_regions_stop_the_run_before_it_computes),
              TEST(held_out_counts_keep_the_units_and_prefer_less_noise),
              TEST(held_out_events_keep_the_units_and_prefer_less_noise))
