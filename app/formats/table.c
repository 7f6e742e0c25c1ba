#include "app/formats/table.h"

#include "app/files/csv.h"
#include "app/files/path.h"
#include "app/files/text.h"
#include "app/formats/numpy/npy.h"

#include <ctype.h>
#include <stdlib.h>

#define BLANKS " \t\""

struct text_table {
    int columns;
    int64_t count;
    bool long_row; /* of a list: it must be the only row */
    double *values;
};

/* What one line holds. Blanks separate words, within a cell too. */
struct words {
    int64_t count, numbers;
    char initials[5]; /* of the first words, with '0' for a number; a unit in brackets is skipped */
    const char *bad;  /* the first word that is no finite number; "" for an empty cell */
};

/* Digits on both sides of a comma are a decimal comma if something else separates the columns. */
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

/* A spreadsheet's "#N/A" or "#DIV/0!" is a bad cell, not a comment. */
static void cut_comment(char *line)
{
    char *mark = line + strcspn(line, "#");
    const size_t length = strspn(mark, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ0/!?");

    if (strcspn(mark, "/!?") >= length || !strchr(",;\t", mark[length]))
        *mark = '\0';
}

static void read_word(const char *word, struct words *words, double *values)
{
    char *end = NULL;
    const double value = strtod(word, &end);

    if (!strchr("([", *word))
        text_append(words->initials, sizeof words->initials, "%c",
                    *end ? tolower((unsigned char)*word) : '0');
    if (!words->bad && (*end || !isfinite(value)))
        words->bad = word;
    words->numbers += !*end;
    values[words->count++] = value;
}

/* `cells` has room for a copy of the line. A table may mix commas, semicolons and blanks, and
 * quote a number or a whole line, so quotes protect nothing here. */
static int read_words(char *line, char *cells, struct words *words, double *values,
                      struct error *err)
{
    struct csv_row row;

    for (char *c = line; (c = strpbrk(c, ";\""));)
        *c = *c == ';' ? ',' : ' ';
    if (csv_read_row(&(struct csv){line, cells, ',', 0}, &row, err))
        return -1;
    for (char *cell = row.first, *next, *word; row.count-- > 0; cell = next) {
        next = csv_next_cell(cell);
        if (!*cell && !words->bad)
            words->bad = "";
        while ((word = strtok_r(cell, BLANKS, &cell)))
            read_word(word, words, values);
    }
    return 0;
}

/* A title begins with a word. If most of its cells are numbers, it is a damaged row instead. */
static bool is_title(const struct words *words, int columns)
{
    return !strchr("0123456789+-.#", *words->initials) && words->numbers <= max_int(1, columns / 2);
}

/* pandas numbers the columns that have no names. Fewer than three such numbers may well be data. */
static bool numbers_columns(const struct words *words, const double *values, int columns)
{
    if (columns < 3 || words->bad || words->count != columns)
        return false;
    for (int n = 0; n < columns; n++)
        if (values[n] != n)
            return false;
    return true;
}

static int check_title(const char *initials, struct error *err)
{
    const bool axes = strlen(initials) == 3 && strspn(initials, "xyz") == 3;

    if (axes && strcmp(initials, "xyz") != 0 && initials[0] != initials[1])
        return error_input(err, "the columns must be in the order x, y, z");
    return 0;
}

static int parse_line(char *line, char *cells, struct text_table *table, struct error *err)
{
    struct words words = {0};

    cut_comment(line);
    const bool has_comma = strchr(line, ','), decimal_comma = has_comma && has_decimal_comma(line);
    if (read_words(line, cells, &words, table->values + table->count, err))
        return -1;
    if (words.count == 0)
        return 0;
    if (table->count == 0 && is_title(&words, table->columns))
        return check_title(words.initials, err);
    if (table->count == 0 && numbers_columns(&words, table->values, table->columns))
        return 0;
    if (words.bad)
        return error_input(
            err, *words.bad ? "\"%.40s\" is not a finite number" : "a cell is empty%s", words.bad);
    if (table->columns == 0)
        table->columns = (int)words.count;
    if (decimal_comma || (has_comma && words.count == 2L * table->columns))
        return error_input(err,
                           "this looks like a decimal comma, or too many columns; write numbers "
                           "with a decimal point, %d to a line",
                           table->columns);

    const bool list_on_one_line = table->columns == 1 && table->count == 0;
    if (table->long_row)
        return error_input(err, "give one number a line, or all on a single line");
    if (words.count != table->columns && !list_on_one_line)
        return error_input(err, "there are %lld numbers, where %d are needed",
                           (long long)words.count, table->columns);
    table->long_row = words.count != table->columns;
    table->count += words.count;
    return 0;
}

static int read_text(const char *path, int columns, struct pool *pool, struct table *table,
                     struct error *err)
{
    struct pool scratch = {0};
    struct text_table parsed = {.columns = columns};
    char *text = text_read(path, TABLE_MAX_BYTES, &scratch, err), *line = NULL;
    char *cells = text ? pool_host(&scratch, (int64_t)strlen(text) + 1, 1, err) : NULL;

    /* A number and what follows it take at least two bytes. */
    if (cells)
        parsed.values = pool_host(pool, (int64_t)strlen(text) / 2 + 1, sizeof(double), err);
    int rc = parsed.values ? 0 : -1;
    for (int number = 1; !rc && (line = text_next_line(&text)); number++)
        if (parse_line(line, cells, &parsed, err))
            rc = error_context(err, "%s, line %d", path, number);
    pool_release(&scratch);
    *table =
        (struct table){parsed.count / max_int(parsed.columns, 1), parsed.columns, parsed.values};
    return rc;
}

static int convert_array(const char *path, const struct npy_array *array, int columns,
                         struct pool *pool, struct table *table, struct error *err)
{
    if (columns == 0)
        columns = (int)min_int64(max_int64(array->columns, 1), INT16_MAX);
    if (array->columns != columns && !(columns == 1 && array->rows == 1))
        return error_input(err, "%s holds %lld x %lld numbers, where rows of %d are needed", path,
                           (long long)array->rows, (long long)array->columns, columns);
    const int64_t count = array->rows * array->columns;
    if (count > TABLE_MAX_BYTES / 2)
        return error_input(err, "%s holds %lld numbers; the limit is %d", path, (long long)count,
                           TABLE_MAX_BYTES / 2);
    table->rows = count / columns;
    table->columns = columns;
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

int table_read(const char *path, int columns, struct pool *pool, struct table *table,
               struct error *err)
{
    struct npy_array array = {0};

    *table = (struct table){0};
    const bool failed =
        path_ends_with(path, ".npy")
            ? npy_map(path, &array, err) || convert_array(path, &array, columns, pool, table, err)
            : read_text(path, columns, pool, table, err);
    file_unmap(&array.file);
    if (failed)
        return -1;
    return table->rows > 0 ? 0 : error_input(err, "%s holds no numbers", path);
}
