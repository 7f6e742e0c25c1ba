/* The program on exact projections of spheres, and on input with mistakes. */
#include "app/files/file.h"
#include "core/placement.h"
#include "tests/app/plan/ct/running.h"
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"
#include "tests/support/spheres.h"

#include <nifti1.h>
#include <signal.h>

enum {
    COLUMNS = 66,
    ROWS = 50,
    VIEWS = 60,
    PIXELS = COLUMNS * ROWS,
};

static void write_stack(struct fixture *f, const char *name, int rows, int frames, float *values)
{
    const struct volume stack = {.size = {COLUMNS, rows, frames},
                                 .frames = 1,
                                 .affine = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}},
                                 .values = values};
    size_t size = 0;

    /* Programs for CT save no affine: both of its codes are 0. */
    test_write_volume(f, name, &stack);
    char *bytes = test_read_file(f, test_scratch_path(f, name), &size);
    memset(bytes + offsetof(nifti_1_header, qform_code), 0, 2 * sizeof(int16_t));
    test_write_file(f, name, bytes, size);
}

static void write_angles(struct fixture *f, const char *name, int count, double step)
{
    const char *text = "";

    for (int n = 0; n < count; n++)
        text = test_format(f, "%s%.9g\r\n", text, n * step);
    test_write_text(f, name, text);
}

/* Writes scan.cfg and its files, and returns the line integrals. */
static float *write_scan(struct fixture *f, enum ct_beam beam)
{
    const bool cone = beam == CT_BEAM_CONE;
    const struct ct_orbit orbit = {{cone ? 1.5 : 1, cone ? 1.35 : 0.9}, 33.25, 23, 200, 300};
    struct ct_geometry geometry = {beam, COLUMNS, ROWS, VIEWS, NULL};

    spheres_orbit(f, &geometry, &orbit, 0, cone ? 6 : 3);
    float *integrals = spheres_project(f, &geometry);
    write_stack(f, "projections.nii", ROWS, VIEWS, integrals);
    write_angles(f, "angles.txt", VIEWS, cone ? 6 : 3);
    test_write_text(
        f, "scan.cfg",
        test_format(f,
                    "ct = { projections = \"projections.nii\"; angles = \"angles.txt\";\n"
                    "axis_column = 33.25; central_row = 23; pixel_mm = (%g, %g); %s };\n",
                    orbit.pixel_mm[0], orbit.pixel_mm[1],
                    cone ? "source_axis_mm = 200; source_detector_mm = 300;" : ""));
    return integrals;
}

/* Finds the spheres through the file's affine. */
static void check_volume(struct fixture *f, struct volume volume, double fraction)
{
    const struct placed_volume placed = placement_locate(NULL, &volume, false);
    float *image = test_host(f, volume_voxels(&volume), sizeof *image);

    placement_to_image(&placed, &volume, 0, image);
    spheres_check(&placed.grid, image, fraction, 10 * fraction);
}

static void the_beam_chooses_the_method_and_the_grid(void **state)
{
    struct fixture *f = *state;

    for (enum ct_beam beam = CT_BEAM_CONE; beam <= CT_BEAM_PARALLEL; beam++) {
        write_scan(f, beam);
        const struct volume volume = run_to_image(f, "scan.cfg");
        /* A cone covers whole slices over only 0.83 of its rows. */
        const int slices = beam == CT_BEAM_CONE ? 41 : ROWS;
        assert_memory_equal(volume.size, ((int[]){COLUMNS, COLUMNS, slices}), sizeof volume.size);
        check_volume(f, volume, 0.01);
        assert_contains(test_read_file(f, test_scratch_path(f, "image.json"), NULL),
                        beam == CT_BEAM_CONE ? "FDK, ramp" : "FBP, ramp");
        assert_contains(test_succeed(f, "run image.cfg"), "up to date");
        assert_memory_equal(run_to_image(f, "image.cfg --set recon.memory_limit_mb=0.7").values,
                            volume.values, volume_voxels(&volume) * sizeof(float));
        assert_run_refused(f, "scan.cfg --set recon.memory_limit_mb=0.1", "raise the limit");
    }
}

