/* Text as the settings layer needs it. Results belong to the pool, and are NULL on failure. */
#ifndef PETRECON_APP_CONFIG_TEXT_H
#define PETRECON_APP_CONFIG_TEXT_H

#include "core/pool.h"

char *text_format(struct pool *pool, struct error *err, const char *format, ...) PRINTF_LIKE(3);
/* A copy of `length` bytes, without the blanks around them. */
char *text_trimmed(const char *text, size_t length, struct pool *pool, struct error *err);
/* Appends what fits. */
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);
bool text_starts_with(const char *text, const char *prefix);
/* Whether it starts as ",05" does: no next number of a list has such a zero. */
bool text_is_decimal_comma(const char *text);

/* A UTF-8 file of at most `max_bytes`, without its BOM. Every line, the last too, ends in "\n". */
char *text_read_lines(const char *path, int64_t max_bytes, struct pool *pool, struct error *err);

/* The shortest text that reads back as the same number. */
struct number_text {
    char text[32];
};
struct number_text text_of_number(double number);

/* How unlike a valid name a typed one is: about the number of slips, whatever the case. */
int text_distance(const char *typed, const char *valid);

/* `name` as seen from the absolute `folder`, with the links among its folders followed, so that
 * ".." can be worked out from the text. The file need not exist. */
char *text_absolute_path(const char *folder, const char *name, struct pool *pool,
                         struct error *err);

/* The same, from the working directory. */
char *text_path_from_here(const char *name, struct pool *pool, struct error *err);

struct text_list {
    const char **items;
    int count, capacity;
};

/* Borrows the text, and fails if it is NULL. */
int text_list_add(struct text_list *list, const char *text, struct pool *pool, struct error *err);

#endif
