#include "app/formats/interfile/interfile.h"

#include "app/files/path.h"
#include "app/files/text.h"
#include "app/formats/siemens/container.h"

#include <ctype.h>
#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OFFSET ((int64_t)1 << 52)

struct interfile_entry {
    const char *key, *value;
    int line;
};

void interfile_set_error(struct interfile *header, const char *format, ...)
{
    char cause[sizeof header->err->message];
    va_list args;

    if (header->failed)
        return;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    error_input(header->err, "%s: %s", header->path, cause);
    header->failed = true;
}

static const char *skip_filler(const char *text)
{
    while (isspace((unsigned char)*text) || *text == '_' || *text == '!' || *text == '%')
        text++;
    return text;
}

static bool matches_first_choice(const char *text, const char *pattern)
{
    for (;; text++, pattern++) {
        text = skip_filler(text);
        pattern = skip_filler(pattern);
        if (*pattern == '*')
            return true;
        if (*pattern == '\0' || *pattern == '|')
            return *text == '\0';
        if (tolower((unsigned char)*text) != tolower((unsigned char)*pattern))
            return false;
    }
}

bool interfile_matches(const char *text, const char *pattern)
{
    while (!matches_first_choice(text, pattern)) {
        pattern = strchr(pattern, '|');
        if (!pattern)
            return false;
        pattern++;
    }
    return true;
}

/* Like text_next_line, but joins a line that ends in a backslash to the next. */
static char *next_statement(char **cursor, int *line_number)
{
    char *statement = text_next_line(cursor);
    size_t length = statement ? strlen(statement) : 0;

    ++*line_number;
    while (length > 0 && statement[length - 1] == '\\') {
        const char *next = text_next_line(cursor);

        if (!next)
            break;
        const size_t added = strlen(next);
        memmove(statement + length - 1, next, added + 1);
        length += added - 1;
        ++*line_number;
    }
    return statement;
}

static void split_entries(char *text, struct interfile *header)
{
    int line_number = 0;

    for (char *line; (line = next_statement(&text, &line_number));) {
        char *sign = strstr(line, ":=");

        if (line[0] == ';' || !sign)
            continue;
        char *comment = strstr(sign, " ;");
        if (comment)
            *comment = '\0';
        *sign = '\0';
        header->entries[header->count++] =
            (struct interfile_entry){text_trim(line), text_trim(sign + 2), line_number};
    }
}

const struct interfile *interfile_parse(const char *path, const struct mapped_file *bytes,
                                        struct pool *pool, struct error *err)
{
    char *text = text_decode(path, bytes, INTERFILE_MAX_BYTES, pool, err);
    int64_t most_entries = 0;

    if (!text)
        return NULL;
    for (const char *sign = text; (sign = strchr(sign, '=')); sign++)
        most_entries++;
    struct interfile *header = pool_host(pool, 1, sizeof *header, err);
    struct interfile_entry *entries = pool_host(pool, most_entries, sizeof *entries, err);
    if (!header || !entries)
        return NULL;
    *header = (struct interfile){.path = path, .entries = entries};
    split_entries(text, header);
    if (header->count > 0 && interfile_matches(entries[0].key, "interfile"))
        return header;
    error_input(err, "%s: an Interfile header must begin with \"!INTERFILE :=\"", path);
    return NULL;
}

struct interfile interfile_of(const struct dataset *dataset, struct error *err)
{
    struct interfile header = *(const struct interfile *)dataset->parsed;

    header.err = err;
    return header;
}

static const struct interfile_entry *find(const struct interfile *header, const char *key)
{
    for (int n = header->count - 1; n >= 0; n--)
        if (header->entries[n].value[0] && interfile_matches(header->entries[n].key, key))
            return &header->entries[n];
    return NULL;
}

const char *interfile_text(const struct interfile *header, const char *key)
{
    const struct interfile_entry *entry = find(header, key);

    return entry ? entry->value : "";
}

const char *interfile_key(const struct interfile *header, const char *key)
{
    const struct interfile_entry *entry = find(header, key);

    return entry ? entry->key : "";
}

