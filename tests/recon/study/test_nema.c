/* On a phantom that is drawn here, blurred analytically, shifted and turned. */
#include "core/random.h"
#include "recon/study/nema.h"
#include "tests/support/suite.h"

struct pose {
    double shift_mm[3], angle_rad;
    int mirror, cold_spheres;
    double ratio, noise;
    bool is_smoothed; /* by a strong prior, which leaves little of the small spheres */
    double bent_mm;   /* the smallest sphere's stem, along x */
};

static const double background = 5300, lung_share = 0.2, sigma_mm = 2.2;

static void place(const struct pose *pose, int sphere, double mm[3])
{
    const double angle_rad = pose->angle_rad + pose->mirror * (sphere + 1) * M_PI / 3;

    mm[0] = 190 + pose->shift_mm[0] + 57.2 * cos(angle_rad) + (sphere == 0 ? pose->bent_mm : 0);
    mm[1] = 190 + pose->shift_mm[1] + 57.2 * sin(angle_rad);
    mm[2] = 60 + pose->shift_mm[2];
}

/* A ball of 1 after a Gaussian blur. */
static double blurred_ball(double radius_mm, double distance_mm)
{
    const double r = fmax(distance_mm, 1e-3) / sigma_mm, a = radius_mm / sigma_mm;

    return (erf((a + r) / M_SQRT2) + erf((a - r) / M_SQRT2)) / 2 -
           (exp(-(a - r) * (a - r) / 2) - exp(-(a + r) * (a + r) / 2)) / (r * sqrt(2 * M_PI));
}

static double activity(const struct pose *pose, double centres[][3], const double mm[3])
{
    const double dx = mm[0] - 190 - pose->shift_mm[0], dy = mm[1] - 190 - pose->shift_mm[1];
    const double x = dx * cos(pose->angle_rad) + dy * sin(pose->angle_rad);
    const double below = dy * cos(pose->angle_rad) - dx * sin(pose->angle_rad) - 35;
    double value = hypot(dx, dy) < 25 ? lung_share : 1;

    if (below < 0 ? hypot(x, below) > 147 : hypot(fmax(0, fabs(x) - 70), below) > 77)
        return 0;
    for (int n = 0; n < NEMA_SPHERES; n++) {
        const double distance_mm =
            hypot(hypot(mm[0] - centres[n][0], mm[1] - centres[n][1]), mm[2] - centres[n][2]);

        if (distance_mm < 30)
            value += (n < NEMA_SPHERES - pose->cold_spheres ? pose->ratio - 1 : -1) *
                     (pose->is_smoothed ? 0.22 * pow(nema_diameters_mm[n] / 37, 2.5) : 1) *
                     blurred_ball(nema_diameters_mm[n] / 2, distance_mm);
    }
    return value;
}

static struct volume draw(struct fixture *f, const struct pose *pose)
{
    struct volume volume = {{140, 127, 31}, 1, .affine = {{-2.7}, {0, 3}, {0, 0, 4}}};
    struct random random = random_stream(7, 0);
    double centres[NEMA_SPHERES][3];
    int64_t i = 0;

    volume.values = test_host(f, volume_voxels(&volume), sizeof(float));
    for (int n = 0; n < NEMA_SPHERES; n++)
        place(pose, n, centres[n]);
    for (int z = 0; z < volume.size[2]; z++)
        for (int y = 0; y < volume.size[1]; y++)
            for (int x = 0; x < volume.size[0]; x++) {
                const double value = activity(pose, centres, (double[]){2.7 * x, 3 * y, 4 * z});

                volume.values[i++] =
                    (float)(background * value *
                            (1 + (value > 0 ? pose->noise * random_normal(&random) : 0)));
            }
    return volume;
}

/* The mean of the blurred ball in its circle, in a plane that far from its centre. */
static double true_recovery(double diameter_mm, double off_plane_mm)
{
    double sum = 0;

    for (int n = 0; n < 200; n++)
        sum += blurred_ball(diameter_mm / 2,
                            hypot(off_plane_mm, diameter_mm / 2 * sqrt((n + 0.5) / 200)));
    return sum / 200;
}

