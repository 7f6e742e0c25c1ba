/* The syntax of Interfile headers, in STIR's and Siemens' dialects.
 *
 * Keys match whatever their case, blanks, `_`, `!` and `%`. In a key that is asked for, "a|b" means
 * either, and a final `*` any ending. The last of repeated keys counts; an empty value is none.
 *
 * A getter that meets a bad value sets `failed`, keeps the first message and returns something
 * harmless: test `failed` once, after several. */
#pragma once

#include "app/formats/format.h"
#include "core/numbers.h"

#include <limits.h>

enum {
    INTERFILE_MAX_BYTES = 1 << 20
};

struct file_part {
    char path[PATH_MAX];
    int64_t offset, size;
};

struct interfile {
    const char *path; /* borrowed, like `err` */
    struct error *err;
    bool failed;
    struct interfile_entry *entries;
    int count;
    const struct file_part *wrapped_data; /* in a container: it replaces "name of data file" */
};

/* The header belongs to the pool. Messages call it `path`, and its data files lie beside that. */
const struct interfile *interfile_parse(const char *path, const struct mapped_file *bytes,
                                        struct pool *pool, struct error *err);
/* The least that an Interfile format's `open` does: keeps the header and lists its data file. */
int interfile_open(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                   struct error *err);
/* A copy of the dataset's header, for the getters to report through. */
struct interfile interfile_of(const struct dataset *dataset, struct error *err);

/* Puts the header's name before the message, unless there is a message already. */
void interfile_set_error(struct interfile *header, const char *format, ...) PRINTF_LIKE(2);
#define interfile_refuse(header, ...) (interfile_set_error(header, __VA_ARGS__), error_status())

/* "" if the key is absent. */
const char *interfile_text(const struct interfile *header, const char *key);
/* The key as the header spells it; "" if it is absent. */
const char *interfile_key(const struct interfile *header, const char *key);
bool interfile_has(const struct interfile *header, const char *key);
/* Whether the text is `pattern`, by the rules for keys. */
bool interfile_matches(const char *text, const char *pattern);
bool interfile_is(const struct interfile *header, const char *key, const char *pattern);

double interfile_number(struct interfile *header, const char *key, double fallback);
/* A `fallback` below `low` makes the key a required one. */
int64_t interfile_integer(struct interfile *header, const char *key, int64_t low, int64_t high,
                          int64_t fallback);
/* A required key from 1 to INT_MAX. */
int interfile_size(struct interfile *header, const char *key);
/* A required list of exactly `count` integers; a single one needs no braces. */
void interfile_integers(struct interfile *header, const char *key, int count, int *values);
/* The same for any finite numbers. */
void interfile_numbers(struct interfile *header, const char *key, int count, double *values);

/* Where and how a header's data are stored. */
struct interfile_data {
    char path[PATH_MAX];
    struct number_format format;
    int64_t offset; /* in bytes */
};

/* Maps the data file, less any container around the data, and gives its path. */
int interfile_map_data(struct interfile *header, char path[PATH_MAX], struct mapped_file *file);
/* `part` counts frames or blocks from 1. One without an offset follows `previous_end`. */
int64_t interfile_data_offset(struct interfile *header, int part, int64_t previous_end);
/* Gives each of `count` planes its scale, which a header may list. The format's own scale is 1. */
void interfile_planes(struct interfile *header, int part, int64_t previous_end, int count,
                      double *scales, struct interfile_data *data);
/* For data with a single scale, which a list may repeat for each segment. */
void interfile_data(struct interfile *header, int part, int64_t previous_end,
                    struct interfile_data *data);

/* Its projections have the size keys of an image. Ask only of a header that is no PET scan. */
static inline bool interfile_is_spect(const struct interfile *header)
{
    return interfile_has(header, "number of projections") &&
           !interfile_has(header, "matrix size [3]");
}
