/* `simulate` and `run` from end to end, on a tiny scanner. */
#include "app/files/file.h"
#include "tests/support/diagnostics.h"
#include "tests/support/study.h"

#include <stdlib.h>
#include <string.h>

static double mean_against_truth(struct fixture *f, const char *name)
{
    const struct volume image = test_volume(f, name), truth = test_volume(f, "scan/truth.nii.gz");
    const struct volume inside = test_volume(f, "scan/regions.nii.gz");

    return test_dot(image.values, inside.values, volume_voxels(&image)) /
           test_dot(truth.values, inside.values, volume_voxels(&image));
}

static void assert_same_bytes(struct fixture *f, const char *first, const char *second)
{
    size_t sizes[2];
    const char *a = test_read_file(f, test_scratch_path(f, first), &sizes[0]);
    const char *b = test_read_file(f, test_scratch_path(f, second), &sizes[1]);

    assert_that(sizes[0] == sizes[1] && memcmp(a, b, sizes[0]) == 0);
}

static void every_binning_gives_the_activity_back(void **state)
{
    struct fixture *f = *state;
    const char *const binnings[] = {
        "", "--set data.span=3 --set data.view_mashing=2 --set tof.mashing=3",
        "--set data.span=2 --set tof.bins=0", "--set simulate.format=events"};

    for (int n = 0; n < COUNT_OF(binnings); n++) {
        test_simulate_tiny(f, test_format(f, "--force %s", binnings[n]));
        test_succeed(f, "run a.cfg --force");
        /* The edge has not converged, which costs about 1 %. */
        assert_near(mean_against_truth(f, "out/b.nii"), 1, 0.03);
    }
}

static void tof_bins_can_be_summed_on_the_way_in(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_succeed(f, "run a.cfg --set tof.mashing=3");
    assert_near(mean_against_truth(f, "out/b.nii"), 1, 0.03);
    test_succeed(f, "run a.cfg --set tof.bins=0 --force");
    assert_near(mean_against_truth(f, "out/b.nii"), 1, 0.03);
}

static void events_look_up_a_compressed_background(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f,
                       "--set data.span=3 --set data.view_mashing=2 --set simulate.folder=binned");
    test_simulate_tiny(f, "--set simulate.format=events");
    test_succeed(f, "run a.cfg --set output.image=vector.nii");
    test_succeed(f, "run a.cfg --set data.randoms=binned/randoms.hs");

    const struct volume vector = test_volume(f, "vector.nii"),
                        looked_up = test_volume(f, "out/b.nii");
    assert_at_most(test_relative_l2(looked_up.values, vector.values, volume_voxels(&vector)), 1e-5);
}

static void a_result_is_repeated_skipped_or_kept(void **state)
{
    struct fixture *f = *state;
    const char *const suffixes[] = {"nii", "json", "cfg", "csv", "png"};
    const char *map =
        "run a.cfg --set recon.algorithm=osl --set prior.potential=rdp --set prior.beta=1e-4 "
        "--set prior.kappa=auto --set projector.psf_fwhm_mm=6 --set output.filter_fwhm_mm=5";

    test_simulate_tiny(f, "");
    test_succeed(f, map);
    for (int n = 0; n < COUNT_OF(suffixes); n++)
        assert_that(file_exists(test_format(f, "%s/out/b.%s", f->folder, suffixes[n])));
    assert_contains(test_succeed(f, map), "skipped");
    assert_contains(test_succeed(f, "run out/b.cfg"), "skipped");
    test_succeed(f, "run out/b.cfg --set output.image=again.nii");
    assert_same_bytes(f, "out/b.nii", "again.nii");

    const struct program_result other = test_program(f, "run a.cfg");
    assert_int_equal(other.status, 2);
    assert_contains(other.messages, "--force");
    assert_same_bytes(f, "out/b.nii", "again.nii");

    test_simulate_tiny(f, "--force --set simulate.seed=2");
    assert_int_equal(test_program(f, "run out/b.cfg").status, 2);
}

static double predicted_mb(struct fixture *f, const char *options, const char *label)
{
    const struct program_result dry =
        test_program(f, "run a.cfg --dry-run --device %s %s", f->device, options);
    const char *found = strstr(dry.out, label);

    assert_that(dry.status == 0 && found);
    return strtod(found + strlen(label), NULL);
}

