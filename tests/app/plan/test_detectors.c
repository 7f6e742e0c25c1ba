/* Dead time and calibration of an mMR that records only its direct planes and central bins. */
#include "app/formats/siemens/petlink.h"
#include "recon/corrections/singles.h"
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

/* The square of 1 + P s + N s^2, for a block with half of a bucket's 200,000 singles a second. */
static const double live_at_200000 = 0.79796;

static void simulate(struct fixture *f, const char *options)
{
    test_write_text(
        f, "simulate.cfg",
        "scanner = { like = \"siemens-mmr\";\n"
        "            sinogram = { span = 1; max_ring_difference = 0; tangential_bins = 9; }; };\n"
        "image = { size = (3, 3, 8); voxel_mm = (8, 8, 32.5); };\n"
        "study = { isotope = \"Rb-82\"; };\n"
        "simulate = { phantom = \"cylinder\"; counts = 3e5; folder = \"scan\"; };\n");
    test_write_text(f, "a.cfg",
                    "extends = \"scan/reconstruct.cfg\";\n"
                    "recon = { iterations = 1; subsets = 1; };\n"
                    "output = { image = \"out/b.nii\"; };\n");
    test_succeed(f, test_format(f, "simulate simulate.cfg %s", options));
}

static double sum_of_planes(const struct volume *image, int frame, int first, int count)
{
    const float *values = image->values + frame * volume_voxels(image);
    const int plane = image->size[0] * image->size[1];
    double sum = 0;

    for (int i = first * plane; i < (first + count) * plane; i++)
        sum += values[i];
    return sum;
}

static struct volume run(struct fixture *f, const char *setting)
{
    test_run_with(f, setting);
    return test_volume(f, "out/b.nii");
}

static void a_decaying_source_with_a_fifth_lost_is_flat(void **state)
{
    struct fixture *f = *state;

    simulate(f, "--set simulate.format=petlink --set simulate.singles_per_s=2e5 "
                "--set frames.durations_s=20,40,60,120");

    /* The last frame has lost 5 %. Each is noisy by about 0.5 %. */
    const struct volume corrected = run(f, "corrections.dead_time=auto");
    for (int frame = 0; frame < 3; frame++)
        assert_near(sum_of_planes(&corrected, frame, 0, 8) / sum_of_planes(&corrected, 3, 0, 8), 1,
                    0.02);

    const struct volume plain = run(f, "corrections.dead_time=none");
    assert_near(sum_of_planes(&plain, 0, 0, 8) / sum_of_planes(&corrected, 0, 0, 8), 0.814, 0.003);
    const struct volume given = run(f, "corrections.dead_time=2");
    assert_near(sum_of_planes(&given, 0, 0, 8) / sum_of_planes(&plain, 0, 0, 8), 2, 1e-4);
}

static void each_frame_loses_counts_in_its_own_blocks(void **state)
{
    struct fixture *f = *state;
    const char *const modes[] = {"sinogram", "listmode"};
    size_t size = 0;

    simulate(f, "--set simulate.format=petlink --set simulate.singles_per_s=8 "
                "--set simulate.counts=3e4 --set frames.durations_s=5,5");

    /* From the report at 6 s on, the first four rings of blocks are busy. */
    uint32_t *words = (uint32_t *)test_read_file(f, test_scratch_path(f, "scan/scan.l"), &size);
    bool is_busy = false;
    for (size_t i = 0; i < size / sizeof *words; i++) {
        const uint32_t bucket = (words[i] - PETLINK_SINGLES_TAG) / PETLINK_SINGLES_RATES;

        is_busy |= words[i] == PETLINK_TIME_TAG + 6000;
        if (is_busy && bucket < MMR_BUCKETS / 2)
            words[i] = PETLINK_SINGLES_TAG + bucket * PETLINK_SINGLES_RATES + 200000 / 8;
    }
    test_write_file(f, "scan/scan.l", words, size);

    for (int n = 0; n < COUNT_OF(modes); n++) {
        const char *mode = test_format(f, "data.mode=%s", modes[n]);
        const struct volume corrected = run(f, mode);
        const struct volume plain =
            run(f, test_format(f, "%s --set corrections.dead_time=none", mode));

        for (int frame = 0; frame < 2; frame++)
            for (int first = 0; first <= 5; first += 5)
                assert_near(sum_of_planes(&plain, frame, first, 3) /
                                sum_of_planes(&corrected, frame, first, 3),
                            frame == 1 && first == 0 ? live_at_200000 : 1, 1e-3);
    }

    /* A point of a sweep must not keep the pattern of the point before. */
    test_run_with(f, "corrections.dead_time=none");
    test_write_text(
        f, "s.cfg",
        "extends = \"a.cfg\";\n"
        "sweep = ({ key = \"corrections.dead_time\"; values = (\"auto\", \"none\"); });\n");
    test_succeed(f, "run s.cfg");
    job_assert_same_image(f, "out/b_dead_time-none.nii", "out/b.nii");
}

static void a_real_header_s_singles_leave_0_976(void **state)
{
    struct fixture *f = *state;
    const char *real = test_data_path(f, "vendor-headers/mMR_sinogram.s.hdr");

    simulate(f, "");
    assert_diagnostic(test_run_with(f, "corrections.dead_time=auto"), "singles-missing");
    test_refuse(f, "run a.cfg --force --set corrections.dead_time=singles", "no singles");
    test_shell(
        f, test_format(f, "grep 'bucket singles' '%s' >rates; sed -i '1r rates' scan/prompts.hs",
                       real));
    test_run_with(f, "corrections.dead_time=auto");
    assert_near(1 / test_sidecar_number(f, "out/b.json", "DeadTimeFactor"), 0.9760, 1e-4);
    /* The writer knows no backend, and needs DCMTK's dictionary, which a GPU's node may lack. */
    if (BACKEND_IS_CUDA(f->backend))
        return;
    test_run_with(f, "output.dicom=series");
    assert_int_equal(test_shell(f, "grep -rqa DTIM series").status, 0);
}

static void the_header_s_calibration_is_taken_only_on_request(void **state)
{
    struct fixture *f = *state;
    const char *norm = test_format(f, "data.normalisation='%s' --set corrections.calibration",
                                   test_data_path(f, "mmr-nema-norm-mumap/norm.n.hdr"));

    simulate(f, "");
    test_refuse(f, "run a.cfg --set corrections.calibration=header", "data.normalisation");
    test_run_with(f, test_format(f, "%s=", norm));
    assert_string_equal(test_sidecar_field(f, "out/b.json", "Units"), "\"arbitrary\"");
    assert_diagnostic(test_run_with(f, test_format(f, "%s=header", norm)),
                      "calibration-provisional");
    assert_near(test_sidecar_value(f, "out/b.json", "DoseCalibrationFactor"), 4.068e7, 1e4);
    assert_contains(test_sidecar_field(f, "out/b.json", "DoseCalibrationSource"),
                    "quantification factor");
    assert_contains(job_read(f, "out/b.cfg"), "\n    calibration = \"header\";");
}

BACKEND_SUITE(TEST(a_decaying_source_with_a_fifth_lost_is_flat),
              TEST(each_frame_loses_counts_in_its_own_blocks),
              TEST(a_real_header_s_singles_leave_0_976),
              TEST(the_header_s_calibration_is_taken_only_on_request))
