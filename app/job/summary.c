#include "app/job/summary.h"

#include "app/files/file.h"
#include "app/files/output.h"
#include "app/files/path.h"
#include "app/formats/nifti/nifti.h"
#include "app/report/bids.h"
#include "app/report/private_text.h"
#include "app/report/sweep/columns.h"

#include <string.h>

int summary_path(const struct config *config, enum summary_file file, char path[PATH_MAX],
                 struct error *err)
{
    static const char *const suffixes[] = {"_sweep.csv", "_sweep_replicates.csv", "_sweep.html"};

    return path_with_suffix(config->output_image, suffixes[file], path, err);
}

static bool has_file(const struct config *config, enum summary_file file)
{
    return file != SUMMARY_GROUP_TABLE || config->group_count > 0;
}

int summary_visit(const struct config *config, settings_file_visitor *visit, void *context,
                  struct error *err)
{
    char path[PATH_MAX];

    for (enum summary_file file = 0; file < SUMMARY_FILES; file++)
        if (has_file(config, file) &&
            (summary_path(config, file, path, err) || visit(context, "output.image", path, err)))
            return -1;
    /* Groups are numbered as their first points come. */
    for (int n = 0, group = 0; n < config->point_count && group < config->group_count; n++) {
        for (enum group_image image = 0; image < GROUP_IMAGES && config->points[n].group == group;
             image++)
            if (summary_group_path(config, n, image, path, err) ||
                visit(context, "output.image", path, err))
                return -1;
        group += config->points[n].group == group;
    }
    return 0;
}

static int refuse_foreign(void *context, const char *key, const char *path, struct error *err)
{
    const struct settings *settings = context;
    bool is_own = false;

    (void)key;
    if (!file_exists(path))
        return 0;
    if (path_ends_with(path, ".csv"))
        is_own = file_contains(path, SWEEP_TABLE_MARK, INT64_MAX);
    else if (path_ends_with(path, ".html"))
        is_own = file_contains(path, SWEEP_PAGE_MARK, INT64_MAX);
    else
        is_own = nifti_is_own(path);
    if (is_own)
        return 0;
    return settings_error(settings, &settings->output.image, err,
                          "%s exists, and is not as a sweep writes it; choose another name, or add "
                          "--force to replace it",
                          path);
}

int summary_check(const struct config *config, struct error *err)
{
    return summary_visit(config, refuse_foreign, &config->points[0].settings, err);
}

/* Numbers the files that a key takes, in the order in which they first come. */
static const char *number_file(json_t *numbers, const char *path, struct pool *pool,
                               struct error *err)
{
    if (*path && !json_object_get(numbers, path))
        json_object_set_new_nocheck(numbers, path,
                                    json_integer((json_int_t)json_object_size(numbers) + 1));
    return *path ? text_format(pool, err, "file %d",
                               (int)json_integer_value(json_object_get(numbers, path)))
                 : "";
}

/* The page is made to be passed on. Without a label, an image's name has part of a swept path. */
static int hide_paths(const struct point *points, struct point_result *results, struct pool *pool,
                      struct error *err)
{
    const struct config *config = points->config;
    const int keys_swept = config->swept_key_count;
    const char **values =
        pool_host(pool, (int64_t)config->point_count * keys_swept, sizeof *values, err);

    for (int k = 0; values && k < keys_swept; k++) {
        json_t *numbers = json_object();

        for (int n = 0; n < config->point_count; n++) {
            const char *value = results[n].values[k];
            const bool is_input = settings_value_is_path(points[n].settings, config->swept_keys[k]);

            values[n * keys_swept + k] = is_input ? number_file(numbers, value, pool, err) : value;
            if (is_input && !points[n].settings->output.label &&
                strcmp(config->swept_keys[k], "output.image") != 0)
                results[n].image = "";
        }
        json_decref(numbers);
    }
    for (int n = 0; values && n < config->point_count; n++) {
        results[n].values = values + (int64_t)n * keys_swept;
        if (results[n].message)
            results[n].message = text_format(
                pool, err, "%s", text_without_paths(results[n].message, points[n].settings).text);
    }
    return pool->failed ? -1 : 0;
}

/* The rows of the page: the points themselves, or their groups. */
struct rows {
    struct sweep_report report;
    struct point_result *items;
    struct slice_source *sources;
};

/* Gives the groups what their points show now, but for the keys that only draw the noise. */
static int name_groups(const struct config *config, const struct point_result *results,
                       struct rows *rows, struct pool *pool, struct error *err)
{
    const int64_t most = config->swept_key_count;
    const char **texts = pool_host(pool, (config->group_count + 1) * most, sizeof *texts, err);

