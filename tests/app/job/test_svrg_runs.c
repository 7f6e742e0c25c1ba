/* SVRG through the program. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#include <stdlib.h>
#include <string.h>

static const char *const svrg =
    "run a.cfg --force --set recon.algorithm=svrg --set prior.beta=1e-4";

static const char *run(struct fixture *f, const char *options)
{
    return test_succeed(f, test_format(f, "%s %s", svrg, options));
}

static double difference(struct fixture *f, const char *first, const char *second)
{
    const struct volume a = test_volume(f, first), b = test_volume(f, second);

    return test_relative_l2(a.values, b.values, volume_voxels(&a));
}

static void it_stops_at_the_tolerance_or_says_that_it_did_not(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.randoms_fraction=0.2");
    assert_contains(run(f, "--set recon.iterations=200"), "SVRG converged after");

    const double passes = test_sidecar_number(f, "out/b.json", "Iterations");
    assert_that(passes < 200 && test_sidecar_number(f, "out/b.json", "Change") < 1e-3);
    assert_contains(job_read(f, "out/b.csv"), "objective,change,time_s");
    assert_diagnostic(run(f, "--set recon.iterations=5"), "not-converged");

    run(f, "--set recon.iterations=200 --set recon.tolerance=1e-5");
    assert_that(test_sidecar_number(f, "out/b.json", "Iterations") > passes);
    run(f, "--set recon.iterations=200 --set recon.tolerance=1e-5 --set recon.seed=2 "
           "--set output.image=other.nii");
    assert_that(difference(f, "other.nii", "out/b.nii") > 0);
    assert_at_most(difference(f, "other.nii", "out/b.nii"), 1e-3);
}

static void a_sweep_over_iterations_keeps_the_bits(void **state)
{
    struct fixture *f = *state;
    const char *const cases[] = {"--set simulate.randoms_fraction=0.2",
                                 "--set simulate.format=events"};

    for (int n = 0; n < COUNT_OF(cases); n++) {
        job_write_study(f, cases[n]);
        run(f, "--set recon.iterations=9 --set output.image=whole.nii");
        test_write_text(
            f, "sweep.cfg",
            "extends = \"a.cfg\"; recon = { algorithm = \"svrg\"; }; prior = { beta = 1e-4; };\n"
            "sweep = ({ key = \"recon.iterations\"; values = (1, 2, 5, 9); });\n"
            "output = { image = \"swept/c.nii\"; };\n");
        test_succeed(f, "run sweep.cfg --force");
        job_assert_same_image(f, "swept/c_iterations-9.nii", "whole.nii");
    }
}

static void a_start_in_other_units_is_replaced(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "");
    run(f, "--set output.image=plain.nii");
    assert_diagnostic(run(f, "--set image.initial=scan/regions.nii.gz"), "initial-scale");
    job_assert_same_image(f, "out/b.nii", "plain.nii");
    run(f, "--set image.initial=scan/truth.nii.gz");
    assert_that(difference(f, "out/b.nii", "plain.nii") > 0.01);
}

static void the_predicted_memory_is_enough(void **state)
{
    struct fixture *f = *state;
    const char *const formats[] = {"", "--set simulate.format=events"};
    const char *options = "--set recon.subsets=8 --set data.holdout.fraction=0.2";

    for (int n = 0; n < COUNT_OF(formats); n++) {
        job_write_study(f, formats[n]);
        run(f, test_format(f, "%s --set output.image=whole.nii", options));

        const struct program_result dry =
            test_program(f, "%s %s --dry-run --device %s", svrg, options, f->device);
        const char *usual = strstr(dry.out, "memory: "), *least = strstr(dry.out, "at least ");
        assert_that(usual && least);
        assert_near(strtod(usual + strlen("memory: "), NULL) /
                        test_sidecar_number(f, "whole.json", "PeakMemoryMB"),
                    1, 0.2);
        /* The figure is rounded to 0.1 MB. */
        run(f, test_format(f, "%s --set recon.memory_limit_mb=%g", options,
                           strtod(least + strlen("at least "), NULL) + 0.1));
        job_assert_same_image(f, "out/b.nii", "whole.nii");
    }
}

static void *copy_from_stir(struct fixture *f, const char *name, const char *as, size_t *size)
{
    const char *path =
        test_data_path(f, test_format(f, "stir-reference/synthetic/span3-mash2/%s", name));
    char *bytes = test_read_file(f, path, size);

    test_write_file(f, as, bytes, *size);
    return bytes;
}

/* OSL with one subset, which matches STIR's, leaves the MAP image as it is. */
static void the_template_runs_a_petric_folder(void **state)
{
    struct fixture *f = *state;
    static const char *const files[][2] = {{"prompts.hs", "prompts.hs"},
                                           {"prompts.s", "prompts.s"},
                                           {"additive.hs", "additive_term.hs"},
                                           {"additive.s", "additive.s"},
                                           {"kappa.hv", "kappa.hv"},
                                           {"kappa.v", "kappa.v"},
                                           {"osem.hv", "OSEM_image.hv"},
                                           {"osem.v", "osem.v"},
                                           {"norm.hs", "mult_factors.hs"}};
    const char *osl = "run petric.cfg --force --set prior.beta=0.67 --set recon.algorithm=osl "
                      "--set recon.subsets=1 --set recon.iterations=1 --set output.image=osl.nii";
    size_t size = 0;
    float maximum = 0;

    for (int n = 0; n < COUNT_OF(files); n++)
        copy_from_stir(f, files[n][0], files[n][1], &size);

    float *factors = copy_from_stir(f, "norm.s", "norm.s", &size);
    for (size_t i = 0; i < size / sizeof *factors; i++)
        factors[i] = 1 / factors[i];
    test_write_file(f, "norm.s", factors, size);
    test_write_text(f, "petric.cfg", test_program(f, "init petric").out);

    const struct volume start = test_volume(f, "OSEM_image.hv");
    for (int64_t i = 0; i < volume_voxels(&start); i++)
        maximum = fmaxf(maximum, start.values[i]);
    test_succeed(f, "run petric.cfg --set recon.iterations=3");
    assert_near(test_sidecar_number(f, "out/petric.json", "Epsilon") / maximum, 1e-3, 1e-9);
    assert_contains(test_succeed(f, "run out/petric.cfg"), "up to date");

    assert_contains(test_succeed(f, "run petric.cfg --force --set prior.beta=0.67"), "converged");
    const char *epsilon = test_format(f, "--set prior.epsilon=%g", 1e-3 * maximum);
    test_succeed(f, test_format(f, "%s %s --set image.initial=out/petric.nii", osl, epsilon));
    assert_at_most(difference(f, "osl.nii", "out/petric.nii"), 1e-4);
    test_succeed(f, osl);
    assert_at_most(0.01, difference(f, "osl.nii", "out/petric.nii"));
}

BACKEND_SUITE(TEST(it_stops_at_the_tolerance_or_says_that_it_did_not),
              TEST(a_sweep_over_iterations_keeps_the_bits),
              TEST(a_start_in_other_units_is_replaced), TEST(the_predicted_memory_is_enough),
              TEST(the_template_runs_a_petric_folder))
