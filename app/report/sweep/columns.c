#include "app/report/sweep/columns.h"

#include "app/report/sweep/markup.h"

#define NO_LABEL INT64_MAX
#define OF_POINT(field, shown)                                                                     \
    {                                                                                              \
        .name = #field, .offset = offsetof(struct point_result, field), .digits = (shown)          \
    }
#define OF_REGION(field)                                                                           \
    {                                                                                              \
        .name = #field, .of_region = true, .offset = offsetof(struct region_result, field),        \
        .digits = 4                                                                                \
    }

#define OF_NEMA(title, field)                                                                      \
    {                                                                                              \
        .name = {title}, .offset = offsetof(struct point_result, nema.field), .digits = 3          \
    }
#define OF_SPHERE(index, mm)                                                                       \
    OF_NEMA("nema_" #mm "mm_contrast_recovery", contrast_recovery[index]),                         \
        OF_NEMA("nema_" #mm "mm_background_variability", background_variability[index])

enum {
    ALWAYS_SHOWN = 2
};

const struct result_column point_columns[] = {
    OF_POINT(objective, 10),
    OF_POINT(time_s, 3),
    OF_POINT(holdout_log_likelihood, 10),
    OF_POINT(rmse, 4),
    OF_POINT(bias, 4),
    OF_POINT(noise, 4),
    OF_POINT(voxel_deviation, 4),
    OF_POINT(voxel_bias, 4),
    OF_SPHERE(0, 10),
    OF_SPHERE(1, 13),
    OF_SPHERE(2, 17),
    OF_SPHERE(3, 22),
    OF_SPHERE(4, 28),
    OF_SPHERE(5, 37),
    OF_NEMA("nema_lung_residual", lung_residual),
    {.name = ""},
};

const struct result_column region_columns[] = {
    OF_REGION(mean), OF_REGION(deviation), OF_REGION(contrast_recovery),   OF_REGION(maximum),
    OF_REGION(peak), OF_REGION(bias),      OF_REGION(replicate_deviation), {.name = ""},
};

struct point_result point_result_blank(void)
{
    struct point_result point = {.status = POINT_DONE};

    for (const struct result_column *column = point_columns; *column->name; column++)
        *(double *)((char *)&point + column->offset) = NAN;
    return point;
}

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

double result_column_error(const struct result_column *column, const struct point_result *point)
{
    return point->errors ? result_column_value(column, point->errors) : NAN;
}

static void add_if_used(struct sweep_columns *table, const struct result_column *column)
{
    bool used = table->count < ALWAYS_SHOWN;

    for (int n = 0; n < table->report->point_count && !used; n++)
        used = isfinite(result_column_value(column, &table->report->points[n]));
    if (used)
        table->columns[table->count++] = *column;
}

/* The least label above `after` that any point has, or NO_LABEL; in a cohort the points' differ. */
static int64_t next_label(const struct sweep_report *report, int64_t after)
{
    int64_t next = NO_LABEL;

    for (int p = 0; p < report->point_count; p++)
        for (int n = 0;
             report->points[p].status == POINT_DONE && n < report->points[p].region_count; n++)
            if (report->points[p].regions[n].label > after)
                next = min_int64(next, report->points[p].regions[n].label);
    return next;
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
    int64_t most = COUNT_OF(point_columns);
    const int64_t first = next_label(report, INT64_MIN);

    for (int64_t label = first; label != NO_LABEL; label = next_label(report, label))
        most += COUNT_OF(region_columns);
    *table = (struct sweep_columns){.report = report};
    table->columns = pool_host(pool, most, sizeof *table->columns, err);
    table->best = pool_host(pool, report->point_count, sizeof *table->best, err);
    if (!table->columns || !table->best)
        return -1;
    for (int c = 0; *point_columns[c].name; c++)
        add_if_used(table, &point_columns[c]);
    for (int64_t label = first; label != NO_LABEL; label = next_label(report, label)) {
        for (int c = 0; *region_columns[c].name; c++) {
            struct result_column column = region_columns[c];

            column.label = (int)label;
            snprintf(column.name, sizeof column.name, "region_%d_%.24s", column.label,
                     region_columns[c].name);
            add_if_used(table, &column);
        }
    }
    for (int n = 0; n < report->point_count; n++)
        table->best[n] = is_best(report, n);
    return 0;
}

static void write_csv_number(FILE *stream, double value, int digits)
{
    fputc(',', stream);
    if (isfinite(value))
        fprintf(stream, "%.*g", digits, value);
}

static void write_csv_row(FILE *stream, const struct sweep_columns *table, int index)
{
    const struct point_result *point = &table->report->points[index];

    markup_csv_path(stream, point->status == POINT_DONE ? point->image : "");
    for (int k = 0; k < table->report->key_count; k++) {
        fputc(',', stream);
        markup_csv(stream, point->values[k]);
    }
    if (table->report->replicates)
        fprintf(stream, ",%d", point->replicates);
    for (int c = 0; c < table->count; c++) {
        const struct result_column *column = &table->columns[c];

        write_csv_number(stream, result_column_value(column, point), column->digits + 3);
        if (table->report->replicates)
            write_csv_number(stream, result_column_error(column, point), 4);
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
        if (report->replicates)
            fputs(",replicates", stream);
        for (int c = 0; c < table.count; c++) {
            fprintf(stream, ",%s", table.columns[c].name);
            if (report->replicates)
                fprintf(stream, ",%s_error", table.columns[c].name);
        }
        fputs(SWEEP_TABLE_MARK, stream);
        for (int n = 0; n < report->point_count; n++)
            write_csv_row(stream, &table, n);
    }
    pool_release(&pool);
    return status;
}
