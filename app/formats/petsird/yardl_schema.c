/* From the JSON of a schema to a tree of types, with all names and type parameters resolved. */
#include "app/formats/petsird/yardl.h"

#include <jansson.h>

/* PETSIRD 0.12 has about 500 types when written out, which nest 30 deep. */
enum {
    MAX_TYPES = 1 << 15,
    MAX_DEPTH = 100,
    MAX_PARAMETERS = 8,
    MAX_RANK = 16,
};
static const int64_t max_size = (int64_t)1 << 30;

struct compiler {
    const json_t *definitions;
    int types, depth;
    struct pool *pool;
    struct error *err;
};

/* What the parameters of a generic type stand for. */
struct scope {
    const json_t *names;
    const struct yardl_type *types[MAX_PARAMETERS];
};

static const struct yardl_type unsigned_type = {.kind = YARDL_UNSIGNED, .varints = 1};
static const struct yardl_type signed_type = {.kind = YARDL_SIGNED, .varints = 1};
static const struct yardl_type byte_type = {.kind = YARDL_OPAQUE, .bytes = 1};

static const struct yardl_type *primitive(const char *name)
{
    static const struct yardl_type string = {.kind = YARDL_STRING};
    static const struct yardl_type floats[] = {{.kind = YARDL_FLOAT, .bytes = 4},
                                               {.kind = YARDL_FLOAT, .bytes = 8},
                                               {.kind = YARDL_OPAQUE, .bytes = 8},
                                               {.kind = YARDL_OPAQUE, .bytes = 16}};
    static const struct yardl_member known[] = {
        {"bool", &byte_type},           {"int8", &byte_type},
        {"uint8", &byte_type},          {"uint16", &unsigned_type},
        {"uint32", &unsigned_type},     {"uint64", &unsigned_type},
        {"size", &unsigned_type},       {"int16", &signed_type},
        {"int32", &signed_type},        {"int64", &signed_type},
        {"date", &signed_type},         {"time", &signed_type},
        {"datetime", &signed_type},     {"string", &string},
        {"float32", &floats[0]},        {"float64", &floats[1]},
        {"complexfloat32", &floats[2]}, {"complexfloat64", &floats[3]}};

    for (int n = 0; n < COUNT_OF(known); n++)
        if (strcmp(name, known[n].name) == 0)
            return known[n].type;
    return NULL;
}

static void *refuse(const struct compiler *c, const char *what)
{
    error_set(c->err, ERROR_INPUT, "its schema is damaged: it has %s", what);
    return NULL;
}

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static struct yardl_type *new_type(const struct compiler *c, enum yardl_kind kind)
{
    struct yardl_type *type = pool_host(c->pool, 1, sizeof *type, c->err);

    if (type)
        type->kind = kind;
    return type;
}

static const struct yardl_type *check_size(const struct compiler *c, const struct yardl_type *type)
{
    return type->bytes > max_size || type->varints > max_size
               ? refuse(c, "a type of over a gigabyte")
               : type;
}

/* NOLINTBEGIN(misc-no-recursion): types nest, and `compile` bounds the depth */
static const struct yardl_type *compile(struct compiler *c, const json_t *json,
                                        const struct scope *scope);

/* A field is {name, type}. A case is null, {tag, type} or a bare type. */
static int compile_member(struct compiler *c, const json_t *json, const struct scope *scope,
                          enum yardl_kind kind, struct yardl_member *member)
{
    const json_t *type = json_object_get(json, "type");
    const char *name = text_of(json_object_get(json, kind == YARDL_RECORD ? "name" : "tag"));
    const size_t length = strnlen(name, 63);
    char *copy = pool_host(c->pool, (int64_t)length + 1, 1, c->err);

    if (!copy)
        return -1;
    member->name = memcpy(copy, name, length);
    if (kind == YARDL_UNION && json_is_null(json))
        return 0;
    member->type = compile(c, type ? type : json, scope);
    return member->type ? 0 : -1;
}

