/* A sweep's table and page. They are made from the points' files alone, so any shard can write
 * them, and they show what all shards have done. */
#pragma once

#include "app/job/point.h"

enum summary_file {
    SUMMARY_TABLE,
    SUMMARY_GROUP_TABLE, /* if the config has groups of replicates */
    SUMMARY_PAGE,
    SUMMARY_FILES,
};

enum group_image {
    GROUP_MEAN,
    GROUP_DEVIATION,
    GROUP_IMAGES,
};

int summary_path(const struct config *config, enum summary_file file, char path[PATH_MAX],
                 struct error *err);

/* Of the group of that point. */
int summary_group_path(const struct config *config, int point, enum group_image image,
                       char path[PATH_MAX], struct error *err);
/* Calls `visit` with each file that the summary writes, until one call fails. */
int summary_visit(const struct config *config, settings_file_visitor *visit, void *context,
                  struct error *err);

/* Refuses files of those names that no sweep wrote. */
int summary_check(const struct config *config, struct error *err);

/* Fills all but the slice. What the result points to belongs to the pool. */
int summary_read_point(const struct point *point, struct pool *pool, struct point_result *result,
                       struct error *err);

/* Where a row of the page gets its slices. */
struct slice_source {
    int point;                        /* that it is, or the first that it stands for */
    const char *images[GROUP_IMAGES]; /* a single image has no deviation */
};

/* Writes the groups' images, and fills a row and a source for each group. */
int summary_groups(const struct config *config, const struct point_result *results,
                   const struct log *log, struct pool *pool, struct point_result *rows,
                   struct slice_source *sources, struct error *err);
/* Rows of one scan show the same part of the same plane, whatever their grids: what is bright in
 * the preview of the first of them. An image that cannot be read has no slice. */
int summary_read_slices(const struct log *log, const struct point *points,
                        const struct sweep_report *report, const struct slice_source *sources,
                        struct point_result *rows, struct pool *pool, struct error *err);

/* `points` are all of the config's. */
int summary_write(const struct point *points, const struct log *log, struct error *err);
