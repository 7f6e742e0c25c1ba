/* What the BIDS sidecar says, and what it must not. */
#include "app/files/file.h"
#include "tests/support/diagnostics.h"
#include "tests/support/photon_scan.h"

#include <string.h>

#define STEM "set/sub-01/ses-a/pet/sub-01_ses-a_pet"

static void scan_patient(struct fixture *f)
{
    const struct photon_scan scan = {
        .upper_bq_per_ml = 200,
        .half_life_s = INFINITY,
        .positrons = 1,
        .duration_s = 2,
        .randoms_per_s = 1000,
        .header = {.isotope = "C-11", .has_scan_clock = true, .scan_clock_s = 30},
    };

    photon_scan_write(f, "scan", &scan);
    photon_scan_write_site(f);
    test_write_text(
        f, "scan.l.hdr",
        test_format(f,
                    "!INTERFILE :=\npatient name := SURNAME^GIVEN\n"
                    "patient ID := ID-90817\n%%study date (yyyy:mm:dd) := 1987:06:05%s",
                    strchr(test_read_file(f, test_scratch_path(f, "scan.l.hdr"), NULL), '\n')));
    test_write_text(f, "a.cfg",
                    "extends = \"site.cfg\";\n"
                    "data = { prompts = \"scan.l.hdr\"; };\n"
                    "frames = { durations_s = (0.5, 1.5); };\n"
                    "corrections = { randoms = \"delayeds\"; };\n"
                    "output = { image = \"" STEM ".nii\"; };\n");
}

static void a_warning_names_the_settings_that_complete_it(void **state)
{
    struct fixture *f = *state;
    static const char *const missing[][3] = {
        {"Manufacturer", "scanner.manufacturer", "Maker"},
        {"ManufacturersModelName", "scanner.model", "Model"},
        {"TracerName", "study.tracer", "'a \"quoted\" name'"},
        {"InjectedRadioactivity", "study.injected_mbq", "300"},
        {"ModeOfAdministration", "study.administration", "bolus-infusion"},
        {"InjectionStart", "study.injection_start_s", "0"},
    };
    /* With those, the fields that BIDS 1.10 requires of PET. */
    static const char *const known[][2] = {
        {"Units", "\"arbitrary\""},
        {"TracerRadionuclide", "\"C11\""},
        {"InjectedRadioactivityUnits", "\"MBq\""},
        {"InjectedMass", "\"n/a\""},
        {"InjectedMassUnits", "\"n/a\""},
        {"SpecificRadioactivity", "\"n/a\""},
        {"SpecificRadioactivityUnits", "\"n/a\""},
        {"InfusionStart", "0.0"},
        {"InfusionSpeedUnits", "\"mL/s\""},
        {"TimeZero", "\"23:59:30\""},
        {"ScanStart", "60.0"},
        {"FrameTimesStart", "[60.0,60.5]"},
        {"FrameDuration", "[0.5,1.5]"},
        {"AcquisitionMode", "\"list mode\""},
        {"ImageDecayCorrected", "true"},
        {"ImageDecayCorrectionTime", "0.0"},
        {"ReconMethodName", "\"OSEM\""},
        {"ReconMethodParameterLabels", "[\"iterations\",\"subsets\"]"},
        {"ReconMethodParameterUnits", "[\"none\",\"none\"]"},
        {"ReconMethodParameterValues", "[4,4]"},
        {"ReconFilterType", "\"none\""},
        {"ReconFilterSize", "0.0"},
        {"AttenuationCorrection", "\"attenuation map\""},
    };
    const char *options = "--set study.scan_start_s=60";

    scan_patient(f);

    const char *messages = test_succeed(f, "run a.cfg");
    assert_diagnostic_says(messages, "bids-incomplete", "warning: ");
    for (int n = 0; n < COUNT_OF(missing); n++) {
        assert_diagnostic_says(messages, "bids-incomplete",
                               test_format(f, "%s (%s)", missing[n][0], missing[n][1]));
        assert_string_equal(test_sidecar_field(f, STEM ".json", missing[n][0]), "");
        options = test_format(f, "%s --set %s=%s", options, missing[n][1], missing[n][2]);
    }
    assert_diagnostic_says(test_succeed(f, test_format(f, "run a.cfg --force %s", options)),
                           "bids-incomplete",
                           "InjectedVolume (study.injected_ml), InfusionRadioactivity");
    options = test_format(f,
                          "%s --set study.injected_ml=8 --set study.infusion.mbq=100 "
                          "--set study.infusion.start_s=0 --set study.infusion.ml_per_s=0.01",
                          options);
    assert_no_diagnostic(test_succeed(f, test_format(f, "run a.cfg --force %s", options)),
                         "bids-incomplete");
    for (int n = 0; n < COUNT_OF(missing); n++)
        assert_string_not_equal(test_sidecar_field(f, STEM ".json", missing[n][0]), "");
    for (int n = 0; n < COUNT_OF(known); n++)
        assert_string_equal(test_sidecar_field(f, STEM ".json", known[n][0]), known[n][1]);
}

