#include "recon/study/map_sides.h"

#include "recon/study/map_ends.h"
#include "recon/study/survey.h"

#include <string.h>

enum {
    MOST_CUTS = 6,  /* four flat and two round ones */
    MOST_CAPS = 12, /* in a slice */
    MOST_DEPTHS = 64,
};

/* Half of soft tissue, which is where a blurred outline lies. */
static const float outline_per_cm = 0.047f;
/* What lies under the skin has no bone. */
static const float soft_per_cm = 0.1f;

/* Where a field of view may have ended: at a line, or at a circle. A place is given by its depth
 * within the cut, and by the distance along it. */
struct cut {
    bool is_round;
    int axis;
    double outward, at_mm; /* `at_mm` is a circle's radius */
    double centre_mm[2];
    double first_mm, length_mm; /* along it */
};

/* The part of an ellipse that lies beyond a cut. */
struct cap {
    const struct cut *cut;
    double centre_mm[2], half_axes_mm[2]; /* along x and y */
    double normal[2];                     /* of the cut, outwards */
    double tip_mm[2], height_mm;
    double reach_mm;  /* from the tip: further off, the ellipse says nothing of the body */
    double misfit_mm; /* the RMS distance of the outline from it */
    float mu_per_cm;
};

struct slice {
    const struct mu_map *map;
    int z;
    double voxel_mm;
    int cap_count;
    struct cap caps[MOST_CAPS];
};

static void cut_place(const struct cut *cut, double along_mm, double depth_mm, double xy_mm[2])
{
    if (cut->is_round) {
        xy_mm[0] = cut->centre_mm[0] + (cut->at_mm - depth_mm) * cos(along_mm / cut->at_mm);
        xy_mm[1] = cut->centre_mm[1] + (cut->at_mm - depth_mm) * sin(along_mm / cut->at_mm);
    } else {
        xy_mm[cut->axis] = cut->at_mm - cut->outward * depth_mm;
        xy_mm[1 - cut->axis] = along_mm;
    }
}

static double cut_depth_mm(const struct cut *cut, const double xy_mm[2])
{
    return cut->is_round
               ? cut->at_mm - hypot(xy_mm[0] - cut->centre_mm[0], xy_mm[1] - cut->centre_mm[1])
               : cut->outward * (cut->at_mm - xy_mm[cut->axis]);
}

/* By linear interpolation, with air around the map. */
static double sample(const struct slice *slice, const struct cut *cut, double along_mm,
                     double depth_mm)
{
    const struct grid *grid = &slice->map->grid;
    double at[2], value = 0;

    cut_place(cut, along_mm, depth_mm, at);
    for (int axis = 0; axis < 2; axis++)
        at[axis] = (at[axis] - grid->origin_mm[axis]) / grid->voxel_mm[axis];
    for (int n = 0; n < 4; n++) {
        const double x = floor(at[0]) + (n & 1), y = floor(at[1]) + (n >> 1);

        if (x >= 0 && x < grid->size[0] && y >= 0 && y < grid->size[1])
            value += (1 - fabs(at[0] - x)) * (1 - fabs(at[1] - y)) *
                     slice->map->mu_per_cm[grid_index(grid, (int)x, (int)y, slice->z)];
    }
    return value;
}

/* Where the tissue at `along_mm` ends in one direction; NaN if there is none, or it does not end.
 */
static double find_outline_mm(const struct slice *slice, const struct cut *cut, double along_mm,
                              double depth_mm, int direction)
{
    const double step_mm = direction * slice->voxel_mm / 2;
    double last = sample(slice, cut, along_mm, depth_mm);

    for (int n = 1; last >= outline_per_cm && n * fabs(step_mm) < cut->length_mm; n++) {
        const double next = sample(slice, cut, along_mm + n * step_mm, depth_mm);

        if (next < outline_per_cm)
            return along_mm + (n - (outline_per_cm - next) / (last - next)) * step_mm;
        last = next;
    }
    return NAN;
}

