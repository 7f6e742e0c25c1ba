#include "tests/support/moving_head.h"

#include "core/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    RINGS = 18,
    CRYSTALS = 128,
    LAST_TOF_BIN = 10,
    MOMENTS = 200,
};

static const double radius_mm = 150, pitch_mm = 8, tof_bin_mm = 30, tof_sigma_mm = 20;
static const double half_axes_mm[3] = {52, 66, 56}, water_per_mm = 0.0096;
/* The bed is a slab that fills the scanner's length. */
static const double bed_a_mm[2] = {-100, -88}, bed_half_width_mm = 60, bed_per_mm = 0.02;
static const double lesions_mm[3][3] = {{22, 25, 10}, {-25, -20, 22}, {8, -35, -20}};

static void turn(double point[3], int axis, double degrees)
{
    const int a = (axis + 1) % 3, b = (axis + 2) % 3;
    const double c = cos(degrees * M_PI / 180), s = sin(degrees * M_PI / 180), old = point[a];

    point[a] = c * old - s * point[b];
    point[b] = s * old + c * point[b];
}

/* `shifts` is 1 for a point and 0 for a direction. */
static void move(const double row[7], double shifts, double point[3])
{
    for (int axis = 0; axis < 3; axis++)
        turn(point, axis, row[4 + axis]);
    for (int axis = 0; axis < 3; axis++)
        point[axis] += shifts * row[1 + axis];
}

/* 1 on the head's surface. */
static double squared_depth(const double a[3], const double b[3])
{
    double sum = 0;

    for (int axis = 0; axis < 3; axis++)
        sum += a[axis] * b[axis] / (half_axes_mm[axis] * half_axes_mm[axis]);
    return sum;
}

/* At most 1. `late` runs from 0 to 1 over the scan. */
static double activity(const struct moving_head *head, const double point[3], double late)
{
    const double depth = squared_depth(point, point), swing = head->reverses ? late : 0;

    if (depth > 0.85 || (head->reverses && late < 0.1))
        return 0;
    if (head->is_ball) {
        const double from_middle_mm = hypot(hypot(point[0], point[1]), point[2]);

        return from_middle_mm > 47 ? 0 : from_middle_mm > 33 ? 1 - 0.8 * swing : 0.2 + 0.8 * swing;
    }
    for (int n = 0; n < COUNT_OF(lesions_mm); n++)
        if (pow(point[0] - lesions_mm[n][0], 2) + pow(point[1] - lesions_mm[n][1], 2) +
                pow(point[2] - lesions_mm[n][2], 2) <
            11 * 11)
            return 1;

    const double folds = sin(point[0] / 8 + 1) * sin(point[1] / 9) * sin(point[2] / 8 + 2);
    if (depth < 0.3)
        return 0.1 + 0.9 * swing;
    return depth > 0.5 + 0.9 * folds ? 0.9 - 0.5 * swing : 0.1;
}

static double chord_in_head_mm(const double point[3], const double way[3])
{
    const double a = squared_depth(way, way), b = squared_depth(point, way);

    return 2 * sqrt(b * b - a * (squared_depth(point, point) - 1)) / a;
}

static double chord_in_bed_mm(const double point[3], const double way[3])
{
    const double a[2] = {(bed_a_mm[0] - point[1]) / way[1], (bed_a_mm[1] - point[1]) / way[1]};
    const double r[2] = {(-bed_half_width_mm - point[0]) / way[0],
                         (bed_half_width_mm - point[0]) / way[0]};

    return fmax(0, fmin(fmax(a[0], a[1]), fmax(r[0], r[1])) -
                       fmax(fmin(a[0], a[1]), fmin(r[0], r[1])));
}

/* Lying supine, the scanner's y is minus A. Head first, x and z are minus R and S. */
static bool detect(const struct moving_head *head, const double point[3], const double way[3],
                   struct random *random, struct event *event)
{
    const double sign = head->feet_first ? 1 : -1, flat = 1 - way[2] * way[2];
    const double along = point[0] * way[0] + point[1] * way[1];
    const double half_mm = sqrt(
        along * along + flat * (radius_mm * radius_mm - point[0] * point[0] - point[1] * point[1]));

