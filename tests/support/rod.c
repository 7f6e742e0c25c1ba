#include "tests/support/rod.h"

double test_rod_mean(const struct volume *volume, int frame, struct rod rod)
{
    const int64_t voxels = volume_voxels(volume), row = volume->size[0];
    double sum = 0, count = 0;

    for (int64_t i = 0; i < voxels; i++) {
        const int64_t voxel[3] = {i % row, i / row % volume->size[1], i / row / volume->size[1]};
        double mm[3];

        for (int axis = 0; axis < 3; axis++)
            mm[axis] = volume->affine[axis][axis] * (double)voxel[axis] + volume->affine[axis][3] -
                       rod.centre_mm[axis];
        if (hypot(mm[0], mm[1]) <= rod.radius_mm && 2 * fabs(mm[2]) <= rod.length_mm) {
            sum += volume->values[frame * voxels + i];
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}
