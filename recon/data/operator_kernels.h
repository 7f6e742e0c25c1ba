#ifndef PETRECON_RECON_DATA_OPERATOR_KERNELS_H
#define PETRECON_RECON_DATA_OPERATOR_KERNELS_H

#include "core/parallel.h"

/* In both kernels an item is every lanes-th value of a row, so that few of them divide. */

struct copy_seen_args {
    const float *from;
    float *to;
    const uint8_t *in_fov;
    int planes, lanes;
    float factor;
};

PORTABLE void copy_seen_item(const struct copy_seen_args *args, int64_t i)
{
    const int64_t column = i / args->lanes, first = column * args->planes;
    const bool seen = args->in_fov[column];

    for (int z = (int)(i - column * args->lanes); z < args->planes; z += args->lanes)
        args->to[first + z] = seen ? args->factor * args->from[first + z] : 0;
}
PARALLEL_FOR(copy_seen)

/* Moves values between a batch and the caller's array, in which its views may lie apart. */
struct weigh_rows_args {
    const float *from; /* NULL for ones */
    float *to;
    const float *factors;
    int64_t count;
    int64_t view_rows;
    int64_t from_gap, to_gap; /* the values that are skipped after each view */
    int row_values, lanes, factor_repeats;
    float scale;
    bool only_masks; /* every positive factor counts as 1 */
};

PORTABLE void weigh_rows_item(const struct weigh_rows_args *args, int64_t i)
{
    const int64_t row = i / args->lanes, view = row / args->view_rows;
    const int64_t first = row * args->row_values;
    const int length = (int)min_int64(args->row_values, args->count - first);
    const float *factors = args->factors + row / args->factor_repeats * args->row_values;
    const float *from = args->from ? args->from + first + view * args->from_gap : args->from;
    float *to = args->to + first + view * args->to_gap;

    for (int n = (int)(i - row * args->lanes); n < length; n += args->lanes) {
        const float gain = args->only_masks ? 1 : args->scale * factors[n];
        const float value = from ? from[n] : 1;

        to[n] = factors[n] > 0 ? gain * value : 0;
    }
}
PARALLEL_FOR(weigh_rows)

#endif
