/* Runs with DICOM series in and out. dciodvfy and dcm2niix judge those that are written. */
#include "app/files/file.h"
#include "app/formats/dicom/series.h"
#include "tests/support/diagnostics.h"
#include "tests/support/dicom.h"
#include "tests/support/job.h"
#include "tests/support/photon_scan.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void write_study(struct fixture *f, double bed_offset_mm)
{
    /* The injection is before midnight. */
    struct photon_scan scan = {
        .upper_bq_per_ml = 300,
        .lower_bq_per_ml = 150,
        .half_life_s = 122.24,
        .positrons = 1,
        .duration_s = 1.5,
        .header = {.isotope = "O-15", .has_scan_clock = true, .scan_clock_s = 30},
    };

    photon_scan_write(f, "scan", &scan);
    scan.offset_mm = bed_offset_mm;
    scan.start_s = 2;
    if (bed_offset_mm != 0)
        photon_scan_write(f, "bed", &scan);
    photon_scan_write_site(f);
    test_write_text(
        f, "a.cfg",
        test_format(
            f,
            "extends = \"site.cfg\";\n%s\n"
            "recon = { iterations = 1; };\n"
            "corrections = { calibration = %g; scatter = \"none\"; };\n"
            "study = { injected_mbq = 20; injection_start_s = -90; weight_kg = 70; };\n"
            "output = { dicom = \"series\"; };\n",
            bed_offset_mm != 0
                ? test_format(f,
                              "beds = ({ prompts = \"scan.l.hdr\"; offset_mm = 0; start_s = 0; }, "
                              "{ prompts = \"bed.l.hdr\"; offset_mm = %g; start_s = 2; });",
                              bed_offset_mm)
                : "data = { prompts = \"scan.l.hdr\"; };",
            photon_scan_calibration()));
}

static const char *shell(struct fixture *f, const char *script)
{
    const struct program_result result = test_shell(f, script);

    if (result.status != 0)
        check_failed(__FILE__, __LINE__, "%s: %s%s", script, result.out, result.messages);
    return result.out;
}

static void need_judges(struct fixture *f)
{
    if (test_shell(f, "command -v dciodvfy && command -v dcm2niix").status == 0)
        return;
    assert_that(!getenv("PETRECON_REQUIRE_DATA"));
    skip();
}

/* Voxel by voxel, through the affines of two volumes along R, A and S. */
static void assert_same_volume(const struct volume *copy, const struct volume *original,
                               double scale)
{
    const int64_t voxels = volume_voxels(original);
    float largest = 0;

    assert_memory_equal(copy->size, original->size, sizeof copy->size);
    assert_int_equal(copy->frames, original->frames);
    for (int64_t i = 0; i < voxels * original->frames; i++)
        largest = fmaxf(largest, fabsf(original->values[i]));
    assert_that(largest > 0);
    for (int64_t i = 0; i < voxels * original->frames; i++) {
        int64_t rest = i, stride = 1, other = i / voxels * voxels;

        for (int axis = 0; axis < 3; rest /= copy->size[axis], stride *= copy->size[axis++]) {
            const double mm = original->affine[axis][3] +
                              original->affine[axis][axis] * (double)(rest % copy->size[axis]);
            const double index = (mm - copy->affine[axis][3]) / copy->affine[axis][axis];

            assert_near(index, fmin(fmax(round(index), 0), copy->size[axis] - 1), 1e-4);
            other += llround(index) * stride;
        }
        /* Half a step of 15 bits. */
        assert_near(copy->values[other] * scale, original->values[i], 2e-5 * largest);
    }
}

static double seconds_of(const char *date_and_time)
{
    struct tm day = {0};
    const char *rest = strptime(date_and_time, "%Y%m%d%H%M%S", &day);

    assert_that(rest);
    return (double)timegm(&day) + strtod(rest, NULL);
}

static double instant(struct fixture *f, struct dicom_item set, uint32_t date, uint32_t time)
{
    return seconds_of(
        test_format(f, "%s%s", dicom_text(set, date).text, dicom_text(set, time).text));
}

