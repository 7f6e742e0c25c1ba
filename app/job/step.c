#include "app/job/step.h"

#include "app/job/stop.h"
#include "core/clock.h"

#include <assert.h>
#include <stdio.h>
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

static int report(void *context, int64_t done, int64_t total, struct error *err)
{
    struct step *step = context;

    step->progress.total = total;
    progress_update(&step->progress, done);
    return stop_check(step->patience_s, err);
}

struct watcher step_begin(struct step *step, struct timings *timings, const char *name)
{
    *step = (struct step){.timings = timings, .name = name, .start_s = clock_now_s()};
    progress_start(&step->progress, name, 1);
    return (struct watcher){report, step};
}

int step_end(struct step *step, struct backend *backend, struct error *err)
{
    if (backend && backend_synchronize(backend, err))
        return -1;
    timings_add(step->timings, step->name, clock_now_s() - step->start_s);
    progress_finish(&step->progress);
    return 0;
}
