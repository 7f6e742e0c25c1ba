/* Settings that change which counts take part, or how they are spread, must leave the image's level
 * alone. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"
#include "tests/support/rod.h"

static const char *run(struct fixture *f, const char *options)
{
    return test_succeed(f, test_format(f, "run a.cfg --force %s", options));
}

/* Within 70 mm of the axis of test_simulate_tiny's cylinder. */
static double inner_mean(struct fixture *f, const char *options)
{
    run(f, options);

    const struct volume image = test_volume(f, "out/b.nii");
    return test_rod_mean(&image, 0, (struct rod){.radius_mm = 70, .length_mm = INFINITY});
}

static void mashing_keeps_every_count(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set simulate.format=petlink --set simulate.randoms_fraction=0.6");
    const double plain = inner_mean(f, "");
    const double counts = test_sidecar_number(f, "out/b.json", "Counts");
    for (int mashing = 2; mashing <= 5; mashing += 3) {
        const char *mode = mashing == 2 ? "listmode" : "sinogram";

        assert_near(inner_mean(f, test_format(f, "--set tof.mashing=%d --set data.mode=%s", mashing,
                                              mode)) /
                        plain,
                    1, 0.02);
        assert_near(test_sidecar_number(f, "out/b.json", "Counts"), counts, 0);
    }
}

/* The second plane over the third; they have two ring pairs and one. */
static double stripes(struct fixture *f, const char *options)
{
    run(f, test_format(f, "--set projector.convention=physical %s", options));

    const struct volume image = test_volume(f, "out/b.nii");
    return test_rod_mean(&image, 0, (struct rod){{0, 0, 10}, 70, 1}) /
           test_rod_mean(&image, 0, (struct rod){{0, 0, 5}, 70, 1});
}

static void planes_may_be_sums_or_means_of_their_ring_pairs(void **state)
{
    struct fixture *f = *state;
    const char *scan = "--force --set tof.bins=0 --set simulate.counts=2e6 "
                       "--set simulate.randoms_fraction=0 --set scanner.sinogram.span=3 "
                       "--set scanner.sinogram.max_ring_difference=1";

    test_simulate_tiny(f, scan);
    assert_near(stripes(f, ""), 1, 0.05);
    test_simulate_tiny(f, test_format(f, "%s --set projector.convention=stir", scan));
    assert_near(stripes(f, ""), 1, 0.05);
    assert_contains(job_read(f, "out/b.cfg"), "compression = \"mean\"");
    assert_at_most(stripes(f, "--set data.compression=sum"), 0.6);
}

#define WHOLE_GROUPS "--set tof.whole_groups=true "

static void dropped_tof_bins_take_their_randoms_and_counts_with_them(void **state)
{
    struct fixture *f = *state;
    const char *formats[] = {"events", "petlink"};

    for (int n = 0; n < COUNT_OF(formats); n++) {
        test_simulate_tiny(f, test_format(f,
                                          "--force --set simulate.format=%s --set "
                                          "simulate.randoms_fraction=0.6",
                                          formats[n]));
        /* Five of the nine bins are kept. The limit allows for noise and for convergence. */
        assert_near(inner_mean(f, WHOLE_GROUPS "--set tof.mashing=5") /
                        inner_mean(f, "--set tof.bins=0"),
                    1, 0.05);
    }
    const double listed = inner_mean(
        f, WHOLE_GROUPS "--set tof.mashing=5 --set recon.subsets=1 --set data.mode=listmode");
    assert_near(inner_mean(f, WHOLE_GROUPS
                           "--set tof.mashing=5 --set recon.subsets=1 --set data.mode=sinogram") /
                    listed,
                1, 1e-3);
}

static void dropped_tof_bins_refuse_an_additive_term_without_any(void **state)
{
    struct fixture *f = *state;
    const char *command =
        "run a.cfg --dry-run --set data.randoms= --set data.spread_background=true "
        "--set data.additive=binned/randoms.hs --set data.additive_units=image " WHOLE_GROUPS
        "--set tof.mashing";

    test_simulate_tiny(f, "--set simulate.folder=binned");
    test_simulate_tiny(f, "--set simulate.format=events");
    test_succeed(f, test_format(f, "%s=3", command));
    test_refuse(f, test_format(f, "%s=5", command), "a mashing that divides");
}

static void write_flat_sensitivity(struct fixture *f)
{
    struct volume flat = test_volume(f, "scan/truth.nii.gz");

    for (int64_t i = 0; i < volume_voxels(&flat); i++)
        flat.values[i] = 300;
    test_write_volume(f, "flat.nii", &flat);
}

static void a_given_sensitivity_is_shared_by_the_number_of_views(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    write_flat_sensitivity(f);

    /* Of 48 views, the last of 13 subsets has 3 and not 3.7. */
    const char *given =
        "--set data.sensitivity=flat.nii --set data.sensitivity_shared=true --set recon.subsets";
    assert_near(inner_mean(f, test_format(f, "%s=13", given)) /
                    inner_mean(f, test_format(f, "%s=12", given)),
                1, 0.05);
    assert_diagnostic(run(f, test_format(f, "%s=2", given)), "sensitivity-shared");
    assert_no_diagnostic(run(f, test_format(f, "%s=1", given)), "sensitivity-shared");
}

