/* Input files. Every message names the file that it is about. */
#pragma once

#include "core/error.h"

struct mapped_file {
    const uint8_t *bytes; /* read-only; not NULL even if the file is empty */
    int64_t size;
};

/* Only regular files are mapped. A missing or unreadable one is an input error. */
int file_map(const char *path, struct mapped_file *file, struct error *err);
/* Keeps only a part, which must lie within it, of a mapped file. */
void file_narrow(struct mapped_file *file, int64_t offset, int64_t size);
/* Accepts a zeroed struct, and leaves one. */
void file_unmap(struct mapped_file *file);

/* Has the process end with a message and status 2, not crash, if a file is cut while it is mapped.
 */
void file_catch_truncation(void);

/* Refuses a file of `size` bytes that lacks `bytes` at `offset`. They are a double, so that no
 * product of a header's sizes can overflow; once they pass, they fit 64 bits. */
int file_check_length(const char *path, int64_t size, int64_t offset, double bytes,
                      struct error *err);

/* XXH3 of the XXH3 sums of the file's 4 MiB pieces, which threads share. */
int file_checksum(const char *path, uint64_t *checksum, struct error *err);

bool file_exists(const char *path);
/* Whether the file can be read, and has the text within its first `most_bytes`. */
bool file_contains(const char *path, const char *text, int64_t most_bytes);
/* Whether both exist and are one file, however they are spelt or linked. */
bool file_same(const char *a, const char *b);
