#include "app/report/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum {
    LINE_BYTES = 4096
};

/* The latest messages. */
struct history {
    uint64_t hashes[32], count;
};

/* As much a property of the process as stderr is. */
static bool quiet_process, mute_process;
static _Thread_local int subject;
static _Thread_local bool repeating_thread;
static _Thread_local struct history told, sweep_notes; /* `told` of the present subject */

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
    told = (struct history){0};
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
static void write_line(const char *prefix, const char *text, const char *end)
{
    fprintf(stderr, "%s%s%s%s", log_is_terminal() ? ERASE_LINE : "", prefix, text, end);
}

#define FORMAT_TEXT(text, format)                                                                  \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(text, sizeof(text), format, args);                                               \
        va_end(args);                                                                              \
    } while (0)

void log_info(const char *format, ...)
{
    char text[LINE_BYTES];

    FORMAT_TEXT(text, format);
    if (!log_is_quiet())
        write_line("", text, "\n");
}

static bool is_news(struct history *history, const char *message)
{
    uint64_t hash = 1;

    for (; *message; message++)
        hash = hash * 1099511628211U + (unsigned char)*message;
    for (int n = 0; n < COUNT_OF(history->hashes); n++)
        if (history->hashes[n] == hash)
            return false;
    history->hashes[history->count++ % COUNT_OF(history->hashes)] = hash;
    return true;
}

void log_note(const char *format, ...)
{
    char text[LINE_BYTES];

    FORMAT_TEXT(text, format);
    /* The points of a sweep would each repeat what holds for all of them. */
    if (!log_is_quiet() && !repeating_thread && is_news(subject > 0 ? &sweep_notes : &told, text))
        write_line("note: ", text, "\n");
}

void log_warning(const char *format, ...)
{
    char prefix[48] = "warning: ", text[LINE_BYTES];

    FORMAT_TEXT(text, format);
    if (subject > 0)
        snprintf(prefix, sizeof prefix, "warning: point %d: ", subject);
    if (!mute_process && !repeating_thread && is_news(&told, text))
        write_line(prefix, text, "\n");
}

void log_error(const struct error *err)
{
    write_line("error: ", err->message, "\n");
}

void log_status(const char *format, ...)
{
    char text[LINE_BYTES];

    FORMAT_TEXT(text, format);
    if (!log_is_quiet() && log_is_terminal())
        write_line("", text, "");
}
