/* A value as the user wrote it, before it is converted to a key's type. */
#pragma once

#include "core/pool.h"

enum {
    VALUE_MAX_DEPTH = 16,
    VALUE_MAX_KEYS = 256, /* in one group */
};

/* From the weakest to the strongest. */
enum layer {
    LAYER_INHERITED,
    LAYER_FILE,
    LAYER_OVERRIDE,
};

struct origin {
    const char *file;   /* for messages: as the user would name it, or "--set" */
    int line;           /* 0 if there is none */
    const char *folder; /* absolute; where its paths start */
    enum layer layer;
};

enum value_kind {
    VALUE_NUMBER,
    VALUE_BOOLEAN,
    VALUE_STRING,
    VALUE_WORD, /* typed without quotes after --set or in a table: its key decides what it is */
    VALUE_LIST,
    VALUE_GROUP,
};

struct value {
    enum value_kind kind;
    const char *name; /* of a group's member */
    const char *text; /* of a string or a word */
    double number;    /* 0 or 1 for a boolean */
    const struct value *items;
    int count;
    struct origin origin;
};

/* Parses the text of a libconfig file, which ends in a newline, into a group. */
int value_parse_config(const char *text, const struct origin *origin, struct pool *pool,
                       struct value *root, struct error *err);

/* Parses a word that is in quotes or brackets; any other value is copied. Inside brackets, text
 * needs no quotes, since a shell tends to remove them. */
int value_unpack(const struct value *value, struct pool *pool, struct value *out,
                 struct error *err);
/* The same, but the result is a list: a word is split at any of `separators`, and any other
 * single value becomes the only item. */
int value_as_list(const struct value *value, const char *separators, struct pool *pool,
                  struct value *out, struct error *err);

static inline bool value_is_text(const struct value *value)
{
    return value->kind == VALUE_STRING || value->kind == VALUE_WORD;
}

/* NULL if the group has no such member. */
const struct value *value_member(const struct value *group, const char *name);
/* Refuses all but a group whose members are among `names`, which end in NULL. */
int value_check_members(const struct value *group, const char *const *names, struct error *err);

int value_to_number(const struct value *value, double *number, struct error *err);
/* Text must be UTF-8 without control characters. */
int value_to_text(const struct value *value, const char **text, struct error *err);
int value_to_path(const struct value *value, struct pool *pool, const char **path,
                  struct error *err);
/* The index among `words`, which end in NULL, in any letter case. */
int value_to_choice(const struct value *value, const char *const *words, int *index,
                    struct error *err);

/* Appends the value in the form that --set takes. */
void value_print(const struct value *value, char *buffer, size_t size);

/* Writes "expected <what>, but found <the value>". */
void value_set_mismatch(const struct value *value, const char *what, struct error *err);
#define value_mismatch(value, what, err) (value_set_mismatch(value, what, err), error_status())

/* Puts "brain.cfg:12: key: " before the message; `key` may be NULL. */
void origin_add_context(const struct origin *origin, const char *key, struct error *err);
#define origin_context(origin, key, err) (origin_add_context(origin, key, err), error_status())
#define origin_error(origin, key, err, ...)                                                        \
    (error_set(err, ERROR_INPUT, __VA_ARGS__), origin_context(origin, key, err))
