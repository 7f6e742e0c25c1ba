#include "app/files/table.h"

#include "app/files/path.h"
#include "app/files/text.h"
#include "app/formats/numpy/npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\""
#define SEPARATORS BLANKS ",;"

enum {
    SKETCH_CELLS = 32
};

struct text_table {
    const char *path;
    int columns;
    int line;
    int64_t count;
    bool long_row; /* of a list: it must be the only row */
    double *values;
};

/* Digits on both sides of a comma are a decimal comma if something else parts the columns. */
static bool has_decimal_comma(const char *line)
{
    bool tight_comma = false, other_separator = strchr(line, ';');

    for (const char *c = line + 1; *c; c++) {
        const char next = c[strspn(c, BLANKS)];

        tight_comma = tight_comma ||
                      (*c == ',' && isdigit((unsigned char)c[-1]) && isdigit((unsigned char)c[1]));
        other_separator = other_separator || (strchr(BLANKS, *c) && isdigit((unsigned char)c[-1]) &&
                                              next && next != ',');
    }
    return tight_comma && other_separator;
}

static int refuse_decimal_comma(const struct text_table *table, struct error *err)
{
    return error_input(err,
                       "%s, line %d: this looks like a decimal comma, or too many columns; write "
                       "numbers with a decimal point, %d to a line",
                       table->path, table->line, table->columns);
}

