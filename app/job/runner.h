/* Takes one process through its tasks. */
#pragma once

#include "app/job/cluster/cluster.h"
#include "app/job/reconstruct.h"
#include "app/job/schedule.h"

#include <pthread.h>

/* Writes one point's result in the background while the next is computed. */
struct writer {
    struct point *point; /* NULL while it is idle */
    struct result result;
    pthread_t thread;
    int status;
    struct error err;
};

/* Points, by what this process made of them. */
struct outcomes {
    int written, failed;
    int failed_by_input; /* among those */
};

/* Start with all up to the workspace set, and the rest zeroed. */
struct runner {
    struct cluster *team; /* those who do each task together; its first writes the results */
    struct event_cache *events;
    struct log *log;
    struct stopwatch stopwatch;
    struct ranks ranks;
    struct workspace *workspace; /* may be NULL if no point is missing */
    struct metrics_input metrics;
    struct kept_parts kept;
    bool keeps_parts; /* of the point in hand */
    struct writer writer;
    struct outcomes outcomes;
    struct error failure; /* the latest */
    bool described;       /* whether the log has had a plan */
    bool finished;        /* whether no signal kept a task from its end */
};

/* Does the tasks whose points are missing, until a signal stops it. A point that fails is counted,
 * and in a sweep also logged; the others go on. Destroys the workspace. */
void runner_run(struct runner *runner, struct schedule schedule);
