/* Takes one process through its tasks. */
#ifndef PETRECON_APP_JOB_RUNNER_H
#define PETRECON_APP_JOB_RUNNER_H

#include "app/job/cluster/cluster.h"
#include "app/job/schedule.h"
#include "app/job/workspace.h"
#include "app/job/writer.h"

/* Points, by what this process made of them. */
struct tally {
    int written, failed;
    int failed_by_input; /* among those */
};

/* Start with the first two and the workspace's backend and ranks set, and the rest zeroed. */
struct runner {
    struct cluster *team; /* those who do each task together; its first writes the results */
    struct event_cache *events;
    struct workspace workspace;
    struct writer writer;
    struct tally tally;
    struct error failure; /* the latest */
    bool described;       /* whether the log has had a plan */
    bool finished;        /* whether no signal kept a task from its end */
};

/* Does the tasks whose points are missing, until a signal stops it. A point that fails is counted,
 * and in a sweep also logged; the others go on. Leaves the workspace empty. */
void runner_run(struct runner *runner, struct schedule schedule);

#endif
