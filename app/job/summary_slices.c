#include "app/job/summary_slices.h"

#include "app/formats/nifti/nifti.h"
#include "app/report/preview.h"
#include "app/report/sweep/columns.h"

#include <string.h>

/* In the coordinates of the images' affines. */
struct window {
    double low_mm[2], high_mm[2], z_mm;
    bool chosen;
};

static double position_mm(const struct volume *volume, int axis, double index)
{
    return volume->affine[axis][axis] * index + volume->affine[axis][3];
}

static int nearest_index(const struct volume *volume, int axis, double mm)
{
    const double index = (mm - volume->affine[axis][3]) / volume->affine[axis][axis];

    return (int)lround(fmin(fmax(index, 0), volume->size[axis] - 1));
}

/* How much of what is bright lies in one column (axis 0) or row (axis 1) of a plane. */
static double weigh_line(const struct volume *plane, const struct preview_view *view, int axis,
                         int index)
{
    const int64_t stride[2] = {1, plane->size[0]};
    double sum = 0;

    for (int n = 0; n < plane->size[1 - axis]; n++) {
        const float value = plane->values[index * stride[axis] + n * stride[1 - axis]];
        const double level = fminf(fmaxf(value, view->black), view->white) - view->black;

        sum += level * level;
    }
    return sum;
}

static void choose_window(const struct volume *plane, struct window *window)
{
    const struct preview_view view = preview_choose(plane);
    const double tail = 0.0005, margin = 0.1;

    *window = (struct window){.z_mm = position_mm(plane, 2, 0), .chosen = true};
    for (int axis = 0; axis < 2; axis++) {
        const int size = plane->size[axis];
        int first = 0, last = size - 1;
        double total = 0, below = 0;

        for (int n = 0; n < size; n++)
            total += weigh_line(plane, &view, axis, n);
        for (int n = 0; n < size && total > 0; n++) {
            first = below <= tail * total ? n : first;
            last = below < (1 - tail) * total ? n : last;
            below += weigh_line(plane, &view, axis, n);
        }

        const double room = fmax(4, margin * (last - first));
        const double from_mm = position_mm(plane, axis, first - room);
        const double to_mm = position_mm(plane, axis, last + room);
        window->low_mm[axis] = fmin(from_mm, to_mm);
        window->high_mm[axis] = fmax(from_mm, to_mm);
    }
}

/* As in the previews, right and down are towards lower coordinates. */
static int cut_slice(const struct volume *plane, const struct window *window, struct pool *pool,
                     struct slice *slice, struct error *err)
{
    int first[2], step[2], count[2];

    for (int axis = 0; axis < 2; axis++) {
        const int last = nearest_index(plane, axis, window->low_mm[axis]);

        first[axis] = nearest_index(plane, axis, window->high_mm[axis]);
        step[axis] = last < first[axis] ? -1 : 1;
        count[axis] = (last - first[axis]) * step[axis] + 1;
    }

    float *values = pool_host(pool, (int64_t)count[0] * count[1], sizeof *values, err);
    if (!values)
        return -1;
    for (int64_t row = 0; row < count[1]; row++)
        for (int64_t column = 0; column < count[0]; column++)
            values[row * count[0] + column] =
                plane->values[(first[1] + row * step[1]) * plane->size[0] + first[0] +
                              column * step[0]];
    *slice = (struct slice){count[0], count[1], count[0] * fabs(plane->affine[0][0]),
                            count[1] * fabs(plane->affine[1][1]), values};
    return 0;
}

static int read_slice(const struct log *log, const struct point *point, struct window *window,
                      struct pool *pool, struct point_result *result, struct error *err)
{
    const char *path = point->settings->output.image;
    struct error why = {0};
    struct volume plane;

    if (volume_probe(path, &plane, &why) ||
        nifti_read_plane(path,
                         window->chosen ? nearest_index(&plane, 2, window->z_mm) : result->plane,
                         &plane, &why)) {
        log_note(log, "%s; the page has no slice of it", why.message);
        return 0;
    }
    if (!window->chosen)
        choose_window(&plane, window);

    int rc = 0;
#pragma omp critical(summary_pool)
    rc = cut_slice(&plane, window, pool, &result->slice, err);
    volume_release(&plane);
    return rc;
}

int summary_read_slices(const struct log *log, const struct point *points,
                        const struct sweep_report *report, struct point_result *results,
                        struct pool *pool, struct error *err)
{
    const int count = report->point_count;
    struct window *windows = pool_host(pool, count, sizeof *windows, err);
    bool *waiting = pool_host(pool, count, sizeof *waiting, err);
    struct sweep_columns table;
    int rc = 0;

    if (!windows || !waiting || sweep_columns_find(report, pool, &table, err))
        return -1;
    for (int n = 0; n < count && rc == 0; n++) {
        struct window *window = &windows[points[n].first_alike[STAGE_DATA]];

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