static const struct yardl_type *compile_members(struct compiler *c, const json_t *list,
                                                const struct scope *scope, enum yardl_kind kind)
{
    const size_t count = json_array_size(list);

    if (count == 0 || count > 127)
        return refuse(c, "a record or union with no members, or with over 127");

    struct yardl_type *type = new_type(c, kind);
    struct yardl_member *members = pool_host(c->pool, (int64_t)count, sizeof *members, c->err);
    bool fixed = true, all_varints = true;
    if (!type || !members)
        return NULL;
    type->members = members;
    type->member_count = (int)count;
    for (size_t n = 0; n < count; n++) {
        if (compile_member(c, json_array_get(list, n), scope, kind, &members[n]))
            return NULL;
        if (kind == YARDL_UNION)
            continue;
        fixed = fixed && members[n].type->bytes > 0;
        all_varints = all_varints && members[n].type->varints > 0;
        type->bytes = fixed ? type->bytes + members[n].type->bytes : 0;
        type->varints = all_varints ? type->varints + members[n].type->varints : 0;
    }
    return check_size(c, type);
}

/* Either all of an array's dimensions have a length, or none has. */
static bool fix_size(struct yardl_type *type, const json_t *dimension)
{
    const json_t *length = json_object_get(dimension, "length");
    const int64_t size = json_integer_value(length);

    if (!length)
        return type->length == 0;
    if (size < 1 || size > max_size || type->length > max_size)
        return false;
    type->length = max_int64(type->length, 1) * size;
    type->columns = type->rank == 2 ? size : 0;
    return true;
}

static const struct yardl_type *compile_list(struct compiler *c, const json_t *json,
                                             const struct scope *scope, bool is_array)
{
    const json_t *dimensions = json_object_get(json, "dimensions");
    const int64_t rank = json_is_array(dimensions) ? (int64_t)json_array_size(dimensions)
                                                   : json_integer_value(dimensions);
    struct yardl_type *type = new_type(c, YARDL_LIST);

    if (!type)
        return NULL;
    if (dimensions && (rank < 1 || rank > MAX_RANK))
        return refuse(c, "an array of an impossible rank");
    type->rank = !is_array ? 1 : dimensions ? (int)rank : -1;

    bool sound = is_array || fix_size(type, json);
    for (size_t n = 0; n < json_array_size(dimensions); n++)
        sound = sound && fix_size(type, json_array_get(dimensions, n));
    if (!sound || type->length > max_size)
        return refuse(c, "a list of an impossible length");
    type->item = compile(c, json_object_get(json, "items"), scope);
    if (!type->item)
        return NULL;
    type->bytes = type->length * type->item->bytes;
    type->varints = type->length * type->item->varints;
    return check_size(c, type);
}

/* It is stored as a vector of keys, each followed by its value. */
static const struct yardl_type *compile_map(struct compiler *c, const json_t *json,
                                            const struct scope *scope)
{
    struct yardl_type *list = new_type(c, YARDL_LIST), *entry = new_type(c, YARDL_RECORD);
    struct yardl_member *members = pool_host(c->pool, 2, sizeof *members, c->err);

    if (!list || !entry || !members)
        return NULL;
    for (int n = 0; n < 2; n++) {
        members[n].name = n == 0 ? "keys" : "values";
        members[n].type = compile(c, json_object_get(json, members[n].name), scope);
        if (!members[n].type)
            return NULL;
    }
    entry->members = members;
    entry->member_count = 2;
    list->item = entry;
    list->rank = 1;
    return list;
}

static const struct yardl_type *compile_definition(struct compiler *c, const json_t *definition,
                                                   const json_t *arguments,
                                                   const struct scope *outer)
{
    struct scope scope = {.names = json_object_get(definition, "typeParameters")};
    const size_t count = json_array_size(scope.names);
    const json_t *fields = json_object_get(definition, "fields");
    const json_t *base = json_object_get(definition, "base");

    if (count != json_array_size(arguments) || count > MAX_PARAMETERS)
        return refuse(c, "a generic type with the wrong number of arguments");
    for (size_t n = 0; n < count; n++) {
        scope.types[n] = compile(c, json_array_get(arguments, n), outer);
        if (!scope.types[n])
            return NULL;
    }
    if (fields)
        return compile_members(c, fields, &scope, YARDL_RECORD);
    if (json_object_get(definition, "values"))
        return base ? compile(c, base, &scope) : &signed_type;
    return compile(c, json_object_get(definition, "type"), &scope);
}