    rows->report.keys = texts;
    rows->report.key_count = 0;
    for (int k = 0; texts && k < most; k++) {
        if (config_key_draws_noise(config->swept_keys[k]))
            continue;
        for (int n = 0; n < config->group_count; n++)
            texts[(n + 1) * most + rows->report.key_count] =
                results[rows->sources[n].point].values[k];
        texts[rows->report.key_count++] = config->swept_keys[k];
    }
    for (int n = 0; texts && n < config->group_count; n++) {
        const struct point_result *first = &results[rows->sources[n].point];

        rows->items[n].values = texts + (n + 1) * most;
        rows->items[n].message = first->message;
        if (first->image && !*first->image)
            rows->items[n].image = "";
    }
    return texts ? 0 : -1;
}

static int write_files(const struct point *points, const struct sweep_report *report,
                       struct point_result *results, struct rows *rows, struct pool *pool,
                       struct error *err)
{
    const struct config *config = points->config;
    struct outputs outputs = {0};
    char path[PATH_MAX];
    const char *image = points->settings->output.image;
    int rc = bids_private_path(image, path, err);
    /* A BIDS data set is passed on whole, with its table. */
    const enum summary_file first_shared = strcmp(path, image) != 0 ? SUMMARY_TABLE : SUMMARY_PAGE;

    for (enum summary_file file = 0; file < SUMMARY_FILES && rc == 0; file++) {
        if (!has_file(config, file))
            continue;

        FILE *stream =
            summary_path(config, file, path, err) ? NULL : outputs_stream(&outputs, path, err);
        if (!stream || (file == first_shared && hide_paths(points, results, pool, err)) ||
            (config->group_count > 0 && name_groups(config, results, rows, pool, err)))
            rc = -1;
        else if (file == SUMMARY_PAGE)
            rc = sweep_report_html(stream, &rows->report, err);
        else
            rc = sweep_report_csv(stream, file == SUMMARY_TABLE ? report : &rows->report, err);
    }
    if (rc == 0)
        rc = outputs_commit(&outputs, err);
    outputs_discard(&outputs);
    return rc;
}

static int form_rows(const struct config *config, const struct sweep_report *report,
                     struct point_result *results, const struct log *log, struct pool *pool,
                     struct rows *rows, struct error *err)
{
    *rows = (struct rows){*report, results,
                          pool_host(pool, config->point_count, sizeof *rows->sources, err)};
    if (config->group_count == 0) {
        for (int n = 0; rows->sources && n < config->point_count; n++)
            rows->sources[n] = (struct slice_source){n, {config->points[n].settings.output.image}};
        return rows->sources ? 0 : -1;
    }
    rows->report.points = rows->items =
        pool_host(pool, config->group_count, sizeof *rows->items, err);
    rows->report.point_count = config->group_count;
    rows->report.replicates = report;
    return pool->failed
               ? -1
               : summary_groups(config, results, log, pool, rows->items, rows->sources, err);
}

static bool is_outdated(const struct point *points, const struct sweep_report *report)
{
    bool outdated = false;

    for (int n = 0; n < report->point_count && !outdated; n++) {
        json_t *found = NULL;

        outdated = report->points[n].status != POINT_DONE &&
                   point_read_status(&points[n], &found) != report->points[n].status;
        json_decref(found);
    }
    return outdated;
}

static int write_once(const struct log *log, const struct point *points, struct pool *pool,
                      struct sweep_report *report, struct error *err)
{
    const struct config *config = points->config;
    struct point_result *results = pool_host(pool, config->point_count, sizeof *results, err);

    *report = (struct sweep_report){.title = path_name(config->output_image),
                                    .units = "",
                                    .keys = config->swept_keys,
                                    .key_count = config->swept_key_count,
                                    .points = results,
                                    .point_count = config->point_count};
    if (!results)
        return -1;
    for (int n = 0; n < config->point_count; n++) {
        if (summary_read_point(&points[n], pool, &results[n], err))
            return -1;
        if (results[n].status == POINT_DONE)
            report->units = results[n].units;
    }

    struct rows rows;
    if (form_rows(config, report, results, log, pool, &rows, err) ||
        summary_read_slices(log, points, &rows.report, rows.sources, rows.items, pool, err))
        return -1;
    return write_files(points, report, results, &rows, pool, err);
}

int summary_write(const struct point *points, const struct log *log, struct error *err)
{
    struct sweep_report report = {0};
    struct pool pool = {0};
    char table[PATH_MAX], page[PATH_MAX];
    int rc = 0, missing = 0;

    /* Another shard may end meanwhile, and have its files replaced by these older ones. Looking
     * again settles that without a lock, which not every cluster's file system has. */
    do {
        pool_release(&pool);
        rc = write_once(log, points, &pool, &report, err);
    } while (rc == 0 && is_outdated(points, &report));
    for (int n = 0; rc == 0 && n < report.point_count; n++)
        missing += report.points[n].status == POINT_MISSING;
    pool_release(&pool);

    if (rc != 0 || summary_path(points->config, SUMMARY_TABLE, table, err) ||
        summary_path(points->config, SUMMARY_PAGE, page, err))
        return -1;
    log_info(log, "wrote %s and %s", table, path_name(page));
    if (missing > 0)
        log_info(log, "%d of their %d points are still to be run", missing, report.point_count);
    return 0;
}
