/* What the user should know about a result that is nevertheless made. A list is passed down like a
 * struct error, and its owner decides what is printed and what is stored. */
#pragma once

#include "core/error.h"

enum diagnostic_level {
    DIAGNOSTIC_NOTE,    /* a choice that was made for the user */
    DIAGNOSTIC_WARNING, /* the result may not be what the user wants */
    DIAGNOSTIC_DOUBT,   /* a warning that stops a run, unless the user has overruled its id */
};

struct diagnostic {
    struct diagnostic *next;
    enum diagnostic_level level;
    const char *id;  /* such as "frame-cut": it stays the same when the wording changes */
    const char *key; /* the setting that decides */
    bool is_told;    /* for the owner: the user has seen it */
    char text[];
};

/* Start it zeroed. */
struct diagnostics {
    struct diagnostic *first, *last;
};

/* `id` and `key` must outlive the list. A NULL list takes nothing. Write paths in full, so that
 * they can be kept out of what is stored. */
void diagnostics_add(struct diagnostics *list, enum diagnostic_level level, const char *id,
                     const char *key, const char *format, ...) PRINTF_LIKE(5);
#define diagnostics_warn(list, ...) diagnostics_add(list, DIAGNOSTIC_WARNING, __VA_ARGS__)
#define diagnostics_doubt(list, ...) diagnostics_add(list, DIAGNOSTIC_DOUBT, __VA_ARGS__)
#define diagnostics_note(list, ...) diagnostics_add(list, DIAGNOSTIC_NOTE, __VA_ARGS__)

/* Leaves the list empty. */
void diagnostics_release(struct diagnostics *list);
