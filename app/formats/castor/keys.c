#include "app/formats/castor/keys.h"

#include "app/files/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct castor_entry {
    const char *key, *value;
};

static char *squeeze_blanks(char *text)
{
    char *out = text;

    for (const char *in = text; *in; in++)
        if (!isspace((unsigned char)in[0]) || !isspace((unsigned char)in[1]))
            *out++ = (char)(isspace((unsigned char)*in) ? ' ' : *in);
    *out = 0;
    return text_trim(text);
}

int castor_keys_parse(const char *path, const struct mapped_file *file, struct pool *pool,
                      struct castor_keys *keys, struct error *err)
{
    char *cursor = text_decode(path, file, CASTOR_MAX_TEXT_BYTES, pool, err);
    int colons = 0;

    if (!cursor)
        return -1;
    for (const char *at = cursor; *at; at++)
        colons += *at == ':';
    *keys = (struct castor_keys){.path = path,
                                 .entries = pool_host(pool, colons + 1, sizeof *keys->entries, err),
                                 .err = err};
    if (!keys->entries)
        return -1;
    for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor)) {
        line[strcspn(line, "#")] = 0;

        char *colon = strchr(line, ':');
        if (!colon)
            continue;
        *colon = 0;
        keys->entries[keys->count++] =
            (struct castor_entry){squeeze_blanks(line), text_trim(colon + 1)};
    }
    return 0;
}

static const struct castor_entry *find_entry(const struct castor_keys *keys, const char *name)
{
    const struct castor_entry *found = NULL;

    for (int n = 0; n < keys->count; n++) {
        if (strcasecmp(keys->entries[n].key, name) == 0)
            return &keys->entries[n];
        if (!found && strcasestr(keys->entries[n].key, name))
            found = &keys->entries[n];
    }
    return found;
}

bool castor_has_keys(const struct mapped_file *file, const char *const *names)
{
    struct pool pool = {0};
    struct castor_keys keys;
    struct error unused;
    bool has_all = castor_keys_parse("", file, &pool, &keys, &unused) == 0;

    /* Interfile writes `key := value`. */
    for (; has_all && *names; names++) {
        const struct castor_entry *entry = find_entry(&keys, *names);

        has_all = entry && entry->value[0] != '=';
    }
    pool_release(&pool);
    return has_all;
}

const char *castor_find(const struct castor_keys *keys, const char *name)
{
    const struct castor_entry *entry = find_entry(keys, name);

    return entry && *entry->value ? entry->value : NULL;
}

const char *castor_text(struct castor_keys *keys, const char *name)
{
    const char *text = castor_find(keys, name);

    if (!text && !keys->failed)
        error_set(keys->err, ERROR_INPUT, "%s: \"%s\" is missing", keys->path, name);
    keys->failed |= !text;
    return text ? text : "";
}

/* A unit or a full stop may follow a number, as in CASToR's own files. Returns how many there are,
 * or -1 for any other text. */
static int parse_list(const char *text, struct castor_range range, int most, double *values)
{
    for (int count = 0; count < most; text++) {
        char *end = NULL;
        const double value = strtod(text, &end);

        if (end == text || !(value >= range.low && value <= range.high) ||
            (range.whole && value != floor(value)))
            return -1;
        values[count++] = value;
        text = end + strcspn(end, ",0123456789");
        if (*text != ',')
            return *text ? -1 : count;
    }
    return -1;
}

void castor_numbers(struct castor_keys *keys, const char *name, double fallback,
                    struct castor_range range, int count, double *values)
{
    const char *text = isnan(fallback) ? castor_text(keys, name) : castor_find(keys, name);
    const int found = text ? parse_list(text, range, count, values) : 1;
    const bool sound = found == 1 || found == count;

    if (!sound && !keys->failed) {
        char shown[64];

        text_copy_printable(shown, sizeof shown, text);
        error_set(keys->err, ERROR_INPUT, "%s: \"%s\" is \"%s\"; it must be %s from %g to %g%s",
                  keys->path, name, shown, range.whole ? "a whole number" : "a number", range.low,
                  range.high, count > 1 ? ", for each layer or shift" : "");
    }
    keys->failed |= !sound;
    if (!text || !sound)
        values[0] = sound ? fallback : range.low;
    for (int n = 1; n < count && found != count; n++)
        values[n] = values[0];
}

double castor_number(struct castor_keys *keys, const char *name, double fallback,
                     struct castor_range range)
{
    double value = 0;

    castor_numbers(keys, name, fallback, range, 1, &value);
    return value;
}

bool castor_flag(struct castor_keys *keys, const char *name)
{
    return castor_number(keys, name, 0, (struct castor_range){0, 1, true}) == 1;
}
