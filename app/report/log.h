/* Messages for the user: a line each, on stderr. Any thread may call these. */
#ifndef PETRECON_APP_REPORT_LOG_H
#define PETRECON_APP_REPORT_LOG_H

#include "core/error.h"

/* For --quiet, which leaves only warnings and errors. main calls it once, before any thread. */
void log_set_quiet(bool quiet);
bool log_is_quiet(void);

/* For a rank whose notes and warnings would repeat another's: it leaves only errors. */
void log_set_mute(bool mute);
/* The point of a sweep, from 1, that this thread's warnings are about; or 0. A note or warning is
 * given once between two calls of this, however many beds draw it. */
void log_set_subject(int point);
/* While this thread does something whose notes and warnings the user has from elsewhere. */
void log_set_repeating(bool repeating);

/* What is being done, and what came of it. */
void log_info(const char *format, ...) PRINTF_LIKE(1);
/* "note: ...": a choice that was made for the user. Points of a sweep do not repeat one. */
void log_note(const char *format, ...) PRINTF_LIKE(1);
/* "warning: ...": the result may not be what the user wants. */
void log_warning(const char *format, ...) PRINTF_LIKE(1);
/* "error: ...": for main, and for a failure that does not end the program. */
void log_error(const struct error *err);

/* Whether stderr is a terminal that can rewrite a line. */
bool log_is_terminal(void);
/* On such a terminal, a line that the next status or message replaces. */
void log_status(const char *format, ...) PRINTF_LIKE(1);

#endif
