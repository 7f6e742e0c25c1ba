#include "app/formats/interfile/systems.h"
#include "tests/app/config/loading.h"
#include "tests/support/formats.h"

#define RING "rings = 4; crystals_per_ring = 24; radius_mm = 100; ring_pitch_mm = 5; "

static const struct scanner_model *load_scanner(struct fixture *f, const char *value)
{
    return &load_settings(f, test_format(f, BASE "scanner = %s;", value), NULL)->scanner;
}

static struct sinogram_shape shape_of(struct fixture *f, const struct scanner_model *model)
{
    struct sinogram_shape shape;

    assert_ok(f, sinogram_shape_from_binning(&model->geometry, &model->binning, &shape, &f->err));
    return shape;
}

static void presets_are_complete(void **state)
{
    struct fixture *f = *state;
    int count = 0;

    for (; scanner_preset_name(count); count++) {
        const struct scanner_model *model =
            load_scanner(f, test_format(f, "\"%s\"", scanner_preset_name(count)));

        assert_that(model->manufacturer && model->model && model->geometry.energy_resolution > 0);
        assert_that(model->tof.bins == 0 || model->tof.bins % 2 == 1);
    }
    assert_int_equal(count, 10);
    assert_int_equal(shape_of(f, load_scanner(f, "\"Siemens-mMR\"")).planes, 837);

    /* The NEMA body phantom is 300 mm wide. */
    const struct scanner_model *demo = load_scanner(f, "\"demo\"");
    const struct tof tof = tof_from_timing(&demo->tof, 3);
    const double edge_rad =
        M_PI * (demo->binning.tangential_bins - 1) / 2 / demo->geometry.crystals_per_ring;
    assert_that(demo->geometry.radius_mm * sin(edge_rad) > 175 && tof.bins * tof.bin_mm > 400);
    assert_near(tof.sigma_mm, 25.46, 0.01);
}

static void presets_agree_with_the_headers_of_their_scanners(void **state)
{
    struct fixture *f = *state;
    const char *const pairs[][2] = {
        {"mMR_span11.hs", "siemens-mmr"},
        {"mCT_span11_tof.hs", "siemens-mct"},
        {"Vision600_span19_tof.hs", "siemens-vision-600"},
        {"DiscoveryMI4_span2_tof.hs", "ge-discovery-mi-4"},
        {"PET_TOF_Interfile_header_Signa_PETMR.hs", "ge-signa"},
    };

    for (int n = 0; n < COUNT_OF(pairs); n++) {
        const char *path = test_data_path(f, test_format(f, "vendor-headers/%s", pairs[n][0]));
        const struct scanner_model *preset = load_scanner(f, test_format(f, "\"%s\"", pairs[n][1]));
        const struct scanner_model *named = load_scanner(f, test_format(f, "\"%s\"", path));
        const struct sinogram_shape usual = shape_of(f, preset);
        struct scan_header header;
        struct sinogram_shape shape;

        assert_ok(f, scan_header_read(path, &header, &f->err));
        assert_string_equal(header.preset, pairs[n][1]);
        assert_ok(f, read_shape_at(path, &preset->geometry, &shape, &f->err));
        assert_that(sinogram_shape_equal(&shape, &usual));
        assert_memory_equal(&named->binning, &preset->binning, sizeof named->binning);
        /* STIR's GE scanners are cylinders; the presets' flat modules have a test of their own. */
        const struct scanner *cylinder =
            preset->geometry.shape == SCANNER_CYLINDER ? &preset->geometry : &named->geometry;
        const struct known_system system = known_system_find(pairs[n][1]);
        assert_that(system.rings == cylinder->rings &&
                    system.crystals_per_ring == cylinder->crystals_per_ring);
        assert_near(system.radius_mm + system.depth_mm, cylinder->radius_mm + cylinder->depth_mm,
                    1e-3);
        assert_near(system.ring_pitch_mm, cylinder->ring_pitch_mm, 1e-4);
        assert_near(system.view_offset_deg, cylinder->view_offset_deg, 1e-4);
        for (int crystal = 0; crystal < scanner_crystals(&header.scanner); crystal += 101) {
            float ours_mm[3], theirs_mm[3];

            scanner_crystal_mm(cylinder, crystal, ours_mm);
            scanner_crystal_mm(&header.scanner, crystal, theirs_mm);
            for (int axis = 0; axis < 3; axis++)
                assert_near(ours_mm[axis], theirs_mm[axis], 1e-3);
        }
        assert_int_equal(preset->tof.bins, header.tof.bins);
        assert_near(preset->tof.fwhm_ps, named->tof.fwhm_ps, 0.01);
        /* The Signa's sample header has a bin width that STIR's own table contradicts. */
        if (strcmp(pairs[n][1], "ge-signa") != 0)
            assert_near(preset->tof.bin_ps, named->tof.bin_ps, 0.01);
    }
    assert_string_equal(
        load_scanner(
            f, test_format(f, "\"%s\"", test_data_path(f, "vendor-headers/mMR_listmode.l.hdr")))
            ->model,
        "Biograph mMR");
}

/* The Signa's values are rows of CASToR's table, turned to our axes and moved to its depth of
 * interaction. The Discovery MI's follow from its modules' sizes. */
