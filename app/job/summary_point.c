/* Reads a point's row of the sweep's table from its sidecar and its table of iterations. */
#include "app/job/summary.h"

#include "app/files/path.h"
#include "app/files/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_TABLE_BYTES = 1 << 28
};

/* Both paths are absolute, and free of "..". */
static const char *relative_path(const char *path, const char *from_file, struct pool *pool,
                                 struct error *err)
{
    char up[PATH_MAX] = "";
    size_t shared = 0;

    for (size_t n = 0; path[n] && path[n] == from_file[n]; n++)
        if (path[n] == '/')
            shared = n + 1;
    for (const char *at = from_file + shared; *at; at++)
        if (*at == '/')
            text_append(up, sizeof up, "../");
    return text_format(pool, err, "%s%s", up, path + shared);
}

static const char *next_cell(const char *cell)
{
    cell += strcspn(cell, ",\n");
    return *cell == ',' ? cell + 1 : NULL;
}

/* The number in `row` that stands under `name` in the table's first line, or NaN. */
static double cell_under(const char *table, const char *row, const char *name)
{
    for (const char *head = table; head && row; head = next_cell(head), row = next_cell(row))
        if (strcspn(head, ",\n") == strlen(name) && text_starts_with(head, name))
            return strchr(",\n", *row) ? NAN : strtod(row, NULL);
    return NAN;
}

static const char *next_row(const char *row)
{
    row += strcspn(row, "\n");
    return row + strspn(row, "\n");
}

/* The time is that of all the solves, frames or beds; the iterations are those of the last. */
static int read_iterations(const char *table, struct pool *pool, struct point_result *result,
                           struct error *err)
{
    struct iteration_result *iterations = NULL;
    double solve_s = 0;
    int rows = 0;

    for (const char *row = next_row(table); *row; row = next_row(row))
        rows++;
    result->iterations = iterations = pool_host(pool, rows, sizeof *iterations, err);
    if (!iterations)
        return -1;
    result->time_s = 0;
    for (const char *row = next_row(table); *row; row = next_row(row)) {
        const double residual = cell_under(table, row, "residual");

        if (cell_under(table, row, "iteration") == 1) {
            result->time_s += solve_s;
            result->iteration_count = 0;
        }
        solve_s = cell_under(table, row, "time_s");
        if (!isnan(residual))
            result->objective = residual;
        iterations[result->iteration_count++] = (struct iteration_result){
            isnan(residual) ? cell_under(table, row, "objective") : residual,
            cell_under(table, row, "change")};
    }
    result->time_s += solve_s;
    return 0;
}

static int read_table(const struct point *point, struct pool *pool, struct point_result *result,
                      struct error *err)
{
    struct pool scratch = {0};
    struct error why = {0};
    char path[PATH_MAX];
    const char *table = result_path(point->settings->output.image, RESULT_TABLE, path, &why)
                            ? NULL
                            : text_read(path, MAX_TABLE_BYTES, &scratch, &why);
    /* One that has been lost only costs the point its curve. */
    const int rc = table && *table ? read_iterations(table, pool, result, err) : 0;

    pool_release(&scratch);
    return rc;
}

/* Of a member of each object in a list; NaN if there are none, or one lacks it. */
static double sum_of(const json_t *list, const char *name)
{
    double sum = json_array_size(list) > 0 ? 0 : NAN;

    for (size_t n = 0; n < json_array_size(list); n++)
        sum += result_number_at(json_array_get(list, n), name);
    return sum;
}

static void read_holdout(const json_t *frames, struct point_result *result)
{
    result->holdout_log_likelihood = sum_of(frames, "HoldoutLogLikelihood");
    for (size_t n = 0; n < json_array_size(frames); n++) {
        const char *set =
            json_string_value(json_object_get(json_array_get(frames, n), "HoldoutSet"));

        result->holdout_set = 31 * result->holdout_set + (set ? strtoull(set, NULL, 16) : 0);
    }
}

/* In place of a region's index. */
enum {
    WHOLE_IMAGE = -1,
    NEMA = -2,
    FIRST_SPHERE = -3, /* and downwards */
};

/* All frames have the same regions. */
static const json_t *figures_of(const json_t *metrics, size_t frame, int region)
{
    const json_t *figures = json_array_get(metrics, frame);
    const json_t *nema = json_object_get(figures, "NEMA");

    if (region >= 0)
        return json_array_get(json_object_get(figures, "Regions"), (size_t)region);
    if (region <= FIRST_SPHERE)
        return json_array_get(json_object_get(nema, "Spheres"), (size_t)(FIRST_SPHERE - region));
    return region == NEMA ? nema : figures;
}

