/* A sweep's table: CSV as spreadsheets save it, with a key at the head of each column. */
#include "app/config/sweep/sweep.h"
#include "app/files/csv.h"

#include <ctype.h>

#define DIGITS "0123456789"

enum {
    MAX_CELLS = 2 * SWEEP_MAX_KEYS /* a row may have empty columns among its keys */
};

struct table_reader {
    struct csv csv;
    struct origin origin;           /* with the line on which the last row began */
    const char *heads[MAX_CELLS];   /* NULL beyond the header's last cell */
    struct value *cells[MAX_CELLS]; /* by row; NULL for a column without a key */
    bool has_decimal_commas;
    const char *grouped; /* a cell such as 3.600 */
    struct error *err;
};

static bool has_head(const struct table_reader *table, int column, const char *key)
{
    return table->cells[column] && strcmp(table->heads[column], key) == 0;
}

static bool names_a_key(struct csv line, const struct sweep *sweep)
{
    struct csv_row row;

    csv_read_row(&line, &row, &(struct error){0}); /* a title may have an open quote */
    for (char *cell = row.first; row.count-- > 0; cell = csv_next_cell(cell))
        for (int k = 0; k < key_count; k++)
            if (strcasecmp(cell, keys[k].name) == 0 || strcasecmp(cell, "scanner") == 0 ||
                placeholder_is_in(sweep->given->given[k], cell))
                return true;
    return false;
}

/* Skips titles: the header is the first line that names a key, or else the first with any text. */
static struct csv find_header(char *text, char *out, const struct sweep *sweep)
{
    int lines = 0;

    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1, lines++) {
        for (const char *separator = ",;\t"; *separator; separator++) {
            const struct csv csv = {line, out, *separator, lines};

            *end = 0;
            const bool found = names_a_key(csv, sweep);
            *end = '\n';
            if (found)
                return csv;
        }
    }
    const char *first = strpbrk(text, ",;\t");
    return (struct csv){text, out, first ? *first : ',', 0};
}

/* NULL unless the cell is one number with a comma in it. */
static char *find_decimal_comma(char *cell)
{
    char *digits = cell + (*cell == '-'), *comma = digits + strspn(digits, DIGITS);

    if (comma == digits || *comma != ',')
        return NULL;
    return comma[1 + strspn(comma + 1, DIGITS "eE+-")] ? NULL : comma;
}

/* Whether the cell is a number whose point could separate thousands. */
static bool may_be_grouped(const char *cell)
{
    const char *digits = cell + (*cell == '-');
    const size_t lead = strspn(digits, DIGITS);

    return lead >= 1 && lead <= 3 && *digits != '0' && digits[lead] == '.' &&
           strspn(digits + lead + 1, DIGITS) == 3 && !digits[lead + 4];
}

/* Rewrites what R and spreadsheets put in a cell as a user would type it. */
static int clean_cell(struct table_reader *table, int column, char *cell)
{
    /* Where semicolons separate the columns, the comma is the decimal sign. */
    char *comma = table->csv.separator == ';' ? find_decimal_comma(cell) : NULL;
    const bool label =
        has_head(table, column, "output.label") || !assignments_know_name(table->heads[column]);

    if (*cell == '#' && (strcmp(cell, "#N/A") == 0 || strchr("!?", cell[strlen(cell) - 1])))
        return error_input(
            table->err, "column %d has the spreadsheet's error %s; correct the cell, or empty it",
            column + 1, cell);
    if (comma && has_head(table, column, "frames.durations_s") && *cell != '0' &&
        strlen(comma + 1) > 1)
        return error_input(table->err,
                           "frames.durations_s: \"%s\" may be one frame or two; write a decimal "
                           "point, or the list in brackets",
                           cell);
    table->has_decimal_commas |= comma != NULL;
    if (!label && may_be_grouped(cell))
        table->grouped = cell;
    if (table->has_decimal_commas && table->grouped)
        return error_input(table->err,
                           "beside decimal commas, the point in \"%s\" may set off thousands; "
                           "write it with a comma, or with neither",
                           table->grouped);
    if (comma)
        *comma = '.';
    if (!label && strcmp(cell, "NA") == 0)
        *cell = 0;
    return 0;
}

static int add_columns(struct table_reader *table, const struct csv_row *header, int axis,
                       struct sweep *sweep, struct pool *pool)
{
    char *key = header->first;
    int lines = 0;

