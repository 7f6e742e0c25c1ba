/* Maps whose field of view cuts a little off the body, and whole ones that only look like it. */
#include "tests/support/diagnostics.h"
#include "tests/support/study.h"

typedef bool shape(double x_mm, double y_mm);

static bool trunk_and_arms(double x_mm, double y_mm)
{
    return hypot(x_mm / 70, y_mm / 50) < 1 || hypot(fabs(x_mm) - 103, y_mm - 8) < 32;
}

static bool wide_trunk(double x_mm, double y_mm)
{
    return hypot(x_mm / 135, y_mm / 75) < 1;
}

static bool boxes(double x_mm, double y_mm)
{
    return fabs(fabs(x_mm) - 60) < 18 && fabs(y_mm) < 16;
}

static bool everywhere(double x_mm, double y_mm)
{
    return isfinite(x_mm + y_mm);
}

static bool flat_field(double x_mm, double y_mm)
{
    return fabs(x_mm) < 118 && isfinite(y_mm);
}

static bool round_field(double x_mm, double y_mm)
{
    return hypot(x_mm, y_mm) < 118;
}

/* With `columns` of 2 mm. A voxel has the share of its 16 points that lie in the body. */
static void write_body(struct fixture *f, const char *name, shape *body, shape *field, int columns,
                       float value)
{
    struct volume volume = {.size = {columns, 140, 2},
                            .frames = 1,
                            .affine = {{2, 0, 0, 1 - columns}, {0, 2, 0, -139}, {0, 0, 40, -20}}};

    volume.values = test_host(f, volume_voxels(&volume), sizeof *volume.values);
    for (int i = 0; i < volume_voxels(&volume); i++) {
        const int column = i % columns, row = i / columns % 140;
        const double x_mm = 2 * column + 1 - columns, y_mm = 2 * row - 139;

        volume.values[i] = 0;
        for (int n = 0; n < 16 && field(x_mm, y_mm); n++)
            volume.values[i] +=
                value / 16 * (float)body(x_mm + 0.5 * (n & 3) - 0.75, y_mm + 0.5 * (n >> 2) - 0.75);
    }
    test_write_volume(f, name, &volume);
}

static const char *scan_body(struct fixture *f, shape *body)
{
    write_body(f, "activity.nii", body, everywhere, 140, 1000);
    write_body(f, "whole.nii", body, everywhere, 140, 0.096f);
    test_simulate_tiny(f, "--force --set tof.bins=0 --set scanner.rings=2 --set image.size=37,31,3 "
                          "--set simulate.phantom=activity.nii --set simulate.mu_map=whole.nii");
    return test_run_with(f, "data.mu_map=whole.nii");
}

/* Over 80 mm from the middle. */
static double outer_activity(struct fixture *f)
{
    const struct volume image = test_volume(f, "out/b.nii");
    double sum = 0;

    for (int64_t i = 0; i < volume_voxels(&image); i++)
        sum += i % 37 < 8 || i % 37 > 28 ? image.values[i] : 0;
    return sum;
}

static void a_cut_map_gives_the_activity_of_the_whole_one(void **state)
{
    struct fixture *f = *state;
    shape *const bodies[] = {trunk_and_arms, wide_trunk};
    shape *const fields[] = {flat_field, round_field, everywhere};

    for (int b = 0; b < COUNT_OF(bodies); b++) {
        assert_no_diagnostic(scan_body(f, bodies[b]), "map-widened");

        const double right = outer_activity(f);
        for (int n = 0; n < COUNT_OF(fields); n++) {
            write_body(f, "cut.nii", bodies[b], fields[n], fields[n] == everywhere ? 118 : 140,
                       0.096f);
            assert_diagnostic(test_run_with(f, "data.mu_map=cut.nii"), "map-widened");
            assert_near(outer_activity(f) / right, 1, 0.02);
        }
        test_run_with(f, "data.mu_map=cut.nii --set data.mu_map_ends=air");
        assert_at_most(outer_activity(f) / right, 0.93);
    }
}

static void a_flat_side_without_activity_beyond_it_stays(void **state)
{
    assert_no_diagnostic(scan_body(*state, boxes), "map-widened");
}

static bool lungs(double x_mm, double y_mm)
{
    return hypot(fabs(x_mm) - 50, y_mm) < 40;
}

static bool chest_wall(double x_mm, double y_mm)
{
    return wide_trunk(x_mm, y_mm) && hypot(fabs(x_mm) - 50, y_mm) > 48;
}

static void activity_in_the_lungs_lies_within_the_map(void **state)
{
    struct fixture *f = *state;

    write_body(f, "activity.nii", lungs, everywhere, 140, 1000);
    write_body(f, "whole.nii", chest_wall, everywhere, 140, 0.096f);
    test_simulate_tiny(f, "--set tof.bins=0 --set scanner.rings=2 --set image.size=37,31,3 "
                          "--set simulate.phantom=activity.nii --set simulate.mu_map=whole.nii");
    assert_no_diagnostic(test_run_with(f, "recon.iterations=3"), "activity-outside-map");
}

SUITE(TEST(a_cut_map_gives_the_activity_of_the_whole_one),
      TEST(a_flat_side_without_activity_beyond_it_stays),
      TEST(activity_in_the_lungs_lies_within_the_map))
