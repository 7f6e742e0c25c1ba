/* Files that read well but hold something other than their setting asks for. */
#include "app/files/file.h"
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#include <string.h>

static void refuse(struct fixture *f, const char *setting, const char *cause)
{
    test_refuse(f, test_format(f, "run a.cfg --set %s", setting), cause);
    assert_false(file_exists(test_scratch_path(f, "out")));
}

static const char *doubt(struct fixture *f, const char *setting, const char *id)
{
    return test_doubt(f, test_format(f, "run a.cfg --force --set %s", setting), id);
}

static double total_activity(struct fixture *f)
{
    const struct volume image = test_volume(f, "out/b.nii");
    double sum = 0;

    for (int64_t i = 0; i < volume_voxels(&image); i++)
        sum += image.values[i];
    return sum;
}

static void maps_in_other_units_are_named(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_write_map(f, "per_mm.nii", 0.1, 0, 1);
    test_write_map(f, "hu.nii", 1000 / 0.096, -1000, 1);
    test_write_map(f, "raw.nii", 1000 / 0.096, 24, 1);
    test_write_map(f, "mask.nii", 1 / 0.096, 0, 1);
    test_write_map(f, "empty.nii", 0, 0, 1);
    test_write_map(f, "cm.nii", 1, 0, 0.1);

    refuse(f, "data.mu_map=per_mm.nii", "seem to be in 1/mm");
    struct volume implant = test_volume(f, "per_mm.nii");
    for (int i = 0; i < 40; i++)
        implant.values[volume_voxels(&implant) / 2 + i] = 0.1f;
    test_write_volume(f, "implant.nii", &implant);
    refuse(f, "data.mu_map=hu.nii", "give a CT in HU as data.ct");
    refuse(f, "data.mu_map= --set data.ct=per_mm.nii", "ct.water_per_mm");
    refuse(f, "data.mu_map= --set data.ct=raw.nii", "rescale intercept");
    refuse(f, "data.mu_map= --set data.ct=hu.nii --set data.ct_kvp=70 --dry-run", "80 to 140");
    refuse(f, "image.initial=empty.nii", "image.like");
    test_refuse(f,
                "simulate simulate.cfg --force --set simulate.phantom=scan/truth.nii.gz --set "
                "simulate.mu_map=per_mm.nii --set simulate.folder=other",
                "1/mm");

    doubt(f, "data.mu_map=scan/mu.nii.gz,per_mm.nii", "map-faint");
    doubt(f, "data.mu_map=implant.nii --set data.mu_map_ends=air", "map-foam");
    doubt(f, "data.mu_map=mask.nii --dry-run", "map-dense");
    test_write_map(f, "spect.nii", 1.6, 0, 1);
    doubt(f, "data.mu_map=spect.nii --dry-run", "map-dense");
    doubt(f, "data.mu_map=empty.nii", "map-empty");
    test_write_map(f, "pad.nii", 0.03, 0, 1);
    assert_null(
        strstr(test_run_with(f, "data.mu_map=scan/mu.nii.gz,pad.nii,empty.nii"), "warning"));
    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=cm.nii", "data.mu_map_ends");
    doubt(f, "data.mu_map=cm.nii --set data.mu_map_ends=air", "activity-outside-map");
    test_refuse(f, "run a.cfg --dry-run --set data.ct=hu.nii", "count twice");
    assert_null(strstr(test_run_with(f, "data.mu_map= --set data.ct=hu.nii"), "warning"));
}