/* As viewers work it out. The series' time must also follow from the frame's own tags. */
static double suv_per_bq_per_ml(struct fixture *f, const char *path)
{
    struct dicom_file file;

    assert_ok(f, dicom_open(path, &file, &f->err));

    const struct dicom_item set = file.set, tracer = dicom_item_at(set, TAG_TRACER_SEQUENCE, 0);
    const double series_s = instant(f, set, TAG_SERIES_DATE, TAG_SERIES_TIME);
    const double start_s = instant(f, set, TAG_ACQUISITION_DATE, TAG_ACQUISITION_TIME) - series_s;
    const double rate = M_LN2 / dicom_number(tracer, TAG_HALF_LIFE, NAN);
    const double decay = rate * dicom_number(set, TAG_FRAME_DURATION, NAN) / 1e3;
    const double mean_s = start_s + log(decay / (1 - exp(-decay))) / rate;
    const double uptake_s = series_s - seconds_of(dicom_text(tracer, TAG_INJECTION_DATE_TIME).text);
    const double factor = 1e3 * dicom_number(set, TAG_PATIENT_WEIGHT, NAN) * exp(rate * uptake_s) /
                          dicom_number(tracer, TAG_TOTAL_DOSE, NAN);

    assert_that(start_s >= 0 && dicom_has_value(set, TAG_UNITS, "BQML"));
    assert_that(dicom_has_value(set, TAG_DECAY_CORRECTION, "START"));
    assert_that(dicom_has_value(set, TAG_CORRECTED_IMAGE, "ATTN"));
    assert_that(dicom_has_value(set, TAG_CORRECTED_IMAGE, "DECY"));
    assert_near(dicom_number(set, TAG_FRAME_REFERENCE_TIME, NAN), 1e3 * mean_s, 2);
    assert_near(dicom_number(set, TAG_DECAY_FACTOR, NAN), exp(rate * mean_s), 2e-5);
    dicom_close(&file);
    return factor;
}

static const char *last_file(struct fixture *f)
{
    return test_scratch_path(f, shell(f, "printf %s $(ls series/*.dcm | tail -1)"));
}

static void assert_same_list(struct fixture *f, const char *name)
{
    json_t *ours = json_loads(test_sidecar_field(f, "out/a.json", name), 0, NULL);
    json_t *theirs = json_loads(test_sidecar_field(f, "back.json", name), JSON_DECODE_ANY, NULL);

    assert_that(json_array_size(ours) > 0 && theirs);
    for (size_t n = 0; n < json_array_size(ours); n++)
        assert_near(json_number_value(json_is_array(theirs) ? json_array_get(theirs, n) : theirs),
                    json_number_value(json_array_get(ours, n)), 1e-3);
    json_decref(ours);
    json_decref(theirs);
}

static void judge(struct fixture *f, const char *options)
{
    test_succeed(f, test_format(f, "run a.cfg --force %s", options));
    shell(f, "for file in $(ls series/*.dcm | sed -n '1p;$p'); do dciodvfy $file >verdict 2>&1;\n"
             "grep -q PETImage verdict && ! grep Error verdict || exit 1; done\n"
             "rm -f back.*; dcm2niix -g i -w 1 -f back -o . series");

    const struct volume image = test_volume(f, "out/a.nii"), back = test_volume(f, "back.nii");
    const struct volume read = test_volume(f, "series");
    assert_same_volume(&back, &image, 1);
    assert_same_volume(&read, &image, 1);
    /* dcm2niix tells the times only of several frames, and their starts only if they are uneven. */
    if (image.frames > 1) {
        assert_same_list(f, "FrameTimesStart");
        assert_same_list(f, "FrameDuration");
    }
}

static void assert_our_suv(struct fixture *f)
{
    assert_near(suv_per_bq_per_ml(f, last_file(f)) /
                    test_sidecar_value(f, "out/a.json", "SUVPerBqPerML"),
                1, 1e-6);
}

static void static_and_dynamic_series_pass_their_judges(void **state)
{
    struct fixture *f = *state;

    need_judges(f);
    write_study(f, 0);
    judge(f, "--set 'image.scanner_centre_mm=(3,-15,7)' --set 'image.size=(26,21,15)'");
    assert_our_suv(f);
    judge(f, "--set 'frames.durations_s=(0.2,0.9,0.4)' --set study.position=FFP");
    assert_our_suv(f);
    judge(f,
          "--set corrections.calibration= --set corrections.decay=false --set study.position=FFS");
    shell(f, "grep -q PROPCNTS series/*1.dcm && ! grep -q DECY series/*1.dcm");
    judge(f, "--set corrections.calibration=1e9"); /* values of about 1e-7 */
}

static void a_whole_body_series_passes_its_judges(void **state)
{
    struct fixture *f = *state;

    need_judges(f);
    write_study(f, 40);
    judge(f, "--set 'frames.durations_s=(0.2,0.9,0.4)'");
    judge(f, "");
    assert_our_suv(f);
    shell(f, "grep -q 'WHOLE BODY' series/*01.dcm");

    const struct volume image = test_volume(f, "out/a.nii");
    test_succeed(f, "run a.cfg --set image.scanner_centre_from=series --set output.dicom= "
                    "--set output.image=out/again.nii");
    const struct volume again = test_volume(f, "out/again.nii");
    assert_same_volume(&again, &image, 1);
}

