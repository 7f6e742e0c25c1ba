/* Which plots a sweep's page shows, and what goes into them. */
#include "app/report/sweep/columns.h"
#include "app/report/sweep/markup.h"
#include "app/report/sweep/plot.h"

#include <stdlib.h>
#include <string.h>

enum {
    LABEL_BYTES = 160
};

struct plotter {
    FILE *stream;
    const struct sweep_columns *table;
    int along;        /* the swept key along which points are joined, or -1 */
    bool logarithmic; /* whether that key's values span decades */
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

static double mean_contrast_recovery(const struct point_result *result)
{
    double sum = 0;
    int count = 0;

    for (int n = 0; n < result->region_count; n++) {
        if (isfinite(result->regions[n].contrast_recovery)) {
            sum += result->regions[n].contrast_recovery;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

enum comparison {
    CONTRAST_AND_NOISE,
    HOLDOUT,
    RMSE,
};

static int write_comparison(const struct plotter *plotter, const struct member *members,
                            enum comparison what)
{
    const struct sweep_report *report = plotter->table->report;
    const struct plot_axis key = {plotter->along < 0 ? "" : report->keys[plotter->along],
                                  plotter->logarithmic};
    const struct plot plots[] = {
        [CONTRAST_AND_NOISE] = {.title = "Contrast against noise",
                                .x = {"noise: the background's deviation over its mean", false},
                                .y = {"contrast recovery, mean of the regions", false}},
        [HOLDOUT] = {.title = "Held-out counts: higher is better",
                     .x = key,
                     .y = {"log-likelihood", false}},
        [RMSE] = {.title = "Error against the reference", .x = key, .y = {"RMSE", false}},
    };
    struct plot plot = plots[what];
    struct plot_point *points =
        pool_host(plotter->pool, report->point_count, sizeof *points, plotter->err);

    plot.series = pool_host(plotter->pool, report->point_count, sizeof *plot.series, plotter->err);
    if (!points || !plot.series)
        return -1;
    for (int n = 0; n < report->point_count; n++) {
        const struct point_result *result = &report->points[members[n].point];

        if (n == 0 || members[n].first != members[n - 1].first)
            plot.series[plot.series_count++] =
                (struct plot_series){members[n].label, &points[n], 0};
        plot.series[plot.series_count - 1].count++;
        points[n] = (struct plot_point){members[n].position, NAN, members[n].point + 1,
                                        plotter->table->best[members[n].point]};
        if (result->status != POINT_DONE)
            continue;
        points[n].y = what == HOLDOUT ? result->holdout_log_likelihood : result->rmse;
        if (what == CONTRAST_AND_NOISE) {
            points[n].x = result->noise;
            points[n].y = mean_contrast_recovery(result);
        }
    }
    if (!plot_write(plotter->stream, &plot) && what == CONTRAST_AND_NOISE)
        fputs("<p class='plot quiet'>Contrast against noise needs <code>metrics.regions</code> and "
              "<code>metrics.reference</code>.</p>\n",
              plotter->stream);
    return 0;
}

int sweep_plots_write(FILE *stream, const struct sweep_columns *table, struct pool *pool,
                      struct error *err)
{
    struct plotter plotter = {.stream = stream, .table = table, .pool = pool, .err = err};

    choose_key(&plotter);
    const struct member *members = form_series(&plotter);
    if (!members)
        return -1;
    if (plotter.along >= 0 &&
        (write_comparison(&plotter, members, HOLDOUT) || write_comparison(&plotter, members, RMSE)))
        return -1;
    if (write_comparison(&plotter, members, CONTRAST_AND_NOISE) ||
        write_convergence(&plotter, false))
        return -1;
    return write_convergence(&plotter, true);
}
