/* Collects the values that config files and --set give to keys. */
#include "app/config/loader.h"
#include "app/files/file.h"
#include "app/files/path.h"

#include <string.h>

static bool is_group(const char *name)
{
    for (int k = 0; k < key_count; k++)
        if (key_is_in(keys[k].name, name))
            return strcmp(keys[k].name, name) != 0;
    return false;
}

/* For "data.ct.align", the row of data.ct; -1 unless the name is that of a volume's member. */
static int volume_of_member(const char *name)
{
    for (int k = 0; k < key_count; k++) {
        if ((keys[k].type != &type_volume && keys[k].type != &type_volume_list) ||
            !key_is_in(name, keys[k].name))
            continue;
        const char *member = name + strlen(keys[k].name);
        return strcmp(member, ".file") == 0 || strcmp(member, ".align") == 0 ? k : -1;
    }
    return -1;
}

static const char *last_part(const char *name)
{
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
}

/* Prefers a typing error within the right group to the same name in another group. */
static int name_distance(const char *typed, const char *valid)
{
    const int whole = text_distance(typed, valid);
    const int moved = text_distance(last_part(typed), last_part(valid));

    return 100 * min_int(2 * whole, 3 * moved + 3) + whole;
}

bool assignments_know_name(const char *name)
{
    return key_find(name) >= 0 || is_group(name) || volume_of_member(name) >= 0;
}

int assignments_check_name(const char *name, struct error *err)
{
    char nearest[96] = "extends", valid[96];

    if (assignments_know_name(name))
        return 0;
    if (strcmp(name, "extends") == 0 || strcmp(name, "sweep") == 0)
        return error_input(err, "\"%s\" cannot be set here", name);
    for (int k = -1; k < key_count; k++) {
        const char *key = k < 0 ? "sweep" : keys[k].name;

        for (int length = 1; key[length - 1]; length++) { /* its groups, too */
            snprintf(valid, sizeof valid, "%.*s", length, key);
            if (strchr(".", key[length]) &&
                name_distance(name, valid) < name_distance(name, nearest))
                memcpy(nearest, valid, sizeof nearest);
        }
    }
    return error_input(err, "unknown key \"%s\"; did you mean \"%s\"?", name, nearest);
}

static bool is_empty(const struct value *value)
{
    return value_is_text(value) ? !*value->text : value->kind == VALUE_LIST && value->count == 0;
}

static void clear_keys(struct assignments *assignments, const char *group)
{
    for (int k = 0; k < key_count; k++)
        if (key_is_in(keys[k].name, group)) {
            assignments->given[k] = NULL;
            assignments->cleared[k] = true;
        }
}

/* prior.strength and prior.beta say the same in two ways, so each replaces the other from an
 * earlier file, as it would replace itself. */
static void clear_alternative(struct assignments *assignments, const char *name,
                              const struct origin *origin)
{
    const char *const pair[] = {"prior.strength", "prior.beta"};

    for (int n = 0; n < 2; n++) {
        const struct value **other =
            strcmp(name, pair[n]) == 0 ? &assignments->given[key_find(pair[1 - n])] : NULL;

        if (other && *other && (*other)->origin.layer <= origin->layer &&
            strcmp((*other)->origin.file, origin->file) != 0)
            *other = NULL;
    }
}

static int set_volume_member(struct assignments *assignments, const char *name,
                             const struct value *value, struct loader *loader)
{
    const int k = volume_of_member(name);
    const struct value *old = assignments->given[k];
    const bool sets_file = strcmp(last_part(name), "file") == 0;
    const struct value *other = sets_file ? NULL : old;

    if (old && old->kind == VALUE_GROUP)
        other = value_member(old, sets_file ? "align" : "file");
    if (!sets_file && !(other && value_is_text(other)))
        return origin_error(&value->origin, name, loader->err, "%s must name one file first",
                            keys[k].name);

    struct value *group = pool_host(loader->pool, 3, sizeof *group, loader->err);
    if (!group)
        return -1;
    group[0] = (struct value){
        .kind = VALUE_GROUP, .items = group + 1, .count = other ? 2 : 1, .origin = value->origin};
    group[1] = *value;
    group[1].name = sets_file ? "file" : "align";
    if (other) {
        group[2] = *other;
        group[2].name = sets_file ? "align" : "file";
    }
    assignments->given[k] = group;
    return 0;
}

static int set_members(struct assignments *assignments, const char *name, const struct value *group,
                       struct loader *loader)
{
    if (group->kind != VALUE_GROUP) {
        value_set_mismatch(group, "a group of keys in { }", loader->err);
        return origin_context(&group->origin, name, loader->err);
    }
    for (int n = 0; n < group->count; n++) {
        const char *member =
            text_format(loader->pool, loader->err, "%s.%s", name, group->items[n].name);

        if (!member || assignments_set(assignments, member, &group->items[n], loader))
            return -1;
    }
    return 0;
}

/* Such a value replaces all keys of an earlier scanner, so that two scanners never mix. */
static bool is_whole_scanner(const struct value *value)
{
    if (value->kind != VALUE_GROUP)
        return true;
    if (value_member(value, "like") || value_member(value, "crystals"))
        return true;
    return value_member(value, "crystals_per_ring") && value_member(value, "rings") &&
           value_member(value, "radius_mm");
}

