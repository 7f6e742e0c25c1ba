/* Lists and groups as people type them in a shell or a spreadsheet's cell. */
#include "app/config/value.h"
#include "app/files/text.h"

#include <string.h>

#define BLANKS " \t\n"

struct typed {
    const char *at;
    struct origin origin;
    struct pool *pool;
    struct error *err;
};

static int parse_value(struct typed *in, const char *ends, int depth, struct value *out);

static int parse_quoted(struct typed *in, struct value *out)
{
    const char *start = in->at + 1, *end = strchr(start, *in->at);

    if (!end)
        return error_input(in->err, "a quote is not closed");
    in->at = end + 1;
    out->kind = VALUE_STRING;
    out->text = text_format(in->pool, in->err, "%.*s", (int)(end - start), start);
    return out->text ? 0 : -1;
}

static int parse_word(struct typed *in, const char *ends, const char **word)
{
    const size_t length = strcspn(in->at, ends);

    *word = text_trimmed(in->at, length, in->pool, in->err);
    in->at += length;
    if (!*word)
        return -1;
    return **word ? 0 : error_input(in->err, "a value is missing before \"%s\"", in->at);
}

static int parse_member(struct typed *in, int depth, struct value *out)
{
    const char *name = NULL;

    if (parse_word(in, "=:;}", &name))
        return -1;
    if (*in->at != '=' && *in->at != ':')
        return error_input(in->err, "\"%s\" needs \"=\" and a value", name);
    in->at++;
    if (parse_value(in, ",;}", depth, out))
        return -1;
    out->name = name;
    return 0;
}

/* Doubles the array whenever its count is a power of two. */
static struct value *make_room(struct typed *in, struct value *items, int count)
{
    if (items && count & (count - 1))
        return items;

    struct value *larger = pool_host(in->pool, max_int(2 * count, 1), sizeof *larger, in->err);
    if (larger && items)
        memcpy(larger, items, (size_t)count * sizeof *items);
    return larger;
}

/* Reads up to and including `close`, which is 0 for a list without brackets. */
static int parse_items(struct typed *in, char close, const char *ends, int depth, struct value *out)
{
    struct value *items = NULL;

    if (depth > VALUE_MAX_DEPTH)
        return error_input(in->err, "brackets are nested more than %d deep", VALUE_MAX_DEPTH);
    out->kind = close == '}' ? VALUE_GROUP : VALUE_LIST;
    for (in->at += strspn(in->at, BLANKS); *in->at != close; out->count++) {
        if (!*in->at)
            return error_input(in->err, "\"%c\" is missing at the end", close);
        items = make_room(in, items, out->count);
        if (!items || (close == '}' ? parse_member(in, depth + 1, &items[out->count])
                                    : parse_value(in, ends, depth + 1, &items[out->count])))
            return -1;
        in->at += strspn(in->at, BLANKS);
        if (*in->at && *in->at != close && strchr(close ? ",;" : ends, *in->at))
            in->at += 1 + strspn(in->at + 1, BLANKS);
    }
    in->at += close != 0;
    out->items = items;
    return 0;
}

static int parse_value(struct typed *in, const char *ends, int depth, struct value *out)
{
    *out = (struct value){.kind = VALUE_WORD, .origin = in->origin};
    in->at += strspn(in->at, BLANKS);
    switch (*in->at) {
    case '"':
    case '\'':
        return parse_quoted(in, out);
    case '(':
    case '[':
    case '{': {
        const char open = *in->at++;
        return parse_items(in, open == '(' ? ')' : open == '[' ? ']' : '}', ",;)]", depth, out);
    }
    default:
        return parse_word(in, ends, &out->text);
    }
}

int value_unpack(const struct value *value, struct pool *pool, struct value *out, struct error *err)
{
    const struct value word = *value;
    struct typed in = {word.text, word.origin, pool, err};

    *out = word;
    if (word.kind != VALUE_WORD || !*word.text || !strchr("\"'([{", *word.text))
        return 0;
    /* Braces without a key in them begin a path, such as {label}.nii. */
    if (*word.text == '{' && word.text[1] != '}' && word.text[strcspn(word.text, "=:}")] == '}' &&
        !strchr(BLANKS, word.text[1]))
        return 0;
    if (parse_value(&in, "", 0, out))
        return error_context(err, "%s", word.text);
    if (*in.at) /* only the start was in brackets, as in "(old) scan.hs" */
        *out = word;
    out->name = word.name;
    return 0;
}

int value_as_list(const struct value *value, const char *separators, struct pool *pool,
                  struct value *out, struct error *err)
{
    struct value *single = pool_host(pool, 1, sizeof *single, err);

    if (!single || value_unpack(value, pool, single, err))
        return -1;
    *out = (struct value){.kind = VALUE_LIST, .origin = single->origin};
    if (single->kind == VALUE_LIST) {
        *out = *single;
    } else if (single->kind == VALUE_WORD) {
        struct typed in = {single->text, single->origin, pool, err};
        return parse_items(&in, 0, separators, 0, out);
    } else {
        out->items = single;
        out->count = 1;
    }
    return 0;
}
