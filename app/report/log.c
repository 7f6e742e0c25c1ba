#include "app/report/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

/* As much a property of the process as stderr is. */
static bool quiet_process, mute_process;
static _Thread_local int subject;
static _Thread_local bool repeating_thread;

void log_set_quiet(bool quiet)
{
    quiet_process = quiet;
}

void log_set_mute(bool mute)
{
    mute_process = mute;
}

void log_set_subject(int point)
{
    subject = point;
}

void log_set_repeating(bool repeating)
{
    repeating_thread = repeating;
}

bool log_is_quiet(void)
{
    return quiet_process || mute_process;
}

bool log_is_terminal(void)
{
    const char *terminal = getenv("TERM");

    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
}

/* One write a line, so that the lines of threads and of ranks do not mix. */
static void write_line(const char *prefix, const char *end, const char *format, va_list args)
{
    char text[4096];

    vsnprintf(text, sizeof text, format, args);
    fprintf(stderr, "%s%s%s%s", log_is_terminal() ? ERASE_LINE : "", prefix, text, end);
}

#define WRITE_LINE(prefix, end, format)                                                            \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        write_line(prefix, end, format, args);                                                     \
        va_end(args);                                                                              \
    } while (0)

void log_info(const char *format, ...)
{
    if (!log_is_quiet())
        WRITE_LINE("", "\n", format);
}

/* The points of a sweep would each repeat what holds for all of them. */
static bool is_news(const char *note)
{
    static _Thread_local uint64_t latest[32], count;
    uint64_t hash = 1;

    for (; *note; note++)
        hash = hash * 1099511628211U + (unsigned char)*note;
    for (int n = 0; n < COUNT_OF(latest); n++)
        if (latest[n] == hash)
            return false;
    latest[count++ % COUNT_OF(latest)] = hash;
    return true;
}

void log_note(const char *format, ...)
{
    char text[4096];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (!log_is_quiet() && !repeating_thread && (subject == 0 || is_news(text)))
        log_info("note: %s", text);
}

void log_warning(const char *format, ...)
{
    char prefix[48] = "warning: ";

    if (subject > 0)
        snprintf(prefix, sizeof prefix, "warning: point %d: ", subject);
    if (!mute_process && !repeating_thread)
        WRITE_LINE(prefix, "\n", format);
}

void log_error(const struct error *err)
{
    fprintf(stderr, "%serror: %s\n", log_is_terminal() ? ERASE_LINE : "", err->message);
}

void log_status(const char *format, ...)
{
    if (!log_is_quiet() && log_is_terminal())
        WRITE_LINE("", "", format);
}
