#include "app/files/csv.h"

#include "app/files/text.h"

#include <csv.h>

struct row_reader {
    struct csv_parser parser;
    struct csv_row *row;
    char *cell, *end; /* of the cell that is being read */
    bool done;
};

static void append(void *text, size_t length, void *context)
{
    struct row_reader *reader = context;

    reader->end = mempcpy(reader->end, text, length);
}

/* The length of the blank at `text`, or 0. Text pasted from a web page has no-break spaces. */
static int blank_length(const char *text)
{
    return text_starts_with(text, "\u00A0") ? 2 : *text && strchr(" \t\n", *text);
}

static void end_cell(void *text, size_t length, void *context)
{
    struct row_reader *reader = context;
    const char *start = reader->cell;
    size_t kept = 0;

    append(text, length, reader);
    *reader->end = 0;
    while (blank_length(start))
        start += blank_length(start);
    for (size_t i = 0; start[i]; i += (size_t)max_int(blank_length(start + i), 1))
        kept = blank_length(start + i) ? kept : i + 1;
    memmove(reader->cell, start, kept);
    reader->cell[kept] = 0;
    reader->cell = reader->end = reader->cell + kept + 1;
    reader->row->width++;
    if (kept > 0)
        reader->row->count = reader->row->width;
    csv_set_quote(&reader->parser, '"');
}

static void end_row(int character, void *context)
{
    (void)character;
    ((struct row_reader *)context)->done = true;
}

/* libcsv would also drop tabs next to a quote, and so join what they separate. */
static int is_space(unsigned char c)
{
    return c == ' ';
}

/* After a stray quote, as in `5" disk` or `"moved" a lot`, the rest of the cell is plain text.
 * libcsv's lenient mode would instead read on into the next rows. */
static void stop_quoting(struct row_reader *reader, const char *at)
{
    size_t blanks = 0;

    while (at[-1 - (ptrdiff_t)blanks] == ' ')
        blanks++;
    csv_fini(&reader->parser, append, NULL, reader);
    append((char *)at - blanks, blanks, reader);
    csv_set_quote(&reader->parser, 0);
}

int csv_read_row(struct csv *csv, struct csv_row *row, struct error *err)
{
    struct row_reader reader = {.row = row, .cell = csv->out, .end = csv->out};
    int rc = 0;

    *row = (struct csv_row){.first = csv->out};
    csv_init(&reader.parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&reader.parser, (unsigned char)csv->separator);
    csv_set_space_func(&reader.parser, is_space);
    while (*csv->at && !reader.done && !rc) {
        if (csv_parse(&reader.parser, csv->at, 1, end_cell, end_row, &reader) == 1)
            csv->lines += *csv->at++ == '\n';
        else if (csv_error(&reader.parser) == CSV_EPARSE)
            stop_quoting(&reader, csv->at);
        else
            rc = error_failure(err, "out of memory for a cell");
    }
    if (!rc && csv_fini(&reader.parser, end_cell, NULL, &reader))
        rc = error_input(err, "a quote is not closed");
    csv_free(&reader.parser);
    csv->out = reader.cell;
    return rc;
}
