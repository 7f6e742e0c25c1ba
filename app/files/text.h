/* Strings and text files. Results belong to the pool, and are NULL on failure. */
#pragma once

#include "app/files/file.h"
#include "core/pool.h"

/* Reads UTF-8 with any line ends, and drops a byte-order mark. Every line of the result ends in
 * "\n", the last one too. UTF-16 and binary files are refused. */
char *text_read(const char *path, int64_t max_bytes, struct pool *pool, struct error *err);
/* The same for bytes in memory, which messages call `path`. */
char *text_decode(const char *path, const struct mapped_file *file, int64_t max_bytes,
                  struct pool *pool, struct error *err);
/* Cuts off the line at *cursor and returns it without blanks at its ends; NULL after the last. */
char *text_next_line(char **cursor);
char *text_trim(char *text);

/* For names that pass between headers and reports: whatever is not printable ASCII becomes '?'. */
void text_copy_printable(char *copy, size_t size, const char *text);

char *text_format(struct pool *pool, struct error *err, const char *format, ...) PRINTF_LIKE(3);
/* A copy of `length` bytes, without the blanks around them. */
char *text_trimmed(const char *text, size_t length, struct pool *pool, struct error *err);
/* Appends what fits. */
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);
bool text_starts_with(const char *text, const char *prefix);
/* Whether it starts like ",05": the next number of a list would have no leading zero. */
bool text_is_decimal_comma(const char *text);

/* The shortest text that reads back as the same number. */
struct number_text {
    char text[32];
};
struct number_text text_of_number(double number);

/* Roughly the number of typing errors between the two, ignoring case. */
int text_distance(const char *typed, const char *valid);
/* The index of the most similar of `words`, which end in NULL. An empty first word is skipped. */
int text_nearest(const char *typed, const char *const *words);

struct text_list {
    const char **items;
    int count, capacity;
};

/* Borrows the text, and fails if it is NULL. */
int text_list_add(struct text_list *list, const char *text, struct pool *pool, struct error *err);
