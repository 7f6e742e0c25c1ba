/* output.save.sensitivity writes what data.sensitivity reads. */
#include "app/files/file.h"
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

static struct volume image_with(struct fixture *f, const char *setting)
{
    test_run_with(f, test_format(f, "recon.iterations=1 --set %s", setting));
    return test_volume(f, "out/b.nii");
}

static double difference(struct volume a, struct volume b)
{
    assert_int_equal(volume_voxels(&a), volume_voxels(&b));
    return test_relative_l2(a.values, b.values, volume_voxels(&a));
}

static struct volume image_with_saved(struct fixture *f, const char *setting, float gain)
{
    const struct volume saved = test_volume(f, "out/b_sensitivity.nii");

    for (int64_t i = 0; i < volume_voxels(&saved); i++)
        saved.values[i] *= gain;
    test_write_volume(f, "given.nii", &saved);
    return image_with(f, test_format(f, "data.sensitivity=given.nii --set %s", setting));
}

static void it_gives_the_same_image_again(void **state)
{
    struct fixture *f = *state;
    const char *const settings[] = {
        "data.mode=listmode --set image.size=11,9,3 --set projector.psf_fwhm_mm=6",
        "data.mode=listmode --set study.position=FFDR --set study.overrule=position --set "
        "data.mu_map= --set metrics.reference= --set metrics.regions=",
        "data.mode=sinogram --set recon.subsets=6"};

    test_simulate_tiny(f,
                       "--set tof.bins=0 --set simulate.format=petlink --set simulate.counts=3e4");
    for (int n = 0; n < COUNT_OF(settings); n++) {
        const struct volume computed =
            image_with(f, test_format(f, "output.save.sensitivity=true --set %s", settings[n]));

        assert_at_most(difference(image_with_saved(f, settings[n], 1), computed), 1e-6);
    }
}

static void the_subsets_of_a_sinogram_follow_it(void **state)
{
    struct fixture *f = *state;
    const char *const setting = "data.randoms= --set recon.subsets=6";

    test_simulate_tiny(f, "--set tof.bins=0");

    const struct volume halved =
        image_with(f, test_format(f, "output.save.sensitivity=true --set %s", setting));
    for (int64_t i = 0; i < volume_voxels(&halved); i++)
        halved.values[i] /= 2;
    assert_at_most(difference(image_with_saved(f, setting, 2), halved), 1e-5);
    assert_diagnostic(test_run_with(f, "data.sensitivity=given.nii --set recon.subsets=6 --set "
                                       "data.sensitivity_shared=true"),
                      "sensitivity-shared");
}

static void each_bed_has_its_own_in_its_place(void **state)
{
    struct fixture *f = *state;
    const char *const second =
        "'beds=({prompts=\"scan/bed2-prompts.hs\"; offset_mm=20;})' --set metrics.reference=";

    test_simulate_tiny(f, "--set tof.bins=0 --set simulate.bed_offsets_mm=0,20");
    test_run_with(f, "output.save.sensitivity=true");
    assert_false(file_exists(test_scratch_path(f, "out/b_sensitivity.nii")));
    assert_near(fabs(test_volume(f, "out/b_sensitivity_bed2.nii").affine[2][3] -
                     test_volume(f, "out/b_sensitivity_bed1.nii").affine[2][3]),
                20, 1e-3);
    test_refuse(f, "run a.cfg --dry-run --set data.sensitivity=out/b_sensitivity_bed2.nii",
                "one by one");

    const struct volume alone = image_with(f, second);
    assert_at_most(
        difference(
            image_with(
                f, test_format(f, "data.sensitivity=out/b_sensitivity_bed2.nii --set %s", second)),
            alone),
        1e-5);
}

static void a_file_of_another_program_is_kept(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0");
    test_write_text(f, "c_sensitivity.nii", "mine");
    test_refuse(f, "run a.cfg --set output.image=c.nii --set output.save.sensitivity=true",
                "--force");
}

BACKEND_SUITE(TEST(it_gives_the_same_image_again), TEST(the_subsets_of_a_sinogram_follow_it),
              TEST(each_bed_has_its_own_in_its_place), TEST(a_file_of_another_program_is_kept))
