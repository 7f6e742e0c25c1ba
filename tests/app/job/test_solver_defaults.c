/* The solvers' defaults, with few counts, hot organs and small sources. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"
#include "tests/support/rod.h"

/* Two rings around the body phantom, whose largest sphere is `contrast` times as hot as it. */
static void simulate(struct fixture *f, int contrast, const char *options)
{
    test_write_text(
        f, "simulate.cfg",
        test_format(f,
                    "scanner = { rings = 2; crystals_per_ring = 72; radius_mm = 230;\n"
                    "            ring_pitch_mm = 12; sinogram = { tangential_bins = 45; }; };\n"
                    "image = { size = (32, 32, 3); voxel_mm = (11, 11, 6); };\n"
                    "simulate = { folder = \"scan\"; randoms_fraction = 0.2;\n"
                    "    curves = ({ regions = 8; times_s = (0); bq_per_ml = (%d); }); };\n",
                    5300 * contrast));
    test_succeed(f, test_format(f, "simulate simulate.cfg --force %s", options));
}

static const char *run(struct fixture *f, const char *name, const char *options)
{
    return test_succeed(
        f, test_format(f, "run scan/reconstruct.cfg --force --set output.image=%s.nii %s", name,
                       options));
}

struct tissue {
    double ratio, distance; /* of the sums; relative L2 */
};

/* Of a.nii against another image, in the phantom's background. */
static struct tissue compare_tissue(struct fixture *f, const char *reference)
{
    const struct volume a = test_volume(f, "a.nii"), b = test_volume(f, reference);
    const struct volume regions = test_volume(f, "scan/regions.nii.gz");
    double sums[2] = {0}, squares[2] = {0};

    for (int64_t i = 0; i < volume_voxels(&a); i++)
        if (regions.values[i] == 1) {
            sums[0] += a.values[i];
            sums[1] += b.values[i];
            squares[0] += pow((double)a.values[i] - b.values[i], 2);
            squares[1] += pow(b.values[i], 2);
        }
    return (struct tissue){sums[0] / sums[1], sqrt(squares[0] / squares[1])};
}

static void automatic_subsets_keep_the_tissue_beside_a_hot_organ(void **state)
{
    struct fixture *f = *state;
    const char *scan = "--set simulate.format=events --set simulate.counts=8000 "
                       "--set 'tof={fwhm_ps=214; bin_ps=143; bins=21}'";

    simulate(f, 1, scan);
    run(f, "a", "");
    const double even_subsets = test_sidecar_number(f, "a.json", "Subsets");

    simulate(f, 300, scan);
    run(f, "a", "");
    const double subsets = test_sidecar_number(f, "a.json", "Subsets");
    const double updates = subsets * test_sidecar_number(f, "a.json", "Iterations");
    assert_at_most(subsets, even_subsets / 3);
    /* Those of 4 x 21, but for rounding to whole iterations. */
    assert_near(updates / 84, 1, 0.25);
    run(f, "mlem", test_format(f, "--set recon.subsets=1 --set recon.iterations=%g", updates));
    assert_near(compare_tissue(f, "mlem.nii").ratio, 1, 0.03);

    run(f, "a", test_format(f, "--set recon.subsets=%g", even_subsets));
    assert_at_most(compare_tissue(f, "mlem.nii").ratio, 0.95);
}

/* A frame is noisy by 2 %. With subsets that only the middle planes bear, the mean is 0.96. */
static void automatic_subsets_keep_the_end_planes_of_short_frames(void **state)
{
    struct fixture *f = *state;
    double sum = 0, count = 0;

    test_write_text(
        f, "simulate.cfg",
        "scanner = { rings = 8; crystals_per_ring = 96; radius_mm = 230;\n"
        "            ring_pitch_mm = 12; sinogram = { tangential_bins = 59; }; };\n"
        "image = { size = (44, 44, 15); voxel_mm = (8, 8, 6); };\n"
        "simulate = { folder = \"scan\"; phantom = \"cylinder\"; counts = 3e5; seed = 2;\n"
        "             randoms_fraction = 0.2; format = \"events\"; };\n");
    test_succeed(f, "simulate simulate.cfg");
    run(f, "a", "--set frames.durations_s=12x5 --set metrics.reference= --set recon.iterations=2");

    const struct volume image = test_volume(f, "a.nii");
    const struct volume regions = test_volume(f, "scan/regions.nii.gz");
    for (int64_t i = 0; i < volume_voxels(&image) * image.frames; i++)
        if (regions.values[i % volume_voxels(&image)] == 1) {
            sum += image.values[i];
            count++;
        }
    assert_near(sum / count / 5300, 1, 0.02);
}