bool interfile_has(const struct interfile *header, const char *key)
{
    return find(header, key);
}

bool interfile_is(const struct interfile *header, const char *key, const char *pattern)
{
    return interfile_matches(interfile_text(header, key), pattern);
}

static void refuse_value(struct interfile *header, const char *key, const char *expected)
{
    const struct interfile_entry *entry = find(header, key);

    if (entry)
        interfile_set_error(header, "line %d: \"%.80s\" is \"%.80s\"; expected %s", entry->line,
                            entry->key, entry->value, expected);
    else
        interfile_set_error(header, "the key \"%.*s\" is missing", (int)strcspn(key, "|"), key);
}

double interfile_number(struct interfile *header, const char *key, double fallback)
{
    const char *text = interfile_text(header, key);
    char *end = NULL;

    if (!*text)
        return fallback;
    /* A list of one number is that number. */
    const char *start = text + strspn(text, "{ \t");
    const double value = strtod(start, &end);
    const char rest = end[strspn(end, "} \t")];
    if (end != start && (rest == '\0' || rest == ';') && isfinite(value))
        return value;
    refuse_value(header, key,
                 *end == ',' && start == text ? "a number with a decimal point, not a decimal comma"
                                              : "a number");
    return fallback;
}

int64_t interfile_integer(struct interfile *header, const char *key, int64_t low, int64_t high,
                          int64_t fallback)
{
    const double value = interfile_number(header, key, (double)fallback);
    char expected[80];

    if (value >= (double)low && value <= (double)high && value == floor(value))
        return (int64_t)value;
    snprintf(expected, sizeof expected, "a whole number from %lld to %lld", (long long)low,
             (long long)high);
    refuse_value(header, key, expected);
    return low;
}

int interfile_size(struct interfile *header, const char *key)
{
    return (int)interfile_integer(header, key, 1, INT_MAX, 0);
}

/* Fills whichever array is not NULL. */
static void read_list(struct interfile *header, const char *key, int count, int *integers,
                      double *numbers)
{
    const char *text = interfile_text(header, key);
    char expected[80];
    int found = 0;

    text += *text == '{';
    for (char *end = NULL; found < count; text = end + strspn(end, ", \t")) {
        const double value = integers ? (double)strtol(text, &end, 10) : strtod(text, &end);

        if (end == text || !(fabs(value) <= (integers ? INT_MAX : DBL_MAX)))
            break;
        if (integers)
            integers[found++] = (int)value;
        else
            numbers[found++] = value;
    }
    if (found == count && (*text == '\0' || *text == '}'))
        return;
    snprintf(expected, sizeof expected, "a list of %d %snumbers", count, integers ? "whole " : "");
    refuse_value(header, key, expected);
}

void interfile_integers(struct interfile *header, const char *key, int count, int *values)
{
    memset(values, 0, (size_t)count * sizeof *values);
    read_list(header, key, count, values, NULL);
}

void interfile_numbers(struct interfile *header, const char *key, int count, double *values)
{
    memset(values, 0, (size_t)count * sizeof *values);
    read_list(header, key, count, NULL, values);
}

static void read_data_path(struct interfile *header, char path[PATH_MAX])
{
    static const char key[] = "name of data file|name of data file [1]";

    path[0] = '\0';
    if (header->wrapped_data)
        memcpy(path, header->wrapped_data->path, PATH_MAX);
    else if (!interfile_has(header, key))
        refuse_value(header, key, "");
    else if (!header->failed)
        header->failed = path_beside(header->path, interfile_text(header, key), path, header->err);
}

int interfile_open(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                   struct error *err)
{
    char data_path[PATH_MAX];

    dataset->parsed = probe->interfile;
    struct interfile header = interfile_of(dataset, err);
    read_data_path(&header, data_path);
    if (header.wrapped_data && strcmp(data_path, dataset->path) == 0)
        return 0;
    return header.failed ? -1 : dataset_add_file(dataset, data_path, pool, err);
}

