/* Paths such as "sub-{label}/pet.nii", in which each point puts its own values. */
#include "app/config/sweep/sweep.h"
#include "app/files/file.h"
#include "app/files/path.h"

#include <ctype.h>
#include <string.h>

static bool is_of_name(unsigned char c)
{
    return isalnum(c) || c >= 0x80 || (c && strchr("_.- ", c));
}

/* The next "{name}" in the text, or NULL. `*length` is that of the name. */
static const char *find_placeholder(const char *text, size_t *length)
{
    for (; (text = strchr(text, '{')); text++) {
        *length = 0;
        while (is_of_name((unsigned char)text[1 + *length]))
            ++*length;
        if (*length > 0 && text[1 + *length] == '}')
            return text;
    }
    return NULL;
}

/* A key also answers to its last part. */
static bool names_key(const char *name, size_t length, const char *key)
{
    const char *dot = strrchr(key, '.'), *last = dot && assignments_know_name(key) ? dot + 1 : key;

    return (strlen(key) == length && strncasecmp(key, name, length) == 0) ||
           (strlen(last) == length && strncasecmp(last, name, length) == 0);
}

bool placeholder_is_in(const struct value *value, const char *key)
{
    size_t length = 0;

    for (int n = 0; value && n < value->count; n++)
        if (placeholder_is_in(&value->items[n], key))
            return true;
    for (const char *at = value && value_is_text(value) ? value->text : "";
         (at = find_placeholder(at, &length)); at++)
        if (names_key(at + 1, length, key))
            return true;
    return false;
}

static bool takes_paths(const struct key *key)
{
    static const struct key_type *const types[] = {&type_input,   &type_series,      &type_output,
                                                   &type_scanner, &type_volume_list, &type_volume,
                                                   &type_beds};

    for (int n = 0; n < COUNT_OF(types); n++)
        if (key->type == types[n])
            return true;
    return false;
}

bool placeholder_is_used(const struct assignments *assignments, const char *key)
{
    for (int k = 0; k < key_count; k++)
        if (takes_paths(&keys[k]) && placeholder_is_in(assignments->given[k], key))
            return true;
    return false;
}

struct filler {
    const struct sweep *sweep;
    int point;
    const struct value *label;
    const struct key *key;
    struct loader *loader;
};

/* `*text` is NULL if nothing has that name. */
static int look_up(const struct filler *filler, const char *name, int length, const char **text)
{
    struct error *err = filler->loader->err;
    const struct sweep_column *found = NULL;

    for (int c = 0; c < filler->sweep->column_count; c++) {
        const struct sweep_column *column = &filler->sweep->columns[c];

        if (!names_key(name, (size_t)length, column->key))
            continue;
        if (found)
            return error_input(err, "{%.*s} may be %s or %s; write the whole key in the braces",
                               length, name, found->key, column->key);
        found = column;
    }
    *text = NULL;
    if (!found)
        return filler->label && names_key(name, (size_t)length, "output.label")
                   ? value_to_text(filler->label, text, err)
                   : 0;

    const int row = sweep_row(found, filler->point);
    *text = found->texts[row];
    if (!**text)
        return origin_error(&found->cells[row].origin, found->key, err,
                            "the cell is empty, but the path needs it; fill it in");
    return 0;
}

/* Braces that name nothing belong to a file's name, if that is there. */
static int check_literal(const struct filler *filler, const struct value *value, const char *path,
                         const char *placeholder, int length)
{
    struct loader *loader = filler->loader;
    const char *start = text_format(loader->pool, loader->err, "%s%.*s", path,
                                    (int)strcspn(placeholder, "/"), placeholder);
    const char *absolute =
        start ? path_absolute(value->origin.folder, start, loader->pool, loader->err) : NULL;

    if (!absolute)
        return -1;
    if (file_exists(absolute))
        return 0;
    return error_input(loader->err,
                       "nothing gives %.*s a value; head a column of the sweep's table with that "
                       "name, or sweep that key",
                       length + 2, placeholder);
}

