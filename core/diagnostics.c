#include "core/diagnostics.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void diagnostics_add(struct diagnostics *list, enum diagnostic_level level, const char *id,
                     const char *key, const char *format, ...)
{
    char text[4096];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    /* If even this much memory is lacking, the work that follows fails and says so. */
    struct diagnostic *added = list ? malloc(sizeof *added + strlen(text) + 1) : NULL;
    if (!added)
        return;
    *added = (struct diagnostic){.level = level, .id = id, .key = key};
    memcpy(added->text, text, strlen(text) + 1);
    *(list->last ? &list->last->next : &list->first) = added;
    list->last = added;
}

void diagnostics_release(struct diagnostics *list)
{
    while (list->first) {
        struct diagnostic *next = list->first->next;

        free(list->first);
        list->first = next;
    }
    list->last = NULL;
}
