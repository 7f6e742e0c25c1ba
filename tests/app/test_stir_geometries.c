/* Sinograms in each of STIR's geometries, whose values are a source's analytic line integrals. */
#include "tests/app/formats/samples.h"
#include "tests/support/diagnostics.h"
#include "tests/support/study.h"

enum {
    CRYSTALS = 64,
    VIEWS = 32,
    BINS = 41,
};

static const double source_mm[2] = {31, -17}, sigma_mm = 9;

#define RING                                                                                       \
    "number of detectors per ring := 64\ninner ring diameter (cm) := 23\n"                         \
    "average depth of interaction (cm) := 0.5\ndistance between rings (cm) := 0.4\n"
#define PLAIN "applied corrections := {None}\n"
#define ARC "applied corrections := {arc correction}\n"
#define BLOCKS                                                                                     \
    "scanner geometry (a/b) := BlocksOnCylindrical\nview offset (degrees) := -100\n"               \
    "number of blocks per bucket in transaxial direction := 2\n"                                   \
    "number of crystals per block in transaxial direction := 4\n"                                  \
    "number of crystals per block in axial direction := 2\n"                                       \
    "distance between crystals in axial direction (cm) := 0.4\n"                                   \
    "distance between blocks in axial direction (cm) := 0.8\n"                                     \
    "distance between crystals in transaxial direction (cm) := 1.1\n"                              \
    "distance between blocks in transaxial direction (cm) := 4.8\n"

/* Either even lines, or those between crystals. */
struct geometry {
    const char *keys;
    int rings;
    double bin_mm, offset_deg;
    void (*crystal)(int position, double xy_mm[2]);
};

/* STIR turns the first side by 22.5 degrees, less 19 / 48 of that for half a crystal and a gap. */
static void octagon(int position, double xy_mm[2])
{
    const int side = position / 8, block = position % 8 / 4;
    const double angle_rad = (-100 + 22.5 * 29 / 48 + 45 * side) * M_PI / 180;
    const double along_mm = -40.5 + 48 * block + 11 * (position % 4);

    xy_mm[0] = 120 * sin(angle_rad) + along_mm * cos(angle_rad);
    xy_mm[1] = -120 * cos(angle_rad) + along_mm * sin(angle_rad);
}

static void anticlockwise_ellipse(int position, double xy_mm[2])
{
    xy_mm[0] = 125 * sin(1 - position * 2 * M_PI / CRYSTALS);
    xy_mm[1] = -115 * cos(1 - position * 2 * M_PI / CRYSTALS);
}

static double distance_mm(const struct geometry *g, int view, int t)
{
    const double phi_rad = g->offset_deg * M_PI / 180 + view * M_PI / VIEWS;
    double a[2], b[2];

    if (!g->crystal)
        return source_mm[0] * cos(phi_rad) + source_mm[1] * sin(phi_rad) - t * g->bin_mm;
    g->crystal((view + (int)floor(t / 2.0) + CRYSTALS) % CRYSTALS, a);
    g->crystal((view - (int)ceil(t / 2.0) + CRYSTALS / 2) % CRYSTALS, b);
    return ((b[0] - a[0]) * (source_mm[1] - a[1]) - (b[1] - a[1]) * (source_mm[0] - a[0])) /
           hypot(b[0] - a[0], b[1] - a[1]);
}

/* A Gaussian rod with a peak of 1, in direct planes, plus `background` in every bin. */
static void write_scan(struct fixture *f, const struct geometry *g, double background)
{
    const int count = VIEWS * g->rings * BINS;
    float *values = test_host(f, count, sizeof *values);

    for (int i = 0; i < count; i++) {
        const double sigmas = distance_mm(g, i / BINS / g->rings, i % BINS - BINS / 2) / sigma_mm;
        values[i] = (float)(sqrt(2 * M_PI) * sigma_mm * exp(-sigmas * sigmas / 2) + background);
    }
    test_write_file(f, "a.s", values, (size_t)count * sizeof *values);
    test_write_text(
        f, "a.hs",
        test_format(
            f,
            "!INTERFILE :=\nname of data file := a.s\nimagedata byte order := LITTLEENDIAN\n"
            "number format := float\nnumber of bytes per pixel := 4\n"
            "matrix axis label [4] := segment\nmatrix size [4] := 1\n"
            "matrix axis label [3] := view\nmatrix size [3] := 32\n"
            "matrix axis label [2] := axial coordinate\nmatrix size [2] := {%1$d}\n"
            "matrix axis label [1] := tangential coordinate\nmatrix size [1] := 41\n"
            "minimum ring difference per segment := {0}\n"
            "maximum ring difference per segment := {0}\nnumber of rings := %1$d\n%2$s",
            g->rings, g->keys));
    test_write_text(f, "a.cfg",
                    test_format(f,
                                "data = { prompts = \"a.hs\"; }; output = { image = \"a.nii\"; };"
                                "image = { size = (33, 33, %d); voxel_mm = 4; };",
                                g->rings));
}

