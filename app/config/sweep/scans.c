/* A sweep over keys of `simulate`: `simulate` makes a scan for each of their values, and `run`
 * reconstructs those scans from the same config. */
#include "app/config/sweep/sweep.h"
#include "app/files/file.h"

#include <string.h>

static bool is_in_any(const char *key, const char *const *groups)
{
    for (; *groups; groups++)
        if (key_is_in(key, *groups))
            return true;
    return false;
}

bool sweep_simulates(const struct sweep *sweep)
{
    for (int c = 0; c < sweep->column_count; c++)
        if (sweep->columns[c].key && key_is_in(sweep->columns[c].key, "simulate"))
            return true;
    return false;
}

bool sweep_key_describes_scan(const char *key)
{
    static const char *const groups[] = {"simulate", "scanner", "tof", "study", NULL};
    static const char *const binning[] = {"data.span", "data.max_ring_difference",
                                          "data.view_mashing", "data.tangential_bins", NULL};
    static const char *const scales[] = {"data.duration_s",          "frames.durations_s",
                                         "corrections.calibration",  "corrections.dead_time",
                                         "corrections.decay_time_s", NULL};

    return is_in_any(key, groups) || is_in_any(key, binning) || is_in_any(key, scales);
}

static bool changes_scan(const struct sweep *sweep, int axis)
{
    for (int c = 0; c < sweep->column_count; c++)
        if (sweep->columns[c].axis == axis && sweep_key_describes_scan(sweep->columns[c].key))
            return true;
    return false;
}

int sweep_first_of_scan(const struct sweep *sweep, int point)
{
    int first = 0;

    for (int c = 0; c < sweep->column_count; c++) {
        const struct sweep_column *column = &sweep->columns[c];

        if ((c == 0 || column[-1].axis != column->axis) && changes_scan(sweep, column->axis))
            first += sweep_row(column, point) * column->stride;
    }
    return first;
}

const char *sweep_scan_folder(const struct sweep *sweep, int point, const char *folder,
                              struct pool *pool, struct error *err)
{
    char name[SWEEP_MAX_NAME_BYTES] = "";

    for (int c = 0; c < sweep->column_count; c++) {
        const struct sweep_column *column = &sweep->columns[c];

        if (column->parts && changes_scan(sweep, column->axis) &&
            !sweep_axis_is_in(sweep, column->axis, "simulate.folder"))
            text_append(name, sizeof name, "%s", column->parts[sweep_row(column, point)]);
    }
    return *name ? text_format(pool, err, "%s/%s", folder, name + 1) : folder;
}

int sweep_inherit_scan(const char *folder, struct assignments *point, struct loader *loader)
{
    /* The rest of a scan's config only repeats this one, as it was when it was simulated. */
    static const char *const inherited[] = {"scanner", "tof",    "data",    "beds",        "image",
                                            "study",   "frames", "metrics", "corrections", NULL};
    const char *path = text_format(loader->pool, loader->err, "%s/reconstruct.cfg", folder);
    struct assignments scan = {0};

    if (path && !file_exists(path))
        return error_input(loader->err,
                           "%s: the sweep has keys of `simulate`, but there is no %s; run petrecon "
                           "simulate with this config first",
                           loader->files.items[0], path);
    if (!path || assignments_inherit_file(&scan, path, loader))
        return -1;
    for (int k = 0; k < key_count; k++)
        if (!point->given[k] && !point->cleared[k] && is_in_any(keys[k].name, inherited))
            point->given[k] = scan.given[k];
    return 0;
}

int sweep_check_scans(const struct config *config, struct error *err)
{
    const struct config_point *points = config->points;

    for (int n = 0; n < config->point_count; n++)
        for (int other = 0; other < n && !points[n].repeats_scan; other++)
            if (!points[other].repeats_scan &&
                strcasecmp(points[n].scan_folder, points[other].scan_folder) == 0)
                return error_input(err,
                                   "%s: sweep: two scans would be in %s; remove the value that is "
                                   "repeated, or give the table a column output.label",
                                   config->path, points[n].scan_folder);
    return 0;
}
