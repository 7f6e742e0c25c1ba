/* The names of a sweep's images: brain.nii becomes brain_beta-0.3_iterations-4.nii. */
#include "app/config/sweep/sweep.h"
#include "app/files/path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_VALUE_TEXT = 4096,
    MAX_PART_BYTES = 48,
};

static const char **column_texts(const struct sweep_column *column, struct pool *pool,
                                 struct error *err)
{
    const char **texts = pool_host(pool, column->rows, sizeof *texts, err);

    for (int row = 0; texts && row < column->rows; row++) {
        const struct value *cell = &column->cells[row];
        char text[MAX_VALUE_TEXT] = "";

        value_print(cell, text, sizeof text);
        texts[row] = value_is_text(cell) ? cell->text : text_format(pool, err, "%s", text);
    }
    return pool->failed ? NULL : texts;
}

/* An `axis` of -1 stands for any. */
static bool has_on_axis(const struct sweep *sweep, int axis, const char *key)
{
    for (int c = 0; c < sweep->column_count; c++)
        if (strcmp(sweep->columns[c].key, key) == 0)
            return axis < 0 || sweep->columns[c].axis == axis;
    return false;
}

bool sweep_axis_is_in(const struct sweep *sweep, int axis, const char *key)
{
    for (int c = 0; c < sweep->column_count; c++)
        if (sweep->columns[c].axis == axis &&
            placeholder_is_in(sweep->given->given[key_find(key)], sweep->columns[c].key))
            return true;
    return has_on_axis(sweep, axis, key);
}

/* "beta" for prior.beta, unless another swept key ends the same way. */
static const char *short_key(const struct sweep *sweep, const struct sweep_column *column)
{
    const char *dot = strrchr(column->key, '.');

    for (int c = 0; dot && c < sweep->column_count; c++)
        if (&sweep->columns[c] != column && path_ends_with(sweep->columns[c].key, dot))
            return column->key;
    return dot ? dot + 1 : column->key;
}

struct shared_ends {
    size_t head, tail;
};

/* The folders that all paths of a column begin with, and the name or extension they all end in. */
static struct shared_ends shared_ends(const char *const *texts, int rows)
{
    const char *first = "";
    struct shared_ends ends = {0};

    for (int row = 0; row < rows && !*first; row++)
        first = texts[row];
    const size_t length = strlen(first);
    size_t head = length, tail = length, shortest = length;
    for (int row = 0; row < rows; row++) {
        const size_t other = strlen(texts[row]);
        size_t n = 0, m = 0;

        if (other == 0)
            continue;
        while (n < head && texts[row][n] == first[n])
            n++;
        while (m < tail && m < other && texts[row][other - 1 - m] == first[length - 1 - m])
            m++;
        head = n;
        tail = m;
        shortest = other < shortest ? other : shortest;
    }
    for (size_t n = 1; n <= head; n++)
        ends.head = first[n - 1] == '/' ? n : ends.head;
    for (size_t m = 2; m <= tail && ends.head + m < shortest; m++)
        if (first[length - m] == '/' ||
            (first[length - m] == '.' && isalpha((unsigned char)first[length - m + 1])))
            ends.tail = m;
    return ends;
}

/* Cuts a UTF-8 text between two characters. */
static void cut(char *text, size_t limit)
{
    if (strlen(text) <= limit)
        return;
    while (limit > 0 && ((unsigned char)text[limit] & 0xC0) == 0x80)
        limit--;
    text[limit] = 0;
}

/* Keeps what is safe in a file's name and in a shell; anything else becomes one dash. */
static void make_safe(const char *text, size_t length, char safe[MAX_PART_BYTES + 3])
{
    size_t used = 0;
    bool gap = false;

    for (size_t i = 0; i < length && used <= MAX_PART_BYTES; i++) {
        const unsigned char c = (unsigned char)text[i];
        const bool point = c == '.' && isalnum((unsigned char)text[i + 1]);

        if (!(isalnum(c) || c >= 0x80 || point || strchr("+-_", c))) {
            gap = used > 0;
            continue;
        }
        if (gap)
            safe[used++] = '-';
        safe[used++] = (char)c;
        gap = false;
    }
    safe[used] = 0;
    cut(safe, MAX_PART_BYTES);
}

static const char **column_parts(const struct sweep *sweep, const struct sweep_column *column,
                                 const char *const *texts, struct pool *pool, struct error *err)
{
    const char **parts = pool_host(pool, column->rows, sizeof *parts, err);
    const bool label = strcmp(column->key, "output.label") == 0;
    const struct shared_ends ends =
        label ? (struct shared_ends){0} : shared_ends(texts, column->rows);

    for (int row = 0; parts && row < column->rows; row++) {
        char safe[MAX_PART_BYTES + 3] = "";

        if (*texts[row])
            make_safe(texts[row] + ends.head, strlen(texts[row]) - ends.head - ends.tail, safe);
        if (!*safe)
            snprintf(safe, sizeof safe, column->cells[row].kind == VALUE_WORD ? "default" : "none");
        parts[row] = text_format(pool, err, "_%s%s%s", label ? "" : short_key(sweep, column),
                                 label ? "" : "-", safe);
    }
    return parts;
}

