/* A sweep's table: CSV as spreadsheets save it, with a key at the head of each column. */
#include "app/config/sweep/sweep.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MAX_CELLS = 2 * SWEEP_MAX_KEYS /* a row may have empty columns among its keys */
};

struct csv {
    char *at; /* the text is cut into cells in place */
    char separator;
    struct origin origin; /* with the line on which the last row began */
    int next_line;
    bool remarks[MAX_CELLS];       /* the columns that are left out */
    bool starts_with_label;        /* and goes on, so that any line of text would pass as a row */
    int prompts, label, durations; /* the columns of these keys, or -1 */
    bool has_decimal_commas;
    const char *grouped; /* a cell such as 3.600 */
    struct error *err;
};

struct row {
    char *cells[MAX_CELLS];
    int count;   /* up to the last cell that is not empty */
    bool parted; /* it has a separator */
};

static char *trim(char *start, char *end)
{
    for (*end = 0;; *end = 0) {
        if (end > start && strchr(" \t\n", end[-1]))
            end--;
        else if (end - start >= 2 && strcmp(end - 2, "\u00A0") == 0)
            end -= 2;
        else if (*start == ' ' || *start == '\t')
            start++;
        else if (strncmp(start, "\u00A0", 2) == 0)
            start += 2;
        else
            return start;
    }
}

/* Also gives the character that ended the cell. */
static int read_cell(struct csv *csv, char **cell, char *ending)
{
    char *in = csv->at + strspn(csv->at, " "), *out = csv->at;

    if (*in == '"') {
        for (in++; *in != '"' || in[1] == '"'; in++) {
            if (!*in)
                return origin_error(&csv->origin, NULL, csv->err, "a quote is not closed");
            csv->next_line += *in == '\n';
            in += *in == '"';
            *out++ = *in;
        }
        in++;
    }
    while (*in && *in != csv->separator && *in != '\n')
        *out++ = *in++;
    *ending = *in;
    *cell = trim(csv->at, out);
    csv->at = *ending ? in + 1 : in;
    return 0;
}

static int read_row(struct csv *csv, struct row *row)
{
    char ending = csv->separator;

    csv->origin.line = csv->next_line++;
    row->count = 0;
    for (int n = 0; ending == csv->separator; n++) {
        char *cell = NULL;

        if (read_cell(csv, &cell, &ending))
            return -1;
        if (n < MAX_CELLS)
            row->cells[n] = cell;
        if (*cell && n >= MAX_CELLS)
            return origin_error(&csv->origin, NULL, csv->err, "the limit is %d columns", MAX_CELLS);
        if (*cell)
            row->count = n + 1;
        row->parted = n > 0;
    }
    return 0;
}

static bool names_a_key(const char *line, char separator)
{
    const char ends[] = {separator, '\n', 0};

    for (;; line++) {
        const size_t length = strcspn(line, ends);
        char name[96];

        snprintf(name, sizeof name, "%.*s", (int)length, line);
        char *start = name + strspn(name, "\" ");
        char *end = start + strlen(start);
        while (end > start && strchr("\" ", end[-1]))
            end--;
        start = trim(start, end);
        for (int k = 0; k < key_count; k++)
            if (strcasecmp(start, keys[k].name) == 0 || strcasecmp(start, "scanner") == 0)
                return true;
        line += length;
        if (*line != separator)
            return false;
    }
}

/* Skips titles: the header is the first line that names a key, or else the first with any text. */
static void find_header(struct csv *csv)
{
    int number = 1;

    for (char *line = csv->at; *line; line = strchr(line, '\n') + 1, number++) {
        for (const char *separator = ",;\t"; *separator; separator++) {
            if (!names_a_key(line, *separator))
                continue;
            csv->at = line;
            csv->separator = *separator;
            csv->next_line = number;
            return;
        }
    }
    const char *first = strpbrk(csv->at, ",;\t");
    csv->separator = first ? *first : ',';
}

/* NULL unless the cell is one number with a comma in it. */
static char *find_decimal_comma(char *cell)
{
    char *digits = cell + (*cell == '-'), *comma = digits + strspn(digits, DIGITS);

    return comma > digits && *comma == ',' && !comma[1 + strspn(comma + 1, DIGITS "eE+-")] ? comma
                                                                                           : NULL;
}

/* Whether the cell is a number whose point could set off thousands. */
static bool may_be_grouped(const char *cell)
{
    const char *digits = cell + (*cell == '-');
    const size_t lead = strspn(digits, DIGITS);

    return lead >= 1 && lead <= 3 && *digits != '0' && digits[lead] == '.' &&
           strspn(digits + lead + 1, DIGITS) == 3 && !digits[lead + 4];
}

