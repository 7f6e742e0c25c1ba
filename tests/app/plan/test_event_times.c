/* Frames and beds that take only a part of a scan's time. */
#include "tests/support/diagnostics.h"
#include "tests/support/photon_scan.h"

#include <string.h>

static void write_scan(struct fixture *f, int32_t first_ms, int32_t last_ms)
{
    const struct event events[] = {{.crystal = {0, 16}}, {.crystal = {8, 24}}};

    test_write_events(f, "events.npy", events, 2, true, (const int32_t[]){first_ms, last_ms});
    test_write_text(
        f, "site.cfg",
        "scanner = { rings = 1; crystals_per_ring = 32; radius_mm = 100; ring_pitch_mm = 10; };\n"
        "output = { image = \"c.nii\"; };\n");
    test_write_text(f, "a.cfg",
                    "extends = \"site.cfg\";\n"
                    "data = { prompts = \"events.npy\"; };\n"
                    "frames = { start_s = 0; durations_s = (10, 20, 30); };\n");
}

static void assert_frames_of(struct fixture *f, const char *sidecar, const char *starts_s,
                             const char *durations_s)
{
    assert_string_equal(test_sidecar_field(f, sidecar, "FrameTimesStart"), starts_s);
    assert_string_equal(test_sidecar_field(f, sidecar, "FrameDuration"), durations_s);
}

static void assert_frames(struct fixture *f, const char *starts_s, const char *durations_s)
{
    assert_frames_of(f, "c.json", starts_s, durations_s);
}

static void a_stated_duration_includes_the_wait_for_the_first_event(void **state)
{
    struct fixture *f = *state;

    write_scan(f, 18000, 54999);
    assert_diagnostic_says(test_succeed(f, "run a.cfg"), "frame-cut", "frame 2 ");
    assert_frames(f, "[0.0,18.0,30.0]", "[0.0,12.0,25.0]");
    test_succeed(f, "run a.cfg --force --set data.duration_s=60");
    assert_frames(f, "[0.0,10.0,30.0]", "[10.0,20.0,30.0]");
    /* This clock cannot have started with the scan. */
    test_succeed(f, "run a.cfg --force --set data.duration_s=40");
    assert_frames(f, "[0.0,18.0,30.0]", "[0.0,12.0,28.0]");

    test_write_text(f, "b.cfg",
                    "extends = \"site.cfg\";\n"
                    "beds = ({ prompts = \"events.npy\"; offset_mm = 0; start_s = 100;\n"
                    "          duration_s = 60; });\n");
    test_succeed(f, "run b.cfg --force");
    assert_frames(f, "[100.0]", "[60.0]");
}

static void a_few_milliseconds_at_the_ends_draw_no_warning(void **state)
{
    struct fixture *f = *state;

    write_scan(f, 3, 59990);
    assert_no_diagnostic(test_succeed(f, "run a.cfg"), "frame-cut");
}

static void a_last_time_that_was_rounded_up_moves_no_frame(void **state)
{
    struct fixture *f = *state;

    write_scan(f, 18000, 60000);
    test_succeed(f, "run a.cfg --set data.duration_s=60");
    assert_frames(f, "[0.0,10.0,30.0]", "[10.0,20.0,30.0]");
}

static void times_in_other_units_are_refused(void **state)
{
    struct fixture *f = *state;
    const char *plain = "run a.cfg --dry-run --set frames=",
               *stated = "run a.cfg --dry-run --set data.duration_s=60";

    write_scan(f, 0, 60000);
    test_succeed(f, stated);
    assert_contains(test_succeed(f, "run a.cfg"), "2 prompts in 60.001 s");
    write_scan(f, 0, 59999999);
    test_refuse(f, stated, "span 60000 s");
    test_refuse(f, plain, "span 60000 s");
    test_succeed(f, test_format(f, "%s000", stated));
    write_scan(f, 0, 59);
    test_refuse(f, stated, " 0.06 s");
    test_refuse(f, test_format(f, "%s --set corrections.calibration=1", plain), " 0.06 s");
}