static void a_region_in_hounsfield_units_keeps_its_place(void **state)
{
    struct fixture *f = *state;

    write_scan(f, CT_BEAM_PARALLEL);
    const struct volume volume =
        run_to_image(f, "scan.cfg --set image.size=43,47,33 --set image.voxel_mm=1.2,1,1.3 --set "
                        "ct.image_centre_mm=-1,-4,-0.5 --set ct.water_per_mm=0.02 --set "
                        "recon.filter=shepp-logan");
    for (int64_t i = 0; i < volume_voxels(&volume); i++)
        volume.values[i] = 0.02f * (1 + volume.values[i] / 1000);
    check_volume(f, volume, 0.01);
    assert_contains(test_read_file(f, test_scratch_path(f, "image.json"), NULL), "\"HU\"");
}

static void sirt_takes_a_scan_that_is_too_short_for_fdk(void **state)
{
    struct fixture *f = *state;

    write_scan(f, CT_BEAM_CONE);
    assert_run_refused(f, "scan.cfg --set ct.views=3,30", "too short: it covers 168 degrees");
    check_volume(f,
                 run_to_image(f, "scan.cfg --set ct.views=3,30 --set recon.algorithm=sirt --set "
                                 "recon.iterations=20 --set recon.nonnegative=true --set "
                                 "image.voxel_mm=1.8"),
                 0.08);
    assert_contains(test_read_file(f, test_scratch_path(f, "image.csv"), NULL), "\n1,20,0.");
}

static void a_shifted_detector_needs_a_whole_turn(void **state)
{
    struct fixture *f = *state;
    const char *run = "run scan.cfg --dry-run --set output.image=a.nii";
    const char *shifted = test_format(f, "%s --set ct.axis_column=9.5", run);

    /* The detector's ends are then 10 and 56 pixels of 1 mm from the axis. */
    write_scan(f, CT_BEAM_PARALLEL);
    assert_null(strstr(test_succeed(f, run), "warning"));
    assert_diagnostic_says(test_succeed(f, shifted), "ct-shifted-detector", " 20 mm", " 112");
    write_angles(f, "angles.txt", VIEWS, 6);
    assert_null(strstr(test_succeed(f, shifted), "warning"));
}

static void counts_at_the_dark_level_are_repaired_and_reported(void **state)
{
    struct fixture *f = *state;
    float *counts = write_scan(f, CT_BEAM_CONE);
    float *darks = test_random(f, PIXELS, 1, 90, 110), *flats = test_random(f, PIXELS, 2, 4e3, 5e3);
    const char *arguments = "scan.cfg --set ct.flats=flats.nii --set ct.darks=darks.nii";

    for (int i = 0; i < VIEWS * PIXELS; i++) {
        const float dark = darks[i % PIXELS];
        counts[i] = i % 990 ? dark + (flats[i % PIXELS] - dark) * expf(-counts[i]) : dark - i % 7;
    }
    flats[33 * COLUMNS + 41] = 0;
    write_stack(f, "projections.nii", ROWS, VIEWS, counts);
    write_stack(f, "flats.nii", ROWS, 1, flats);
    write_stack(f, "darks.nii", ROWS, 1, darks);
    write_stack(f, "small.nii", ROWS - 1, 1, darks);

    const char *messages =
        test_succeed(f, test_format(f, "run %s --set output.image=a.nii", arguments));
    assert_diagnostic_says(messages, "ct-dark-counts", "warning: 200 ", "0.1 %");
    assert_diagnostic_says(messages, "ct-dead-pixels", "warning: 1 ");
    check_volume(f, test_volume(f, "a.nii"), 0.01);
    assert_run_refused(f, "scan.cfg", "seem to be counts");
    assert_run_refused(f, "scan.cfg --set ct.flats=darks.nii --set ct.darks=flats.nii", "swapped");
    assert_run_refused(f, "scan.cfg --set ct.flats=small.nii", "66 x 49 pixels");
}