static const struct yardl_type *compile_name(struct compiler *c, const char *name,
                                             const json_t *arguments, const struct scope *scope)
{
    const char *dot = strrchr(name, '.');

    for (size_t n = 0; n < json_array_size(scope->names); n++)
        if (strcmp(name, text_of(json_array_get(scope->names, n))) == 0)
            return scope->types[n];
    if (primitive(name))
        return primitive(name);
    for (size_t n = 0; dot && n < json_array_size(c->definitions); n++) {
        const json_t *definition = json_array_get(c->definitions, n);

        if (strcmp(dot + 1, text_of(json_object_get(definition, "name"))) == 0)
            return compile_definition(c, definition, arguments, scope);
    }
    return refuse(c, "a type that it does not define");
}

static const struct yardl_type *compile_form(struct compiler *c, const json_t *json,
                                             const struct scope *scope)
{
    if (json_is_string(json))
        return compile_name(c, json_string_value(json), NULL, scope);
    if (json_is_array(json))
        return compile_members(c, json, scope, YARDL_UNION);
    if (json_object_get(json, "vector"))
        return compile_list(c, json_object_get(json, "vector"), scope, false);
    if (json_object_get(json, "array"))
        return compile_list(c, json_object_get(json, "array"), scope, true);
    if (json_object_get(json, "map"))
        return compile_map(c, json_object_get(json, "map"), scope);
    if (!json_object_get(json, "stream"))
        return compile_name(c, text_of(json_object_get(json, "name")),
                            json_object_get(json, "typeArguments"), scope);

    struct yardl_type *stream = new_type(c, YARDL_STREAM);
    if (stream)
        stream->item = compile(c, json_object_get(json_object_get(json, "stream"), "items"), scope);
    return stream && stream->item ? stream : NULL;
}

static const struct yardl_type *compile(struct compiler *c, const json_t *json,
                                        const struct scope *scope)
{
    if (++c->types > MAX_TYPES || c->depth == MAX_DEPTH)
        return refuse(c, "types that nest without end");
    c->depth++;

    const struct yardl_type *type = compile_form(c, json, scope);
    c->depth--;
    return type;
}
/* NOLINTEND(misc-no-recursion) */

int yardl_open(const struct mapped_file *file, struct pool *pool, struct yardl_value *steps,
               struct error *err)
{
    const int64_t head_bytes = (int64_t)strlen(YARDL_MAGIC) + 4;
    const uint8_t *end = file->bytes + file->size;
    int32_t version = 0;

    if (file->size <= head_bytes)
        return error_input(err, "it is cut short before its schema");
    memcpy(&version, file->bytes + head_bytes - 4, 4);
    if (version != 1)
        return error_input(err, "it is in version %d of yardl's encoding; only 1 is read", version);

    const uint8_t *at = file->bytes + head_bytes;
    const uint64_t bytes = yardl_long_varint(&at, end);
    if (bytes > YARDL_MAX_SCHEMA_BYTES)
        return error_input(err, "its schema is damaged, or longer than the limit of %d bytes",
                           YARDL_MAX_SCHEMA_BYTES);
    if (!at || (int64_t)bytes > end - at)
        return error_input(err, "it is cut short within its schema");

    json_error_t cause;
    json_t *schema = json_loadb((const char *)at, bytes, 0, &cause);
    if (!schema)
        return error_input(err, "its schema is damaged: the JSON has a fault at byte %d",
                           cause.position);

    struct compiler c = {json_object_get(schema, "types"), 0, 0, pool, err};
    const json_t *sequence = json_object_get(json_object_get(schema, "protocol"), "sequence");
    *steps = (struct yardl_value){compile_members(&c, sequence, &(struct scope){0}, YARDL_RECORD),
                                  at + bytes, end};
    json_decref(schema);
    return steps->type ? 0 : -1;
}
