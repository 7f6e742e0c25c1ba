/* CASToR's text files: lines of `key: value`, with `#` comments. */
#pragma once

#include "app/files/file.h"
#include "core/pool.h"

enum {
    CASTOR_MAX_TEXT_BYTES = 1 << 20
};

/* Reading goes on after a fault, and keeps the first message: test `failed` once, after several. */
struct castor_keys {
    const char *path;
    struct castor_entry *entries;
    int count;
    bool failed;
    struct error *err;
};

int castor_keys_parse(const char *path, const struct mapped_file *file, struct pool *pool,
                      struct castor_keys *keys, struct error *err);
/* Whether a file is a text with all those keys, which end in NULL. */
bool castor_has_keys(const struct mapped_file *file, const char *const *names);

/* Case and extra blanks do not count. If no key is `name` itself, the first that holds it is taken,
 * as CASToR does. NULL if there is none, or its value is empty. */
const char *castor_find(const struct castor_keys *keys, const char *name);
/* The same, but a key that is missing is a fault, and gives "". */
const char *castor_text(struct castor_keys *keys, const char *name);

#define CASTOR_REQUIRED NAN

struct castor_range {
    double low, high;
    bool whole;
};

/* After a fault these give `low`. A list has commas, and one number serves for all. */
double castor_number(struct castor_keys *keys, const char *name, double fallback,
                     struct castor_range range);
void castor_numbers(struct castor_keys *keys, const char *name, double fallback,
                    struct castor_range range, int count, double *values);
bool castor_flag(struct castor_keys *keys, const char *name);