static void svrg_converges_within_a_percent_of_the_optimum(void **state)
{
    struct fixture *f = *state;
    const struct {
        int contrast;
        const char *prior;
    } cases[] = {{1000, "potential=rdp; beta=1e-5"}, {4, "potential=rdp; beta=10"}};

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const char *svrg =
            test_format(f, "--set recon.algorithm=svrg --set 'prior={%s}'", cases[n].prior);

        simulate(f, cases[n].contrast, "--set simulate.counts=1e6");
        assert_no_diagnostic(run(f, "a", svrg), "not-converged");
        run(f, "optimum",
            test_format(f, "%s --set recon.iterations=250 --set recon.tolerance=0", svrg));
        assert_at_most(compare_tissue(f, "optimum.nii").distance, 0.01);
    }
}

static double total_with_kappa(struct fixture *f, const char *kappa)
{
    const struct rod all = {.radius_mm = INFINITY, .length_mm = INFINITY};

    run(f, "a",
        test_format(f,
                    "--set recon.algorithm=svrg --set recon.iterations=30 "
                    "--set 'prior={potential=quadratic; beta=0.003; kappa=%s}'",
                    kappa));

    const struct volume image = test_volume(f, "a.nii"), truth = test_volume(f, "source.nii");
    return test_rod_mean(&image, 0, all) / test_rod_mean(&truth, 0, all);
}

static void automatic_kappa_keeps_a_small_source(void **state)
{
    struct fixture *f = *state;

    simulate(f, 1, "--set simulate.counts=1e3");

    const struct volume source = test_volume(f, "scan/truth.nii.gz");
    for (int64_t i = 0; i < volume_voxels(&source); i++)
        source.values[i] = i % 32 / 2 == 8 && i / 32 % 32 == 15 ? 1e5f : 0;
    test_write_volume(f, "source.nii", &source);
    simulate(f, 1,
             "--set simulate.counts=1e5 --set simulate.phantom=source.nii "
             "--set simulate.curves=");
    assert_near(total_with_kappa(f, "auto"), 1, 0.05);
    assert_at_most(total_with_kappa(f, "hessian"), 0.8);
}

static void osl_holds_a_strength_of_1_with_few_counts(void **state)
{
    struct fixture *f = *state;
    const char *osl = "--set recon.algorithm=osl --set 'prior={potential=quadratic; strength=1}' "
                      "--set image.support=grid";

    simulate(f, 4, "--set simulate.counts=1e4");
    run(f, "optimum", test_format(f, "%s --set recon.algorithm=svrg --set recon.iterations=", osl));
    assert_no_diagnostic(run(f, "a", osl), "osl-clamped");
    assert_near(compare_tissue(f, "optimum.nii").ratio, 1, 0.03);
    assert_at_most(compare_tissue(f, "optimum.nii").distance, 0.1);

    assert_diagnostic(run(f, "a", test_format(f, "%s --set recon.damping=false", osl)),
                      "osl-clamped");
    assert_at_most(0.5, compare_tissue(f, "optimum.nii").distance);
}

BACKEND_SUITE(TEST(automatic_subsets_keep_the_tissue_beside_a_hot_organ),
              TEST(automatic_subsets_keep_the_end_planes_of_short_frames),
              TEST(svrg_converges_within_a_percent_of_the_optimum),
              TEST(automatic_kappa_keeps_a_small_source),
              TEST(osl_holds_a_strength_of_1_with_few_counts))