static void the_suv_is_right_at_any_decay_time(void **state)
{
    struct fixture *f = *state;

    assert_near(suv_per_bq_per_ml(f, test_data_path(f, "dicom/pet-mct-cylinder/PT_PETWB_035.dcm")),
                8.61695e-5, 1e-10);
    write_study(f, 0);
    for (int time_s = -90; time_s <= 90; time_s += 180) {
        test_succeed(
            f, test_format(
                   f, "run a.cfg --force --set output.suv=true --set corrections.decay_time_s=%d",
                   time_s));

        const struct volume suv = test_volume(f, "out/a.nii"), series = test_volume(f, "series");
        assert_same_volume(&series, &suv, suv_per_bq_per_ml(f, last_file(f)));
    }
}

/* The rod as a CT, whose origin is far from the scanner's centre. Its water is as dense as bone, so
 * that the voltage matters. */
static void write_ct(struct fixture *f)
{
    struct volume ct = test_volume(f, "mu.nii");

    for (int64_t i = 0; i < volume_voxels(&ct); i++)
        ct.values[i] = ct.values[i] > 0 ? 500 : -1000;
    ct.affine[1][3] += 160;
    ct.affine[2][3] -= 500;
    test_write_volume(f, "ct.nii", &ct);
    test_write_series(f, "ct", &ct,
                      ELEMENTS({TAG_KVP, "80"}, {TAG_PATIENT_NAME, "SURNAME^GIVEN"},
                               {TAG_PATIENT_ID, "ID-90817"}, {TAG_STUDY_DATE, "19870605"},
                               {TAG_STUDY_TIME, "101112"}, {TAG_STUDY_ID, "7"}));
}

/* Siemens has the axis through pixel size / 2: here R = 0, A = 160. The middle is at S = -500. */
static void write_vendor_pet(struct fixture *f, int slices, const struct test_element *elements)
{
    struct volume pet = {.size = {8, 8, slices},
                         .frames = 1,
                         .affine = {{-4, 0, 0, 16}, {0, -4, 0, 176}, {0, 0, 4, -528}}};

    pet.values = test_host(f, volume_voxels(&pet), sizeof *pet.values);
    shell(f, "rm -rf pet");
    test_write_series(f, "pet", &pet, elements);
}

#define WITH_CT "run a.cfg --set data.mu_map= --set data.ct=ct "
#define PLACED WITH_CT "--set image.scanner_centre_from=pet "

static void a_ct_series_brings_its_voltage_and_a_pet_series_its_place(void **state)
{
    struct fixture *f = *state;

    write_study(f, 0);
    write_ct(f);
    test_succeed(f, "run a.cfg --set data.mu_map= --set data.ct=ct.nii --set data.ct_kvp=80 --set "
                    "output.dicom= "
                    "--set 'image.scanner_centre_mm=(0,160,-500)' --set output.image=typed.nii");
    test_refuse(f, WITH_CT, "image.scanner_centre_from");
    test_refuse(f, WITH_CT "--set image.scanner_centre_from=ct", "only a PET series");
    write_vendor_pet(f, 40, ELEMENTS({TAG_MODALITY, "PT"}));
    test_refuse(f, PLACED, "other bed positions");

    /* The last five of its 15 slices are missing. */
    write_vendor_pet(f, 10, ELEMENTS({TAG_MODALITY, "PT"}, {TAG_SLICE_COUNT, "15"}));
    test_refuse(f, PLACED "--set data.ct=ct/I50", "one of 80 slices");
    assert_no_diagnostic(test_succeed(f, PLACED), "frames-of-reference", "ct-kvp", "ct-narrow");
    const struct volume typed = test_volume(f, "typed.nii"), image = test_volume(f, "out/a.nii");
    assert_same_volume(&image, &typed, 1);
    assert_contains(test_succeed(f, "run out/a.cfg"), "up to date");

    /* Each file of a series is an input. */
    shell(f, "sed -i s/ID-90817/ID-90818/ ct/I7");
    test_refuse(f, PLACED, "--force");

    write_vendor_pet(f, 15,
                     ELEMENTS({TAG_MODALITY, "PT"}, {TAG_FRAME_OF_REFERENCE, "2.25.4"},
                              {TAG_MANUFACTURER, "GE MEDICAL SYSTEMS"}));
    const char *messages =
        test_doubt(f, PLACED "--set data.ct_kvp=120 --dry-run", "frames-of-reference");
    assert_diagnostic(messages, "ct-kvp");
    assert_diagnostic_says(messages, "scanner-centre", "(2.00, 162.00, -500.00)");
}

