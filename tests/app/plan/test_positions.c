/* One scan, read as each of the eight positions of a patient. */
#include "tests/support/job.h"

/* A source at x = 44, y = -72 and z = 5 mm in the scanner, whose y points down. */
static void scan_source(struct fixture *f)
{
    struct volume source = {.size = {23, 21, 5},
                            .frames = 1,
                            .affine = {{11, 0, 0, -121}, {0, 12, 0, -120}, {0, 0, 5, -10}}};

    source.values = test_host(f, volume_voxels(&source), sizeof *source.values);
    source.values[(1 * 21 + 16) * 23 + 7] = 1e5f;
    test_write_volume(f, "source.nii", &source);
    job_write_study(f, "--set simulate.phantom=source.nii");
    test_shell(f, "grep -v '^patient ' scan/prompts.hs >plain.hs");
}

static void set_header(struct fixture *f, const char *lines)
{
    test_write_text(f, "lines", lines);
    assert_int_equal(test_shell(f, "sed '1r lines' plain.hs >scan/prompts.hs").status, 0);
}

static void assert_peak(struct fixture *f, const double ras_mm[3])
{
    const struct volume image = test_volume(f, "out/b.nii");
    int64_t peak = 0;

    for (int64_t i = 0; i < volume_voxels(&image); i++)
        peak = image.values[i] > image.values[peak] ? i : peak;
    for (int axis = 0; axis < 3; peak /= image.size[axis++])
        assert_near(image.affine[axis][axis] * (double)(peak % image.size[axis]) +
                        image.affine[axis][3],
                    ras_mm[axis], 1e-3);
}

static void a_source_lies_where_the_position_puts_it(void **state)
{
    struct fixture *f = *state;
    static const struct {
        const char *header;
        double ras_mm[3];
    } cases[] = {
        {"", {-44, 72, -5}},
        {"%patient orientation := HFP\n", {44, -72, -5}},
        {"%patient orientation := FFS\n", {44, 72, 5}},
        {"%patient orientation := FFP\n", {-44, -72, 5}},
        {"%patient orientation := HFDR\n", {-72, -44, -5}},
        {"%patient orientation := HFDL\n", {72, 44, -5}},
        {"%patient orientation := FFDR\n", {-72, 44, 5}},
        {"%patient orientation := FFDL\n", {72, -44, 5}},
        {"patient orientation := feet_in\npatient rotation := left\n", {72, -44, 5}},
        {"patient orientation := feet_in\n", {44, 72, 5}},
    };

    scan_source(f);
    for (int n = 0; n < COUNT_OF(cases); n++) {
        set_header(f, cases[n].header);
        test_run_with(f, "recon.algorithm=osem");
        assert_peak(f, cases[n].ras_mm);
    }
    set_header(f, "patient orientation := feet_in\npatient rotation := other\n");
    test_refuse(f, "run a.cfg --force", "study.position");
    test_run_with(f, "study.position=FFP");
    assert_peak(f, cases[3].ras_mm);
}

/* The phantom and its mu-map go into the scanner, and the image comes out, by the same turn. */
static void a_patient_on_one_side_keeps_the_activity(void **state)
{
    struct fixture *f = *state;

    job_write_study(
        f, "--set study.position=FFDL --set simulate.phantom=nema --set simulate.counts=1e6 "
           "--set image.size=31,29,5");
    test_run_with(f, "recon.algorithm=osem --set recon.iterations=6");

    const struct volume image = test_volume(f, "out/b.nii"),
                        truth = test_volume(f, "scan/truth.nii.gz");
    const int64_t voxels = volume_voxels(&truth);
    assert_memory_equal(image.affine, truth.affine, sizeof truth.affine);
    assert_near(test_dot(image.values, truth.values, voxels) /
                    test_dot(truth.values, truth.values, voxels),
                1, 0.05);
    test_succeed(f, "run a.cfg --set image.like=out/b.nii --set recon.algorithm=osem "
                    "--set recon.iterations=6 --set output.image=like.nii");
    job_assert_same_image(f, "like.nii", "out/b.nii");
}

SUITE(TEST(a_source_lies_where_the_position_puts_it),
      TEST(a_patient_on_one_side_keeps_the_activity))