static void sinograms_of_another_kind_are_named(void **state)
{
    struct fixture *f = *state;
    size_t size = 0;

    test_simulate_tiny(f, "");
    float *factors = (float *)test_read_file(f, test_scratch_path(f, "scan/randoms.s"), &size);
    for (size_t i = 0; i < size / sizeof *factors; i++)
        factors[i] = i % 2 ? 1 : 0.2f;
    test_write_file(f, "scan/randoms.s", factors, size);
    refuse(f, "data.mu_map= --set data.acf=scan/randoms.hs", "as data.multiplicative");

    test_shell(f,
               "sed s/LITTLEENDIAN/BIGENDIAN/ scan/prompts.hs >scan/swapped.hs; touch a.npz a.dcm");
    refuse(f, "data.prompts=scan/swapped.hs", "byte order");
    refuse(f, "data.normalisation=scan/swapped.hs", "byte order");
    refuse(f, "data.prompts=scan/truth.nii.gz", "this is a volume");
    refuse(f, "data.prompts=scan/prompts.s", "name its header");
    refuse(f, "data.prompts=a.npz", "numpy.save");
    refuse(f, "data.prompts=a.dcm", "DICOM");

    for (size_t i = 0; i < size / sizeof *factors; i++)
        factors[i] = 100;
    test_write_file(f, "scan/randoms.s", factors, size);
    doubt(f, "recon.iterations=1", "background-too-large");
    doubt(f, "data.randoms= --set data.background=scan/prompts.hs", "background-is-prompts");
    test_shell(f, "cat scan/prompts.s scan/prompts.s >long.s; mv long.s scan/prompts.s");
    doubt(f, "data.randoms=", "data-doubled");
}

static void a_background_may_dip_below_zero_but_not_swing(void **state)
{
    struct fixture *f = *state;
    size_t size = 0;

    test_simulate_tiny(f, "");
    float *randoms = (float *)test_read_file(f, test_scratch_path(f, "scan/randoms.s"), &size);
    for (size_t i = 0; i < size / sizeof *randoms; i += 100)
        randoms[i] *= -0.1f;
    test_write_file(f, "scan/randoms.s", randoms, size);
    assert_null(strstr(test_run_with(f, "recon.iterations=1"), "warning"));
    for (size_t i = 0; i < size / sizeof *randoms; i++)
        randoms[i] *= i % 2 ? 3 : -1;
    test_write_file(f, "scan/randoms.s", randoms, size);
    doubt(f, "recon.iterations=1", "negative-values");
}

static void randoms_that_are_missing_or_misnamed_are_refused(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set simulate.randoms_fraction=0.5");
    doubt(f, "data.randoms= --set corrections.randoms=auto", "counts-unexplained");
    test_run_with(f, "data.randoms= --set corrections.randoms=none");
    test_refuse(f, "run a.cfg --set data.scatter=scan/randoms.hs", "data.randoms already");

    /* Those of a whole line, given as those of a TOF bin. */
    test_simulate_tiny(f,
                       "--force --set simulate.randoms_fraction=0.5 --set simulate.format=events");
    doubt(f, "data.randoms= --set data.background=scan/randoms.npy", "background-too-large");
}

static void any_volume_that_counts_from_its_first_voxel_is_refused(void **state)
{
    struct fixture *f = *state;
    const char *const uses[] = {"metrics.regions=%s",
                                "image.size= --set image.voxel_mm= --set metrics.reference=%s",
                                "recon.algorithm=osl --set prior.potential=rdp --set "
                                "prior.strength=1 --set prior.bowsher.image=%s"};

    test_simulate_tiny(f, "");

    struct volume labels = test_volume(f, "scan/regions.nii.gz");
    labels.affine[2][3] = 0;
    test_write_volume(f, "half.nii", &labels);
    for (int n = 0; n < COUNT_OF(uses); n++)
        doubt(f, test_format(f, uses[n], "half.nii"), "volume-origin");
    assert_no_diagnostic(
        test_run_with(f, "'metrics.regions={file=\"half.nii\"; align=\"centre\";}'"),
        "volume-origin", "volume-overlap");

    test_write_map(f, "pad.nii", 0.03, 0, 1);
    struct volume pad = test_volume(f, "pad.nii");
    pad.affine[0][3] = pad.affine[1][3] = 0;
    test_write_volume(f, "pad.nii", &pad);
    doubt(f, "data.mu_map=scan/mu.nii.gz,pad.nii", "volume-origin");
}

