#include "app/config/value.h"

#include "app/files/path.h"
#include "app/files/text.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

void origin_add_context(const struct origin *origin, const char *key, struct error *err)
{
    if (key)
        error_add_context(err, "%s", key);
    if (origin->line > 0)
        error_add_context(err, "%s:%d", origin->file, origin->line);
    else
        error_add_context(err, "%s", origin->file);
}

static void print_items(const struct value *value, char *buffer, size_t size)
{
    const bool group = value->kind == VALUE_GROUP;

    text_append(buffer, size, group ? "{" : "(");
    for (int n = 0; n < value->count; n++) {
        text_append(buffer, size, "%s", n == 0 ? "" : group ? "; " : ", ");
        if (group)
            text_append(buffer, size, "%s = ", value->items[n].name);
        value_print(&value->items[n], buffer, size);
    }
    text_append(buffer, size, group ? "}" : ")");
}

void value_print(const struct value *value, char *buffer, size_t size)
{
    if (value_is_text(value))
        text_append(buffer, size, "%s", value->text);
    else if (value->kind == VALUE_NUMBER)
        text_append(buffer, size, "%s", text_of_number(value->number).text);
    else if (value->kind == VALUE_BOOLEAN)
        text_append(buffer, size, value->number != 0 ? "true" : "false");
    else
        print_items(value, buffer, size);
}

void value_set_mismatch(const struct value *value, const char *what, struct error *err)
{
    static const char *const kinds[] = {
        [VALUE_NUMBER] = "the number ", [VALUE_BOOLEAN] = "",
        [VALUE_STRING] = "the text ",   [VALUE_WORD] = "",
        [VALUE_LIST] = "the list ",     [VALUE_GROUP] = "the group ",
    };
    const char *quote = value_is_text(value) ? "\"" : "";
    char shown[120] = "";

    value_print(value, shown, sizeof shown);
    error_input(err, "expected %s, but found %s%s%s%s", what, kinds[value->kind], quote, shown,
                quote);
}

const struct value *value_member(const struct value *group, const char *name)
{
    for (int n = 0; n < group->count; n++)
        if (strcmp(group->items[n].name, name) == 0)
            return &group->items[n];
    return NULL;
}

/* Says that `typed` is none of the words, and which is nearest. */
static int refuse_word(const char *what, const struct value *typed, const char *const *words,
                       struct error *err)
{
    char list[512] = "";

    for (int n = !*words[0]; words[n]; n++)
        text_append(list, sizeof list, "%s\"%s\"",
                    !*list         ? ""
                    : words[n + 1] ? ", "
                                   : " or ",
                    words[n]);
    if (!value_is_text(typed))
        return value_mismatch(typed, list, err);
    return error_input(err, "unknown %s \"%s\"; did you mean \"%s\"? It can be %s", what,
                       typed->text, words[text_nearest(typed->text, words)], list);
}

int value_check_members(const struct value *group, const char *const *names, struct error *err)
{
    if (group->kind != VALUE_GROUP)
        return value_mismatch(group, "a group in { }", err);
    for (int n = 0; n < group->count; n++) {
        const char *name = group->items[n].name;

        if (strcmp(name, names[text_nearest(name, names)]) != 0)
            return refuse_word("key", &(struct value){.kind = VALUE_WORD, .text = name}, names,
                               err);
        if (value_member(group, name) != &group->items[n])
            return error_input(err, "\"%s\" is given twice", name);
    }
    return 0;
}

int value_to_choice(const struct value *value, const char *const *words, int *index,
                    struct error *err)
{
    *index = value_is_text(value) ? text_nearest(value->text, words) : 0;
    if (value_is_text(value) && strcasecmp(value->text, words[*index]) == 0)
        return 0;
    return refuse_word("value", value, words, err);
}

int value_to_number(const struct value *value, double *number, struct error *err)
{
    char *end = NULL;

    *number = value->number;
    if (value_is_text(value)) {
        *number = strtod(value->text, &end);
        if (end > value->text && *end == ',' && isdigit((unsigned char)end[1]))
            return error_input(err,
                               "\"%s\" has a decimal comma or a thousands separator; write one "
                               "number with a decimal point, such as 1234.5",
                               value->text);
        if (end == value->text || *end)
            return value_mismatch(value, "a number", err);
        if (value->kind == VALUE_STRING)
            return value_mismatch(value, "a number without quotes", err);
    } else if (value->kind != VALUE_NUMBER) {
        return value_mismatch(value, "a number", err);
    }
    return isfinite(*number) ? 0 : value_mismatch(value, "a finite number", err);
}

int value_to_text(const struct value *value, const char **text, struct error *err)
{
    if (!value_is_text(value))
        return value_mismatch(value, "text in double quotes", err);
    for (const char *c = value->text; *c; c++)
        if (iscntrl((unsigned char)*c))
            return error_input(
                err,
                "the text has a line break or other control character, as a backslash before n, t, "
                "r or f gives; write paths with /");

    json_t *as_json = json_string(value->text); /* where all text ends up: in the sidecar */
    if (!as_json)
        return error_input(err, "the text is not UTF-8; save the file in that encoding");
    json_decref(as_json);
    *text = value->text;
    return 0;
}

int value_to_path(const struct value *value, struct pool *pool, const char **path,
                  struct error *err)
{
    const char *name = NULL;

    if (!value_is_text(value) || !*value->text)
        return value_mismatch(value, "a path in double quotes", err);
    if (value_to_text(value, &name, err))
        return -1;
    *path = path_absolute(value->origin.folder, name, pool, err);
    return *path ? 0 : -1;
}
