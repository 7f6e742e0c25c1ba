/* A sweep's page: slices side by side, plots and the table. It has no script and loads nothing. */
#include "app/files/picture.h"
#include "app/report/sweep/columns.h"
#include "app/report/sweep/markup.h"
#include "app/report/sweep/plot.h"

#include <string.h>

enum {
    TILE_PITCH_PIXELS = 232 /* a tile and a gap of the style below */
};

static const char style[] =
    "body{font:14px/1.4 system-ui,sans-serif;margin:24px;color:#222;background:#fff}"
    "h1{font-size:22px;margin:0}h2{font-size:17px;margin:28px 0 8px}"
    "h1,p,figcaption{overflow-wrap:anywhere}.quiet,.missing{color:#666}.failed{color:#b00020}"
    ".row{display:flex;flex-wrap:wrap;gap:16px 12px}"
    ".tile{margin:0;width:220px;font-size:12px;display:flex;flex-direction:column}"
    ".tile img,.tile div{display:block;width:220px;box-sizing:border-box;margin-bottom:4px}"
    ".tile img{image-rendering:pixelated}"
    ".tile div{flex:1;min-height:80px;padding:12px;border:1px dashed;overflow-wrap:anywhere}"
    ".best img{outline:4px solid #daa520}tr.best{background:#fff3cd}.star{color:#8a6500}"
    ".bar{display:inline-block;width:160px;height:12px;border:1px solid #999;"
    "background:linear-gradient(to right,#000,#fff)}"
    ".wide{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}"
    "th,td{padding:3px 10px;border-bottom:1px solid #ddd;text-align:right;white-space:nowrap}"
    "th{vertical-align:bottom}.text{text-align:left}";

bool sweep_page_draws(int point, int point_count)
{
    return (int64_t)point * SWEEP_PAGE_MAX_DRAWN % point_count < SWEEP_PAGE_MAX_DRAWN;
}

/* NULL if there is none. */
static const struct slice *slice_of(const struct point_result *point, bool of_deviation)
{
    const struct slice *slice = of_deviation ? &point->deviation_slice : &point->slice;

    return point->status == POINT_DONE && slice->values ? slice : NULL;
}

static int write_slice(FILE *stream, const struct slice *slice, struct grey_scale scale,
                       struct error *err)
{
    const int64_t count = (int64_t)slice->width * slice->height;
    struct pool pool = {0};
    uint8_t *pixels = pool_host(&pool, count, 1, err), *png = NULL;
    size_t size = 0;

    if (!pixels)
        return -1;
    slice_to_greys(slice, scale, pixels);

    const struct picture picture = {slice->width, slice->height, 1, pixels};
    const int status = picture_encode(&picture, &pool, &png, &size, err);
    if (!status) {
        fprintf(stream, "<img alt='slice' style='aspect-ratio:%g/%g' src='data:image/png;base64,",
                slice->width_mm, slice->height_mm);
        markup_base64(stream, png, size);
        fputs("'>", stream);
    }
    pool_release(&pool);
    return status;
}

static void write_values(FILE *stream, const struct sweep_report *report, int index,
                         const char *separator)
{
    for (int k = 0; k < report->key_count; k++) {
        markup_between(stream, k > 0 ? separator : "", report->keys[k], " = ");
        markup_html(stream, report->points[index].values[k]);
    }
}

static void write_status(FILE *stream, const struct point_result *point)
{
    fputs(point->status == POINT_MISSING ? "not run yet" : point_status_name(point->status),
          stream);
    if (point->status == POINT_FAILED && point->message)
        markup_between(stream, ": ", point->message, "");
}

/* The last axis of a grid gets a line of its own, if it fits; else 0. */
static int tiles_in_a_line(const struct sweep_report *report)
{
    const int last = report->key_count - 1, most = 8;

    if (last < 1 || report->point_count > SWEEP_PAGE_MAX_DRAWN)
        return 0;
    for (int n = 1; n < report->point_count && n <= most; n++)
        if (strcmp(report->points[n].values[last], report->points[0].values[last]) == 0)
            return n > 2 && report->point_count % n == 0 ? n : 0;
    return 0;
}

static int write_slices(FILE *stream, const struct sweep_columns *table, bool of_deviation,
                        struct error *err)
{
    const struct sweep_report *report = table->report;
    const char *heading = of_deviation         ? "Deviations between the replicates"
                          : report->replicates ? "Means of the replicates"
                                               : "Slices";
    struct slice drawn[SWEEP_PAGE_MAX_DRAWN];
    struct grey_scale scale;
    int count = 0;