/* Nearly the distance from the outline, for a point near it. */
static double cap_depth_mm(const struct cap *cap, double x_mm, double y_mm)
{
    const double u = (x_mm - cap->centre_mm[0]) / cap->half_axes_mm[0];
    const double v = (y_mm - cap->centre_mm[1]) / cap->half_axes_mm[1];
    const double slope = hypot(u / cap->half_axes_mm[0], v / cap->half_axes_mm[1]);

    return slope > 0 ? (1 - hypot(u, v)) * hypot(u, v) / slope : INFINITY;
}

/* The ellipse that is `stretch` times as wide as high, by least squares in the squared distance
 * from its centre, which is a linear problem. */
static struct cap fit_ellipse(const struct cut *cut, double (*points_mm)[2], int count,
                              double stretch)
{
    double mean[2] = {0}, uu = 0, uv = 0, vv = 0, ur = 0, vr = 0, squares = 0;

    for (int n = 0; n < 2 * count; n++)
        mean[n % 2] += points_mm[n / 2][n % 2] / count;
    for (int n = 0; n < count; n++) {
        const double u = (points_mm[n][0] - mean[0]) / stretch, v = points_mm[n][1] - mean[1];

        uu += u * u;
        uv += u * v;
        vv += v * v;
        ur += u * (u * u + v * v) / 2;
        vr += v * (u * u + v * v) / 2;
    }

    const double a = (ur * vv - vr * uv) / (uu * vv - uv * uv);
    const double b = (vr * uu - ur * uv) / (uu * vv - uv * uv);
    const double radius_mm = sqrt(a * a + b * b + (uu + vv) / count);
    struct cap cap = {.cut = cut,
                      .centre_mm = {mean[0] + stretch * a, mean[1] + b},
                      .half_axes_mm = {stretch * radius_mm, radius_mm}};

    for (int n = 0; n < count; n++)
        squares += pow(cap_depth_mm(&cap, points_mm[n][0], points_mm[n][1]), 2);
    cap.misfit_mm = sqrt(squares / count);
    for (int axis = 0; axis < 2; axis++)
        cap.normal[axis] = cut->is_round
                               ? (mean[axis] - cut->centre_mm[axis]) /
                                     hypot(mean[0] - cut->centre_mm[0], mean[1] - cut->centre_mm[1])
                               : cut->outward * (axis == cut->axis);

    const double along_mm[2] = {cap.half_axes_mm[0] * cap.normal[0],
                                cap.half_axes_mm[1] * cap.normal[1]};
    for (int axis = 0; axis < 2; axis++)
        cap.tip_mm[axis] = cap.centre_mm[axis] + cap.half_axes_mm[axis] * along_mm[axis] /
                                                     hypot(along_mm[0], along_mm[1]);
    cap.height_mm = -cut_depth_mm(cut, cap.tip_mm);
    return cap;
}

/* A short piece of an outline says little about its shape, so a circle yields only to an ellipse
 * that fits clearly better. */
static struct cap fit_outline(const struct cut *cut, double (*points_mm)[2], int count,
                              double most_mm)
{
    const struct cap circle = fit_ellipse(cut, points_mm, count, 1);
    struct cap best = circle;

    for (int n = -8; n <= 8; n++) {
        const struct cap cap = fit_ellipse(cut, points_mm, count, exp2(n / 8.0));

        if (cap.misfit_mm < fmin(best.misfit_mm, 0.6 * circle.misfit_mm) && cap.height_mm < most_mm)
            best = cap;
    }
    return best;
}

/* A round cut is jagged by half a voxel. */
static double first_depth_mm(const struct slice *slice, const struct cut *cut)
{
    return slice->voxel_mm * (cut->is_round ? 1.25 : 0.5);
}

