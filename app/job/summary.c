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
    return path_with_suffix(config->output_image,
                            file == SUMMARY_TABLE ? "_sweep.csv" : "_sweep.html", path, err);
}

static bool is_of_a_sweep(const char *path, enum summary_file file)
{
    return file_contains(path, file == SUMMARY_TABLE ? SWEEP_TABLE_MARK : SWEEP_PAGE_MARK,
                         INT64_MAX);
}

int summary_check(const struct config *config, struct error *err)
{
    const struct settings *settings = &config->points[0].settings;
    char path[PATH_MAX];

    for (enum summary_file file = 0; file < SUMMARY_FILES; file++) {
        if (summary_path(config, file, path, err))
            return -1;
        if (file_exists(path) && !is_of_a_sweep(path, file))
            return settings_error(settings, &settings->output.image, err,
                                  "%s exists, and is not as a sweep writes it; choose another "
                                  "name, or add --force to replace it",
                                  path);
    }
    return 0;
}

static int read_slice(const struct log *log, const struct point *point, struct slice_window *window,
                      struct pool *pool, struct point_result *result, struct error *err)
{
    const char *path = point->settings->output.image;
    struct error why = {0};
    struct volume plane;

    if (volume_probe(path, &plane, &why) ||
        nifti_read_plane(
            path, window->chosen ? slice_nearest_index(&plane, 2, window->z_mm) : result->plane,
            &plane, &why)) {
        log_note(log, "%s; the page has no slice of it", why.message);
        return 0;
    }
    if (!window->chosen)
        slice_window_choose(&plane, preview_choose(&plane, NULL).scale, window);

    int rc = 0;
#pragma omp critical(summary_pool)
    rc = slice_cut(&plane, window, pool, &result->slice, err);
    volume_release(&plane);
    return rc;
}

/* Points that reconstruct one scan show the same part of the same plane, whatever their grids: what
 * is bright in the preview of the first of them. An image that cannot be read has no slice. */
static int read_slices(const struct log *log, const struct point *points,
                       const struct sweep_report *report, struct point_result *results,
                       struct pool *pool, struct error *err)
{
    const int count = report->point_count;
    struct slice_window *windows = pool_host(pool, count, sizeof *windows, err);
    bool *waiting = pool_host(pool, count, sizeof *waiting, err);
    struct sweep_columns table;
    int rc = 0;

    if (!windows || !waiting || sweep_columns_find(report, pool, &table, err))
        return -1;
    for (int n = 0; n < count && rc == 0; n++) {
        struct slice_window *window = &windows[points[n].first_alike[STAGE_DATA]];

        if (results[n].status != POINT_DONE || !(sweep_page_draws(n, count) || table.best[n]))
            continue;
        waiting[n] = window->chosen;
        if (!waiting[n])
            rc = read_slice(log, &points[n], window, pool, &results[n], err);
    }
    /* A compressed image has to be inflated up to its plane. */
#pragma omp parallel for schedule(dynamic) reduction(| : rc)
    for (int n = 0; n < count; n++)
        if (waiting[n])
            rc |= read_slice(log, &points[n], &windows[points[n].first_alike[STAGE_DATA]], pool,
                             &results[n], err);
    return rc;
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

static int write_files(const struct point *points, const struct sweep_report *report,
                       struct point_result *results, struct pool *pool, struct error *err)
{
    const struct config *config = points->config;
    struct outputs outputs = {0};
    char path[PATH_MAX];
    const char *image = points->settings->output.image;
    int rc = bids_private_path(image, path, err);
    /* A BIDS data set is passed on whole, with its table. */
    const enum summary_file first_shared = strcmp(path, image) != 0 ? SUMMARY_TABLE : SUMMARY_PAGE;

    for (enum summary_file file = 0; file < SUMMARY_FILES && rc == 0; file++) {
        FILE *stream =
            summary_path(config, file, path, err) ? NULL : outputs_stream(&outputs, path, err);

        if (stream && file == first_shared && hide_paths(points, results, pool, err))
            stream = NULL;
        rc = !stream                 ? -1
             : file == SUMMARY_TABLE ? sweep_report_csv(stream, report, err)
                                     : sweep_report_html(stream, report, err);
    }
    if (rc == 0)
        rc = outputs_commit(&outputs, err);
    outputs_discard(&outputs);
    return rc;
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
    return read_slices(log, points, report, results, pool, err)
               ? -1
               : write_files(points, report, results, pool, err);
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
