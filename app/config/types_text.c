/* The types of key that hold words, paths and groups of them. */
#include "app/config/keys.h"
#include "app/config/text.h"
#include "app/files/file.h"
#include "priors/gibbs.h"

#include <ctype.h>
#include <string.h>

static int read_choice(const struct key *key, const struct value *value, void *field,
                       struct pool *pool, struct error *err)
{
    (void)pool;
    return value_to_choice(value, key->words, field, err);
}

static void print_choice(const struct key *key, const void *field, struct printer *printer)
{
    print_quoted(printer, key->words[*(const int *)field]);
}

const struct key_type type_choice = {"", read_choice, print_choice};

static int read_text(const struct key *key, const struct value *value, void *field,
                     struct pool *pool, struct error *err)
{
    (void)key;
    (void)pool;
    return value_to_text(value, field, err);
}

static void print_string(const struct key *key, const void *field, struct printer *printer)
{
    (void)key;
    print_quoted(printer, *(const char *const *)field);
}

const struct key_type type_text = {"text", read_text, print_string};

static int read_potential(const struct key *key, const struct value *value, void *field,
                          struct pool *pool, struct error *err)
{
    int index = 0;

    (void)key;
    (void)pool;
    if (value_to_choice(value, gibbs_potential_names(), &index, err))
        return -1;
    *(const char **)field = gibbs_potential_names()[index];
    return 0;
}

const struct key_type type_potential = {"", read_potential, print_string};

static int read_name(const struct key *key, const struct value *value, void *field,
                     struct pool *pool, struct error *err)
{
    const char *text = NULL;

    if (read_text(key, value, (void *)&text, pool, err))
        return -1;
    if (snprintf(field, key->size, "%s", text) >= (int)key->size)
        return error_input(err, "the name is longer than %d bytes", (int)key->size - 1);
    return 0;
}

static void print_name(const struct key *key, const void *field, struct printer *printer)
{
    (void)key;
    print_quoted(printer, field);
}

const struct key_type type_name = {"text", read_name, print_name};

static int read_path(const struct key *key, const struct value *value, void *field,
                     struct pool *pool, struct error *err)
{
    (void)key;
    return value_to_path(value, pool, field, err);
}

/* A path of Windows would be written as one odd name, where nobody looks for it. */
static int read_output_path(const struct key *key, const struct value *value, void *field,
                            struct pool *pool, struct error *err)
{
    const char *text = value_is_text(value) ? value->text : "";

    if (strchr(text, '\\') || (isalpha((unsigned char)*text) && text_starts_with(text + 1, ":/")))
        return error_input(err, "\"%s\" is a path of Windows; write paths with / and no drive",
                           text);
    return read_path(key, value, field, pool, err);
}

static void print_input_path(const struct key *key, const void *field, struct printer *printer)
{
    (void)key;
    print_input(printer, *(const char *const *)field);
}

static void print_output_path(const struct key *key, const void *field, struct printer *printer)
{
    (void)key;
    print_path(printer, *(const char *const *)field);
}

const struct key_type type_input = {"file", read_path, print_input_path};
const struct key_type type_output = {"path", read_output_path, print_output_path};

static int read_scanner(const struct key *key, const struct value *value, void *field,
                        struct pool *pool, struct error *err)
{
    const char *presets[64] = {0};
    int index = 0;

    if (value_is_text(value) && strpbrk(value->text, "./"))
        return read_path(key, value, field, pool, err);
    for (int n = 0; n + 1 < COUNT_OF(presets); n++)
        presets[n] = scanner_preset_name(n);
    if (value_to_choice(value, presets, &index, err))
        return -1;
    *(const char **)field = presets[index];
    return 0;
}

static void print_scanner(const struct key *key, const void *field, struct printer *printer)
{
    if (**(const char *const *)field == '/')
        print_input_path(key, field, printer);
    else
        print_string(key, field, printer);
}

const struct key_type type_scanner = {"preset or file", read_scanner, print_scanner};

static const char *const alignments[] = {"affine", "centre", NULL};
static const char *const keywords[] = {"", "auto", "nema", "cylinder", NULL};

static int read_keyword(const struct key *key, const struct value *value,
                        struct volume_setting *volume, struct error *err)
{
    int index = 0;

    if (value_to_choice(value, key->words, &index, err)) {
        text_append(err->message, sizeof err->message, ", or the path of a volume");
        return -1;
    }
    if (value_to_choice(value, keywords, &index, err))
        return -1;
    volume->keyword = (enum volume_keyword)index;
    return 0;
}

static int read_volume(const struct key *key, const struct value *value, void *field,
                       struct pool *pool, struct error *err)
{
    struct volume_setting *volume = field;
    int align = ALIGN_AFFINE;

    *volume = (struct volume_setting){0};
    if (key->words && value_is_text(value) && !strpbrk(value->text, "./"))
        return read_keyword(key, value, volume, err);
    if (value->kind != VALUE_GROUP)
        return value_to_path(value, pool, &volume->file, err);