static void ge_presets_have_flat_modules(void **state)
{
    static const struct {
        const char *preset;
        int ring, position;
        double xyz_mm[3];
    } cases[] = {
        {"\"ge-signa\"", 0, 0, {-30.263, -320.3, -122.542}},
        {"\"ge-signa\"", 8, 3, {-18.338, -320.3, -80.018}},
        {"\"ge-signa\"", 9, 4, {-14.063, -320.3, -71.902}},
        {"\"ge-signa\"", 44, 7 * 16 + 15, {320.3, 30.262, 122.542}},
        {"\"ge-discovery-mi-4\"", 0, 0, {-30.234, -380.56, -97.222}},
        {"\"ge-discovery-mi-4\"", 18, 17 * 16 + 8, {-2.016, 380.56, 4.058}},
        {"\"ge-discovery-mi-3\"", 26, 15, {30.234, -380.56, 71.902}},
        {"\"ge-discovery-mi-5\"", 44, 15, {30.234, -380.56, 122.542}},
        {"\"ge-discovery-mi-6\"", 53, 15, {30.234, -380.56, 147.862}},
    };
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const struct scanner *s = &load_scanner(f, cases[n].preset)->geometry;
        float xyz_mm[3];

        scanner_crystal_mm(s, cases[n].ring * s->crystals_per_ring + cases[n].position, xyz_mm);
        for (int axis = 0; axis < 3; axis++)
            assert_near(xyz_mm[axis], cases[n].xyz_mm[axis], 2e-3);
    }
}

static void users_describe_their_own(void **state)
{
    struct fixture *f = *state;
    float xyz_mm[3];

    write_text(f, "own/bare.cfg",
               RING "shape = \"polygon\"; block_crystals = 6; block_rings = 2;"
                    "crystal_pitch_mm = 10; block_gap_mm = 3;");
    write_text(f, "own/wider.cfg", "scanner = { like = \"bare.cfg\"; radius_mm = 110; };");
    const struct scanner_model *model =
        load_scanner(f, "{ like = \"own/wider.cfg\"; depth_mm = 2; }");
    scanner_crystal_mm(&model->geometry, 0, xyz_mm);
    assert_memory_equal(xyz_mm, ((float[]){-25, -112, -9}), sizeof xyz_mm);
    assert_memory_equal(&model->binning, (&(struct sinogram_binning){1, 3, 1, 16}),
                        sizeof model->binning);

    write_text(f, "own/xyz.txt", "x,y,z\n1,2,3\n4,5,6.5\n7,8,9\n");
    const struct settings *s = load_settings(
        f,
        OUTPUT "data = { prompts = \"events.npy\"; }; scanner = { crystals = \"own/xyz.txt\"; };",
        NULL);
    scanner_crystal_mm(&s->scanner.geometry, 1, xyz_mm);
    assert_memory_equal(xyz_mm, ((float[]){4, 5, 6.5f}), sizeof xyz_mm);
    assert_that(scanner_crystals(&s->scanner.geometry) == 3 && s->data.mode == MODE_LISTMODE);
}

static void a_whole_scanner_replaces_an_earlier_one(void **state)
{
    struct fixture *f = *state;

    write_text(f, "site.cfg", BASE "scanner = \"siemens-mmr\";");
    const struct scanner *own =
        &load_settings(f, "extends = \"site.cfg\"; scanner = { " RING "};", NULL)->scanner.geometry;
    assert_that(own->rings == 4 && own->virtual_crystals == 0 && own->depth_mm == 0);
    assert_int_equal(load_settings(f, BASE "scanner = { " RING "};", SET("scanner=demo"))
                         ->scanner.geometry.rings,
                     16);

    const struct scanner_model *changed =
        &load_settings(f, "extends = \"site.cfg\";", SET("scanner.rings=8"))->scanner;
    assert_that(changed->geometry.virtual_crystals == 1 &&
                changed->binning.max_ring_difference == 7);
}

static void impossible_scanners_are_refused(void **state)
{
    const struct refusal cases[] = {
        {"scanner = \"mmr\";", "did you mean \"siemens-mmr\""},
        {"scanner = \"none.cfg\";", "a.cfg:3: scanner: "},
        {"scanner = \"self.cfg\";", "cycle"},
        {"scanner = { rings = 4; };", "give rings, crystals_per_ring"},
        {"scanner = { " RING "block_crystals = 5; };", "must divide"},
        {"scanner = { " RING "crystal_pitch_mm = 5; };", "no effect"},
        {"scanner = { " RING "tof = { bins = 5; }; };", "needs tof.bin_ps"},
        {"scanner = { " RING "sinogram = { max_ring_difference = 4; }; };", "4 rings allow"},
        {"scanner = { like = \"demo\"; rings = 5000; };", "1 to 1024"},
    };

    write_text(*state, "self.cfg", "scanner = \"self.cfg\";");
    check_refusals(*state, BASE, cases, COUNT_OF(cases));
}

SUITE(TEST(presets_are_complete), TEST(presets_agree_with_the_headers_of_their_scanners),
      TEST(ge_presets_have_flat_modules), TEST(users_describe_their_own),
      TEST(a_whole_scanner_replaces_an_earlier_one), TEST(impossible_scanners_are_refused))
