/* `simulate` with poses: a ball is seen where the table says that it is. */
#include "tests/support/study.h"

static void write_ball(struct fixture *f)
{
    struct volume ball = {.size = {15, 15, 7},
                          .frames = 1,
                          .affine = {{6, 0, 0, -12}, {0, 6, 0, -42}, {0, 0, 6, -18}}};

    ball.values = test_host(f, volume_voxels(&ball), sizeof *ball.values);
    for (int i = 0; i < volume_voxels(&ball); i++) {
        const int x = i % 15 - 7, y = i / 15 % 15 - 7, z = i / 225 - 3;

        ball.values[i] = x * x + y * y + z * z <= 5 ? 1000 : 0;
    }
    test_write_volume(f, "ball.nii", &ball);
    for (int i = 0; i < volume_voxels(&ball); i++)
        ball.values[i] = 0.096f;
    test_write_volume(f, "water.nii", &ball);
}

/* Returns the sum. */
static double assert_centre(const struct volume *image, int frame, const double expected_mm[3])
{
    double sums[3] = {0}, total = 0;

    for (int i = 0; i < volume_voxels(image); i++) {
        const int voxel[3] = {i % image->size[0], i / image->size[0] % image->size[1],
                              i / image->size[0] / image->size[1]};
        const double value = image->values[frame * volume_voxels(image) + i];

        total += value;
        for (int axis = 0; axis < 3; axis++)
            sums[axis] +=
                value * (image->affine[axis][axis] * voxel[axis] + image->affine[axis][3]);
    }
    /* A tenth of a voxel. */
    for (int axis = 0; axis < 3; axis++)
        assert_near(sums[axis] / total, expected_mm[axis], 0.6);
    return total;
}

/* The ball is at R = 30 mm. A turn of 0.3 rad about S takes that to (28.66, 8.87). */
static void a_ball_moves_and_is_brought_back(void **state)
{
    struct fixture *f = *state;

    write_ball(f);
    test_write_text(f, "poses.tsv",
                    "onset\ttrans_x\ttrans_y\ttrans_z\trot_x\trot_y\trot_z\n"
                    "0\t0\t0\t0\t0\t0\t0\n10\t-4\t3\t5\t0\t0\t0.3\n");
    test_write_text(f, "simulate.cfg",
                    "scanner = { rings = 8; crystals_per_ring = 96; radius_mm = 130; "
                    "ring_pitch_mm = 10; };\n"
                    "image = { size = (29, 27, 15); voxel_mm = (6, 6, 5); };\n"
                    "frames = { durations_s = (10, 10); };\nmotion = { rigid = \"poses.tsv\"; };\n"
                    "recon = { iterations = 2; subsets = 4; };\n"
                    "simulate = { phantom = \"ball.nii\"; mu_map = \"water.nii\"; counts = 1e5; "
                    "randoms_fraction = 0.1;\n    format = \"petlink\"; folder = \"scan\"; };\n");
    test_refuse(f,
                "simulate simulate.cfg --set simulate.format=sinogram --set frames.durations_s=20",
                "simulate.format");
    test_succeed(f, "simulate simulate.cfg");
    test_succeed(f, "run scan/reconstruct.cfg");
    test_succeed(f, "run scan/reconstruct.cfg --set motion.rigid=none --set output.image=seen.nii");

    const struct volume corrected = test_volume(f, "scan/image.nii");
    const struct volume seen = test_volume(f, "seen.nii");
    assert_centre(&seen, 1, (double[]){24.66, 11.87, 5});
    assert_near(assert_centre(&corrected, 1, (double[]){30, 0, 0}) /
                    assert_centre(&corrected, 0, (double[]){30, 0, 0}),
                1, 0.03);
}

BACKEND_SUITE(TEST(a_ball_moves_and_is_brought_back))
