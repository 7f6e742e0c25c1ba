#include "app/report/sweep/columns.h"

#include "app/report/sweep/markup.h"

#include <stdlib.h>

#define OF_POINT(field, shown)                                                                     \
    {                                                                                              \
        .name = #field, .offset = offsetof(struct point_result, field), .digits = (shown)          \
    }
#define OF_REGION(field)                                                                           \
    {                                                                                              \
        .name = #field, .of_region = true, .offset = offsetof(struct region_result, field),        \
        .digits = 4                                                                                \
    }

enum {
    ALWAYS_SHOWN = 2
};

static const struct result_column point_columns[] = {
    OF_POINT(objective, 10), OF_POINT(time_s, 3), OF_POINT(holdout_log_likelihood, 10),
    OF_POINT(rmse, 4),       OF_POINT(bias, 4),   OF_POINT(noise, 4),
};

static const struct result_column region_columns[] = {
    OF_REGION(mean),
    OF_REGION(deviation),
    OF_REGION(contrast_recovery),
};

const char *point_status_name(enum point_status status)
{
    return status == POINT_DONE ? "done" : status == POINT_FAILED ? "failed" : "missing";
}

double result_column_value(const struct result_column *column, const struct point_result *point)
{
    if (point->status != POINT_DONE)
        return NAN;
    if (!column->of_region)
        return *(const double *)((const char *)point + column->offset);
    for (int n = 0; n < point->region_count; n++)
        if (point->regions[n].label == column->label)
            return *(const double *)((const char *)&point->regions[n] + column->offset);
    return NAN;
}

static void add_if_used(struct sweep_columns *table, const struct result_column *column)
{
    bool used = table->count < ALWAYS_SHOWN;

    for (int n = 0; n < table->report->point_count && !used; n++)
        used = isfinite(result_column_value(column, &table->report->points[n]));
    if (used)
        table->columns[table->count++] = *column;
}

static int compare_labels(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

/* The labels of all points' regions, in order and each once; in a cohort they may differ. */
static int *find_labels(const struct sweep_report *report, int *count, struct pool *pool,
                        struct error *err)
{
    const struct point_result *end = report->points + report->point_count;
    int64_t total = 0;

    for (const struct point_result *point = report->points; point < end; point++)
        total += point->status == POINT_DONE ? point->region_count : 0;

    int *labels = pool_host(pool, total, sizeof *labels, err), *next = labels;
    if (!labels)
        return NULL;
    for (const struct point_result *point = report->points; point < end; point++)
        for (int n = 0; point->status == POINT_DONE && n < point->region_count; n++)
            *next++ = point->regions[n].label;
    qsort(labels, (size_t)total, sizeof *labels, compare_labels);
    *count = 0;
    for (int64_t i = 0; i < total; i++)
        if (i == 0 || labels[i] != labels[*count - 1])
            labels[(*count)++] = labels[i];
    return labels;
}

static bool is_ranked(const struct point_result *point)
{
    return point->status == POINT_DONE && isfinite(point->holdout_log_likelihood);
}

/* The first of equals wins, and a point without a rival does not. */
static bool is_best(const struct sweep_report *report, int index)
{
    const struct point_result *point = &report->points[index];
    int rivals = 0;

    for (int n = 0; is_ranked(point) && n < report->point_count; n++) {
        const struct point_result *rival = &report->points[n];

        if (n == index || !is_ranked(rival) || rival->holdout_set != point->holdout_set)
            continue;
        const double lead = point->holdout_log_likelihood - rival->holdout_log_likelihood;
        if (lead < 0 || (lead == 0 && n < index))
            return false;
        rivals++;
    }
    return rivals > 0;
}

int sweep_columns_find(const struct sweep_report *report, struct pool *pool,
                       struct sweep_columns *table, struct error *err)
{
    int label_count = 0;
    const int *labels = find_labels(report, &label_count, pool, err);
    const int64_t most = COUNT_OF(point_columns) + (int64_t)label_count * COUNT_OF(region_columns);

    *table = (struct sweep_columns){.report = report};
    table->columns = pool_host(pool, most, sizeof *table->columns, err);
    table->best = pool_host(pool, report->point_count, sizeof *table->best, err);
    if (!labels || !table->columns || !table->best)
        return -1;
    for (int c = 0; c < COUNT_OF(point_columns); c++)
        add_if_used(table, &point_columns[c]);
    for (int n = 0; n < label_count; n++) {
        for (int c = 0; c < COUNT_OF(region_columns); c++) {
            struct result_column column = region_columns[c];

            column.label = labels[n];
            snprintf(column.name, sizeof column.name, "region_%d_%.24s", labels[n],
                     region_columns[c].name);
            add_if_used(table, &column);
        }
    }
    for (int n = 0; n < report->point_count; n++)
        table->best[n] = is_best(report, n);
    return 0;
}

static void write_csv_row(FILE *stream, const struct sweep_columns *table, int index)
{
    const struct point_result *point = &table->report->points[index];

    markup_csv_path(stream, point->status == POINT_DONE ? point->image : "");
    for (int k = 0; k < table->report->key_count; k++) {
        fputc(',', stream);
        markup_csv(stream, point->values[k]);
    }
    for (int c = 0; c < table->count; c++) {
        const double value = result_column_value(&table->columns[c], point);

        fputc(',', stream);
        if (isfinite(value))
            fprintf(stream, "%.*g", table->columns[c].digits + 3, value);
    }
    fprintf(stream, ",%d,%s,", table->best[index], point_status_name(point->status));
    markup_csv(stream, point->status == POINT_FAILED && point->message ? point->message : "");
    fputc('\n', stream);
}

int sweep_report_csv(FILE *stream, const struct sweep_report *report, struct error *err)
{
    struct pool pool = {0};
    struct sweep_columns table;
    const int status = sweep_columns_find(report, &pool, &table, err);

    if (!status) {
        fputs("image", stream);
        for (int k = 0; k < report->key_count; k++) {
            fputc(',', stream);
            markup_csv(stream, report->keys[k]);
        }
        for (int c = 0; c < table.count; c++)
            fprintf(stream, ",%s", table.columns[c].name);
        fputs(SWEEP_TABLE_MARK, stream);
        for (int n = 0; n < report->point_count; n++)
            write_csv_row(stream, &table, n);
    }
    pool_release(&pool);
    return status;
}
