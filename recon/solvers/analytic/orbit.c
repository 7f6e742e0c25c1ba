#include "recon/solvers/analytic/orbit.h"

#include <stdlib.h>

#define DEGREES (180 / M_PI)
/* How far a source may stray from its circle, as a fraction of the radius. */
#define STRAY 0.03

static struct triple source_of(const struct ct_geometry *geometry, int view)
{
    return triple_of(geometry->views[view].source_mm);
}

/* Sums the areas that the sources sweep about their mean, in whichever sense each turns.
 * Sources on one line give NaN. */
static struct triple plane_normal(const struct ct_geometry *geometry, struct triple mean)
{
    const struct triple first = triple_add(source_of(geometry, 0), -1, mean);
    struct triple sum = {0};

    for (int view = 1; view < geometry->view_count; view++) {
        const struct triple area =
            triple_cross(first, triple_add(source_of(geometry, view), -1, mean));
        sum = triple_add(sum, triple_dot(sum, area) < 0 ? -1 : 1, area);
    }
    return triple_scale(
        sum, triple_length(sum) > 1e-9 * triple_dot(first, first) ? 1 / triple_length(sum) : NAN);
}

/* The algebraic least-squares circle (Kasa, 1976). */
static void fit_circle(const struct ct_geometry *geometry, struct orbit *orbit)
{
    const int count = geometry->view_count;
    struct triple mean = {0};
    double aa = 0, ab = 0, bb = 0, ar = 0, br = 0, rr = 0;

    for (int view = 0; view < count; view++)
        mean = triple_add(mean, 1.0 / count, source_of(geometry, view));
    orbit->axis = plane_normal(geometry, mean);
    const struct triple first =
        triple_unit(triple_cross(orbit->axis, triple_add(source_of(geometry, 0), -1, mean)));
    const struct triple second = triple_cross(orbit->axis, first);
    for (int view = 0; view < count; view++) {
        const struct triple from_mean = triple_add(source_of(geometry, view), -1, mean);
        const double a = triple_dot(from_mean, first), b = triple_dot(from_mean, second);
        aa += a * a, ab += a * b, bb += b * b;
        ar += a * (a * a + b * b), br += b * (a * a + b * b), rr += a * a + b * b;
    }
    const double a = (ar * bb - br * ab) / (2 * (aa * bb - ab * ab));
    const double b = (br * aa - ar * ab) / (2 * (aa * bb - ab * ab));
    orbit->centre_mm = triple_add(triple_add(mean, a, first), b, second);
    orbit->radius_mm = sqrt(a * a + b * b + rr / count);
}

/* A unit vector from the axis to a view's source. */
static struct triple outward(const struct orbit *orbit, const struct ct_geometry *geometry,
                             int view)
{
    const struct triple to_source = triple_add(source_of(geometry, view), -1, orbit->centre_mm);

    return triple_unit(triple_add(to_source, -triple_dot(to_source, orbit->axis), orbit->axis));
}

static int check_circle(const struct ct_geometry *geometry, const struct orbit *orbit,
                        struct error *err)
{
    if (!isfinite(orbit->radius_mm))
        return error_input(err, "the scan is too short: it has fewer than three different angles");
    for (int view = 0; view < geometry->view_count; view++) {
        const struct triple on_circle =
            triple_add(orbit->centre_mm, orbit->radius_mm, outward(orbit, geometry, view));
        const double stray_mm = triple_length(triple_add(on_circle, -1, source_of(geometry, view)));
        const struct triple along_row =
            triple_unit(triple_of(geometry->views[view].column_step_mm));

        if (!(stray_mm <= STRAY * orbit->radius_mm))
            return error_input(err,
                               "the sources do not lie on a circle: that of view %d is %.3g mm off",
                               view + 1, stray_mm);
        if (fabs(triple_dot(along_row, orbit->axis)) > 0.2)
            return error_input(err, "in view %d the detector's rows do not run around the axis",
                               view + 1);
    }
    return 0;
}

