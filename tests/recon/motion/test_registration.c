/* Registration of an analytic head, whose pose is known. */
#include "recon/motion/estimate/registration.h"
#include "tests/support/suite.h"

static const double centre_mm[3] = {3, -5, 2};

/* An ellipsoid with a soft edge, and a pattern that no turn repeats. */
static double activity_at(const double mm[3])
{
    const double x = mm[0] - centre_mm[0], y = mm[1] - centre_mm[1], z = mm[2] - centre_mm[2];
    const double depth = 1 - sqrt(pow(x / 55, 2) + pow(y / 68, 2) + pow(z / 48, 2));

    return (3 + sin(x / 6 + y / 17) + cos(y / 7 - z / 13) * sin(z / 5 + 1)) /
           (1 + exp(-25 * depth));
}

/* With noise of 5 %. */
static const float *draw_head(struct fixture *f, const struct grid *grid, struct pose pose,
                              int seed)
{
    const struct pose to_head = pose_invert(pose);
    float *image = test_random(f, grid_voxels(grid), seed, 0.91f, 1.09f);

    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        double at_mm[3], own_mm[3];
        int voxel[3];

        grid_voxel(grid, i, voxel);
        for (int axis = 0; axis < 3; axis++)
            at_mm[axis] = grid_position_mm(grid, axis, voxel[axis]);
        pose_apply(&to_head, at_mm, own_mm);
        image[i] *= (float)activity_at(own_mm);
    }
    return image;
}

static void a_move_of_a_centimetre_and_six_degrees_is_found(void **state)
{
    struct fixture *f = *state;
    const struct pose still = pose_identity();
    const struct pose moved =
        pose_of_parameters((const double[]){7, -4, 5, 0.1, -0.06, 0.08}, centre_mm);
    struct grid grid = {{45, 51, 39}, {4, 4, 4}, {0}};
    struct registration *registration = NULL;
    struct registered fit = {.pose = still};

    grid_centre(&grid);

    const int64_t voxels = grid_voxels(&grid);
    const float *sensitivity = test_upload(f, test_random(f, voxels, 1, 0.99f, 1), voxels);
    assert_ok(
        f, registration_create(f->backend, &grid, sensitivity, centre_mm, &registration, &f->err));

    const bool failed = registration_load(registration, draw_head(f, &grid, still, 2), &f->err) ||
                        registration_remember(registration, &still, 1, 0, &f->err) ||
                        registration_load(registration, draw_head(f, &grid, moved, 3), &f->err) ||
                        registration_fit(registration, false, &fit, &f->err);
    registration_destroy(registration);
    assert_ok(f, failed);
    assert_that(fit.is_good);
    /* A tenth of a voxel. */
    assert_at_most(pose_distance_mm(&fit.pose, &moved, centre_mm), 0.4);
}

BACKEND_SUITE(TEST(a_move_of_a_centimetre_and_six_degrees_is_found))
