/* Text files, with any line ends and with or without a UTF-8 byte-order mark. */
#ifndef PETRECON_APP_FILES_TEXT_H
#define PETRECON_APP_FILES_TEXT_H

#include "app/files/file.h"
#include "core/pool.h"

/* The text belongs to the pool, and ends in a zero. UTF-16 and binary files are refused. */
char *text_read(const char *path, int64_t max_bytes, struct pool *pool, struct error *err);
/* The same for bytes in memory, which messages call `path`. */
char *text_decode(const char *path, const struct mapped_file *file, int64_t max_bytes,
                  struct pool *pool, struct error *err);
/* Cuts off the line at *cursor and returns it without blanks at its ends; NULL after the last. */
char *text_next_line(char **cursor);
char *text_trim(char *text);

/* For names that pass between headers and reports: whatever is not printable ASCII becomes '?'. */
void text_copy_printable(char *copy, size_t size, const char *text);

#endif
