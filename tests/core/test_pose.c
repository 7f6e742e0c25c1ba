#include "core/placement.h"
#include "core/random.h"
#include "tests/support/suite.h"

static struct pose random_pose(struct random *random, double *parameters, const double *centre_mm)
{
    for (int k = 0; k < POSE_PARAMETERS; k++)
        parameters[k] = (k < 3 ? 20 : 1) * (2 * random_uniform(random) - 1);
    return pose_of_parameters(parameters, centre_mm);
}

/* Quarter turns: x takes (1, 2, 3) to (1, -3, 2), y that to (2, -3, -1), and z that to (3, 2, -1).
 */
static void angles_act_about_x_then_y_then_z(void **state)
{
    const struct pose pose =
        pose_of_parameters((double[]){10, 20, 30, M_PI / 2, M_PI / 2, M_PI / 2}, NULL);
    double moved_mm[3];

    (void)state;
    pose_apply(&pose, (double[]){1, 2, 3}, moved_mm);
    assert_near(moved_mm[0], 13, 1e-12);
    assert_near(moved_mm[1], 22, 1e-12);
    assert_near(moved_mm[2], 29, 1e-12);
}

static void parameters_and_inverses_come_back(void **state)
{
    const double centre_mm[3] = {5, -40, 300};
    struct random random = random_stream(1, 0);

    (void)state;
    for (int n = 0; n < 100; n++) {
        double given[POSE_PARAMETERS], found[POSE_PARAMETERS], moved_mm[3];
        const struct pose pose = random_pose(&random, given, centre_mm);
        const struct pose none = pose_compose(pose_invert(pose), pose), still = pose_identity();

        pose_parameters(&pose, centre_mm, found);
        pose_apply(&pose, centre_mm, moved_mm);
        for (int k = 0; k < POSE_PARAMETERS; k++)
            assert_near(found[k], given[k], 1e-10);
        for (int axis = 0; axis < 3; axis++)
            assert_near(moved_mm[axis] - centre_mm[axis], given[axis], 1e-10);
        assert_at_most(pose_distance_mm(&none, &still, centre_mm), 1e-10);
    }
}

static void distance_is_the_furthest_on_a_sphere(void **state)
{
    const double centre_mm[3] = {5, -40, 30};
    struct random random = random_stream(2, 0);

    (void)state;
    for (int n = 0; n < 10; n++) {
        double unused[POSE_PARAMETERS], furthest_mm = 0;
        const struct pose a = random_pose(&random, unused, NULL);
        const struct pose b = random_pose(&random, unused, NULL);

        for (int trial = 0; trial < 4000; trial++) {
            const double z = 2 * random_uniform(&random) - 1, turn = 7 * random_uniform(&random);
            const double point_mm[3] = {centre_mm[0] + 70 * sqrt(1 - z * z) * cos(turn),
                                        centre_mm[1] + 70 * sqrt(1 - z * z) * sin(turn),
                                        centre_mm[2] + 70 * z};
            double at[2][3];

            pose_apply(&a, point_mm, at[0]);
            pose_apply(&b, point_mm, at[1]);
            furthest_mm = fmax(furthest_mm, hypot(hypot(at[0][0] - at[1][0], at[0][1] - at[1][1]),
                                                  at[0][2] - at[1][2]));
        }
        /* The samples miss the very furthest point by about a degree. */
        assert_near(pose_distance_mm(&a, &b, centre_mm) / furthest_mm, 1.001, 0.001);
    }
}

static void axes_take_a_voxel_to_its_place_in_any_position(void **state)
{
    const struct grid grid = {{1, 1, 1}, {1, 1, 1}, {11, -23, 37}};

    (void)state;
    for (enum patient_position position = POSITION_HFS; position <= POSITION_FFDL; position++) {
        const struct placement placement = {.position = position,
                                            .scanner_centre_mm = {3, 5, -800}};
        const struct volume volume = placement_describe(&placement, &grid, 1);
        const struct pose axes = placement_axes(&placement);
        double found_mm[3];

        pose_apply(&axes, (double[]){volume.affine[0][3], volume.affine[1][3], volume.affine[2][3]},
                   found_mm);
        for (int axis = 0; axis < 3; axis++)
            assert_near(found_mm[axis], grid.origin_mm[axis], 1e-9);
    }
}

SUITE(TEST(angles_act_about_x_then_y_then_z), TEST(parameters_and_inverses_come_back),
      TEST(distance_is_the_furthest_on_a_sphere),
      TEST(axes_take_a_voxel_to_its_place_in_any_position))