    for (int n = 0; n < report->point_count; n++)
        if (slice_of(&report->points[n], of_deviation) && sweep_page_draws(n, report->point_count))
            drawn[count++] = *slice_of(&report->points[n], of_deviation);
    if (slices_grey_scale(drawn, count, &scale, err))
        return -1;
    fprintf(stream, "<h2>%s</h2>\n<p>One grey scale for all: %.6g <span class='bar'></span> %.6g ",
            heading, scale.black, scale.white);
    markup_html(stream, report->units);
    if (report->point_count > SWEEP_PAGE_MAX_DRAWN)
        fprintf(stream, ". Only %d of the points are drawn.", SWEEP_PAGE_MAX_DRAWN);
    fputs("</p>\n<div class='row'", stream);
    if (tiles_in_a_line(report) > 0)
        fprintf(stream, " style='max-width:%dpx'", tiles_in_a_line(report) * TILE_PITCH_PIXELS);
    fputs(">\n", stream);
    for (int n = 0; n < report->point_count; n++) {
        const struct point_result *point = &report->points[n];
        const struct slice *slice = slice_of(point, of_deviation);

        if (!sweep_page_draws(n, report->point_count) && !(table->best[n] && slice))
            continue;
        fprintf(stream, "<figure class='tile%s'>", table->best[n] ? " best" : "");
        if (!slice) {
            fprintf(stream, "<div class='%s'>", point_status_name(point->status));
            if (of_deviation && point->replicates == 1)
                fputs("one replicate", stream);
            else
                write_status(stream, point);
            fputs("</div>", stream);
        } else if (write_slice(stream, slice, scale, err)) {
            return -1;
        }
        fprintf(stream, "<figcaption><b>%d</b>%s<br>", n + 1,
                table->best[n] ? " <b class='star'>&#9733; best</b>" : "");
        write_values(stream, report, n, "<br>");
        if (point->warning_count > 0)
            fprintf(stream, "<br><b class='star'>%d warning%s</b>", point->warning_count,
                    point->warning_count > 1 ? "s" : "");
        fputs("</figcaption></figure>\n", stream);
    }
    fputs("</div>\n", stream);
    return 0;
}

static void write_row(FILE *stream, const struct sweep_columns *table, int index)
{
    const struct point_result *point = &table->report->points[index];

    fprintf(stream, "<tr class='%s'><td>%s%d",
            table->best[index] ? "best" : point_status_name(point->status),
            table->best[index] ? "<span class='star'>&#9733;</span> " : "", index + 1);
    for (int k = 0; k < table->report->key_count; k++)
        markup_between(stream, "<td>", point->values[k], "");
    if (table->report->replicates)
        fprintf(stream, "<td>%d", point->replicates);
    if (point->status != POINT_DONE) {
        fprintf(stream, "<td class='text' colspan='%d'>", table->count + 1);
        write_status(stream, point);
        fputs("</tr>\n", stream);
        return;
    }
    for (int c = 0; c < table->count; c++) {
        const double value = result_column_value(&table->columns[c], point);
        const bool in_full = fabs(value) >= pow(10, table->columns[c].digits) && fabs(value) < 1e7;

        fputs("<td>", stream);
        if (isfinite(value))
            fprintf(stream, "%.*g",
                    in_full ? (int)log10(fabs(value)) + 1 : table->columns[c].digits, value);
        if (result_column_error(&table->columns[c], point) > 0)
            fprintf(stream, " <span class='quiet'>&plusmn; %.3g</span>",
                    result_column_error(&table->columns[c], point));
    }
    fputs(*point->image ? "<td class='text'><a href='" : "<td class='text'><a title='", stream);
    markup_url(stream, point->image);
    markup_between(stream, "'>", point->image, "</a></tr>\n");
}

