/* The steps of loading a config. Private to app/config. */
#pragma once

#include "app/config/keys.h"
#include "app/files/text.h"

/* The values that files, --set and a sweep give to keys: a later one replaces an earlier one. */
struct assignments {
    const struct value *given[KEYS_MAX]; /* by row of the key table; NULL if there is none */
    bool cleared[KEYS_MAX];              /* by an empty value, at some time */
    const struct value *sweep;
};

/* The files that were read so far, and the notes for the user. */
struct loader {
    struct pool *pool;
    struct text_list files, notes;
    struct error *err;
    const char *first_text; /* stands for the content of the first file, or is NULL */
};

/* Whether it is a key, a group or a member of a volume. */
bool assignments_know_name(const char *name);
/* Refuses, with the nearest valid name, what is neither a key nor a group. */
int assignments_check_name(const char *name, struct error *err);

/* `name` is a key or a group. An empty value clears it. The value is borrowed. */
int assignments_set(struct assignments *assignments, const char *name, const struct value *value,
                    struct loader *loader);
/* Adds a config file, after the files that it extends. */
int assignments_add_file(struct assignments *assignments, const char *path, struct loader *loader);
/* The same for a file that stands for one which is extended. */
int assignments_inherit_file(struct assignments *assignments, const char *path,
                             struct loader *loader);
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

static inline bool key_is_of_scanner(int k)
{
    return keys[k].offset < sizeof(struct scanner_model);
}

/* A scanner's .cfg file is extended like any other: its keys take the place of its name. */
int scanner_setting_expand(struct assignments *assignments, struct loader *loader);
/* Overwrites settings->scanner: the preset or header, and over it the keys that were given. */
int scanner_setting_read(const struct assignments *assignments, struct settings *settings,
                         struct loader *loader);

/* Fills in the defaults that depend on other keys, and refuses settings that are incomplete or
 * contradict each other. `path` names the config in a message about a missing key. */
int rules_apply(struct settings *settings, const char *path, struct error *err);
/* Apart from those, since a sweep leaves such points out. */
int rules_check_thinning(const struct settings *settings, struct error *err);
/* Refuses settings that name an input which cannot be read. */
int rules_check_inputs(const struct settings *settings, struct error *err);