    for (int end = 0; end < 2; end++) {
        const double path_mm = ((end ? -half_mm : half_mm) - along) / flat;
        const double ring = floor(sign * (point[2] + path_mm * way[2]) / pitch_mm + RINGS / 2.0);

        if (!(ring >= 0 && ring < RINGS))
            return false;

        const double angle =
            atan2(sign * (point[0] + path_mm * way[0]), point[1] + path_mm * way[1]);
        event->crystal[end] = (int)ring * CRYSTALS +
                              (int)(lround(angle / (2 * M_PI) * CRYSTALS) + CRYSTALS) % CRYSTALS;
    }
    event->tof_bin =
        (int)lround((along / flat + tof_sigma_mm * random_normal(random)) / tof_bin_mm);
    if (head->without_tof)
        event->tof_bin = 0;
    return abs(event->tof_bin) <= LAST_TOF_BIN;
}

static const double *row_at(const double (*rows)[7], int count, double time_s)
{
    while (count > 1 && rows[count - 1][0] > time_s)
        count--;
    return rows[count - 1];
}

static bool draw_event(const struct moving_head *head, double late, struct random *random,
                       struct event *event)
{
    double point[3];

    for (int axis = 0; axis < 3; axis++)
        point[axis] = half_axes_mm[axis] * (2 * random_uniform(random) - 1);
    if (random_uniform(random) >= activity(head, point, late))
        return false;

    /* No steeper line meets two rings. */
    const double up = 0.65 * (2 * random_uniform(random) - 1);
    const double angle = 2 * M_PI * random_uniform(random), flat = sqrt(1 - up * up);
    const double *row = row_at(head->rows, head->count, late * MOVING_HEAD_SECONDS);
    double way[3] = {flat * cos(angle), flat * sin(angle), up}, own_way[3], own_point[3];

    memcpy(own_point, point, sizeof point);
    memcpy(own_way, way, sizeof way);
    for (int axis = 2; axis >= 0; axis--)
        turn(own_way, axis, -row[4 + axis]);
    move(row, 1, point);
    return detect(head, point, way, random, event) &&
           random_uniform(random) < exp(-water_per_mm * chord_in_head_mm(own_point, own_way) -
                                        bed_per_mm * chord_in_bed_mm(point, way));
}

static void write_events(struct fixture *f, const struct moving_head *head)
{
    const int room = head->decays / 5;
    struct event *events = test_host(f, room, sizeof *events);
    int32_t *times_ms = test_host(f, room, sizeof *times_ms);
    struct random random = random_stream(head->seed, 0);
    int count = 0;

    for (int n = 0; n < head->decays; n++) {
        const double late = (n + 0.5) / head->decays;

        assert_that(count < room);
        times_ms[count] = (int32_t)(1000 * MOVING_HEAD_SECONDS * late);
        count += draw_event(head, late, &random, &events[count]);
    }
    for (int n = 0, other = count - 1; head->last_first && n < other; n++, other--) {
        const struct event event = events[n];
        const int32_t time_ms = times_ms[n];

        events[n] = events[other];
        times_ms[n] = times_ms[other];
        events[other] = event;
        times_ms[other] = time_ms;
    }
    test_write_events(f, "events.npy", events, count, true, times_ms);
}

static void write_maps(struct fixture *f, const double centre_mm[3])
{
    struct volume map = {.size = {39, 47, 41}, .frames = 1};
    struct volume bed = {.size = {20, 2, 30}, .frames = 1};
    const double bed_corner_mm[3] = {3 - bed_half_width_mm, bed_a_mm[0] + 3, -87};

    for (int axis = 0; axis < 3; axis++) {
        map.affine[axis][axis] = 3;
        map.affine[axis][3] = centre_mm[axis] - 1.5 * (map.size[axis] - 1);
        bed.affine[axis][axis] = 6;
        bed.affine[axis][3] = centre_mm[axis] + bed_corner_mm[axis];
    }
    map.values = test_host(f, volume_voxels(&map), sizeof *map.values);
    for (int i = 0; i < volume_voxels(&map); i++) {
        const int voxel[3] = {i % map.size[0], i / map.size[0] % map.size[1],
                              i / map.size[0] / map.size[1]};
        double point[3];

        for (int axis = 0; axis < 3; axis++)
            point[axis] = 3 * voxel[axis] - 1.5 * (map.size[axis] - 1);

        const double inside = 0.5 + 19 * (1 - sqrt(squared_depth(point, point)));
        map.values[i] = (float)(10 * water_per_mm * fmin(fmax(inside, 0), 1));
    }
    bed.values = test_host(f, volume_voxels(&bed), sizeof *bed.values);
    for (int i = 0; i < volume_voxels(&bed); i++)
        bed.values[i] = (float)(10 * bed_per_mm);
    test_write_volume(f, "mu.nii", &map);
    test_write_volume(f, "bed.nii", &bed);
}