static void a_correction_of_another_stretch_or_with_the_map_in_it_is_refused(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0 --set simulate.format=petlink");
    test_succeed(f, "run a.cfg --set frames.durations_s=20 --set output.image=part.nii --set "
                    "output.save.randoms=true --set output.save.acf=true");
    doubt(f, "corrections.randoms=auto --set data.randoms=part_randoms.hs --dry-run",
          "background-duration");
    test_run_with(f, "recon.iterations=3");

    const double right = total_activity(f);
    test_run_with(f, "corrections.randoms=auto --set data.randoms=part_randoms.hs --set "
                     "data.background_frames_s=20");
    assert_near(total_activity(f) / right, 1, 0.01);
    doubt(f, "data.normalisation=part_acf.hs --dry-run", "factors-attenuated");
    assert_no_diagnostic(test_run_with(f, "data.multiplicative=part_randoms.hs --dry-run"),
                         "factors-attenuated");

    test_simulate_tiny(f, "--force --set tof.bins=0");
    doubt(f, "data.randoms=part_randoms.hs --dry-run", "background-duration");
}

/* Rows of events.npy have four 32-bit columns, after a header of 128 bytes. */
static void events_that_were_reversed_are_refused(void **state)
{
    struct fixture *f = *state;
    size_t size = 0;

    test_simulate_tiny(
        f, "--set simulate.format=events --set simulate.phantom=nema --set image.size=41,39,7 "
           "--set simulate.randoms_fraction=0 --set tof.fwhm_ps=200 --set tof.bin_ps=100 --set "
           "tof.bins=27 --set simulate.curves='({regions=8; times_s=(0); bq_per_ml=(2e5);})'");
    test_succeed(f, "run a.cfg --dry-run");

    char *bytes = (char *)test_read_file(f, test_scratch_path(f, "scan/events.npy"), &size);
    int32_t(*rows)[4] = (int32_t(*)[4])(bytes + 128);
    const size_t count = (size - 128) / sizeof *rows;
    for (size_t n = 0; n < count; n++)
        rows[n][2] = -rows[n][2];
    test_write_file(f, "scan/events.npy", bytes, size);
    test_refuse(f, "run a.cfg --dry-run", "tof.reversed");

    /* The lists of two threads, one after the other, are one scan. */
    for (size_t n = 0; n < count; n++)
        rows[n][3] = 2 * rows[n][3] % 60000;
    test_write_file(f, "scan/events.npy", bytes, size);
    test_run_with(f, "tof.reversed=true --dry-run");
}

static void volumes_that_are_shorter_than_the_scanner_are_named(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_write_text(f, "a.cfg",
                    test_format(f, "%s image = { support = \"grid\"; };\n", job_read(f, "a.cfg")));
    /* The rings lie at z = -15 to 15 mm. Three planes of 5 mm reach to 10. */
    assert_diagnostic_says(test_run_with(f, "image.size=33,31,3"), "image-short", " 5 mm");
    assert_int_equal(test_shell(f, "mv out/b.nii short.nii").status, 0);
    assert_diagnostic_says(test_run_with(f, "image.initial=short.nii"), "initial-has-zeros",
                           " 4 planes");
    test_run_with(f, "image.size=33,31,13");
    assert_int_equal(test_shell(f, "mv out/b.nii long.nii").status, 0);
    assert_no_diagnostic(test_run_with(f, "image.size=33,31,13 --set image.initial=long.nii"),
                         "initial-has-zeros");
    assert_no_diagnostic(test_run_with(f, "image.size=33,31,5"), "image-short");
}

