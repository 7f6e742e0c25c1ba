/* PETSIRD's and CASToR's files, from their names to the activity of their sources. Coarse voxels
 * and few iterations keep it quick. */
#include "recon/data/sensitivity.h"
#include "tests/support/study.h"
#include "tests/support/table_file.h"

struct source {
    double ras_mm[3], bq;
};

/* The image is in Bq/mm^3. */
static void check_sources(struct fixture *f, const struct source sources[3])
{
    const struct volume image = test_volume(f, "a.nii");
    const double voxel_mm3 = fabs(image.affine[0][0] * image.affine[1][1] * image.affine[2][2]);

    for (int n = 0; n < 3; n++) {
        double sum = 0, moment[3] = {0};

        for (int64_t i = 0; i < volume_voxels(&image); i++) {
            const int64_t voxel[3] = {i % image.size[0], i / image.size[0] % image.size[1],
                                      i / image.size[0] / image.size[1]};
            double mm[3];

            for (int axis = 0; axis < 3; axis++)
                mm[axis] = image.affine[axis][axis] * (double)voxel[axis] + image.affine[axis][3] -
                           sources[n].ras_mm[axis];
            if (mm[0] * mm[0] + mm[1] * mm[1] + mm[2] * mm[2] > 20 * 20)
                continue;
            sum += image.values[i];
            for (int axis = 0; axis < 3; axis++)
                moment[axis] += image.values[i] * mm[axis];
        }
        assert_at_most(hypot(hypot(moment[0], moment[1]), moment[2]) / sum, 1.5);
        assert_near(sum * voxel_mm3 / sources[n].bq, 1, 0.05);
    }
}

static void write_config(struct fixture *f, const char *data)
{
    test_write_text(f, "a.cfg",
                    test_format(f,
                                "data = { %s };\n"
                                "image = { voxel_mm = 6; fov_radius_mm = 90; };\n"
                                "recon = { iterations = 5; subsets = 1; };\n"
                                "output = { image = \"a.nii\"; };\n",
                                data));
}

static void petsird_gives_its_sources(void **state)
{
    static const struct source sources[] = {
        {{-50, -20, -12}, 2000}, {{30, -60, 4}, 1000}, {{10, 45, 15}, 500}};
    struct fixture *f = *state;

    write_config(f, test_format(f, "prompts = \"%s\";",
                                test_data_path(f, "open-formats/petsird-points/points.petsird")));
    assert_contains(test_succeed(f, "run a.cfg"), "randoms estimated from the delayeds");
    check_sources(f, sources);
}

static const struct source castor_sources[] = {
    {{-32, 12, -8}, 200}, {{18, 30, 2}, 100}, {{8, -28, 9}, 50}};

static void castors_list_gives_its_sources(void **state)
{
    struct fixture *f = *state;

    table_file_copy_castor(f);
    write_config(f, "prompts = \"list.Cdh\"; normalisation = \"norm.Cdh\";");
    test_succeed(f, "run a.cfg");
    check_sources(f, castor_sources);
    test_refuse(f, "run a.cfg --force --set data.normalisation=", "those of all pairs");
    test_refuse(f, "run a.cfg --force --set corrections.attenuation=none", "data.normalisation");
}

/* Calls `edit` on each record of a data file, as floats. */
static void edit_records(struct fixture *f, const char *name, size_t floats, void (*edit)(float *))
{
    size_t size = 0;
    float *values = (float *)test_read_file(f, test_scratch_path(f, name), &size);

    for (size_t n = 0; n < size / sizeof *values; n += floats)
        edit(values + n);
    test_write_file(f, name, values, size);
}

static void reverse_tof(float *record)
{
    record[5] = -record[5];
}

static void the_other_sign_of_tof_is_refused_until_it_is_stated(void **state)
{
    struct fixture *f = *state;

    table_file_copy_castor(f);
    edit_records(f, "list.Cdf", 8, reverse_tof);
    write_config(f, "prompts = \"list.Cdh\"; normalisation = \"norm.Cdh\";");
    test_refuse(f, "run a.cfg", "tof.reversed");
    test_run_with(f, "tof.reversed=true");
    check_sources(f, castor_sources);
}

