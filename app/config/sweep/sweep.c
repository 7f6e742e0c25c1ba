#include "app/config/sweep/sweep.h"

#include <stdlib.h>
#include <string.h>

struct range {
    double from, to, step;
    int count;
    int logarithmic;
};

static int read_member_number(const struct value *axis, const char *name, double *number,
                              struct error *err)
{
    const struct value *member = value_member(axis, name);

    if (!member)
        return error_input(err,
                           "\"%s\" is missing: an axis has values = ( ... ), or else from, to "
                           "and either count or step",
                           name);
    return value_to_number(member, number, err) ? error_context(err, "%s", name) : 0;
}

static int read_range(const struct value *axis, struct range *range, struct error *err)
{
    static const char *const spacings[] = {"linear", "log", NULL};
    const struct value *spacing = value_member(axis, "spacing");
    const bool stepped = value_member(axis, "step");
    double count = 0;

    if (read_member_number(axis, "from", &range->from, err) ||
        read_member_number(axis, "to", &range->to, err))
        return -1;
    if (read_member_number(axis, stepped ? "step" : "count", stepped ? &range->step : &count, err))
        return -1;
    if (spacing && value_to_choice(spacing, spacings, &range->logarithmic, err))
        return -1;
    if (stepped && (range->logarithmic || value_member(axis, "count")))
        return error_input(err, "a step goes with neither a count nor logarithmic spacing");
    if (range->logarithmic && !(range->from > 0 && range->to > 0))
        return error_input(err, "a logarithmic range must lie above 0");
    if (stepped)
        count = floor((range->to - range->from) / range->step + 1e-9) + 1;
    if (!(count >= 1 && count <= SWEEP_MAX_POINTS && count == rint(count)))
        return error_input(err, "the range has %g values; it must have 1 to %d", count,
                           SWEEP_MAX_POINTS);
    range->count = (int)count;
    return 0;
}

/* Rounded, so that the short text in a name or a table is exactly the value that was used. */
static double range_value(const struct range *range, int n)
{
    const double part = (double)n / max_int(range->count - 1, 1);
    const double scale = fmax(fabs(range->from), fabs(range->to));
    double value = range->from + part * (range->to - range->from);
    char text[32];

    if (range->logarithmic)
        value = range->from * pow(range->to / range->from, part);
    else if (range->step != 0)
        value = range->from + n * range->step;
    if (!range->logarithmic && fabs(value) < 1e-12 * scale)
        return 0;
    const bool exact = range->step != 0 || n == 0 || n == range->count - 1;
    snprintf(text, sizeof text, "%.*g", exact ? 12 : 6, value);
    return strtod(text, NULL);
}

static int fill_range(const struct value *axis, struct sweep_column *column, struct loader *loader)
{
    const int k = key_find(column->key);
    const bool whole =
        k >= 0 && (keys[k].type == &type_integer || keys[k].type == &type_count_or_auto);
    struct range range = {0};

    if (read_range(axis, &range, loader->err))
        return -1;

    struct value *cells = pool_host(loader->pool, range.count, sizeof *cells, loader->err);
    if (!cells)
        return -1;
    for (int n = 0; n < range.count; n++) {
        const double number = whole ? round(range_value(&range, n)) : range_value(&range, n);

        if (n == 0 || number != cells[column->rows - 1].number)
            cells[column->rows++] =
                (struct value){.kind = VALUE_NUMBER, .number = number, .origin = axis->origin};
    }
    column->cells = cells;
    return 0;
}

static int read_column(const struct value *axis, struct sweep_column *column, struct loader *loader)
{
    const struct value *key = value_member(axis, "key"), *values = value_member(axis, "values");
    struct value list;

    if (!key)
        return error_input(loader->err, "an axis needs a key or a table");
    if (value_to_text(key, &column->key, loader->err) ||
        assignments_check_name(column->key, loader->err))
        return -1;
    if (!values)
        return fill_range(axis, column, loader);
    if (axis->count > 2)
        return error_input(loader->err, "an axis has either values or a range, not both");
    if (value_as_list(values, ",;", loader->pool, &list, loader->err))
        return -1;
    column->cells = list.items;
    column->rows = list.count;
    return list.count > 0 ? 0 : error_input(loader->err, "%s has no values", column->key);
}

static int read_axis(const struct value *axis, int index, struct sweep *sweep,
                     struct loader *loader)
{
    static const char *const members[] = {"key",  "values",  "from",  "to", "count",
                                          "step", "spacing", "table", NULL};

    if (value_check_members(axis, members, loader->err))
        return -1;

    const struct value *table = value_member(axis, "table");
    if (table && axis->count > 1)
        return error_input(loader->err, "a table is an axis of its own; its header names the keys");
    if (table)
        return sweep_read_table(table, index, sweep, loader);
    if (sweep->column_count == SWEEP_MAX_KEYS)
        return error_input(loader->err, "the limit is %d keys", SWEEP_MAX_KEYS);

    struct sweep_column *column = &sweep->columns[sweep->column_count++];
    *column = (struct sweep_column){.axis = index};
    return read_column(axis, column, loader);
}

static int drop_fixed(struct sweep *sweep, const struct text_list *fixed, struct loader *loader)
{
    int kept = 0;

    for (int c = 0; c < sweep->column_count; c++) {
        const char *key = sweep->columns[c].key;
        bool is_fixed = false;

        for (int n = 0; n < fixed->count; n++)
            is_fixed |= key_is_in(key, fixed->items[n]);
        if (!is_fixed)
            sweep->columns[kept++] = sweep->columns[c];
        else if (text_list_add(&loader->notes,
                               text_format(loader->pool, loader->err,
                                           "%s is not swept, because --set fixes it", key),
                               loader->pool, loader->err))
            return -1;
    }
    sweep->column_count = kept;
    return 0;
}

static int lay_out_grid(struct sweep *sweep, struct error *err)
{
    double points = 1;

    for (int c = sweep->column_count - 1; c >= 0; c--) {
        struct sweep_column *column = &sweep->columns[c];

        for (int other = 0; other < c; other++)
            if (strcmp(sweep->columns[other].key, column->key) == 0)
                return error_input(err, "%s is swept twice", column->key);
        column->stride = (int)fmin(points, SWEEP_MAX_POINTS);
        if (c == 0 || column[-1].axis != column->axis)
            points *= column->rows;
    }
    if (points > SWEEP_MAX_POINTS)
        return error_input(err, "there are %.0f points; the limit is %d", points, SWEEP_MAX_POINTS);
    sweep->point_count = (int)points;
    return 0;
}

int sweep_read(const struct assignments *given, const struct text_list *fixed, struct sweep *sweep,
               struct loader *loader)
{
    const struct value *setting = given->sweep;
    struct value axes;

    *sweep = (struct sweep){.given = given, .point_count = 1};
    if (!setting)
        return 0;
    if (value_as_list(setting, ",;", loader->pool, &axes, loader->err))
        return origin_context(&setting->origin, "sweep", loader->err);
    for (int n = 0; n < axes.count; n++)
        if (read_axis(&axes.items[n], n, sweep, loader))
            return origin_context(&axes.items[n].origin, "sweep", loader->err);
    if ((setting->origin.layer != LAYER_OVERRIDE && drop_fixed(sweep, fixed, loader)) ||
        lay_out_grid(sweep, loader->err))
        return origin_context(&setting->origin, "sweep", loader->err);
    return sweep_name_columns(sweep, loader->pool, loader->err);
}