static void write_table(FILE *stream, const struct sweep_columns *table)
{
    fputs("<h2>Table</h2>\n<div class='wide'><table>\n<tr><th>point", stream);
    for (int k = 0; k < table->report->key_count; k++)
        markup_between(stream, "<th>", table->report->keys[k], "");
    if (table->report->replicates)
        fputs("<th>replicates", stream);
    for (int c = 0; c < table->count; c++) {
        const struct result_column *column = &table->columns[c];

        if (column->of_region)
            fprintf(stream, "<th>region %d<br>%s", column->label,
                    strchr(strchr(column->name, '_') + 1, '_') + 1);
        else if (strstr(column->name, "mm_"))
            fprintf(stream, "<th>NEMA %.2s mm<br>%s", strchr(column->name, '_') + 1,
                    strstr(column->name, "mm_") + 3);
        else
            fprintf(stream, "<th>%s", column->name);
    }
    fputs("<th class='text'>image</tr>\n", stream);
    for (int n = 0; n < table->report->point_count; n++)
        write_row(stream, table, n);
    fputs("</table></div>\n", stream);
}

static void write_summary(FILE *stream, const struct sweep_columns *table)
{
    const struct sweep_report *report = table->report,
                              *runs = report->replicates ? report->replicates : report;
    int counts[POINT_DONE + 1] = {0};

    for (int n = 0; n < runs->point_count; n++)
        counts[runs->points[n].status]++;
    fprintf(stream, "<p>%d of %d %s done.", counts[POINT_DONE], runs->point_count,
            report->replicates ? "reconstructions" : "points");
    if (counts[POINT_FAILED] > 0)
        fprintf(stream, " <b class='failed'>%d failed.</b>", counts[POINT_FAILED]);
    if (counts[POINT_MISSING] > 0)
        fprintf(stream, " <b class='missing'>%d not run yet.</b>", counts[POINT_MISSING]);
    if (report->replicates)
        fputs(" Each point is the mean of its replicates. Error bars and &plusmn; are standard "
              "errors.",
              stream);
    for (int k = 0; report->replicates && k < runs->key_count; k++)
        if (strcmp(runs->keys[k], "data.thin.seed") == 0)
            fputs(" Seeds draw from the same counts, so their deviations are those of independent "
                  "scans times &radic;(1 &minus; fraction).",
                  stream);
    for (int n = 0; n < report->point_count; n++) {
        if (!table->best[n])
            continue;
        fprintf(stream, "<br><b class='star'>&#9733; Best on held-out counts:</b> point %d, ",
                n + 1);
        write_values(stream, report, n, ", ");
    }
    fputs("</p>\n", stream);
}

static void write_warnings(FILE *stream, const struct sweep_report *report)
{
    const char *heading = "<h2>Warnings</h2>\n";

    for (int n = 0; n < report->point_count; n++)
        for (int k = 0; k < report->points[n].warning_count; k++, heading = "") {
            fprintf(stream, "%s<p class='warning'><b>Point %d:</b> ", heading, n + 1);
            markup_between(stream, "", report->points[n].warnings[k], "</p>\n");
        }
    for (int n = 0; report->replicates && n < report->replicates->point_count; n++) {
        if (report->replicates->points[n].status != POINT_FAILED)
            continue;
        fprintf(stream, "%s<p class='failed'>", heading);
        write_values(stream, report->replicates, n, ", ");
        fputs(" ", stream);
        write_status(stream, &report->replicates->points[n]);
        fputs("</p>\n", stream);
        heading = "";
    }
}

static int write_page(FILE *stream, const struct sweep_report *report, struct pool *pool,
                      struct error *err)
{
    struct sweep_columns table;

    if (sweep_columns_find(report, pool, &table, err))
        return -1;
    markup_between(stream,
                   "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>" SWEEP_PAGE_MARK
                   "\n"
                   "<meta name='viewport' content='width=device-width,initial-scale=1'>\n<title>",
                   report->title, "");
    fprintf(stream, "</title>\n<style>%s%s</style></head><body>\n<h1>", style, plot_style);
    markup_between(stream, "", report->title, "</h1>\n");
    write_summary(stream, &table);
    if (write_slices(stream, &table, false, err) ||
        (report->replicates && write_slices(stream, &table, true, err)))
        return -1;
    fputs("<h2>Plots</h2>\n<div class='row'>\n", stream);
    if (sweep_plots_write(stream, &table, pool, err))
        return -1;
    fputs("</div>\n", stream);
    write_table(stream, &table);
    write_warnings(stream, report);
    fputs("<p class='quiet'>petrecon " PETRECON_VERSION ". For research, not for diagnosis.</p>\n"
          "</body></html>\n",
          stream);
    return 0;
}

int sweep_report_html(FILE *stream, const struct sweep_report *report, struct error *err)
{
    struct pool pool = {0};
    const int status = write_page(stream, report, &pool, err);

    pool_release(&pool);
    return status;
}