int assignments_set(struct assignments *assignments, const char *name, const struct value *value,
                    struct loader *loader)
{
    if (value->kind == VALUE_WORD) {
        struct value *unpacked = pool_host(loader->pool, 1, sizeof *unpacked, loader->err);

        if (!unpacked || value_unpack(value, loader->pool, unpacked, loader->err))
            return origin_context(&value->origin, name, loader->err);
        /* Text may be in brackets, as "[18F]" is. */
        const int named = key_find(name);
        const bool is_text = named >= 0 && keys[named].type == &type_text;
        if (!(is_text && unpacked->kind == VALUE_LIST && unpacked->count > 0))
            value = unpacked;
    }
    if (strcmp(name, "sweep") == 0) {
        assignments->sweep = is_empty(value) ? NULL : value;
        return 0;
    }
    if (assignments_check_name(name, loader->err))
        return origin_context(&value->origin, NULL, loader->err);
    if (volume_of_member(name) >= 0)
        return set_volume_member(assignments, name, value, loader);

    const bool scanner = strcmp(name, "scanner") == 0;
    if (is_empty(value) || (scanner && is_whole_scanner(value)))
        clear_keys(assignments, name);
    if (is_empty(value))
        return 0;

    const int k = key_find(scanner && value->kind != VALUE_GROUP ? "scanner.like" : name);
    if (k < 0)
        return set_members(assignments, name, value, loader);
    assignments->given[k] = value;
    clear_alternative(assignments, name, &value->origin);
    return 0;
}

char *loader_read_text(struct loader *loader, const char *path, int64_t max_bytes,
                       struct origin *origin)
{
    struct pool *pool = loader->pool;
    struct error *err = loader->err;
    const char *given = loader->files.count == 0 ? loader->first_text : NULL;
    char *text =
        given ? text_decode(path,
                            &(struct mapped_file){(const uint8_t *)given, (int64_t)strlen(given)},
                            max_bytes, pool, err)
              : text_read(path, max_bytes, pool, err);
    const char *absolute = text ? path_from_here(path, pool, err) : NULL;

    if (text_list_add(&loader->files, absolute, pool, err))
        return NULL;
    origin->file = text_format(pool, err, "%s", path);
    origin->line = 0;
    origin->folder =
        text_format(pool, err, "%.*s", (int)(path_name(absolute) - absolute), absolute);
    return pool->failed ? NULL : text;
}

const struct value *loader_read_config(struct loader *loader, const char *path, enum layer layer)
{
    struct origin origin = {.layer = layer};
    const char *text = loader_read_text(loader, path, SETTINGS_MAX_FILE_BYTES, &origin);
    struct value *root = text ? pool_host(loader->pool, 1, sizeof *root, loader->err) : NULL;

    return root && !value_parse_config(text, &origin, loader->pool, root, loader->err) ? root
                                                                                       : NULL;
}

/* `chain` holds the files that led here, and after them this one. */
static int add_chain(struct assignments *assignments, const char **chain, int depth,
                     const struct value *named_by, struct loader *loader)
{
    const struct value *root =
        loader_read_config(loader, chain[depth], depth ? LAYER_INHERITED : LAYER_FILE);
    if (!root)
        return named_by ? origin_context(&named_by->origin, "extends", loader->err) : -1;

    const struct value *extends = value_member(root, "extends");
    if (extends) {
        const struct origin *origin = &extends->origin;

        if (depth == SETTINGS_MAX_EXTENDS)
            return origin_error(origin, "extends", loader->err,
                                "the limit is a chain of %d extended files", SETTINGS_MAX_EXTENDS);
        if (value_to_path(extends, loader->pool, &chain[depth + 1], loader->err))
            return origin_context(origin, "extends", loader->err);
        for (int n = 0; n <= depth; n++)
            if (file_same(chain[n], chain[depth + 1]))
                return origin_error(origin, "extends", loader->err,
                                    "a cycle: %s would extend itself", chain[n]);
        if (add_chain(assignments, chain, depth + 1, extends, loader))
            return -1;
    }
    for (const struct value *member = root->items; member < root->items + root->count; member++)
        if (member != extends && assignments_set(assignments, member->name, member, loader))
            return -1;
    return 0;
}

int assignments_add_file(struct assignments *assignments, const char *path, struct loader *loader)
{
    const char *chain[SETTINGS_MAX_EXTENDS + 1] = {path};

    return add_chain(assignments, chain, 0, NULL, loader);
}

int assignments_inherit_file(struct assignments *assignments, const char *path,
                             struct loader *loader)
{
    const char *chain[SETTINGS_MAX_EXTENDS + 1] = {loader->files.items[0], path};

    return add_chain(assignments, chain, 1, NULL, loader);
}

int assignments_add_override(struct assignments *assignments, const char *text, const char **name,
                             struct loader *loader)
{
    struct pool *pool = loader->pool;
    struct error *err = loader->err;
    const char *equals = strchr(text, '=');

    if (!equals)
        return error_input(err, "--set %s: expected KEY=VALUE, such as recon.iterations=4", text);

    size_t length = strlen(equals + 1);
    if (length > 0 && equals[length] == ';') /* copied from a config */
        length--;
    struct value *value = pool_host(pool, 1, sizeof *value, err);
    const char *word = text_trimmed(equals + 1, length, pool, err);
    const char *here = path_from_here(".", pool, err);
    *name = text_trimmed(text, (size_t)(equals - text), pool, err);
    if (!value || !word || !here || !*name)
        return -1;
    *value = (struct value){
        .kind = VALUE_WORD, .text = word, .origin = {"--set", 0, here, LAYER_OVERRIDE}};
    return assignments_set(assignments, *name, value, loader);
}

int key_read(int k, const struct value *value, struct settings *settings, struct loader *loader)
{
    const struct key *key = &keys[k];

    if (key->type->read(&(struct reader){key, loader->pool, loader->err}, value,
                        (char *)settings + key->offset))
        return origin_context(&value->origin, key->type == &type_scanner ? "scanner" : key->name,
                              loader->err);
    return 0;
}
