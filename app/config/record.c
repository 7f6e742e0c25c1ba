/* The config that is stored beside a result. */
#include "app/config/keys.h"
#include "app/files/path.h"
#include "app/files/text.h"

#include <stdlib.h>
#include <string.h>

struct record {
    FILE *stream;
    const char *folder;
    const char *previous; /* the key before, whose groups are open */
    bool failed;
};

static int count_groups(const char *name)
{
    int dots = 0;

    for (; *name; name++)
        dots += *name == '.';
    return dots;
}

/* Closes the groups of the key `from` and opens those of `to`, whose own name it returns. */
static const char *change_groups(FILE *stream, const char *from, const char *to)
{
    int depth = 0;

    while (strchr(to, '.') && strncmp(from, to, strcspn(to, ".") + 1) == 0) {
        from = strchr(from, '.') + 1;
        to = strchr(to, '.') + 1;
        depth++;
    }
    for (int open = depth + count_groups(from); open > depth; open--)
        fprintf(stream, "%*s};\n", 4 * (open - 1), "");
    for (; strchr(to, '.'); to = strchr(to, '.') + 1)
        fprintf(stream, "%*s%.*s = {\n", 4 * depth++, "", (int)strcspn(to, "."), to);
    return to;
}

/* To be freed; NULL if the key is not in force. */
static char *value_text(struct record *record, int k, const struct settings *settings)
{
    char *text = NULL;
    size_t size = 0;

    if (!key_is_in_force(k, settings))
        return NULL;

    struct printer printer = {.folder = record->folder, .stream = open_memstream(&text, &size)};
    if (printer.stream)
        print_key(k, settings, &printer);
    record->failed |= !printer.stream || fclose(printer.stream) != 0;
    return text;
}

/* With a `remark`, the setting is only a comment. */
static void print_setting(struct record *record, int k, const char *value, const char *remark)
{
    const char *name = change_groups(record->stream, record->previous, keys[k].name);
    const char *mark = remark ? "# " : "";

    record->previous = keys[k].name;
    fprintf(record->stream, "%*s%s%s = ", 4 * count_groups(keys[k].name), "", mark, name);
    for (; *value; value++)
        fprintf(record->stream, "%c%s", *value, *value == '\n' ? mark : "");
    fprintf(record->stream, ";%s%s\n", remark ? "  # " : "", remark ? remark : "");
}

/* The user's own word, such as "auto", stays: what a plan made of it holds only for these data. */
static void print_record(struct record *record, const struct settings *settings)
{
    const struct settings *loaded = settings->loaded ? settings->loaded : settings;

    for (int k = 0; k < key_count; k++) {
        char *own = loaded->origins[k] == ORIGIN_USER ? value_text(record, k, loaded) : NULL;
        char *used = value_text(record, k, settings);

        if (own)
            print_setting(record, k, own, NULL);
        if (used && !(own && strcmp(own, used) == 0))
            print_setting(record, k, used,
                          settings->origins[k] == ORIGIN_DEFAULT ? "default" : "from the data");
        free(own);
        free(used);
    }
    change_groups(record->stream, record->previous, "");
}

const char *settings_record(const struct settings *settings, const char *folder, struct pool *pool,
                            struct error *err)
{
    struct settings for_run = *settings;
    const char *inside = text_format(pool, err, "%s/", folder);
    struct record record = {.folder = inside ? path_from_here(inside, pool, err) : NULL,
                            .previous = ""};
    char *text = NULL;
    size_t size = 0;

    if (!record.folder)
        return NULL;
    for_run.command = SETTINGS_FOR_RUN;
    record.stream = open_memstream(&text, &size);
    if (record.stream)
        print_record(&record, &for_run);

    const char *whole = NULL;
    if (record.stream && fclose(record.stream) == 0 && !record.failed)
        whole = text_format(pool, err, "%s", text);
    else
        error_failure(err, "out of memory for the record of the settings");
    free(text);
    return whole;
}
