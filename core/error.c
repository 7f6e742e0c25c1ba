#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;

    err->kind = kind;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void error_add_context(struct error *err, const char *format, ...)
{
    const struct error cause = *err;
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);

    const size_t used = strlen(err->message), room = sizeof err->message - used;
    if (room > 3)
        snprintf(err->message + used, room, ": %.*s", (int)room - 3, cause.message);
}