double orbit_aside(const struct orbit *orbit, const struct ct_geometry *geometry, int view,
                   double column)
{
    const struct triple out = outward(orbit, geometry, view);
    const struct triple onward = triple_cross(orbit->axis, out);
    double pixel_mm[3];

    ct_pixel_mm(&geometry->views[view], geometry->columns, geometry->rows, column,
                0.5 * (geometry->rows - 1), pixel_mm);
    if (geometry->beam == CT_BEAM_PARALLEL)
        return triple_dot(triple_of(pixel_mm), onward);
    const struct triple ray = triple_add(triple_of(pixel_mm), -1, source_of(geometry, view));
    return atan2(triple_dot(ray, onward), -triple_dot(ray, out));
}

static void find_ends(const struct ct_geometry *geometry, struct orbit *orbit)
{
    double before = INFINITY, after = INFINITY;

    for (int view = 0; view < geometry->view_count; view++) {
        const double first = orbit_aside(orbit, geometry, view, -0.5);
        const double last = orbit_aside(orbit, geometry, view, geometry->columns - 0.5);
        before = fmin(before, -fmin(first, last));
        after = fmin(after, fmax(first, last));
    }
    orbit->near = fmin(before, after);
    orbit->far = before > after ? -before : after;
}

struct sorted_view {
    double angle_rad;
    int view;
};

static int by_angle(const void *a, const void *b)
{
    const double first = ((const struct sorted_view *)a)->angle_rad;
    const double second = ((const struct sorted_view *)b)->angle_rad;

    return (first > second) - (first < second);
}

/* The views in order of their angle within a period, and the gap that follows each. */
struct sweep {
    int count;
    double same_rad; /* views that are closer than this repeat each other */
    struct sorted_view *sorted, *gaps;
};

static double angle_between(const struct orbit *orbit, const struct ct_geometry *geometry, int view)
{
    const struct triple first = outward(orbit, geometry, 0), out = outward(orbit, geometry, view);

    return atan2(triple_dot(triple_cross(first, out), orbit->axis), triple_dot(first, out));
}

static double gap_after(const struct sweep *sweep, const struct orbit *orbit, int n)
{
    return sweep->sorted[(n + 1) % sweep->count].angle_rad - sweep->sorted[n].angle_rad +
           (n == sweep->count - 1 ? orbit->period_rad : 0);
}

/* Each angle stands for half the gap on either side; views at one angle divide that among them. */
static void share_out(const struct sweep *sweep, int first, double end_gap_rad, struct orbit *orbit)
{
    double before_rad = end_gap_rad, angle_rad = end_gap_rad / 2;

    for (int done = 0, same = 1; done < sweep->count; same++) {
        const bool last = done + same == sweep->count;
        const double after_rad =
            last ? end_gap_rad : gap_after(sweep, orbit, (first + done + same - 1) % sweep->count);

        if (!last && after_rad < sweep->same_rad) {
            before_rad += 2 * after_rad;
            continue;
        }
        for (int n = 0; n < same; n++)
            orbit->views[sweep->sorted[(first + done + n) % sweep->count].view] =
                (struct orbit_view){angle_rad, (before_rad + after_rad) / (2 * same)};
        angle_rad += after_rad;
        before_rad = after_rad;
        done += same;
        same = 0;
    }
}

/* A gap is bridged if it is a few of the usual steps, or a few degrees. */
static void cover(const struct ct_geometry *geometry, const struct sweep *sweep, double period_rad,
                  struct orbit *orbit)
{
    int gaps = 0;

    orbit->period_rad = period_rad;
    for (int n = 0; n < sweep->count; n++)
        sweep->sorted[n] =
            (struct sorted_view){fmod(angle_between(orbit, geometry, n) + 2 * M_PI, period_rad), n};
    qsort(sweep->sorted, (size_t)sweep->count, sizeof *sweep->sorted, by_angle);
    for (int n = 0; n < sweep->count; n++)
        if (gap_after(sweep, orbit, n) >= sweep->same_rad)
            sweep->gaps[gaps++] = (struct sorted_view){gap_after(sweep, orbit, n), n};
    qsort(sweep->gaps, (size_t)gaps, sizeof *sweep->gaps, by_angle);