static void a_siemens_mr_may_start_a_frame_of_reference_within_its_study(void **state)
{
    struct fixture *f = *state;
    const char *const run =
        "run a.cfg --dry-run --set image.scanner_centre_from=pet --set output.dicom_like=mr";

    write_study(f, 0);
    write_ct(f);
    write_vendor_pet(f, 15,
                     ELEMENTS({TAG_MODALITY, "MR"}, {TAG_MANUFACTURER, "SIEMENS"},
                              {TAG_FRAME_OF_REFERENCE, "2.25.4"}));
    shell(f, "mv pet mr; sed -i 's/mu_map = [^;]*;/ct = \"ct\";/' site.cfg");
    write_vendor_pet(f, 15, ELEMENTS({TAG_MODALITY, "PT"}));
    assert_no_diagnostic(test_succeed(f, run), "frames-of-reference");
    shell(f, "sed -i s/2.25.1/2.25.9/g mr/*");
    test_doubt(f, run, "frames-of-reference");
}

static void a_zoomed_ct_is_refused_if_it_cuts_through_matter(void **state)
{
    struct fixture *f = *state;
    struct volume ct = {.size = {60, 60, 40},
                        .frames = 1,
                        .affine = {{-2, 0, 0, 59}, {0, -2, 0, 59}, {0, 0, 4, -78}}};

    write_study(f, 0);
    ct.values = test_host(f, volume_voxels(&ct), sizeof *ct.values);
    for (int has_table = 0; has_table < 2; has_table++) {
        for (int i = 0; i < volume_voxels(&ct); i++) {
            const int column = i % 60, row = i / 60 % 60;

            ct.values[i] =
                hypot(column - 29.5, row - 29.5) < 25 || (has_table && row == 56) ? 0 : -1000;
        }
        test_write_series(f, "ct", &ct, ELEMENTS({TAG_DATA_COLLECTION_DIAMETER, "500"}));
        if (has_table)
            test_doubt(f, WITH_CT "--dry-run", "ct-narrow");
        else
            assert_no_diagnostic(test_succeed(f, WITH_CT "--dry-run"), "ct-narrow");
    }
}

static void a_tilted_ct_gives_the_same_attenuation(void **state)
{
    struct fixture *f = *state;
    struct volume images[2];

    write_study(f, 0);
    for (int tilted = 0; tilted < 2; tilted++) {
        const double c = cos(0.4 * tilted), s = sin(0.4 * tilted);
        /* Its rows are as far apart along A as before. The step between slices is along S. */
        struct volume ct = {
            .size = {60, 60, 60},
            .frames = 1,
            .affine = {{-2, 0, 0, 74}, {0, -2, 0, 59}, {0, 2 * s / c, 4, -118 - 59 * s / c}}};

        ct.values = test_host(f, volume_voxels(&ct), sizeof *ct.values);
        for (int i = 0; i < 60 * 60 * 60; i++) {
            const int column = i % 60, row = i / 60 % 60, slice = i / 3600;
            const double s_mm = ct.affine[2][1] * row + 4 * slice + ct.affine[2][3];

            /* The density rises along S, so a map that ignored the tilt would be lopsided. */
            ct.values[i] = hypot(column - 29.5, row - 29.5) < 25 ? (float)(-500 + 3 * s_mm) : -1000;
        }
        test_write_series(f, "ct", &ct, NULL);
        test_succeed(f, WITH_CT "--force");
        images[tilted] = test_volume(f, "out/a.nii");
    }
    assert_at_most(test_relative_l2(images[1].values, images[0].values, volume_voxels(images)),
                   2e-3);
}

