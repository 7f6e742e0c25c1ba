#include "tests/app/formats/samples.h"
#include "tests/support/formats.h"

static void stirs_headers_of_clinical_scanners(void **state)
{
    static const struct {
        const char *name, *preset;
        int rings, virtual_crystals, virtual_rings, tof_bins;
        double bin_ps;
    } cases[] = {
        {"mMR_span1.hs", "siemens-mmr", 64, 1, 0, 0, 0},
        {"mMR_span11.hs", "siemens-mmr", 64, 1, 0, 0, 0},
        {"mCT_span11_tof.hs", "siemens-mct", 55, 1, 1, 13, 312},
        {"Vision600_span19_tof.hs", "siemens-vision-600", 80, 1, 0, 33, 8 * 17.904},
        {"DiscoveryMI4_span2_tof.hs", "ge-discovery-mi-4", 36, 0, 0, 29, 13 * 13},
        {"PET_TOF_Interfile_header_Signa_PETMR.hs", "ge-signa", 45, 0, 0, 27, 89},
        {"HRRT_span9.hs", "", 104, 0, 0, 0, 0},
    };
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const char *path = test_data_path(f, test_format(f, "vendor-headers/%s", cases[n].name));
        struct scan_header header;
        struct sinogram_shape shape;

        assert_ok(f, scan_header_read(path, &header, &f->err));
        assert_string_equal(header.preset, cases[n].preset);
        assert_that(header.has_scanner && !header.has_events);
        assert_int_equal(header.scanner.rings, cases[n].rings);
        assert_int_equal(header.scanner.virtual_crystals, cases[n].virtual_crystals);
        assert_int_equal(header.scanner.virtual_rings, cases[n].virtual_rings);
        assert_int_equal(header.tof.bins, cases[n].tof_bins);
        assert_near(header.tof.bin_mm / TOF_MM_PER_PS, cases[n].bin_ps, 0.01);
        assert_ok(f, read_shape_at(path, &header.scanner, &shape, &f->err));
    }
}

static void the_mmrs_own_sinogram_header(void **state)
{
    const struct scanner mmr = {.rings = 64, .crystals_per_ring = 504};
    struct fixture *f = *state;
    const char *path = test_data_path(f, "vendor-headers/mMR_sinogram.s.hdr");
    struct sinogram_file *file = NULL;
    struct sinogram_shape shape;
    struct scan_header header;
    const struct acquisition *a = &header.acquisition;

    assert_ok(f, scan_header_read(path, &header, &f->err));
    assert_that(!header.has_events && header.has_randoms);
    assert_that(!header.has_scanner && header.tof.bins == 0);
    assert_string_equal(header.system, "Siemens mMR");
    assert_string_equal(a->isotope, "F-18");
    assert_string_equal(a->tracer, "FDG");
    assert_that(a->position == POSITION_HFS && a->half_life_s == 6586.2);
    assert_that(a->branching_ratio == 0.97 && a->injected_bq == 4.65e7);
    assert_that(a->has_scan_clock && a->scan_clock_s == 17 * 3600 + 33 * 60 + 38);
    assert_that(a->has_injection && a->injection_s == -(86 * 60 + 38));
    assert_that(a->energy_window_kev[0] == 430 && a->energy_window_kev[1] == 610);
    assert_near(a->duration_s, 1140.012, 1e-9);

    assert_ok(f, read_shape_at(path, &mmr, &shape, &f->err));
    assert_that(sinogram_shape_lines(&shape) == 354033792);
    assert_refused(f, open_sinogram_at(path, &mmr, SINOGRAM_PROMPTS, &file, &f->err), "compressed");
}

static void times_span_midnight_and_isotopes_get_one_name(void **state)
{
    static const char text[] = "!INTERFILE:=\nname of data file:=x\ndata format:=CoincidenceList\n"
                               "radionuclide name[1] := ^11^Carbon\n"
                               "%study date (yyyy:mm:dd):=2021:01:01\n"
                               "%study time (hh:mm:ss GMT-05:00):=00:10:00\n"
                               "%tracer injection date (yyyy:mm:dd):=2020:12:31\n"
                               "%tracer injection time (hh:mm:ss GMT-05:00):=23:50:00\n";
    struct fixture *f = *state;
    struct scan_header header;

    assert_ok(f, scan_header_read(sample_text(f, "x.l.hdr", text), &header, &f->err));
    assert_string_equal(header.acquisition.isotope, "C-11");
    assert_that(header.acquisition.has_injection && header.acquisition.injection_s == -1200);

    const char *unset = sample_edit(f, text, "2020:12:31", "1970:01:01");
    assert_ok(f, scan_header_read(sample_text(f, "x.l.hdr", unset), &header, &f->err));
    assert_that(!header.acquisition.has_injection);
}

static void the_normalisation_has_four_components(void **state)
{
    struct fixture *f = *state;
    const char *path = test_data_path(f, "mmr-nema-norm-mumap/norm.n.hdr");
    const char *header = sample_edit(f, test_read_file(f, path, NULL), "\n", "\r");
    struct efficiency_components norm;
    size_t size = 0;
    char *bytes = test_read_file(f, test_data_path(f, "mmr-nema-norm-mumap/norm.n"), &size);

    test_write_file(f, "norm.n", bytes, size);
    path = sample_text(f, "norm.n.hdr", header);
    assert_ok(f, read_normalisation_at(path, &f->pool, &norm, &f->err));
    assert_memory_equal(norm.geometry, bytes, sizeof(float) * 127 * 344);
    assert_memory_equal(norm.interference, bytes + 174752, sizeof(float) * 344 * 9);
    assert_memory_equal(norm.crystal, bytes + 187136, sizeof(float) * 64 * 504);
    assert_memory_equal(norm.axial, bytes + 316160, sizeof(float) * 837);

    assert_refused(f,
                   read_normalisation_at(test_scratch_path(f, "norm.n"), &f->pool, &norm, &f->err),
                   "name its header");
    const char *other = sample_text(f, "other.n.hdr", sample_edit(f, header, "504,64", "672,55"));
    assert_refused(f, read_normalisation_at(other, &f->pool, &norm, &f->err), "not the mMR's");
    test_write_file(f, "norm.n", bytes, size - 1);
    assert_refused(f, read_normalisation_at(path, &f->pool, &norm, &f->err), "truncated");
    sample_store("<f4", NAN, (uint8_t *)bytes + 187136, 3);
    test_write_file(f, "norm.n", bytes, size);
    assert_refused(f, read_normalisation_at(path, &f->pool, &norm, &f->err),
                   "value 3 of \"crystal eff");
}

SUITE(TEST(stirs_headers_of_clinical_scanners), TEST(the_mmrs_own_sinogram_header),
      TEST(times_span_midnight_and_isotopes_get_one_name),
      TEST(the_normalisation_has_four_components))
