/* One clock for headers, time tags and settings, and the facts in which they contradict. */
#include "app/formats/siemens/petlink.h"
#include "core/random.h"
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#include <string.h>

#define INJECTED_AT(zone, time)                                                                    \
    "%tracer injection date (yyyy:mm:dd) := 2020:03:01\n"                                          \
    "%tracer injection time (hh:mm:ss GMT" zone ") := " time "\n"
#define STUDY_AT(zone, time)                                                                       \
    "%study date (yyyy:mm:dd) := 2020:03:01\n%study time (hh:mm:ss GMT" zone ") := " time "\n"
#define DOSE(bq) "tracer activity at time of injection (Bq) := " bq "\n"

/* An hour after an injection of 200 MBq. */
static const char usual[] =
    STUDY_AT("+00:00", "10:00:00") INJECTED_AT("+00:00", "09:00:00") DOSE("2e8");
static const char *const with_suv = "output.suv=true --set study.weight_kg=70";

/* 10 s of Rb-82 or F-18 as scan/scan.l, with a copy of its header and of its list. */
static void simulate(struct fixture *f, const char *isotope)
{
    job_write_study(f, test_format(f,
                                   "--set simulate.format=petlink --set data.duration_s=10 "
                                   "--set study.isotope=%s",
                                   isotope));
    test_write_text(f, "a.cfg",
                    "data = { prompts = \"scan/scan.l.hdr\"; };\n"
                    "corrections = { calibration = 1e6; attenuation = \"none\"; };\n"
                    "image = { size = (23, 21, 5); voxel_mm = (11, 12, 5); };\n"
                    "recon = { iterations = 1; subsets = 1; };\n"
                    "output = { image = \"out/b.nii\"; };\n");
    assert_int_equal(test_shell(f, "cp scan/scan.l.hdr plain.hdr && cp scan/scan.l plain.l").status,
                     0);
}

static void add_to_header(struct fixture *f, const char *lines)
{
    test_write_text(
        f, "scan/scan.l.hdr",
        test_format(f, "!INTERFILE :=\n%s%s", lines, strchr(job_read(f, "plain.hdr"), '\n') + 1));
}

static double activity(struct fixture *f, const char *setting, int frame)
{
    test_run_with(f, setting);

    const struct volume image = test_volume(f, "out/b.nii");
    double sum = 0;
    for (int64_t i = 0; i < volume_voxels(&image); i++)
        sum += image.values[frame * volume_voxels(&image) + i];
    return sum;
}

static void refuse(struct fixture *f, const char *setting, const char *cause)
{
    test_refuse(f, test_format(f, "run a.cfg --force --dry-run --set %s", setting), cause);
}

/* Moves all tags by `shift_ms`. In the gap it drops the tags, and the events too if they are lost.
 */
static void rewrite_list(struct fixture *f, uint32_t shift_ms, uint32_t gap_start_ms,
                         uint32_t gap_end_ms, bool is_lost)
{
    size_t size = 0, kept = 0;
    uint32_t *words = (uint32_t *)test_read_file(f, test_scratch_path(f, "plain.l"), &size);
    uint32_t now_ms = 0;

    for (size_t i = 0; i < size / sizeof *words; i++) {
        const bool is_tag = words[i] >= PETLINK_TIME_TAG;

        now_ms = is_tag ? words[i] - PETLINK_TIME_TAG : now_ms;
        if (now_ms < gap_start_ms || now_ms >= gap_end_ms || !(is_tag || is_lost))
            words[kept++] = words[i] + (is_tag ? shift_ms : 0);
    }
    test_write_file(f, "scan/scan.l", words, kept * sizeof *words);
}

static void a_scan_starts_at_its_first_time_tag(void **state)
{
    struct fixture *f = *state;
    const char *const settings[] = {with_suv, "'frames={start_s=2; durations_s=(3, 4)}'"};

    simulate(f, "F-18");
    add_to_header(f, usual);
    for (int n = 0; n < COUNT_OF(settings); n++) {
        rewrite_list(f, 0, 0, 0, false);
        const double from_zero = activity(f, settings[n], 0);

        rewrite_list(f, 1800000, 0, 0, false);
        assert_near(activity(f, settings[n], 0) / from_zero, 1, 1e-9);
    }
}

