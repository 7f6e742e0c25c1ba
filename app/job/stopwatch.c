#include "app/job/stopwatch.h"

#include "app/job/stop.h"
#include "core/clock.h"

#include <assert.h>
#include <string.h>

void timings_add(struct timings *timings, const char *name, double seconds)
{
    int n = 0;

    while (n < timings->count && strcmp(timings->names[n], name) != 0)
        n++;
    assert(n < TIMINGS_MAX);
    snprintf(timings->names[n], sizeof timings->names[n], "%s", name);
    timings->seconds[n] += seconds;
    timings->count = max_int(timings->count, n + 1);
}

void stopwatch_lap(struct stopwatch *stopwatch, const char *name)
{
    const double now_s = clock_now_s();

    timings_add(&stopwatch->timings, name, now_s - stopwatch->lap_s);
    stopwatch->lap_s = now_s;
}

static int report(void *context, int64_t done, int64_t total, struct error *err)
{
    struct stopwatch *stopwatch = context;

    stopwatch->progress.total = total;
    progress_update(&stopwatch->progress, done);
    if (stopwatch->caller && watcher_step(stopwatch->caller, done, total, err))
        return -1;
    return stop_check(stopwatch->patience_s, err);
}

static struct watcher begin(void *context, const char *name)
{
    struct stopwatch *stopwatch = context;

    stopwatch_lap(stopwatch, "setup");
    stopwatch->patience_s = 0;
    progress_start(&stopwatch->progress, stopwatch->log, name, 1);
    return (struct watcher){report, stopwatch};
}

static int end(void *context, struct error *err)
{
    struct stopwatch *stopwatch = context;
    struct progress *progress = &stopwatch->progress;

    if (stopwatch->backend && backend_synchronize(stopwatch->backend, err))
        return -1;
    stopwatch_lap(stopwatch, progress->label);
    progress_finish(progress);
    return 0;
}

struct steps stopwatch_steps(struct stopwatch *stopwatch)
{
    return (struct steps){begin, end, stopwatch};
}