/* Rewrites what R and spreadsheets put in a cell as a user would type it. */
static int clean_cell(struct csv *csv, int column, char *cell)
{
    /* Where semicolons part the columns, the comma is the decimal sign. */
    char *comma = csv->separator == ';' ? find_decimal_comma(cell) : NULL;

    if (*cell == '#' && (strcmp(cell, "#N/A") == 0 || strchr("!?", cell[strlen(cell) - 1])))
        return origin_error(&csv->origin, NULL, csv->err,
                            "column %d has the spreadsheet's error %s; mend the cell, or empty it",
                            column + 1, cell);
    if (comma && column == csv->durations && *cell != '0' && strlen(comma + 1) > 1)
        return origin_error(
            &csv->origin, "frames.durations_s", csv->err,
            "\"%s\" may be one frame or two; write a decimal point, or the list in brackets", cell);
    csv->has_decimal_commas |= comma != NULL;
    if (column != csv->label && may_be_grouped(cell))
        csv->grouped = cell;
    if (csv->has_decimal_commas && csv->grouped)
        return origin_error(&csv->origin, NULL, csv->err,
                            "beside decimal commas, the point in \"%s\" may set off thousands; "
                            "write it with a comma, or with neither",
                            csv->grouped);
    if (comma)
        *comma = '.';
    if (strcmp(cell, "NA") == 0 && column != csv->label)
        *cell = 0;
    return 0;
}

static int add_columns(struct csv *csv, const struct row *header, int axis, struct sweep *sweep,
                       struct value **cells, struct pool *pool)
{
    int lines = 0;

    csv->starts_with_label = header->count > 1 && strcasecmp(header->cells[0], "output.label") == 0;
    for (const char *c = csv->at; *c && lines < SWEEP_MAX_POINTS; c++)
        lines += *c == '\n';
    for (int n = 0; n < header->count; n++) {
        char *key = header->cells[n];

        csv->remarks[n] = *key == '#';
        if (!*key || csv->remarks[n])
            continue;
        for (char *c = key; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        if (assignments_check_name(key, csv->err)) {
            text_append(csv->err->message, sizeof csv->err->message,
                        " Head a column of subjects' names output.label, and one that is to be "
                        "left out with # before its name.");
            return origin_context(&csv->origin, NULL, csv->err);
        }
        if (sweep->column_count == SWEEP_MAX_KEYS)
            return origin_error(&csv->origin, NULL, csv->err, "the limit is %d keys",
                                SWEEP_MAX_KEYS);
        if (strcmp(key, "data.prompts") == 0)
            csv->prompts = n;
        if (strcmp(key, "output.label") == 0)
            csv->label = n;
        if (strcmp(key, "frames.durations_s") == 0)
            csv->durations = n;
        cells[n] = pool_host(pool, lines, sizeof **cells, csv->err);
        if (!cells[n])
            return -1;
        sweep->columns[sweep->column_count++] =
            (struct sweep_column){.key = key, .axis = axis, .cells = cells[n]};
    }
    return 0;
}

static int store_row(struct csv *csv, const struct row *row, struct value **cells, int index)
{
    if (index == SWEEP_MAX_POINTS)
        return origin_error(&csv->origin, NULL, csv->err, "the limit is %d rows", SWEEP_MAX_POINTS);
    /* Neither a row of sums nor another subject's scan may pass as a subject. */
    if (strcasecmp(row->cells[0], "total") == 0)
        return origin_error(&csv->origin, NULL, csv->err, "remove this row of totals");
    if (!row->parted && csv->starts_with_label)
        return origin_error(
            &csv->origin, NULL, csv->err,
            "this line has one cell; remove it, or add its empty cells if it is a subject");
    for (int n = 0; n < row->count; n++)
        if (cells[n] && clean_cell(csv, n, row->cells[n]))
            return -1;
    if (csv->prompts >= row->count || (csv->prompts >= 0 && !*row->cells[csv->prompts]))
        return origin_error(&csv->origin, NULL, csv->err, "this row has no data.prompts");
    for (int n = 0; n < MAX_CELLS; n++) {
        const bool filled = n < row->count && *row->cells[n] && !csv->remarks[n];
        /* R and pandas number the rows in a first column without a head. */
        const bool row_number = filled && n == 0 && !row->cells[0][strspn(row->cells[0], DIGITS)];

        if (filled && !cells[n] && !row_number)
            return origin_error(&csv->origin, NULL, csv->err,
                                "\"%s\" is in column %d, which has no key at its head; a decimal "
                                "comma or a list without quotes does that",
                                row->cells[n], n + 1);
        if (cells[n])
            cells[n][index] = (struct value){
                .kind = VALUE_WORD, .text = filled ? row->cells[n] : "", .origin = csv->origin};
    }
    return 0;
}

int sweep_read_table(const struct value *path, int axis, struct sweep *sweep, struct loader *loader)
{
    struct csv csv = {.origin = path->origin,
                      .next_line = 1,
                      .prompts = -1,
                      .label = -1,
                      .durations = -1,
                      .err = loader->err};
    struct value *cells[MAX_CELLS] = {0};
    const int first = sweep->column_count;
    const char *name = NULL;
    int rows = 0;

    if (value_to_path(path, loader->pool, &name, loader->err))
        return -1;
    csv.at = loader_read_text(loader, name, SWEEP_MAX_TABLE_BYTES, &csv.origin);
    if (!csv.at)
        return -1;
    find_header(&csv);
    while (*csv.at) {
        struct row row;

        if (read_row(&csv, &row))
            return -1;
        if (row.count > 0 && (sweep->column_count == first
                                  ? add_columns(&csv, &row, axis, sweep, cells, loader->pool)
                                  : store_row(&csv, &row, cells, rows++)))
            return -1;
    }
    for (int c = first; c < sweep->column_count; c++)
        sweep->columns[c].rows = rows;
    return rows > 0 ? 0 : error_input(loader->err, "%s has no rows below a header of keys", name);
}
