/* The values that files, --set and a sweep give to keys: a later one replaces an earlier one. */
#ifndef PETRECON_APP_CONFIG_ASSIGNMENTS_H
#define PETRECON_APP_CONFIG_ASSIGNMENTS_H

#include "app/config/keys.h"
#include "app/config/text.h"

struct assignments {
    const struct value *given[KEYS_MAX]; /* by row of the key table; NULL if there is none */
    const struct value *sweep;
};

/* What loading one config gathers on its way. */
struct loader {
    struct pool *pool;
    struct text_list files, notes;
    struct error *err;
};

/* Refuses, with the nearest valid name, what is neither a key nor a group. */
int assignments_check_name(const char *name, struct error *err);

/* `name` is a key or a group. Empty text takes back what was given before. The value is borrowed.
 */
int assignments_set(struct assignments *assignments, const char *name, const struct value *value,
                    struct loader *loader);
/* Adds a config file, after the files that it extends. */
int assignments_add_file(struct assignments *assignments, const char *path, struct loader *loader);
/* Adds "KEY=VALUE", and gives the KEY. */
int assignments_add_override(struct assignments *assignments, const char *text, const char **name,
                             struct loader *loader);

/* Reads a text file and notes its name. `origin` receives its name and folder. */
char *loader_read_text(struct loader *loader, const char *path, int64_t max_bytes,
                       struct origin *origin);
/* The same for a libconfig file, which it parses. */
const struct value *loader_read_config(struct loader *loader, const char *path, enum layer layer);

/* Fills the field of the key in row `k`; a message names the value's place. */
int key_read(int k, const struct value *value, struct settings *settings, struct loader *loader);

#endif
