/* Parses with libconfig. A first pass rewrites or refuses what libconfig would silently misread:
 * whole numbers (they wrap at 32 bits, or count as octal), an unclosed comment or quote (it drops
 * the rest of the file) and @include (its paths start from the working directory). */
#include "app/config/value.h"
#include "app/files/text.h"

#include <ctype.h>
#include <libconfig.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

struct pass {
    const char *at;
    char *out;
    struct origin origin; /* with the line reached */
    char open[VALUE_MAX_DEPTH + 1];
    int keys[VALUE_MAX_DEPTH + 1]; /* so far, in each open group */
    int depth;
    char *last; /* in the output: the last character that is no blank and no comment */
    struct error *err;
};

static void copy(struct pass *p, size_t length)
{
    for (; length > 0; length--) {
        p->origin.line += *p->at == '\n';
        *p->out++ = *p->at++;
    }
}

static bool in_list(const struct pass *p)
{
    return p->depth > 0 && p->open[p->depth] != '{';
}

static int pass_block_comment(struct pass *p)
{
    const char *end = strstr(p->at + 2, "*/");

    if (!end)
        return error_input(p->err, "this comment is never closed with */");
    copy(p, (size_t)(end + 2 - p->at));
    return 0;
}

static int pass_string(struct pass *p)
{
    const char last = p->last ? *p->last : ';';
    size_t length = 1;

    for (; p->at[length] != '"'; length++) {
        if (p->at[length] == '\n' || !p->at[length])
            return error_input(p->err, "a double quote is not closed on this line");
        length += p->at[length] == '\\' && (p->at[length + 1] == '"' || p->at[length + 1] == '\\');
    }
    /* libconfig joins neighbouring strings, and leaks one that it does not expect. */
    if (in_list(p) && !strchr("([,", last))
        return error_input(p->err, "a comma is missing before %.*s", (int)length + 1, p->at);
    if (!in_list(p) && !strchr("=:\"", last))
        return error_input(p->err, "%.*s needs a key without quotes and \"=\" before it",
                           (int)length + 1, p->at);
    copy(p, length + 1);
    return 0;
}

/* Makes every number a float, which also lets [2, 2, 2.78] pass as an array of one type. */
static int pass_number(struct pass *p)
{
    char *end = NULL;

    strtod(p->at, &end);
    if (end == p->at)
        return error_input(p->err, "a point is out of place; a key in a group is written "
                                   "recon = { iterations = 4; }; and text needs double quotes");
    const size_t length = (size_t)(end - p->at);
    if (memchr(p->at, 'x', length) || memchr(p->at, 'X', length))
        return error_input(p->err, "write %.*s in decimal, and a list as (1, 2, 3)", (int)length,
                           p->at);
    const bool whole = strspn(p->at, DIGITS) == length;
    copy(p, length);
    if (whole) {
        *p->out++ = '.';
        p->at += strspn(p->at, "L");
    }
    return 0;
}

/* Whether a list such as (0,1, 0,3) sets its numbers in pairs, as decimal commas would. */
static bool has_decimal_commas(const char *list)
{
    const size_t length = strspn(list, DIGITS ",- \t\n");
    int pairs = 0, spaced = 0, run = 0;
    bool zero_first = false;

    if (list[length] != ')' && list[length] != ']')
        return false;
    for (size_t i = 1; i < length; i++) {
        if (list[i] != ',')
            continue;
        if (text_is_decimal_comma(list + i))
            return true;
        run = isdigit((unsigned char)list[i + 1]) ? run + 1 : 0;
        if (run > 1)
            return false;
        pairs += run;
        spaced += isspace((unsigned char)list[i + 1]) != 0;
        zero_first |= run && list[i - 1] == '0' && (i == 1 || !isdigit((unsigned char)list[i - 2]));
    }
    return spaced > 0 && (pairs > 1 || zero_first);
}

static int pass_symbol(struct pass *p)
{
    const char c = *p->at;

    if (c == '@')
        return error_input(p->err, "@include is not supported; write extends = \"FILE\"; which "
                                   "merges that file key by key");
    /* libconfig compares each key with all before it: 40,000 of them take over 10 s. */
    if (strchr("=:", c) && ++p->keys[p->depth] > VALUE_MAX_KEYS)
        return error_input(p->err, "a group has more than %d keys; is this a config?",
                           VALUE_MAX_KEYS);
    if (strchr("([{", c)) {
        if (p->depth == VALUE_MAX_DEPTH)
            return error_input(p->err, "brackets are nested more than %d deep", VALUE_MAX_DEPTH);
        if (c != '{' && has_decimal_commas(p->at + 1))
            return error_input(p->err, "this list seems to have decimal commas; write decimal "
                                       "points, and a blank after every comma between numbers");
        p->open[++p->depth] = c;
        p->keys[p->depth] = 0;
    } else if (strchr(")]}", c) && p->depth > 0) {
        if (in_list(p) && p->last && *p->last == ',')
            *p->last = ' '; /* libconfig 1.5 refuses a trailing comma */
        p->depth--;
    }
    copy(p, 1);
    return 0;
}