/* Over the frames that have the figure: an empty one has no noise and no contrast. */
static double mean_of(const json_t *metrics, int region, const char *name)
{
    double sum = 0;
    int count = 0;

    for (size_t frame = 0; frame < json_array_size(metrics); frame++) {
        const double figure = result_number_at(figures_of(metrics, frame, region), name);

        if (!isnan(figure)) {
            sum += figure;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

static double mean_square_error(const json_t *metrics)
{
    double sum = 0;

    for (size_t frame = 0; frame < json_array_size(metrics); frame++)
        sum += pow(result_number_at(json_array_get(metrics, frame), "RMSE"), 2);
    return sum / (double)json_array_size(metrics);
}

static int read_metrics(const json_t *metrics, struct pool *pool, struct point_result *result,
                        struct error *err)
{
    const int count = (int)json_array_size(json_object_get(json_array_get(metrics, 0), "Regions"));
    struct region_result *regions = pool_host(pool, count, sizeof *regions, err);

    if (!regions)
        return -1;
    result->rmse = mean_of(metrics, WHOLE_IMAGE, "RMSE");
    result->mean_square_error = mean_square_error(metrics);
    result->bias = mean_of(metrics, WHOLE_IMAGE, "Bias");
    result->noise = mean_of(metrics, WHOLE_IMAGE, "Noise");
    result->regions = regions;
    result->region_count = count;
    for (int n = 0; n < count; n++)
        regions[n] = (struct region_result){
            .label = (int)json_integer_value(json_object_get(figures_of(metrics, 0, n), "Label")),
            .mean = mean_of(metrics, n, "Mean"),
            .deviation = mean_of(metrics, n, "Deviation"),
            .contrast_recovery = mean_of(metrics, n, "ContrastRecovery"),
            .maximum = mean_of(metrics, n, "Maximum"),
            .peak = mean_of(metrics, n, "Peak"),
            .bias = mean_of(metrics, n, "Mean") - mean_of(metrics, n, "ReferenceMean"),
            .replicate_deviation = NAN,
        };
    result->reference_covers_image = mean_of(metrics, WHOLE_IMAGE, "ReferenceCover") == 1;
    result->nema.lung_residual = mean_of(metrics, NEMA, "LungResidual");
    for (int n = 0; n < NEMA_SPHERES; n++) {
        result->nema.contrast_recovery[n] = mean_of(metrics, FIRST_SPHERE - n, "ContrastRecovery");
        result->nema.background_variability[n] =
            mean_of(metrics, FIRST_SPHERE - n, "BackgroundVariability");
    }
    return 0;
}

static int read_warnings(const json_t *diagnostics, struct pool *pool, struct point_result *result,
                         struct error *err)
{
    struct text_list texts = {0};

    for (size_t n = 0; n < json_array_size(diagnostics); n++) {
        const char *level = "", *text = "", *id = "";

        json_unpack(json_array_get(diagnostics, n), "{s:s, s:s, s?s}", "Level", &level, "Id", &id,
                    "Text", &text);
        if (strcmp(level, "warning") == 0 &&
            text_list_add(&texts, text_format(pool, err, "%s [%s]", text, id), pool, err))
            return -1;
    }
    result->warnings = texts.items;
    result->warning_count = texts.count;
    return 0;
}

static int read_sidecar(const struct point *point, const json_t *sidecar, struct pool *pool,
                        struct point_result *result, struct error *err)
{
    const json_t *made = json_object_get(sidecar, "petrecon");
    const char *units = json_string_value(json_object_get(sidecar, "Units"));

    *result = point_result_blank();
    result->image =
        relative_path(point->settings->output.image, point->config->output_image, pool, err);
    result->units = text_format(pool, err, "%s", units ? units : "");
    result->objective = sum_of(json_object_get(made, "Frames"), "Objective");
    read_holdout(json_object_get(made, "Frames"), result);
    result->plane = (int)json_integer_value(json_object_get(made, "PreviewPlane"));
    if (!result->image || !result->units || read_table(point, pool, result, err))
        return -1;
    if (read_metrics(json_object_get(made, "Metrics"), pool, result, err) ||
        read_warnings(json_object_get(made, "Diagnostics"), pool, result, err))
        return -1;
    if (isnan(result->time_s))
        result->time_s = result_number_at(json_object_get(made, "Seconds"), "backprojection");
    return 0;
}

int summary_read_point(const struct point *point, struct pool *pool, struct point_result *result,
                       struct error *err)
{
    json_t *found = NULL;
    int rc = 0;

    *result = (struct point_result){.status = point_read_status(point, &found)};
    if (result->status == POINT_DONE) {
        rc = read_sidecar(point, found, pool, result, err);
    } else if (result->status == POINT_FAILED) {
        result->message = text_format(pool, err, "%s", json_string_value(found));
        rc = result->message ? 0 : -1;
    }
    result->values = point->config->points[point->index].values;
    json_decref(found);
    return rc;
}
