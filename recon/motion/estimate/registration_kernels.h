#ifndef PETRECON_RECON_MOTION_ESTIMATE_REGISTRATION_KERNELS_H
#define PETRECON_RECON_MOTION_ESTIMATE_REGISTRATION_KERNELS_H

#include "core/parallel.h"
#include "core/rigid.h"
#include "recon/motion/sampled_image.h"

enum {
    /* A frame is regressed on the reference's six derivatives, and on four columns that take up
     * what the tracer changes. */
    MATCH_SWELLING = 6, /* moves the outline outwards */
    MATCH_REFERENCE,
    MATCH_OUTLINE,
    MATCH_CONSTANT,
    MATCH_FRAME,
    MATCH_COLUMNS,
    MATCH_MOMENTS = MATCH_COLUMNS * (MATCH_COLUMNS + 1) / 2,
    MATCH_CELL = 6, /* voxels along the edge of a cell, whose noise is independent of the others' */
};

/* What a cell sends to the host. */
struct cell_moments {
    float fitted[MATCH_MOMENTS];
    float weight, sums[2], squares[2], product; /* of the reference and the frame, as they are */
};

PORTABLE int moment_index(int a, int b)
{
    return max_int(a, b) * (max_int(a, b) + 1) / 2 + min_int(a, b);
}

/* Under the square root, as a share of the head's level: it keeps the noise of the air small. */
#define MATCH_FLOOR 0.2f

/* The images have been masked and filtered, and so have the masks that divide them. */
struct make_features_args {
    const float *detail_mask, *outline_mask;
    float gain;
    float *detail, *outline;
};

PORTABLE float root_feature(float value, float mask, float gain)
{
    return sqrtf(MATCH_FLOOR + (mask > 1e-3f ? fmaxf(gain * value / mask, 0) : 0));
}

PORTABLE void make_features_item(const struct make_features_args *args, int64_t i)
{
    args->outline[i] = root_feature(args->outline[i], args->outline_mask[i], args->gain);
    args->detail[i] =
        root_feature(args->detail[i], args->detail_mask[i], args->gain) - args->outline[i];
}
PARALLEL_FOR(make_features)

/* A frame, or the reference, with how far each voxel is trusted. */
struct match_images {
    float *outline, *detail, *weight;
};

struct remember_frame_args {
    struct grid grid;
    struct match_images frame, reference;
    struct rigid to_frame;
    float share, kept;
};

PORTABLE float frame_value(const struct grid *grid, const float *values, const float point_mm[3])
{
    const struct sampled_image image = {*grid, values};

    return sampled_value(&image, point_mm);
}

PORTABLE void remember_frame_item(const struct remember_frame_args *args, int64_t i)
{
    const struct match_images *frame = &args->frame, *reference = &args->reference;
    float point_mm[3], moved_mm[3];

    voxel_centre_mm(&args->grid, i, point_mm);
    rigid_apply(&args->to_frame, point_mm, moved_mm);

    const float weight = args->share * frame_value(&args->grid, frame->weight, moved_mm);
    reference->weight[i] = args->kept * reference->weight[i] + weight;
    if (!(weight > 0))
        return;

    const float share = weight / reference->weight[i];
    reference->outline[i] +=
        share * (frame_value(&args->grid, frame->outline, moved_mm) - reference->outline[i]);
    reference->detail[i] +=
        share * (frame_value(&args->grid, frame->detail, moved_mm) - reference->detail[i]);
}
PARALLEL_FOR(remember_frame)

/* An item is one plane of a cell. It writes the weighted sums of the columns' products, as the
 * rows of a lower triangle. */
struct match_planes_args {
    struct grid grid;
    int cells[3];
    struct match_images frame, reference;
    bool takes_detail;
    struct rigid to_frame;
    float centre_mm[3];
    float *moments;
};

/* Fills the columns of a voxel that has six neighbours, and returns its weight. */
PORTABLE float match_voxel(const struct match_planes_args *args, const int voxel[3], float *columns)
{
    const struct grid *grid = &args->grid;
    const int64_t i = grid_index(grid, voxel[0], voxel[1], voxel[2]);
    const int stride[3] = {grid->size[1] * grid->size[2], grid->size[2], 1};
    const float *reference = args->takes_detail ? args->reference.detail : args->reference.outline;
    const float outline = args->reference.outline[i];
    /* Air has no detail. */
    const float inside =
        args->takes_detail ? fminf((outline * outline - MATCH_FLOOR - 0.08f) * 12, 1) : 1;
    float known = args->reference.weight[i], point_mm[3], moved_mm[3], arm_mm[3], steepness = 0;

    if (!(inside > 0 && known > 0))
        return 0;
    for (int axis = 0; axis < 3; axis++) {
        point_mm[axis] = grid_position_mm(grid, axis, voxel[axis]);
        arm_mm[axis] = point_mm[axis] - args->centre_mm[axis];
        columns[axis] = (reference[i - stride[axis]] - reference[i + stride[axis]]) /
                        (2 * grid->voxel_mm[axis]);

        const float slope = (args->reference.outline[i - stride[axis]] -
                             args->reference.outline[i + stride[axis]]) /
                            (2 * grid->voxel_mm[axis]);
        steepness += slope * slope;
        known = fminf(known, fminf(args->reference.weight[i - stride[axis]],
                                   args->reference.weight[i + stride[axis]]));
    }
    rigid_apply(&args->to_frame, point_mm, moved_mm);

    const float seen = frame_value(grid, args->frame.weight, moved_mm);
    if (!(seen > 0 && known > 0))
        return 0;
    columns[3] = arm_mm[1] * columns[2] - arm_mm[2] * columns[1];
    columns[4] = arm_mm[2] * columns[0] - arm_mm[0] * columns[2];
    columns[5] = arm_mm[0] * columns[1] - arm_mm[1] * columns[0];
    columns[MATCH_REFERENCE] = reference[i];
    columns[MATCH_SWELLING] = sqrtf(steepness);
    columns[MATCH_OUTLINE] = args->takes_detail ? outline - 1 : outline * outline;
    columns[MATCH_CONSTANT] = 1;
    columns[MATCH_FRAME] =
        frame_value(grid, args->takes_detail ? args->frame.detail : args->frame.outline, moved_mm);
    return inside * seen * known / (seen + known);
}

