/* Attenuation, randoms, scatter and anatomical priors, as settings name them. */
#include "tests/support/photon_scan.h"
#include "tests/support/study.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void scan_rod(struct fixture *f)
{
    const struct photon_scan scan = {.upper_bq_per_ml = 4000,
                                     .lower_bq_per_ml = 4000,
                                     .half_life_s = INFINITY,
                                     .positrons = 1,
                                     .duration_s = 2,
                                     .randoms_per_s = 2e4};

    photon_scan_write(f, "scan", &scan);
    photon_scan_write_site(f);
    test_write_text(f, "a.cfg",
                    test_format(f,
                                "extends = \"site.cfg\";\n"
                                "data = { prompts = \"scan.l.hdr\"; };\n"
                                "corrections = { randoms = \"delayeds\"; calibration = %.9e; };\n",
                                photon_scan_calibration()));
}

static struct volume run(struct fixture *f, const char *options)
{
    test_succeed(f, test_format(f, "run a.cfg --force %s", options));
    return test_volume(f, "out/a.nii");
}

static double difference(struct volume image, struct volume reference)
{
    return test_relative_l2(image.values, reference.values, volume_voxels(&reference));
}

/* The mu-map times a factor plus an offset, stored with S fastest and from the top down. */
static void save_rearranged(struct fixture *f, const char *name, float factor, float offset)
{
    const struct volume mu = test_volume(f, "mu.nii");
    struct volume other = {.size = {mu.size[2], mu.size[1], mu.size[0]}, .frames = 1};

    other.values = test_host(f, volume_voxels(&mu), sizeof *other.values);
    for (int row = 0; row < 3; row++) {
        other.affine[row][0] = -mu.affine[row][2];
        other.affine[row][1] = mu.affine[row][1];
        other.affine[row][2] = mu.affine[row][0];
        other.affine[row][3] = mu.affine[row][3] + (mu.size[2] - 1) * mu.affine[row][2];
    }
    for (int64_t i = 0; i < volume_voxels(&mu); i++) {
        const int64_t x = i % mu.size[0], y = i / mu.size[0] % mu.size[1];
        const int64_t z = i / mu.size[0] / mu.size[1];

        other.values[(x * mu.size[1] + y) * mu.size[2] + mu.size[2] - 1 - z] =
            factor * mu.values[i] + offset;
    }
    test_write_volume(f, name, &other);
}

static void a_ct_and_several_maps_attenuate_like_their_sum(void **state)
{
    struct fixture *f = *state;

    scan_rod(f);
    save_rearranged(f, "half.nii", 0.5f, 0);
    save_rearranged(f, "ct.nii", 1000 / 0.096f, -1000);
    save_rearranged(f, "foam.nii", 500 / 0.096f, -1000);

    const struct volume whole = run(f, "");
    assert_at_most(difference(run(f, "--set data.mu_map=half.nii,half.nii"), whole), 1e-4);
    assert_at_most(difference(run(f, "--set data.mu_map= --set data.ct=ct.nii"), whole), 1e-4);
    assert_at_most(difference(run(f, "--set data.mu_map=half.nii --set data.ct=foam.nii"), whole),
                   1e-4);
    assert_that(
        difference(run(f, "--set data.mu_map=half.nii --set study.overrule=activity-outside-map"),
                   whole) > 0.2);
}

static void saved_randoms_give_the_same_image(void **state)
{
    struct fixture *f = *state;

    scan_rod(f);
    test_succeed(f, "run a.cfg --set output.save.randoms=true --set output.image=first.nii");

    const struct volume first = test_volume(f, "first.nii");
    assert_at_most(
        difference(run(f, "--set corrections.randoms=none --set data.randoms=first_randoms.hs"),
                   first),
        1e-5);
}

static void scan_with_scatter(struct fixture *f)
{
    test_simulate_tiny(
        f, "--set simulate.scatter=true --set simulate.format=petlink --set tof.bins=0 "
           "--set simulate.randoms_fraction=0 --set simulate.counts=3e4 "
           "--set scanner.energy_resolution=0.11 --set scanner.energy_window_kev=450,650");
    test_write_text(f, "a.cfg",
                    "extends = \"scan/reconstruct.cfg\";\n"
                    "recon = { iterations = 2; subsets = 4; };\n"
                    "output = { image = \"out/a.nii\"; };\n");
}