static void a_given_sensitivity_holds_for_other_voxels(void **state)
{
    struct fixture *f = *state;
    const char *given = "--set data.sensitivity=flat.nii --set recon.subsets=1";

    test_simulate_tiny(f, "");
    write_flat_sensitivity(f);
    /* These voxels have 0.56 of the volume. The limit allows for their other sampling. */
    assert_near(
        inner_mean(f, test_format(f, "%s --set image.voxel_mm=6,6.375,5 --set image.size=43,41,7",
                                  given)) /
            inner_mean(f, given),
        1, 0.03);
}

static void a_psf_and_a_post_filter_keep_the_level_of_the_end_planes(void **state)
{
    struct fixture *f = *state;
    const char *settings[] = {"projector.psf_fwhm_mm", "output.filter_fwhm_mm"};

    /* The cylinder is longer than the scanner. */
    test_simulate_tiny(f, "--set simulate.counts=2e7");
    const double plain = inner_mean(f, "");
    for (int n = 0; n < COUNT_OF(settings); n++) {
        run(f, test_format(f, "--set %s=10", settings[n]));

        const struct volume image = test_volume(f, "out/b.nii");
        assert_near(test_rod_mean(&image, 0, (struct rod){{0, 0, 15}, 70, 1}) / plain, 1, 0.02);
    }
}

static void relative_epsilon_is_the_same_for_every_bed(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set simulate.bed_offsets_mm=0,60");
    const struct volume start = test_volume(f, "scan/truth.nii.gz");
    /* The first bed does not reach the plane nearest the feet. */
    start.values[start.affine[2][2] > 0 ? 0 : volume_voxels(&start) - 1] = 1e6f;
    test_write_volume(f, "start.nii", &start);
    run(f, "--set image.initial=start.nii --set recon.algorithm=osl --set "
           "'prior={potential=rdp; beta=1e-6; relative_epsilon=1e-3}'");
    assert_near(test_sidecar_number(f, "out/b.json", "Epsilon"), 1000, 0.01);
}

static void doubtful_tof_columns_are_named(void **state)
{
    struct fixture *f = *state;
    struct event events[100];

    test_simulate_tiny(f, "--set simulate.format=events");
    assert_diagnostic(
        run(f, "--set tof.bins=0 --set data.randoms= --set data.background=scan/randoms.npy"),
        "background-of-tof-bin");

    const char *filled = "run a.cfg --dry-run --set data.prompts=filled.npy --set data.randoms=";
    for (int filler = -1; filler <= 0; filler++) {
        for (int n = 0; n < COUNT_OF(events); n++)
            events[n] = (struct event){{n % 48, n % 48 + 48}, filler};
        test_write_events(f, "filled.npy", events, COUNT_OF(events), true, NULL);
        test_refuse(f, filled, "tof.bins = 0");
        test_succeed(f, test_format(f, "%s --set tof.bins=0", filled));
    }
    events[7] = (struct event){{0, 48}, 1};
    test_write_events(f, "filled.npy", events, COUNT_OF(events), true, NULL);
    test_succeed(f, filled);
}

static void fbp_refuses_tof_bins_that_end_inside_the_activity(void **state)
{
    struct fixture *f = *state;
    const char *fbp = "--set recon.algorithm=fbp";

    test_simulate_tiny(f, "");
    assert_no_diagnostic(run(f, fbp), "tof-window-narrow");
    test_simulate_tiny(f, "--force --set tof.bins=3");
    test_doubt(f, "run a.cfg --force --set recon.algorithm=fbp", "tof-window-narrow");
}

static void binning_that_is_not_used_is_reported(void **state)
{
    struct fixture *f = *state;
    const struct event events[1] = {{{0, 1}, 0}};

    test_write_events(f, "e.npy", events, 1, false, NULL);
    test_write_text(f, "table.txt", "-100 0 0\n100 0 0\n0 -100 0\n0 100 0\n");
    test_write_text(
        f, "a.cfg",
        "scanner = { crystals = \"table.txt\"; }; data = { prompts = \"e.npy\"; };\n"
        "image = { size = (5, 5, 1); voxel_mm = 4; }; output = { image = \"b.nii\"; };");
    assert_no_diagnostic(run(f, "--dry-run"), "binning-unused", "limits-unused");
    assert_diagnostic(run(f, "--dry-run --set data.span=3"), "binning-unused");
    assert_diagnostic(run(f, "--dry-run --set data.max_ring_difference=2"), "limits-unused");
}

SUITE(TEST(binning_that_is_not_used_is_reported),
      TEST(fbp_refuses_tof_bins_that_end_inside_the_activity), TEST(mashing_keeps_every_count),
      TEST(planes_may_be_sums_or_means_of_their_ring_pairs),
      TEST(dropped_tof_bins_take_their_randoms_and_counts_with_them),
      TEST(dropped_tof_bins_refuse_an_additive_term_without_any),
      TEST(a_given_sensitivity_is_shared_by_the_number_of_views),
      TEST(a_given_sensitivity_holds_for_other_voxels),
      TEST(a_psf_and_a_post_filter_keep_the_level_of_the_end_planes),
      TEST(relative_epsilon_is_the_same_for_every_bed), TEST(doubtful_tof_columns_are_named))