static void a_memory_limit_streams_with_the_same_result_as_predicted(void **state)
{
    struct fixture *f = *state;
    const char *const formats[] = {"sinogram", "events"};

    for (int n = 0; n < COUNT_OF(formats); n++) {
        test_simulate_tiny(f, test_format(f, "--force --set simulate.format=%s", formats[n]));
        test_succeed(f, "run a.cfg --force --set output.image=whole.nii");

        const double whole_mb = test_sidecar_number(f, "whole.json", "PeakMemoryMB");
        assert_near(predicted_mb(f, "", "memory: ") / whole_mb, 1, 0.2);

        const double limit_mb = predicted_mb(f, "", "at least ") + 0.15;
        const char *limit = test_format(f, "--set recon.memory_limit_mb=%g", limit_mb);
        assert_diagnostic(test_succeed(f, test_format(f, "run a.cfg --force %s", limit)),
                          "streamed");
        assert_same_bytes(f, "whole.nii", "out/b.nii");

        const double peak_mb = test_sidecar_number(f, "out/b.json", "PeakMemoryMB");
        assert_that(peak_mb <= limit_mb && peak_mb < whole_mb);
        assert_near(predicted_mb(f, limit, "memory: ") / peak_mb, 1, 0.2);
    }
}

/* With few events the sensitivity takes most of the memory, and less if it needs no TOF bins. */
static void the_sensitivitys_memory_is_predicted(void **state)
{
    struct fixture *f = *state;
    const int radii_mm[] = {40, 200};

    test_simulate_tiny(f, "--set simulate.format=events --set simulate.counts=500");
    for (int n = 0; n < COUNT_OF(radii_mm); n++) {
        const char *radius = test_format(f, "--set image.fov_radius_mm=%d", radii_mm[n]);

        test_succeed(f, test_format(f, "run a.cfg --force %s", radius));
        assert_near(predicted_mb(f, radius, "memory: ") /
                        test_sidecar_number(f, "out/b.json", "PeakMemoryMB"),
                    1, 0.2);
    }
}

static void overwrite_start(struct fixture *f, const char *name, float value)
{
    size_t size = 0;
    char *bytes = test_read_file(f, test_scratch_path(f, name), &size);

    memcpy(bytes, &value, sizeof value);
    test_write_file(f, name, bytes, size);
}

static void expect_refusal(struct fixture *f, const char *options, const char *cause)
{
    test_refuse(f, test_format(f, "run a.cfg %s", options), cause);
    assert_that(!file_exists(test_scratch_path(f, "out")));
}

static void bad_input_is_named_and_nothing_is_written(void **state)
{
    struct fixture *f = *state;
    static const char *const cases[][2] = {
        {"--set recon.iteration=3", "recon.iterations"},
        {"--set recon.algorithm=osme", "osem"},
        {"--set recon.iterations=2.5", "recon.iterations"},
        {"--set recon.subsets=49", "48 views"},
        {"--set data.randoms=absent.hs", "absent.hs"},
        {"--set data.randoms=other/randoms.hs", "shapes disagree"},
        {"--set data.randoms= --set data.background=scan/randoms.hs", "spread_background"},
        {"--set data.mode=listmode", "needs prompts that are events"},
        {"--set data.mu_map=scan/truth.nii.gz", "truth.nii.gz"},
        {"--set tof.bins=7", "has 9 TOF bins"},
        {"--set recon.memory_limit_mb=0.01", "raise the limit"},
        {"--set output.image=scan/mu.nii.gz --force", "data.mu_map"},
        {"--set output.image=scan/truth.nii.gz --force", "truth.nii.gz"},
    };

    test_simulate_tiny(f, "--set data.span=3 --set simulate.folder=other");
    test_simulate_tiny(f, "");
    for (int n = 0; n < COUNT_OF(cases); n++)
        expect_refusal(f, cases[n][0], cases[n][1]);
    overwrite_start(f, "scan/prompts.s", NAN);
    expect_refusal(f, "", "prompts.s");
    overwrite_start(f, "scan/prompts.s", -1);
    expect_refusal(f, "", "negative");
    test_write_text(f, "scan/prompts.s", "short");
    expect_refusal(f, "--dry-run", "prompts.s");
}

BACKEND_SUITE(TEST(every_binning_gives_the_activity_back),
              TEST(tof_bins_can_be_summed_on_the_way_in),
              TEST(events_look_up_a_compressed_background),
              TEST(a_result_is_repeated_skipped_or_kept),
              TEST(the_sensitivitys_memory_is_predicted),
              TEST(a_memory_limit_streams_with_the_same_result_as_predicted),
              TEST(bad_input_is_named_and_nothing_is_written))