/* Wherever the gap and the first tag lie. The counts that are left are noisy by under 1 %. */
static void lost_time_is_not_exposure(void **state)
{
    struct fixture *f = *state;
    struct random random = random_stream(5, 0);

    simulate(f, "Rb-82");

    const double whole = activity(f, "data.mode=sinogram", 0);
    for (int n = 0; n < 6; n++) {
        const uint32_t shift_ms = (uint32_t)(1e7 * random_uniform(&random));
        const uint32_t start_ms = 100 + (uint32_t)(4000 * random_uniform(&random));
        const uint32_t lost_ms = 1000 + (uint32_t)(3000 * random_uniform(&random));
        const char *mode = n % 2 ? "data.mode=listmode" : "data.mode=sinogram";

        rewrite_list(f, shift_ms, start_ms, start_ms + lost_ms, true);
        assert_near(activity(f, mode, 0) / whole, 1, 0.025);
        assert_near(test_sidecar_number(f, "out/b.json", "LostTime"), lost_ms / 1e3, 1e-9);
    }
    rewrite_list(f, 0, 4000, 7000, true);
    assert_diagnostic(test_run_with(f, "frames.durations_s=5,1,4"), "time-gap");
    assert_string_equal(test_sidecar_field(f, "out/b.json", "FrameDuration"), "[5.0,0.0,4.0]");
    assert_near(activity(f, "frames.durations_s=5,1,4", 2) / whole, 1, 0.04);

    rewrite_list(f, 0, 4000, 7000, false);
    assert_near(activity(f, "data.mode=sinogram", 0) / whole, 1, 1e-9);
}

static void time_that_runs_back_is_refused(void **state)
{
    struct fixture *f = *state;

    simulate(f, "F-18");
    test_shell(f, "cat plain.l plain.l >scan/scan.l");
    refuse(f, "data.mode=listmode", "run back by 9.999 s");
}

static void the_injection_is_found_on_any_clock(void **state)
{
    struct fixture *f = *state;
    static const struct {
        const char *header, *study;
        double injection_s, scan_s;
    } cases[] = {
        {usual, "", -3600, 0},
        {STUDY_AT("+02:00", "12:00:00") INJECTED_AT("+00:00", "09:00:00"), "", -3600, 0},
        {STUDY_AT("-03:30", "06:30:00") INJECTED_AT("+01:00", "10:00:00"), "", -3600, 0},
        {STUDY_AT("+00:00", "10:00:00"), "injection_time=\"09:00:00\"", -3600, 0},
        {STUDY_AT("+00:00", "10:00:00"), "injection_time=\"11:00+02:00\"", -3600, 0},
        {STUDY_AT("+00:00", "00:30:00"), "injection_time=\"23:30:00\"", -3600, 0},
        {"", "injection_time=\"9:00\"; time_zero=\"10:00:00\"", -3600, 0},
        {usual, "time_zero=\"09:00:00\"; injection_start_s=0", 0, 3600},
        {usual, "scan_start_s=3600", 0, 3600},
        {STUDY_AT("+00:00", "10:00:00") INJECTED_AT("+00:00", "07:00:00"),
         "injection_time=\"09:00:00\"; overrule=injection", -3600, 0},
    };
    /* What is left of 200 MBq after an hour is spread over 70 kg. */
    const double suv_per_bq_per_ml = 70e3 / (200e6 * exp2(-60 / 109.77));

    simulate(f, "F-18");

    const double bq_per_ml = activity(f, "output.suv=false", 0);
    for (int n = 0; n < COUNT_OF(cases); n++) {
        const char *setting =
            test_format(f, "%s --set 'study={injected_mbq=200; %s}'", with_suv, cases[n].study);

        add_to_header(f, cases[n].header);
        assert_near(activity(f, setting, 0) / bq_per_ml / suv_per_bq_per_ml, 1, 1e-5);
        assert_near(test_sidecar_value(f, "out/b.json", "InjectionStart"), cases[n].injection_s,
                    1e-9);
        assert_near(test_sidecar_value(f, "out/b.json", "ScanStart"), cases[n].scan_s, 1e-9);
    }
}