static void angles_are_checked(void **state)
{
    struct fixture *f = *state;

    write_scan(f, CT_BEAM_PARALLEL);
    write_angles(f, "few.txt", VIEWS - 1, 3);
    write_angles(f, "radians.txt", VIEWS, M_PI / VIEWS);
    write_angles(f, "narrow.txt", VIEWS, 2);
    assert_run_refused(f, "scan.cfg --set ct.angles=few.txt", "has 59 angles, but");
    assert_run_refused(f, "scan.cfg --set ct.angles=radians.txt", "seem to be in radians");
    assert_run_refused(f, "scan.cfg --set ct.angles=narrow.txt --dry-run", "covers 120 degrees");
    assert_run_refused(f, "scan.cfg --set ct.angles=", "have no angles");
    check_volume(
        f, run_to_image(f, "scan.cfg --set ct.angles=radians.txt --set ct.angle_unit=radians"),
        0.01);
    check_volume(f, run_to_image(f, "scan.cfg --set ct.angles= --set ct.arc_deg=180"), 0.01);
}

static void settings_that_do_not_suit_the_scan_are_refused(void **state)
{
    struct fixture *f = *state;
    const char *const cases[][2] = {
        {"recon.algorithm=fbp", "cone beam need \"fdk\""},
        {"recon.algorithm=osem", "cone beam need \"fdk\""},
        {"recon.precision=half", "no effect"},
        {"data.mu_map=projections.nii", "no effect"},
        {"ct.source_detector_mm=100", "measure it from the source"},
        {"ct.axis_column=70", "outside the detector"},
        {"ct.views=5,61", "views 1 to 60"},
        {"image.voxel_mm=0.001", "the limits are"},
        {"ct.central_row=500 --set ct.image_centre_mm=0,0,0", "outside the field of view"},
        {"ct.image_centre_mm=90,0,0", "outside the field of view"},
    };

    write_scan(f, CT_BEAM_CONE);
    for (int n = 0; n < COUNT_OF(cases); n++)
        assert_run_refused(f, test_format(f, "scan.cfg --set %s", cases[n][0]), cases[n][1]);
}

static void doubtful_units_are_refused(void **state)
{
    struct fixture *f = *state;
    const char *const cases[][2] = {
        {"ct.projections=logarithms.nii", "ct-negative"},
        {"ct.water_per_mm=0.2", "ct-only-air"},
        {"ct.angles= --set ct.arc_deg=6.28 --set recon.algorithm=sirt --set recon.iterations=1",
         "ct-arc-unit"},
    };
    float *values = write_scan(f, CT_BEAM_CONE);

    for (int i = 0; i < VIEWS * PIXELS; i++)
        values[i] = -values[i];
    write_stack(f, "logarithms.nii", ROWS, VIEWS, values);
    assert_contains(test_program(f, "info logarithms.nii").out, "66 x 50 x 60 values");
    for (int n = 0; n < COUNT_OF(cases); n++) {
        const char *run = "run scan.cfg --force --set image.voxel_mm=3 --set output.image=a.nii";

        test_doubt(f, test_format(f, "%s --set %s", run, cases[n][0]), cases[n][1]);
    }
}

static void a_post_filter_smooths_and_keeps_the_sum(void **state)
{
    struct fixture *f = *state;

    write_scan(f, CT_BEAM_PARALLEL);
    const struct volume sharp = run_to_image(f, "scan.cfg");
    const struct volume smooth = run_to_image(f, "scan.cfg --set output.filter_fwhm_mm=3");
    const int64_t voxels = volume_voxels(&sharp);
    const float *ones = test_random(f, voxels, 1, 1, 1);

    assert_near(test_dot(smooth.values, ones, voxels) / test_dot(sharp.values, ones, voxels), 1,
                0.01);
    assert_at_most(test_dot(smooth.values, smooth.values, voxels),
                   0.97 * test_dot(sharp.values, sharp.values, voxels));
}

