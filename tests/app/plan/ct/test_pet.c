/* PET through the program: by FBP, and with attenuation from a reconstructed CT. */
#include "tests/app/plan/ct/running.h"

#include <sys/stat.h>

/* Over a label of the simulation's regions, leaving out some slices at each end. */
static double region_mean(const struct volume *image, const struct volume *regions, int label,
                          int margin)
{
    const int64_t plane = (int64_t)image->size[0] * image->size[1];
    double sum = 0, count = 0;

    assert_memory_equal(image->affine, regions->affine, sizeof image->affine);
    for (int64_t i = margin * plane; i < (image->size[2] - margin) * plane; i++)
        if (regions->values[i] == (float)label)
            sum += image->values[i], count++;
    return sum / count;
}

static void fbp_of_a_cylinder_agrees_with_osem(void **state)
{
    struct fixture *f = *state;

    test_write_text(
        f, "simulate.cfg",
        "scanner = { like = \"demo\"; rings = 6; block_rings = 0; block_crystals = 12;\n"
        "            virtual_crystals = 1; };\n"
        "tof = { bins = 3; bin_ps = 1000; }; data = { span = 3; };\n"
        "image = { size = (64, 64, 11); voxel_mm = 3.75; };\n"
        "simulate = { phantom = \"cylinder\"; counts = 1e7; randoms_fraction = 0.3;\n"
        "             folder = \"scan\"; };\n");
    test_succeed(f, "simulate simulate.cfg");
    const struct volume regions = test_volume(f, "scan/regions.nii.gz");
    const struct volume osem = run_to_image(f, "scan/reconstruct.cfg --set recon.iterations=2");
    const struct volume fbp = run_to_image(f, "scan/reconstruct.cfg --set recon.algorithm=fbp");
    const double mean = region_mean(&fbp, &regions, 1, 1);

    print_message("FBP %.1f, OSEM %.1f Bq/mL\n", mean, region_mean(&osem, &regions, 1, 1));
    assert_near(mean / region_mean(&osem, &regions, 1, 1), 1, 0.03);
    assert_near(mean / 5300, 1, 0.03);
    assert_contains(test_read_file(f, test_scratch_path(f, "image.json"), NULL), "SSRB-FBP");
}

static void fbp_histograms_events_frame_by_frame(void **state)
{
    struct fixture *f = *state;
    const char *fbp = "scan/reconstruct.cfg --set recon.algorithm=fbp";

    test_write_text(
        f, "simulate.cfg",
        "scanner = { like = \"demo\"; rings = 4; block_rings = 0; }; tof = { bins = 0; };\n"
        "image = { size = (64, 64, 7); voxel_mm = 3.75; };\n"
        "simulate = { phantom = \"cylinder\"; counts = 1e6; format = \"events\";\n"
        "             folder = \"scan\"; };\n");
    test_succeed(f, "simulate simulate.cfg");
    assert_run_refused(f, fbp, "data.mode = \"sinogram\"");

    const struct volume regions = test_volume(f, "scan/regions.nii.gz");
    struct volume frames = run_to_image(
        f, test_format(f, "%s --set data.mode=sinogram --set frames.durations_s=20,40", fbp));
    assert_int_equal(frames.frames, 2);
    for (int n = 0; n < 2; n++, frames.values += volume_voxels(&frames))
        assert_near(region_mean(&frames, &regions, 1, 1) / 5300, 1, 0.03);
}

static void the_example_corrects_pet_with_its_own_ct(void **state)
{
    struct fixture *f = *state;
    const char *const names[] = {"simulate", "fdk", "pet"};

    /* A copy, since the example writes beside its folder. */
    assert_int_equal(mkdir(test_scratch_path(f, "configs"), 0700), 0);
    assert_int_equal(mkdir(test_scratch_path(f, "configs/ct"), 0700), 0);
    for (int n = 0; n < COUNT_OF(names); n++) {
        const char *name = test_format(f, "configs/ct/%s.cfg", names[n]);

        test_write_text(f, name, test_read_file(f, test_source_path(f, name), NULL));
        const char *messages =
            test_succeed(f, test_format(f, "%s %s", n ? "run" : "simulate", name));
        assert_null(strstr(messages, "warning"));
    }
    const struct volume with_ct = test_volume(f, "out/ct/pet.nii");
    const struct volume with_truth = run_to_image(
        f, "configs/ct/pet.cfg --set data.ct= --set data.mu_map=out/ct/scan/mu.nii.gz");
    const double difference =
        test_relative_l2(with_ct.values, with_truth.values, volume_voxels(&with_ct));

    /* The CT blurs the phantom's edges. Upside down, it would give 0.35. */
    print_message("%.4f from the image with the true map\n", difference);
    assert_at_most(difference, 0.02);
}

BACKEND_SUITE(TEST(fbp_of_a_cylinder_agrees_with_osem), TEST(fbp_histograms_events_frame_by_frame),
              TEST(the_example_corrects_pet_with_its_own_ct))
