/* One row for the replicates of a point: the means of their figures, with standard errors. */
#include "app/files/text.h"
#include "app/report/sweep/columns.h"
#include "recon/study/ensemble.h"

#include <string.h>

static struct sample sample_column(const struct result_column *column,
                                   const struct point_result *const *members, int count)
{
    struct sample sample = {0};

    for (int n = 0; n < count; n++)
        sample_add(&sample, result_column_value(column, members[n]));
    return sample;
}

static int average_regions(const struct point_result *const *members, int count, struct pool *pool,
                           struct point_result *mean, struct point_result *errors,
                           struct error *err)
{
    const int64_t regions = mean->region_count;
    struct region_result *means = pool_host(pool, 2 * regions, sizeof *means, err);

    if (!means)
        return -1;
    for (int n = 0; n < regions; n++) {
        struct region_result *own = &means[n], *error = &means[regions + n];

        own->label = error->label = mean->regions[n].label;
        for (const struct result_column *field = region_columns; *field->name; field++) {
            struct result_column column = *field;

            column.label = own->label;
            const struct sample sample = sample_column(&column, members, count);
            *(double *)((char *)own + field->offset) = sample_mean(&sample);
            *(double *)((char *)error + field->offset) = sample_mean_error(&sample);
        }

        const struct sample sample =
            sample_column(&(struct result_column){.of_region = true,
                                                  .label = own->label,
                                                  .offset = offsetof(struct region_result, mean)},
                          members, count);
        own->replicate_deviation = sample_deviation(&sample);
        error->replicate_deviation = sample_deviation_error(&sample);
    }
    mean->regions = means;
    errors->regions = means + regions;
    return 0;
}

/* The mean squared error is the squared bias plus the variance. */
static void split_error(const struct point_result *const *members, int count, double variance,
                        struct point_result *mean, struct point_result *errors)
{
    struct sample squares = {0};
    bool is_covered = true;

    for (int n = 0; n < count; n++) {
        sample_add(&squares, members[n]->mean_square_error);
        is_covered &= members[n]->reference_covers_image;
    }
    mean->voxel_deviation = sqrt(variance);
    if (!is_covered || !(sample_mean(&squares) > variance))
        return;
    mean->voxel_bias = sqrt(sample_mean(&squares) - variance);
    errors->voxel_bias = sample_mean_error(&squares) / (2 * mean->voxel_bias);
}

int sweep_group_average(const struct point_result *const *members, int count, double variance,
                        struct pool *pool, struct point_result *mean, struct error *err)
{
    struct point_result *errors = pool_host(pool, 1, sizeof *errors, err);

    if (!errors)
        return -1;
    *mean = *errors = *members[0];
    mean->errors = errors;
    mean->replicates = count;
    for (int n = 1; n < count; n++)
        mean->holdout_set = 31 * mean->holdout_set + members[n]->holdout_set;
    for (const struct result_column *column = point_columns; *column->name; column++) {
        const struct sample sample = sample_column(column, members, count);

        *(double *)((char *)mean + column->offset) = sample_mean(&sample);
        *(double *)((char *)errors + column->offset) = sample_mean_error(&sample);
    }
    split_error(members, count, variance, mean, errors);
    return average_regions(members, count, pool, mean, errors, err);
}
