/* Counts that the scatter and the randoms do not explain. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

static void randoms_that_would_spoil_the_scatter_are_named(void **state)
{
    struct fixture *f = *state;
    const char *const scan = "--force --set simulate.scatter=true --set tof.bins=0 "
                             "--set simulate.randoms_fraction=0.15 --set study.isotope=O-15 "
                             "--set scanner.energy_resolution=0.11 "
                             "--set scanner.energy_window_kev=450,650 --set simulate.format";

    test_simulate_tiny(f, test_format(f, "%s=petlink", scan));
    assert_no_diagnostic(test_run_with(f, "corrections.randoms=delayeds"), "tails-too-full",
                         "tails-too-empty", "tails-too-narrow");

    const char *messages = test_run_with(f, "corrections.randoms=none");
    assert_diagnostic(messages, "randoms-uncorrected");
    assert_diagnostic(messages, "tails-too-full");

    /* Randoms in counts a second leave as much unexplained, and nobody has waived them. */
    test_simulate_tiny(f, test_format(f, "%s=sinogram", scan));
    test_shell(f, "sed -i 's/^!END OF/image scaling factor[1] := 0.0017\\n&/' scan/randoms.hs");
    test_refuse(f, "run a.cfg --force", "\"tails-too-full\"");
}

static void data_without_scatter_are_named(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(
        f, "--set tof.bins=0 --set simulate.counts=1e8 --set simulate.randoms_fraction=0 "
           "--set scanner.energy_resolution=0.11 --set scanner.energy_window_kev=450,650");
    assert_diagnostic(test_run_with(f, "corrections.scatter=sss"), "tails-too-empty");
}

static void a_body_that_leaves_no_tails_is_named(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0 --set simulate.scatter=true "
                          "--set scanner.energy_resolution=0.11 "
                          "--set scanner.energy_window_kev=300,650");
    assert_no_diagnostic(test_run_with(f, "corrections.scatter=sss"), "tails-too-narrow");
    test_write_map(f, "wide.nii", 1, 0, 1.8);
    test_doubt(f, "run a.cfg --force --set data.mu_map=wide.nii --set corrections.scatter=sss",
               "tails-too-narrow");
    assert_no_diagnostic(test_run_with(f, "data.mu_map=wide.nii"), "tails-too-narrow");
}

SUITE(TEST(randoms_that_would_spoil_the_scatter_are_named), TEST(data_without_scatter_are_named),
      TEST(a_body_that_leaves_no_tails_is_named))