/* A label, or a date such as 01/02/2020 within a name, must not send a result to another folder. */
static int check_stays_in_folder(const struct filler *filler, const char *path,
                                 const char *placeholder, int length, const char *text)
{
    const bool is_folder = (!*path || path_ends_with(path, "/")) &&
                           strchr("/", placeholder[length + 2]) &&
                           !names_key(placeholder + 1, (size_t)length, "output.label");

    if (filler->key->type != &type_output || is_folder ||
        !(strchr(text, '/') || strcmp(text, ".") == 0 || strcmp(text, "..") == 0))
        return 0;
    return error_input(filler->loader->err,
                       "%.*s is \"%s\", which would lead to another folder; give it a name without "
                       "slashes, and not of points alone",
                       length + 2, placeholder, text);
}

static int fill_text(const struct filler *filler, struct value *value)
{
    struct loader *loader = filler->loader;
    const char *rest = value->text, *at = NULL, *path = "";
    size_t length = 0;

    for (; (at = find_placeholder(rest, &length)); rest = at + length + 2) {
        const char *text = NULL;

        path = text_format(loader->pool, loader->err, "%s%.*s", path, (int)(at - rest), rest);
        if (!path || look_up(filler, at + 1, (int)length, &text))
            return -1;
        if (text ? check_stays_in_folder(filler, path, at, (int)length, text)
                 : check_literal(filler, value, path, at, (int)length))
            return -1;
        path = text_format(loader->pool, loader->err, "%s%.*s", path,
                           text ? (int)strlen(text) : (int)length + 2, text ? text : at);
        if (!path)
            return -1;
    }
    value->text = text_format(loader->pool, loader->err, "%s%s", path, rest);
    return value->text ? 0 : -1;
}

bool placeholder_is_any(const struct value *value)
{
    for (int n = 0; value && n < value->count; n++)
        if (placeholder_is_any(&value->items[n]))
            return true;
    return value && value_is_text(value) && find_placeholder(value->text, &(size_t){0});
}

/* Returns `count` copies, which are filled in; NULL on failure. */
static struct value *fill(const struct filler *filler, const struct value *values, int count)
{
    struct value *copies =
        pool_host(filler->loader->pool, count, sizeof *copies, filler->loader->err);

    for (int n = 0; copies && n < count; n++) {
        copies[n] = values[n];
        if (values[n].count > 0)
            copies[n].items = fill(filler, values[n].items, values[n].count);
        if (values[n].count > 0 && !copies[n].items)
            return NULL;
        if (value_is_text(&values[n]) && fill_text(filler, &copies[n])) {
            origin_add_context(&values[n].origin, filler->key->name, filler->loader->err);
            return NULL;
        }
    }
    return copies;
}

int placeholders_fill(const struct sweep *sweep, int point, struct assignments *assignments,
                      struct loader *loader)
{
    struct filler filler = {sweep, point, assignments->given[key_find("output.label")], NULL,
                            loader};

    for (int k = 0; k < key_count; k++) {
        if (!takes_paths(&keys[k]) || !placeholder_is_any(assignments->given[k]))
            continue;
        filler.key = &keys[k];
        assignments->given[k] = fill(&filler, assignments->given[k], 1);
        if (!assignments->given[k])
            return -1;
    }
    return 0;
}

const char *placeholders_for_all(const struct value *path, struct pool *pool, struct error *err)
{
    const char *at = NULL, *rest = path_name(path->text);
    size_t length = 0;
    const char *folder_end = find_placeholder(path->text, &length);
    char common[PATH_MAX] = "";

    while (folder_end > path->text && folder_end[-1] != '/')
        folder_end--;
    text_append(common, sizeof common, "%.*s", (int)(folder_end - path->text), path->text);
    for (; (at = find_placeholder(rest, &length)); rest = at + length + 2)
        text_append(common, sizeof common, "%.*sall", (int)(at - rest), rest);
    text_append(common, sizeof common, "%s", rest);
    return path_absolute(path->origin.folder, common, pool, err);
}
