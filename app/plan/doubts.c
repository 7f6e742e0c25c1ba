#include "app/plan/doubts.h"

#include "app/config/keys.h"

#include <assert.h>
#include <string.h>

bool doubt_is_overruled(const struct settings *settings, const char *id)
{
    const char *const *words = keys[key_find("study.overrule")].words;
    int n = 0;

    while (words[n] && strcmp(words[n], id) != 0)
        n++;
    assert(words[n]);
    return settings->study.overrule >> n & 1;
}

int doubts_refuse(const struct settings *settings, struct diagnostics *list, struct error *err)
{
    for (struct diagnostic *item = list->first; item; item = item->next) {
        if (item->level != DIAGNOSTIC_DOUBT || doubt_is_overruled(settings, item->id))
            continue;
        item->is_told = true;
        return settings_error(settings, (const char *)settings + keys[key_find(item->key)].offset,
                              err, "%s%s If it is right as it is, add \"%s\" to study.overrule",
                              item->text, item->text[strlen(item->text) - 1] == '?' ? "" : ".",
                              item->id);
    }
    return 0;
}