static void check_saved_scatter_and_acf(struct fixture *f, const char *mode)
{
    const char *options = test_format(f, "--set corrections.randoms=none --set data.mode=%s", mode);

    scan_with_scatter(f);
    test_succeed(
        f, test_format(f,
                       "run a.cfg %s --set corrections.scatter=sss --set output.save.scatter=true "
                       "--set output.save.acf=true --set output.image=b.nii",
                       options));
    assert_that(test_sidecar_number(f, "b.json", "ScatterFraction") > 0.03);
    assert_at_most(
        difference(
            run(f,
                test_format(f,
                            "%s --set data.background=b_scatter.hs --set corrections.scatter=none "
                            "--set data.mu_map= --set data.acf=b_acf.hs",
                            options)),
            test_volume(f, "b.nii")),
        1e-3);
}

static void saved_scatter_and_acf_give_the_same_image_of_a_sinogram(void **state)
{
    check_saved_scatter_and_acf(*state, "sinogram");
}

static void saved_scatter_and_acf_give_the_same_image_in_list_mode(void **state)
{
    check_saved_scatter_and_acf(*state, "listmode");
}

static void saving_replaces_only_its_own_files(void **state)
{
    struct fixture *f = *state;
    const char *const command = "run a.cfg --set output.save.acf=true --set output.image=b.nii";

    scan_rod(f);
    test_write_text(f, "b_acf.s", "the user's");

    const struct program_result refused = test_program(f, "%s", command);
    assert_int_equal(refused.status, 2);
    assert_contains(refused.messages, "b_acf.s exists");
    test_succeed(f, test_format(f, "%s --force", command));
    assert_contains(test_succeed(f, command), "skipped");
    /* This scanner has no blocks, but a size of 0 would crash STIR. */
    assert_contains(test_read_file(f, test_scratch_path(f, "b_acf.hs"), NULL),
                    "per block in axial direction := 1");
    assert_that(remove(test_scratch_path(f, "b_acf.s")) == 0);
    assert_contains(test_succeed(f, command), "wrote");
}

static void scatter_keeps_within_the_least_memory_predicted(void **state)
{
    struct fixture *f = *state;
    const char *const scatter = "--set corrections.scatter=sss";

    scan_with_scatter(f);

    const char *least = strstr(
        test_program(f, "run a.cfg --dry-run --device %s %s", f->device, scatter).out, "at least ");
    assert_that(least);

    const double limit_mb = strtod(least + strlen("at least "), NULL) + 0.1;
    run(f, test_format(f, "%s --set recon.memory_limit_mb=%g", scatter, limit_mb));
    assert_near(test_sidecar_number(f, "out/a.json", "PeakMemoryMB") / limit_mb, 1, 0.25);
}

static void a_sweep_over_the_image_estimates_once(void **state)
{
    struct fixture *f = *state;

    scan_rod(f);
    test_write_text(f, "b.cfg",
                    "extends = \"a.cfg\";\n"
                    "sweep = ({ key = \"recon.subsets\"; values = (2, 4); });\n");

    const char *first = strstr(test_succeed(f, "run b.cfg"), " counts\n");
    assert_that(first && !strstr(first, "randoms"));
    assert_at_most(difference(test_volume(f, "out/a_subsets-4.nii"), run(f, "")), 0);
}

