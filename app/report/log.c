#include "app/report/log.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum {
    LINE_BYTES = 4096
};

/* As much a property of the process as stderr is. */
static bool quiet_process, mute_process;
static _Thread_local int subject;
static _Thread_local bool repeating_thread;
static _Thread_local json_t *held_warnings; /* for each text, its subjects in rising order */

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

    if (log_is_quiet())
        return;
    FORMAT_TEXT(text, format);
    write_line("", text, "\n");
}

/* The points of a sweep, and beds as they are checked, would each repeat what holds for all. */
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
    char text[LINE_BYTES];

    FORMAT_TEXT(text, format);
    if (!log_is_quiet() && !repeating_thread && ((subject == 0 && !held_warnings) || is_news(text)))
        write_line("note: ", text, "\n");
}

static int point_at(const json_t *points, size_t n)
{
    return (int)json_integer_value(json_array_get(points, n));
}

static void hold(const char *text)
{
    if (!json_object_get(held_warnings, text))
        json_object_set_new_nocheck(held_warnings, text, json_array());

    json_t *points = json_object_get(held_warnings, text);
    size_t n = json_array_size(points);
    while (n > 0 && point_at(points, n - 1) > subject)
        n--;
    if (n == 0 || point_at(points, n - 1) < subject)
        json_array_insert_new(points, n, json_integer(subject));
}

void log_warning(const char *format, ...)
{
    char prefix[48] = "warning: ", text[LINE_BYTES];

    if (repeating_thread)
        return;
    FORMAT_TEXT(text, format);
    if (subject > 0)
        snprintf(prefix, sizeof prefix, "warning: point %d: ", subject);
    if (held_warnings)
        hold(text);
    else if (!mute_process)
        write_line(prefix, text, "\n");
}

void log_hold_warnings(void)
{
    held_warnings = json_object();
}

/* Such as "warning: points 1-6, 9: ". */
static void write_warning_of(const json_t *points, const char *text)
{
    enum {
        LONGEST_LIST = 200
    };
    const size_t count = json_array_size(points);
    char prefix[LONGEST_LIST + 64];
    int length = sprintf(prefix, "warning: point%s", count > 1 ? "s" : "");
    size_t n = 0;

    for (; n < count && length < LONGEST_LIST; n++) {
        const int first = point_at(points, n);

        length += sprintf(prefix + length, "%s %d", n > 0 ? "," : "", first);
        while (point_at(points, n + 1) == point_at(points, n) + 1)
            n++;
        if (point_at(points, n) > first)
            length += sprintf(prefix + length, "-%d", point_at(points, n));
    }
    if (n < count)
        length += sprintf(prefix + length, " and %zu more", count - n);
    sprintf(prefix + length, ": ");
    write_line(point_at(points, 0) > 0 ? prefix : "warning: ", text, "\n");
}

void log_release_warnings(void)
{
    for (void *at = json_object_iter(held_warnings); at;
         at = json_object_iter_next(held_warnings, at))
        write_warning_of(json_object_iter_value(at), json_object_iter_key(at));
    json_decref(held_warnings);
    held_warnings = NULL;
}

void log_error(const struct error *err)
{
    write_line("error: ", err->message, "\n");
}

void log_status(const char *format, ...)
{
    char text[LINE_BYTES];

    if (log_is_quiet() || !log_is_terminal())
        return;
    FORMAT_TEXT(text, format);
    write_line("", text, "");
}
