/* Which plots a sweep's page shows, and what goes into them. */
#include "app/report/sweep/columns.h"
#include "app/report/sweep/markup.h"
#include "app/report/sweep/plot.h"

#include <stdlib.h>
#include <string.h>

enum {
    LABEL_BYTES = 160,
    MOST_REGIONS = 8, /* that get a curve */
};

struct plotter {
    FILE *stream;
    const struct sweep_columns *table;
    int along;        /* the swept key along which points are joined, or -1 */
    bool logarithmic; /* whether that key's values span decades */
    const struct member *members;
    int plots; /* that were written */
    struct pool *pool;
    struct error *err;
};

/* The values of all keys but one. */
static void describe_point(const struct sweep_report *report, int index, int skipped_key,
                           char label[LABEL_BYTES])
{
    for (int k = 0; k < report->key_count; k++) {
        const char *dot = strrchr(report->keys[k], '.');
        const size_t used = strlen(label);

        if (k != skipped_key)
            snprintf(label + used, LABEL_BYTES - used, "%s%s %s",
                     used && label[used - 1] != ' ' ? ", " : "", dot ? dot + 1 : report->keys[k],
                     report->points[index].values[k]);
    }
}

/* The key with the most different numbers in a row makes the longest lines. */
static void choose_key(struct plotter *plotter)
{
    const struct sweep_report *report = plotter->table->report;
    int most = 0;

    plotter->along = -1;
    for (int k = 0; k < report->key_count; k++) {
        double low = INFINITY, high = -INFINITY;
        int records = 0;
        bool numeric = true;

        for (int n = 0; n < report->point_count; n++) {
            const double value = markup_number(report->points[n].values[k]);

            numeric &= !isnan(value);
            records += value < low || value > high;
            low = fmin(low, value);
            high = fmax(high, value);
        }
        /* A curve is a trade that the reconstruction makes, at one dose. */
        if (records > 1 && (strcmp(report->keys[k], "data.thin.fraction") == 0 ||
                            strcmp(report->keys[k], "simulate.counts") == 0))
            records = 1;
        if (numeric && records > most) {
            most = records;
            plotter->along = k;
            plotter->logarithmic = low > 0 && high >= 20 * low;
        }
    }
}

static bool has_curve(const struct sweep_report *report, int index)
{
    return report->points[index].status == POINT_DONE &&
           sweep_page_draws(index, report->point_count);
}

/* Whether another point's curve covers this one's, as with more iterations or another filter. */
static bool is_hidden(const struct sweep_report *report, int index)
{
    const struct point_result *own = &report->points[index];

    for (int n = 0; n < report->point_count; n++) {
        const struct point_result *other = &report->points[n];
        bool covers =
            has_curve(report, n) && other->iteration_count + (n < index) > own->iteration_count;

        for (int i = 0; covers && i < own->iteration_count; i++)
            covers = other->iterations[i].objective == own->iterations[i].objective;
        if (covers)
            return true;
    }
    return false;
}

static int write_convergence(const struct plotter *plotter, bool of_change)
{
    const struct sweep_report *report = plotter->table->report;
    struct plot plot = {
        .title = of_change ? "Convergence of the image" : "Convergence of the objective",
        .x = {"iteration", false},
        .y = {of_change ? "relative change in an iteration" : "objective", of_change},
        .series = pool_host(plotter->pool, report->point_count, sizeof *plot.series, plotter->err),
    };

    for (int n = 0; plot.series && n < report->point_count; n++) {
        const struct point_result *result = &report->points[n];

        if (!has_curve(report, n) || (!plotter->table->best[n] && is_hidden(report, n)))
            continue;
        char *label = pool_host(plotter->pool, LABEL_BYTES, 1, plotter->err);
        struct plot_point *points =
            pool_host(plotter->pool, result->iteration_count, sizeof *points, plotter->err);
        if (!label || !points)
            return -1;
        snprintf(label, LABEL_BYTES, "%d: ", n + 1);
        describe_point(report, n, -1, label);
        for (int i = 0; i < result->iteration_count; i++)
            points[i] = (struct plot_point){
                .x = i + 1,
                .y = of_change ? result->iterations[i].change : result->iterations[i].objective,
                .best = plotter->table->best[n] && i + 1 == result->iteration_count};
        plot.series[plot.series_count++] =
            (struct plot_series){label, points, result->iteration_count};
    }
    if (!plot.series)
        return -1;
    plot_write(plotter->stream, &plot);
    return 0;
}

