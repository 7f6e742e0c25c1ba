#include "app/report/diagnostics.h"

#include "app/files/path.h"

#include <string.h>

struct stored_text {
    char text[4096];
    const char *path, *key; /* the longest input that it names */
};

static void replace(struct stored_text *stored, const char *old, const char *new)
{
    char rest[sizeof stored->text];
    char *at = strstr(stored->text, old);

    snprintf(rest, sizeof rest, "%s", at + strlen(old));
    snprintf(at, sizeof stored->text - (size_t)(at - stored->text), "%s%s", new, rest);
}

static int find_input(void *context, const char *key, const char *path, struct error *err)
{
    struct stored_text *stored = context;

    (void)err;
    if (strstr(stored->text, path) && (!stored->path || strlen(path) > strlen(stored->path))) {
        stored->path = path;
        stored->key = key;
    }
    return 0;
}

static void hide_paths(const struct settings *settings, struct stored_text *stored)
{
    char stem[PATH_MAX];

    while (strchr(stored->text, '/')) {
        stored->path = NULL;
        settings_visit_inputs(settings, find_input, stored, &(struct error){0});
        if (!stored->path)
            break;
        replace(stored, stored->path, stored->key);
    }
    if (path_with_suffix(settings->output.image, "", stem, &(struct error){0}) == 0)
        while (strstr(stored->text, stem))
            replace(stored, stem, "NAME");
}

void diagnostics_to_json(const struct diagnostics *list, const struct settings *settings,
                         json_t *array)
{
    struct stored_text stored;

    for (const struct diagnostic *item = list->first; item; item = item->next) {
        snprintf(stored.text, sizeof stored.text, "%s", item->text);
        hide_paths(settings, &stored);
        json_array_append_new(array,
                              json_pack("{s:s, s:s, s:s, s:o*}", "Id", item->id, "Level",
                                        item->level == DIAGNOSTIC_WARNING ? "warning" : "note",
                                        "Key", item->key, "Text", json_string(stored.text)));
    }
}

json_t *diagnostics_without_repeats(const json_t *array)
{
    json_t *seen = json_object(), *once = json_array();

    for (size_t n = 0; n < json_array_size(array); n++) {
        json_t *item = json_array_get(array, n);
        const char *text = json_string_value(json_object_get(item, "Text"));

        if (!json_object_get(seen, text))
            json_array_append(once, item);
        json_object_set_new(seen, text, json_true());
    }
    json_decref(seen);
    return once;
}
