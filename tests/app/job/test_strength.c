/* prior.strength, and the units in which a prior acts. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

static const char *run(struct fixture *f, const char *name, const char *options)
{
    return test_succeed(
        f, test_format(f, "run study.cfg --force --set output.image=%s.nii %s", name, options));
}

/* Between a.nii times `factor` and b.nii. */
static double difference(struct fixture *f, double factor)
{
    const struct volume a = test_volume(f, "a.nii"), b = test_volume(f, "b.nii");
    const int64_t count = volume_voxels(&a) * a.frames;

    for (int64_t i = 0; i < count; i++)
        a.values[i] *= (float)factor;
    return test_relative_l2(a.values, b.values, count);
}

/* As study.cfg, because a.cfg is to be the record of a.nii. */
static void write_study(struct fixture *f, const char *options)
{
    job_write_study(f, test_format(f, "--set simulate.randoms_fraction=0.2 %s", options));
    test_write_text(f, "study.cfg", job_read(f, "a.cfg"));
    assert_int_equal(test_shell(f, "rm a.cfg").status, 0);
}

static void a_strength_gives_one_image_in_any_units(void **state)
{
    struct fixture *f = *state;
    const char *const priors[] = {
        "potential=rdp", "potential=quadratic; kappa=auto", "potential=logcosh",
        "potential=huber; kappa=auto; bowsher={image=\"scan/truth.nii.gz\";}"};

    write_study(f, "");
    for (int n = 0; n < COUNT_OF(priors); n++) {
        const char *options =
            test_format(f, "--set recon.algorithm=%s --set 'prior={strength=2; %s}'",
                        n % 2 ? "svrg" : "osl", priors[n]);

        run(f, "a", test_format(f, "%s --set corrections.calibration=1", options));
        run(f, "b", test_format(f, "%s --set corrections.calibration=1e4", options));
        assert_at_most(difference(f, 1e4), 1e-3);
        run(f, "b",
            test_format(f, "%s --set corrections.calibration=1 --set prior.strength=0", options));
        assert_that(difference(f, 1) > 0.05);
    }
}

static void its_beta_is_told_and_gives_the_same_image(void **state)
{
    struct fixture *f = *state;

    write_study(f, "");

    const char *messages = run(f, "a", "--set prior.potential=huber --set prior.strength=1");
    const double beta = test_sidecar_number(f, "a.json", "Beta");
    const double delta = test_sidecar_number(f, "a.json", "Delta");
    assert_contains(messages, test_format(f, "beta = %.7g;", beta));
    assert_contains(job_read(f, "a.cfg"),
                    test_format(f, "# beta = %.7g; delta = %.7g;", beta, delta));
    assert_at_most(fabs(delta / (0.2 * 5300) - 1), 0.25);
    assert_contains(test_sidecar_field(f, "a.json", "ReconMethodName"), "huber");
    assert_contains(test_sidecar_field(f, "a.json", "ReconMethodParameterLabels"),
                    "\"beta\",\"strength\",\"delta\"");

    test_succeed(f, "run a.cfg --set output.image=b.nii");
    job_assert_same_image(f, "a.nii", "b.nii");
    assert_contains(test_succeed(f, "run a.cfg"), "skipped");
    test_succeed(f, test_format(f,
                                "run a.cfg --force --set output.image=b.nii --set prior.beta=%.9g "
                                "--set prior.delta=%.9g",
                                beta, delta));
    assert_at_most(difference(f, 1), 1e-5);

    test_write_text(f, "both.cfg", "extends = \"study.cfg\"; prior = { beta = 1; strength = 1; };");
    test_refuse(f, "run both.cfg", "remove one");
}

static void suv_only_scales_the_image(void **state)
{
    struct fixture *f = *state;
    const char *options =
        "--set recon.algorithm=svrg --set prior.potential=huber --set prior.beta=1e-7 "
        "--set prior.delta=500 --set image.initial=scan/truth.nii.gz";

    write_study(f, "--set study.isotope=F-18 --set study.injected_mbq=200 --set study.weight_kg=70 "
                   "--set study.injection_start_s=-3600");
    run(f, "a", options);
    assert_no_diagnostic(run(f, "b", test_format(f, "%s --set output.suv=true", options)),
                         "initial-scale");
    assert_at_most(difference(f, test_sidecar_value(f, "b.json", "SUVPerBqPerML")), 1e-6);
}

SUITE(TEST(a_strength_gives_one_image_in_any_units),
      TEST(its_beta_is_told_and_gives_the_same_image), TEST(suv_only_scales_the_image))
