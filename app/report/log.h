/* Messages for the user, a line each. */
#pragma once

#include "core/diagnostics.h"

#include <jansson.h>
#include <stdio.h>

/* Start with the stream, and the rest zeroed. Any thread may call log_info and log_note. */
struct log {
    FILE *stream;
    bool quiet;  /* leaves only warnings and errors */
    bool mute;   /* leaves only errors: for a rank that would repeat another */
    int subject; /* the point of a sweep, from 1, that warnings are about; or 0 */
    json_t *told, *gathered;
};

void log_release(struct log *log);

/* What is being done, and what came of it. */
void log_info(const struct log *log, const char *format, ...) PRINTF_LIKE(2);
/* "note: ...", about the job. What concerns a result is a diagnostic. */
void log_note(const struct log *log, const char *format, ...) PRINTF_LIKE(2);
/* "error: ...", on stderr. */
void log_error(const struct error *err);

/* Prints those that are new, as "warning: point 2: TEXT [ID]". A warning is given once for each
 * point, and a note once for all. */
void log_diagnostics(struct log *log, struct diagnostics *list);
/* The same, but warnings wait for log_gathered. It gives each once, even on a mute rank, with all
 * the points that drew it. */
void log_gather(struct log *log, struct diagnostics *list);
void log_gathered(struct log *log);

/* Whether the stream is a terminal that can rewrite a line. */
bool log_is_terminal(const struct log *log);
/* On such a terminal, a line that the next status or message replaces. */
void log_status(const struct log *log, const char *format, ...) PRINTF_LIKE(2);