/* The counts, the randoms and the scatter fall to 0.3, and so does the efficiency. */
static void scale_record(float *record)
{
    record[2] *= 0.3f;
    record[3] /= 0.3f;
    for (int n = 4; n < 14; n++)
        record[n] *= 0.3f;
}

static void castors_histogram_gives_its_sources_with_weights_too(void **state)
{
    struct fixture *f = *state;

    table_file_copy_castor(f);
    write_config(f, "prompts = \"histogram.Cdh\";");
    test_succeed(f, "run a.cfg");
    check_sources(f, castor_sources);

    const struct volume whole = test_volume(f, "a.nii");
    edit_records(f, "histogram.Cdf", 16, scale_record);
    test_succeed(f, "run a.cfg --force");
    assert_at_most(
        test_relative_l2(test_volume(f, "a.nii").values, whole.values, volume_voxels(&whole)),
        1e-3);
    test_refuse(f, "run a.cfg --force --set data.thin.fraction=0.5", "not whole");
}

/* Both are in the file's own frame. The corners of the grid are left out. */
static void the_sensitivity_is_that_of_etsis_simulator(void **state)
{
    enum {
        ACROSS = 55,
        ALONG = 19,
        VOXELS = ACROSS * ACROSS * ALONG,
    };
    struct fixture *f = *state;
    const char *folder = test_data_path(f, "open-formats/petsird-etsi-0.7");
    struct system_options options = {{{ACROSS, ACROSS, ALONG}, {2, 2, 2}, {0}},
                                     .fov_radius_mm = 80,
                                     .psf_fwhm_mm = {2.5, 2.5, 2.5}};
    struct table_file file;
    struct layout *layout = NULL;
    struct system *system = NULL;
    struct sensitivity_options factors = {.subsets = 1};
    struct sensitivity *sensitivity = NULL;
    size_t size = 0;

    grid_centre(&options.grid);
    assert_ok(
        f, table_file_read(f, test_format(f, "%s/simulated_petsird_lm_file.bin", folder), &file));
    assert_ok(f, layout_create(f->backend, &file.header->scanner, &(struct sinogram_shape){0},
                               &(struct tof){0}, convention_of(LINES_PHYSICAL), &layout, &f->err));
    assert_ok(f, system_create(layout, &options, &system, &f->err));
    assert_ok(f, pair_efficiency_create(layout, file.header->pairs, &factors.factor, &f->err));
    assert_ok(f, sensitivity_create(system, &factors, &sensitivity, &f->err));

    const float *ours = test_download(f, sensitivity_total(sensitivity), VOXELS);
    sensitivity_destroy(sensitivity);
    term_destroy(factors.factor);
    system_destroy(system);
    layout_destroy(layout);

    const char *bytes =
        test_read_file(f, test_format(f, "%s/reference_sensitivity_image.npy", folder), &size);
    const float *theirs = (const float *)(bytes + size) - VOXELS;
    double worst = 0;
    for (int i = 0; i < VOXELS; i++) {
        const int x = i / ALONG / ACROSS - ACROSS / 2, y = i / ALONG % ACROSS - ACROSS / 2;

        assert_that(isfinite(ours[i]));
        if (hypot(x, y) <= ACROSS / 2.0)
            worst = fmax(worst, fabsf(ours[i] / theirs[i] - 1));
    }
    assert_at_most(worst, 0.02);
}

BACKEND_SUITE(TEST(petsird_gives_its_sources), TEST(castors_list_gives_its_sources),
              TEST(the_other_sign_of_tof_is_refused_until_it_is_stated),
              TEST(castors_histogram_gives_its_sources_with_weights_too),
              TEST(the_sensitivity_is_that_of_etsis_simulator))
