#include "recon/solvers/analytic/weights.h"

/* Rises smoothly from 0 to 1 as x does. */
static double smooth_step(double x)
{
    const double sine = sin(M_PI / 2 * fmin(fmax(x, 0), 1));

    return sine * sine;
}

/* Parker (Med. Phys. 9, 254, 1982), with the fan widened to use all of a longer arc. */
static double short_scan_weight(const struct orbit *orbit, double angle_rad, double fan_rad)
{
    const double half_fan_rad = (orbit->arc_rad - M_PI) / 2;

    return smooth_step(angle_rad / (2 * (half_fan_rad + fan_rad))) *
           smooth_step((orbit->arc_rad - angle_rad) / (2 * (half_fan_rad - fan_rad)));
}

/* Lines beyond the near end are measured once a turn, the others twice (Wang, Med. Phys. 29, 1634,
 * 2002). The change is spread over no more than it must be, since equal weights give least noise.
 */
static double one_sided_weight(const struct orbit *orbit, double aside)
{
    const double width = fmin(orbit->near, fabs(orbit->far) - orbit->near);
    const double excess = 0.5 * smooth_step(1 - (orbit->near - fabs(aside)) / width);

    return aside * orbit->far > 0 ? 0.5 + excess : 0.5 - excess;
}

void weights_of_columns(const struct orbit *orbit, const struct ct_geometry *geometry, int view,
                        float *weights)
{
    const struct orbit_view *at = &orbit->views[view];
    const double per_mm =
        at->share_rad / triple_length(triple_of(geometry->views[view].column_step_mm));

    for (int column = 0; column < geometry->columns; column++) {
        double part = M_PI / orbit->period_rad;

        if (orbit->one_sided)
            part = one_sided_weight(orbit, orbit_aside(orbit, geometry, view, column));
        else if (!orbit->closed)
            part =
                short_scan_weight(orbit, at->angle_rad, orbit_aside(orbit, geometry, view, column));
        weights[column] = (float)(part * per_mm);
    }
}

/* The cosine is taken to the ray through the axis, and the distance along the detector's normal,
 * which keeps the formula of Feldkamp, Davis and Kress (1984) right for a shifted or slanted one.
 */
void weights_apply(const struct orbit *orbit, const struct ct_geometry *geometry, int view, int row,
                   const float *column_weights, float *values)
{
    if (geometry->beam == CT_BEAM_PARALLEL) {
        for (int column = 0; column < geometry->columns; column++)
            values[column] *= column_weights[column];
        return;
    }
    const struct ct_view *at = &geometry->views[view];
    const struct triple source = triple_of(at->source_mm), step = triple_of(at->column_step_mm);
    const struct triple normal = triple_unit(triple_cross(step, triple_of(at->row_step_mm)));
    double first_mm[3];

    ct_pixel_mm(at, geometry->columns, geometry->rows, 0, row, first_mm);
    const struct triple first = triple_add(triple_of(first_mm), -1, source);
    const struct triple inward =
        triple_scale(triple_add(orbit->centre_mm, -1, source), 1 / fabs(triple_dot(first, normal)));
    for (int column = 0; column < geometry->columns; column++) {
        const struct triple ray = triple_add(first, column, step);
        values[column] *=
            column_weights[column] * (float)(triple_dot(ray, inward) / triple_length(ray));
    }
}
