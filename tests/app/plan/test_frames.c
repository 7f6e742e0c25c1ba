/* From a dynamic list-mode scan to Bq/mL and SUV. */
#include "tests/support/diagnostics.h"
#include "tests/support/photon_scan.h"

static const double bq_per_ml = 3000;

/* An isotope that only the header knows: it halves in 4 s. The scan starts 4 s after injection. */
static void scan_rod(struct fixture *f, double share)
{
    const struct photon_scan scan = {
        .upper_bq_per_ml = share * bq_per_ml,
        .lower_bq_per_ml = share * bq_per_ml,
        .half_life_s = 4,
        .positrons = 0.8,
        .duration_s = 9,
        .randoms_per_s = share * 3e4,
        .header = {.isotope = "Xx-1",
                   .half_life_s = 4,
                   .branching_ratio = 0.8,
                   .injected_bq = 50e6,
                   .has_injection = true,
                   .injection_s = -4,
                   .duration_s = 900},
    };

    photon_scan_write(f, "scan", &scan);
    photon_scan_write_site(f);
    test_write_text(f, "uncalibrated.cfg",
                    "extends = \"site.cfg\";\n"
                    "data = { prompts = \"scan.l.hdr\"; };\n"
                    "frames = { durations_s = (2, 7); };\n"
                    "corrections = { randoms = \"delayeds\"; };\n");
    test_write_text(f, "a.cfg",
                    test_format(f,
                                "extends = \"uncalibrated.cfg\";\n"
                                "corrections = { calibration = %.9e; };\n",
                                photon_scan_calibration()));
}

static double rod_mean(struct fixture *f, int frame)
{
    const struct volume image = test_volume(f, "out/a.nii");

    return photon_scan_mean(&image, frame, -21, 21);
}

static void a_decaying_rod_among_randoms_keeps_its_activity(void **state)
{
    struct fixture *f = *state;
    const char *const modes[] = {"sinogram", "listmode"};

    scan_rod(f, 3);
    for (int n = 0; n < COUNT_OF(modes); n++) {
        test_succeed(f, test_format(f, "run a.cfg --force --set data.mode=%s", modes[n]));
        for (int frame = 0; frame < 2; frame++)
            assert_near(rod_mean(f, frame) / (3 * bq_per_ml), 1, 0.02);
    }
    assert_string_equal(test_sidecar_field(f, "out/a.json", "Units"), "\"Bq/mL\"");
    assert_string_equal(test_sidecar_field(f, "out/a.json", "FrameTimesStart"), "[0.0,2.0]");
    assert_string_equal(test_sidecar_field(f, "out/a.json", "FrameDuration"), "[2.0,7.0]");

    test_succeed(f, "run a.cfg --force --set corrections.randoms=none");
    assert_that(rod_mean(f, 1) > 1.05 * 3 * bq_per_ml);
}

static void each_factor_scales_the_frames_as_it_should(void **state)
{
    struct fixture *f = *state;
    const double undecayed[2] = {(1 - pow(0.5, 0.5)) / (0.5 * M_LN2),
                                 (pow(0.5, 0.5) - pow(0.5, 2.25)) / (1.75 * M_LN2)};
    /* 25 MBq are left of the dose at time zero. */
    const double suv = 80e3 / 25e6;
    const struct {
        const char *options, *units;
        double factors[2];
    } cases[] = {
        {"--set corrections.dead_time=1.25,1.1", "\"Bq/mL\"", {1.25, 1.1}},
        {"--set corrections.decay=false", "\"Bq/mL\"", {undecayed[0], undecayed[1]}},
        {"--set corrections.decay_time_s=-8", "\"Bq/mL\"", {4, 4}},
        {"--set study.scan_start_s=4", "\"Bq/mL\"", {2, 2}},
        {"--set output.suv=true --set study.weight_kg=80", "\"g/mL\"", {suv, suv}},
        {"--set output.suv=true --set study.weight_kg=80 --set corrections.decay_time_s=3",
         "\"g/mL\"",
         {suv, suv}},
    };

    scan_rod(f, 0.2);
    test_succeed(f, "run a.cfg");

    const double plain[2] = {rod_mean(f, 0), rod_mean(f, 1)};
    for (int n = 0; n < COUNT_OF(cases); n++) {
        test_succeed(f, test_format(f, "run a.cfg --force %s", cases[n].options));
        assert_string_equal(test_sidecar_field(f, "out/a.json", "Units"), cases[n].units);
        for (int frame = 0; frame < 2; frame++)
            assert_near(rod_mean(f, frame) / plain[frame] / cases[n].factors[frame], 1, 1e-4);
    }
}

static void a_cylinder_gives_the_factor_that_solid_angles_do(void **state)
{
    struct fixture *f = *state;

    scan_rod(f, 3);
    test_succeed(f, "run uncalibrated.cfg --set corrections.cylinder.bq_per_ml=9000 "
                    "--set corrections.cylinder.diameter_mm=100");
    assert_string_equal(test_sidecar_field(f, "out/a.json", "Units"), "\"arbitrary\"");
    assert_near(test_sidecar_number(f, "out/a.json", "DerivedCalibration") /
                    photon_scan_calibration(),
                1, 0.02);
}

static void frames_end_with_the_data(void **state)
{
    struct fixture *f = *state;

    scan_rod(f, 1);

    const char *messages = test_succeed(f, "run a.cfg --set frames.durations_s=2,20,5");
    assert_diagnostic_says(messages, "frame-cut", "warning: frame 2 ");
    assert_diagnostic_says(messages, "no-counts", "warning: frame 3 ");
    assert_string_equal(test_sidecar_field(f, "out/a.json", "FrameDuration"), "[2.0,7.0,0.0]");
    assert_near(rod_mean(f, 1) / bq_per_ml, 1, 0.04);

    const struct volume image = test_volume(f, "out/a.nii");
    const float *empty = image.values + 2 * volume_voxels(&image);
    assert_that(image.frames == 3 && test_dot(empty, empty, volume_voxels(&image)) == 0);
}

static void units_that_cannot_be_had_are_refused(void **state)
{
    struct fixture *f = *state;
    static const char *const cases[][2] = {
        {"a.cfg --set output.suv=true", "SUV needs study.weight_kg"},
        {"uncalibrated.cfg --set output.suv=true", "SUV needs corrections.calibration"},
        {"a.cfg --set study.isotope=F-17", "F-18"},
        {"a.cfg --set study.scan_start_s=3600", "half-lives"},
        {"a.cfg --set corrections.dead_time=1,1,1", "3 factors for 2"},
        {"a.cfg --set corrections.cylinder.bq_per_ml=1 --set corrections.decay=false",
         "needs decay correction"},
        {"a.cfg --set study.time_zero=noon", "hh:mm:ss"},
        {"a.cfg --set output.save.scatter=true", "none is estimated"},
    };

    scan_rod(f, 0.001);
    for (int n = 0; n < COUNT_OF(cases); n++) {
        const struct program_result result = test_program(f, "run %s --dry-run", cases[n][0]);

        assert_contains(result.messages, cases[n][1]);
        assert_int_equal(result.status, 2);
    }
}

BACKEND_SUITE(TEST(a_decaying_rod_among_randoms_keeps_its_activity),
              TEST(each_factor_scales_the_frames_as_it_should),
              TEST(a_cylinder_gives_the_factor_that_solid_angles_do),
              TEST(frames_end_with_the_data), TEST(units_that_cannot_be_had_are_refused))
