/* Tables of numbers, such as crystal positions or angles: .npy, or text in which blanks, commas or
 * semicolons separate the columns. Text may have `#` comments, and titles before the data. */
#pragma once

#include "core/pool.h"

enum {
    TABLE_MAX_BYTES = 64 << 20
};

struct table {
    int64_t rows;
    int columns;
    double *values; /* [row][column], finite; they belong to the pool */
};

/* Every row must have `columns` numbers. With 0, the first row sets it.
 * A list (columns = 1) may also stand on one line. */
int table_read(const char *path, int columns, struct pool *pool, struct table *table,
               struct error *err);
