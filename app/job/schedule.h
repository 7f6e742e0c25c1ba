/* The order in which a config's points and frames are reconstructed, and who takes which. It
 * follows from the settings alone, so all shards and ranks arrive at the same. */
#pragma once

#include "app/job/point.h"

/* One frame or bed of one point. */
struct task {
    struct point *point;
    int part;
};

struct schedule {
    struct task *tasks;
    int count;
};

/* Puts tasks that share a stage next to each other, and fewer iterations before more. The tasks
 * belong to the pool. */
int schedule_create(struct point *points, int point_count, struct pool *pool,
                    struct schedule *schedule, struct error *err);

/* Tasks that differ only in their iterations or post-filter are one reconstruction. */
int schedule_reconstructions(struct schedule schedule);

/* Part `index` of `count`, which may be empty. It has whole reconstructions if there are enough. */
struct schedule schedule_share(struct schedule schedule, int index, int count);