struct member {
    char label[LABEL_BYTES]; /* of its series */
    int first;               /* the first point of that series */
    double position;         /* along it */
    int point;
};

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;

    if (a->first != b->first)
        return a->first - b->first;
    return a->position == b->position ? a->point - b->point : a->position < b->position ? -1 : 1;
}

static bool differ_only_in(const struct sweep_report *report, int a, int b, int key)
{
    for (int k = 0; k < report->key_count; k++)
        if (k != key && strcmp(report->points[a].values[k], report->points[b].values[k]) != 0)
            return false;
    return true;
}

/* Puts the points that differ only in the chosen key next to each other, in its order. */
static struct member *form_series(const struct plotter *plotter)
{
    const struct sweep_report *report = plotter->table->report;
    struct member *members =
        pool_host(plotter->pool, report->point_count, sizeof *members, plotter->err);

    for (int n = 0; members && n < report->point_count; n++) {
        struct member *member = &members[n];

        member->point = n;
        while (member->first < n && !(members[member->first].first == member->first &&
                                      differ_only_in(report, member->first, n, plotter->along)))
            member->first++;
        if (plotter->along >= 0)
            member->position = markup_number(report->points[n].values[plotter->along]);
        describe_point(report, n, plotter->along, member->label);
    }
    if (members)
        qsort(members, (size_t)report->point_count, sizeof *members, compare_members);
    return members;
}

/* What an axis shows: a column, or else the swept key along which points are joined. */
struct quantity {
    const char *label;
    const struct result_column *column;
};

#define COLUMN(field) (&(struct result_column){.offset = offsetof(struct point_result, field)})
#define REGION_COLUMN(region, field)                                                               \
    (&(struct result_column){                                                                      \
        .of_region = true, .label = (region), .offset = offsetof(struct region_result, field)})

struct curve {
    const char *name; /* of the sphere or region, if the plot is one of several alike */
    struct quantity x, y;
};

static int count_series(const struct plotter *plotter)
{
    int count = 0;

    for (int n = 0; n < plotter->table->report->point_count; n++)
        count += n == 0 || plotter->members[n].first != plotter->members[n - 1].first;
    return count;
}

/* Adds a series for each setting of the other keys. `label` stands for those, if it is set. */
static int add_series(const struct plotter *plotter, const struct curve *curve, const char *label,
                      struct plot *plot)
{
    const struct sweep_report *report = plotter->table->report;
    const struct member *members = plotter->members;
    struct plot_point *points =
        pool_host(plotter->pool, report->point_count, sizeof *points, plotter->err);

    for (int n = 0; points && n < report->point_count; n++) {
        const struct point_result *result = &report->points[members[n].point];
        const struct result_column *x = curve->x.column, *y = curve->y.column;

        if (n == 0 || members[n].first != members[n - 1].first)
            plot->series[plot->series_count++] =
                (struct plot_series){label ? label : members[n].label, &points[n], 0};
        plot->series[plot->series_count - 1].count++;
        points[n] =
            (struct plot_point){.x = x ? result_column_value(x, result) : members[n].position,
                                .y = result_column_value(y, result),
                                .number = members[n].point + 1,
                                .best = plotter->table->best[members[n].point],
                                .x_error = x ? result_column_error(x, result) : 0,
                                .y_error = result_column_error(y, result)};
    }
    return points ? 0 : -1;
}

/* The curves share a plot if each is one line. Otherwise each gets its own. */
static int write_curves(struct plotter *plotter, const char *title, const struct curve *curves,
                        int count)
{
    const int series = count_series(plotter), together = series == 1 ? count : 1;

    for (int first = 0; first < count; first += together) {
        const struct curve *curve = &curves[first];
        char full_title[LABEL_BYTES];
        struct plot plot = {.title = full_title,
                            .x = {curve->x.label, !curve->x.column && plotter->logarithmic},
                            .y = {curve->y.label, false},
                            .series = pool_host(plotter->pool, (int64_t)series * together,
                                                sizeof *plot.series, plotter->err)};

        snprintf(full_title, sizeof full_title, curve->name && together == 1 ? "%s: %s" : "%s",
                 title, curve->name);
        for (int n = 0; n < together; n++)
            if (!plot.series ||
                add_series(plotter, &curve[n], together > 1 ? curve[n].name : NULL, &plot))
                return -1;
        plotter->plots += plot_write(plotter->stream, &plot);
    }
    return 0;
}

static int write_along_key(struct plotter *plotter)
{
    const struct quantity key = {plotter->table->report->keys[plotter->along], NULL};

    if (write_curves(plotter, "Held-out counts: higher is better",
                     &(struct curve){NULL, key, {"log-likelihood", COLUMN(holdout_log_likelihood)}},
                     1))
        return -1;
    return write_curves(plotter, "Error against the reference",
                        &(struct curve){NULL, key, {"RMSE", COLUMN(rmse)}}, 1);
}

