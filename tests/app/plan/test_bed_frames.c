/* Whole-body scans in frames, of a rod whose activity and attenuation change at S = -40 mm. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"
#include "tests/support/photon_scan.h"

#include <signal.h>
#include <sys/inotify.h>
#include <unistd.h>

static const double upper_bq_per_ml = 8000, lower_bq_per_ml = 4000;

/* The second bed starts 20 s after the first, when a tenth of the activity has decayed. It sees
 * S = -82 to -18 mm, and the first -32 to 32 mm. */
static void scan_body(struct fixture *f, double share, double second_duration_s)
{
    for (int n = 0; n < 2; n++) {
        const struct photon_scan scan = {
            .upper_bq_per_ml = share * upper_bq_per_ml,
            .lower_bq_per_ml = share * lower_bq_per_ml,
            .half_life_s = 122.24,
            .positrons = 0.999,
            .start_s = 20 * n,
            .duration_s = n == 0 ? 5 : second_duration_s,
            .offset_mm = 50 * n,
            .randoms_per_s = share * 5e4,
            .header = {.isotope = "O-15", .has_scan_clock = true, .scan_clock_s = 36000 + 20 * n},
        };

        photon_scan_write(f, test_format(f, "bed%d", n + 1), &scan);
    }
    photon_scan_write_site(f);
    test_write_text(f, "a.cfg",
                    test_format(f,
                                "extends = \"site.cfg\";\n"
                                "beds = ({ prompts = \"bed1.l.hdr\"; offset_mm = 0; },\n"
                                "        { prompts = \"bed2.l.hdr\"; offset_mm = 50; });\n"
                                "frames = { durations_s = (2, 3); };\n"
                                "corrections = { randoms = \"delayeds\"; calibration = %.9e; };\n",
                                photon_scan_calibration()));
}

/* The slabs are noisy by about 1 %. */
static void assert_slab(const struct volume *image, int frame, double low_mm, double high_mm,
                        double bq_per_ml)
{
    assert_near(photon_scan_mean(image, frame, low_mm, high_mm) / bq_per_ml, 1, 0.03);
}

static void assert_profile(const struct volume *image, int frame)
{
    assert_slab(image, frame, -12, 24, upper_bq_per_ml);
    assert_slab(image, frame, -34, -12, upper_bq_per_ml);
    assert_slab(image, frame, -76, -46, lower_bq_per_ml);
}

static void every_frame_has_the_activity(void **state)
{
    struct fixture *f = *state;

    scan_body(f, 1, 5);
    assert_no_diagnostic(test_succeed(f, "run a.cfg"), "frame-cut", "frame-outside", "no-counts");

    const struct volume image = test_volume(f, "out/a.nii");
    assert_int_equal(image.frames, 2);
    assert_profile(&image, 0);
    assert_profile(&image, 1);
    assert_string_equal(test_sidecar_field(f, "out/a.json", "FrameTimesStart"), "[0.0,2.0]");
    assert_string_equal(test_sidecar_field(f, "out/a.json", "FrameDuration"), "[2.0,3.0]");
}

static void a_short_bed_counts_only_where_it_has_data(void **state)
{
    struct fixture *f = *state;

    scan_body(f, 1, 3.5);

    const char *messages = test_succeed(f, "run a.cfg --set frames.durations_s=2,1.8,1.2");
    assert_diagnostic_says(messages, "frame-cut", "frame 2", "bed 2", " 1.5 s");
    assert_diagnostic_says(messages, "no-counts", "frame 3", "bed 2");

    const struct volume image = test_volume(f, "out/a.nii");
    assert_profile(&image, 0);
    assert_profile(&image, 1);
    /* The overlap must not be averaged with the zeros of the bed that has ended. */
    assert_slab(&image, 2, -28, 24, upper_bq_per_ml);
    assert_that(photon_scan_mean(&image, 2, -76, -46) == 0);
}

static void saved_terms_name_their_bed_and_frame(void **state)
{
    struct fixture *f = *state;

    scan_body(f, 0.02, 5);
    test_succeed(f, "run a.cfg --set output.save.randoms=true --set output.save.acf=true");
    assert_string_equal(test_shell(f, "cd out && LC_ALL=C ls *.hs").out,
                        "a_acf_bed1.hs\na_acf_bed2.hs\n"
                        "a_randoms_bed1_frame1.hs\na_randoms_bed1_frame2.hs\n"
                        "a_randoms_bed2_frame1.hs\na_randoms_bed2_frame2.hs\n");
    assert_contains(test_succeed(f, "run out/a.cfg"), "skipped");
}

static void a_stopped_job_goes_on_to_the_same_bits(void **state)
{
    struct fixture *f = *state;
    const char *command = "run a.cfg --force --set recon.checkpoint_s=0";

    scan_body(f, 0.02, 5);
    test_succeed(f, "run a.cfg --set output.image=whole.nii");
    for (int part = 2; part <= 4; part++) {
        const char *name = test_format(f, "a.part-%d.checkpoint", part);

        assert_int_equal(job_interrupt(f, command, name, SIGKILL).status, 128 + SIGKILL);

        const char *messages = test_succeed(f, command);
        assert_contains(messages, "is finished; skipped");
        assert_contains(messages, "checkpoint after iteration 1");
        job_assert_same_image(f, "out/a.nii", "whole.nii");
        job_assert_tidy(f);
    }
}

/* Closings are watched too, as the kernel merges equal events that follow each other. */
static int count_openings(struct fixture *f, const char *name, const char *arguments)
{
    const int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    struct inotify_event event;
    int count = 0;

    assert_that(inotify_add_watch(watch, test_scratch_path(f, name), IN_OPEN | IN_CLOSE) >= 0);
    test_succeed(f, arguments);
    while (read(watch, &event, sizeof event) == sizeof event)
        count += (event.mask & IN_OPEN) != 0;
    close(watch);
    return count;
}

static void a_sweep_opens_each_beds_events_no_more_than_one_run(void **state)
{
    struct fixture *f = *state;

    scan_body(f, 0.02, 5);
    test_write_text(f, "s.cfg",
                    "extends = \"a.cfg\";\n"
                    "sweep = ({ key = \"projector.psf_fwhm_mm\"; values = (0, 6, 8, 10); });\n");

    const int single = count_openings(f, "bed1.l", "run a.cfg");
    assert_that(single > 0);
    assert_int_equal(count_openings(f, "bed1.l", "run s.cfg"), single);
}

BACKEND_SUITE(TEST(every_frame_has_the_activity), TEST(a_short_bed_counts_only_where_it_has_data),
              TEST(saved_terms_name_their_bed_and_frame),
              TEST(a_stopped_job_goes_on_to_the_same_bits),
              TEST(a_sweep_opens_each_beds_events_no_more_than_one_run))
