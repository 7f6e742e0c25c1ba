/* One result that a config asks for, and what the disk says of it.
 *
 * A hidden note beside the image stands for a result that is not whole. It is there while the
 * files get their names, so that a restart knows them for its own, and after a failure, which it
 * passes on to the shard that writes the sweep's table. */
#pragma once

#include "app/plan/plan.h"
#include "app/report/log.h"
#include "app/report/result.h"
#include "app/report/sweep/report.h"

struct point {
    const struct config *config;
    const struct settings *settings; /* as loaded */
    int index;
    int parts; /* the frames of all its beds */
    /* Both come from the settings as they are written, before the data resolve any. */
    int first_alike[STAGE_NONE]; /* the first point that agrees with this one up to each stage */
    uint64_t request;            /* their fingerprint */

    json_t *provenance;       /* once the point has been looked up */
    json_t *input_files;      /* likewise: see provenance_create */
    bool may_replace;         /* whatever result is in its place */
    bool was_begun;           /* its writing, so the shards of its other parts may have ended */
    bool has_old_defaults;    /* those of 0.1.1, with which its checkpoints were made */
    enum point_status status; /* as far as this process knows */
    struct plan *plan;        /* while a runner needs it */
    int tasks_left;           /* of this process */
};

/* One for each of the config's points; they belong to the pool. */
struct point *points_create(const struct config *config, struct pool *pool, struct error *err);

/* Gives the point its plan, with what the checks say of it. */
int point_plan(struct point *point, struct event_cache *events, struct error *err);
void point_drop_plan(struct point *point);
void point_release(struct point *point);

/* Sets the provenance and the status of a point that has its plan. Another result
 * in its place is an input error, unless `force` is set. `checksums` is as in provenance_create. */
int point_look_up(struct point *point, json_t *checksums, bool force, struct error *err);

/* Writes the files, and removes the note and the checkpoints. Any thread may call it. */
int point_write(const struct point *point, struct result *result, struct error *err);
void point_note_failure(const struct point *point, const struct error *failure);

/* What any process has made of the point so far. `*found` is the sidecar of a point that is done,
 * the message of one that failed, or NULL; the caller releases it. */
enum point_status point_read_status(const struct point *point, json_t **found);

/* The subject of the log: its number in a sweep, or 0. */
static inline int point_subject(const struct point *point)
{
    return config_is_sweep(point->config) ? point->index + 1 : 0;
}

/* Such as "point 3 of 32 (prior.beta = 0.1)". */
struct point_name {
    char text[512];
};
struct point_name point_name(const struct point *point);
