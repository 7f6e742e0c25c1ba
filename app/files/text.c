#include "app/files/text.h"

#include "app/files/file.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const struct mapped_file *file, const char *mark)
{
    return file->size >= (int64_t)strlen(mark) && memcmp(file->bytes, mark, strlen(mark)) == 0;
}

static int check_text(const char *path, const struct mapped_file *file, int64_t max_bytes,
                      struct error *err)
{
    if (starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff"))
        return error_input(err, "%s is saved as UTF-16; save it as UTF-8", path);
    if (file->size > max_bytes)
        return error_input(err, "%s holds %.1f MB; a text file of this kind may have %lld MiB",
                           path, file->size / 1e6, (long long)(max_bytes >> 20));

    /* Text that was cut out of a DICOM file is padded with zeros. */
    int64_t length = file->size;
    while (length > 0 && file->bytes[length - 1] == 0)
        length--;
    if (memchr(file->bytes, 0, (size_t)length))
        return error_input(err, "%s holds binary data or UTF-16, where UTF-8 text was expected",
                           path);
    return 0;
}

char *text_decode(const char *path, const struct mapped_file *file, int64_t max_bytes,
                  struct pool *pool, struct error *err)
{
    if (check_text(path, file, max_bytes, err))
        return NULL;

    const uint8_t *in = file->bytes, *end = in + file->size;
    char *text = pool_host(pool, file->size + 2, 1, err), *out = text;
    if (!text)
        return NULL;
    for (in += starts_with(file, "\xef\xbb\xbf") ? 3 : 0; in < end && *in; in++)
        if (*in != '\r' || in + 1 == end || in[1] != '\n')
            *out++ = (char)(*in == '\r' ? '\n' : *in);
    if (out == text || out[-1] != '\n')
        *out = '\n';
    return text;
}

char *text_read(const char *path, int64_t max_bytes, struct pool *pool, struct error *err)
{
    struct mapped_file file;
    char *text = file_map(path, &file, err) ? NULL : text_decode(path, &file, max_bytes, pool, err);

    file_unmap(&file);
    return text;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

char *text_next_line(char **cursor)
{
    return *cursor && **cursor ? text_trim(strsep(cursor, "\n")) : NULL;
}

void text_copy_printable(char *copy, size_t size, const char *text)
{
    size_t length = 0;

    for (; text[length] && length + 1 < size; length++)
        copy[length] = (char)(text[length] >= ' ' && text[length] <= '~' ? text[length] : '?');
    copy[length] = '\0';
}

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
    char *copy = text_format(pool, err, "%.*s", (int)length, text);

    return copy ? text_trim(copy) : NULL;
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

int text_nearest(const char *typed, const char *const *words)
{
    int nearest = !*words[0];

    for (int n = nearest; words[n]; n++)
        if (text_distance(typed, words[n]) < text_distance(typed, words[nearest]))
            nearest = n;
    return nearest;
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