/* The injection is at 10:00:00, and the beds begin 600 and 1200 s later. */
static void write_beds(struct fixture *f, bool with_own_clocks)
{
    photon_scan_write_site(f);
    for (int n = 1; n <= 2; n++) {
        const double since_s = 600.0 * n, study_s = with_own_clocks ? since_s : 0;
        const struct photon_scan scan = {.upper_bq_per_ml = 10,
                                         .half_life_s = 1221.84,
                                         .positrons = 1,
                                         .duration_s = 4,
                                         .header = {.isotope = "C-11",
                                                    .has_scan_clock = true,
                                                    .scan_clock_s = 36000 + study_s,
                                                    .has_injection = true,
                                                    .injection_s = -study_s,
                                                    .start_s = since_s - study_s}};

        photon_scan_write(f, test_format(f, "bed%d", n), &scan);
    }
}

static const char *run_beds(struct fixture *f, const char *first, const char *second)
{
    test_write_text(f, "b.cfg",
                    test_format(f,
                                "extends = \"site.cfg\";\n"
                                "beds = ({ offset_mm = 0; %s }, { offset_mm = 20; %s });\n",
                                first, second));
    return test_succeed(f, "run b.cfg --force");
}

static void given_starts_keep_the_beds_as_long_after_the_injection(void **state)
{
    struct fixture *f = *state;
    const char *beds[] = {"prompts = \"bed1.l.hdr\"; start_s = 0;",
                          "prompts = \"bed2.l.hdr\"; start_s = 600;"};

    for (int own_clocks = 0; own_clocks < 2; own_clocks++) {
        write_beds(f, own_clocks);
        for (int first = 0; first < 2; first++) {
            run_beds(f, beds[first], beds[1 - first]);
            assert_near(test_sidecar_value(f, "out/a.json", "InjectionStart"), -600, 1e-9);
            assert_string_equal(test_sidecar_field(f, "out/a.json", "TimeZero"), "\"10:10:00\"");
        }
    }
}

static void starts_that_the_headers_contradict_are_refused(void **state)
{
    struct fixture *f = *state;

    write_beds(f, true);
    run_beds(f, "prompts = \"bed1.l.hdr\";", "prompts = \"bed2.l.hdr\";");
    assert_frames_of(f, "out/a.json", "[0.0]", "[604.0]");
    test_shell(f, "sed -i 's/offset_mm = 20;/& start_s = 200;/' b.cfg");
    test_refuse(f, "run b.cfg --force", "\"clock\" to study.overrule");
    test_succeed(f, "run b.cfg --force --set study.overrule=clock");
    assert_frames_of(f, "out/a.json", "[0.0]", "[204.0]");
}

static void beds_without_start_times_are_refused(void **state)
{
    struct fixture *f = *state;

    write_scan(f, 0, 59999);
    test_write_text(f, "b.cfg",
                    "extends = \"site.cfg\";\n"
                    "study = { isotope = \"F-18\"; };\n"
                    "beds = ({ prompts = \"events.npy\"; offset_mm = 0; },\n"
                    "        { prompts = \"events.npy\"; offset_mm = 5; });\n");
    test_refuse(f, "run b.cfg", "start_s");
    test_succeed(f, "run b.cfg --set corrections.decay=false");
    test_refuse(f,
                "run b.cfg --force --set study.isotope= --set corrections.calibration=1 --set "
                "corrections.attenuation=none",
                "study.isotope");
}