    if (value_check_members(value, (const char *const[]){"file", "align", NULL}, err))
        return -1;
    const struct value *file = value_member(value, "file"), *how = value_member(value, "align");
    if (!file)
        return error_input(err, "the volume needs a file");
    if (how && value_to_choice(how, alignments, &align, err))
        return -1;
    volume->align = (enum volume_align)align;
    return value_to_path(file, pool, &volume->file, err);
}

static void print_volume(const struct key *key, const void *field, struct printer *printer)
{
    const struct volume_setting *volume = field;

    (void)key;
    if (!volume->file) {
        print_quoted(printer, keywords[volume->keyword]);
    } else if (volume->align == ALIGN_AFFINE) {
        print_input(printer, volume->file);
    } else {
        print_text(printer, "{ file = ");
        print_input(printer, volume->file);
        print_text(printer, "; align = ");
        print_quoted(printer, alignments[volume->align]);
        print_text(printer, "; }");
    }
}

const struct key_type type_volume = {"volume", read_volume, print_volume};

static int read_volume_list(const struct key *key, const struct value *value, void *field,
                            struct pool *pool, struct error *err)
{
    struct value list;
    const char *path = NULL;

    /* A word that names a file is that file, whatever commas it has. */
    if (value->kind == VALUE_WORD && value_to_path(value, pool, &path, &(struct error){0}) == 0 &&
        file_exists(path))
        list = (struct value){.items = value, .count = 1};
    else if (value_as_list(value, ",;", pool, &list, err))
        return -1;

    struct volume_setting *items = pool_host(pool, list.count, sizeof *items, err);
    if (!items)
        return -1;
    for (int n = 0; n < list.count; n++)
        if (read_volume(key, &list.items[n], &items[n], pool, err))
            return -1;
    *(struct volume_list *)field = (struct volume_list){items, list.count};
    return 0;
}

static void print_volume_list(const struct key *key, const void *field, struct printer *printer)
{
    const struct volume_list *list = field;

    print_text(printer, list->count == 1 ? "" : "(");
    for (int n = 0; n < list->count; n++) {
        print_text(printer, n == 0 ? "" : ", ");
        print_volume(key, &list->items[n], printer);
    }
    print_text(printer, list->count == 1 ? "" : ")");
}

const struct key_type type_volume_list = {"volume, or list of volumes", read_volume_list,
                                          print_volume_list};

static int read_bed(const struct value *group, struct bed_settings *bed, struct pool *pool,
                    struct error *err)
{
    const char *names[KEYS_MAX] = {0};

    for (int n = 0; n < bed_key_count; n++)
        names[n] = bed_keys[n].name;
    if (value_check_members(group, names, err))
        return -1;
    for (const struct key *key = bed_keys; key < bed_keys + bed_key_count; key++) {
        const struct value *value = value_member(group, key->name);

        if (!value && key->required)
            return error_input(err, "%s is missing", key->name);
        if (value && key->type->read(key, value, (char *)bed + key->offset, pool, err))
            return error_context(err, "%s", key->name);
    }
    return 0;
}

static int read_beds(const struct key *key, const struct value *value, void *field,
                     struct pool *pool, struct error *err)
{
    (void)key;
    if (value->kind != VALUE_LIST)
        return value_mismatch(value, "a list of groups: ( { ... }, { ... } )", err);
    if (value->count > SETTINGS_MAX_BEDS)
        return error_input(err, "there are %d beds; the limit is %d", value->count,
                           SETTINGS_MAX_BEDS);

    struct bed_settings *beds = pool_host(pool, value->count, sizeof *beds, err);
    if (!beds)
        return -1;
    for (int n = 0; n < value->count; n++)
        if (read_bed(&value->items[n], &beds[n], pool, err))
            return error_context(err, "bed %d", n + 1);
    *(struct bed_list *)field = (struct bed_list){beds, value->count};
    return 0;
}

static void print_bed(const struct bed_settings *bed, struct printer *printer)
{
    static const struct bed_settings unset;

    for (const struct key *key = bed_keys; key < bed_keys + bed_key_count; key++) {
        const char *field = (const char *)bed + key->offset;

        if (!key->required && memcmp(field, (const char *)&unset + key->offset, key->size) == 0)
            continue;
        print_text(printer, key->name);
        print_text(printer, " = ");
        key->type->print(key, field, printer);
        print_text(printer, "; ");
    }
}

static void print_beds(const struct key *key, const void *field, struct printer *printer)
{
    const struct bed_list *beds = field;

    (void)key;
    print_text(printer, "(");
    for (int n = 0; n < beds->count; n++) {
        print_text(printer, n == 0 ? "\n    { " : ",\n    { ");
        print_bed(&beds->items[n], printer);
        print_text(printer, "}");
    }
    print_text(printer, "\n)");
}

const struct key_type type_beds = {"list of groups", read_beds, print_beds};
