#include "core/pose.h"

struct pose pose_identity(void)
{
    return (struct pose){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
}

bool pose_is_identity(const struct pose *pose)
{
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            if (pose->m[row][column] != (row == column))
                return false;
    return true;
}

/* How far the rotation alone moves the centre along an axis. */
static double swing_mm(const struct pose *pose, const double *centre_mm, int row)
{
    double sum = 0;

    for (int column = 0; centre_mm && column < 3; column++)
        sum += (pose->m[row][column] - (row == column)) * centre_mm[column];
    return sum;
}

struct pose pose_of_parameters(const double parameters[POSE_PARAMETERS], const double *centre_mm)
{
    const double cx = cos(parameters[3]), sx = sin(parameters[3]);
    const double cy = cos(parameters[4]), sy = sin(parameters[4]);
    const double cz = cos(parameters[5]), sz = sin(parameters[5]);
    struct pose pose = {{{cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx, 0},
                         {sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx, 0},
                         {-sy, cy * sx, cy * cx, 0}}};

    for (int row = 0; row < 3; row++)
        pose.m[row][3] = parameters[row] - swing_mm(&pose, centre_mm, row);
    return pose;
}

void pose_parameters(const struct pose *pose, const double *centre_mm,
                     double parameters[POSE_PARAMETERS])
{
    const double(*m)[4] = pose->m;

    for (int row = 0; row < 3; row++)
        parameters[row] = m[row][3] + swing_mm(pose, centre_mm, row);
    parameters[3] = atan2(m[2][1], m[2][2]);
    parameters[4] = atan2(-m[2][0], hypot(m[2][1], m[2][2]));
    parameters[5] = atan2(m[1][0], m[0][0]);
}

struct pose pose_compose(struct pose outer, struct pose inner)
{
    struct pose both;

    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++) {
            both.m[row][column] = column == 3 ? outer.m[row][3] : 0;
            for (int k = 0; k < 3; k++)
                both.m[row][column] += outer.m[row][k] * inner.m[k][column];
        }
    return both;
}

struct pose pose_invert(struct pose pose)
{
    struct pose inverse = {0};

    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            inverse.m[row][column] = pose.m[column][row];
            inverse.m[row][3] -= pose.m[column][row] * pose.m[column][3];
        }
    return inverse;
}

struct pose pose_in_axes(struct pose pose, struct pose axes)
{
    return pose_is_identity(&pose) ? pose
                                   : pose_compose(axes, pose_compose(pose, pose_invert(axes)));
}

void pose_apply(const struct pose *pose, const double from_mm[3], double to_mm[3])
{
    for (int row = 0; row < 3; row++)
        to_mm[row] = pose->m[row][0] * from_mm[0] + pose->m[row][1] * from_mm[1] +
                     pose->m[row][2] * from_mm[2] + pose->m[row][3];
}

struct rigid pose_rigid(struct pose pose)
{
    struct rigid rigid;

    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            rigid.m[row][column] = (float)pose.m[row][column];
    return rigid;
}

/* The rotation between them moves points on a circle across its axis, and the centre's shift adds
 * to that. */
double pose_distance_mm(const struct pose *a, const struct pose *b, const double centre_mm[3])
{
    const struct pose between = pose_compose(pose_invert(*a), *b);
    const double(*m)[4] = between.m;
    const double axis[3] = {m[2][1] - m[1][2], m[0][2] - m[2][0], m[1][0] - m[0][1]};
    const double length = sqrt(axis[0] * axis[0] + axis[1] * axis[1] + axis[2] * axis[2]);
    const double angle = atan2(length, m[0][0] + m[1][1] + m[2][2] - 1);
    double shift_mm2 = 0, along_mm = 0;

    for (int row = 0; row < 3; row++) {
        const double shift_mm = m[row][3] + swing_mm(&between, centre_mm, row);

        shift_mm2 += shift_mm * shift_mm;
        along_mm += length > 0 ? shift_mm * axis[row] / length : 0;
    }
    return hypot(along_mm, sqrt(fmax(0, shift_mm2 - along_mm * along_mm)) +
                               2 * POSE_RADIUS_MM * sin(angle / 2));
}

double pose_tilt_rad(const struct pose *pose)
{
    return atan2(hypot(pose->m[0][2], pose->m[1][2]), pose->m[2][2]);
}