static void events_on_a_late_clock_are_corrected_to_their_start(void **state)
{
    struct fixture *f = *state;
    const char *run = "run a.cfg --force --set frames= --set study.isotope=C-11";
    const double decays = 60 * M_LN2 / 1221.84;

    write_scan(f, 36000000, 36059999);
    test_succeed(f, run);
    assert_frames(f, "[0.0]", "[60.0]");
    assert_near(test_sidecar_number(f, "c.json", "DecayFactor"), decays / -expm1(-decays), 1e-6);
    test_succeed(f, test_format(f, "%s --set corrections.decay_time_s=36000", run));
    assert_near(test_sidecar_number(f, "c.json", "DecayFactor"), decays / -expm1(-decays), 1e-6);
    /* The injection may count from the first event, or from 0 on that clock. */
    test_refuse(f, test_format(f, "%s --set study.injection_start_s=-60", run), "data.duration_s");
}

static void a_dynamic_image_can_give_the_grid(void **state)
{
    struct fixture *f = *state;

    write_scan(f, 0, 59999);
    test_succeed(f, "run a.cfg --set image.size=7,5,1 --set image.voxel_mm=20,30,10");
    test_succeed(f, "run a.cfg --set image.like=c.nii --set output.image=like.nii");
    assert_int_equal(test_shell(f, "cmp c.nii like.nii").status, 0);
    test_refuse(f, "run a.cfg --set image.initial=c.nii --set output.image=d.nii", "3D volume");
}

/* Of the cylinder's middle, over the 5300 Bq/mL that it has. */
static double recovery(struct fixture *f, int frame)
{
    const struct volume image = test_volume(f, "out/b.nii");
    const float *values = image.values + frame * volume_voxels(&image);
    double sum = 0;

    for (int z = 1; z < 6; z++)
        for (int y = 9; y < 22; y++)
            for (int x = 10; x < 23; x++)
                sum += values[(z * image.size[1] + y) * image.size[0] + x];
    return sum / (5 * 13 * 13) / 5300;
}

static void frames_share_a_sinogram_of_the_whole_scan_s_randoms(void **state)
{
    struct fixture *f = *state;
    const char *const options[] = {"data.randoms=whole/randoms.hs",
                                   "data.background=whole/randoms.hs --set data.mode=listmode"};
    const char *scan =
        "--set tof.bins=0 --set simulate.counts=2e6 --set simulate.randoms_fraction=0.5";
    const char *run = "run a.cfg --force --set corrections.randoms=none --set frames.durations_s";

    test_simulate_tiny(f, test_format(f, "%s --set simulate.folder=whole", scan));
    test_simulate_tiny(f, test_format(f, "%s --set simulate.format=petlink", scan));
    /* The short frame's mean is noisy by about 1 %. */
    for (int n = 0; n < COUNT_OF(options); n++) {
        test_succeed(f, test_format(f, "%s=15,45 --set %s", run, options[n]));
        assert_near(recovery(f, 0), 1, 0.04);
        assert_near(recovery(f, 1), 1, 0.04);
    }
    test_succeed(f, test_format(f, "%s=15 --set %s", run, options[0]));
    assert_near(recovery(f, 0), 1, 0.04);

    test_succeed(f, "run a.cfg --set frames.durations_s=15,45 --set output.save.randoms=true --set "
                    "output.image=own.nii");
    test_succeed(f, test_format(f, "%s=15 --set data.randoms=own_randoms_frame1.hs", run));
    assert_near(recovery(f, 0), 1, 0.04);
    test_refuse(
        f,
        test_format(f,
                    "%s=15,45 --set data.additive=whole/randoms.hs --set projector.convention=stir",
                    run),
        "one frame");
}

SUITE(TEST(frames_share_a_sinogram_of_the_whole_scan_s_randoms),
      TEST(a_stated_duration_includes_the_wait_for_the_first_event),
      TEST(a_few_milliseconds_at_the_ends_draw_no_warning),
      TEST(a_last_time_that_was_rounded_up_moves_no_frame), TEST(times_in_other_units_are_refused),
      TEST(given_starts_keep_the_beds_as_long_after_the_injection),
      TEST(starts_that_the_headers_contradict_are_refused),
      TEST(beds_without_start_times_are_refused),
      TEST(events_on_a_late_clock_are_corrected_to_their_start),
      TEST(a_dynamic_image_can_give_the_grid))
