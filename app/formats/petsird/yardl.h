/* Yardl's binary encoding, in which a file carries its own schema as JSON. Nothing in it has a
 * length to skip by, so a value is found by passing over all that precedes it.
 *
 * Values point into the file. One that is absent has no type, and so have all its parts: it has no
 * items, its text is empty and its number is NaN. Only values that yardl_skip has passed may be
 * taken apart. */
#pragma once

#include "app/files/file.h"
#include "core/pool.h"

#include <string.h>

#define YARDL_MAGIC "yardl"

enum {
    YARDL_MAX_SCHEMA_BYTES = 1 << 20
};

enum yardl_kind {
    YARDL_UNSIGNED,
    YARDL_SIGNED,
    YARDL_FLOAT,
    YARDL_OPAQUE, /* bytes that no caller needs */
    YARDL_STRING,
    YARDL_RECORD,
    YARDL_UNION,
    YARDL_LIST, /* a vector, an array or a map */
    YARDL_STREAM,
};

struct yardl_member {
    const char *name;              /* empty for a case without a tag */
    const struct yardl_type *type; /* NULL for the case "null" */
};

struct yardl_type {
    enum yardl_kind kind;
    int member_count;
    int64_t bytes;   /* if every value has the same size; else 0 */
    int64_t varints; /* if every value is so many varints and nothing else; else 0 */

    const struct yardl_member *members; /* a record's fields, or a union's cases */

    const struct yardl_type *item;
    int rank;                /* of a list; -1 if each value states it */
    int64_t length, columns; /* of a list whose sizes the schema fixes; else 0 */
};

struct yardl_value {
    const struct yardl_type *type;
    const uint8_t *at, *end; /* the end is the file's */
};

/* Reads the schema. The value is a record of the protocol's steps, which has not been passed. */
int yardl_open(const struct mapped_file *file, struct pool *pool, struct yardl_value *steps,
               struct error *err);

/* Where the value ends; NULL if the file ends first, or a union has no such case. */
const uint8_t *yardl_skip(struct yardl_value value);
const uint8_t *yardl_skip_varints(const uint8_t *at, const uint8_t *end, int64_t count);

/* Leaves *at NULL if the file ends first. A number beyond 63 bits gives UINT64_MAX. */
uint64_t yardl_long_varint(const uint8_t **at, const uint8_t *end);

/* The same, without a branch on the length, which in events cannot be predicted. */
static inline uint64_t yardl_varint(const uint8_t **at, const uint8_t *end)
{
    uint64_t word = UINT64_MAX;

    if (end - *at >= 8)
        memcpy(&word, *at, 8);

    const uint64_t stops = ~word & 0x80808080U;
    if (!stops)
        return yardl_long_varint(at, end);
    *at += __builtin_ctzll(stops) / 8 + 1;
    word &= stops ^ (stops - 1);
    return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) | (word >> 3 & 0xfe00000);
}

/* All that follow look through an optional value. */

/* `path` is a field's name, or several with dots between. */
struct yardl_value yardl_field(struct yardl_value record, const char *path);
double yardl_number(struct yardl_value value);
/* As much as fits, with '?' for whatever is not printable ASCII. */
void yardl_text(struct yardl_value value, char *text, size_t size);

/* The items that are left of a list, last index fastest. */
struct yardl_list {
    struct yardl_value next;
    int64_t count;
    int64_t columns; /* of an array of rank 2; else 0 */
};

/* This one needs no yardl_skip before it: `next.at` is NULL if the list cannot fit in the file. */
struct yardl_list yardl_items(struct yardl_value value);
struct yardl_value yardl_next(struct yardl_list *list);
struct yardl_value yardl_item(struct yardl_value list, int64_t index);
/* Takes all that are left. */
void yardl_floats(struct yardl_list list, float *values);

/* A matrix is an array of rank 2, or a list of rows whose lengths may differ. */
static inline int64_t yardl_rows(const struct yardl_list *matrix)
{
    return matrix->columns > 0 ? matrix->count / matrix->columns : matrix->count;
}

struct yardl_list yardl_next_row(struct yardl_list *matrix);
