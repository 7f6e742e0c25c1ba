#include "app/plan/contradiction.h"

#include "app/config/keys.h"

#include <stdarg.h>

int contradiction(const struct settings *settings, const void *field, enum header_fact fact,
                  struct error *err, const char *format, ...)
{
    char cause[sizeof err->message];
    va_list args;

    if (header_is_overruled(settings, fact))
        return 0;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return settings_error(settings, field, err,
                          "%s. If the header is wrong, add \"%s\" to study.overrule", cause,
                          keys[key_find("study.overrule")].words[fact]);
}