static const char *write_map(struct fixture *f)
{
    char *text = "#ring\tdetector\tlayer\tx\ty\tz\n";
    double xy_mm[2];

    for (int n = 2 * CRYSTALS - 1; n >= 0; n--) {
        anticlockwise_ellipse(n % CRYSTALS, xy_mm);
        text = test_format(f, "%s%d\t%d\t0\t%.3f\t%.3f\t%d\n", text, n / CRYSTALS, n % CRYSTALS,
                           xy_mm[0], xy_mm[1], n < CRYSTALS ? -2 : 2);
    }
    test_write_text(f, "map.txt", text);
    return text;
}

/* The rod's place, and its integral over a plane. The NIfTI's axes are the scanner's. */
static void assert_rod(struct fixture *f, double scale)
{
    const struct volume image = test_volume(f, "a.nii");
    double sum = 0, moment_mm[2] = {0};

    for (int i = 0; i < 33 * 33; i++) {
        const int column = i % 33 - 16, row = i / 33 - 16;
        const double xy_mm[2] = {4 * column, 4 * row};

        if (hypot(xy_mm[0] - source_mm[0], xy_mm[1] - source_mm[1]) > 3.5 * sigma_mm)
            continue;
        sum += image.values[i];
        for (int axis = 0; axis < 2; axis++)
            moment_mm[axis] += image.values[i] * xy_mm[axis];
    }
    for (int axis = 0; axis < 2; axis++)
        assert_near(moment_mm[axis] / sum, source_mm[axis], 0.3);
    assert_near(sum * 16 / (2 * M_PI * sigma_mm * sigma_mm * scale), 1, 0.03);
}

static const struct geometry arc = {
    RING ARC "default bin size (cm) := 0.5\neffective central bin size (cm) := 0.35\n"
             "view offset (degrees) := 7\n",
    2, 3.5, 7, NULL};
static const struct geometry blocks = {RING PLAIN BLOCKS, 2, 0, 0, octagon};
static const struct geometry generic = {
    RING PLAIN "scanner geometry (a/b) := Generic\nname of crystal map := map.txt\n", 2, 0, 0,
    anticlockwise_ellipse};

/* Each is reconstructed, and then again under the header that petrecon writes for it. */
static void a_rod_is_found_in_every_geometry(void **state)
{
    const struct geometry *const cases[] = {&arc, &blocks, &generic};
    struct fixture *f = *state;
    float zeros[4 * 4 * 4] = {0};

    write_map(f);
    test_write_volume(f, "air.nii",
                      &(struct volume){.size = {4, 4, 4},
                                       .frames = 1,
                                       .affine = {{50, 0, 0, -75}, {0, 50, 0, -75}, {0, 0, 4, -6}},
                                       .values = zeros});
    for (int n = 0; n < COUNT_OF(cases); n++) {
        write_scan(f, cases[n], 0);
        test_run_with(f, "recon.algorithm=fbp");
        assert_rod(f, 1);
        test_run_with(f, "projector.convention=stir");
        assert_rod(f, 4);
        test_succeed(f, "run a.cfg --force --set data.mu_map=air.nii --set output.save.acf=true "
                        "--set corrections.scatter=none --set study.overrule=map-empty");
        assert_rod(f, 1);

        const struct volume first = test_volume(f, "a.nii");
        assert_int_equal(test_shell(f, "sed s/a_acf.s/a.s/ a_acf.hs >a.hs").status, 0);
        test_run_with(f, "data.acf=a_acf.hs");
        assert_at_most(
            test_relative_l2(test_volume(f, "a.nii").values, first.values, volume_voxels(&first)),
            1e-5);
    }
}