/* Follows the outline inwards from both ends of the tissue that touches a cut. Skin that only comes
 * to its end there gives a cap of no height, and a flat back one that is low for its width. */
static bool fit_cap(const struct slice *slice, const struct cut *cut, double middle_mm,
                    double field_radius_mm, struct cap *cap)
{
    const double reach_mm = fmax(field_radius_mm / 10, 3 * slice->voxel_mm);
    const double step_mm = fmax(slice->voxel_mm / 2, reach_mm / MOST_DEPTHS);
    double points_mm[2 * MOST_DEPTHS][2], ends_mm[2] = {0}, middle[2], chord_mm = 0, mu = 0;
    int depths = 0;

    for (; depths < MOST_DEPTHS && depths * step_mm < reach_mm; depths++) {
        const double depth_mm = first_depth_mm(slice, cut) + depths * step_mm;
        bool is_smooth = true;

        for (int end = 0; end < 2; end++) {
            const double at_mm = find_outline_mm(slice, cut, middle_mm, depth_mm, 2 * end - 1);

            /* The outline jumps where an arm meets the trunk. */
            is_smooth &=
                isfinite(at_mm) && (depths == 0 || fabs(at_mm - ends_mm[end]) < 6 * step_mm);
            ends_mm[end] = at_mm;
            cut_place(cut, at_mm, depth_mm, points_mm[2 * depths + end]);
        }
        if (!is_smooth)
            break;
        chord_mm = depths == 0 ? ends_mm[1] - ends_mm[0] : chord_mm;
        mu += sample(slice, cut, middle_mm, depth_mm);
    }
    if (depths * step_mm < reach_mm / 2)
        return false;

    *cap = fit_outline(cut, points_mm, 2 * depths, field_radius_mm / 8);
    cap->reach_mm = hypot(chord_mm / 2, cap->height_mm + slice->voxel_mm) + slice->voxel_mm;
    cap->mu_per_cm = fminf((float)(mu / depths), soft_per_cm);
    cut_place(cut, middle_mm, 0, middle);
    return hypot(cap->tip_mm[0] - middle[0], cap->tip_mm[1] - middle[1]) <
               hypot(cap->height_mm, chord_mm / 4) &&
           cap->misfit_mm < fmax(0.35 * slice->voxel_mm, field_radius_mm / 200) &&
           cap->height_mm > fmax(0.75 * slice->voxel_mm, field_radius_mm / 50) &&
           cap->height_mm < field_radius_mm / 8 && (cut->is_round || cap->height_mm > chord_mm / 9);
}

/* The side of a box looks like a cut too, but has no activity beyond it. */
static bool counts_confirm(const struct slice *slice, const struct cap *cap,
                           const struct side_evidence *evidence)
{
    const double z_mm = grid_position_mm(&slice->map->grid, 2, slice->z);
    const struct bed_activity *bed = evidence->beds;

    for (int n = 1; n < evidence->bed_count; n++)
        if (fabs(evidence->beds[n].z_mm - z_mm) < fabs(bed->z_mm - z_mm))
            bed = &evidence->beds[n];

    const int axis = fabs(cap->normal[1]) > fabs(cap->normal[0]), side = cap->normal[axis] > 0;
    const double outward = side ? 1 : -1;
    const double cut_mm =
        cap->centre_mm[axis] + outward * (cap->half_axes_mm[axis] - cap->height_mm);
    return activity_share_beside(&bed->extent, axis, side, cut_mm, 0.75 * cap->height_mm) > 0.5;
}