    for (const char *c = table->csv.at; *c && lines < SWEEP_MAX_POINTS; c++)
        lines += *c == '\n';
    for (int n = 0; n < header->count; n++, key = csv_next_cell(key)) {
        table->heads[n] = key;
        if (!*key || *key == '#')
            continue;
        for (char *c = key; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        if (strcmp(key, "label") == 0)
            table->heads[n] = "output.label";
        if (!placeholder_is_used(sweep->given, key) &&
            assignments_check_name(table->heads[n], table->err)) {
            text_append(
                table->err->message, sizeof table->err->message,
                " Head a column of subjects' names output.label, and one that is to be "
                "left out with # before its name. Any other head must be in a path, in braces.");
            return -1;
        }
        if (sweep->column_count == SWEEP_MAX_KEYS)
            return error_input(table->err, "the limit is %d keys", SWEEP_MAX_KEYS);
        table->cells[n] = pool_host(pool, lines, sizeof(struct value), table->err);
        if (!table->cells[n])
            return -1;
        sweep->columns[sweep->column_count++] =
            (struct sweep_column){.key = table->heads[n], .axis = axis, .cells = table->cells[n]};
    }
    return 0;
}

static int store_cell(struct table_reader *table, int row, int column, char *cell)
{
    if (!table->cells[column]) {
        const bool remark = table->heads[column] && *table->heads[column] == '#';
        /* R and pandas number the rows in a first column without a head. */
        const bool row_number = column == 0 && !cell[strspn(cell, DIGITS)];

        if (!*cell || remark || row_number)
            return 0;
        return error_input(table->err,
                           "\"%s\" is in column %d, which has no key at its head; a decimal comma "
                           "or a list without quotes does that",
                           cell, column + 1);
    }
    if (clean_cell(table, column, cell))
        return -1;
    /* The config's own prompts would pass as this subject's. */
    if (!*cell && has_head(table, column, "data.prompts"))
        return error_input(table->err, "this row has no data.prompts");
    table->cells[column][row] =
        (struct value){.kind = VALUE_WORD, .text = *cell ? cell : "", .origin = table->origin};
    return 0;
}

static int store_row(struct table_reader *table, const struct csv_row *row, int index)
{
    char *next = row->first, empty[] = "";

    if (index == SWEEP_MAX_POINTS)
        return error_input(table->err, "the limit is %d rows", SWEEP_MAX_POINTS);
    /* Any text is a valid label, so a row of sums or a footer would pass as a subject. */
    if (strcasecmp(row->first, "total") == 0)
        return error_input(table->err, "remove this row of totals");
    if (row->width == 1 && table->heads[1] && has_head(table, 0, "output.label"))
        return error_input(
            table->err,
            "this line has one cell; remove it, or add its empty cells if it is a subject");
    for (int n = 0; n < MAX_CELLS; n++) {
        char *cell = n < row->count ? next : empty;

        next = csv_next_cell(cell);
        if (store_cell(table, index, n, cell))
            return -1;
    }
    return 0;
}

int sweep_read_table(const struct value *path, int axis, struct sweep *sweep, struct loader *loader)
{
    struct error *err = loader->err;
    struct table_reader table = {.origin = path->origin, .err = err};
    const int first = sweep->column_count;
    const char *name = NULL;
    int rows = 0;

    if (value_to_path(path, loader->pool, &name, err))
        return -1;
    char *text = loader_read_text(loader, name, SWEEP_MAX_TABLE_BYTES, &table.origin);
    char *cells = text ? pool_host(loader->pool, (int64_t)strlen(text) + 1, 1, err) : NULL;
    if (!cells)
        return -1;
    for (table.csv = find_header(text, cells, sweep); *table.csv.at;) {
        struct csv_row row;

        table.origin.line = table.csv.lines + 1;
        int rc = csv_read_row(&table.csv, &row, err);
        if (!rc && row.count > MAX_CELLS)
            rc = error_input(err, "the limit is %d columns", MAX_CELLS);
        if (!rc && row.count > 0)
            rc = sweep->column_count == first ? add_columns(&table, &row, axis, sweep, loader->pool)
                                              : store_row(&table, &row, rows++);
        if (rc)
            return origin_context(&table.origin, NULL, err);
    }
    for (int c = first; c < sweep->column_count; c++)
        sweep->columns[c].rows = rows;
    return rows > 0 ? 0 : error_input(err, "%s has no rows below a header of keys", name);
}