static void a_named_scanner_supplies_what_the_header_leaves_out(void **state)
{
    struct fixture *f = *state;

    /* The PRT-1's arc-corrected bins are 3.1088 mm wide. Each view holds six of its 192, and lies
     * in their middle. */
    write_scan(
        f, &(struct geometry){"originating system := prt-1\n", 2, 3.1088, 2.5 * 180 / 192, NULL},
        0);
    /* So near the axis, the bins are the same with and without arc correction. */
    assert_no_diagnostic(test_run_with(f, "recon.algorithm=fbp"), "arc-assumed");
    assert_rod(f, 1.0 / 6);
    assert_contains(test_program(f, "info a.hs").out, "384 crystals, radius 373 + 7 mm");

    /* The gaps between the mMR's blocks are not in arc-corrected bins. A view counts as eight of
     * its 252. */
    write_scan(f,
               &(struct geometry){"originating system := mMR\nview offset (degrees) := -9\n" ARC
                                  "default bin size (cm) := 0.35\n",
                                  2, 3.5, -9, NULL},
               0);
    assert_no_diagnostic(test_run_with(f, "recon.iterations=3"), "arc-assumed");
    assert_rod(f, 1.0 / 8);
}

static void circle(int position, double xy_mm[2])
{
    xy_mm[0] = 120 * sin(position * 2 * M_PI / CRYSTALS);
    xy_mm[1] = -120 * cos(position * 2 * M_PI / CRYSTALS);
}

static void arc_correction_is_told_from_the_sizes_or_refused(void **state)
{
    struct fixture *f = *state;

    /* Between crystals, the central bin is 5.89 mm wide. */
    write_scan(
        f, &(struct geometry){RING "effective central bin size (cm) := 0.4\n", 2, 4, 0, NULL}, 0);
    assert_no_diagnostic(test_run_with(f, "recon.algorithm=fbp"), "arc-assumed");
    assert_rod(f, 1);

    /* 41 even bins of that width would reach beyond the crystals. */
    write_scan(f, &(struct geometry){RING "default bin size (cm) := 0.589\n", 2, 0, 0, circle}, 0);
    assert_no_diagnostic(test_run_with(f, "recon.algorithm=fbp"), "arc-assumed");
    assert_rod(f, 1);

    write_scan(f, &(struct geometry){RING "default bin size (cm) := 0.56\n", 2, 5.6, 0, NULL}, 0);
    test_doubt(f, "run a.cfg --force --set recon.algorithm=fbp", "arc-assumed");
    assert_rod(f, 1);
    test_run_with(f, "projector.convention=stir");
}

static void single_slices_and_middle_planes_lie_in_the_middle(void **state)
{
    struct fixture *f = *state;
    struct geometry g = arc;

    g.rings = 1;
    g.keys = test_format(f,
                         "%snumber of rings := 2\nminimum ring difference per segment := {-1}\n"
                         "maximum ring difference per segment := {1}\n",
                         arc.keys);
    write_scan(f, &g, 0);
    test_run_with(f, "recon.iterations=3");
    assert_rod(f, 1);
    test_run_with(f, "recon.algorithm=fbp");
    assert_rod(f, 1);

    g.rings = 2;
    g.keys = test_format(f, "%snumber of rings := 16\n", arc.keys);
    write_scan(f, &g, 0);
    test_run_with(f, "recon.iterations=3");
    assert_rod(f, 1);
}

