/* Messages for the user: a line each, on stderr. Any thread may call these. */
#ifndef PETRECON_APP_REPORT_LOG_H
#define PETRECON_APP_REPORT_LOG_H

#include "core/error.h"

/* For --quiet, which leaves only warnings and errors. main calls it once, before any thread. */
void log_set_quiet(bool quiet);
bool log_is_quiet(void);

/* For a rank whose notes and warnings would repeat another's: it leaves only errors. */
void log_set_mute(bool mute);
/* The point of a sweep, from 1, that this thread's warnings are about; or 0. */
void log_set_subject(int point);
/* While this thread's notes and warnings would repeat its own, or another process's. */
void log_set_repeating(bool repeating);

/* Between these, this thread's warnings are held back. Then each is given once, even by a mute
 * rank, with all the points that drew it. */
void log_hold_warnings(void);
void log_release_warnings(void);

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