/* A spreadsheet's "#N/A" or "#DIV/0!" is a bad cell, not a comment. */
static void cut_comment(char *line)
{
    char *mark = line + strcspn(line, "#");
    const size_t length = strspn(mark, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ0/!?");

    if (strcspn(mark, "/!?") >= length || !strchr(",;\t", mark[length]))
        *mark = '\0';
}

/* Describes a line's first cells by a character each: '0' for a number, else the cell's initial. */
static void sketch_cells(const char *line, char sketch[SKETCH_CELLS + 1])
{
    int cells = 0;

    for (line += strspn(line, SEPARATORS); *line && cells < SKETCH_CELLS;) {
        const char *cell_end = line + strcspn(line, SEPARATORS);
        char *number_end = NULL;

        (void)strtod(line, &number_end);
        sketch[cells] = (char)(number_end == cell_end ? '0' : tolower((unsigned char)*line));
        cells += !strchr("([", *line); /* a unit belongs to the name before it */
        line = cell_end + strspn(cell_end, SEPARATORS);
    }
    sketch[cells] = '\0';
}

/* A title begins with a word. If most of its cells are numbers, it is a damaged row instead. */
static bool is_title(const char *sketch, int columns)
{
    int numbers = 0;

    for (const char *cell = sketch; *cell; cell++)
        numbers += *cell == '0';
    return !strchr("0123456789+-.#", sketch[0]) && numbers <= max_int(1, columns / 2);
}

static int check_title(const char *sketch, const struct text_table *table, struct error *err)
{
    if (strlen(sketch) == 3 && strspn(sketch, "xyz") == 3 && strcmp(sketch, "xyz") != 0 &&
        sketch[0] != sketch[1])
        return error_input(err, "%s, line %d: the columns must be in the order x, y, z",
                           table->path, table->line);
    return 0;
}

/* Returns how many numbers the line has, or -1. */
static int64_t parse_numbers(const char *line, struct text_table *table, struct error *err)
{
    int64_t found = 0;

    for (const char *text = line; text[strspn(text, SEPARATORS)]; found++) {
        char *end = NULL;

        text += strspn(text, BLANKS);
        if (*text == ',' || *text == ';')
            return error_input(err, "%s, line %d: a cell is empty", table->path, table->line);
        const double value = strtod(text, &end);
        if (end == text || !isfinite(value) || !strchr(SEPARATORS, *end))
            return error_input(err, "%s, line %d: \"%.*s\" is not a finite number", table->path,
                               table->line, (int)min_int64((int64_t)strcspn(text, SEPARATORS), 40),
                               text);
        table->values[table->count + found] = value;
        text = end + strspn(end, BLANKS);
        text += *text == ',' || *text == ';';
    }
    return found;
}

static int parse_line(char *line, struct text_table *table, struct error *err)
{
    char sketch[SKETCH_CELLS + 1];

    cut_comment(line);
    if (!line[strspn(line, SEPARATORS)])
        return 0;
    if (table->count == 0) {
        sketch_cells(line, sketch);
        if (is_title(sketch, table->columns))
            return check_title(sketch, table, err);
    }
    const int64_t found = parse_numbers(line, table, err);
    if (found < 0)
        return -1;
    if (has_decimal_comma(line) || (found == 2L * table->columns && strchr(line, ',')))
        return refuse_decimal_comma(table, err);

    const bool list_on_one_line = table->columns == 1 && table->count == 0;
    if (table->long_row)
        return error_input(err, "%s, line %d: give one number a line, or all on a single line",
                           table->path, table->line);
    if (found != table->columns && !list_on_one_line)
        return error_input(err, "%s, line %d: there are %lld numbers, where %d are needed",
                           table->path, table->line, (long long)found, table->columns);
    table->long_row = found != table->columns;
    table->count += found;
    return 0;
}

/* Returns how many numbers it stored, or -1. */
static int64_t parse_text(const char *path, int columns, char *text, double *values,
                          struct error *err)
{
    struct text_table table = {.path = path, .columns = columns, .values = values};

    for (char *line; (line = text_next_line(&text));) {
        table.line++;
        if (parse_line(line, &table, err))
            return -1;
    }
    return table.count;
}

static int read_text(const char *path, int columns, struct pool *pool, struct table *table,
                     struct error *err)
{
    struct pool scratch = {0};
    char *text = text_read(path, TABLE_MAX_BYTES, &scratch, err);
    int64_t count = -1;

    /* A number and what follows it take at least two bytes. */
    if (text)
        table->values = pool_host(pool, (int64_t)strlen(text) / 2 + 1, sizeof(double), err);
    if (table->values)
        count = parse_text(path, columns, text, table->values, err);
    pool_release(&scratch);
    table->rows = count / columns;
    return count < 0 ? -1 : 0;
}

static int convert_array(const char *path, const struct npy_array *array, int columns,
                         struct pool *pool, struct table *table, struct error *err)
{
    if (array->columns != columns && !(columns == 1 && array->rows == 1))
        return error_input(err, "%s holds %lld x %lld numbers, where rows of %d are needed", path,
                           (long long)array->rows, (long long)array->columns, columns);
    const int64_t count = array->rows * array->columns;
    if (count > TABLE_MAX_BYTES / 2)
        return error_input(err, "%s holds %lld numbers; the limit is %d", path, (long long)count,
                           TABLE_MAX_BYTES / 2);
    table->rows = count / columns;
    table->values = pool_host(pool, count, sizeof *table->values, err);
    if (!table->values)
        return -1;
    for (int64_t row = 0; row < array->rows; row++)
        numbers_to_doubles(&array->format, npy_element(array, row, 0), array->column_stride,
                           array->columns, table->values + row * array->columns);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(table->values[i]))
            return error_input(err, "%s holds NaN or infinity in row %lld (counted from 0)", path,
                               (long long)(i / columns));
    return 0;
}

static int read_array(const char *path, int columns, struct pool *pool, struct table *table,
                      struct error *err)
{
    struct npy_array array;

    const bool failed =
        npy_map(path, &array, err) || convert_array(path, &array, columns, pool, table, err);
    file_unmap(&array.file);
    return failed ? -1 : 0;
}

int table_read(const char *path, int columns, struct pool *pool, struct table *table,
               struct error *err)
{
    *table = (struct table){0};
    if (path_ends_with(path, ".npy") ? read_array(path, columns, pool, table, err)
                                     : read_text(path, columns, pool, table, err))
        return -1;
    return table->rows > 0 ? 0 : error_input(err, "%s holds no numbers", path);
}