static void suv_needs_an_injection_that_somebody_entered(void **state)
{
    struct fixture *f = *state;
    const char *const headers[] = {
        "",
        STUDY_AT("+00:00", "10:00:00") INJECTED_AT("+00:00", "00:00:00") DOSE("0"),
        STUDY_AT("+00:00", "10:00:00") INJECTED_AT("+00:00", "12:00:00"),
        STUDY_AT("+00:00", "10:00:00") "%tracer injection date (yyyy:mm:dd) := 1970:01:01\n"
                                       "%tracer injection time (hh:mm:ss GMT+00:00) := 09:00:00\n",
    };

    simulate(f, "F-18");
    for (int n = 0; n < COUNT_OF(headers); n++) {
        add_to_header(f, headers[n]);
        refuse(f, test_format(f, "%s --set study.injected_mbq=200", with_suv),
               "study.injection_time");
        test_run_with(f, "'study={injected_mbq=200; weight_kg=70}'");
        assert_string_equal(test_sidecar_field(f, "out/b.json", "InjectionStart"), "");
        assert_string_equal(test_sidecar_field(f, "out/b.json", "SUVPerBqPerML"), "");
    }
    add_to_header(f, "");
    refuse(f, "study.injection_start_s=600", "after the scan has ended");
    refuse(f, "study.injection_time=09:00:00", "study.time_zero");
    refuse(f, "study.injection_time=9am", "hh:mm:ss");
}

static void a_contradiction_is_refused_until_the_header_is_overruled(void **state)
{
    struct fixture *f = *state;
    static const char *const cases[][2] = {
        {"study.injected_mbq=8.1", "dose"},         {"study.isotope=C-11", "isotope"},
        {"study.injection_start_s=0", "injection"}, {"study.injection_time=08:00:00", "injection"},
        {"study.time_zero=12:00:00", "clock"},      {"study.position=FFS", "position"},
    };

    simulate(f, "F-18");
    add_to_header(f, usual);
    for (int n = 0; n < COUNT_OF(cases); n++) {
        refuse(f, cases[n][0], test_format(f, "\"%s\" to study.overrule", cases[n][1]));
        test_run_with(f, test_format(f, "%s --set study.overrule=%s", cases[n][0], cases[n][1]));
    }
    test_run_with(
        f, "'study={injected_mbq=195; isotope=f18; injection_time=\"09:00:20\"; position=HFS}'");
}

static void a_record_takes_the_facts_of_other_data(void **state)
{
    struct fixture *f = *state;

    simulate(f, "F-18");
    add_to_header(f, usual);
    test_run_with(f, with_suv);
    simulate(f, "C-11 --set study.position=FFDR");
    add_to_header(f, STUDY_AT("+00:00", "15:00:00") INJECTED_AT("+00:00", "14:50:00") DOSE("3e8"));
    test_succeed(f, "run out/b.cfg --set output.image=reused.nii");
    test_succeed(f, test_format(f, "run a.cfg --set output.image=fresh.nii --set %s", with_suv));
    assert_int_equal(test_shell(f, "cmp fresh.nii reused.nii").status, 0);
}

static void beds_lie_where_their_headers_put_them(void **state)
{
    struct fixture *f = *state;
    const char *const beds =
        "extends = \"a.cfg\";\n"
        "beds = ({ prompts = \"%s\"; start_s = 0; %s }, { prompts = \"%s\"; start_s = 60; %s });\n";
    const char *const first = "scan/bed1-prompts.hs", *const second = "scan/bed2-prompts.hs";

    job_write_study(f, "--set simulate.bed_offsets_mm=0,15");
    assert_contains(job_read(f, second), "start horizontal bed position (mm) := -15\n");
    test_succeed(f, "run a.cfg");
    test_write_text(f, "b.cfg", test_format(f, beds, first, "", second, ""));
    test_succeed(f, "run b.cfg --set output.image=read.nii");
    assert_int_equal(test_shell(f, "cmp read.nii out/b.nii").status, 0);

    test_write_text(f, "b.cfg",
                    test_format(f, beds, first, "offset_mm = 0;", second, "offset_mm = -15;"));
    test_refuse(f, "run b.cfg --force", "\"bed_offset\" to study.overrule");
    test_succeed(f, "run b.cfg --force --set study.overrule=bed_offset --set metrics=");
    test_write_text(f, "b.cfg", test_format(f, beds, first, "", first, ""));
    test_refuse(f, "run b.cfg --force", "offset_mm is missing");
}

SUITE(TEST(a_scan_starts_at_its_first_time_tag), TEST(lost_time_is_not_exposure),
      TEST(time_that_runs_back_is_refused), TEST(the_injection_is_found_on_any_clock),
      TEST(suv_needs_an_injection_that_somebody_entered),
      TEST(a_contradiction_is_refused_until_the_header_is_overruled),
      TEST(a_record_takes_the_facts_of_other_data), TEST(beds_lie_where_their_headers_put_them))