static void an_image_that_is_narrower_than_the_patient_is_named(void **state)
{
    struct fixture *f = *state;
    const char *const id = "image-narrow";
    const char *const narrow[] = {"image.size=17,31,7", "image.size=33,15,7 --set tof.bins=0",
                                  "image.fov_radius_mm=70 --set output.filter_fwhm_mm=8"};

    test_simulate_tiny(f, "");
    assert_no_diagnostic(test_run_with(f, "image.support=grid"), id);
    for (int n = 0; n < COUNT_OF(narrow); n++)
        assert_diagnostic(
            test_run_with(f, test_format(f, "%s --set image.support=grid", narrow[n])), id);
    /* This method reconstructs a part as it does the whole. */
    assert_no_diagnostic(test_run_with(f, "image.size=17,31,7 --set recon.algorithm=fbp"), id);
}

static void an_additive_term_must_say_whether_it_is_in_counts(void **state)
{
    struct fixture *f = *state;
    const char *additive =
        "data.randoms= --set data.additive=scan/randoms.hs --set data.spread_background=true";
    const char *stir = test_format(
        f, "%s --set projector.convention=stir --set corrections.calibration", additive);

    test_simulate_tiny(f, "");
    refuse(f, additive, "data.additive_units");
    test_run_with(f, "data.mu_map=");
    const struct volume unattenuated = test_volume(f, "out/b.nii");
    test_run_with(
        f, test_format(f, "%s --set data.mu_map= --set data.additive_units=counts", additive));
    assert_at_most(test_relative_l2(test_volume(f, "out/b.nii").values, unattenuated.values,
                                    volume_voxels(&unattenuated)),
                   1e-4);

    test_run_with(f, test_format(f, "%s=1", stir));
    const struct volume plain = test_volume(f, "out/b.nii");

    /* With the start in the same units, a calibration must only scale the image. */
    struct volume twos = test_volume(f, "out/b.nii");
    for (int64_t i = 0; i < volume_voxels(&twos); i++)
        twos.values[i] = 2;
    test_write_volume(f, "twos.nii", &twos);
    test_run_with(f, test_format(f, "%s=2 --set image.initial=twos.nii", stir));
    const struct volume doubled = test_volume(f, "out/b.nii");
    for (int64_t i = 0; i < volume_voxels(&plain); i++)
        plain.values[i] *= 2;
    assert_at_most(test_relative_l2(doubled.values, plain.values, volume_voxels(&plain)), 1e-5);
}

static void a_volume_without_its_affine_is_named(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");

    struct volume labels = test_volume(f, "scan/regions.nii.gz");
    for (int n = 0; n < 12; n++)
        labels.affine[n / 4][n % 4] = n / 4 == n % 4;
    test_write_volume(f, "bare.nii", &labels);
    doubt(f, "metrics.regions=bare.nii", "volume-affine");
    assert_no_diagnostic(test_run_with(f, "metrics.regions=scan/regions.nii.gz"), "volume-affine",
                         "volume-overlap");
}

static void times_of_flight_in_other_units_are_named(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    refuse(f, "tof.fwhm_ps=5e-10", "tof.fwhm_ps: a timing resolution of 5e-10 ps");
    refuse(f, "tof.bin_ps=3e-10", "tof.bin_ps: a timing resolution of 500 ps");
    assert_diagnostic_says(doubt(f, "tof.fwhm_ps=0.5", "tof-fwhm-unit"), "tof-fwhm-unit",
                           " tof.fwhm_ps", " 0.5");
    assert_diagnostic_says(doubt(f, "tof.bin_ps=0.3 --dry-run", "tof-bin-unit"), "tof-bin-unit",
                           " 0.4 mm");
    assert_no_diagnostic(test_run_with(f, "tof.fwhm_ps=10 --set tof.bin_ps=100 --dry-run"),
                         "tof-fwhm-unit", "tof-bin-unit");
}

