/* Tables of poses: tab-separated text with a head. Columns may have any order, and others are
 * passed over. Rows must be in order of time. */
#pragma once

#include "app/files/output.h"
#include "core/pool.h"
#include "core/pose.h"

enum {
    POSES_MAX_ROWS = 500000,
    POSES_MAX_BYTES = 128 << 20,
};

struct pose_row {
    double onset_s;
    double values[POSE_PARAMETERS]; /* trans_x to rot_z */
};

struct pose_table {
    struct pose_row *rows;
    int count; /* at least 1 */
};

/* The rows belong to the pool. Their numbers are finite, and their onsets rise. */
int poses_read(const char *path, struct pool *pool, struct pose_table *table, struct error *err);

/* Adds the framewise displacement of Power et al. (NeuroImage 59, 2142, 2012), with the shifts of
 * `centre_mm`: those of a distant origin would mostly be turns. The rows read back as they are. */
int poses_write(struct outputs *outputs, const char *path, const struct pose_table *table,
                const double centre_mm[3], struct error *err);
