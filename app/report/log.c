#include "app/report/log.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum {
    LINE_BYTES = 4200
};

void log_release(struct log *log)
{
    json_decref(log->told);
    json_decref(log->gathered);
    log->told = log->gathered = NULL;
}

bool log_is_terminal(const struct log *log)
{
    const char *terminal = getenv("TERM");

    return isatty(fileno(log->stream)) && terminal && strcmp(terminal, "dumb") != 0;
}

/* One write a line, so that the lines of threads and of ranks do not mix. */
static void write_line(const struct log *log, const char *prefix, const char *text, const char *end)
{
    fprintf(log->stream, "%s%s%s%s", log_is_terminal(log) ? ERASE_LINE : "", prefix, text, end);
}

#define WRITE_UNLESS_QUIET(log, prefix, format, end)                                               \
    do {                                                                                           \
        char text[LINE_BYTES];                                                                     \
        va_list args;                                                                              \
        if ((log)->quiet || (log)->mute)                                                           \
            break;                                                                                 \
        va_start(args, format);                                                                    \
        vsnprintf(text, sizeof text, format, args);                                                \
        va_end(args);                                                                              \
        write_line(log, prefix, text, end);                                                        \
    } while (0)

void log_info(const struct log *log, const char *format, ...)
{
    WRITE_UNLESS_QUIET(log, "", format, "\n");
}

void log_note(const struct log *log, const char *format, ...)
{
    WRITE_UNLESS_QUIET(log, "note: ", format, "\n");
}

void log_status(const struct log *log, const char *format, ...)
{
    if (log_is_terminal(log))
        WRITE_UNLESS_QUIET(log, "", format, "");
}

void log_error(const struct error *err)
{
    write_line(&(struct log){.stream = stderr}, "error: ", err->message, "\n");
}

static int point_at(const json_t *points, size_t n)
{
    return (int)json_integer_value(json_array_get(points, n));
}

/* `*points_of` maps texts to their points, in rising order. Says whether this one is new. */
static bool add_point(json_t **points_of, const char *text, int point)
{
    if (!*points_of)
        *points_of = json_object();
    if (!json_object_get(*points_of, text))
        json_object_set_new_nocheck(*points_of, text, json_array());

    json_t *points = json_object_get(*points_of, text);
    size_t n = json_array_size(points);
    while (n > 0 && point_at(points, n - 1) > point)
        n--;
    if (n > 0 && point_at(points, n - 1) == point)
        return false;
    json_array_insert_new(points, n, json_integer(point));
    return true;
}

static void tell(struct log *log, struct diagnostics *list, bool gathers)
{
    char prefix[48] = "warning: ", text[LINE_BYTES];

    if (log->subject > 0)
        snprintf(prefix, sizeof prefix, "warning: point %d: ", log->subject);
    for (struct diagnostic *item = list->first; item; item = item->next) {
        const bool warns = item->level != DIAGNOSTIC_NOTE;

        if (item->is_told)
            continue;
        item->is_told = true;
        snprintf(text, sizeof text, "%s [%s]", item->text, item->id);
        if (!add_point(&log->told, text, warns ? log->subject : 0))
            continue;
        if (!warns)
            log_note(log, "%s", text);
        else if (gathers)
            add_point(&log->gathered, text, log->subject);
        else if (!log->mute)
            write_line(log, prefix, text, "\n");
    }
}

void log_diagnostics(struct log *log, struct diagnostics *list)
{
    tell(log, list, false);
}

void log_gather(struct log *log, struct diagnostics *list)
{
    tell(log, list, true);
}

/* Such as "warning: points 1-6, 9: ". */
static void write_warning_of(const struct log *log, const json_t *points, const char *text)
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
    write_line(log, point_at(points, 0) > 0 ? prefix : "warning: ", text, "\n");
}

void log_gathered(struct log *log)
{
    for (void *at = json_object_iter(log->gathered); at;
         at = json_object_iter_next(log->gathered, at))
        write_warning_of(log, json_object_iter_value(at), json_object_iter_key(at));
    json_object_clear(log->gathered);
}
