/* Measured projections against other programs' images, with no fitted scale. */
#include "tests/app/plan/ct/running.h"

struct agreement {
    double l2, mean; /* both relative */
};

/* Within a radius, in voxels. The reference's slice k is the image's slice first + k * stride. */
static struct agreement compare(const struct volume *image, const struct volume *reference,
                                double radius, int first, int stride)
{
    const int width = reference->size[0], plane = width * width;
    double squares = 0, norm = 0, sum = 0, reference_sum = 0;

    assert_int_equal(image->size[0], width);
    for (int k = 0; k < reference->size[2]; k++)
        for (int i = 0; i < plane; i++) {
            const int x = i % width, y = i / width;
            const double value = image->values[(first + k * stride) * plane + i];
            const double expected = reference->values[k * plane + i];

            if (hypot(x - (width - 1) / 2.0, y - (width - 1) / 2.0) > radius)
                continue;
            squares += pow(value - expected, 2);
            norm += expected * expected;
            sum += value;
            reference_sum += expected;
        }
    print_message("relative L2 %.2e, mean off by %.1e\n", sqrt(squares / norm),
                  sum / reference_sum - 1);
    return (struct agreement){sqrt(squares / norm), sum / reference_sum - 1};
}

static const char *data_file(struct fixture *f, const char *scan, const char *ending)
{
    return test_data_path(f, test_format(f, "ct/%s_%s", scan, ending));
}

static void check_parallel_scan(struct fixture *f, const char *scan, const char *settings,
                                double radius, int first, int stride, double tolerance)
{
    const struct volume reference = test_volume(f, data_file(f, scan, "ref_fbp.nii.gz"));

    test_write_text(
        f, "scan.cfg",
        test_format(f,
                    "ct = { projections = \"%s\"; flats = \"%s\"; darks = \"%s\";\n"
                    "angles = \"%s\"; %s",
                    data_file(f, scan, "proj.nii.gz"), data_file(f, scan, "flat.nii.gz"),
                    data_file(f, scan, "dark.nii.gz"), data_file(f, scan, "angles.txt"), settings));
    const struct volume single = run_to_image(f, "scan.cfg");
    const struct volume half = run_to_image(f, "scan.cfg --set recon.precision=half");
    const struct volume uint8 = run_to_image(f, "scan.cfg --set recon.precision=uint8");
    const struct agreement agreements[] = {compare(&single, &reference, radius, first, stride),
                                           compare(&half, &single, radius, 0, 1),
                                           compare(&uint8, &single, radius, 0, 1)};
    const double tolerances[] = {tolerance, 2e-3, 2e-2};

    for (int n = 0; n < COUNT_OF(agreements); n++) {
        assert_at_most(agreements[n].l2, tolerances[n]);
        assert_near(agreements[n].mean, 0, 5e-4);
    }
}

static void wire_matches_scikit_image(void **state)
{
    check_parallel_scan(*state, "wire", "axis_column = 86; }; image = { size = (141, 141, 63); };",
                        70, 8, 9, 2e-3);
}

/* ASTRA's CPU backprojector follows rays, and so interpolates differently. */
static void tooth_matches_astra(void **state)
{
    check_parallel_scan(*state, "tooth",
                        "axis_column = 295.5; }; image = { size = (400, 400, 2); };", 195, 0, 1,
                        4e-2);
}

static void the_fan_beam_disc_matches_its_authors_image(void **state)
{
    struct fixture *f = *state;
    const struct volume reference = test_volume(f, data_file(f, "htc_ta", "ref_fbp.nii.gz"));
    const char *orbit =
        test_format(f,
                    "scan.cfg --set ct.angles=%s --set ct.pixel_mm=0.2 --set "
                    "ct.source_axis_mm=410.66 --set ct.source_detector_mm=553.74 --set ct.views=",
                    data_file(f, "htc_ta", "angles.txt"));

    test_write_text(
        f, "scan.cfg",
        test_format(f,
                    "ct = { projections = \"%s\"; }; recon = { algorithm = \"fdk\"; };\n"
                    "image = { size = (512, 512, 1); voxel_mm = 0.14832232; };",
                    data_file(f, "htc_ta", "proj.nii.gz")));
    const struct volume whole = run_to_image(
        f, test_format(f, "scan.cfg --set ct.vectors=%s", data_file(f, "htc_ta", "vectors.txt")));
    assert_at_most(compare(&whole, &reference, 250, 0, 1).l2, 2e-3);

    /* Half the views have other noise. With the fan angle's sign wrong, this would be 0.15. */
    const struct volume part = run_to_image(f, test_format(f, "%s1,385", orbit));
    assert_at_most(compare(&part, &reference, 250, 0, 1).l2, 0.055);
    assert_run_refused(f, test_format(f, "%s1,361", orbit), "covers 180.5 degrees, and 191.5");
}

BACKEND_SUITE(TEST(wire_matches_scikit_image), TEST(tooth_matches_astra),
              TEST(the_fan_beam_disc_matches_its_authors_image))