static size_t stem_length(const char *image)
{
    return strlen(image) - strlen(path_ends_with(image, ".gz") ? ".nii.gz" : ".nii");
}

static int extend_name(struct settings *settings, const char *addition, struct pool *pool,
                       struct error *err)
{
    const char *image = settings->output.image;
    const size_t stem = stem_length(image);

    settings->output.image =
        text_format(pool, err, "%.*s%s%s", (int)stem, image, addition, image + stem);
    return settings->output.image ? 0 : -1;
}

/* A group's name tells no more than its images' do: other columns may hold a patient's name. */
static bool names_group(const struct sweep *sweep, const struct sweep_column *column)
{
    if (!column->parts || config_key_draws_noise(column->key))
        return false;
    return !sweep_axis_is_in(sweep, column->axis, "output.image") ||
           strcmp(column->key, "output.image") == 0 || strcmp(column->key, "output.label") == 0 ||
           placeholder_is_in(sweep->given->given[key_find("output.image")], column->key);
}

static int name_point(const struct sweep *sweep, int index, struct config *config,
                      struct error *err)
{
    struct config_point *point = &config->points[index];
    const char **values = pool_host(&config->pool, sweep->column_count, sizeof *values, err);
    char parts[2 * SWEEP_MAX_NAME_BYTES] = "", group[2 * SWEEP_MAX_NAME_BYTES] = "";

    if (!values)
        return -1;
    for (int c = 0; c < sweep->column_count; c++) {
        const struct sweep_column *column = &sweep->columns[c];
        const int row = sweep_row(column, index);

        values[c] = column->texts[row];
        if (column->parts && !sweep_axis_is_in(sweep, column->axis, "output.image"))
            text_append(parts, sizeof parts, "%s", column->parts[row]);
        if (names_group(sweep, column))
            text_append(group, sizeof group, "%s", column->parts[row]);
    }
    cut(parts, SWEEP_MAX_NAME_BYTES);
    cut(group, SWEEP_MAX_NAME_BYTES);
    point->values = values;
    point->group_name = text_format(&config->pool, err, "%s", group);
    return extend_name(&point->settings, parts, &config->pool, err);
}

struct stem {
    const char *image;
    int point;
};

/* Some file systems ignore case, and a.nii and a.nii.gz would share their sidecar. */
static int compare_stems(const void *first, const void *second)
{
    const char *a = ((const struct stem *)first)->image, *b = ((const struct stem *)second)->image;
    const size_t length = stem_length(a), other = stem_length(b);

    return length != other ? (length > other) - (length < other) : strncasecmp(a, b, length);
}

/* Points that share a name get their number too, if `may_number`; otherwise that is an error. */
static int separate_names(struct config *config, bool may_number, struct error *err)
{
    const int count = config->point_count;
    struct stem *stems = pool_host(&config->pool, count, sizeof *stems, err);

    if (!stems)
        return -1;
    for (int n = 0; n < count; n++)
        stems[n] = (struct stem){config->points[n].settings.output.image, n};
    qsort(stems, (size_t)count, sizeof *stems, compare_stems);
    for (int n = 0; n < count; n++) {
        struct settings *settings = &config->points[stems[n].point].settings;
        char number[32];

        if (!(n > 0 && compare_stems(&stems[n - 1], &stems[n]) == 0) &&
            !(n + 1 < count && compare_stems(&stems[n], &stems[n + 1]) == 0))
            continue;
        if (!may_number)
            return settings_error(settings, &settings->output.image, err,
                                  "two points of the sweep would write %s", stems[n].image);
        snprintf(number, sizeof number, "_point-%d", stems[n].point + 1);
        if (extend_name(settings, number, &config->pool, err))
            return -1;
    }
    return 0;
}

int sweep_name_columns(struct sweep *sweep, struct pool *pool, struct error *err)
{
    for (int c = 0; c < sweep->column_count && !pool->failed; c++) {
        struct sweep_column *column = &sweep->columns[c];

        column->texts = column_texts(column, pool, err);
        if (column->texts && (!has_on_axis(sweep, column->axis, "output.label") ||
                              strcmp(column->key, "output.label") == 0))
            column->parts = column_parts(sweep, column, column->texts, pool, err);
    }
    return pool->failed ? -1 : 0;
}

int sweep_name_points(const struct sweep *sweep, struct config *config, struct error *err)
{
    const char **swept_keys =
        pool_host(&config->pool, sweep->column_count, sizeof *swept_keys, err);

    if (!swept_keys)
        return -1;
    for (int c = 0; c < sweep->column_count; c++)
        swept_keys[c] = sweep->columns[c].key;
    config->swept_keys = swept_keys;
    config->swept_key_count = sweep->column_count;
    for (int n = 0; n < config->point_count; n++)
        if (name_point(sweep, n, config, err))
            return -1;
    if (!has_on_axis(sweep, -1, "output.image") &&
        !placeholder_is_any(sweep->given->given[key_find("output.image")]) &&
        separate_names(config, true, err))
        return -1;
    return separate_names(config, false, err) ? -1 : sweep_name_series(config, err);
}
