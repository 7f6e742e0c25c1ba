/* The program against images that STIR reconstructed. */
#include "tests/support/study.h"

struct stir_case {
    const char *name;
    int subsets;
    double beta_quadratic, beta_rdp;
    bool kappa;
    double tolerance;
};

static void compare(struct fixture *f, const char *reference_path, double tolerance)
{
    const struct volume ours = test_volume(f, "out.nii"), theirs = test_volume(f, reference_path);

    assert_memory_equal(ours.size, theirs.size, sizeof ours.size);
    assert_at_most(test_relative_l2(ours.values, theirs.values, volume_voxels(&ours)), tolerance);
    /* STIR's z = 0 is its first plane; ours is the middle of the scanner. */
    const double shift_mm = (ours.size[2] - 1) / 2.0 * ours.affine[2][2];
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            assert_near(ours.affine[row][column] + (row == 2 && column == 3 ? shift_mm : 0),
                        theirs.affine[row][column], 1e-3);
}

static void reconstruct(struct fixture *f, struct stir_case c)
{
    const char *folder = test_data_path(f, test_format(f, "stir-reference/synthetic/%s", c.name));
    const char *osl =
        test_format(f, "run a.cfg --force --set recon.algorithm=osl %s",
                    c.kappa ? test_format(f, "--set 'prior.kappa=%s/kappa.hv'", folder) : "");

    test_write_text(
        f, "a.cfg",
        test_format(f,
                    "data = { prompts = \"%1$s/prompts.hs\"; normalisation = \"%1$s/norm.hs\";\n"
                    "         additive = \"%1$s/additive.hs\"; };\n"
                    "image = { initial = \"%1$s/initial.hv\"; };\n"
                    "projector = { convention = \"stir\"; };\n"
                    "recon = { iterations = 3; subsets = %2$d; };\n"
                    "output = { image = \"out.nii\"; };\n",
                    folder, c.subsets));
    test_succeed(f, "run a.cfg");
    compare(f, test_format(f, "%s/osem.nii.gz", folder), c.tolerance);
    test_succeed(f, test_format(f, "%s --set prior.potential=quadratic --set prior.beta=%g", osl,
                                c.beta_quadratic));
    compare(f, test_format(f, "%s/osl_quadratic.nii.gz", folder), c.tolerance);
    test_succeed(
        f,
        test_format(f, "%s --set prior.potential=rdp --set prior.beta=%g --set prior.epsilon=0.01",
                    osl, c.beta_rdp));
    compare(f, test_format(f, "%s/osl_rdp.nii.gz", folder), c.tolerance);
}

static void span_1(void **state)
{
    reconstruct(*state, (struct stir_case){"span1", 5, 0.46, 1.3, false, 1e-3});
}

static void span_3_with_mashed_views_and_kappa(void **state)
{
    reconstruct(*state, (struct stir_case){"span3-mash2", 4, 0.24, 0.67, true, 1e-3});
}

static void time_of_flight(void **state)
{
    reconstruct(*state, (struct stir_case){"tof", 4, 0.69, 1.9, false, 5e-3});
}

static const char *const mmr_data =
    "data = { prompts = \"%1$s/mmr-listmode/small_listmode_file.l.hdr\";\n"
    "  normalisation = \"%1$s/mmr-nema-norm-mumap/norm.n.hdr\";\n"
    "  span = 11; max_ring_difference = 60; tangential_bins = 172; };\n"
    "image = { initial = \"%1$s/stir-reference/mmr/initial.hv\"; };\n"
    "recon = { iterations = 2; subsets = 3; };\n"
    "output = { image = \"out.nii\"; };\n";

/* Scales our image to fit STIR's, whose factors were a millionth of the efficiencies. */
static double difference_scale_apart(struct fixture *f)
{
    const struct volume ours = test_volume(f, "out.nii");
    const struct volume theirs =
        test_volume(f, test_data_path(f, "stir-reference/mmr/osem_6.nii.gz"));
    const int64_t voxels = volume_voxels(&ours);
    const double scale =
        test_dot(ours.values, theirs.values, voxels) / test_dot(ours.values, ours.values, voxels);

    for (int64_t i = 0; i < voxels; i++)
        ours.values[i] *= (float)scale;
    return test_relative_l2(ours.values, theirs.values, voxels);
}

static void the_real_mmr_scan(void **state)
{
    struct fixture *f = *state;

    test_write_text(f, "a.cfg", test_format(f, mmr_data, test_data_path(f, ".")));
    test_succeed(f, "run a.cfg --set projector.convention=stir");
    assert_at_most(difference_scale_apart(f), 0.02);
    assert_that(test_sidecar_number(f, "out.json", "Counts") == 200584);
}

BACKEND_SUITE(TEST(span_1), TEST(span_3_with_mashed_views_and_kappa), TEST(time_of_flight),
              TEST(the_real_mmr_scan))