static void a_sweep_reads_the_scan_once_and_a_dry_run_writes_nothing(void **state)
{
    struct fixture *f = *state;

    write_scan(f, CT_BEAM_PARALLEL);
    test_write_text(f, "sweep.cfg",
                    "extends = \"scan.cfg\"; output = { image = \"out/a.nii\"; };\n"
                    "sweep = ({ key = \"recon.filter\"; values = (\"ramp\", \"hann\"); });\n");
    const struct program_result dry = test_program(f, "run sweep.cfg --dry-run");
    assert_contains(dry.out, "parallel beam, 60 views of 66 x 50 pixels");
    assert_contains(dry.out, "units: 1/mm");
    assert_false(file_exists(test_scratch_path(f, "out")));

    assert_int_equal(job_count(test_succeed(f, "run sweep.cfg"), "\ndata: "), 1);
    const struct volume alone = run_to_image(f, "scan.cfg --set recon.filter=hann");
    assert_memory_equal(test_volume(f, "out/a_filter-hann.nii").values, alone.values,
                        volume_voxels(&alone) * sizeof(float));
}

static void sweeps_and_restarts_go_on_from_the_same_volume(void **state)
{
    struct fixture *f = *state;
    const char *sirt = "run small.cfg --set recon.algorithm=sirt --set recon.iterations=3";

    write_scan(f, CT_BEAM_CONE);
    test_write_text(f, "small.cfg",
                    "extends = \"scan.cfg\"; image = { size = (17, 15, 9); voxel_mm = 4; };\n"
                    "output = { image = \"out/b.nii\"; };");
    test_write_text(f, "points.csv",
                    "output.label,recon.algorithm,recon.iterations,output.filter_fwhm_mm\n"
                    "long,sirt,3,0\nshort,sirt,1,5\nsmooth,fdk,,5\nsharp,fdk,,0\n");
    test_write_text(f, "s.cfg", "extends = \"small.cfg\"; sweep = ({ table = \"points.csv\"; });");
    assert_int_equal(job_count_steps(test_succeed(f, "run s.cfg"), "backprojection"), 1);
    assert_contains(job_read(f, "out/b_long.csv"), job_read(f, "out/b_short.csv"));
    assert_int_equal(job_count(job_read(f, "out/b_sweep.html"), "<img "), 4);
    test_succeed(f, "run small.cfg --set output.image=fdk.nii");
    job_assert_same_image(f, "out/b_sharp.nii", "fdk.nii");
    test_succeed(f, test_format(f, "%s --set output.image=sirt.nii", sirt));
    job_assert_same_image(f, "out/b_long.nii", "sirt.nii");

    job_interrupt(f, test_format(f, "%s --set recon.checkpoint_s=0", sirt), "b.checkpoint",
                  SIGKILL);
    assert_contains(test_succeed(f, sirt), "checkpoint after iteration 1");
    job_assert_same_image(f, "out/b.nii", "sirt.nii");
}

BACKEND_SUITE(TEST(sweeps_and_restarts_go_on_from_the_same_volume),
              TEST(the_beam_chooses_the_method_and_the_grid),
              TEST(a_region_in_hounsfield_units_keeps_its_place),
              TEST(sirt_takes_a_scan_that_is_too_short_for_fdk),
              TEST(a_shifted_detector_needs_a_whole_turn),
              TEST(counts_at_the_dark_level_are_repaired_and_reported), TEST(angles_are_checked),
              TEST(settings_that_do_not_suit_the_scan_are_refused),
              TEST(doubtful_units_are_refused), TEST(a_post_filter_smooths_and_keeps_the_sum),
              TEST(a_sweep_reads_the_scan_once_and_a_dry_run_writes_nothing))