    const struct sorted_view widest = sweep->gaps[gaps - 1];
    const double second_rad = gaps > 1 ? sweep->gaps[gaps - 2].angle_rad : 0;
    const double step_rad = gaps > 1 ? sweep->gaps[(gaps - 1) * 3 / 4].angle_rad : 0;
    const double bridged_rad = fmin(fmax(3.01 * step_rad, 5.01 / DEGREES), 0.51 * period_rad);
    orbit->closed = widest.angle_rad <= bridged_rad;
    orbit->hole_rad = second_rad > bridged_rad ? second_rad : 0;
    const double end_gap_rad = orbit->closed ? widest.angle_rad : step_rad;
    orbit->arc_rad = period_rad - widest.angle_rad + end_gap_rad;
    share_out(sweep, widest.view + 1, end_gap_rad, orbit);
}

/* Many scans end with their first view again. Each method has its custom: parallel-beam FBP leaves
 * that view out, and FDK counts it like any other. */
static void cover_by_custom(const struct ct_geometry *geometry, struct sweep sweep,
                            double period_rad, struct orbit *orbit)
{
    const int last = geometry->view_count - 1;
    const bool repeats = last > 1 && fabs(remainder(angle_between(orbit, geometry, last),
                                                    period_rad)) < sweep.same_rad;

    sweep.count -= repeats;
    cover(geometry, &sweep, period_rad, orbit);
    if (!repeats)
        return;
    orbit->views[last] = orbit->views[0];
    if (geometry->beam == CT_BEAM_PARALLEL || !orbit->closed)
        orbit->views[last].share_rad = 0;
    const double scale = period_rad / (period_rad + orbit->views[last].share_rad);
    for (int view = 0; view <= last; view++)
        orbit->views[view].share_rad *= scale;
}

int orbit_fit(const struct ct_geometry *geometry, struct pool *pool, struct orbit *orbit,
              struct error *err)
{
    const int count = geometry->view_count;
    struct sweep sweep = {.count = count, .same_rad = 0.02 * M_PI / count};

    *orbit = (struct orbit){.axis = {0, 0, 1}};
    if (geometry->beam == CT_BEAM_CONE) {
        fit_circle(geometry, orbit);
        if (check_circle(geometry, orbit, err))
            return -1;
    }
    orbit->views = pool_host(pool, count, sizeof *orbit->views, err);
    sweep.sorted = pool_host(pool, count, sizeof *sweep.sorted, err);
    sweep.gaps = pool_host(pool, count, sizeof *sweep.gaps, err);
    if (pool->failed)
        return -1;
    find_ends(geometry, orbit);
    cover_by_custom(geometry, sweep, 2 * M_PI, orbit);
    orbit->one_sided = orbit->closed && fabs(orbit->far) > 1.1 * orbit->near;
    if (geometry->beam == CT_BEAM_PARALLEL && !orbit->one_sided)
        cover_by_custom(geometry, sweep, M_PI, orbit);
    return 0;
}

int orbit_check_complete(const struct orbit *orbit, struct error *err)
{
    const double fan_rad = orbit->radius_mm > 0 ? 2 * fabs(orbit->far) : 0;

    if (!(orbit->near > 0))
        return error_input(err, "the detector does not see the axis of rotation");
    if (orbit->hole_rad > 0)
        return error_input(err, "the scan has a gap of %.3g degrees", orbit->hole_rad * DEGREES);
    if (orbit->closed || (fan_rad > 0 && orbit->arc_rad >= M_PI + fan_rad))
        return 0;
    return error_input(err, "the scan is too short: it covers %.4g degrees, and %.4g are needed%s",
                       orbit->arc_rad * DEGREES, (M_PI + fan_rad) * DEGREES,
                       fan_rad > 0 ? " (180 and the fan's angle)" : "");
}

double orbit_field_radius_mm(const struct orbit *orbit)
{
    const double aside = orbit->one_sided ? fabs(orbit->far) : orbit->near;

    return orbit->radius_mm > 0 ? orbit->radius_mm * sin(aside) : aside;
}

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
