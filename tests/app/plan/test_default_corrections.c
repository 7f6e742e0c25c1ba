/* What is corrected without being asked for, and how given backgrounds are shared among frames. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

/* Of the middle of the cylinder, over its 5,300 Bq/mL. */
static double recovery(struct fixture *f, int frame)
{
    const struct volume image = test_volume(f, "out/b.nii");
    const float *values = image.values + frame * volume_voxels(&image);
    double sum = 0, count = 0;

    for (int64_t i = 0; i < volume_voxels(&image); i++)
        if (hypot((double)(i % 33 - 16), (double)(i / 33 % 31 - 15)) < 9) {
            sum += values[i];
            count++;
        }
    return sum / count / 5300;
}

static void delayeds_are_used_and_nothing_counts_twice(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(
        f, "--set tof.bins=0 --set simulate.format=petlink --set simulate.randoms_fraction=0.4");
    test_run_with(f, "corrections.randoms=auto --set output.save.randoms=true");
    assert_near(recovery(f, 0), 1, 0.04);
    assert_string_equal(test_sidecar_field(f, "out/b.json", "Units"), "\"Bq/mL\"");
    test_refuse(f, "run a.cfg --dry-run --set data.background=out/b_randoms.hs", "twice");

    assert_diagnostic(test_run_with(f, "data.mu_map="), "units-arbitrary");
    assert_string_equal(test_sidecar_field(f, "out/b.json", "Units"), "\"arbitrary\"");
    test_run_with(f, "data.mu_map= --set corrections.attenuation=none");
    assert_string_equal(test_sidecar_field(f, "out/b.json", "Units"), "\"Bq/mL\"");
}

static void a_correction_that_the_header_lists_is_not_made_again(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0");
    assert_int_equal(
        test_shell(f, "sed -i 's/^applied corrections.*/applied corrections := {normalisation, "
                      "attenuation correction}/' scan/prompts.hs")
            .status,
        0);
    test_refuse(f, "run a.cfg --dry-run", "applied corrections");
    test_run_with(f, "data.mu_map=");
}

/* Over three half-lives the trues fall to an eighth, and the randoms to a sixty-fourth. */
static void randoms_are_shared_by_the_square_of_the_rate(void **state)
{
    struct fixture *f = *state;
    const char *const scan = "--set tof.bins=0 --set study.isotope=Rb-82 --set data.duration_s=225 "
                             "--set simulate.randoms_fraction=0.4 --set simulate.counts=6e5";
    const char *const frames =
        "frames.durations_s=50,75,100 --set metrics.reference= --set data.mode=sinogram --set "
        "corrections.randoms=none --set data.randoms=";

    for (int n = 0; n < 2; n++) {
        test_simulate_tiny(f, test_format(f, "%s --force --set simulate.format=%s", scan,
                                          n ? "events" : "petlink"));
        if (n == 0)
            test_succeed(
                f, test_format(f, "simulate simulate.cfg %s --set simulate.folder=whole", scan));
        test_run_with(f, test_format(f, "%swhole/randoms.hs", frames));
        for (int frame = 0; frame < 3; frame++)
            assert_near(recovery(f, frame), 1, 0.04);
    }
    test_refuse(f,
                test_format(f,
                            "run a.cfg --dry-run --set %s --set data.background=whole/randoms.hs",
                            frames),
                "data.scatter");
}

static void values_for_each_event_are_shared_too(void **state)
{
    struct fixture *f = *state;
    const char *const scan =
        "--force --set tof.bins=0 --set simulate.format=events --set simulate.randoms_fraction=0.4";

    test_simulate_tiny(f, scan);
    test_run_with(f, "frames.durations_s=15,45 --set metrics.reference=");
    for (int frame = 0; frame < 2; frame++)
        assert_near(recovery(f, frame), 1, 0.05);

    test_simulate_tiny(f, test_format(f, "%s --set frames.durations_s=15,45", scan));
    test_run_with(f, "frames.durations_s=15,20,25");
    for (int frame = 0; frame < 3; frame++)
        assert_near(recovery(f, frame), 1, 0.05);
    test_refuse(f, "run a.cfg --dry-run --set frames.durations_s=30,30",
                "data.background_frames_s");
    assert_int_equal(test_shell(f, "sed -i /background_frames_s/d scan/reconstruct.cfg").status, 0);
    test_refuse(f, "run a.cfg --dry-run", "data.background_frames_s");
}

/* Each has about 300 prompts, which alone cannot tell. */
static void few_counts_get_no_scatter_if_their_scan_holds_none(void **state)
{
    struct fixture *f = *state;
    const char *const few[] = {"frames.durations_s=0.09", "data.thin.fraction=0.0015"};

    test_simulate_tiny(f, "--set tof.bins=0 --set simulate.format=petlink --set "
                          "scanner.energy_window_kev=425,650 --set scanner.energy_resolution=0.11");
    for (int n = 0; n < COUNT_OF(few); n++)
        assert_contains(
            test_run_with(
                f,
                test_format(f, "%s --set corrections.scatter=auto --set recon.subsets=1", few[n])),
            "scatter: none");
}

static void a_real_scan_needs_only_its_files(void **state)
{
    struct fixture *f = *state;

    test_write_text(f, "a.cfg",
                    test_format(f,
                                "data = { prompts = \"%s\"; normalisation = \"%s\"; };\noutput = { "
                                "image = \"b.nii\"; };\n",
                                test_data_path(f, "mmr-listmode/small_listmode_file.l.hdr"),
                                test_data_path(f, "mmr-nema-norm-mumap/norm.n.hdr")));

    const char *messages = test_succeed(f, "run a.cfg --dry-run 1>&2");
    assert_contains(messages, "randoms estimated from the delayeds");
    assert_diagnostic_says(messages, "uncorrected", "data.mu_map");
}

SUITE(TEST(delayeds_are_used_and_nothing_counts_twice),
      TEST(a_correction_that_the_header_lists_is_not_made_again),
      TEST(randoms_are_shared_by_the_square_of_the_rate),
      TEST(values_for_each_event_are_shared_too),
      TEST(few_counts_get_no_scatter_if_their_scan_holds_none),
      TEST(a_real_scan_needs_only_its_files))