static void a_time_of_flight_is_traced_to_its_source(void **state)
{
    struct fixture *f = *state;
    const char *const unset = "tof= --set scanner.tof.fwhm_ps";

    test_simulate_tiny(f, "");
    assert_null(strstr(test_run_with(f, test_format(f, "%s=500", unset)), "warning"));
    assert_diagnostic_says(test_run_with(f, test_format(f, "%s=250", unset)), "tof-from-header",
                           "prompts.hs", " 500");
    assert_null(
        strstr(test_run_with(f, "scanner.tof.fwhm_ps=250 --set tof.fwhm_ps=250"), "warning"));
    test_shell(f, "sed -i '/timing resolution/s/:=.*/:= 0.5/I' scan/prompts.hs");
    assert_diagnostic_says(doubt(f, "tof= --dry-run", "tof-fwhm-unit"), "tof-fwhm-unit",
                           "prompts.hs", " 0.5");

    test_simulate_tiny(f, "--force --set simulate.format=events");
    doubt(f, "tof.bin_ps=45 --dry-run", "tof-bin-unit");
    assert_no_diagnostic(test_run_with(f, "tof.bin_ps=50 --dry-run"), "tof-bin-unit");
    assert_diagnostic_says(doubt(f, test_format(f, "%s=0.5 --dry-run", unset), "tof-fwhm-unit"),
                           "tof-fwhm-unit", "scanner.tof.fwhm_ps", " 0.5");
}

static void a_penalty_that_costs_activity_is_named_with_its_share(void **state)
{
    struct fixture *f = *state;
    const char *const penalised = "recon.algorithm=svrg --set recon.iterations=60 "
                                  "--set prior.potential=quadratic --set prior.kappa=auto "
                                  "--set prior.beta",
                      *const id = "penalty-lowers-activity";

    test_simulate_tiny(f, "");
    assert_no_diagnostic(test_run_with(f, test_format(f, "%s=1e-4", penalised)), id);

    const double whole = total_activity(f);
    const char *messages = test_run_with(f, test_format(f, "%s=0.3", penalised));
    /* The warning counts events, and the sensitivity varies over the voxels. */
    assert_near(diagnostic_number(messages, id), 100 * (1 - total_activity(f) / whole), 3);
}

static void odd_paths_and_line_ends_change_no_bit(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_succeed(f, "run a.cfg --set output.image=clean.nii");
    assert_int_equal(test_shell(f, "set -e; mkdir 'Étude n°1'; mv scan a.cfg 'Étude n°1'; cd É*\n"
                                   "sed -i '/name of data/!s/.*/\\U&/' scan/*.hs\n"
                                   "sed -i 's/osem/OSEM/; s/$/\\r/; 1s/^/\\xef\\xbb\\xbf/' a.cfg "
                                   "scan/*.cfg scan/*.hs\n"
                                   "truncate -s -2 a.cfg scan/*.cfg scan/*.hs")
                         .status,
                     0);
    test_succeed(f, "run 'Étude n°1/a.cfg'");
    assert_int_equal(test_shell(f, "cmp clean.nii É*/out/b.nii").status, 0);
    assert_contains(test_succeed(f, "run É*/out/b.cfg"), "skipped");
}

SUITE(TEST(maps_in_other_units_are_named), TEST(sinograms_of_another_kind_are_named),
      TEST(a_background_may_dip_below_zero_but_not_swing),
      TEST(randoms_that_are_missing_or_misnamed_are_refused),
      TEST(any_volume_that_counts_from_its_first_voxel_is_refused),
      TEST(a_correction_of_another_stretch_or_with_the_map_in_it_is_refused),
      TEST(events_that_were_reversed_are_refused),
      TEST(volumes_that_are_shorter_than_the_scanner_are_named),
      TEST(an_image_that_is_narrower_than_the_patient_is_named),
      TEST(an_additive_term_must_say_whether_it_is_in_counts),
      TEST(a_volume_without_its_affine_is_named), TEST(times_of_flight_in_other_units_are_named),
      TEST(a_time_of_flight_is_traced_to_its_source),
      TEST(a_penalty_that_costs_activity_is_named_with_its_share),
      TEST(odd_paths_and_line_ends_change_no_bit))