static void identifiers_are_written_only_if_they_are_lent(void **state)
{
    struct fixture *f = *state;
    struct dicom_file file;

    need_judges(f);
    write_study(f, 0);
    write_ct(f);
    write_vendor_pet(f, 15, ELEMENTS({TAG_MODALITY, "PT"}));
    test_succeed(f, PLACED);
    shell(f, "! grep -r -e SURNAME -e ID-90817 -e 19870605 series out");

    judge(f, "--set image.scanner_centre_from=pet --set data.mu_map= --set data.ct=ct "
             "--set output.dicom_like=ct");
    assert_our_suv(f);
    shell(f, "! grep -r -e SURNAME -e ID-90817 -e 19870605 out");
    assert_ok(f, dicom_open(last_file(f), &file, &f->err));
    assert_string_equal(dicom_text(file.set, TAG_PATIENT_NAME).text, "SURNAME^GIVEN");
    assert_string_equal(dicom_text(file.set, TAG_STUDY_UID).text, "2.25.1");
    assert_string_equal(dicom_text(file.set, TAG_FRAME_OF_REFERENCE).text, "2.25.3");
    assert_string_not_equal(dicom_text(file.set, TAG_SERIES_UID).text, "2.25.2");
    dicom_close(&file);
    test_refuse(f, "run a.cfg --set output.dicom_like=ct --dry-run", "image.scanner_centre_mm");
    test_succeed(
        f, "run a.cfg --set output.dicom_like=ct --set image.scanner_centre_mm=0,0,0 --dry-run");
    test_refuse(f, "run a.cfg --set output.dicom_like=mu.nii", "neither a DICOM file");
}

static int count_files(struct fixture *f, const char *folder)
{
    return job_count(shell(f, test_format(f, "ls -A %s", folder)), "\n");
}

static void a_series_replaces_only_itself(void **state)
{
    struct fixture *f = *state;

    write_study(f, 0);
    shell(f, "mkdir series; echo mine >series/notes.txt");
    test_succeed(f, "run a.cfg --set output.dicom=");
    test_succeed(f, "run a.cfg");
    assert_int_equal(count_files(f, "series"), 16);
    assert_contains(test_succeed(f, "run a.cfg"), "up to date");
    shell(f, "cp -r series first; rm series/*07.dcm; petrecon run a.cfg && diff -r series first");

    test_refuse(f, "run a.cfg --set output.image=other.nii", "another result");
    test_refuse(f, "run a.cfg --force --set image.initial=series", "would destroy the input");
    test_refuse(f, "run a.cfg --force --set output.dicom=a.cfg", "output.dicom");
    test_refuse(f, "run a.cfg --set output.image=c.nii --set output.dicom=c.nii", "name a folder");
    shell(f, "diff -r series first");

    /* A folder in the place of one file makes the writing fail half way. */
    test_succeed(
        f, "run a.cfg --set recon.iterations=2 --set output.image=b.nii --set output.dicom=second");
    shell(f, "block=series/$(ls second | tail -1); mkdir $block\n"
             "! petrecon run a.cfg --force --set recon.iterations=2 && rmdir $block && diff -r "
             "series first");

    test_succeed(f, "run a.cfg --force --set 'image.size=(27,27,9)'");
    assert_int_equal(count_files(f, "series"), 10);
    write_ct(f);
    test_refuse(f, "run a.cfg --force --set output.dicom=ct", "other DICOM files");
    assert_int_equal(count_files(f, "ct"), 80);
}

static void each_point_of_a_sweep_has_a_series(void **state)
{
    struct fixture *f = *state;

    write_study(f, 0);
    test_write_text(
        f, "sweep.cfg",
        "extends = \"a.cfg\";\nsweep = ({ key = \"recon.iterations\"; values = (1, 2); });\n");
    test_succeed(f, "run sweep.cfg");
    for (int n = 1; n <= 2; n++) {
        const struct volume image = test_volume(f, test_format(f, "out/a_iterations-%d.nii", n));
        const struct volume series = test_volume(f, test_format(f, "series/a_iterations-%d", n));

        assert_same_volume(&series, &image, 1);
    }
    shell(f, "touch before; petrecon run sweep.cfg && test -z \"$(find series -newer before)\"");
}

static void the_corrections_that_the_data_have_had_are_listed(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0");
    test_run_with(f, "output.dicom=series");
    shell(f, "! grep -rqa NORM series");
    shell(f, "sed -i 's/^applied corrections.*/applied corrections := {normalisation}/' "
             "scan/prompts.hs");
    test_run_with(f, "output.dicom=series");
    shell(f, "grep -rqa NORM series && ! grep -rqa DTIM series");
}

SUITE(TEST(the_corrections_that_the_data_have_had_are_listed),
      TEST(static_and_dynamic_series_pass_their_judges),
      TEST(a_whole_body_series_passes_its_judges), TEST(the_suv_is_right_at_any_decay_time),
      TEST(a_ct_series_brings_its_voltage_and_a_pet_series_its_place),
      TEST(a_siemens_mr_may_start_a_frame_of_reference_within_its_study),
      TEST(a_zoomed_ct_is_refused_if_it_cuts_through_matter),
      TEST(a_tilted_ct_gives_the_same_attenuation),
      TEST(identifiers_are_written_only_if_they_are_lent), TEST(a_series_replaces_only_itself),
      TEST(each_point_of_a_sweep_has_a_series))
