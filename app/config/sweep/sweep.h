/* The `sweep` setting: a grid whose axes are lists, ranges or the rows of tables. */
#pragma once

#include "app/config/loader.h"

enum {
    SWEEP_MAX_KEYS = 64,
    SWEEP_MAX_TABLE_BYTES = 8 << 20,
};

/* The values of one key. The columns of a table share an axis. */
struct sweep_column {
    const char *key;
    int axis;
    const struct value *cells; /* an empty word leaves the key as the config has it */
    int rows;
    int stride; /* points from one row to the next: the last axis runs fastest */
};

struct sweep {
    struct sweep_column columns[SWEEP_MAX_KEYS];
    int column_count;
    int point_count;
};

/* Without a setting, there is one point. A key or group in `fixed` is left out, with a note. */
int sweep_read(const struct value *setting, const struct text_list *fixed, struct sweep *sweep,
               struct loader *loader);
/* Adds the columns of a CSV file as one axis, without strides. */
int sweep_read_table(const struct value *path, int axis, struct sweep *sweep,
                     struct loader *loader);

static inline int sweep_row(const struct sweep_column *column, int point)
{
    return point / column->stride % column->rows;
}

/* Gives each point of the config its values as text, and an output.image of its own. */
int sweep_name_points(const struct sweep *sweep, struct config *config, struct error *err);
/* Then gives each its own output.dicom. */
int sweep_name_series(struct config *config, struct error *err);
