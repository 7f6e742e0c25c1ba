/* Input that has tripped other PET programs, given to the whole program. Faults of the projectors
 * and of the penalty are provoked in their own suites. */
#include "tests/support/diagnostics.h"
#include "tests/support/rod.h"
#include "tests/support/study.h"

static double radius_mm(const struct volume *image, int64_t voxel)
{
    const int64_t x = voxel % image->size[0], y = voxel / image->size[0] % image->size[1];

    return hypot(image->affine[0][0] * (double)x + image->affine[0][3],
                 image->affine[1][1] * (double)y + image->affine[1][3]);
}

static double mean_between(const struct volume *image, double inner_mm, double outer_mm)
{
    double sum = 0, count = 0;

    for (int64_t i = 0; i < volume_voxels(image); i++)
        if (radius_mm(image, i) >= inner_mm && radius_mm(image, i) < outer_mm)
            sum += image->values[i], count++;
    return sum / count;
}

static struct volume reconstruct(struct fixture *f, const char *options)
{
    test_succeed(f, test_format(f, "run a.cfg --force %s", options));
    return test_volume(f, "out/b.nii");
}

static void subsets_need_not_divide_the_views(void **state)
{
    struct fixture *f = *state;
    const int subsets[] = {12, 11, 55};

    test_simulate_tiny(f, "--set scanner.crystals_per_ring=504 --set scanner.rings=2 --set "
                          "image.size=33,31,3 --set tof.bins=0 --set simulate.counts=1e13");
    const struct volume truth = test_volume(f, "scan/truth.nii.gz");
    for (int n = 0; n < COUNT_OF(subsets); n++) {
        const struct volume image =
            reconstruct(f, test_format(f, "--set recon.subsets=%d", subsets[n]));

        /* A shared sensitivity would be off by 4 % with 11 subsets, and by 13 % with 55. */
        assert_near(mean_between(&image, 0, 50) / mean_between(&truth, 0, 50), 1, 0.02);
    }
    assert_diagnostic(test_succeed(f, "run a.cfg --force --set recon.subsets=252"),
                      "subsets-of-one-view");
    test_refuse(f, "run a.cfg --force --set recon.subsets=253", "252 views");
}

static void the_field_of_view_has_one_mask_and_no_hot_rim(void **state)
{
    struct fixture *f = *state;
    const char *const solvers[] = {"osem", "osl --set prior.potential=rdp --set prior.beta=1e-5",
                                   "svrg --set prior.potential=rdp --set prior.beta=1e-5",
                                   "fbp --set recon.iterations= --set recon.subsets="};

    test_simulate_tiny(f, "--set simulate.randoms_fraction=0.6");
    for (int n = 0; n < COUNT_OF(solvers); n++) {
        const struct volume image = reconstruct(
            f, test_format(f, "--set image.size=61,57,7 --set recon.algorithm=%s", solvers[n]));
        const double edge_mm = test_sidecar_number(f, "out/b.json", "FieldOfViewRadiusMM");

        /* 31 of 96 half steps along a ring of 200 mm. */
        assert_near(edge_mm, 200 * sin(M_PI * 31 / 96), 0.1);
        for (int64_t i = 0; i < volume_voxels(&image); i++)
            assert_that(radius_mm(&image, i) < edge_mm + 0.01 || image.values[i] == 0);
        assert_at_most(fabs(mean_between(&image, edge_mm - 12, edge_mm)),
                       0.05 * mean_between(&image, 0, 50));
    }
}

static void a_huge_beta_is_reported_with_its_cure(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    assert_diagnostic_says(test_succeed(f, "run a.cfg --set recon.algorithm=osl --set "
                                           "prior.potential=quadratic --set prior.beta=1e12"),
                           "osl-clamped", "\"svrg\"");
    assert_that(test_sidecar_number(f, "out/b.json", "HeldVoxels") > 0);
}

static void the_last_crystals_of_a_long_scanner_are_found(void **state)
{
    struct fixture *f = *state;
    const int last = 700 * 600 - 1;

    test_write_events(f, "events.npy",
                      (struct event[]){{{last, last - 300}, 0}, {{last - 150, last - 450}, 0}}, 2,
                      true, NULL);
    test_write_text(
        f, "a.cfg",
        "scanner = { rings = 700; crystals_per_ring = 600; radius_mm = 400; ring_pitch_mm = 3; };\n"
        "data = { prompts = \"events.npy\"; mode = \"listmode\"; max_ring_difference = 0;\n"
        "         tangential_bins = 15; };\n"
        "image = { size = (3, 3, 700); voxel_mm = (8, 8, 3); }; recon = { subsets = 1; };\n"
        "output = { image = \"out/b.nii\"; };\n");

    const struct volume image = reconstruct(f, "");
    int64_t hottest = 0;
    for (int64_t i = 0; i < volume_voxels(&image); i++)
        hottest = image.values[i] > image.values[hottest] ? i : hottest;
    const int64_t plane = hottest / 9;
    assert_int_equal(hottest % 9, 4);
    assert_near(image.affine[2][2] * (double)plane + image.affine[2][3], -349.5 * 3, 1e-3);
    test_refuse(f, "run a.cfg --set scanner.rings=1025", "1 to 1024");
}

