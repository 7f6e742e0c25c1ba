#include "app/report/diagnostics.h"

#include "app/report/private_text.h"

void diagnostics_to_json(const struct diagnostics *list, const struct settings *settings,
                         json_t *array)
{
    for (const struct diagnostic *item = list->first; item; item = item->next) {
        const struct private_text stored = text_without_paths(item->text, settings);

        json_array_append_new(array, json_pack("{s:s, s:s, s:s, s:o*}", "Id", item->id, "Level",
                                               item->level == DIAGNOSTIC_NOTE ? "note" : "warning",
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
