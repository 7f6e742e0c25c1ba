/* Rows of CSV, read with libcsv. */
#pragma once

#include "core/error.h"

#include <string.h>

struct csv {
    const char *at; /* the text that is still to be read */
    char *out;      /* where the cells go; needs room for a copy of the text */
    char separator;
    int lines; /* read so far; a quoted cell may span several */
};

/* Cells have no quotes or blanks around them. */
struct csv_row {
    char *first;
    int count; /* up to the last cell that is not empty */
    int width; /* with the empty cells after that */
};

int csv_read_row(struct csv *csv, struct csv_row *row, struct error *err);

static inline char *csv_next_cell(char *cell)
{
    return cell + strlen(cell) + 1;
}