static void no_file_identifies_the_patient(void **state)
{
    struct fixture *f = *state;
    const char *const suffixes[] = {".cfg", ".nii", ".json", ".csv", ".png", "_randoms_frame2.hs"};
    const char *const secrets[] = {"SURNAME", "ID-90817", "1987:", "1987-"};

    scan_patient(f);
    test_succeed(f, "run a.cfg --set output.save.randoms=true");
    for (int n = 0; n < COUNT_OF(suffixes); n++) {
        size_t size = 0;
        const char *folder = n == 0 ? "set/sourcedata/petrecon" : "set";
        const char *bytes = test_read_file(
            f, test_format(f, "%s/%s%s%s", f->folder, folder, strchr(STEM, '/'), suffixes[n]),
            &size);

        for (int k = 0; k < COUNT_OF(secrets); k++)
            assert_null(memmem(bytes, size, secrets[k], strlen(secrets[k])));
    }
}

static void a_data_set_is_completed_but_never_changed(void **state)
{
    struct fixture *f = *state;

    scan_patient(f);
    test_succeed(f, "run a.cfg");
    assert_string_equal(test_sidecar_field(f, "set/dataset_description.json", "DatasetType"),
                        "\"raw\"");
    assert_contains(test_shell(f, "cat set/.bidsignore").out, "\n*_sweep.csv\n");
    assert_contains(test_shell(f, "cat set/.bidsignore").out, "\n*_pet_*\n");
    test_write_text(f, "set/dataset_description.json", "{\"Name\": \"mine\"}");
    test_succeed(f, "run a.cfg --force");
    assert_string_equal(test_sidecar_field(f, "set/dataset_description.json", "Name"), "\"mine\"");
}

static void a_real_scan_lasts_as_long_as_its_time_tags(void **state)
{
    struct fixture *f = *state;

    test_succeed(f, test_format(f,
                                "run '%s' --set data.prompts='%s' --set data.normalisation='%s' "
                                "--set data.mode=sinogram --set data.view_mashing=21 "
                                "--set image.size=32,32,16 --set image.voxel_mm=10,10,16.25 "
                                "--set recon.iterations=1 --set output.image=a.nii",
                                test_source_path(f, "configs/mmr-brain.cfg"),
                                test_data_path(f, "mmr-listmode/small_listmode_file.l.hdr"),
                                test_data_path(f, "mmr-nema-norm-mumap/norm.n.hdr")));
    /* Its header claims 900 s. */
    assert_near(test_sidecar_value(f, "a.json", "FrameDuration"), 0.61, 0.005);
    assert_near(test_sidecar_number(f, "a.json", "Randoms") / 35320, 1, 0.01);
    assert_near(test_sidecar_value(f, "a.json", "InjectionStart"), -(53 * 60 + 35), 0);
    assert_string_equal(test_sidecar_field(f, "a.json", "Units"), "\"arbitrary\"");
}

SUITE(TEST(a_warning_names_the_settings_that_complete_it), TEST(no_file_identifies_the_patient),
      TEST(a_data_set_is_completed_but_never_changed),
      TEST(a_real_scan_lasts_as_long_as_its_time_tags))