/* The table turns about the origin of RAS, and so shifts the scanner's centre back. */
static void write_poses(struct fixture *f, const struct moving_head *head)
{
    const char *text = "onset\ttrans_x\ttrans_y\ttrans_z\trot_x\trot_y\trot_z\n";
    const double *c = head->centre_mm, rad = M_PI / 180;

    for (int n = 0; n < head->count; n++) {
        const double *row = head->rows[n];
        double origin[3] = {-c[0], -c[1], -c[2]};

        move(row, 1, origin);
        text = test_format(f, "%s%g\t%.9g\t%.9g\t%.9g\t%.9g\t%.9g\t%.9g\n", text, row[0],
                           origin[0] + c[0], origin[1] + c[1], origin[2] + c[2], rad * row[4],
                           rad * row[5], rad * row[6]);
    }
    test_write_text(f, "poses.tsv", text);
}

void moving_head_write(struct fixture *f, const struct moving_head *head)
{
    const double *c = head->centre_mm, ps_per_mm = 1 / 0.149896229;

    write_events(f, head);
    write_maps(f, c);
    write_poses(f, head);
    test_write_text(
        f, "a.cfg",
        test_format(
            f,
            "scanner = { rings = %d; crystals_per_ring = %d; radius_mm = %g; ring_pitch_mm = %g;\n"
            "    sinogram = { tangential_bins = 55; };\n"
            "    tof = { fwhm_ps = %g; bin_ps = %g; bins = %d; }; };\n%s"
            "data = { prompts = \"events.npy\"; mode = \"listmode\"; duration_s = %d;\n"
            "    mu_map = (\"mu.nii\", \"bed.nii\"); };\n"
            "corrections = { scatter = \"none\"; };\nstudy = { position = \"%s\"; };\n"
            "image = { size = (25, 29, 25); voxel_mm = 6; scanner_centre_mm = (%.1f, %.1f, %.1f); "
            "};\n"
            "recon = { iterations = 1; subsets = 6; };\n"
            "output = { image = \"out/a.nii\"; filter_fwhm_mm = 9; };\n",
            RINGS, CRYSTALS, radius_mm, pitch_mm, FWHM_PER_SIGMA * tof_sigma_mm * ps_per_mm,
            tof_bin_mm * ps_per_mm, 2 * LAST_TOF_BIN + 1,
            head->without_tof ? "tof = { bins = 0; };\n" : "", MOVING_HEAD_SECONDS,
            head->feet_first ? "FFS" : "HFS", c[0], c[1], c[2]));
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Over the directions to a cube's faces, edges and corners. */
static double distance_mm(const double *true_row, const double *found_row, const double *centre_mm)
{
    double largest_mm = 0;

    for (int n = 0; n < 27; n++) {
        const int way[3] = {n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1};
        const double length = fmax(1, sqrt(abs(way[0]) + abs(way[1]) + abs(way[2])));
        double truly[3], found[3], squares_mm2 = 0;

        for (int axis = 0; axis < 3; axis++) {
            truly[axis] = 70 * way[axis] / length;
            found[axis] = truly[axis] + centre_mm[axis];
        }
        move(true_row, 1, truly);
        move(found_row, 1, found);
        for (int axis = 0; axis < 3; axis++)
            squares_mm2 += pow(found[axis] - centre_mm[axis] - truly[axis], 2);
        largest_mm = fmax(largest_mm, sqrt(squares_mm2));
    }
    return largest_mm;
}

double moving_head_pose_error_mm(struct fixture *f, const struct moving_head *head,
                                 const char *name)
{
    char *line = strchr(test_read_file(f, test_scratch_path(f, name), NULL), '\n');
    double rows[2 * MOVING_HEAD_MOST_ROWS][7] = {0}, errors_mm[MOMENTS];
    int count = 0;

    for (; line && line[1]; line = strchr(line, '\n'), count++) {
        assert_that(count < COUNT_OF(rows));
        for (int k = 0; k < 7; k++)
            rows[count][k] = strtod(line, &line) * (k < 4 ? 1 : 180 / M_PI);
    }
    assert_that(count > 0);
    for (int n = 0; n < MOMENTS; n++) {
        const double time_s = (n + 0.5) * MOVING_HEAD_SECONDS / MOMENTS;

        errors_mm[n] =
            distance_mm(row_at(head->rows, head->count, time_s),
                        row_at((const double(*)[7])rows, count, time_s), head->centre_mm);
    }
    qsort(errors_mm, MOMENTS, sizeof *errors_mm, compare_doubles);
    return errors_mm[MOMENTS * 95 / 100];
}