static void find_caps(struct slice *slice, const struct cut *cut,
                      const struct side_evidence *evidence)
{
    const double depth_mm = first_depth_mm(slice, cut);
    double along_mm = cut->first_mm;

    while (along_mm < cut->first_mm + cut->length_mm && slice->cap_count < MOST_CAPS) {
        if (sample(slice, cut, along_mm, depth_mm) >= outline_per_cm) {
            const double low_mm = find_outline_mm(slice, cut, along_mm, depth_mm, -1);
            struct cap *cap = &slice->caps[slice->cap_count];

            along_mm = find_outline_mm(slice, cut, along_mm, depth_mm, 1);
            slice->cap_count +=
                isfinite(low_mm + along_mm) &&
                fit_cap(slice, cut, (low_mm + along_mm) / 2, evidence->field_radius_mm, cap) &&
                counts_confirm(slice, cap, evidence);
        }
        along_mm += slice->voxel_mm;
    }
}

/* The smallest circle about that centre that holds all tissue. */
static struct cut round_cut(const struct mu_map *map, double x_mm, double y_mm)
{
    const struct grid *grid = &map->grid;
    double radius_mm = 0;

#pragma omp parallel for reduction(max : radius_mm)
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++) {
            const float *column = map->mu_per_cm + grid_index(grid, x, y, 0);
            const double own_mm =
                hypot(grid_position_mm(grid, 0, x) - x_mm, grid_position_mm(grid, 1, y) - y_mm);

            for (int z = 0; z < grid->size[2] && own_mm > radius_mm; z++)
                radius_mm = column[z] >= outline_per_cm ? own_mm : radius_mm;
        }
    return (struct cut){.is_round = true,
                        .at_mm = radius_mm,
                        .centre_mm = {x_mm, y_mm},
                        .length_mm = 2 * M_PI * radius_mm};
}

/* A round field of view lies about the map's middle, or about the scanner's axis. */
static int list_cuts(const struct mu_map *map, struct cut *cuts, int *count, struct error *err)
{
    const struct grid *grid = &map->grid;
    double middle_mm[2];

    for (int axis = 0; axis < 2; axis++) {
        const int along = 1 - axis;
        struct map_side sides[2];

        if (map_find_sides(map, axis, sides, err))
            return -1;
        middle_mm[axis] =
            grid->origin_mm[axis] + grid->voxel_mm[axis] * (grid->size[axis] - 1) / 2.0;
        for (int side = 0; side < 2 && sides[0].at_mm != sides[1].at_mm; side++)
            cuts[(*count)++] =
                (struct cut){.axis = axis,
                             .outward = side ? 1 : -1,
                             .at_mm = sides[side].at_mm,
                             .first_mm = grid->origin_mm[along],
                             .length_mm = (double)grid->size[along] * grid->voxel_mm[along]};
    }
    cuts[(*count)++] = round_cut(map, middle_mm[0], middle_mm[1]);
    if (hypot(middle_mm[0], middle_mm[1]) > grid->voxel_mm[0])
        cuts[(*count)++] = round_cut(map, 0, 0);
    return 0;
}

/* The voxels along an axis that a cap may reach, which may lie beyond the grid. */
static int cap_voxel(const struct cap *cap, const struct grid *grid, int axis, int side)
{
    const double outward = side ? 1 : -1;
    const double at_mm = outward * fmin(outward * cap->centre_mm[axis] + cap->half_axes_mm[axis],
                                        outward * cap->tip_mm[axis] + cap->reach_mm);

    return (int)lround((at_mm - grid->origin_mm[axis]) / grid->voxel_mm[axis]);
}

static bool others_have_tissue(const struct side_evidence *evidence, const float at_mm[3])
{
    for (int n = 0; n < evidence->other_count; n++)
        if (survey_map_value(&evidence->others[n], at_mm) >= outline_per_cm)
            return true;
    return false;
}