static struct nema_figures find_and_measure(struct fixture *f, const struct pose *pose,
                                            double tolerance_mm)
{
    const struct volume volume = draw(f, pose);
    struct nema_regions regions;
    const char *missing = "";

    assert_ok(f, nema_find(&volume, pose->ratio, &regions, &missing, &f->err));
    assert_null(missing);
    assert_int_equal(regions.cold_spheres, pose->cold_spheres);
    for (int n = 0; n < NEMA_SPHERES; n++) {
        double mm[3];

        place(pose, n, mm);
        for (int axis = 0; axis < 3; axis++)
            assert_near(regions.spheres_mm[n][axis], mm[axis], tolerance_mm);
        for (int k = 0; k < NEMA_BACKGROUND_CIRCLES; k++)
            assert_at_most(
                15 + 18.5 + nema_diameters_mm[n] / 2 - tolerance_mm,
                hypot(regions.background_mm[k][0] - mm[0], regions.background_mm[k][1] - mm[1]));
    }
    return nema_measure(&volume, 0, &regions, pose->ratio);
}

static void figures_are_those_of_the_formulas_in_any_pose(void **state)
{
    const struct pose poses[] = {{{11, -17, 5}, 0.6, 1, 0, 4, 0, false, 0},
                                 {{-8, 6, -8}, 4.1, -1, 2, 8, 0, false, 0},
                                 {{2, 3, 0}, 2, 1, 0, 4, 0, false, 1.7}};

    for (int p = 0; p < COUNT_OF(poses); p++) {
        const struct nema_figures figures = find_and_measure(*state, &poses[p], 0.4);

        for (int n = 0; n < NEMA_SPHERES; n++) {
            /* Pixels of 3 mm at the circle's edge blur it a little more. */
            assert_near(figures.contrast_recovery[n],
                        true_recovery(nema_diameters_mm[n], remainder(poses[p].shift_mm[2], 4)) -
                            0.01,
                        0.012);
            assert_at_most(figures.background_variability[n], 1e-4);
        }
        assert_near(figures.lung_residual, lung_share, 1e-4);
    }
}

static void variability_is_that_of_white_noise(void **state)
{
    const struct pose pose = {{3, 9, 1}, 2.3, 1, 0, 4, 0.6, false, 0};
    const struct nema_figures figures = find_and_measure(*state, &pose, 2.5);
    const double pixels = M_PI * 18.5 * 18.5 / (2.7 * 3);

    /* The deviation of 60 values is known to 9 %. */
    assert_near(figures.background_variability[5] * sqrt(pixels) / pose.noise, 1, 0.27);
}

static void a_very_noisy_edge_leaves_room_for_the_background(void **state)
{
    struct fixture *f = *state;
    const struct volume volume = draw(f, &(struct pose){.mirror = 1, .ratio = 8, .noise = 2.5});
    struct nema_regions regions;
    const char *missing = "";

    assert_ok(f, nema_find(&volume, 8, &regions, &missing, &f->err));
    assert_null(missing);
}

static void it_is_found_under_a_strong_prior(void **state)
{
    find_and_measure(*state, &(struct pose){{5, -4, 3}, 1.3, 1, 0, 4, 0.01, true, 0}, 1);
}

static void other_objects_are_not_taken_for_it(void **state)
{
    struct fixture *f = *state;
    struct volume volume = draw(f, &(struct pose){.mirror = 1, .ratio = 1, .noise = 0.3});
    struct nema_regions regions;

    for (int planes = 31; planes > 0; planes -= 30) {
        const char *missing = NULL;

        volume.size[2] = planes;
        assert_ok(f, nema_find(&volume, 4, &regions, &missing, &f->err));
        assert_non_null(missing);
    }
}

SUITE(TEST(figures_are_those_of_the_formulas_in_any_pose), TEST(variability_is_that_of_white_noise),
      TEST(a_very_noisy_edge_leaves_room_for_the_background),
      TEST(it_is_found_under_a_strong_prior), TEST(other_objects_are_not_taken_for_it))