static int write_spheres(struct plotter *plotter)
{
    struct result_column columns[NEMA_SPHERES][2];
    struct curve curves[NEMA_SPHERES];
    char names[NEMA_SPHERES][32];

    for (int n = 0; n < NEMA_SPHERES; n++) {
        snprintf(names[n], sizeof names[n], "%g mm sphere", nema_diameters_mm[n]);
        columns[n][0] = *COLUMN(nema.background_variability);
        columns[n][1] = *COLUMN(nema.contrast_recovery);
        columns[n][0].offset += (size_t)n * sizeof(double);
        columns[n][1].offset += (size_t)n * sizeof(double);
        curves[n] = (struct curve){names[n],
                                   {"background variability", &columns[n][0]},
                                   {"contrast recovery", &columns[n][1]}};
    }
    return write_curves(plotter, "NEMA contrast against variability", curves, NEMA_SPHERES);
}

/* A curve for each of the first regions that have `y`. `x` may be of the whole image. */
static int write_regions(struct plotter *plotter, const char *title, struct quantity x,
                         struct quantity y)
{
    const struct sweep_columns *table = plotter->table;
    struct result_column columns[MOST_REGIONS];
    struct curve curves[MOST_REGIONS];
    char names[MOST_REGIONS][32];
    int count = 0;

    for (int c = 0; c < table->count && count < MOST_REGIONS; c++) {
        const struct result_column *column = &table->columns[c];

        if (!column->of_region || column->offset != y.column->offset)
            continue;
        snprintf(names[count], sizeof names[count], "region %d", column->label);
        columns[count] = *x.column;
        columns[count].label = column->label;
        curves[count] = (struct curve){names[count], {x.label, &columns[count]}, {y.label, column}};
        count++;
    }
    return write_curves(plotter, title, curves, count);
}

/* Without a reference there is no bias, and the means stand in for it. */
static int write_bias_and_variance(struct plotter *plotter)
{
    const struct quantity deviation = {"deviation of the region's mean between replicates",
                                       REGION_COLUMN(0, replicate_deviation)};
    const int before = plotter->plots;

    if (write_curves(plotter, "Bias against deviation: all voxels",
                     &(struct curve){NULL,
                                     {"deviation between replicates, RMS", COLUMN(voxel_deviation)},
                                     {"bias, RMS", COLUMN(voxel_bias)}},
                     1) ||
        write_regions(plotter, "Bias against deviation", deviation,
                      (struct quantity){"bias of the region's mean", REGION_COLUMN(0, bias)}))
        return -1;
    if (plotter->plots == before &&
        write_regions(plotter, "Mean against deviation", deviation,
                      (struct quantity){"the region's mean", REGION_COLUMN(0, mean)}))
        return -1;
    if (plotter->along < 0)
        return 0;
    return write_curves(plotter, "Deviation between replicates",
                        &(struct curve){NULL,
                                        {plotter->table->report->keys[plotter->along], NULL},
                                        {"RMS of all voxels", COLUMN(voxel_deviation)}},
                        1);
}

/* NEMA's curves, if there are any, say the same as those of the regions. */
static int write_contrast_and_noise(struct plotter *plotter)
{
    const int before = plotter->plots;

    if (write_spheres(plotter))
        return -1;
    if (plotter->plots == before &&
        write_regions(
            plotter, "Contrast against noise",
            (struct quantity){"noise: deviation over mean, inside the background", COLUMN(noise)},
            (struct quantity){"contrast recovery", REGION_COLUMN(0, contrast_recovery)}))
        return -1;
    if (plotter->plots == before)
        fputs("<p class='plot quiet'>Contrast against noise needs <code>metrics.regions</code> and "
              "<code>metrics.reference</code>, or <code>metrics.nema.ratio</code>.</p>\n",
              plotter->stream);
    return 0;
}

int sweep_plots_write(FILE *stream, const struct sweep_columns *table, struct pool *pool,
                      struct error *err)
{
    struct plotter plotter = {.stream = stream, .table = table, .pool = pool, .err = err};

    choose_key(&plotter);
    plotter.members = form_series(&plotter);
    if (!plotter.members || (plotter.along >= 0 && write_along_key(&plotter)))
        return -1;
    if (write_contrast_and_noise(&plotter))
        return -1;
    if (table->report->replicates)
        return write_bias_and_variance(&plotter);
    return write_convergence(&plotter, false) ? -1 : write_convergence(&plotter, true);
}
