/* A sweep's table and page. They are made from the points' files alone, so any shard can write
 * them, and they show what all shards have done. */
#pragma once

#include "app/job/point.h"

enum summary_file {
    SUMMARY_TABLE,
    SUMMARY_PAGE,
    SUMMARY_FILES,
};

int summary_path(const struct config *config, enum summary_file file, char path[PATH_MAX],
                 struct error *err);

/* Refuses files of those names that no sweep wrote. */
int summary_check(const struct config *config, struct error *err);

/* Fills all but the slice. What the result points to belongs to the pool. */
int summary_read_point(const struct point *point, struct pool *pool, struct point_result *result,
                       struct error *err);

/* `points` are all of the config's. */
int summary_write(const struct point *points, const struct log *log, struct error *err);