PORTABLE void match_planes_item(const struct match_planes_args *args, int64_t i)
{
    const int cell = (int)(i / MATCH_CELL), plane = (int)(i % MATCH_CELL);
    const int step = args->takes_detail ? 1 : 2; /* the outline is smooth */
    const int first[3] = {1 + cell / args->cells[2] / args->cells[1] * MATCH_CELL,
                          1 + cell / args->cells[2] % args->cells[1] * MATCH_CELL,
                          1 + cell % args->cells[2] * MATCH_CELL + plane};
    const int *size = args->grid.size;
    const int end_x = first[2] < size[2] - 1 && plane % step == 0
                          ? min_int(first[0] + MATCH_CELL, size[0] - 1)
                          : 0;
    float sums[MATCH_MOMENTS] = {0};

    for (int x = first[0]; x < end_x; x += step)
        for (int y = first[1]; y < min_int(first[1] + MATCH_CELL, size[1] - 1); y += step) {
            const int voxel[3] = {x, y, first[2]};
            float columns[MATCH_COLUMNS] = {0};
            const float weight = match_voxel(args, voxel, columns);

            if (!(weight > 0))
                continue;
            for (int row = 0; row < MATCH_COLUMNS; row++)
                for (int column = 0; column <= row; column++)
                    sums[row * (row + 1) / 2 + column] += weight * columns[row] * columns[column];
        }
    for (int n = 0; n < MATCH_MOMENTS; n++)
        args->moments[i * MATCH_MOMENTS + n] = sums[n];
}
PARALLEL_FOR(match_planes)

/* An item is a cell. For the detail, each cell fits the last three columns by itself, since the
 * tracer comes and goes at its own pace in each part of the head. */
struct match_cells_args {
    const float *planes;
    bool takes_detail;
    struct cell_moments *cells;
};

/* Leaves the moments of what one column does not explain of the others, if `share` is 1. */
PORTABLE void take_out_column(int taken, float share, float least, float *moments)
{
    const float own = moments[moment_index(taken, taken)], gain = own > least ? share / own : 0;
    float with[MATCH_COLUMNS];

    for (int row = 0; row < MATCH_COLUMNS; row++)
        with[row] = moments[moment_index(row, taken)];
    for (int row = 0; row < MATCH_COLUMNS; row++)
        for (int column = 0; column <= row; column++)
            moments[moment_index(row, column)] -= gain * with[row] * with[column];
}

/* A cortex that fills or empties seems to move the outline, by more in some places than in others.
 * So a cell takes most of such a shift for a swelling of its own. The rest lets a head without
 * inner structure be found by its outline. */
#define MATCH_OWN_SWELLING 0.8f

/* Where the contrast has reversed, a cell would push the frame away from its true pose. */
PORTABLE float trust_cell(const float *centred)
{
    const float squares = centred[moment_index(MATCH_REFERENCE, MATCH_REFERENCE)] *
                          centred[moment_index(MATCH_FRAME, MATCH_FRAME)];
    const float product = centred[moment_index(MATCH_REFERENCE, MATCH_FRAME)];

    return squares > 0 && product > 0 ? fminf(3 * product / sqrtf(squares), 1) : 0;
}

PORTABLE void match_cells_item(const struct match_cells_args *args, int64_t i)
{
    struct cell_moments cell;
    float *moments = cell.fitted;

    for (int n = 0; n < MATCH_MOMENTS; n++) {
        moments[n] = 0;
        for (int plane = 0; plane < MATCH_CELL; plane++)
            moments[n] += args->planes[(i * MATCH_CELL + plane) * MATCH_MOMENTS + n];
    }
    cell.weight = moments[moment_index(MATCH_CONSTANT, MATCH_CONSTANT)];
    cell.product = moments[moment_index(MATCH_REFERENCE, MATCH_FRAME)];
    for (int n = 0; n < 2; n++) {
        const int column = n == 0 ? MATCH_REFERENCE : MATCH_FRAME;

        cell.sums[n] = moments[moment_index(column, MATCH_CONSTANT)];
        cell.squares[n] = moments[moment_index(column, column)];
    }
    if (args->takes_detail && cell.weight > 0) {
        /* The features are about 1, so less than this is rounding. */
        const float least = 1e-5f * cell.weight;

        take_out_column(MATCH_CONSTANT, 1, 0, moments);

        const float trust = trust_cell(moments);
        take_out_column(MATCH_REFERENCE, 1, least, moments);
        take_out_column(MATCH_OUTLINE, 1, least, moments);
        take_out_column(MATCH_SWELLING, MATCH_OWN_SWELLING, 1e-4f * least, moments);
        for (int n = 0; n < MATCH_MOMENTS; n++)
            moments[n] *= trust;
    }
    args->cells[i] = cell;
}
PARALLEL_FOR(match_cells)

#endif
