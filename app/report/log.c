#include "app/report/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

/* As much a property of the process as stderr is. */
static bool quiet_process;

void log_set_quiet(bool quiet)
{
    quiet_process = quiet;
}

bool log_is_quiet(void)
{
    return quiet_process;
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
    if (!quiet_process)
        WRITE_LINE("", "\n", format);
}

void log_note(const char *format, ...)
{
    if (!quiet_process)
        WRITE_LINE("note: ", "\n", format);
}

void log_warning(const char *format, ...)
{
    WRITE_LINE("warning: ", "\n", format);
}

void log_error(const struct error *err)
{
    fprintf(stderr, "%serror: %s\n", log_is_terminal() ? ERASE_LINE : "", err->message);
}

void log_status(const char *format, ...)
{
    if (!quiet_process && log_is_terminal())
        WRITE_LINE("", "", format);
}
