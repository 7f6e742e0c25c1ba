/* What a sweep's table and page share: the columns of numbers, and which points are best. */
#pragma once

#include "app/report/sweep/report.h"
#include "core/pool.h"

struct result_column {
    char name[48];
    bool of_region;
    int label;     /* of the region */
    size_t offset; /* in struct point_result, or in struct region_result */
    int digits;    /* that the page shows */
};

/* All that there can be. Each array ends in one without a name. */
extern const struct result_column point_columns[], region_columns[];

struct sweep_columns {
    const struct sweep_report *report;
    struct result_column *columns; /* the objective, the time, and those that some point has */
    int count;
    bool *best; /* by point: whether it has the highest held-out likelihood of its set */
};

int sweep_columns_find(const struct sweep_report *report, struct pool *pool,
                       struct sweep_columns *table, struct error *err);
double result_column_value(const struct result_column *column, const struct point_result *point);
/* NaN unless the point stands for replicates. */
double result_column_error(const struct result_column *column, const struct point_result *point);

const char *point_status_name(enum point_status status);

/* Writes the page's plots. */
int sweep_plots_write(FILE *stream, const struct sweep_columns *table, struct pool *pool,
                      struct error *err);