int interfile_map_data(struct interfile *header, char path[PATH_MAX], struct mapped_file *file)
{
    read_data_path(header, path);
    if (header->failed)
        return -1;
    if (file_map(path, file, header->err))
        return error_context(header->err,
                             header->wrapped_data ? "%s: its data" : "%s: name of data file",
                             header->path);
    return siemens_container_strip(header, path, file);
}

static struct number_format read_format(struct interfile *header)
{
    static const char kind_key[] = "number format", bytes_key[] = "number of bytes per pixel",
                      order_key[] = "imagedata byte order";
    struct number_format format = {.kind = NUMBER_FLOAT};

    if (interfile_is(header, kind_key, "signed integer"))
        format.kind = NUMBER_SIGNED;
    else if (interfile_is(header, kind_key, "unsigned integer"))
        format.kind = NUMBER_UNSIGNED;
    else if (!interfile_is(header, kind_key, "float|short float|long float"))
        refuse_value(header, kind_key, "float, signed integer or unsigned integer");

    format.bytes = interfile_size(header, bytes_key);
    if (!number_format_is_known(&format))
        refuse_value(header, bytes_key, "4 or 8, or for integers also 1 or 2");

    /* The standard's default is big-endian, but a header without the key rarely means that. */
    format.big_endian = interfile_is(header, order_key, "bigendian|big-endian");
    if (format.bytes > 1 && !format.big_endian &&
        !interfile_is(header, order_key, "littleendian|little-endian"))
        refuse_value(header, order_key, "LITTLEENDIAN or BIGENDIAN");
    return format;
}

int64_t interfile_data_offset(struct interfile *header, int part, int64_t previous_end)
{
    char key[64];

    snprintf(key, sizeof key, "data offset in bytes [%d]%s", part,
             part == 1 ? "|data offset in bytes" : "");
    return interfile_integer(header, key, 0, MAX_OFFSET, previous_end);
}

/* Some writers give the scale as "quantification units", and others a word such as Bq/ml. */
static double read_units(const struct interfile *header)
{
    const char *text = interfile_text(header, "quantification units");
    char *end = NULL;
    const double units = strtod(text, &end);

    return end > text && !*end && isfinite(units) && units != 0 ? units : 1;
}

static void read_scales(struct interfile *header, int part, int count, double *scales)
{
    const double units = read_units(header);
    char key[64];

    snprintf(key, sizeof key, "image scaling factor [%d]|image scaling factor", part);

    const char *text = interfile_text(header, key);
    const bool is_list = *text == '{' && strchr(text, ',');
    const double single = is_list ? 0 : interfile_number(header, key, 1);
    if (is_list)
        interfile_numbers(header, key, count, scales);
    for (int n = 0; n < count; n++) {
        const double scale = is_list ? scales[n] : single;

        if (units != 1 && scale != 1 && scale != units)
            interfile_set_error(header,
                                "\"quantification units\" is %g, but \"image scaling factor\" is "
                                "%g; remove the wrong one",
                                units, scale);
        scales[n] = units != 1 ? units : scale;
    }
}

void interfile_planes(struct interfile *header, int part, int64_t previous_end, int count,
                      double *scales, struct interfile_data *data)
{
    read_data_path(header, data->path);
    data->format = read_format(header);
    data->format.scale = 1;
    data->offset = interfile_data_offset(header, part, previous_end);
    read_scales(header, part, count, scales);
}

void interfile_data(struct interfile *header, int part, int64_t previous_end,
                    struct interfile_data *data)
{
    const char *text = interfile_text(header, "image scaling factor*");
    double scales[SINOGRAM_MAX_SEGMENTS];
    int count = 1;

    for (; count < COUNT_OF(scales) && (text = strchr(text, ',')); text++)
        count++;
    interfile_planes(header, part, previous_end, count, scales, data);
    data->format.scale = scales[0];
    for (int n = 1; n < count; n++)
        if (scales[n] != scales[0])
            interfile_set_error(header, "all of a sinogram must have one \"image scaling factor\", "
                                        "as in STIR");
}
