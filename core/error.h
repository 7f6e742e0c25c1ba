/* A function that can fail returns 0, or -1 after writing one message where the cause is known.
 * One that returns a pointer gives NULL instead. Only main prints the message. */
#pragma once

#include "core/portable.h"

BEGIN_C_DECLS

enum error_kind {
    ERROR_NONE,
    ERROR_FAILURE, /* the machine let us down: exit status 1 */
    ERROR_INPUT,   /* usage, settings or data that the user can correct: exit status 2 */
};

struct error {
    enum error_kind kind;
    char message[2048];
};

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void error_set(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3);

/* Puts "<context>: " before the message that is there. */
void error_add_context(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* The value of an error expression, in a form that a caller may also ignore. */
static inline int error_status(void)
{
    return -1;
}

/* These evaluate to -1 in a way that static analysis can see: `return error_input(err, ...)`. */
#define error_input(err, ...) (error_set(err, ERROR_INPUT, __VA_ARGS__), error_status())
#define error_failure(err, ...) (error_set(err, ERROR_FAILURE, __VA_ARGS__), error_status())
#define error_context(err, ...) (error_add_context(err, __VA_ARGS__), error_status())

END_C_DECLS
