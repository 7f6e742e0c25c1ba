/* The `sweep` setting: a grid whose axes are lists, ranges or the rows of tables. */
#pragma once

#include "app/config/loader.h"

enum {
    SWEEP_MAX_KEYS = 64,
    SWEEP_MAX_NAME_BYTES = 160, /* of a point's values in a name, which may have 255 in all */
    SWEEP_MAX_TABLE_BYTES = 8 << 20,
};

/* The values of one key. The columns of a table share an axis. */
struct sweep_column {
    const char *key; /* or the name of a placeholder */
    int axis;
    const struct value *cells; /* an empty word leaves the key as the config has it */
    int rows;
    int stride;         /* points from one row to the next: the last axis runs fastest */
    const char **texts; /* by row */
    const char **parts; /* by row: "_beta-0.3"; NULL if its axis has a label, which stands for it */
};

struct sweep {
    const struct assignments *given; /* what the config says of all points */
    struct sweep_column columns[SWEEP_MAX_KEYS];
    int column_count;
    int point_count;
};

/* Without a `sweep` setting, there is one point. A key or group in `fixed` is left out, with a
 * note. */
int sweep_read(const struct assignments *given, const struct text_list *fixed, struct sweep *sweep,
               struct loader *loader);
/* Adds the columns of a CSV file as one axis, without strides. */
int sweep_read_table(const struct value *path, int axis, struct sweep *sweep,
                     struct loader *loader);

static inline int sweep_row(const struct sweep_column *column, int point)
{
    return point / column->stride % column->rows;
}

/* Sets the columns' texts and parts. */
int sweep_name_columns(struct sweep *sweep, struct pool *pool, struct error *err);
/* Whether the path that `key` gives already tells the rows of that axis apart. */
bool sweep_axis_is_in(const struct sweep *sweep, int axis, const char *key);
/* Gives each point of the config its values as text, and an output.image of its own. */
int sweep_name_points(const struct sweep *sweep, struct config *config, struct error *err);
/* Then gives each its own output.dicom. */
int sweep_name_series(struct config *config, struct error *err);
/* Then finds the groups of replicates, and drops those that do not exist. */
int sweep_group_replicates(struct config *config, struct loader *loader);

/* These accept NULL. */
bool placeholder_is_any(const struct value *value);
bool placeholder_is_in(const struct value *value, const char *key);
bool placeholder_is_used(const struct assignments *assignments, const char *key);
/* Replaces each path that has a placeholder by that of one point. */
int placeholders_fill(const struct sweep *sweep, int point, struct assignments *assignments,
                      struct loader *loader);
/* For the sweep's own files: "sub-{label}/sub-{label}.nii" gives "sub-all.nii". */
const char *placeholders_for_all(const struct value *path, struct pool *pool, struct error *err);

/* Whether it has a key of `simulate`. */
bool sweep_simulates(const struct sweep *sweep);
/* Whether a scan that was simulated with another value of the key would not fit. */
bool sweep_key_describes_scan(const char *key);
/* The first point that has the same scan. */
int sweep_first_of_scan(const struct sweep *sweep, int point);
const char *sweep_scan_folder(const struct sweep *sweep, int point, const char *folder,
                              struct pool *pool, struct error *err);
/* Adds what the config of the scan in `folder` says of its data, where the point says nothing. */
int sweep_inherit_scan(const char *folder, struct assignments *point, struct loader *loader);
/* Refuses scans that would share a folder. */
int sweep_check_scans(const struct config *config, struct error *err);
