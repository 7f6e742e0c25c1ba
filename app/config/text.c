#include "app/config/text.h"

#include "app/files/text.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *text_format(struct pool *pool, struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);

    char *text = pool_host(pool, (int64_t)size, 1, err);
    if (!text)
        return NULL;
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

char *text_trimmed(const char *text, size_t length, struct pool *pool, struct error *err)
{
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return text_format(pool, err, "%.*s", (int)length, text);
}

void text_append(char *buffer, size_t size, const char *format, ...)
{
    const size_t used = strlen(buffer);
    va_list args;

    va_start(args, format);
    vsnprintf(buffer + used, size - used, format, args);
    va_end(args);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_is_decimal_comma(const char *text)
{
    return text_starts_with(text, ",0") && isdigit((unsigned char)text[2]);
}

char *text_read_lines(const char *path, int64_t max_bytes, struct pool *pool, struct error *err)
{
    char *text = text_read(path, max_bytes, pool, err), *out = text;

    if (!text)
        return NULL;
    for (const char *in = text; *in; in++)
        if (in[0] != '\r' || in[1] != '\n')
            *out++ = *in == '\r' ? '\n' : *in;
    *out = 0;
    return text_format(pool, err, "%s\n", text);
}

struct number_text text_of_number(double number)
{
    struct number_text out;

    /* Other readers of libconfig files wrap whole numbers at 32 bits, but not "5e+09". */
    if (fabs(number) < 1e7 && number == rint(number)) {
        snprintf(out.text, sizeof out.text, "%d", (int)number);
        return out;
    }
    for (int digits = 1; digits <= 17; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, number);
        if (strtod(out.text, NULL) == number)
            break;
    }
    return out;
}

int text_distance(const char *typed, const char *valid)
{
    enum {
        LONGEST = 63
    };
    const int n = (int)strnlen(typed, LONGEST), m = (int)strnlen(valid, LONGEST);
    int cost[LONGEST + 1][LONGEST + 1];

    if (n >= 3 && n < m && typed[n - 1] != '.' && strncasecmp(typed, valid, (size_t)n) == 0)
        return 1; /* as when the unit is left out */
    if (n >= 3 && n + 2 < m && strcasestr(valid, typed))
        return 2;
    for (int i = 0; i <= n; i++) {
        for (int j = 0; j <= m; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const bool same =
                tolower((unsigned char)typed[i - 1]) == tolower((unsigned char)valid[j - 1]);
            cost[i][j] =
                min_int(cost[i - 1][j - 1] + !same, min_int(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && typed[i - 1] == valid[j - 2] && typed[i - 2] == valid[j - 1])
                cost[i][j] = min_int(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[n][m];
}

/* `path` is a folder without its last slash: empty for the root. */
static void enter_folder(char path[PATH_MAX], const char *name, int length)
{
    char real[PATH_MAX];

    if (length == 2 && text_starts_with(name, "..")) {
        if (*path)
            *strrchr(path, '/') = 0;
    } else if (length > 1 || (length == 1 && *name != '.')) {
        text_append(path, PATH_MAX, "/%.*s", length, name);
        if (realpath(path, real))
            snprintf(path, PATH_MAX, "%s", real[1] ? real : "");
    }
}

char *text_absolute_path(const char *folder, const char *name, struct pool *pool, struct error *err)
{
    const char *home = getenv("HOME");
    char joined[PATH_MAX], path[PATH_MAX] = "";

    /* A shell leaves the tilde alone in `--set data.prompts=~/scan.hs`. */
    if (home && text_starts_with(name, "~/")) {
        folder = home;
        name += 2;
    }
    if (snprintf(joined, sizeof joined, "%s/%s", *name == '/' ? "" : folder, name) >= PATH_MAX) {
        error_input(err, "the path \"%.60s...\" is too long", name);
        return NULL;
    }
    const char *rest = joined;
    for (const char *slash = strchr(rest, '/'); slash; slash = strchr(rest, '/')) {
        enter_folder(path, rest, (int)(slash - rest));
        rest = slash + 1;
    }
    if (*rest && strcmp(rest, ".") != 0 && strcmp(rest, "..") != 0)
        return text_format(pool, err, "%s/%s", path, rest);
    enter_folder(path, rest, (int)strlen(rest));
    return text_format(pool, err, "%s", *path ? path : "/");
}

char *text_path_from_here(const char *name, struct pool *pool, struct error *err)
{
    char here[PATH_MAX] = "/";

    if (*name != '/' && !getcwd(here, sizeof here)) {
        error_failure(err, "the working directory is gone: %s", strerror(errno));
        return NULL;
    }
    return text_absolute_path(here, name, pool, err);
}

int text_list_add(struct text_list *list, const char *text, struct pool *pool, struct error *err)
{
    if (!text)
        return -1;
    if (list->count == list->capacity) {
        const int capacity = 2 * list->capacity + 8;
        const char **items = pool_host(pool, capacity, sizeof *items, err);

        if (!items)
            return -1;
        for (int n = 0; n < list->count; n++)
            items[n] = list->items[n];
        *list = (struct text_list){items, list->count, capacity};
    }
    list->items[list->count++] = text;
    return 0;
}