static void draw_cap(const struct slice *slice, const struct cap *cap,
                     const struct side_evidence *evidence, const struct grid *grid, float *values)
{
    for (int x = max_int(0, cap_voxel(cap, grid, 0, 0));
         x <= min_int(grid->size[0] - 1, cap_voxel(cap, grid, 0, 1)); x++)
        for (int y = max_int(0, cap_voxel(cap, grid, 1, 0));
             y <= min_int(grid->size[1] - 1, cap_voxel(cap, grid, 1, 1)); y++) {
            const float at_mm[3] = {grid_position_mm(grid, 0, x), grid_position_mm(grid, 1, y),
                                    grid_position_mm(grid, 2, slice->z)};
            const double share =
                fmin(0.5 + cap_depth_mm(cap, at_mm[0], at_mm[1]) / slice->voxel_mm, 1);
            const double depth_mm = cut_depth_mm(cap->cut, (double[]){at_mm[0], at_mm[1]});
            float *value = &values[grid_index(grid, x, y, slice->z)];

            if (share > 0 && depth_mm < slice->voxel_mm &&
                -depth_mm < cap->height_mm + slice->voxel_mm &&
                hypot(at_mm[0] - cap->tip_mm[0], at_mm[1] - cap->tip_mm[1]) < cap->reach_mm &&
                !others_have_tissue(evidence, at_mm))
                *value = fmaxf(*value, (float)share * cap->mu_per_cm);
        }
}

static int draw_caps(struct mu_map *map, const struct slice *slices,
                     const struct side_evidence *evidence, struct pool *pool, struct error *err)
{
    const struct grid *own = &map->grid;
    struct grid grid = *own;
    int low[2] = {0, 0}, high[2] = {own->size[0] - 1, own->size[1] - 1};

    for (int axis = 0; axis < 2; axis++) {
        for (const struct slice *slice = slices; slice < slices + own->size[2]; slice++)
            for (int n = 0; n < slice->cap_count; n++) {
                low[axis] = min_int(low[axis], cap_voxel(&slice->caps[n], own, axis, 0));
                high[axis] = max_int(high[axis], cap_voxel(&slice->caps[n], own, axis, 1));
            }
        grid.size[axis] = high[axis] - low[axis] + 1;
        grid.origin_mm[axis] = grid_position_mm(own, axis, low[axis]);
    }

    float *values = pool_host(pool, grid_voxels(&grid), sizeof *values, err);
    if (!values)
        return -1;
    for (int x = 0; x < own->size[0]; x++)
        memcpy(values + grid_index(&grid, x - low[0], -low[1], 0),
               map->mu_per_cm + grid_index(own, x, 0, 0),
               (size_t)own->size[1] * (size_t)own->size[2] * sizeof *values);
#pragma omp parallel for
    for (int z = 0; z < grid.size[2]; z++)
        for (int n = 0; n < slices[z].cap_count; n++)
            draw_cap(&slices[z], &slices[z].caps[n], evidence, &grid, values);
    *map = (struct mu_map){grid, values};
    return 0;
}

int map_carry_on_sides(struct mu_map *map, const struct side_evidence *evidence, struct pool *pool,
                       double *added_mm, struct error *err)
{
    const int planes = map->grid.size[2];
    struct pool scratch = {0};
    struct slice *slices = pool_host(&scratch, planes, sizeof *slices, err);
    struct cut cuts[MOST_CUTS];
    double most_mm = 0;
    int count = 0;

    if (!slices || list_cuts(map, cuts, &count, err)) {
        pool_release(&scratch);
        return -1;
    }
#pragma omp parallel for reduction(max : most_mm)
    for (int z = 0; z < planes; z++) {
        slices[z] = (struct slice){
            .map = map, .z = z, .voxel_mm = fmaxf(map->grid.voxel_mm[0], map->grid.voxel_mm[1])};
        for (int n = 0; n < count; n++)
            find_caps(&slices[z], &cuts[n], evidence);
        for (int n = 0; n < slices[z].cap_count; n++)
            most_mm = fmax(most_mm, slices[z].caps[n].height_mm);
    }
    *added_mm = most_mm;

    const int rc = most_mm > 0 ? draw_caps(map, slices, evidence, pool, err) : 0;
    pool_release(&scratch);
    return rc;
}