static void an_event_whose_tof_weights_are_empty_is_counted(void **state)
{
    struct fixture *f = *state;

    /* The second event's bin lies 90 mm off the middle, where there is no image. */
    test_write_events(f, "events.npy", (struct event[]){{{0, 48}, 0}, {{0, 48}, 30}}, 2, true,
                      NULL);
    test_write_text(
        f, "a.cfg",
        "scanner = { rings = 1; crystals_per_ring = 96; radius_mm = 200; ring_pitch_mm = 10; };\n"
        "tof = { fwhm_ps = 1; bin_ps = 20; bins = 71; }; study = { overrule = \"tof-fwhm-unit\"; "
        "};\n"
        "data = { prompts = \"events.npy\"; mode = \"listmode\"; };\n"
        "image = { size = (5, 5, 1); voxel_mm = 20; }; recon = { subsets = 1; };\n"
        "output = { image = \"out/b.nii\"; };\n");

    const struct volume image = reconstruct(f, "");
    assert_that(image.values[12] > 0);
    assert_near(test_sidecar_number(f, "out/b.json", "CountsUnexplained"), 1, 0);
}

static void a_kept_sensitivity_follows_its_inputs(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set simulate.format=events");
    test_write_text(f, "sweep.cfg",
                    "extends = \"a.cfg\";\n"
                    "sweep = ({ key = \"scanner.view_offset_deg\"; values = (0, 7); },\n"
                    "         { key = \"data.mu_map\"; values = (\"scan/mu.nii.gz\", \"\"); });\n");
    test_succeed(f, "run sweep.cfg");
    test_succeed(f, "run a.cfg --set scanner.view_offset_deg=7 --set data.mu_map= --set "
                    "output.image=alone.nii");
    assert_string_equal(
        test_shell(f, "for image in out/*.nii; do cmp -s $image alone.nii; echo $?; done | sort")
            .out,
        "0\n1\n1\n1\n");
}

/* Where the model has no randoms, most voxels outside the object die, and a random event on a line
 * through them gets a ratio of any size. */
static void stray_events_do_not_wipe_out_the_object(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set simulate.format=events --set simulate.counts=3e4 "
                          "--set simulate.randoms_fraction=0.1");
    test_succeed(f, "run a.cfg --set data.randoms= --set recon.subsets=21");

    const struct volume image = test_volume(f, "out/b.nii"),
                        truth = test_volume(f, "scan/truth.nii.gz");
    const struct rod core = {.radius_mm = 70, .length_mm = INFINITY};
    /* The limit allows for noise, and for the randoms that fall within the cylinder. */
    assert_near(test_rod_mean(&image, 0, core) / test_rod_mean(&truth, 0, core), 1, 0.1);
}

static void a_missing_gpu_is_no_reason_to_fall_back(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    const struct program_result asked =
        test_shell(f, "CUDA_VISIBLE_DEVICES=-1 petrecon run a.cfg --device cuda || test -e out");
    assert_int_equal(asked.status, 1);
    assert_contains(asked.messages, "error: --device cuda: ");

    const struct program_result chosen =
        test_shell(f, "CUDA_VISIBLE_DEVICES=-1 petrecon run a.cfg");
    assert_int_equal(chosen.status, 0);
    assert_contains(chosen.messages, "device: CPU");
    assert_contains(chosen.messages, "\niterations: ");
}

BACKEND_SUITE(TEST(subsets_need_not_divide_the_views),
              TEST(the_field_of_view_has_one_mask_and_no_hot_rim),
              TEST(a_huge_beta_is_reported_with_its_cure),
              TEST(the_last_crystals_of_a_long_scanner_are_found),
              TEST(an_event_whose_tof_weights_are_empty_is_counted),
              TEST(a_kept_sensitivity_follows_its_inputs),
              TEST(stray_events_do_not_wipe_out_the_object),
              TEST(a_missing_gpu_is_no_reason_to_fall_back))