static int pass_token(struct pass *p)
{
    const unsigned char c = (unsigned char)*p->at;

    if (c == '"')
        return pass_string(p);
    if (isdigit(c) || c == '.')
        return pass_number(p);
    if (!isalpha(c))
        return pass_symbol(p);
    while (isalnum((unsigned char)*p->at) || *p->at == '_' || *p->at == '-')
        copy(p, 1);
    return 0;
}

static int pass_text(struct pass *p)
{
    while (*p->at) {
        if (isspace((unsigned char)*p->at)) {
            copy(p, 1);
        } else if (text_starts_with(p->at, "\u00A0")) { /* a blank pasted from a web page */
            p->at += 2;
            *p->out++ = ' ';
        } else if (*p->at == '#' || text_starts_with(p->at, "//")) {
            p->at += strcspn(p->at, "\n");
        } else if (text_starts_with(p->at, "/*")) {
            if (pass_block_comment(p))
                return -1;
        } else {
            if (pass_token(p))
                return -1;
            p->last = p->out - 1;
        }
    }
    if (p->depth == 0)
        return 0;
    p->origin.line = 0;
    return error_input(p->err, "a \"%c\" is never closed", p->open[p->depth]);
}

static const char *hint_for(const char *problem, const char *line)
{
    if (strstr(problem, "mismatched element type"))
        return "; [ ] holds values of one type, so write the list in ( )";
    if (strstr(problem, "duplicate"))
        return "; give each key and each group once in a file";
    if (strstr(line, "\u201C") || strstr(line, "\u201D") || strchr(line, '\''))
        return "; text needs plain double quotes (\")";
    if (strstr(line, ":="))
        return "; this looks like Interfile, not like a config";
    for (const char *c = line; *c; c++) {
        const char *next = c + 1 + strspn(c + 1, " \t");
        const size_t digits = strspn(next, DIGITS);

        if (*c == '=' && digits > 0 && next[digits] == ',')
            return "; write a decimal point, not a decimal comma, and a list in ( )";
        if (*c == '=' && isalpha((unsigned char)*next) && strncasecmp(next, "true", 4) != 0 &&
            strncasecmp(next, "false", 5) != 0)
            return "; text needs double quotes";
    }
    for (const char *c = line; *c && !strchr("\"#", *c); c++)
        if ((unsigned char)*c > 127)
            return "; it has a special character, such as a word processor's dash or an invisible "
                   "blank, so type the line anew";
    return "";
}

static int syntax_error(const config_t *config, const char *text, struct origin origin,
                        struct error *err)
{
    char line[200];

    origin.line = config_error_line(config);
    for (int n = 1; n < origin.line && strchr(text, '\n'); n++)
        text = strchr(text, '\n') + 1;
    text += strspn(text, " \t");
    snprintf(line, sizeof line, "%.*s", (int)strcspn(text, "\n"), text);
    return origin_error(&origin, NULL, err, "%s in `%s`%s", config_error_text(config), line,
                        hint_for(config_error_text(config), line));
}

static int convert(const config_setting_t *setting, const struct origin *origin, struct pool *pool,
                   struct value *out, struct error *err)
{
    *out = (struct value){.origin = *origin};
    out->origin.line = (int)config_setting_source_line(setting);
    if (config_setting_name(setting))
        out->name = text_format(pool, err, "%s", config_setting_name(setting));

    if (config_setting_is_aggregate(setting)) {
        const int count = config_setting_length(setting);
        struct value *items = pool_host(pool, count, sizeof *items, err);

        for (int n = 0; items && n < count; n++)
            convert(config_setting_get_elem(setting, (unsigned)n), origin, pool, &items[n], err);
        out->kind = config_setting_is_group(setting) ? VALUE_GROUP : VALUE_LIST;
        out->items = items;
        out->count = count;
    } else if (config_setting_type(setting) == CONFIG_TYPE_STRING) {
        out->kind = VALUE_STRING;
        out->text = text_format(pool, err, "%s", config_setting_get_string(setting));
    } else if (config_setting_type(setting) == CONFIG_TYPE_BOOL) {
        out->kind = VALUE_BOOLEAN;
        out->number = config_setting_get_bool(setting);
    } else {
        out->kind = VALUE_NUMBER;
        out->number = config_setting_get_float(setting);
    }
    return pool->failed ? -1 : 0;
}

int value_parse_config(const char *text, const struct origin *origin, struct pool *pool,
                       struct value *root, struct error *err)
{
    char *safe = pool_host(pool, 2 * (int64_t)strlen(text) + 1, 1, err);
    struct pass pass = {.at = text, .out = safe, .origin = *origin, .err = err};
    config_t config;

    if (!safe)
        return -1;
    if (strncasecmp(text, "!INTERFILE", strlen("!INTERFILE")) == 0)
        return origin_error(
            origin, NULL, err,
            "this is an Interfile header, not a config; name it in one, as data.prompts or as the "
            "scanner. petrecon init prints one to start from");
    pass.origin.line = 1;
    if (pass_text(&pass))
        return origin_context(&pass.origin, NULL, err);

    config_init(&config);
    const int status = config_read_string(&config, safe)
                           ? convert(config_root_setting(&config), origin, pool, root, err)
                           : syntax_error(&config, text, *origin, err);
    config_destroy(&config);
    return status;
}