static void only_fbp_takes_negative_counts_beyond_rounding(void **state)
{
    struct fixture *f = *state;
    struct volume images[3];

    /* FBP is linear, so the images of the three backgrounds are evenly spaced. */
    for (int n = 0; n < 3; n++) {
        write_scan(f, &arc, 1 - n);
        test_run_with(f, "recon.algorithm=fbp");
        images[n] = test_volume(f, "a.nii");
    }
    for (int64_t i = 0; i < volume_voxels(images); i++)
        assert_near(images[0].values[i] + images[2].values[i], 2 * images[1].values[i], 1e-5);
    test_refuse(f, "run a.cfg --force", "\"fbp\"");

    write_scan(f, &arc, -1e-6);
    test_run_with(f, "recon.iterations=3");
    assert_rod(f, 1);

    struct volume start = test_volume(f, "a.nii");
    const int rim = 16 * 33;
    start.values[rim] = -1e-8f;
    test_write_volume(f, "start.nii", &start);
    test_write_text(f, "b.cfg",
                    "data = { prompts = \"a.hs\"; }; image = { initial = \"start.nii\"; };"
                    "output = { image = \"a.nii\"; };");
    test_succeed(f, "run b.cfg --force");
    assert_rod(f, 1);
    start.values[rim] = -1e-3f;
    test_write_volume(f, "start.nii", &start);
    test_refuse(f, "run b.cfg --force", "negative");
}

static void stirs_convention_takes_a_ge_preset_as_stirs_cylinder(void **state)
{
    struct fixture *f = *state;

    test_write_text(f, "a.cfg",
                    "scanner = { like = \"ge-signa\"; rings = 2; };"
                    "data = { tangential_bins = 9; view_mashing = 28; }; tof = { bins = 0; };"
                    "image = { size = (8, 8, 3); }; projector = { convention = \"stir\"; };"
                    "simulate = { phantom = \"cylinder\"; counts = 1000; folder = \"scan\"; };");
    test_succeed(f, "simulate a.cfg");

    const char *header = test_read_file(f, test_scratch_path(f, "scan/prompts.hs"), NULL);
    assert_contains(header, "(cm) := 0.556\n");
    assert_contains(header, "(degrees) := -5.23\n");
    assert_that(!strstr(header, "flat"));
}

static void faulty_geometries_are_refused(void **state)
{
    static const char *const map_faults[][3] = {
        {"\t-2\n", "\t3\n", "must grow"},
        {"\t2\n", "\t30\n", "subtract 14 mm"},
        {"\n1\t5\t", "\n1\t6\t", "listed twice"},
        {"\n1\t5\t0", "\n1\t5\t1", "single layer"},
        {"\n1\t5\t0\t", "\n1\t5\t0\t1", "out of line"},
        {"\n1\t5\t", "\n#", "127 rows"},
    };
    struct fixture *f = *state;
    const char *map = write_map(f);
    struct geometry g = blocks;

    write_scan(f, &generic, 0);
    test_succeed(f, "run a.cfg");
    test_write_text(f, "map.txt", sample_edit(f, map, "2\n", "1.5\n"));
    assert_int_not_equal(test_program(f, "run a.cfg").status, 0); /* the map is an input */
    for (int n = 0; n < COUNT_OF(map_faults); n++) {
        test_write_text(f, "map.txt", sample_edit(f, map, map_faults[n][0], map_faults[n][1]));
        test_refuse(f, "run a.cfg --force", map_faults[n][2]);
    }
    g.keys = sample_edit(f, blocks.keys, "4.8", "4.3");
    write_scan(f, &g, 0);
    test_refuse(f, "run a.cfg --force", "overlap");
    g.keys = sample_edit(f, arc.keys, "0.35", "0.7");
    write_scan(f, &g, 0);
    test_refuse(f, "run a.cfg --force", "beyond the ring");

    write_scan(f, &arc, 0);
    assert_int_equal(test_shell(f, "sed 's/arc correction/None/' a.hs >plain.hs").status, 0);
    test_refuse(f, "run a.cfg --force --set data.randoms=plain.hs", "shapes disagree");
}

BACKEND_SUITE(TEST(a_rod_is_found_in_every_geometry),
              TEST(a_named_scanner_supplies_what_the_header_leaves_out),
              TEST(arc_correction_is_told_from_the_sizes_or_refused),
              TEST(single_slices_and_middle_planes_lie_in_the_middle),
              TEST(only_fbp_takes_negative_counts_beyond_rounding),
              TEST(stirs_convention_takes_a_ge_preset_as_stirs_cylinder),
              TEST(faulty_geometries_are_refused))
