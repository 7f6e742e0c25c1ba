/* Reads the slices that a sweep's page shows. */
#include "app/config/keys.h"
#include "app/formats/nifti/nifti.h"
#include "app/job/summary.h"
#include "app/report/sweep/columns.h"

#include <string.h>

static int read_slice(const struct log *log, const char *path, int own_plane,
                      struct slice_window *window, struct pool *pool, struct slice *slice,
                      struct error *err)
{
    struct error why = {0};
    struct volume plane;

    if (volume_probe(path, &plane, &why) ||
        nifti_read_plane(path,
                         window->chosen ? slice_nearest_index(&plane, 2, window->z_mm) : own_plane,
                         &plane, &why)) {
        log_note(log, "%s; the page has no slice of it", why.message);
        return 0;
    }
    if (!window->chosen)
        slice_window_choose(&plane, preview_choose(&plane, NULL).scale, window);

    int rc = 0;
#pragma omp critical(summary_pool)
    rc = slice_cut(&plane, window, pool, slice, err);
    volume_release(&plane);
    return rc;
}

static int read_row(const struct log *log, const struct slice_source *source,
                    struct slice_window *window, struct pool *pool, struct point_result *row,
                    struct error *err)
{
    if (read_slice(log, source->images[GROUP_MEAN], row->plane, window, pool, &row->slice, err))
        return -1;
    if (!source->images[GROUP_DEVIATION])
        return 0;
    return read_slice(log, source->images[GROUP_DEVIATION], row->plane, window, pool,
                      &row->deviation_slice, err);
}

/* Whether the points' data differ at most in their number of counts and their noise. */
static bool has_one_subject(const struct config *config)
{
    for (int k = 0; k < config->swept_key_count; k++) {
        const char *name = config->swept_keys[k];
        const int row = key_find(name);

        if (config_key_draws_noise(name) || key_is_in(name, "data.thin") ||
            strcmp(name, "simulate.counts") == 0)
            continue;
        if (row < 0 || keys[row].stage <= STAGE_DATA || key_is_in(name, "simulate") ||
            strcmp(name, "output.label") == 0)
            return false;
    }
    return true;
}

int summary_read_slices(const struct log *log, const struct point *points,
                        const struct sweep_report *report, const struct slice_source *sources,
                        struct point_result *rows, struct pool *pool, struct error *err)
{
    const int count = report->point_count;
    const bool share_window = has_one_subject(points->config);
    struct slice_window *windows =
        pool_host(pool, points->config->point_count, sizeof *windows, err);
    struct slice_window **waiting = pool_host(pool, count, sizeof(struct slice_window *), err);
    struct sweep_columns table;
    int rc = 0;

    if (!windows || !waiting || sweep_columns_find(report, pool, &table, err))
        return -1;
    for (int n = 0; n < count && rc == 0; n++) {
        struct slice_window *window =
            &windows[share_window ? 0 : points[sources[n].point].first_alike[STAGE_DATA]];

        if (rows[n].status != POINT_DONE || !(sweep_page_draws(n, count) || table.best[n]))
            continue;
        if (window->chosen)
            waiting[n] = window;
        else
            rc = read_row(log, &sources[n], window, pool, &rows[n], err);
    }
    /* A compressed image has to be inflated up to its plane. */
#pragma omp parallel for schedule(dynamic) reduction(| : rc)
    for (int n = 0; n < count; n++)
        if (waiting[n])
            rc |= read_row(log, &sources[n], waiting[n], pool, &rows[n], err);
    return rc;
}