static void a_siemens_sinogram_brings_its_delayeds(void **state)
{
    enum {
        BINS = 41 * 48 * (15 + 2 * 11)
    };
    struct fixture *f = *state;
    int16_t(*counts)[BINS] = test_host(f, 2, sizeof *counts);

    for (int i = 0; i < BINS; i++) {
        counts[0][i] = 9;
        counts[1][i] = (int16_t)(i % 2 * 4);
    }
    test_write_file(f, "scan.s", counts, 2 * sizeof *counts);
    test_write_text(f, "scan.s.hdr",
                    test_format(f,
                                "!INTERFILE:=\n!name of data file:=scan.s\n%%compression:=off\n"
                                "image data byte order:=LITTLEENDIAN\n"
                                "number format:=signed integer\n!number of bytes per pixel:=2\n"
                                "matrix size [1]:=41\nmatrix size [2]:=48\nmatrix size [3]:=37\n"
                                "%%axial compression:=3\n%%maximum ring difference:=4\n"
                                "scan data type description [2]:=randoms\n"
                                "data offset in bytes [1]:=0\ndata offset in bytes [2]:=%zu\n"
                                "image duration (sec):=120\n",
                                sizeof *counts));
    test_write_text(
        f, "a.cfg",
        "scanner = { rings = 8; crystals_per_ring = 96; radius_mm = 150; ring_pitch_mm = 8; };\n"
        "data = { prompts = \"scan.s.hdr\"; };\n"
        "corrections = { randoms = \"delayeds\"; };\n"
        "output = { image = \"out/a.nii\"; };\n");
    run(f, "--set recon.iterations=1");
    assert_near(test_sidecar_number(f, "out/a.json", "Counts"), 9 * BINS, 0);
    assert_near(test_sidecar_number(f, "out/a.json", "Randoms") / (2 * BINS), 1, 1e-5);
    assert_near(test_sidecar_value(f, "out/a.json", "FrameDuration"), 120, 0);

    /* The prompts' block, taken for the randoms, would leave nothing for the image. */
    const struct volume fitted = test_volume(f, "out/a.nii");
    run(f, "--set recon.iterations=1 --set corrections.randoms=none --set data.randoms=scan.s.hdr");
    const struct volume given = test_volume(f, "out/a.nii");
    const float *ones = test_random(f, volume_voxels(&given), 1, 1, 1);
    assert_near(test_dot(given.values, ones, volume_voxels(&given)) /
                    test_dot(fitted.values, ones, volume_voxels(&given)),
                1, 0.05);
}

#define QUADRATIC                                                                                  \
    "--set recon.algorithm=osl --set recon.iterations=8 --set prior.potential=quadratic "          \
    "--set prior.kappa=auto --set prior.beta=0.02 "

/* The share of the activity that lies more than half a voxel outside the rod. */
static double spill(struct volume image)
{
    double sums[2] = {0};

    for (int64_t i = 0; i < volume_voxels(&image); i++) {
        const double r_mm = image.affine[0][0] * (double)(i % image.size[0]) + image.affine[0][3];
        const double a_mm =
            image.affine[1][1] * (double)(i / image.size[0] % image.size[1]) + image.affine[1][3];

        sums[hypot(r_mm - 15, a_mm) > 53] += image.values[i];
    }
    return sums[1] / (sums[0] + sums[1]);
}

static void an_anatomical_image_keeps_the_edge(void **state)
{
    struct fixture *f = *state;

    scan_rod(f);
    save_rearranged(f, "mr.nii", -3000, 500);

    const struct volume blind = run(f, QUADRATIC);
    const struct volume guided =
        run(f, QUADRATIC "--set prior.bowsher.image=mr.nii --set prior.bowsher.neighbours=12");
    assert_at_most(spill(guided) / spill(blind), 0.5);
    assert_near(photon_scan_mean(&guided, 0, -21, 21) / 4000, 1, 0.03);
}

static void kappa_frees_beta_from_the_units(void **state)
{
    struct fixture *f = *state;

    scan_rod(f);

    const struct volume plain = run(f, "--set recon.iterations=8"), smooth = run(f, QUADRATIC);
    const struct volume scaled =
        run(f, test_format(f, QUADRATIC "--set corrections.calibration=%.9e",
                           photon_scan_calibration() / 1000));
    for (int64_t i = 0; i < volume_voxels(&scaled); i++)
        scaled.values[i] *= 1000;
    assert_at_most(difference(scaled, smooth), 1e-4);
    assert_that(difference(plain, smooth) > 0.2);
}

BACKEND_SUITE(TEST(a_ct_and_several_maps_attenuate_like_their_sum),
              TEST(saved_randoms_give_the_same_image),
              TEST(saved_scatter_and_acf_give_the_same_image_of_a_sinogram),
              TEST(saved_scatter_and_acf_give_the_same_image_in_list_mode),
              TEST(saving_replaces_only_its_own_files),
              TEST(scatter_keeps_within_the_least_memory_predicted),
              TEST(a_sweep_over_the_image_estimates_once),
              TEST(a_siemens_sinogram_brings_its_delayeds),
              TEST(an_anatomical_image_keeps_the_edge), TEST(kappa_frees_beta_from_the_units))
